/* SPDX-License-Identifier: MIT */
/*
 * The stage log's reader. It tells which stage a thread was in at a recent moment, so that each of
 * perf's samples can be given its stage. region/stage_log.h describes what threads write.
 */
#ifndef KHPROF_OBSERVE_STAGE_LOG_READER_H
#define KHPROF_OBSERVE_STAGE_LOG_READER_H

#include "observe/observer.h"

struct khprof_stage_log;

struct khprof_logged_stage {
	uint32_t row; /* KHPROF_ROW_UNATTRIBUTED if it cannot be told */
	uint32_t label_set; /* or 0 */
	uint64_t until_ns; /* the answer is the same for any time before this, as far as is known */
};

/* Works on any run, but can tell little without KHPROF_STAGE_LOG. Returns NULL without memory. */
struct khprof_stage_log *khprof_stage_log_open(struct khprof_observer *observer);
void khprof_stage_log_close(struct khprof_stage_log *log);

/* How many entries each ring of a stage log holds. */
uint64_t khprof_stage_log_room(void);

/*
 * Takes in what threads have logged, and returns the most new entries that one ring had. Call it
 * before a ring gains khprof_stage_log_room() entries, which can take as little as 39 ms.
 */
uint64_t khprof_stage_log_drain(struct khprof_stage_log *log);

/*
 * Looks up a thread's stage. @time_ns is on the run's clock, and earlier than the last drain. It
 * must be a moment at which the thread was interrupted or off its CPU, since shorter intervals are
 * not logged. The thread may have exited since.
 */
struct khprof_logged_stage khprof_stage_log_find(struct khprof_stage_log *log, pid_t tid,
						 uint64_t time_ns);
/* The row that is found is a path. This gives the one row that stands for all paths of its stage. */
uint32_t khprof_stage_log_home_of(const struct khprof_stage_log *log, uint32_t row);

/*
 * Says that a thread began, or ran another program, at @time_ns, and so left any span. Without the
 * module, the log has no other way to learn that. Call it before looking up later times.
 */
void khprof_stage_log_restart(struct khprof_stage_log *log, pid_t tid, uint64_t time_ns);

/* Frees what is known of the time before @time_ns, which the caller will not look up again. */
void khprof_stage_log_forget(struct khprof_stage_log *log, uint64_t time_ns);

#endif /* KHPROF_OBSERVE_STAGE_LOG_READER_H */

/* SPDX-License-Identifier: MIT */
/*
 * Which stage a thread was in at a moment just past, for giving perf's samples
 * theirs. Not installed, and in the static library only.
 */
#ifndef KHPROF_OBSERVE_STAGE_LOG_READER_H
#define KHPROF_OBSERVE_STAGE_LOG_READER_H

#include "observe/observer.h"

struct khprof_stage_log;

struct khprof_logged_stage {
	uint32_t row; /* KHPROF_ROW_UNATTRIBUTED if it cannot be told */
	uint32_t label_set; /* or 0 */
};

/* Works on any run; without KHPROF_STAGE_LOG it can tell little. NULL without memory. */
struct khprof_stage_log *khprof_stage_log_open(struct khprof_observer *observer);
void khprof_stage_log_close(struct khprof_stage_log *log);

/* How many entries each ring of a stage log holds. */
uint64_t khprof_stage_log_room(void);

/*
 * Takes in what threads have logged, and returns the most new entries that one
 * ring had. Call it before that passes khprof_stage_log_room(), which can take only 39 ms.
 */
uint64_t khprof_stage_log_drain(struct khprof_stage_log *log);

/*
 * @time_ns is on the run's clock, earlier than the last drain, and a moment at
 * which the thread was interrupted or off its CPU. It may have exited since.
 */
struct khprof_logged_stage khprof_stage_log_find(struct khprof_stage_log *log, pid_t tid,
						 uint64_t time_ns);

/*
 * Says that a thread began, or ran another program, at @time_ns, and so left any
 * span. Without the module nothing else tells. Call it before asking for later times.
 */
void khprof_stage_log_restart(struct khprof_stage_log *log, pid_t tid, uint64_t time_ns);

/* Nothing before @time_ns will be asked for again. */
void khprof_stage_log_forget(struct khprof_stage_log *log, uint64_t time_ns);

#endif /* KHPROF_OBSERVE_STAGE_LOG_READER_H */

/* SPDX-License-Identifier: MIT */
/*
 * The tracker follows the run's threads through perf's records, which it takes in the order of
 * their times, and turns them into samples of time on and off a CPU.
 */
#ifndef DUMP_CAPTURE_PERF_TRACKER_H
#define DUMP_CAPTURE_PERF_TRACKER_H

#include "capture/perf/events.h"
#include "capture/perf/thread_table.h"
#include "capture/perf/sample_table.h"

#define RECENT_EXITS 64

/* A thread that has exited, and may still be on a CPU to give back its process's memory. */
struct exited_thread {
	pid_t tid;
	struct thread_names names;
	uint64_t time_ns;
};

/* Times are on the run's clock. */
struct tracker {
	const struct profile_context *context;
	struct khprof_stage_log *log;
	struct source *listener; /* is told of each wait, or is NULL */
	struct thread_table threads;
	bool in_doubt; /* some thread may lack the events, so another scan is due */
	struct exited_thread recent_exits[RECENT_EXITS];
	uint64_t exits;
	struct tick_rates rates;
	uint64_t ticks_from_ns; /* earlier ticks do not count */
	struct sample_table cpu; /* with no weights yet */
	struct sample_table offcpu;
	uint64_t skipped_unwinds; /* waits that got no stack, so that the reader could catch up */
};

void tracker_init(struct tracker *tracker, const struct profile_context *context,
		  struct source *listener);
void tracker_clear(struct tracker *tracker);

/* Takes on a thread that was running before it got the events of @origin, which is 0 for none. */
void tracker_adopt(struct tracker *tracker, const struct followed_thread *found, uint32_t origin,
		   uint64_t now_ns);

/* Each takes a record of one stream. While the reader is @behind, short waits get no stack. */
void tracker_take_task(struct tracker *tracker, const struct perf_record *record);
void tracker_take_cpu(struct tracker *tracker, const struct perf_record *record,
		      const struct event_handle *handle);
void tracker_take_switch(struct tracker *tracker, const struct perf_record *record, bool behind);

/* Counts the waits that are still going on, as far as @until_ns. */
void tracker_count_waiting(struct tracker *tracker, uint64_t until_ns);

#endif /* DUMP_CAPTURE_PERF_TRACKER_H */

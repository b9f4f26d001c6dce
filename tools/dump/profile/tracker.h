/* SPDX-License-Identifier: MIT */
/* Turning perf's records, in the order of their times, into samples of time on and off a CPU. */
#ifndef DUMP_PROFILE_TRACKER_H
#define DUMP_PROFILE_TRACKER_H

#include "roster.h"
#include "sample_table.h"

/* Times are on the run's clock. */
struct tracker {
	const struct profile_context *context;
	struct khprof_stage_log *log;
	struct source *listener; /* or NULL */
	struct roster threads;
	struct sample_table cpu; /* with no weights yet */
	struct sample_table offcpu;
	uint64_t hurried; /* waits that were not unwound, to catch up */
};

void tracker_init(struct tracker *tracker, const struct profile_context *context,
		  struct source *listener);
void tracker_clear(struct tracker *tracker);

/* Puts the threads of @pid, and of the run's other processes, on the roster. */
void tracker_find_threads(struct tracker *tracker, pid_t pid);
/* Reads what there is to know of the roster's threads, which were running before @now_ns. */
void tracker_adopt(struct tracker *tracker, uint64_t now_ns);

/* One for each stream. While the reader is @behind, short waits go without a stack. */
void tracker_take_task(struct tracker *tracker, const struct perf_record *record);
void tracker_take_cpu(struct tracker *tracker, const struct perf_record *record);
void tracker_take_switch(struct tracker *tracker, const struct perf_record *record, bool behind);

/* Counts the waits that are still going on, as far as @until_ns. */
void tracker_count_waiting(struct tracker *tracker, uint64_t until_ns);

#endif /* DUMP_PROFILE_TRACKER_H */

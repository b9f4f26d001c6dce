/* SPDX-License-Identifier: MIT */
/* Joins the module's futex waits to perf's stacks, and adds them up. */
#ifndef DUMP_CAPTURE_LOCKS_TABLE_H
#define DUMP_CAPTURE_LOCKS_TABLE_H

#include "capture/locks/kinds.h"
#include "capture/source.h"

#define MAX_LOCK_ROWS 16384

/* All zero when it is empty. */
struct lock_table {
	struct lock_set threads; /* each with the waits whose stacks may yet come */
	size_t held; /* how many those are */
	struct lock_set rows;
	struct lock_evidence evidence;
	uint64_t stackless;
};

/* In the order of the module's log, and each before its off_cpu. */
void lock_table_add(struct lock_table *table, const struct khprof_futex_report *wait);
void lock_table_join(struct lock_table *table, const struct off_cpu_wait *off_cpu);
/* Expects no stack any more for the waits that ended before @time_ns. */
void lock_table_settle(struct lock_table *table, uint64_t time_ns);
/* Moves the rows into the record's lock profile, and leaves room for one more. */
void lock_table_collect(struct lock_table *table, const struct profile_context *context,
			struct record *record);
void lock_table_clear(struct lock_table *table);

#endif /* DUMP_CAPTURE_LOCKS_TABLE_H */

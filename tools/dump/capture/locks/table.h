/* SPDX-License-Identifier: MIT */
/*
 * Adds up futex waits by address, stage and stack. The module reports each wait, and perf reports
 * the stack of the same wait a little later, so a wait is held until its stack comes or is overdue.
 */
#ifndef DUMP_CAPTURE_LOCKS_TABLE_H
#define DUMP_CAPTURE_LOCKS_TABLE_H

#include "capture/locks/kinds.h"
#include "capture/source.h"

#define MAX_LOCK_ROWS 16384

/* All zero when it is empty. */
struct lock_table {
	struct lock_set threads; /* each with its held waits, the oldest first */
	size_t held; /* how many waits are held */
	struct lock_set rows;
	struct lock_evidence evidence;
	uint64_t stackless; /* waits that were counted without a stack */
};

/* Holds a wait. Add waits in the order of the module's log, and each before it is joined. */
void lock_table_add(struct lock_table *table, const struct khprof_futex_report *wait);
/* Counts the held waits that perf saw as @off_cpu, with its stack. */
void lock_table_join(struct lock_table *table, const struct off_cpu_wait *off_cpu);
/* Counts, without stacks, the held waits that ended before @time_ns. */
void lock_table_settle(struct lock_table *table, uint64_t time_ns);
/* Moves the rows into the record's lock profile, and leaves room for one more. */
void lock_table_collect(struct lock_table *table, const struct profile_context *context,
			struct record *record);
void lock_table_clear(struct lock_table *table);

#endif /* DUMP_CAPTURE_LOCKS_TABLE_H */

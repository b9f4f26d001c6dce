/* SPDX-License-Identifier: GPL-2.0 */
/* Helpers for the tests of queues, events, contexts, the timeline and the allocation hooks. */
#ifndef KHPROF_TESTS_RECORDING_H
#define KHPROF_TESTS_RECORDING_H

#include "lib/snapshot/snapshot.h"

/* Starts a run as run_start() does, with limits on its rings. A limit of 0 is the default. */
struct khprof_run *run_start_keeping(uint32_t flags, uint32_t max_events, uint32_t max_spans);

/* The first row of a table that has @name, which must be there. */
#define ROW_OF(snapshot, table, name)                                                            \
	({                                                                                       \
		const struct khprof_snapshot *all = snapshot;                                    \
                                                                                                 \
		(const __typeof__(*all->table.row) *)first_row(all->table.row, all->table.count, \
							       sizeof(*all->table.row), name);   \
	})
const void *first_row(const void *rows, size_t count, size_t stride, const char *name);

/* The count in the gap named @gap, or 0 if the snapshot has no such gap. */
uint64_t lost_to(const struct khprof_snapshot *snapshot, const char *gap);

/* Whether each ring's rows and its gap add up to what was emitted. */
bool rings_add_up(const struct khprof_snapshot *snapshot);

/* Evaluates @begin, which gives a span, and ends the span after @work. */
#define WITHIN(begin, work)                             \
	do {                                            \
		const struct khprof_span begun = begin; \
                                                        \
		work;                                   \
		khprof_span_end(begun);                 \
	} while (0)

/* Runs @body on a new thread of this name, and joins it. */
void on_thread(const char *name, void (*body)(void));

/* What one use_every_call() puts in each ring. */
#define EVENTS_PER_USE 5
#define SPANS_PER_USE 2

/*
 * Makes the recording calls that this file's head lists, with predefined handles. Safe in a signal
 * handler.
 */
void use_every_call(void);
/* Aborts unless the totals are those of @count calls of use_every_call(). */
void require_uses(const struct khprof_snapshot *snapshot, uint64_t count);

#endif /* KHPROF_TESTS_RECORDING_H */

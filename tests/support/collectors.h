/* SPDX-License-Identifier: GPL-2.0 */
/* Finding collectors and their readings in a snapshot. Looking up a missing one aborts. */
#ifndef KHPROF_TESTS_COLLECTORS_H
#define KHPROF_TESTS_COLLECTORS_H

#include "lib/snapshot/snapshot.h"

const struct khprof_collector_row *collector_of(const struct khprof_snapshot *snapshot,
						const char *name);
/* Finds a reading by its key alone, since no two collectors have a key in common. */
uint64_t reading_of(const struct khprof_snapshot *snapshot, const char *key);
/*
 * Whether the collector @name has @availability, and a detail that holds @words. If not, prints the
 * collector's availability and detail.
 */
bool collector_says(const struct khprof_snapshot *snapshot, const char *name,
		    enum khprof_availability availability, const char *words);
/*
 * Aborts unless the snapshot has all eight collectors in order, and every reading. A collector that
 * lacks anything must say why in its detail.
 */
void require_all_collectors(const struct khprof_snapshot *snapshot);

/* Runs a line of sh as khprof-dump record would. The wrapper's own snapshot is the result. */
struct khprof_snapshot *run_wrapped(uint32_t flags, const char *line);

#endif /* KHPROF_TESTS_COLLECTORS_H */

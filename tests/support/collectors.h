/* SPDX-License-Identifier: GPL-2.0 */
/* Finding collectors and their readings in a snapshot. Each must be there. */
#ifndef KHPROF_TESTS_COLLECTORS_H
#define KHPROF_TESTS_COLLECTORS_H

#include "lib/snapshot/snapshot.h"

const struct khprof_collector_row *collector_of(const struct khprof_snapshot *snapshot,
						const char *name);
/* No two collectors have a key in common. */
uint64_t reading_of(const struct khprof_snapshot *snapshot, const char *key);
/* Whether it has that availability, and a detail that holds @words. Prints what it has if not. */
bool collector_says(const struct khprof_snapshot *snapshot, const char *name,
		    enum khprof_availability availability, const char *words);
/* All eight in order, with every reading, and a detail wherever something is missing. */
void require_all_collectors(const struct khprof_snapshot *snapshot);

/* Runs a line of sh as khprof-dump record would. The wrapper's own snapshot is the result. */
struct khprof_snapshot *run_wrapped(uint32_t flags, const char *line);

#endif /* KHPROF_TESTS_COLLECTORS_H */

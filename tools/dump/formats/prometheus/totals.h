/* SPDX-License-Identifier: MIT */
/*
 * Counters and histograms by program, over all of its runs, that only grow.
 *
 * The text that they are written as is also all that a later watch needs to go
 * on from them. One file, replaced at once, cannot disagree with itself.
 */
#ifndef DUMP_FORMATS_PROMETHEUS_TOTALS_H
#define DUMP_FORMATS_PROMETHEUS_TOTALS_H

#include <stdio.h>

#include "cmd/watch/sink.h"

struct totals;

struct totals *totals_new(void);
void totals_free(struct totals *totals);

/* Adds what the run has counted since it was last here, under the name that it has now. */
void totals_add_run(struct totals *totals, uint64_t id, const struct record *record);
/* Adds the roster's new losses, and drops the notes on runs that cannot come again. */
void totals_update(struct totals *totals, const struct roster *roster);

void totals_write(const struct totals *totals, FILE *out);
/* Takes up what that wrote, skipping whatever precedes it. Returns how many lines were damaged. */
size_t totals_resume(struct totals *totals, FILE *in);

#endif /* DUMP_FORMATS_PROMETHEUS_TOTALS_H */

/* SPDX-License-Identifier: MIT */
/*
 * Keeps watch's Prometheus counters and histograms by program, summed over all of the program's
 * runs, so that they only grow.
 *
 * The text that they are written as is also all that a later watch needs to go on from them. The
 * state has no file of its own, because one file that is replaced at once cannot disagree with
 * itself.
 */
#ifndef DUMP_CMD_WATCH_PROMETHEUS_TOTALS_H
#define DUMP_CMD_WATCH_PROMETHEUS_TOTALS_H

#include <stdio.h>

#include "cmd/watch/sink.h"

struct totals;

struct totals *totals_new(void);
void totals_free(struct totals *totals);

/* Adds what the run has counted since the last call for it, under its present program name. */
void totals_add_run(struct totals *totals, uint64_t id, const struct record *record);
/* Adds the new losses in @live, and drops the notes on runs that cannot come again. */
void totals_update(struct totals *totals, const struct live_runs *live);

void totals_write(const struct totals *totals, FILE *out);
/*
 * Reads back what totals_write() wrote, from its heading on. Returns how many lines were
 * damaged.
 */
size_t totals_resume(struct totals *totals, FILE *in);

#endif /* DUMP_CMD_WATCH_PROMETHEUS_TOTALS_H */

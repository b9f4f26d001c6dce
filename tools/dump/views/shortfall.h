/* SPDX-License-Identifier: MIT */
/*
 * A profile can miss much of what happened. This file checks each profile against the record's
 * exact figures, adds a gap where it falls short, and finds the gaps that concern a view.
 */
#ifndef DUMP_VIEWS_SHORTFALL_H
#define DUMP_VIEWS_SHORTFALL_H

#include "views/view.h"

/* The name of every gap that shortfalls_add() makes ends with this. */
#define SHORTFALL_SUFFIX "-coverage"

/*
 * Adds a gap for each profile that holds much less than was counted exactly.
 * @exits is how many tasks ended in the time that the record covers.
 */
void shortfalls_add(struct record *record, uint64_t exits);

/*
 * The reasons of the gaps in what a view shows, each as a sentence, with any shortfall first.
 * The list ends with NULL, and is one block for the caller to free.
 */
char **view_caveats(const struct record *record, enum view_kind kind);
/* Whether @gap is among the caveats of a view that the record has. */
bool is_view_caveat(const struct record *record, const struct khprof_gap_row *gap);

#endif /* DUMP_VIEWS_SHORTFALL_H */

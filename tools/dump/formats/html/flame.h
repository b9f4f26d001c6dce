/* SPDX-License-Identifier: MIT */
/* Writes the flame graphs' controls, and the data that flame.js draws the graphs from. */
#ifndef DUMP_FORMATS_HTML_FLAME_H
#define DUMP_FORMATS_HTML_FLAME_H

#include <stdio.h>

#include "views/call_tree.h"

/* Whether the record has a view that comes from a profile. */
bool has_flames(const struct record *record);

/*
 * A copy that borrows everything from @record. In its profiles, programs and threads stand in for
 * the time outside any span even if the record has stages, as they do in findings.
 */
static inline struct record with_stand_ins(const struct record *record)
{
	struct record copy = *record;

	copy.stages.count = 0;
	return copy;
}

/* Writes a paragraph that leads to the finding's graph, if the record has one for it. */
void link_to_flame(FILE *out, const struct record *record, const struct finding *finding);

/*
 * A page may call only one of these two, and only once. Its page_begin() must have allowed flames.
 */
void draw_flames(FILE *out, const struct record *record);
/* Draws the views that both sides have, coloured by their change. */
void draw_differential_flames(FILE *out, const struct call_trees *trees);

#endif /* DUMP_FORMATS_HTML_FLAME_H */

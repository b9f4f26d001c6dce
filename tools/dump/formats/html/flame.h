/* SPDX-License-Identifier: MIT */
/* Writes the flame graphs' controls, and the data that flame.js draws the graphs from. */
#ifndef DUMP_FORMATS_HTML_FLAME_H
#define DUMP_FORMATS_HTML_FLAME_H

#include <stdio.h>

#include "views/call_tree.h"

/* Whether the record has a view that comes from a profile. */
bool has_flames(const struct record *record);

/*
 * A page may call only one of these two, and only once. Its page_begin() must have allowed flames.
 */
void draw_flames(FILE *out, const struct record *record);
/* Draws the views that both sides have, coloured by their change. */
void draw_differential_flames(FILE *out, const struct call_trees *trees);

#endif /* DUMP_FORMATS_HTML_FLAME_H */

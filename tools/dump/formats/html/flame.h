/* SPDX-License-Identifier: MIT */
/* Flame graphs: their controls, and the data that flame.js draws them from. */
#ifndef DUMP_FORMATS_HTML_FLAME_H
#define DUMP_FORMATS_HTML_FLAME_H

#include <stdio.h>

#include "views/call_tree.h"

/* Whether the record has a view that comes from a profile. */
bool has_flames(const struct record *record);

/* A page can have one call of these, and must have been begun with a script. */
void draw_flames(FILE *out, const struct record *record);
/* Of the views that both sides have. */
void draw_differential_flames(FILE *out, const struct call_trees *trees);

#endif /* DUMP_FORMATS_HTML_FLAME_H */

/* SPDX-License-Identifier: MIT */
/*
 * A view as folded stacks, which flame graph tools read. Each line has the names of one stack from
 * its root, with ";" between them, and then its weight.
 */
#ifndef DUMP_FORMATS_FOLDED_H
#define DUMP_FORMATS_FOLDED_H

#include <stdio.h>

#include "views/view.h"

void write_folded(FILE *out, const struct record *record, enum view_kind kind);

#endif /* DUMP_FORMATS_FOLDED_H */

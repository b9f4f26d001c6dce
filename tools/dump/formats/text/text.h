/* SPDX-License-Identifier: MIT */
/* A record as a report for people to read in a terminal. */
#ifndef DUMP_FORMATS_TEXT_H
#define DUMP_FORMATS_TEXT_H

#include <stdio.h>

#include "views/selection.h"

void write_report(FILE *out, const struct record *record);
/* Only the sections that @selection chooses, at full length. @record is from selection_apply(). */
void write_report_selection(FILE *out, const struct record *record,
			    const struct selection *selection);

#endif /* DUMP_FORMATS_TEXT_H */

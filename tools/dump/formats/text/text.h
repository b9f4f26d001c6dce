/* SPDX-License-Identifier: MIT */
/* A record as a report for people, in a terminal or as Markdown. */
#ifndef DUMP_FORMATS_TEXT_H
#define DUMP_FORMATS_TEXT_H

#include "formats/text/printer.h"
#include "views/selection.h"

/*
 * Prints the short report or the whole one. A selection that is not empty gives only the sections
 * that it chooses, at full length; @record is then from selection_apply().
 */
void print_report(const struct printer *printer, const struct record *record,
		  const struct selection *selection);

#endif /* DUMP_FORMATS_TEXT_H */

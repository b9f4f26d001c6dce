/* SPDX-License-Identifier: MIT */
/* Comparing the two sides' profiles, function by function. */
#ifndef DUMP_COMPARE_FUNCTIONS_H
#define DUMP_COMPARE_FUNCTIONS_H

#include "compare/comparison.h"
#include "formats/text/table.h"

/* Fills in the profiles from the trees. */
void compare_functions(struct comparison *comparison);
/* A table for each profile, in the style of table.h. */
void print_functions(const struct printer *printer, const struct comparison *comparison);

#endif /* DUMP_COMPARE_FUNCTIONS_H */

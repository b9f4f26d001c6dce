/* SPDX-License-Identifier: MIT */
/* Compares the two sides' profiles, function by function. */
#ifndef DUMP_COMPARE_FUNCTIONS_H
#define DUMP_COMPARE_FUNCTIONS_H

#include "compare/comparison.h"
#include "formats/text/printer.h"

/* Fills in comparison->profiles from comparison->trees. */
void compare_functions(struct comparison *comparison);
/* Prints a table for each profile, of the functions that changed most. */
void print_functions(const struct printer *printer, const struct comparison *comparison,
		     size_t most);

#endif /* DUMP_COMPARE_FUNCTIONS_H */

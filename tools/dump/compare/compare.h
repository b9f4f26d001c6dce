/* SPDX-License-Identifier: MIT */
/*
 * Compares two sets of records, and holds the result against the limits of --fail-above, the gates.
 */
#ifndef DUMP_COMPARE_H
#define DUMP_COMPARE_H

#include "compare/comparison.h"

#define DEFAULT_MARGIN_PERCENT 2

#define EXIT_GATE_FAILED 1
#define EXIT_NOT_COMPARABLE 3
#define EXIT_GATE_INCONCLUSIVE 4

/* Each path is a record or a directory of them. Complains and returns NULL on failure. */
struct comparison *comparison_make(char *const paths[SIDES], double margin_percent);
/* Accepts NULL. */
void comparison_free(struct comparison *comparison);

/* A number with or without a "%", or NAN. */
double parse_percent(const char *text);

/* Anything but [STAGE:]FIELD=PERCENT is a usage error. */
void gate_check_rule(const char *rule);
/* Fills in the gates. Complains and returns false if a rule names what was not measured. */
bool gates_apply(struct comparison *comparison, const char *const *rules, size_t count);
/* The exit status that the gates call for. */
int gates_status(const struct comparison *comparison);
/* Prints the gate's result as one line on standard error. */
void gate_report(const struct gate *gate);

#endif /* DUMP_COMPARE_H */

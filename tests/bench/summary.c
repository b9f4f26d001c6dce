// SPDX-License-Identifier: GPL-2.0
/* Medians, spreads and verdicts. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

static int compare(const void *left, const void *right)
{
	const double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

struct summary summarize(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return (struct summary){ values[count / 4], values[count / 2], values[count * 3 / 4] };
}

void print_ratio_heading(void)
{
	printf(" %6s  %-14s %s\n", "ratio", "quartiles", "target");
}

/* To two decimals. Adding zero turns -0.00 into 0.00. */
static double rounded(double value)
{
	return round(value * 100) / 100 + 0.0;
}

void print_ratio(struct summary ratio, double target)
{
	char spread[64];

	snprintf(spread, sizeof(spread), "%.2f to %.2f", rounded(ratio.low), rounded(ratio.high));
	printf(" %6.2f  ", rounded(ratio.median));
	/* The verdict is on the median as printed. */
	if (target == NO_TARGET)
		printf("%s\n", spread);
	else
		printf("%-14s %.2f %s\n", spread, target,
		       rounded(ratio.median) <= rounded(target) ? "met" : "missed");
	fflush(stdout);
}

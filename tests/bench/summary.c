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

void print_ratio(struct summary ratio, double target)
{
	char spread[64];

	snprintf(spread, sizeof(spread), "%.2f to %.2f", ratio.low, ratio.high);
	printf(" %6.2f  ", ratio.median);
	/* The verdict is on the median as printed. */
	if (target == NO_TARGET)
		printf("%s\n", spread);
	else
		printf("%-14s %.2f %s\n", spread, target,
		       round(ratio.median * 100) <= round(target * 100) ? "met" : "missed");
	fflush(stdout);
}

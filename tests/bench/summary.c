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

void print_heading(const char *figure)
{
	printf(" %6s  %-14s %s\n", figure, "quartiles", "target");
}

/* Adding zero turns -0.00 into 0.00. */
static double rounded(double value, int decimals)
{
	return round(value * pow(10, decimals)) / pow(10, decimals) + 0.0;
}

static void print_figure(struct summary figure, double target, int decimals)
{
	/* The verdict is on the median as printed. */
	const double median = rounded(figure.median, decimals);
	const double bound = rounded(fabs(target), decimals);
	const bool met = target < 0 ? median >= bound : median <= bound;
	char spread[64];

	snprintf(spread, sizeof(spread), "%.*f to %.*f", decimals, rounded(figure.low, decimals),
		 decimals, rounded(figure.high, decimals));
	printf(" %6.*f  ", decimals, median);
	if (target == NO_TARGET)
		printf("%s\n", spread);
	else
		printf("%-14s %.*f %s\n", spread, decimals, bound, met ? "met" : "missed");
	fflush(stdout);
}

void print_ratio(struct summary ratio, double target)
{
	print_figure(ratio, target, 2);
}

void print_amount(struct summary amount, double target)
{
	print_figure(amount, target, 0);
}

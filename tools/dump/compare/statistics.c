// SPDX-License-Identifier: MIT
#include "compare/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/errors.h"

/* With more differences than this, the rank sum is as good as normal. */
#define EXACT_DIFFERENCES 1600
#define DRIFT_RISK 0.05
/*
 * The looks come after 6, 12, 25, 50, 100, 200 repeats and so on. The first five get equal shares
 * of the risk.
 */
#define FIRST_LOOK 6.25
#define EQUAL_LOOKS 5

struct sorted {
	double *value;
	size_t count;
};

static int by_value(const void *left, const void *right)
{
	const double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double *new_values(size_t count)
{
	return allocated(calloc(count + 1, sizeof(double)));
}

static struct sorted sort(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return (struct sorted){ values, count };
}

static struct sorted sorted_copy(const double *values, size_t count)
{
	return sort(memcpy(new_values(count), values, count * sizeof(*values)), count);
}

static double middle(struct sorted set)
{
	return (set.value[(set.count - 1) / 2] + set.value[set.count / 2]) / 2;
}

double median_of(const double *values, size_t count)
{
	const struct sorted set = sorted_copy(values, count);
	const double median = middle(set);

	free(set.value);
	return median;
}

double side_median(const struct design *design, const double *values, int side)
{
	const double *own = side == SIDE_A ? values : values + design->count[SIDE_A];

	for (size_t i = 0; i < design->count[side]; i++) {
		if (isnan(own[i]))
			return NAN;
	}
	return median_of(own, design->count[side]);
}

double median_change(const struct design *design, const double *values)
{
	return side_median(design, values, SIDE_B) - side_median(design, values, SIDE_A);
}

/*
 * The sign test's interval for a median runs from the kth lowest value to the
 * kth highest. Returns k, or 0 if there are too few, and the risk that it takes.
 */
static size_t sign_depth(size_t count, double risk, double *taken)
{
	double log_chance = -(double)count * M_LN2;
	size_t depth = 0;

	for (*taken = 0; *taken + 2 * exp(log_chance) <= risk; depth++) {
		*taken += 2 * exp(log_chance);
		log_chance += log((double)(count - depth) / (double)(depth + 1));
	}
	return depth;
}

static struct estimate median_interval(struct sorted set, size_t depth)
{
	return (struct estimate){ middle(set), set.value[depth - 1], set.value[set.count - depth] };
}

/* As sign_depth(), but for the Mann-Whitney test: returns k among the m * n differences. */
static size_t exact_rank_depth(size_t m, size_t n, double risk)
{
	const size_t half = m * n / 2;
	double *ways = new_values(half), all = 1, tail = 0;
	size_t depth = 0;

	/* The orderings with each rank sum are the coefficients of a Gaussian binomial. */
	ways[0] = 1;
	for (size_t i = 1; i <= m; i++) {
		for (size_t sum = half; sum >= n + i; sum--)
			ways[sum] -= ways[sum - n - i];
		for (size_t sum = i; sum <= half; sum++)
			ways[sum] += ways[sum - i];
		all *= (double)(n + i) / (double)i;
	}
	while (depth < half && (tail += 2 * ways[depth]) <= risk * all)
		depth++;
	free(ways);
	return depth;
}

/*
 * The chance of a value further from 0 than @t, by Student's distribution, or by the normal one if
 * @freedom is 0.
 */
static double tails(double t, size_t freedom)
{
	const bool odd = freedom % 2;
	double angle, term, sum = 0;

	if (!freedom)
		return erfc(t / M_SQRT2);
	angle = atan(t / sqrt((double)freedom));
	term = odd ? cos(angle) : 1;
	for (size_t i = odd; i + 2 <= freedom; i += 2) {
		sum += term;
		term *= cos(angle) * cos(angle) * (double)(i + 1) / (double)(i + 2);
	}
	return 1 - (odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum);
}

static double critical_value(double risk, size_t freedom)
{
	double low = 0, high = 1e9;

	for (int step = 0; step < 60; step++) {
		const double t = (low + high) / 2;

		if (tails(t, freedom) > risk)
			low = t;
		else
			high = t;
	}
	return high;
}

static size_t rank_depth(size_t m, size_t n, double risk)
{
	const double pairs = (double)m * (double)n;
	double depth;

	if (pairs <= EXACT_DIFFERENCES)
		return exact_rank_depth(MIN(m, n), MAX(m, n), risk);
	depth = pairs / 2 - critical_value(risk, 0) * sqrt(pairs * (double)(m + n + 1) / 12);
	return depth > 0 ? (size_t)round(depth) : 0;
}

/* The @rank-th lowest of all b - a, from 1, without listing them. */
static double nth_difference(struct sorted a, struct sorted b, size_t rank)
{
	double low = b.value[0] - a.value[a.count - 1], high = b.value[b.count - 1] - a.value[0];

	while (low < high) {
		const double pivot = fmin((low + high) / 2, nextafter(high, low));
		double below = low, above = high;
		size_t count = 0, j = 0;

		for (size_t i = 0; i < a.count; i++) {
			while (j < b.count && b.value[j] - a.value[i] <= pivot)
				j++;
			count += j;
			if (j)
				below = fmax(below, b.value[j - 1] - a.value[i]);
			if (j < b.count)
				above = fmin(above, b.value[j] - a.value[i]);
		}
		if (count >= rank)
			high = below;
		else
			low = above;
	}
	return low;
}

static double variance(struct sorted set)
{
	const double centre = middle(set);
	double sum = 0, squares = 0;

	for (size_t i = 0; i < set.count; i++) {
		sum += set.value[i] - centre;
		squares += (set.value[i] - centre) * (set.value[i] - centre);
	}
	return fmax(0, squares - sum * sum / (double)set.count) / (double)(set.count - 1);
}

/*
 * Half the width of Student's interval, with the smaller side's degrees of freedom. A side with one
 * record borrows the other side's spread.
 */
static double student_reach(struct sorted a, struct sorted b, double risk)
{
	const struct sorted spread_a = a.count > 1 ? a : b, spread_b = b.count > 1 ? b : a;

	return critical_value(risk, MIN(spread_a.count, spread_b.count) - 1) *
	       sqrt(variance(spread_a) / (double)a.count + variance(spread_b) / (double)b.count);
}

/* Mann-Whitney's interval, among all differences between a B and an A. */
static struct range unpaired_shift(const struct design *design, const double *values, double risk)
{
	const struct sorted a = sorted_copy(values, design->count[SIDE_A]);
	const struct sorted b = sorted_copy(values + a.count, design->count[SIDE_B]);
	const size_t pairs = a.count * b.count, depth = rank_depth(a.count, b.count, risk);
	struct range shift = {
		nth_difference(a, b, MAX(depth, 1)),
		nth_difference(a, b, pairs + 1 - MAX(depth, 1)),
	};

	/* Too few for ranks: even the range of the differences is not sure enough. */
	if (!depth) {
		const double reach = student_reach(a, b, risk), centre = middle(b) - middle(a);

		shift.low = fmin(shift.low, centre - reach);
		shift.high = fmax(shift.high, centre + reach);
	}
	free(a.value);
	free(b.value);
	return shift;
}

static struct range paired_shift(const double *values, size_t pairs, size_t depth)
{
	double *differences = new_values(pairs);
	struct estimate shift;

	for (size_t i = 0; i < pairs; i++)
		differences[i] = values[pairs + i] - values[i];
	shift = median_interval(sort(differences, pairs), depth);
	free(differences);
	return (struct range){ shift.low, shift.high };
}

/*
 * Pairs cancel a machine's changing speed, but ranks over all runs put up with
 * more outliers. The two share the risk, so the truth lies in both intervals.
 */
struct range estimate_shift(const struct design *design, const double *values, double risk)
{
	const size_t pairs = design->paired ? design->count[SIDE_A] : 0;
	double taken;
	const size_t depth = sign_depth(pairs, risk / 2, &taken);
	const struct range ranked = unpaired_shift(design, values, risk - taken);
	struct range paired, both;

	if (!depth)
		return ranked;
	paired = paired_shift(values, pairs, depth);
	both.low = fmax(paired.low, ranked.low);
	both.high = fmin(paired.high, ranked.high);
	return both.low > both.high ? paired : both;
}

/* Cox and Stuart's test: each record against the one that came half its side later. */
double estimate_drift(const struct design *design, const double *values)
{
	double *slopes = new_values(design_size(design)), centre[SIDES] = { 0 }, taken;
	const size_t *order = design->order;
	struct estimate slope = { 0 };
	size_t count = 0, depth;

	for (int side = 0; side < SIDES; side++) {
		const size_t size = design->count[side], step = (size + 1) / 2;

		for (size_t i = 0; i < size; i++)
			centre[side] += (double)order[i] / (double)size;
		for (size_t i = 0; i + step < size; i++)
			slopes[count++] = (values[i + step] - values[i]) /
					  (double)(order[i + step] - order[i]);
		values += size;
		order += size;
	}
	depth = sign_depth(count, DRIFT_RISK, &taken);
	if (depth)
		slope = median_interval(sort(slopes, count), depth);
	free(slopes);
	if (slope.low <= 0 && slope.high >= 0)
		return 0;
	return slope.value * (centre[SIDE_B] - centre[SIDE_A]);
}

static int next_look(size_t repeats)
{
	int look = 0;

	while (ldexp(FIRST_LOOK, look) < (double)repeats)
		look++;
	return look;
}

bool is_look(size_t repeats)
{
	return next_look(repeats + 1) != next_look(repeats);
}

/*
 * Each look after the equal ones gets half the share of the one before, so the risk is never used
 * up.
 */
double look_risk(size_t repeats)
{
	return ldexp(RISK / (EQUAL_LOOKS + 1), -MAX(next_look(repeats) + 1 - EQUAL_LOOKS, 0));
}

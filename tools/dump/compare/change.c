// SPDX-License-Identifier: MIT
#include "change.h"

#include <math.h>
#include <stdlib.h>

#include "cli.h"

/* Rounded, so that an exact 10% is not a hair above a limit of 10. */
static double percent_of(double delta, double base)
{
	if (delta == 0 || isnan(delta))
		return delta;
	return base > 0 ? round(delta / base * 1e12) / 1e10 : copysign(INFINITY, delta);
}

static bool sides_are_constant(const struct design *design, const double *values)
{
	for (size_t i = 1; i < design_size(design); i++) {
		if (i != design->count[SIDE_A] && values[i] != values[i - 1])
			return false;
	}
	return true;
}

/* A busy machine multiplies times, so ratios are compared, unless there is a 0. Else NULL. */
static double *logarithms(const struct design *design, const double *values)
{
	double *logs = allocated(calloc(design_size(design), sizeof(*logs)));

	for (size_t i = 0; i < design_size(design); i++) {
		if (values[i] == 0) {
			free(logs);
			return NULL;
		}
		logs[i] = log(values[i]);
	}
	return logs;
}

static double drift_of(const struct design *design, const double *values)
{
	return design->paired ? 0 : estimate_drift(design, values);
}

bool change_drifts(const struct design *design, const double *values)
{
	return drift_of(design, values) != 0;
}

static struct estimate estimate_delta(const struct design *design, const double *values,
				      double base, double risk)
{
	const double exact = values[design->count[SIDE_A]] - values[0];
	struct estimate shift;
	double *logs, drift;

	if (design_size(design) == SIDES)
		return (struct estimate){ exact, NAN, NAN };
	if (sides_are_constant(design, values))
		return (struct estimate){ exact, exact, exact };

	logs = logarithms(design, values);
	shift = estimate_shift(design, logs ?: values, risk);
	/* The trend may or may not have gone on between the sides: cover both. */
	drift = drift_of(design, logs ?: values);
	shift.low -= fmax(drift, 0);
	shift.high -= fmin(drift, 0);
	if (logs)
		shift = (struct estimate){ base * expm1(shift.value), base * expm1(shift.low),
					   base * expm1(shift.high) };
	free(logs);
	return shift;
}

static void assume_noise(struct change *change, enum measure measure)
{
	const double a = change->median[SIDE_A], b = change->median[SIDE_B];
	const double floor = measures[measure].unit == KHPROF_UNIT_NANOSECONDS ?
				     ASSUMED_FLOOR_NS :
				     ASSUMED_FLOOR_COUNT;

	if (!measures[measure].noisy || a == b) {
		change->least_percent = change->most_percent = change->percent.value;
		return;
	}
	change->least_percent = percent_of(fmax(0, fmin(b / ASSUMED_FACTOR, b - floor)) - a, a);
	change->most_percent = percent_of(fmax(b * ASSUMED_FACTOR, b + floor) - a, a);
}

static enum direction judge(const struct design *design, const struct change *change, double margin)
{
	/* Unless the sides took turns, a small step in the machine's speed looks like a change. */
	const double clearance = design->paired ? 0 : margin;

	if (change->least_percent >= -margin && change->most_percent <= margin)
		return DIRECTION_SAME;
	if (change->percent.value > margin && change->least_percent > clearance)
		return DIRECTION_HIGHER;
	if (change->percent.value < -margin && change->most_percent < -clearance)
		return DIRECTION_LOWER;
	return DIRECTION_INCONCLUSIVE;
}

static double side_median(const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (isnan(values[i]))
			return NAN;
	}
	return median_of(values, count);
}

struct change change_of(const struct design *design, const double *values, enum measure measure,
			double margin_percent, double risk)
{
	const double a = side_median(values, design->count[SIDE_A]);
	const double b = side_median(values + design->count[SIDE_A], design->count[SIDE_B]);
	struct change change = { { a, b }, { NAN, NAN, NAN }, { NAN, NAN, NAN }, NAN, NAN };

	if (isnan(a) || isnan(b))
		return change;
	change.delta = estimate_delta(design, values, a, RISK);
	change.percent = (struct estimate){ percent_of(change.delta.value, a),
					    percent_of(change.delta.low, a),
					    percent_of(change.delta.high, a) };
	change.least_percent = change.percent.low;
	change.most_percent = change.percent.high;
	if (design_size(design) == SIDES)
		assume_noise(&change, measure);
	change.direction = judge(design, &change, margin_percent);

	if (has_moved(&change) && risk < RISK) {
		const struct estimate wider = estimate_delta(design, values, a, risk);

		if (wider.low <= 0 && wider.high >= 0)
			change.direction = DIRECTION_INCONCLUSIVE;
	}
	return change;
}

// SPDX-License-Identifier: MIT
#include "compare/change.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "compare/machine.h"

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

/*
 * Returns the logarithms of @values, or NULL if one of them is 0. A busy machine multiplies times,
 * so ratios are compared where that is possible.
 */
static double *logarithms(const struct design *design, const double *values)
{
	double *logs = allocated(calloc(design_size(design), sizeof(*logs)));

	for (size_t i = 0; i < design_size(design); i++) {
		if (values[i] <= 0) {
			free(logs);
			return NULL;
		}
		logs[i] = log(values[i]);
	}
	return logs;
}

static double drift_of(const struct design *design, const double *values)
{
	return design->interleaved ? 0 : estimate_drift(design, values);
}

static struct range join(struct range one, struct range other)
{
	return (struct range){ fmin(one.low, other.low), fmax(one.high, other.high) };
}

/*
 * Widens @range to cover both cases: that @part of the difference is the program's doing, and that
 * it is not.
 */
static struct range allow_for(struct range range, double part)
{
	return (struct range){ range.low - fmax(part, 0), range.high - fmin(part, 0) };
}

/* One figure's change, while its interval is being worked out. */
struct question {
	const struct design *design;
	const struct measure_info *measure;
	const double *values;
	struct doubt doubt;
	double base; /* A's median */
};

/* The range that is assumed for B less A when each side has a single record. */
static struct range assumed_range(const struct measure_info *measure, double a, double b)
{
	const double floor = measure->unit == KHPROF_UNIT_NANOSECONDS ? ASSUMED_FLOOR_NS :
									ASSUMED_FLOOR_COUNT;

	if ((measure->noise != NOISE_TIME && measure->noise != NOISE_LOAD) || a == b)
		return (struct range){ b - a, b - a };
	return (struct range){ fmax(0, fmin(b / SPEED_FACTOR, b - floor)) - a,
			       fmax(b * SPEED_FACTOR, b + floor) - a };
}

/*
 * The range of B less A in @values, scaled to the question's base. The range includes the
 * difference of the medians, and allows for @explained being the machine's doing.
 */
static struct range delta_range(const struct question *question, const double *values,
				double explained, double risk)
{
	const struct design *design = question->design;
	const double a = side_median(design, values, SIDE_A),
		     b = side_median(design, values, SIDE_B);
	double *logs = logarithms(design, values);
	const double *scaled = logs ?: values;
	const double exact = logs ? log(b / a) : b - a;
	struct range range = { exact, exact };

	if (design_size(design) == SIDES || sides_are_constant(design, values)) {
		const double scale = logs ? question->base / a : 1;

		range = design_size(design) == SIDES ? assumed_range(question->measure, a, b) :
						       (struct range){ b - a, b - a };
		range = allow_for(range, explained);
		free(logs);
		return (struct range){ range.low * scale, range.high * scale };
	}
	range = join(range, estimate_shift(design, scaled, risk));
	if (logs)
		explained = explained > 0 ? -log1p(-explained / b) : log1p(explained / a);
	/*
	 * A trend within the sides may have gone on between them. That and @explained both stand
	 * for a change in the machine, so they are joined and not added.
	 */
	if (values != question->values)
		range = join(allow_for(range, explained),
			     allow_for(range, drift_of(design, scaled)));
	if (!logs)
		return range;
	free(logs);
	return (struct range){ question->base * expm1(range.low),
			       question->base * expm1(range.high) };
}

static bool leaves_out_zero(struct range range)
{
	return range.low > 0 || range.high < 0;
}

/* Covers the change as it was measured, and as it may have been on an unchanging machine. */
static struct range widened(const struct question *question, struct range measured, double risk)
{
	const struct doubt *doubt = &question->doubt;

	if (!question->design->interleaved || doubt->explained != 0 ||
	    memcmp(doubt->undisturbed, question->values,
		   design_size(question->design) * sizeof(double)) != 0)
		measured = join(measured,
				delta_range(question, doubt->undisturbed, doubt->explained, risk));
	/* No figure falls below 0. */
	return (struct range){ fmax(measured.low, -question->base), measured.high };
}

static enum direction judge(const struct design *design, const struct change *change, double margin)
{
	/* Unless the sides took turns, a small step in the machine's speed looks like a change. */
	const double clearance = design->interleaved ? 0 : margin;

	if (change->least_percent >= -margin && change->most_percent <= margin)
		return DIRECTION_SAME;
	if (change->percent.value > margin && change->least_percent > clearance)
		return DIRECTION_HIGHER;
	if (change->percent.value < -margin && change->most_percent < -clearance)
		return DIRECTION_LOWER;
	return DIRECTION_INCONCLUSIVE;
}

static void answer(const struct question *question, struct change *change, double margin_percent,
		   double risk_share)
{
	const struct design *design = question->design;
	const double a = question->base, risk = design->risk;
	const struct range exact = { change->delta.value, change->delta.value };
	const struct range measured = join(exact, delta_range(question, question->values, 0, risk));
	const struct range range = widened(question, measured, risk);

	change->least_percent = percent_of(range.low, a);
	change->most_percent = percent_of(range.high, a);
	if (design_size(design) > SIDES) {
		change->delta = (struct estimate){ change->delta.value, range.low, range.high };
		change->percent.low = change->least_percent;
		change->percent.high = change->most_percent;
	}
	change->direction = judge(design, change, margin_percent);
	change->drifted = drift_of(design, question->doubt.undisturbed) != 0;
	change->doubted = change->direction == DIRECTION_INCONCLUSIVE &&
			  leaves_out_zero(measured) &&
			  fabs(change->percent.value) > margin_percent &&
			  (range.low < measured.low || range.high > measured.high);

	if (has_moved(change) && risk_share < 1) {
		const double own_risk = risk * risk_share;

		if (!leaves_out_zero(widened(question,
					     delta_range(question, question->values, 0, own_risk),
					     own_risk)))
			change->direction = DIRECTION_INCONCLUSIVE;
	}
}

struct change change_of(const struct samples *samples, const struct series *series, int column,
			double margin_percent, double risk_share)
{
	const struct design *design = &samples->design;
	const double *values = series->column[column];
	const double a = side_median(design, values, SIDE_A),
		     b = side_median(design, values, SIDE_B);
	struct change change = {
		{ a, b }, { b - a, NAN, NAN }, { percent_of(b - a, a), NAN, NAN }, NAN, NAN,
	};
	struct question question = { design, &measures[measure_of(column)], values, .base = a };

	if (isnan(a) || isnan(b))
		return change;
	/*
	 * Both sides hold the same runs, so the figure is the same by definition and gets no
	 * interval.
	 */
	if (samples->same_runs && !memcmp(values, values + design->count[SIDE_A],
					  design->count[SIDE_A] * sizeof(*values))) {
		change.least_percent = change.most_percent = 0;
		change.direction = DIRECTION_SAME;
		return change;
	}
	question.doubt = doubt_of(samples, series, column);
	answer(&question, &change, margin_percent, risk_share);
	free(question.doubt.undisturbed);
	return change;
}

// SPDX-License-Identifier: MIT
/* Works the gains out from a study's trials. Until the end, a gain is a share of the plain time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "compare/statistics.h"
#include "findings/thresholds.h"
#include "predict/study.h"

/* Runs that agree exactly still do not make the method exact. */
#define LEAST_MARGIN 0.01
/* A gain has levelled off if it falls this far short of a straight line. */
#define LEVEL_BELOW 0.9

/* A few measurements of one thing. */
struct spread {
	double count;
	double median;
	double squares; /* of the distances from their mean */
};

/* What the trials that sped nothing up came to: their time, or their jobs' latency. */
struct basis {
	struct spread plain;
	bool of_jobs;
	bool crowded; /* threads waited for CPUs */
};

/* Student's t for a two-sided 95% interval. */
static double t_for(double freedom)
{
	static const double few[] = { 12.71, 4.30, 3.18, 2.78, 2.57 };

	return freedom <= 5 ? few[(size_t)fmax(freedom, 1) - 1] : 1.96 + 2.4 / (freedom - 1);
}

/* Frees @values, and leaves out those that are NAN. */
static struct spread spread_of(double *values, size_t count)
{
	struct spread spread = { .median = NAN };
	double sum = 0;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!isnan(values[i]))
			sum += values[kept++] = values[i];
	}
	spread.count = (double)kept;
	for (size_t i = 0; i < kept; i++)
		spread.squares += pow(values[i] - sum / spread.count, 2);
	if (kept)
		spread.median = median_of(values, kept);
	free(values);
	return spread;
}

static double *room_for(const struct trials *trials)
{
	return allocated(calloc(trials->count, sizeof(double)));
}

static struct basis basis_of(const struct study *study, bool of_jobs)
{
	double *values = room_for(&study->plain);

	for (size_t i = 0; i < study->plain.count; i++)
		values[i] = of_jobs ? study->plain.row[i].job_ns : study->plain.row[i].real_ns;
	return (struct basis){ spread_of(values, study->plain.count), of_jobs,
			       (double)or_zero(study->first->totals.runqueue_ns) >
				       NOTABLE * (double)study->first->wall_ns };
}

/* The share of @plain_ns that one trial saved. */
static double saving(const struct basis *basis, const struct trial *trial, double speedup,
		     double plain_ns)
{
	double virtual_ns = trial->virtual_ns;

	if (basis->of_jobs)
		return 1 - trial->job_ns / plain_ns;
	/* A pause frees a CPU for another thread, which a real speed-up would not. */
	if (basis->crowded && trial->cpus)
		virtual_ns = fmax(virtual_ns,
				  trial->busy_ns - speedup * trial->stage_ns / trial->cpus);
	/* A trial with hardly a pause was a plain run too, and under the very same conditions. */
	if (trial->paused_ns < NEGLIGIBLE * trial->real_ns)
		plain_ns = trial->real_ns;
	return 1 - virtual_ns / plain_ns;
}

static struct spread savings(const struct basis *basis, const struct trials *trials,
			     unsigned int percent, double plain_ns)
{
	double *values = room_for(trials);

	for (size_t i = 0; i < trials->count; i++)
		values[i] = saving(basis, &trials->row[i], percent / 100.0, plain_ns);
	return spread_of(values, trials->count);
}

/* Half the interval of a median of @count figures, whose spread is known with this @freedom. */
static double margin_of(double squares, double freedom, double count)
{
	return freedom ? t_for(freedom) * sqrt(squares / freedom / count) : 0;
}

/* A few repeats say little of the noise, so all of a place's trials are asked. */
static double margin_of_trials(const struct study *study, const struct basis *basis,
			       const struct inquiry *inquiry, struct spread own)
{
	const struct spread *plain = &basis->plain;
	double squares = 0, freedom = 0;

	for (size_t i = 0; i < study->speedup_count; i++) {
		const struct spread other = savings(basis, &inquiry->sped_up[i], study->speedups[i],
						    plain->median);

		squares += other.squares;
		freedom += fmax(other.count - 1, 0);
	}
	if (!freedom)
		return margin_of(plain->squares, plain->count - 1, 1) / plain->median;
	return margin_of(fmax(squares, own.squares * freedom / fmax(own.count - 1, 1)), freedom,
			 own.count);
}

static struct gain gain_at(const struct study *study, const struct basis *basis,
			   const struct inquiry *inquiry, size_t index)
{
	const struct spread *plain = &basis->plain;
	const struct trials *trials = &inquiry->sped_up[index];
	const unsigned int percent = study->speedups[index];
	const struct spread own = savings(basis, trials, percent, plain->median);
	double shift, margin, value;

	if (!own.count)
		return (struct gain){ NAN, NAN, NAN };
	shift = margin_of(plain->squares, plain->count - 1, plain->count);
	margin = hypot(margin_of_trials(study, basis, inquiry, own),
		       (savings(basis, trials, percent, plain->median + shift).median -
			savings(basis, trials, percent, fmax(plain->median - shift, 1)).median) /
			       2);
	margin = fmax(margin, LEAST_MARGIN);
	value = fmax(own.median, 0);
	return (struct gain){ value, fmax(own.median - margin, -1),
			      fmin(fmax(own.median + margin, value), 1) };
}

/*
 * A run's length is the longest of several chains, so making a stage faster saves no more than
 * making it slower costs. Experiments miss that where the pace is set outside the run. Returns
 * whether they have.
 */
static bool limit_by_control(struct gain *gain, const struct basis *basis,
			     const struct inquiry *inquiry, double speedup)
{
	const double cost = fmax(inquiry->control.virtual_ns / basis->plain.median - 1, 0);
	const double most = cost * speedup / 100;
	const double value = fmin(gain->value, most) * (1 - inquiry->pacer_shrank);

	if (!inquiry->pacer || !(value < gain->low - NEGLIGIBLE))
		return false;
	*gain = (struct gain){ value, 0, fmax(fmin(gain->high, most), value + LEAST_MARGIN) };
	return true;
}

/* A gain begins by rising as steeply as the place's share of the critical path, or more. */
static double levelling_point(const struct prediction *prediction, const struct curve *curve,
			      double path_share)
{
	const struct point *last = &curve->points.row[curve->points.count - 1];
	const struct gain *most = main_gain(prediction, last);
	double slope = path_share / 100, sure_slope = slope;
	bool gains = false;

	for_each_row(point, curve->points) {
		const struct gain *gain = main_gain(prediction, point);

		slope = fmax(slope, gain->value / point->speedup);
		sure_slope = fmax(sure_slope, gain->low / point->speedup);
		gains |= gain->low > 0;
	}
	if (isnan(most->value))
		return NAN;
	if (!gains)
		return most->high < 2 * NOTABLE ? 0 : NAN;
	return most->high < LEVEL_BELOW * sure_slope * last->speedup ? most->value / slope : NAN;
}

/* A share of the time for each unit of progress, as the percentage that is reported. */
static double as_reported(double saved, bool throughput)
{
	/* The module lets no more than nine tenths of a live run's time be saved. */
	return 100 * (throughput && !isnan(saved) ? 1 / fmax(1 - saved, 0.1) - 1 : saved);
}

static void report(struct gain *gain, bool throughput)
{
	*gain = (struct gain){ as_reported(gain->value, throughput),
			       as_reported(gain->low, throughput),
			       as_reported(gain->high, throughput) };
}

static void add_curve(struct prediction *prediction, const struct study *study,
		      const struct inquiry *inquiry)
{
	const struct basis wall = basis_of(study, false), jobs = basis_of(study, true);
	struct curve curve = { record_text(prediction->memory, inquiry->place->name) };
	bool limited = false;

	for (size_t i = 0; i < study->speedup_count; i++) {
		struct point point = { study->speedups[i], (double)inquiry->sped_up[i].count,
				       gain_at(study, &wall, inquiry, i),
				       gain_at(study, &jobs, inquiry, i) };

		limited |= limit_by_control(&point.gain, &wall, inquiry, point.speedup);
		APPEND(curve.points, point);
	}
	curve.levels_off = levelling_point(
		prediction, &curve,
		prediction->for_jobs ? 0 : share_of_path(study->first, inquiry->place));
	if (!isnan(curve.levels_off) && inquiry->takes_over && !prediction->for_jobs)
		curve.takes_over = record_text(prediction->memory, inquiry->takes_over);
	for_each_mutable(point, curve.points) {
		report(&point->gain, study->progress);
		report(&point->latency, false);
	}
	add_curve_cautions(prediction, &curve, study, inquiry, limited);
	APPEND(prediction->curves, curve);
}

static bool is_mostly_idle(const struct record *record)
{
	for_each_row(finding, record->findings) {
		if (!strcmp(finding->kind, "idle") && !or_zero(finding->impact_ns))
			return true;
	}
	return false;
}

struct prediction *predict_from(const struct study *study)
{
	struct prediction *prediction = prediction_new();
	const char *program = record_identity(study->first, "program");
	const double unit_ns = basis_of(study, false).plain.median;

	prediction->program = program ? record_text(prediction->memory, program) : NULL;
	prediction->wall_ns = unit_ns;
	if (study->progress) {
		prediction->progress = record_text(prediction->memory, study->progress);
		prediction->per_second = 1e9 / unit_ns;
		prediction->wall_ns = 0;
		for_each_row(trial, study->plain)
			prediction->wall_ns += trial->units ? trial->real_ns * trial->units : 0;
	}
	prediction->job_ns = basis_of(study, true).plain.median;
	prediction->for_jobs = !isnan(prediction->job_ns) && is_mostly_idle(study->first);
	prediction->plain_runs = (double)study->plain.count;
	for (size_t i = 0; i < study->places.count; i++)
		add_curve(prediction, study, &study->inquiries[i]);
	add_run_cautions(prediction, study);
	prediction_rank(prediction);
	return prediction;
}

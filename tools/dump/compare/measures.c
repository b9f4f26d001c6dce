// SPDX-License-Identifier: MIT
/* Names the measures and results of a comparison, and spells its figures for people to read. */
#include <math.h>

#include "compare/comparison.h"

#define RUN_MEASURE(symbol, key, unit, noise, slack, label, figure) \
	{ #key, label, KHPROF_UNIT_##unit, NOISE_##noise, slack },
#define KERNEL_MEASURE(symbol, key, unit, detail, noise, slack, label, meaning) \
	{ #key, label, KHPROF_UNIT_##unit, NOISE_##noise, slack },

/* clang-format off */
const struct measure_info measures[MEASURES] = {
	RUN_MEASURES(RUN_MEASURE)
	{ "calls", "calls", KHPROF_UNIT_COUNT, NOISE_NONE },
	{ "total_ns", "total time", KHPROF_UNIT_NANOSECONDS, NOISE_TIME },
	{ "self_ns", "self time", KHPROF_UNIT_NANOSECONDS, NOISE_TIME },
	KHPROF_KERNEL_FIGURES(KERNEL_MEASURE)
};
/* clang-format on */

const char *const part_kind_names[] = {
	[PART_STAGE] = "stage",
	[PART_PROGRAM] = "program",
	[PART_THREAD] = "thread",
	NULL,
};

const char *const direction_names[] = {
	[DIRECTION_UNMEASURED] = "unmeasured",
	[DIRECTION_SAME] = "same",
	[DIRECTION_LOWER] = "lower",
	[DIRECTION_HIGHER] = "higher",
	[DIRECTION_INCONCLUSIVE] = "inconclusive",
	NULL,
};

const char *const verdict_names[] = {
	[VERDICT_SAME] = "same",
	[VERDICT_FASTER] = "faster",
	[VERDICT_SLOWER] = "slower",
	[VERDICT_INCONCLUSIVE] = "inconclusive",
	[VERDICT_NOT_COMPARABLE] = "not-comparable",
	NULL,
};

const char *const gate_result_names[] = {
	[GATE_PASSED] = "passed",
	[GATE_FAILED] = "failed",
	[GATE_INCONCLUSIVE] = "inconclusive",
	NULL,
};

const char *part_label(const struct comparison *comparison, const struct part *part)
{
	if (part->name)
		return part->name;
	return part == &comparison->outside ? "(outside)" : "(whole run)";
}

struct quantity as_median(double median, enum measure measure)
{
	if (isnan(median))
		return (struct quantity){ NOT_MEASURED };
	/* A median can end in a half, and rounding a small one would belie its percentage. */
	if (median < 100 && median != round(median))
		return as_mean((uint64_t)round(2 * median), 2, measures[measure].unit);
	return as_value(median < 0x1p64 ? (uint64_t)round(median) : UINT64_MAX,
			measures[measure].unit);
}

struct quantity as_delta(double delta, enum measure measure)
{
	const struct quantity size = as_median(fabs(delta), measure);
	struct quantity text;

	if (isnan(delta) || round(2 * delta) == 0)
		return size;
	snprintf(text.text, sizeof(text.text), "%c%.16s", delta < 0 ? '-' : '+', size.text);
	return text;
}

struct quantity as_change(double percent)
{
	struct quantity text;

	if (!isfinite(percent))
		return (struct quantity){ NOT_MEASURED };
	if (percent == 0)
		return (struct quantity){ "0%" };
	if (percent >= 99999.5)
		return (struct quantity){ ">+99999%" };
	snprintf(text.text, sizeof(text.text), "%+.*f%%", fabs(percent) < 99.95, percent);
	return text;
}

struct quantity as_interval(const struct change *change)
{
	const struct estimate *percent = &change->percent;
	struct quantity text;

	if (!isfinite(percent->low) || !isfinite(percent->high))
		return (struct quantity){ NOT_MEASURED };
	snprintf(text.text, sizeof(text.text), "%.16s to %.16s", as_change(percent->low).text,
		 as_change(percent->high).text);
	return text;
}

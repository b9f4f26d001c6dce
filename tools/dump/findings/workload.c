// SPDX-License-Identifier: MIT
/*
 * The kinds of finding that come from KeyHog, at KeyHog's thresholds: memory, caches, retries and
 * fixed overhead. They claim no time that another finding has.
 */
#include <string.h>

#include "findings/analysis.h"

static double input_bytes(const struct record *record)
{
	for_each_row(metric, record->metrics) {
		if (metric->kind == KHPROF_KIND_COUNTER && !strcmp(metric->name, "input-bytes"))
			return amount(metric->value);
	}
	return 0;
}

static double resident_before_scanning(const struct record *record)
{
	for_each_row(row, record->states) {
		if (row->state == KHPROF_STATE_SCANNING)
			return amount(row->at_start.resident_bytes);
	}
	return 0;
}

/* What the process held when the run began is in the peak, but is none of the run's doing. */
static void find_memory(struct record *record)
{
	const double peak = amount(record->peak_resident_bytes), input = input_bytes(record);
	const double before = resident_before_scanning(record);
	const double inherited = record->states.count ?
					 amount(record->states.row->at_start.resident_bytes) :
					 0;

	/* The peak is the whole run's, while an interval's input and states are only its own. */
	if (record->interval_start_ns)
		return;
	if (peak >= LARGE_BYTES && 2 * (before - inherited) >= peak)
		add_finding(
			record,
			(struct finding){
				"memory-floor",
				.advice =
					"Build tables on first use, or share them between processes.",
			},
			"%s of the largest process's %s peak was resident before any input was scanned.",
			as_bytes(as_figure(fmin(before, peak))).text,
			as_bytes(as_figure(peak)).text);
	if (input >= LARGE_BYTES && peak - inherited >= 2 * input)
		add_finding(
			record,
			(struct finding){
				"memory-amplification",
				.advice = "Stream the input, and free each piece when it is done.",
			},
			"The largest process peaked at %s, which is %.1f times the %s of input.",
			as_bytes(as_figure(peak)).text, peak / input,
			as_bytes(as_figure(input)).text);
}

static void find_cache_misses(struct record *record)
{
	const struct khprof_cache_row *worst = NULL;

	for_each_row(cache, record->caches) {
		if (or_zero(cache->misses) >= FEWEST_MISSES && cache->misses > cache->hits &&
		    (!worst || cache->misses > worst->misses))
			worst = cache;
	}
	if (worst)
		add_finding(
			record,
			(struct finding){
				"cache-miss",
				.advice = "Check its keys and its size, or warm it before the run.",
			},
			"The cache %s missed %s of %s look-ups.", worst->name,
			COUNT(amount(worst->misses)),
			COUNT(amount(worst->misses) + amount(worst->hits)));
}

static void find_retries(struct record *record)
{
	const struct khprof_retry_row *most = NULL;
	double attempts = 0;

	for_each_row(retry, record->retries) {
		attempts += amount(retry->attempts);
		if (or_zero(retry->attempts) > (most ? most->attempts : 0))
			most = retry;
	}
	if (most)
		add_finding(record,
			    (struct finding){
				    "retried-work",
				    .advice = "Remove the cause, since each retry repeats work.",
			    },
			    "%s was the cause of %s of the run's %s retries.", most->cause,
			    COUNT(amount(most->attempts)), COUNT(attempts));
}

static void find_fixed_overhead(struct record *record)
{
	const double wall = amount(record->wall_ns);
	const struct khprof_state_total_row *longest = NULL;
	double scanning = 0, unclaimed;

	for_each_row(total, record->state_totals) {
		if (total->state == KHPROF_STATE_SCANNING)
			scanning += amount(total->wall_ns);
		else if (!longest || or_zero(total->wall_ns) > or_zero(longest->wall_ns))
			longest = total;
	}
	if (scanning <= 0 || wall <= 2 * scanning)
		return;
	unclaimed = wall - scanning;
	for_each_row(finding, record->findings) {
		if (!finding->state ||
		    strcmp(finding->state, state_names[KHPROF_STATE_SCANNING]) != 0)
			unclaimed -= amount(finding->impact_ns);
	}
	/* Overhead names no stage to change, so the cap keeps it from being the first finding. */
	add_finding(
		record,
		(struct finding){
			"fixed-overhead",
			.state = longest ? state_names[longest->state] : NULL,
			.impact_ns =
				as_figure(fmin(unclaimed, amount(record->findings.row->impact_ns))),
			.advice = "Give each run more input, or keep one process for many inputs.",
		},
		"The run spent %s before and after scanning, and only %s on it.",
		DURATION(wall - scanning), DURATION(scanning));
}

void diagnose_workload(struct record *record)
{
	find_fixed_overhead(record);
	find_retries(record);
	find_memory(record);
	find_cache_misses(record);
}

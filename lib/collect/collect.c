// SPDX-License-Identifier: MIT
/* Runs the collectors, stores their samples in the region, and decodes those into a snapshot. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "collect/collect.h"
#include "region/names.h"

#define SLOW_INTERVAL_NS 1000000000

_Static_assert(sizeof(struct khprof_collected) <= KHPROF_COLLECTORS_SIZE, "the row fits");
_Static_assert(KHPROF_READING_COUNT <= KHPROF_COUNT_OF(((struct khprof_collected *)0)->value),
	       "the readings fit");

#define COLLECTOR(symbol, name) { name, &khprof_collector_##symbol },
static const struct {
	const char *name;
	const struct khprof_collector *does;
} collectors[] = { KHPROF_COLLECTOR_LIST(COLLECTOR) };

enum kind {
	LEVEL,
	GROWTH
};

#define READING(collector, key, kind) { #key, KHPROF_COLLECTOR_##collector, kind },
static const struct {
	const char *key;
	size_t collector;
	enum kind kind;
} readings[] = { KHPROF_READING_LIST(READING) };

void khprof_remark(struct khprof_capability *capability, const char *clause)
{
	char *detail = capability->detail;
	const size_t length = strlen(detail);

	if (!strstr(detail, clause))
		snprintf(detail + length, sizeof(capability->detail) - length, "%s%s",
			 length ? "; " : "", clause);
}

static const char *describe_failure(int err)
{
	switch (err) {
	case -ENOENT:
		return "is missing";
	case -EACCES:
	case -EPERM:
		return "is closed to this user";
	case -EBADMSG:
		return "is malformed";
	default:
		return "could not be read";
	}
}

void khprof_remark_failure(struct khprof_capability *capability, const char *what, int err)
{
	char clause[128];

	if (err && snprintf(clause, sizeof(clause), "%s %s", what, describe_failure(err)) > 0)
		khprof_remark(capability, clause);
}

void khprof_judge_by_age(const struct khprof_evidence *evidence, struct khprof_samples *samples,
			 struct khprof_capability *capability)
{
	if (!evidence->current && capability->availability == KHPROF_AVAILABLE)
		khprof_remark(capability,
			      "the machine is as the run's creator last sampled it, and growth "
			      "needs that process's own snapshot or its khprof_finish");
}

/* Copies the samples to the region, and to the sampler's own copy of that row. */
static void publish(struct khprof_sampler *sampler, const struct khprof_region *region)
{
	struct khprof_collected *shared = khprof_shared(region, KHPROF_TABLE_COLLECTORS, 0);
	struct khprof_collected *row = &sampler->row;
	size_t i;

	for (i = 0; i < KHPROF_COLLECTOR_COUNT; i++) {
		const struct khprof_capability *from = &sampler->samples.capability[i];
		const size_t size = sizeof(row->collector[i].detail);

		row->collector[i].availability = from->availability;
		khprof_text_write(row->collector[i].detail, from->detail, size);
		khprof_store(&shared->collector[i].availability, from->availability);
		khprof_text_write(shared->collector[i].detail, from->detail, size);
	}
	for (i = 0; i < KHPROF_READING_COUNT; i++) {
		row->value[i] = sampler->samples.value[i] + 1;
		khprof_store(&shared->value[i], row->value[i]);
	}
	row->moment = sampler->moment;
	khprof_release(&shared->moment, row->moment);
}

static void sample_all(struct khprof_sampler *sampler, const struct khprof_region *region)
{
	const uint64_t now = khprof_clock_ns(CLOCK_MONOTONIC);
	const bool starting = sampler->moment == KHPROF_AT_START;
	const bool due = !sampler->slow_ns || now - sampler->slow_ns >= SLOW_INTERVAL_NS;
	size_t i;

	sampler->reads = (struct khprof_reads){ 0 };
	if (!region->module)
		sampler->machine_time = khprof_machine_time_read(sampler);
	if (starting)
		sampler->first_machine_time = sampler->machine_time;
	for (i = 0; i < KHPROF_COLLECTOR_COUNT; i++) {
		/*
		 * The order is reversed at the start, so that the hardware counters count as little
		 * as possible of the other collectors' work.
		 */
		const size_t id = starting ? KHPROF_COLLECTOR_COUNT - 1 - i : i;
		const struct khprof_collector *collector = collectors[id].does;
		struct khprof_capability *capability = &sampler->samples.capability[id];

		if (!collector->sample || (collector->slow && !due))
			continue;
		if (starting || collector->slow) {
			capability->availability = KHPROF_AVAILABLE;
			capability->detail[0] = '\0';
		}
		collector->sample(sampler, capability);
	}
	if (due)
		sampler->slow_ns = now;
	publish(sampler, region);
}

void khprof_sampler_start(struct khprof_sampler *sampler, const struct khprof_region *region,
			  pid_t pid, bool from_exec)
{
	size_t i;

	/* A forked child may still hold its parent's counters. */
	khprof_sampler_stop(sampler);
	for (i = 0; !sampler->slow_ns && i < KHPROF_READING_COUNT; i++)
		sampler->samples.value[i] = KHPROF_UNKNOWN;
	sampler->target = (struct khprof_perf_target){ pid, from_exec, khprof_counted_events,
						       KHPROF_HARDWARE_EVENTS };
	sampler->wants_hardware = region->app.flags & KHPROF_APP_HARDWARE;
	sampler->moment = KHPROF_AT_START;
	sample_all(sampler, region);
}

void khprof_sample(struct khprof_sampler *sampler, const struct khprof_region *region,
		   enum khprof_moment moment)
{
	if (sampler->moment == KHPROF_AT_END) {
		sampler->reads = (struct khprof_reads){ 0 };
		return;
	}
	sampler->moment = moment;
	sample_all(sampler, region);
}

void khprof_sampler_stop(struct khprof_sampler *sampler)
{
	if (!sampler)
		return;
	khprof_perf_close(sampler->counters);
	sampler->counters = NULL;
}

/* Reads the samples back from their row. Growth is unknown unless they are current. */
static void unpack(struct khprof_evidence *evidence, struct khprof_samples *samples)
{
	const struct khprof_collected *row =
		evidence->sampler ? &evidence->sampler->row :
				    khprof_shared(evidence->region, KHPROF_TABLE_COLLECTORS, 0);
	const uint64_t moment = khprof_acquire(&row->moment);
	bool sampled[KHPROF_COLLECTOR_COUNT];
	size_t i;

	evidence->current = evidence->sampler || moment == KHPROF_AT_END;
	for (i = 0; i < KHPROF_COLLECTOR_COUNT; i++) {
		const uint64_t availability = khprof_load(&row->collector[i].availability);
		struct khprof_capability *to = &samples->capability[i];

		sampled[i] = collectors[i].does->sample && moment >= KHPROF_AT_START &&
			     moment <= KHPROF_AT_END && availability < KHPROF_AVAILABILITIES;
		if (sampled[i]) {
			to->availability = (enum khprof_availability)availability;
			khprof_text_read(to->detail, row->collector[i].detail,
					 sizeof(row->collector[i].detail));
		} else if (collectors[i].does->sample) {
			to->availability = KHPROF_UNAVAILABLE;
		}
		if (to->availability != KHPROF_AVAILABLE && !*to->detail)
			khprof_remark(to,
				      "the run's creator took no sample, or it was overwritten");
	}
	for (i = 0; i < KHPROF_READING_COUNT; i++) {
		const bool usable = sampled[readings[i].collector] &&
				    (evidence->current || readings[i].kind == LEVEL);

		samples->value[i] = usable ? khprof_load(&row->value[i]) - 1 : KHPROF_UNKNOWN;
	}
}

static void add_collector(struct khprof_snapshot *snapshot, const struct khprof_samples *samples,
			  size_t id)
{
	const struct khprof_capability *capability = &samples->capability[id];
	const struct khprof_collector_row row = { collectors[id].name,
						  khprof_keep_text(snapshot, capability->detail),
						  capability->availability };
	size_t i;

	khprof_append(snapshot, collectors, row);
	for (i = 0; i < KHPROF_READING_COUNT; i++) {
		if (readings[i].collector == id)
			khprof_append(snapshot, readings,
				      (struct khprof_reading_row){ readings[i].key, id,
								   samples->value[i] });
	}
}

int khprof_decode_collectors(struct khprof_evidence *evidence, struct khprof_snapshot **snapshot)
{
	struct khprof_samples *samples = calloc(1, sizeof(*samples));
	size_t i;

	if (samples) {
		evidence->snapshot = *snapshot;
		unpack(evidence, samples);
		for (i = 0; i < KHPROF_COLLECTOR_COUNT; i++) {
			collectors[i].does->capability(evidence, samples, &samples->capability[i]);
			add_collector(*snapshot, samples, i);
		}
	}
	(*snapshot)->out_of_memory |= !samples;
	free(samples);
	return khprof_snapshot_complete(*snapshot, snapshot);
}

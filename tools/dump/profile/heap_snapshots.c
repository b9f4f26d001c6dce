// SPDX-License-Identifier: MIT
/* The heap over time: live bytes by stage, beside the processes' resident memory. */
#include <stdio.h>
#include <string.h>

#include "clock.h"
#include "heap.h"
#include "heap/resident.h"

#define MAX_SNAPSHOTS 4096
#define MAX_PROCESSES 4096
/* Between looks at resident memory, for an allocator that is not seen. */
#define LOOK_NS (SECOND_NS / 10)

struct row_share {
	uint32_t row;
	uint64_t live_bytes;
};

struct moment {
	uint64_t time_ns;
	uint64_t live_bytes;
	uint64_t resident_bytes;
	LIST(struct row_share) shares;
};

struct heap_history {
	const struct profile_context *context;
	struct heap_channel *channel;
	uint64_t next_snapshot_ns;
	uint64_t next_look_ns;
	uint64_t due; /* snapshots since the last collection, kept or not */
	uint64_t stride; /* one in this many is kept */
	size_t count;
	size_t process_count;
	struct moment moments[MAX_SNAPSHOTS + 1]; /* and the run's last */
	uint32_t processes[MAX_PROCESSES];
};

struct heap_history *heap_history_new(const struct profile_context *context,
				      struct heap_channel *channel)
{
	struct heap_history *history = allocated(calloc(1, sizeof(*history)));

	history->context = context;
	history->channel = channel;
	history->next_snapshot_ns = context->options.heap_interval_ns;
	history->stride = 1;
	return history;
}

static void add_process(struct heap_history *history, uint32_t pid)
{
	for (size_t i = 0; i < history->process_count; i++) {
		if (history->processes[i] == pid)
			return;
	}
	if (history->process_count < MAX_PROCESSES)
		history->processes[history->process_count++] = pid;
}

static void take_births(struct heap_history *history)
{
	for (size_t i = 0; i < HEAP_BIRTHS; i++) {
		uint32_t *birth = &history->channel->births[i];

		if (khprof_load(birth))
			add_process(history, __atomic_exchange_n(birth, 0, __ATOMIC_RELAXED));
	}
}

/* Forgets the processes that are gone. Unknown if that is all of them. */
static uint64_t measure_processes(struct heap_history *history)
{
	uint64_t sum = 0;
	size_t kept = 0;

	for (size_t i = 0; i < history->process_count; i++) {
		uint64_t bytes;
		char path[40];

		snprintf(path, sizeof(path), "/proc/%u/statm", history->processes[i]);
		bytes = heap_measure_resident(history->channel, path);
		if (bytes)
			history->processes[kept++] = history->processes[i];
		sum += bytes;
	}
	history->process_count = kept;
	return kept ? sum : KHPROF_UNKNOWN;
}

static void take_snapshot(struct heap_history *history, uint64_t time_ns)
{
	const struct khprof_region *region = khprof_observer_region(history->context->observer);
	const uint32_t rows = khprof_rows(region, KHPROF_TABLE_STAGE_EXTRAS);
	struct moment *moment = &history->moments[history->count++];
	struct row_share shares[KHPROF_MAX_ROWS];
	size_t count = 0;

	*moment = (struct moment){ time_ns, 0, measure_processes(history) };
	for (uint32_t row = 0; row < rows && row < KHPROF_MAX_ROWS; row++) {
		const uint64_t live =
			khprof_load(&khprof_stage_extras(region, row)->heap.live_bytes);

		if ((int64_t)live <= 0)
			continue;
		shares[count++] = (struct row_share){ row, live };
		moment->live_bytes = figure_add(moment->live_bytes, live);
	}
	moment->shares.row = allocated(calloc(count + 1, sizeof(*shares)));
	moment->shares.count = count;
	memcpy(moment->shares.row, shares, count * sizeof(*shares));
}

/* Keeps every other one, so that a long run is still covered from end to end. */
static void thin_out(struct heap_history *history)
{
	for (size_t i = 0; i < MAX_SNAPSHOTS / 2; i++) {
		free(history->moments[2 * i + 1].shares.row);
		history->moments[i] = history->moments[2 * i];
	}
	history->count = MAX_SNAPSHOTS / 2;
	history->stride *= 2;
}

void heap_history_poll(struct heap_history *history)
{
	const struct profile_context *context = history->context;
	const struct khprof_clock clock =
		khprof_clock_of(&khprof_observer_region(context->observer)->layout);
	const uint64_t now = profile_time(context, khprof_now(&clock));
	const uint64_t interval = context->options.heap_interval_ns;

	take_births(history);
	if (now >= history->next_snapshot_ns) {
		history->next_snapshot_ns = interval ? now - now % interval + interval : 0;
		if (history->count == MAX_SNAPSHOTS)
			thin_out(history);
		if (!(history->due++ % history->stride))
			take_snapshot(history, now);
	} else if (now >= history->next_look_ns) {
		history->next_look_ns = now + LOOK_NS;
		measure_processes(history);
	}
}

static void forget_moments(struct heap_history *history)
{
	while (history->count)
		free(history->moments[--history->count].shares.row);
	history->due = 0;
	history->stride = 1;
}

static struct heap_snapshot to_snapshot(const struct heap_history *history,
					const struct moment *moment, struct record *record)
{
	struct heap_snapshot snapshot = { moment->time_ns, moment->live_bytes,
					  moment->resident_bytes };

	snapshot.stages.row = record_alloc(record, moment->shares.count, sizeof(struct heap_share));
	for_each_row(share, moment->shares)
		snapshot.stages.row[snapshot.stages.count++] = (struct heap_share){
			profile_stage(history->context, record, share->row), share->live_bytes
		};
	return snapshot;
}

void heap_history_collect(struct heap_history *history, struct record *record)
{
	struct heap_profile *profile = &record->profiles.heap;
	const uint64_t end_ns = history->context->until_ns;

	if (history->due > history->count)
		profile_add_gap(record, "heap-snapshots",
				"there were too many, so they are evenly thinned out",
				history->due - history->count);
	/* The last polls came after the end, which gets one of its own. */
	while (history->count && history->moments[history->count - 1].time_ns >= end_ns)
		free(history->moments[--history->count].shares.row);
	take_snapshot(history, end_ns);

	profile->snapshots.row = record_alloc(record, history->count, sizeof(struct heap_snapshot));
	profile->snapshots.count = history->count;
	for (size_t i = 0; i < history->count; i++)
		profile->snapshots.row[i] = to_snapshot(history, &history->moments[i], record);
	forget_moments(history);
}

void heap_history_free(struct heap_history *history)
{
	if (history)
		forget_moments(history);
	free(history);
}

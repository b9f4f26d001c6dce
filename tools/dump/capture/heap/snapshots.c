// SPDX-License-Identifier: MIT
/* Takes the heap profile's snapshots: live bytes by stage over time, and resident memory. */
#include <string.h>

#include "capture/heap/heap.h"

#define MAX_SNAPSHOTS 4096
/* The time between looks at resident memory, which can reveal an allocator that is not seen. */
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
	struct moment moments[MAX_SNAPSHOTS + 1]; /* one more, for the collection's end */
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

static void take_snapshot(struct heap_history *history, uint64_t time_ns)
{
	struct moment *moment = &history->moments[history->count++];
	struct row_share shares[HEAP_STAGES];
	uint64_t owed[HEAP_STAGES];
	size_t count = 0;

	*moment = (struct moment){ time_ns, 0, heap_accounts_measure(history->channel) };
	heap_accounts_owed(history->channel, owed);
	for (uint32_t row = 0; row < HEAP_STAGES; row++) {
		const uint64_t live = khprof_observer_live_bytes(history->context->observer, row) -
				      owed[row];

		if ((int64_t)live <= 0)
			continue;
		shares[count++] = (struct row_share){ row, live };
		moment->live_bytes = figure_add(moment->live_bytes, live);
	}
	moment->shares.row = allocated(calloc(count + 1, sizeof(*shares)));
	moment->shares.count = count;
	memcpy(moment->shares.row, shares, count * sizeof(*shares));
}

/* Keeps every other snapshot, so that a long run is still covered from end to end. */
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
	const uint64_t now = profile_time(context, khprof_observer_now_ns(context->observer));
	const uint64_t interval = context->options.heap_interval_ns;

	if (now >= history->next_snapshot_ns) {
		history->next_snapshot_ns = interval ? now - now % interval + interval : 0;
		if (history->count == MAX_SNAPSHOTS)
			thin_out(history);
		if (!(history->due++ % history->stride))
			take_snapshot(history, now);
	} else if (now >= history->next_look_ns) {
		history->next_look_ns = now + LOOK_NS;
		heap_accounts_measure(history->channel);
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
	/* Drop the snapshots from after the end, and take one for the end itself. */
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

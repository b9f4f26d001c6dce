// SPDX-License-Identifier: MIT
#include "capture/perf/disruptions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/macros.h"

#define MAX_INTERVALS 1024

static int by_start(const void *one, const void *other)
{
	const struct time_interval *a = one, *b = other;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Adds up the earliest @count intervals, as far as @limit_ns, and forgets them. */
static void settle(struct coverage *coverage, size_t count, uint64_t limit_ns)
{
	struct time_interval *row = coverage->recent.row;

	if (!count)
		return;
	qsort(row, coverage->recent.count, sizeof(*row), by_start);
	for (size_t i = 0; i < count; i++) {
		const uint64_t start_ns = MAX(row[i].start_ns, coverage->floor_ns);
		const uint64_t end_ns = MIN(row[i].end_ns, limit_ns);

		if (end_ns > start_ns) {
			coverage->settled_ns += end_ns - start_ns;
			coverage->floor_ns = end_ns;
		}
	}
	coverage->recent.count -= count;
	memmove(row, row + count, coverage->recent.count * sizeof(*row));
}

static void cover(struct coverage *coverage, uint64_t start_ns, uint64_t end_ns)
{
	if (coverage->recent.count == MAX_INTERVALS)
		settle(coverage, MAX_INTERVALS / 2, NEVER);
	APPEND(coverage->recent, (struct time_interval){ start_ns, end_ns });
}

static uint64_t take_total(struct coverage *coverage, const struct extent *extent)
{
	uint64_t total_ns;

	coverage->floor_ns = MAX(coverage->floor_ns, extent->start_ns);
	settle(coverage, coverage->recent.count, extent->end_ns);
	total_ns = MIN(coverage->settled_ns, extent->end_ns - extent->start_ns);
	coverage->settled_ns = 0;
	coverage->floor_ns = extent->end_ns;
	return total_ns;
}

static void keep(struct disruptions *all, const struct disruption *one)
{
	if (all->kept.count < MAX_DISRUPTIONS)
		APPEND(all->kept, *one);
	else
		all->unkept++;
}

void disruptions_add_loss(struct disruptions *all, const struct disruption *loss, uint64_t since_ns)
{
	keep(all, loss);
	all->lost_records = figure_add(all->lost_records, loss->lost);
	cover(&all->lost, since_ns, loss->time_ns);
}

/* A thread that leaves its CPU is unthrottled only on its return, but misses nothing meanwhile. */
static void end_throttle(struct disruptions *all, size_t index, uint64_t time_ns)
{
	const uint64_t start_ns = all->throttles.row[index].time_ns;

	cover(&all->throttled, start_ns, MIN(time_ns, start_ns + all->tick_ns));
	all->throttles.row[index] = all->throttles.row[--all->throttles.count];
}

void disruptions_add_throttle(struct disruptions *all, const struct disruption *change)
{
	keep(all, change);
	/* Any notice ends the CPU's earlier throttle, since a CPU runs one thread at a time. */
	for (size_t i = 0; i < all->throttles.count; i++) {
		if (all->throttles.row[i].cpu == change->cpu) {
			end_throttle(all, i, change->time_ns);
			break;
		}
	}
	if (change->kind == DISRUPTION_THROTTLE)
		APPEND(all->throttles, *change);
}

uint64_t disruptions_collect(struct disruptions *all, struct record *record,
			     struct stack_profile *profile)
{
	const uint64_t unkept = all->unkept;

	while (all->throttles.count)
		end_throttle(all, 0, profile->extent.end_ns);
	profile->lost_records = all->lost_records;
	profile->lost_ns = take_total(&all->lost, &profile->extent);
	profile->throttled_ns = take_total(&all->throttled, &profile->extent);
	profile->disruptions.row = record_alloc(record, all->kept.count, sizeof(*all->kept.row));
	profile->disruptions.count = 0;
	for_each_row(one, all->kept)
		profile->disruptions.row[profile->disruptions.count++] = *one;
	all->kept.count = all->unkept = all->lost_records = 0;
	return unkept;
}

void disruptions_clear(struct disruptions *all)
{
	free(all->kept.row);
	free(all->lost.recent.row);
	free(all->throttled.recent.row);
	free(all->throttles.row);
	*all = (struct disruptions){ 0 };
}

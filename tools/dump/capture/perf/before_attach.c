// SPDX-License-Identifier: MIT
#include "capture/perf/before_attach.h"

#include <string.h>
#include <sys/param.h>

#include "model/quantity.h"

/* Attaching always takes a moment, which is worth a gap only if it is much of the profile. */
#define NOTABLE_PART 5
#define NOTABLE_NS 10000000

struct amount {
	uint64_t count;
	uint64_t ns;
};

/* A record's figures have a share for each stage, one for outside and one for unattributed. */
static size_t count_shares(const struct record *record)
{
	return record->stages.count + 2;
}

static const struct khprof_kernel *share_at(const struct record *record, size_t index,
					    const char **stage)
{
	if (index < record->stages.count) {
		*stage = record->stages.row[index].name;
		return &record->stages.row[index].kernel;
	}
	*stage = index == record->stages.count ? NULL : UNATTRIBUTED;
	return *stage ? &record->unattributed : &record->outside;
}

static bool same_stage(const char *one, const char *other)
{
	return one && other ? !strcmp(one, other) : one == other;
}

static void make_room_for(struct record *record, struct stack_profile *profile, size_t more)
{
	struct stack_sample *rows = record_alloc(record, profile->samples.count + more,
						 sizeof(*rows));

	if (profile->samples.count)
		memcpy(rows, profile->samples.row, profile->samples.count * sizeof(*rows));
	profile->samples.row = rows;
}

static uint64_t add_row(struct record *record, struct stack_profile *profile, const char *stage,
			struct amount amount)
{
	if (!amount.count && !amount.ns)
		return 0;
	profile->samples.row[profile->samples.count++] = (struct stack_sample){
		.site = { .stage = stage ? record_text(record, stage) : NULL,
			  .stack = KHPROF_UNKNOWN },
		.count = amount.count,
		.weight_ns = amount.ns,
	};
	profile->extent.event_total += amount.count;
	return amount.ns;
}

static void add_gap(struct record *record, const char *what, uint64_t added_ns, uint64_t exact_ns)
{
	if (added_ns < MAX(exact_ns / NOTABLE_PART, NOTABLE_NS))
		return;
	record_set_gap(record, what, KHPROF_UNKNOWN,
		       "%s of the profile came before perf was attached, and has no stacks",
		       as_duration(added_ns).text);
}

void before_attach_add_cpu(struct record *record, const struct record *before,
			   struct tick_rates *rates)
{
	struct stack_profile *profile = &record->profiles.cpu;
	uint64_t added_ns = 0;

	make_room_for(record, profile, count_shares(before));
	for (size_t i = 0; i < count_shares(before); i++) {
		const char *stage;
		/* The program can write over its stages' figures, but not over the totals. */
		const uint64_t cpu_ns = MIN(or_zero(share_at(before, i, &stage)->cpu_ns),
					    or_zero(before->totals.cpu_ns));
		const uint64_t count = tick_rates_thin(rates, cpu_ns);

		added_ns += add_row(record, profile, stage,
				    (struct amount){ count, count * profile->period_ns });
	}
	add_gap(record, "profile-cpu-start", added_ns, record->totals.cpu_ns);
}

static struct amount waits_in(const struct khprof_kernel *kernel)
{
	return (struct amount){ or_zero(kernel->voluntary_switches),
				or_zero(kernel->sleep_ns) + or_zero(kernel->io_wait_ns) };
}

static struct amount exact_waits(const struct record *record, const char *stage)
{
	for (size_t i = 0; i < count_shares(record); i++) {
		const char *name;
		const struct khprof_kernel *kernel = share_at(record, i, &name);

		if (same_stage(name, stage))
			return waits_in(kernel);
	}
	return (struct amount){ 0 };
}

static struct amount profiled_waits(const struct stack_profile *profile, const char *stage,
				    bool all)
{
	struct amount sum = { 0 };

	for_each_row(sample, profile->samples) {
		if (all || same_stage(sample->site.stage, stage)) {
			sum.count += sample->count;
			sum.ns += sample->weight_ns;
		}
	}
	return sum;
}

/* A wait that was going on at the attach is in the profile already, so @early is only a bound. */
static struct amount missing(struct amount exact, struct amount profiled, struct amount early)
{
	return (struct amount){ MIN(exact.count - MIN(profiled.count, exact.count), early.count),
				MIN(exact.ns - MIN(profiled.ns, exact.ns), early.ns) };
}

void before_attach_add_offcpu(struct record *record, const struct record *before)
{
	struct stack_profile *profile = &record->profiles.offcpu;
	const struct amount total = waits_in(&record->totals);
	const struct amount all = profiled_waits(profile, NULL, true);
	uint64_t added_ns = 0;

	make_room_for(record, profile, count_shares(before));
	/* Without a stage log, it cannot be told which stages' waits the profile has. */
	if (all.count && profiled_waits(profile, UNATTRIBUTED, false).count == all.count) {
		added_ns = add_row(record, profile, UNATTRIBUTED,
				   missing(total, all, waits_in(&before->totals)));
	} else {
		for (size_t i = 0; i < count_shares(before); i++) {
			const char *stage;
			const struct amount early = waits_in(share_at(before, i, &stage));

			if (early.count || early.ns)
				added_ns += add_row(record, profile, stage,
						    missing(exact_waits(record, stage),
							    profiled_waits(profile, stage, false),
							    early));
		}
	}
	add_gap(record, "profile-offcpu-start", added_ns, total.ns);
}

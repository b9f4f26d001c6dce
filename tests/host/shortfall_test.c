// SPDX-License-Identifier: GPL-2.0
/* Profiles against the exact figures: what falls short, what stands in, and where it is said. */
#include "views/shortfall.h"

#include "../module/live.h"
#include "capture/perf/before_attach.h"

/* Declared here, since format.h also has a struct command that clashes with the harness's. */
void write_json(FILE *out, const struct record *record);

#define MS(ms) ((uint64_t)(ms)*MILLISECOND)
#define ONE_ROW(record, list, ...)                                                    \
	((list).row = record_alloc(record, 1, sizeof(*(list).row)), (list).count = 1, \
	 *(list).row = (__typeof__(*(list).row)){ __VA_ARGS__ })

static struct record *blank(void)
{
	struct record *record = record_blank();

	record->id = "000000000001";
	record->started_at = "2026-01-01T00:00:00.000000Z";
	return record;
}

static void fill(struct record *record, struct stack_profile *profile, const char *stage,
		 uint64_t count, uint64_t ns)
{
	*profile = (struct stack_profile){ .extent = { 0, MS(1000), count }, .period_ns = MS(10) };
	ONE_ROW(record, profile->samples, .site = { .stage = stage, .stack = KHPROF_UNKNOWN },
		.count = count, .weight_ns = ns);
}

static struct record *sampled(uint64_t exact_ms, uint64_t samples)
{
	struct record *record = blank();

	record->totals.cpu_ns = MS(exact_ms);
	fill(record, &record->profiles.cpu, NULL, samples, samples * MS(10));
	return record;
}

/* Frees the record, and returns its gap. */
static const char *verdict(struct record *record, uint64_t exits)
{
	const char *text = "";

	shortfalls_add(record, exits);
	if (record->gaps.count)
		text = text_of("%s: %s", record->gaps.row->what, record->gaps.row->reason);
	record_free(record);
	return text;
}

TEST(samples_fall_short_only_beyond_chance_and_stolen_time)
{
	struct record *robbed = sampled(10000, 500);

	EXPECT_HAS(verdict(sampled(500, 10), 0),
		   "profile-cpu-coverage: the profile covers only 20% of the CPU time");
	EXPECT_HAS(verdict(sampled(10000, 700), 0), "only 70%");
	EXPECT_STREQ("", verdict(sampled(10000, 850), 0));
	EXPECT_STREQ("", verdict(sampled(50, 0), 0));
	EXPECT_STREQ("", verdict(sampled(200, 10), 0));
	robbed->steal_ns = MS(4500);
	EXPECT_STREQ("", verdict(robbed, 0));
}

static struct record *waited(uint64_t sleep_ns, uint64_t switches)
{
	struct record *record = blank();

	record->totals.sleep_ns = sleep_ns;
	record->totals.io_wait_ns = 0;
	record->totals.voluntary_switches = switches;
	fill(record, &record->profiles.offcpu, "nap", 100, MS(100));
	return record;
}

TEST(waits_are_held_against_their_time_or_else_their_number)
{
	EXPECT_HAS(verdict(waited(MS(200), 100), 0), "50% of the time blocked");
	EXPECT_STREQ("", verdict(waited(MS(110), 200), 0));
	EXPECT_HAS(verdict(waited(KHPROF_UNKNOWN, 200), 0), "50% of the waits");
	EXPECT_STREQ("", verdict(waited(KHPROF_UNKNOWN, 200), 100));
}

TEST(rows_that_overflowed_cover_no_lock_and_no_call)
{
	for (int overflow = 0; overflow <= 1; overflow++) {
		struct record *locks = blank(), *calls = blank();

		ONE_ROW(locks, locks->waits, .lock = true, .wait_ns = MS(500));
		locks->profiles.locks.extent.start_ns = 0;
		ONE_ROW(locks, locks->profiles.locks.waits, .site.overflow = overflow,
			.total_ns = MS(500));
		EXPECT_EQ(overflow, !!strstr(verdict(locks, 0), "profile-locks-coverage"));
		calls->totals.read_syscalls = calls->totals.write_syscalls = 1000;
		calls->profiles.syscalls.extent.start_ns = 0;
		ONE_ROW(calls, calls->profiles.syscalls.calls, .overflow = overflow, .count = 1000);
		EXPECT_EQ(overflow, !!strstr(verdict(calls, 0), "profile-syscalls-coverage"));
	}
}

TEST(a_view_has_its_own_gaps_at_its_head)
{
	struct record *record = sampled(500, 10);
	FILE *out;

	enter_scratch_directory();
	record_set_gap(record, "profile-mappings", 3, "<some> were lost");
	record_set_gap(record, "heap-processes", KHPROF_UNKNOWN, "of another view");
	shortfalls_add(record, 0);
	out = fopen("run.json", "w");
	write_json(out, record);
	ASSERT_EQ(0, fclose(out));
	record_free(record);

	EXPECT_HAS(output_of("khprof-dump show run.json"),
		   "\nCPU profile\n  The profile covers only 20%");
	EXPECT_HAS(output_of("khprof-dump show run.json"),
		   "  <some> were lost (3).\n  stage and function");
	EXPECT_HAS(output_of("khprof-dump show --format html run.json"),
		   "CPU time: The profile covers only 20%");
	EXPECT_HAS(output_of("khprof-dump show --format html run.json"),
		   "&#60;some&#62; were lost (3).</p>\n</caption>");
	EXPECT_HAS(output_of("khprof-dump show --format pprof run.json | gzip -d | tr -d '\\0'"),
		   "The profile covers only 20%");
	EXPECT_HAS(output_of("khprof-dump show --format folded run.json 2>&1 >/dev/null"),
		   "The profile covers only 20%");
	EXPECT_LACKS(output_of("khprof-dump show --format folded run.json 2>&1"), "another view");
}

static struct record *napped(uint64_t waits)
{
	struct record *record = waited(MS(waits), waits);

	ONE_ROW(record, record->stages, .name = "nap", .kernel = record->totals);
	return record;
}

TEST(waits_before_the_attach_make_up_the_exact_number)
{
	static const char *const stages[] = { "nap", UNATTRIBUTED };

	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		struct record *before = napped(56), *record = napped(140);
		struct stack_profile *profile = &record->profiles.offcpu;

		profile->samples.row->site.stage = stages[i];
		before_attach_add_offcpu(record, before);
		ASSERT_EQ(2, profile->samples.count);
		EXPECT_STREQ(stages[i], profile->samples.row[1].site.stage);
		EXPECT_EQ(40, profile->samples.row[1].count);
		EXPECT_EQ(MS(40), profile->samples.row[1].weight_ns);
		EXPECT_HAS(verdict(record, 0), "profile-offcpu-start");
		record_free(before);
	}
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* khprof-dump record without the module: all that the command starts is in the run, and no more. */
#include <sys/stat.h>

#include "../programs/offspring.h"
#include "sample.h"

#define RECORD "khprof-dump record --no-module "
#define RECORD_JSON RECORD "--format json "
#define STAGED "\"$(command -v staged)\" work"
#define ROWS_OF_STAGED 21

static json_object *gap(json_object *record, const char *what)
{
	return record_find(record, "gaps", "what", what);
}

static void require_work_once(json_object *record)
{
	const uint64_t written = record_number(record, "totals.write_chars");

	REQUIRE(record_number(record, "totals.cpu_ns") >= WORK_NS);
	REQUIRE(record_number(record, "totals.minor_faults") >= HELD_BYTES / getpagesize());
	REQUIRE(record_number(record, "peak_resident_bytes") >= HELD_BYTES * 9 / 10);
	REQUIRE_EQ(1, written / WRITTEN_BYTES);
}

TEST(work_of_orphans_and_of_children_counts_once)
{
	static const char *const scenes[] = { "orphan-exits", "child-is-not-reaped",
					      "child-is-seen" };

	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) {
		json_object *record = record_from(RECORD_JSON "offspring %s", scenes[i]);

		require_work_once(record);
		EXPECT_EQ(NULL, gap(record, "outliving-tasks"));
		EXPECT_EQ(NULL, gap(record, "unwaited-processes"));
		EXPECT_EQ(NULL, gap(record, "descendants"));
	}
}

TEST(orphan_that_outlives_the_command_counts_so_far)
{
	struct command command;
	json_object *record;

	enter_scratch_directory();
	command_start(&command, RECORD "-o out offspring orphan-stays && echo ended");
	ASSERT_STREQ("ended", command_read_line(&command));
	ASSERT_EQ(0, command_wait(&command));
	record = record_read("out");
	require_work_once(record);
	ASSERT_NE(NULL, gap(record, "outliving-tasks"));
	EXPECT_EQ(1, record_number(gap(record, "outliving-tasks"), "count"));
}

TEST(child_that_the_kernel_discards_counts_as_last_seen_with_a_gap)
{
	static const char *const scenes[] = { "sigchld-is-ignored", "no-zombies" };

	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) {
		json_object *record = record_from(RECORD_JSON "offspring %s", scenes[i]);

		require_work_once(record);
		ASSERT_NE(NULL, gap(record, "unwaited-processes"));
		EXPECT_EQ(1, record_number(gap(record, "unwaited-processes"), "count"));
	}
}

/* What the first run leaves behind makes an orphan, and records, during the second. */
TEST(nothing_of_one_repeat_reaches_the_next)
{
	static const char script[] =
		"if mkdir first; then\n"
		"  (read go <go; offspring orphan-exits; offspring bare staged work; echo >done) &\n"
		"else echo >go; read done <done; fi\n";
	json_object *second;

	enter_scratch_directory();
	file_write("script", script, strlen(script));
	ASSERT_EQ(0, mkfifo("go", 0600) || mkfifo("done", 0600));
	output_of(RECORD "--repeat 2 -o runs sh script");
	EXPECT_NE(NULL, gap(record_read("runs/0001.json"), "outliving-tasks"));
	second = record_read("runs/0002.json");
	EXPECT_GT(WRITTEN_BYTES, record_number(second, "totals.write_chars"));
	EXPECT_GT(HELD_BYTES, record_number(second, "peak_total_resident_bytes"));
	EXPECT_EQ(0, record_length(second, "stages"));
	EXPECT_EQ(NULL, gap(second, "refused-processes"));
}

TEST(child_that_the_wrapper_had_before_is_no_part_of_the_run)
{
	json_object *record;

	enter_scratch_directory();
	ASSERT_EQ(0, mkfifo("go", 0600) || mkfifo("done", 0600));
	record = record_from("(read go <go; offspring child-is-not-reaped; echo >done) & "
			     "exec " RECORD_JSON "sh -c 'echo >go; read done <done'");
	EXPECT_GT(WRITTEN_BYTES, record_number(record, "totals.write_chars"));
}

TEST(total_peak_adds_up_the_processes_of_one_moment)
{
	json_object *two = record_from(RECORD_JSON "offspring two-at-once");
	json_object *shared = record_from(RECORD_JSON "offspring shared-memory");
	const uint64_t largest = record_number(two, "peak_resident_bytes");

	EXPECT_BETWEEN(HELD_BYTES * 9 / 10, largest, 2 * HELD_BYTES - 1);
	EXPECT_BETWEEN(largest + HELD_BYTES * 9 / 10,
		       record_number(two, "peak_total_resident_bytes"), 3 * largest);
	EXPECT_BETWEEN(record_number(shared, "peak_resident_bytes"),
		       record_number(shared, "peak_total_resident_bytes"), 2 * HELD_BYTES - 1);
}

/* The program prints its own size, from its page tables: on 6.1 its status file lags far behind. */
TEST(peak_has_nothing_of_the_wrappers)
{
	struct command command;
	json_object *record;
	uint64_t own;

	enter_scratch_directory();
	ASSERT_EQ(0, command_run(&command, RECORD "-o out grep ^Rss /proc/self/smaps_rollup"));
	own = strtoull(command.out + strlen("Rss:"), NULL, 10) * 1024;
	record = record_read("out");
	/* Under a sanitizer the wrapper cannot make itself small enough, and must say so. */
#ifdef __SANITIZE_ADDRESS__
	if (gap(record, "peak-resident-bytes"))
		return;
#endif
	EXPECT_EQ(NULL, gap(record, "peak-resident-bytes"));
	EXPECT_BETWEEN(own / 2, record_number(record, "peak_resident_bytes"), own + (512 << 10));
}

static bool has_delay(json_object *record)
{
	return !record_is_null(record_find(record, "collectors", "name", "scheduler-activity"),
			       "readings.delay_ns");
}

/* A child's wait is gone once it has been reaped. */
TEST(wait_for_a_cpu_is_given_only_if_it_covers_the_run)
{
	EXPECT_TRUE(has_delay(record_from(RECORD_JSON "offspring seen")));
	EXPECT_FALSE(has_delay(record_from(RECORD_JSON "offspring child-is-seen")));
}

TEST(program_joins_whatever_its_launcher_clears)
{
	static const char *const launchers[] = { "env -i", "offspring bare",
						 "offspring bare /bin/sh -c '\"$@\"; true' sh" };

	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		json_object *record = record_from(RECORD_JSON "%s " STAGED, launchers[i]);

		EXPECT_EQ(6, record_number(record_stage(record, "parse"), "calls"));
		EXPECT_EQ(NULL, gap(record, "refused-processes"));
	}
}

TEST(program_joins_where_limits_are_reset)
{
	json_object *record = record_from(RECORD_JSON "offspring unlimited staged work");

	EXPECT_EQ(ROWS_OF_STAGED, record_number(record, "counters.rows"));
}

/* In the guest, the inner run is the module's. */
TEST(innermost_run_wins_without_an_environment)
{
	json_object *outer, *inner;

	enter_scratch_directory();
	outer = record_from(RECORD_JSON "khprof-dump record -o inner offspring bare " STAGED);
	inner = record_read("inner");
	EXPECT_STREQ(in_guest() ? "module" : "userspace", record_string(inner, "mode"));
	EXPECT_EQ(ROWS_OF_STAGED, record_number(inner, "counters.rows"));
	EXPECT_FALSE(record_has(outer, "counters.rows"));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Every writer, on a file system that is full. watch_test has watch's directory. */
#include <dirent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "../dump/writers.h"

#define NO_SPACE "cannot write to full/out: No space left on device"

FIXTURE(full) {
};

/* The earlier file takes the only page. */
FIXTURE_SETUP(full)
{
	enter_scratch_directory();
	ASSERT_EQ(0, mkdir("full", 0700));
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount("small", "full", "tmpfs", 0, "nr_blocks=1"));
	file_write("full/out", "earlier", 7);
}

FIXTURE_TEARDOWN(full)
{
}

static int is_not_a_dot(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
}

static int count_entries(const char *directory)
{
	struct dirent **entries;

	return scandir(directory, &entries, is_not_a_dot, NULL);
}

static void require_only_the_earlier_file(void)
{
	REQUIRE(!strcmp("earlier", file_read("full/out", NULL)));
	REQUIRE_EQ(1, count_entries("full"));
}

TEST_F(full, fails_show_and_compare_in_each_format)
{
	require_writers_fail("-o full/out", NO_SPACE, require_only_the_earlier_file);
}

TEST_F(full, fails_record_which_still_gives_its_report)
{
	struct command record;

	EXPECT_EQ(125, command_run(&record, "khprof-dump record -o full/out --format json true"));
	EXPECT_HAS(record.err, NO_SPACE);
	EXPECT_STREQ("completed", record_string(record_parse(record.out), "status"));
	require_only_the_earlier_file();
}

TEST_F(full, stops_repeats_and_leaves_no_part_of_a_record)
{
	EXPECT_TRUE(fails_with("khprof-dump record --repeat 2 -o full/repeats true", 125,
			       "No space left on device"));
	EXPECT_EQ(0, count_entries("full/repeats"));
}

TEST_F(full, fails_the_file_that_watch_keeps_for_prometheus)
{
	run_briefly();
	EXPECT_TRUE(fails_with(
		"khprof-dump watch --format prometheus -o full/out --interval 10ms --count 1", 2,
		NO_SPACE));
	require_only_the_earlier_file();
}

TEST_F(full, fails_the_library_and_the_module_keeps_the_run)
{
	struct khprof_run *run = run_start();

	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 3);
	EXPECT_EQ(-ENOSPC, khprof_save(run_snapshot(run), "full/out"));
	ASSERT_EQ(0, setenv("KHPROF_OUTPUT", "full/out", 1));
	EXPECT_EQ(-ENOSPC, khprof_finish(run, KHPROF_STATE_COMPLETED));
	require_only_the_earlier_file();
	EXPECT_EQ(3, value_of(run_read(0), "input-units"));
}

TEST_HARNESS_MAIN

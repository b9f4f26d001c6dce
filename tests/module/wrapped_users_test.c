// SPDX-License-Identifier: GPL-2.0
/* What khprof-dump does about other users, which takes root to try. */
#include <sys/stat.h>

#include "../dump/sample.h"

#define RECORD_JSON "khprof-dump record --no-module --format json "

static uint64_t refused(json_object *record)
{
	json_object *gap = record_find(record, "gaps", "what", "refused-processes");

	REQUIRE(gap && strstr(record_string(gap, "reason"), "another user"));
	REQUIRE_EQ(0, record_length(record, "stages"));
	return record_number(gap, "count");
}

TEST(programs_under_another_user_are_counted_and_do_not_join)
{
	EXPECT_EQ(2, refused(record_from(RECORD_JSON "offspring alice sh -c "
						     "'staged work; offspring bare staged work'")));
}

/* The program loses its run marker, as it would under sudo. */
TEST(program_that_has_no_run_marker_left_is_counted_too)
{
	EXPECT_EQ(1, refused(record_from(RECORD_JSON
					 "offspring unlimited offspring alice "
					 "offspring bare \"$(command -v offspring)\" seen")));
}

static void write_as_bob(void *unused)
{
	output_of("khprof-dump record -o out true");
}

TEST(replaced_file_keeps_its_owner_group_and_mode)
{
	struct stat status;

	ASSERT_EQ(0, setenv("TMPDIR", "/tmp", 1));
	enter_scratch_directory();
	file_write("out", "earlier", 7);
	ASSERT_EQ(0, chmod(".", 0777) || chown("out", ALICE, CAROL) || chmod("out", 0646));
	output_of("khprof-dump record -o out sh -c 'exit 0'");
	EXPECT_STREQ("sh", record_string(record_read("out"), "identity.program"));
	/* Bob may write the file, but cannot give a new file to its owner. */
	as_user(BOB, write_as_bob, NULL);
	EXPECT_STREQ("true", record_string(record_read("out"), "identity.program"));
	ASSERT_EQ(0, stat("out", &status));
	EXPECT_EQ(ALICE, status.st_uid);
	EXPECT_EQ(CAROL, status.st_gid);
	EXPECT_EQ(0646, status.st_mode & ALLPERMS);
	EXPECT_STREQ("out\n", output_of("ls -A"));
}

TEST(attach_spares_what_the_process_has_open)
{
	struct command program;
	char line[64];

	sample_begin();
	command_start(&program, "exec staged hold 3<in.json");
	ASSERT_STREQ("ready", command_read_line(&program));
	snprintf(line, sizeof(line), "khprof-dump attach --duration 1s -o in.json %d", program.pid);
	EXPECT_TRUE(fails_with(line, 2, "it is open in the process"));
	command_wait(&program);
}

TEST_HARNESS_MAIN

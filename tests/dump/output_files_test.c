// SPDX-License-Identifier: GPL-2.0
/* An output destroys nothing else, and a record that cannot be written is kept. */
#include <sys/stat.h>

#include "sample.h"

#define KEPT "the record is kept in "

static void require_sample_whole(void)
{
	output_of("cmp in.json " SAMPLE_JSON);
}

TEST(show_and_compare_spare_their_inputs)
{
	static const char *const lines[] = {
		"show -o in.json in.json",
		"show -o ./a/../in.json in.json",
		"show -o soft in.json",
		"show -o in.json soft",
		"show -o a/hard.json in.json",
		"show -o in.json - <in.json",
		"show in.json >>in.json",
		"compare -o in.json in.json copy",
		"compare -o in.json copy - <soft",
		"compare -o a/hard.json copy a",
	};
	char line[128];

	sample_begin();
	output_of("mkdir a && ln -s in.json soft && ln in.json a/hard.json && cp in.json copy");
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		snprintf(line, sizeof(line), "khprof-dump %s", lines[i]);
		EXPECT_TRUE(fails_with(line, 2, "will not write to"));
	}
	require_sample_whole();
	output_of("khprof-dump show -o copy in.json");
}

TEST(record_spares_the_program_and_its_files)
{
	static const char *const lines[] = {
		"-o plain ./plain",	    "-o bin/plain plain",
		"-o script sh -c ./script", "-o program env ./program",
		"-o plain sh plain",	    "-o in.json cat soft",
		"-o soft dd if=in.json",    "-o in.json grep -fin.json",
		"-o in.json cat <in.json",  "-o in.json echo >>in.json",
	};
	char line[128];

	sample_begin();
	output_of("mkdir bin && echo echo ran >plain && echo '#!/bin/sh' >script && "
		  "chmod +x plain script && cp -p plain bin && ln -s in.json soft && "
		  "cp \"$(command -v signal_log)\" program");
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		snprintf(line, sizeof(line), "PATH=$PWD/bin:$PATH khprof-dump record %s", lines[i]);
		EXPECT_TRUE(fails_with(line, 125, "will not write to"));
	}
	require_sample_whole();
	EXPECT_STREQ("ran\n", output_of("khprof-dump record -o in.json ./plain"));
}

TEST(record_may_follow_the_commands_output_in_one_file)
{
	enter_scratch_directory();
	EXPECT_HAS(output_of("khprof-dump record -o /proc/self/fd/1 echo first >out; cat out"),
		   "first\n{");
}

/* Returns the exit code in the record that @line has to keep elsewhere. */
static uint64_t exit_code_kept_by(const char *line)
{
	struct command command;
	struct stat status;
	json_object *record;
	char *path;

	REQUIRE_EQ(125, command_run(&command, "%s", line));
	path = strstr(command.err, KEPT);
	REQUIRE(path);
	path += strlen(KEPT);
	path[strcspn(path, "\n")] = '\0';
	REQUIRE_EQ(0, stat(path, &status));
	REQUIRE_EQ(0600, status.st_mode & ALLPERMS);
	record = record_read(path);
	REQUIRE_EQ(0, unlink(path));
	return record_number(record, "exit.code");
}

TEST(record_that_cannot_be_written_is_kept_elsewhere)
{
	enter_scratch_directory();
	EXPECT_EQ(1, exit_code_kept_by("mkdir d; khprof-dump record -o d/out "
				       "sh -c 'rmdir d; exit 1'"));
	EXPECT_EQ(2, exit_code_kept_by("mkdir d; TMPDIR=$PWD/d; cd d; khprof-dump record -o out "
				       "sh -c 'rmdir ../d; exit 2'"));
	EXPECT_EQ(3, exit_code_kept_by("khprof-dump record --repeat 2 -o d "
				       "sh -c 'rm -r d; exit 3'"));
	EXPECT_EQ(4, exit_code_kept_by("khprof-dump record --format json "
				       "sh -c 'exit 4' >/dev/full"));
}

TEST(file_that_the_command_made_for_itself_stays)
{
	sample_begin();
	EXPECT_EQ(0, exit_code_kept_by("khprof-dump record -o copy cp in.json copy"));
	output_of("cmp in.json copy");
}

TEST_HARNESS_MAIN

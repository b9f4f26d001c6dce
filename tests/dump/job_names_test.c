// SPDX-License-Identifier: GPL-2.0
/* The names of jobs, from khprof-scan's paths to each format. */
#include <sys/stat.h>

#include "harness.h"

#define PATH "t/<b>\"|*\033[m\n"

FIXTURE(scan) {
	struct command command;
	json_object *record;
};

FIXTURE_SETUP(scan)
{
	enter_scratch_directory();
	REQUIRE_EQ(0, mkdir("t", 0700));
	file_write(PATH, "clean\n", 6);
}

FIXTURE_TEARDOWN(scan)
{
	json_object_put(self->record);
	command_free(&self->command);
}

#define SCAN(options) "khprof-dump record --timeline -o run.json -- khprof-scan " options " t"

TEST_F(scan, names_no_file_unless_asked)
{
	ASSERT_EQ(0, command_run(&self->command, SCAN("")));
	self->record = record_read("run.json");
	EXPECT_TRUE(record_is_null(self->record, "jobs.0.name"));
	EXPECT_EQ(NULL, strstr(json_object_to_json_string(self->record), "<b>"));
}

TEST_F(scan, name_is_only_text_in_every_format)
{
	static const struct {
		const char *format;
		const char *escaped;
		const char *raw;
	} formats[] = {
		{ "text --all", "t/<b>\"|*", "\033" },
		{ "markdown --all", "t/\\<b\\>", "\"|*" },
		{ "html", "t/&#60;b&#62;", "t/<b>" },
		{ "trace", "\"name\":\"t/<b>\\u0022|*\\u001b[m\\u000a\"", "\033" },
	};

	ASSERT_EQ(0, command_run(&self->command, SCAN("--name-jobs")));
	self->record = record_read("run.json");
	EXPECT_STREQ(PATH, record_string(self->record, "jobs.0.name"));
	for (size_t i = 0; i < sizeof(formats) / sizeof(*formats); i++) {
		command_free(&self->command);
		ASSERT_EQ(0, command_run(&self->command, "khprof-dump show --format %s run.json",
					 formats[i].format));
		TH_LOG("%s", formats[i].format);
		EXPECT_NE(NULL, strstr(self->command.out, formats[i].escaped));
		EXPECT_EQ(NULL, strstr(self->command.out, formats[i].raw));
	}
}

TEST_F(scan, name_survives_a_snapshot_file_and_need_not_be_utf8)
{
	file_write("caf\xe9", "clean\n", 6);
	self->record = record_from("KHPROF_OUTPUT=run.khprof khprof-scan -n caf* && "
				   "khprof-dump show --format json run.khprof");
	EXPECT_STREQ("caf\357\277\275e9", record_string(self->record, "jobs.0.name"));
}

TEST_HARNESS_MAIN

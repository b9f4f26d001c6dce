// SPDX-License-Identifier: GPL-2.0
/* The call tree in the record, the reports and compare. */
#include "harness.h"

#define RECORD(options, arguments) "khprof-dump record " options " -- hastened " arguments

FIXTURE(tree) {
	struct command command;
	json_object *record;
};

FIXTURE_SETUP(tree)
{
	enter_scratch_directory();
}

FIXTURE_TEARDOWN(tree)
{
	json_object_put(self->record);
	command_free(&self->command);
}

static const char *output(FIXTURE_DATA(tree) *self, const char *line)
{
	command_free(&self->command);
	REQUIRE_EQ(0, command_run(&self->command, "%s", line));
	return self->command.out;
}

static json_object *db_under(json_object *record, const char *caller)
{
	for (size_t i = 0; i < record_length(record, "stage_tree"); i++) {
		json_object *row = record_row(record, "stage_tree", i);

		if (record_length(row, "path") == 2 &&
		    !strcmp(record_string(row, "path.0"), caller))
			return row;
	}
	FAIL("no path under %s", caller);
}

TEST_F(tree, record_and_each_view_tell_the_callers_apart)
{
	const char *text;

	output(self, RECORD("-o run.json", "two-callers"));
	self->record = record_read("run.json");
	EXPECT_STREQ("db", record_string(db_under(self->record, "search"), "path.1"));
	EXPECT_EQ(20, record_number(db_under(self->record, "login"), "calls"));
	EXPECT_LE(20 * 40000000ULL, record_number(db_under(self->record, "search"), "self_ns"));
	EXPECT_EQ(record_sum(self->record, "stages", "total_ns"),
		  record_sum(self->record, "stage_tree", "total_ns"));
	EXPECT_STREQ("db", record_string(self->record, "findings.0.stage"));
	EXPECT_NE(NULL, strstr(record_string(self->record, "findings.0.text"), "search > db"));
	if (in_guest())
		EXPECT_STREQ("search > db", record_string(self->record, "findings.0.path"));

	text = strstr(output(self, "khprof-dump show run.json"), "several callers");
	ASSERT_NE(NULL, text);
	EXPECT_NE(NULL, strstr(text, "search > db"));
	EXPECT_LT(strstr(text, "search > db"), strstr(text, "login > db"));

	text = strstr(output(self, "khprof-dump show --view stages run.json"), "Call tree");
	ASSERT_NE(NULL, text);
	for (const char *const *row = (const char *[]){ "\n  search ", "\n    db ", "\n  login ",
							"\n    db ", NULL };
	     *row; row++) {
		text = strstr(text, *row);
		ASSERT_NE(NULL, text);
	}

	text = output(self, "khprof-dump show --format folded --view stages --stage db run.json");
	EXPECT_EQ(text, strstr(text, "[login];[db] "));
	EXPECT_NE(NULL, strstr(text, "\n[search];[db] "));
}

TEST_F(tree, each_source_gives_a_path_its_own_sleeps)
{
	output(self, RECORD("-o run.json", "two-callers"));
	self->record = record_read("run.json");
	if (!record_is_null(db_under(self->record, "login"), "kernel.voluntary_switches"))
		EXPECT_BETWEEN(20,
			       record_number(db_under(self->record, "login"),
					     "kernel.voluntary_switches"),
			       39);
	if (!in_guest())
		return;
	json_object_put(self->record);
	output(self, RECORD("--no-module -o run.json", "two-callers"));
	self->record = record_read("run.json");
	EXPECT_LE(20 * 40000000ULL * 9 / 10,
		  record_number(db_under(self->record, "search"), "kernel.blocked_ns"));
	EXPECT_EQ(record_sum(self->record, "stages", "kernel.blocked_ns"),
		  record_sum(self->record, "stage_tree", "kernel.blocked_ns"));
}

TEST_F(tree, compare_names_the_path_that_changed)
{
	output(self, RECORD("-o a.json", "two-callers"));
	output(self, RECORD("-o b.json", "two-callers login=30"));
	EXPECT_NE(NULL,
		  strstr(output(self, "khprof-dump compare a.json b.json"), "Self time by path"));
	self->record =
		json_tokener_parse(output(self, "khprof-dump compare --format json a.json b.json"));
	EXPECT_EQ(2, record_length(self->record, "paths"));
	EXPECT_STREQ("login > db", record_string(self->record, "paths.0.name"));
	EXPECT_NE(NULL,
		  strstr(record_string(self->record, "moved.0.text"), "login > db changed by +"));
	command_free(&self->command);
	EXPECT_EQ(
		1,
		command_run(
			&self->command,
			"khprof-dump compare --fail-above 'login > db:self_ns=50' a.json b.json"));
	EXPECT_NE(NULL, strstr(self->command.out, "login > db:self_ns=50"));
}

TEST_F(tree, overflow_is_a_row_and_heads_the_report)
{
	const char *text;

	output(self, RECORD("-o run.json", "countless-stages"));
	self->record = record_read("run.json");
	EXPECT_LE(400, record_number(record_stage(self->record, "(overflow)"), "calls"));
	text = output(self, "khprof-dump show run.json | head -5");
	EXPECT_NE(NULL, strstr(text, "The program has more stages than the run has room for"));
}

TEST_F(tree, tight_limit_on_files_gives_a_small_run)
{
	output(self, "ulimit -f 50000; " RECORD("--no-module -o run.json", "countless-stages"));
	self->record = record_read("run.json");
	EXPECT_BETWEEN(128, record_length(self->record, "stages"), 200);
	EXPECT_EQ(1501, record_sum(self->record, "stages", "calls"));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Labels and the measuring switches, from khprof-dump record to each format. */
#include "harness.h"

#define RECORD "khprof-dump record -o run.json "

FIXTURE(record) {
	struct command command;
	json_object *record;
};

FIXTURE_SETUP(record)
{
	enter_scratch_directory();
}

FIXTURE_TEARDOWN(record)
{
	json_object_put(self->record);
	command_free(&self->command);
}

TEST_F(record, has_no_labels_unless_their_key_is_named)
{
	ASSERT_EQ(0, command_run(&self->command, RECORD "-- heap_load labels"));
	self->record = record_read("run.json");
	EXPECT_EQ(2, record_number(record_stage(self->record, "serve"), "calls"));
	EXPECT_EQ(NULL, strstr(json_object_to_json_string(self->record), "\"blue\""));
}

TEST_F(record, has_a_row_for_each_stage_and_set_of_labels)
{
	ASSERT_EQ(0,
		  command_run(&self->command, RECORD "--all --labels tenant -- heap_load labels"));
	self->record = record_read("run.json");
	ASSERT_EQ(1, record_length(self->record, "labelled_stages"));
	EXPECT_STREQ("serve", record_string(self->record, "labelled_stages.0.stage"));
	EXPECT_STREQ("blue", record_string(self->record, "labelled_stages.0.labels.tenant"));
	EXPECT_EQ(1, record_number(self->record, "labelled_stages.0.calls"));
	EXPECT_NE(NULL, strstr(self->command.err, "tenant=blue"));
}

TEST_F(record, without_times_has_nulls_that_no_format_takes_for_numbers)
{
	json_object *stage;

	ASSERT_EQ(0, command_run(&self->command,
				 "KHPROF_MEASURE=calls " RECORD "-- staged work && "
				 "for format in text json prometheus keyhog-v1 keyhog-v2 trace; do "
				 "khprof-dump show --format $format run.json || exit; done"));
	EXPECT_EQ(NULL, strstr(self->command.out, "18446744073"));
	self->record = record_read("run.json");
	stage = record_stage(self->record, "parse");
	EXPECT_EQ(6, record_number(stage, "calls"));
	EXPECT_TRUE(record_is_null(stage, "total_ns"));
	EXPECT_TRUE(record_is_null(stage, "kernel.cpu_ns"));
	EXPECT_NE(NULL, record_find(self->record, "gaps", "what", "wall-time"));
	EXPECT_NE(NULL, strstr(self->command.out, "switched off by the options"));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* khprof-dump show on inputs of several records: intervals of a run, and several runs. */
#include <sys/stat.h>

#include "../dump/sample.h"
#include "recording.h"

#define SHOW_JSON "khprof-dump show --format json "
#define INTERVALS 4
#define SAID(line) output_of(line " 2>&1 | tr -s ' \\n' ' '")

static void work(struct khprof_run *run, int round)
{
	const khprof_distribution_t sizes = khprof_distribution_define("sizes", KHPROF_UNIT_BYTES);

	if (round == 2)
		REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	if (round == 1)
		on_thread("passing", use_every_call);
	for (int i = 0; i < 6; i++) {
		const khprof_job_t job = khprof_job_begin(10 * round + i);

		use_every_call();
		khprof_job_end(job, NULL);
		khprof_observe(sizes, 1000 + (round % 2 ? 300 : -200) * round + i);
		khprof_add(khprof_counter_define(round ? "late" : "early", KHPROF_UNIT_COUNT), 3);
	}
	khprof_set(khprof_gauge_define("level", KHPROF_UNIT_COUNT), round == 1 ? 50 : round);
}

static void save_as_line(const struct khprof_snapshot *snapshot, const char *name)
{
	struct command command;

	REQUIRE_EQ(0, khprof_save(snapshot, "saved"));
	REQUIRE_EQ(0,
		   command_run(&command, "{ " SHOW_JSON "saved | tr -d '\\n'; echo; } >%s", name));
}

/* Leaves a run in the file "whole", its intervals in "0" to "3", and the first three in "most". */
static void record_in_intervals(void)
{
	struct khprof_snapshot *earlier = NULL, *later, *interval;
	struct khprof_run *run;

	enter_scratch_directory();
	run = run_start_keeping(KHPROF_TIMELINE, 0, 0);
	for (int i = 0; i < INTERVALS; i++) {
		work(run, i);
		interval = later = i + 1 < INTERVALS ? run_snapshot(run) : run_finish(run);
		if (earlier)
			REQUIRE_EQ(0, khprof_snapshot_subtract(later, earlier, &interval));
		save_as_line(interval, (char[]){ (char)('0' + i), '\0' });
		if (i + 2 == INTERVALS)
			save_as_line(later, "most");
		earlier = later;
	}
	save_as_line(later, "whole");
}

/*
 * The record in @file, without the figures that intervals cannot give and what follows from them.
 */
static json_object *summable_part_of(const char *file)
{
	json_object *record = record_read(file);

	json_object_object_del(record, "gaps");
	json_object_object_del(record, "findings");
	for (size_t i = 0; i < record_length(record, "stages"); i++) {
		json_object_object_del(record_row(record, "stages", i), "thread_count");
		json_object_object_del(record_row(record, "stages", i), "busiest_thread_ns");
	}
	return record;
}

static bool shows_as(const char *file, const char *line)
{
	json_object *shown = record_from("%s", line), *wanted = summable_part_of(file);
	struct json_object_iter entry;
	bool same = true;

	json_object_object_foreachC(wanted, entry) {
		json_object *value = json_object_object_get(shown, entry.key);

		if (includes(value, entry.val))
			continue;
		fprintf(stderr, "# %s is %s\n# and not %s\n", entry.key,
			json_object_to_json_string(value), json_object_to_json_string(entry.val));
		same = false;
	}
	return same;
}

TEST(lines_add_up_to_the_run_however_they_were_saved)
{
	record_in_intervals();
	EXPECT_TRUE(shows_as("whole", "cat 0 1 2 3 >lines; " SHOW_JSON "lines"));
	EXPECT_HAS(SAID("khprof-dump show lines"), "This adds up 4 intervals of the run. ");
	EXPECT_TRUE(shows_as("whole", "cat 3 1 0 2 1 | " SHOW_JSON "-"));
	EXPECT_TRUE(shows_as("whole", "for i in 0 1 2 3; do printf '\\357\\273\\277'; "
				      "sed 's/$/\\r\\n/' $i; done | gzip | " SHOW_JSON "-"));
	EXPECT_TRUE(
		shows_as("whole", "for i in 0 1 2 3; do " SHOW_JSON "$i; done | " SHOW_JSON "-"));
	/* A watch that was started again counts from the run's start. */
	EXPECT_TRUE(shows_as("whole", "cat 0 1 most 3 | " SHOW_JSON "-"));
	EXPECT_TRUE(shows_as("whole", "mkdir runs; cp 0 1 2 3 runs; " SHOW_JSON "runs"));
	output_of("cp whole runs");
	EXPECT_STREQ(output_of(SHOW_JSON "whole"), output_of(SHOW_JSON "runs"));
}

TEST(part_of_a_run_is_never_shown_as_the_whole)
{
	record_in_intervals();
	output_of("{ cat 0 1 2; head -c 900 3; } >cut; cat 0 1 3 >holed; cat 2 3 >late");
	EXPECT_TRUE(shows_as("most", SHOW_JSON "cut"));
	EXPECT_HAS(SAID("khprof-dump show cut"), "3 intervals of the run, which had not ended");
	EXPECT_HAS(SAID("khprof-dump show cut"), "The last line of the input is cut short");
	EXPECT_HAS(SAID("cat 0 1 2 3 | gzip | head -c -20 | khprof-dump show -"),
		   "is cut short, and");
	EXPECT_HAS(SAID("khprof-dump show late"), "This covers an interval that begins ");
	EXPECT_HAS(SAID("khprof-dump show holed"), "are missing, so this is not the whole run");
	EXPECT_HAS(SAID("khprof-dump show --format html holed 2>/dev/null | grep '^<p>'"),
		   "are missing");
	EXPECT_HAS(SAID("khprof-dump show --format prometheus -o out holed"), "are missing");
	EXPECT_HAS(SAID("khprof-dump compare whole holed"), "holed: The intervals of another ");
	EXPECT_EQ(3 * 6 * 2, record_number(record_from(SHOW_JSON "holed"), "counters.late"));
}

TEST(bad_line_is_refused_by_its_number)
{
	record_in_intervals();
	EXPECT_TRUE(fails_with("{ cat 0 1; echo '{}'; cat 3; } | " SHOW_JSON "-", 2,
			       "line 3: not a khprof record"));
	EXPECT_TRUE(fails_with("{ cat 0; head -c 5 1; cat 2 3; } | " SHOW_JSON "-", 2,
			       "not valid JSON at line 2, "));
}

/* The sample as run @number, which began in that minute. */
static void add_run(const char *path, int number, int wall_ms, const char *program, int code)
{
	json_object *record = json_tokener_parse(output_of("cat " SAMPLE_JSON));
	FILE *out = fopen(path, "ae");
	char text[64];

	REQUIRE(record && out);
	snprintf(text, sizeof(text), "\"%012d\"", number);
	sample_set(record, "", "id", text);
	snprintf(text, sizeof(text), "\"2030-01-01T00:%02d:00.000000Z\"", number);
	sample_set(record, "", "started_at", text);
	json_object_object_add(record, "wall_ns",
			       json_object_new_uint64((uint64_t)wall_ms * MILLISECOND));
	json_object_object_add(record_at(record, "exit"), "code", json_object_new_int(code));
	json_object_object_add(record_at(record, "identity"), "program",
			       json_object_new_string(program));
	fprintf(out, "%s\n", json_object_to_json_string(record));
	REQUIRE_EQ(0, fclose(out));
}

static const char *id_shown(const char *arguments)
{
	return record_string(record_from(SHOW_JSON "%s", arguments), "id");
}

TEST(file_of_several_runs_gives_the_latest_or_the_one_asked_for)
{
	record_in_intervals();
	output_of("cat 0 1 >lines");
	add_run("lines", 2, 100, "second", 0);
	output_of("cat 2 >>lines");
	add_run("lines", 1, 100, "first", 3);
	output_of("cat 3 >>lines");
	EXPECT_STREQ("000000000002", id_shown("lines"));
	EXPECT_HAS(
		SAID("khprof-dump show lines"),
		"latest of 3 runs in the file. --run ID shows another: 000000000001 (first, failed), ");
	EXPECT_TRUE(shows_as("whole", SHOW_JSON "lines --run $(cut -d'\"' -f10 whole)"));
	EXPECT_TRUE(fails_with(SHOW_JSON "lines --run 000000000007", 2,
			       "no run 000000000007 in lines, which has 000000000002 (second), "));
	EXPECT_TRUE(fails_with("khprof-dump compare whole lines", 2, "it holds 3 runs"));
}

TEST(directory_of_repeats_gives_the_median)
{
	enter_scratch_directory();
	ASSERT_EQ(0, mkdir("repeats", 0700));
	EXPECT_TRUE(fails_with("khprof-dump show repeats", 2, "repeats holds no records"));
	add_run("repeats/0001.json", 1, 900, "same", 0);
	add_run("repeats/0002.json", 2, 300, "same", 0);
	add_run("repeats/0003.json", 3, 100, "same", 1);
	add_run("repeats/0004.json", 4, 200, "same", 0);
	add_run("repeats/0005.json", 5, 400, "same", 0);
	output_of("cd repeats; gzip -k 0001.json; cp 0001.json 0001.json~; gzip 0004.json");
	EXPECT_STREQ("000000000002", id_shown("repeats"));
	EXPECT_STREQ("000000000004", id_shown("--run 000000000004 repeats"));
	EXPECT_HAS(SAID("khprof-dump show repeats"),
		   "This is 0002.json, the median by wall time of 5 repeats, which took from "
		   "100 ms to 900 ms. 1 of them failed");
	EXPECT_EQ(4, record_number(record_find(record_from(SHOW_JSON "repeats"), "gaps", "what",
					       "other-runs"),
				   "count"));

	output_of("head -c 99 repeats/0002.json >repeats/0006.json");
	EXPECT_HAS(SAID("khprof-dump show repeats"), "repeats/0006.json: the file is cut short");
	EXPECT_HAS(SAID("khprof-dump show repeats"),
		   "1 of the directory's files could not be read");

	output_of("cp " SAMPLE_SNAPSHOT " repeats/staged.khprof");
	EXPECT_STREQ("000000000005", id_shown("repeats"));
	EXPECT_HAS(SAID("khprof-dump show repeats"), "the latest of 6 runs in the directory");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* khprof-dump record: what it puts in the record, and how it ends. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "sample.h"

#define RECORD_JSON "khprof-dump record --format json "

TEST(program_that_never_heard_of_khprof_is_recorded)
{
	json_object *record = record_from(RECORD_JSON
					  "dd if=/dev/zero of=/dev/null bs=4096 count=100");

	EXPECT_STREQ(in_guest() ? "module" : "userspace", record_string(record, "mode"));
	EXPECT_STREQ("completed", record_string(record, "status"));
	EXPECT_STREQ("created", record_string(record, "state"));
	EXPECT_EQ(12, strspn(record_string(record, "id"), "0123456789abcdef"));
	EXPECT_EQ(12, strlen(record_string(record, "id")));
	EXPECT_EQ(0, record_length(record, "stages"));
	EXPECT_LT(0, record_length(record, "findings"));
	EXPECT_LE(409600, record_number(record, "totals.read_chars"));
	EXPECT_LE(409600, record_number(record, "totals.write_chars"));
	EXPECT_LT(0, record_number(record, "totals.cpu_ns"));
}

TEST(start_is_in_utc_whatever_the_time_zone)
{
	const time_t before = time(NULL);
	json_object *record = record_from("TZ=EAST-9 " RECORD_JSON "true");
	struct timespec after;
	struct tm start = { 0 };

	clock_gettime(CLOCK_REALTIME, &after);
	ASSERT_NE(NULL,
		  strptime(record_string(record, "started_at"), "%Y-%m-%dT%H:%M:%S.", &start));
	EXPECT_BETWEEN(before, timegm(&start), after.tv_sec);
}

TEST(stages_and_states_reach_the_record)
{
	json_object *record = record_from(RECORD_JSON "staged work");
	json_object *parse = record_stage(record, "parse");

	EXPECT_STREQ("sample", record_string(record, "identity.workload"));
	EXPECT_STREQ("reporting", record_string(record, "state"));
	EXPECT_EQ(6, record_number(parse, "calls"));
	EXPECT_EQ(6, record_sum(parse, "histogram", "count"));
	EXPECT_BETWEEN(record_number(parse, "min_ns"), record_number(parse, "p50_ns"),
		       record_number(parse, "max_ns"));
	EXPECT_LE(2000000, record_number(record_stage(record, "reporting"), "self_ns"));
	EXPECT_EQ(1,
		  record_number(record_find(record, "state_totals", "state", "scanning"), "count"));
	EXPECT_EQ(record_number(record, "pid"), record_number(record, "states.0.pid"));
}

TEST(each_kind_of_metric_has_its_own_keys)
{
	json_object *record = record_from(RECORD_JSON "staged work");
	json_object *sizes = record_at(record, "metrics.row-size");

	EXPECT_EQ(2, json_object_object_length(record_at(record, "counters")));
	EXPECT_EQ(6 * 4096, record_number(record, "counters.input-bytes"));
	EXPECT_STREQ("{ \"kind\": \"counter\", \"unit\": \"bytes\" }",
		     json_object_to_json_string(record_at(record, "metrics.input-bytes")));
	EXPECT_STREQ("{ \"kind\": \"gauge\", \"unit\": \"count\", \"value\": 4, \"max\": 9 }",
		     json_object_to_json_string(record_at(record, "metrics.queue-depth")));
	EXPECT_EQ(6, record_number(sizes, "count"));
	EXPECT_EQ(2100, record_number(sizes, "sum"));
	EXPECT_EQ(100, record_number(sizes, "min"));
	EXPECT_EQ(600, record_number(sizes, "max"));
	EXPECT_EQ(6, record_sum(sizes, "histogram", "count"));
}

TEST(each_job_has_its_own_stages_and_counters)
{
	json_object *record = record_from(RECORD_JSON "staged work");

	EXPECT_EQ(6, record_number(record, "job_count"));
	ASSERT_EQ(6, record_length(record, "jobs"));
	for (size_t i = 0; i < 6; i++) {
		json_object *job = record_row(record, "jobs", i);

		EXPECT_FALSE(record_flag(job, "open"));
		EXPECT_EQ(record_number(job, "id"), record_number(job, "counters.rows"));
		EXPECT_EQ(2, record_sum(job, "stages", "calls"));
	}
}

TEST(largest_values_are_numbers_and_not_null)
{
	json_object *record = record_from(RECORD_JSON "staged big-numbers");

	EXPECT_EQ((1ULL << 53) + 1, record_number(record, "counters.odd"));
	EXPECT_EQ(UINT64_MAX, record_number(record, "counters.full"));
	EXPECT_EQ(UINT64_MAX, record_number(record, "metrics.level.value"));
}

TEST(names_that_are_not_utf8_stay_distinct)
{
	json_object *record = record_from(RECORD_JSON "staged odd-names");

	EXPECT_EQ(9, json_object_object_length(record_at(record, "counters")));
	EXPECT_EQ(1, record_number(record, "counters.bad\ufffdff"));
	EXPECT_EQ(2, record_number(record, "counters.bad\ufffdfe"));
	EXPECT_EQ(5, record_number(record, "counters.two\nlines"));
	EXPECT_EQ(1, record_number(record_stage(record, "bad\ufffdfe"), "calls"));
	EXPECT_STREQ("value\x1b\ufffd", record_string(record, "identity.key\ufffdff"));
	EXPECT_STREQ("\x1b[2J\n\ufffd cut\ufffd\ufffd", record_string(record, "tasks.0.name"));
}

TEST(no_control_character_reaches_either_output)
{
	struct command command;

	ASSERT_EQ(0, command_run(&command, "khprof-dump record -o - staged odd-names"));
	EXPECT_TRUE(is_inert(command.out));
	EXPECT_TRUE(is_inert(command.err));
	ASSERT_EQ(0, command_run(&command, "khprof-dump record --all -o - staged odd-names"));
	EXPECT_TRUE(is_inert(command.err));
	EXPECT_HAS(command.err, "two\\x0alines");
	EXPECT_HAS(command.err, "\\u202ebidi");
}

TEST(record_holds_no_arguments_environment_paths_or_host_name)
{
	struct utsname machine;
	char quoted[sizeof(machine.nodename) + 2];
	const char *text;

	enter_scratch_directory();
	output_of("mkdir private && cp \"$(command -v staged)\" private/");
	text = output_of("private=private " RECORD_JSON
			 "-o private.json sh -c 'exec private/staged work' private");
	EXPECT_HAS(text, "\"parse\"");
	EXPECT_LACKS(text, "private");
	ASSERT_EQ(0, uname(&machine));
	snprintf(quoted, sizeof(quoted), "\"%s\"", machine.nodename);
	EXPECT_LACKS(text, quoted);
}

TEST(two_programs_under_one_shell_are_one_run)
{
	json_object *record = record_from(RECORD_JSON "sh -c 'staged work; staged work; true'");

	EXPECT_EQ(42, record_number(record, "counters.rows"));
	EXPECT_STREQ("reporting", record_string(record, "state"));
}

TEST(record_inside_record_is_a_run_of_its_own_without_the_module)
{
	json_object *outer, *inner;

	enter_scratch_directory();
	outer = record_from(RECORD_JSON "khprof-dump record -o inner staged work");
	inner = record_read("inner");
	EXPECT_STREQ("userspace", record_string(inner, "mode"));
	EXPECT_EQ(21, record_number(inner, "counters.rows"));
	EXPECT_FALSE(record_has(outer, "counters.rows"));
	EXPECT_LE(record_number(inner, "totals.read_chars"),
		  record_number(outer, "totals.read_chars"));
}

TEST(detail_is_io_unless_basic_is_asked_for)
{
	json_object *io = record_from(RECORD_JSON "staged work");
	json_object *basic = record_from(RECORD_JSON "--detail basic staged work");

	EXPECT_STREQ("basic", record_string(basic, "detail"));
	EXPECT_TRUE(record_is_null(record_stage(basic, "source-read"), "kernel.read_chars"));
	if (in_guest()) {
		EXPECT_STREQ("io", record_string(io, "detail"));
		EXPECT_EQ(6 * 4096,
			  record_number(record_stage(io, "source-read"), "kernel.read_chars"));
	}
}

TEST(with_procfs_alone_missing_figures_are_null_with_a_gap)
{
	json_object *record = record_from(RECORD_JSON "--source procfs staged work");

	EXPECT_STREQ("userspace", record_string(record, "mode"));
	EXPECT_TRUE(record_is_null(record, "totals.sleep_ns"));
	EXPECT_TRUE(record_is_null(record, "task_count"));
	EXPECT_TRUE(record_is_null(record_stage(record, "parse"), "kernel.cpu_ns"));
	EXPECT_FALSE(record_has(record_row(record, "gaps", 0), "count"));
}

TEST(cpu_clock_gives_stages_their_cpu_time)
{
	json_object *record = record_from(RECORD_JSON "--no-module --cpu-clock staged work");

	EXPECT_LT(0, record_number(record_stage(record, "parse"), "kernel.cpu_ns"));
}

TEST(command_keeps_its_stdin_and_stdout)
{
	struct command command;

	ASSERT_EQ(0, command_run(&command, "echo through | khprof-dump record -- cat"));
	EXPECT_STREQ("through\n", command.out);
	EXPECT_HAS(command.err, "completed, exit code 0");
}

TEST(closed_stdin_stays_closed)
{
	EXPECT_STREQ("closed\n", output_of("khprof-dump record -- "
					   "sh -c '[ -e /proc/$$/fd/0 ] || echo closed' <&-"));
}

TEST(json_follows_the_commands_own_output)
{
	struct command command;

	command_start(&command, RECORD_JSON "-- echo --format -o first");
	EXPECT_STREQ("--format -o first", command_read_line(&command));
	EXPECT_EQ(0, command_wait(&command));
	EXPECT_EQ(0, record_number(record_parse(command.out), "exit.code"));
	EXPECT_STREQ("", command.err);
}

TEST(exit_code_is_passed_on_and_is_no_failure)
{
	json_object *record;

	enter_scratch_directory();
	EXPECT_TRUE(fails_with("khprof-dump record -o out sh -c 'exit 13'", 13, "exit code 13"));
	record = record_read("out");
	EXPECT_STREQ("completed", record_string(record, "status"));
	EXPECT_EQ(13, record_number(record, "exit.code"));
	EXPECT_TRUE(record_is_null(record, "exit.signal"));
}

TEST(killed_command_leaves_a_record_of_where_it_died)
{
	struct command command;
	json_object *record;
	pid_t program;

	enter_scratch_directory();
	command_start(&command, "exec khprof-dump record -o out sh -c 'echo $$; exec staged hold'");
	program = (pid_t)strtol(command_read_line(&command), NULL, 10);
	ASSERT_STREQ("ready", command_read_line(&command));
	ASSERT_EQ(0, kill(program, SIGKILL));
	EXPECT_EQ(128 + SIGKILL, command_wait(&command));

	record = record_read("out");
	EXPECT_STREQ("failed", record_string(record, "status"));
	EXPECT_TRUE(record_is_null(record, "exit.code"));
	EXPECT_EQ(SIGKILL, record_number(record, "exit.signal"));
	EXPECT_EQ(7, record_number(record, "counters.rows"));
	EXPECT_STREQ("outer", record_string(record, "tasks.0.open_spans.0.stage"));
	EXPECT_STREQ("inner", record_string(record, "tasks.0.open_spans.1.stage"));
	EXPECT_HAS(command.err, "failed in state verifying, killed by signal 9 (SIGKILL)");
	EXPECT_HAS(command.err, "Spans still open at the end");
}

TEST(missing_command_gives_127_and_a_record)
{
	enter_scratch_directory();
	EXPECT_TRUE(fails_with("khprof-dump record -o out no-such-program", 127,
			       "cannot run no-such-program: command not found"));
	EXPECT_EQ(127, record_number(record_read("out"), "exit.code"));
}

TEST(command_that_cannot_be_executed_gives_126)
{
	sample_begin();
	EXPECT_TRUE(fails_with("khprof-dump record ./in.json", 126, "Permission denied"));
}

TEST(usage_errors_give_125)
{
	EXPECT_TRUE(fails_with("khprof-dump record --", 125, "no command to record"));
	EXPECT_TRUE(fails_with("khprof-dump record --detail all echo", 125, "detail level 'all'"));
	EXPECT_TRUE(
		fails_with("khprof-dump record --format xml echo", 125, "unknown format 'xml'"));
	EXPECT_TRUE(fails_with("khprof-dump record --fast echo", 125, "unknown option '--fast'"));
}

TEST(unwritable_output_is_refused_before_the_command_starts)
{
	enter_scratch_directory();
	EXPECT_TRUE(fails_with("khprof-dump record -o absent/out echo ran", 125,
			       "cannot write to absent/out: No such file or directory"));
	EXPECT_TRUE(fails_with("khprof-dump record -o . echo ran", 125, "Is a directory"));
	EXPECT_TRUE(fails_with("khprof-dump record -o '' echo ran", 125, "cannot write"));
}

TEST(earlier_record_stays_until_the_command_has_ended)
{
	enter_scratch_directory();
	file_write("out", "earlier\n", 8);
	EXPECT_STREQ("earlier\nout\n",
		     output_of("khprof-dump record -o out sh -c 'cat out; ls -A'"));
	EXPECT_EQ(0, record_number(record_read("out"), "exit.code"));
}

TEST(record_that_cannot_be_written_gives_125_and_still_a_report)
{
	struct command command;

	enter_scratch_directory();
	ASSERT_EQ(0, mkdir("gone", 0700));
	EXPECT_EQ(125, command_run(&command, "khprof-dump record -o gone/out rmdir gone"));
	EXPECT_HAS(command.err, "cannot write to gone/out");
	EXPECT_HAS(command.err, "completed, exit code 0");
	EXPECT_TRUE(fails_with(RECORD_JSON "true >/dev/full", 125, "No space left"));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* khprof-dump watch: lines, a directory and a file for Prometheus. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <utime.h>

#include "machine.h"
#include "watching.h"

static void count_until_released(struct khprof_run *run, struct gate *gate)
{
	while (sem_trywait(&gate->opened)) {
		IN_STAGE("counting", take_faults(3));
		khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
		sleep_for(20 * MILLISECOND);
	}
}

/* The intervals must follow each other from the run's start to its end, and add up to it. */
static void require_tiling(json_object *intervals, json_object *whole)
{
	static const char *const sums[] = {
		"wall_ns",
		"totals.cpu_ns",
		"totals.sleep_ns",
		"totals.minor_faults",
	};
	const size_t count = record_length(intervals, "");
	uint64_t end = 0, units = 0;

	for (size_t i = 0; i < count; i++) {
		json_object *interval = record_row(intervals, "", i);

		REQUIRE_EQ(end, record_number(interval, "interval_start_ns"));
		REQUIRE_EQ(i + 1 < count, !strcmp(record_string(interval, "status"), "running"));
		end += record_number(interval, "wall_ns");
		if (record_has(interval, "counters.input-units"))
			units += record_number(interval, "counters.input-units");
	}
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		REQUIRE_EQ(record_number(whole, sums[i]), record_sum(intervals, "", sums[i]));
	REQUIRE_EQ(record_number(whole, "counters.input-units"), units);
}

TEST(lines_tile_a_run_and_end_with_it)
{
	const struct child_run child = child_run_start(ALICE, count_until_released);
	json_object *lines = json_object_new_array();
	struct command watch;
	char *line = NULL;
	size_t size;
	FILE *in;

	command_start(&watch, "exec khprof-dump watch --interval 100ms --run " ID, child.id);
	in = fdopen(dup(watch.output), "r");
	while (getline(&line, &size, in) > 0) {
		json_object_array_add(lines, record_parse(line));
		if (record_length(lines, "") == 3) {
			run_briefly();
			child_run_release(&child);
		}
	}
	EXPECT_EQ(0, command_wait(&watch));
	EXPECT_STREQ("", watch.err);
	ASSERT_LE(4, record_length(lines, ""));
	require_tiling(lines, record_from("khprof-dump show --format json --run " ID, child.id));
	EXPECT_EQ(1,
		  occurrences(output_of(text_of("khprof-dump watch --run " ID, child.id)), "\n"));
	EXPECT_TRUE(fails_with(text_of("khprof-dump watch --run " ID, child.id ^ 1), 2, "no run "));
}

TEST(lines_stop_after_a_count_at_a_closed_pipe_and_at_a_signal)
{
	/* Without frame pointers, older kernels give 0 for wchan. */
	const char *where = kernel_is_before(5, 16) ? "stack" : "wchan";
	struct child_run child;
	struct command watch;
	int ends[2];

	begin_afresh("");
	run_briefly();
	/* watch has nothing to print, so only the pipe's state can tell it that the reader left. */
	command_run(&watch, "(khprof-dump watch; echo $? >&2) | true");
	EXPECT_STREQ("khprof-dump: cannot write to standard output: Broken pipe\n2\n", watch.err);

	child = child_run_start(0, wait_in_stage);
	EXPECT_EQ(3, occurrences(output_of("khprof-dump watch --interval 50ms --count 3"), "\n"));
	EXPECT_TRUE(fails_with("khprof-dump watch --interval 10ms >/dev/full", 2, "No space left"));

	/* A reader that never reads must neither keep the run pinned nor prevent the stop. */
	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(PAGE_BYTES, fcntl(ends[1], F_SETPIPE_SZ, PAGE_BYTES));
	ASSERT_EQ(PAGE_BYTES, write(ends[1], shared_memory(PAGE_BYTES), PAGE_BYTES));
	setting_write(MODULE_PARAMETER("retained_runs"), "0");
	command_start(&watch, "exec khprof-dump watch --interval 10ms >/dev/fd/%d", ends[1]);
	AWAIT(strstr(output_of(text_of("cat /proc/%d/task/*/%s", watch.pid, where)), "pipe_write"));
	child_run_release(&child);
	AWAIT(run_open_error(child.id));
	EXPECT_EQ(0, command_stop(&watch, SIGINT));
	EXPECT_HAS(watch.err, "stopped while waiting to write to standard output");
	EXPECT_HAS(watch.err, text_of("run " ID " was not written", child.id));
}

TEST(intervals_tile_a_run_across_restarts)
{
	json_object *intervals = json_object_new_array();
	struct child_run child;
	struct command watch;
	const char *pattern;
	glob_t files;

	begin_afresh("");
	child = child_run_start(ALICE, count_until_released);
	pattern = text_of("out/*-" ID "-interval.json", child.id);
	for (int i = 0; i < 3; i++) {
		const size_t before = count_files(pattern);

		command_start(&watch, "exec khprof-dump watch --dir out --every 200ms");
		AWAIT(count_files(pattern) >= before + 2);
		if (i < 2)
			REQUIRE_EQ(i ? -SIGKILL : 0, command_stop(&watch, i ? SIGKILL : SIGTERM));
	}
	child_run_release(&child);
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	EXPECT_STREQ("", watch.err);

	files = files_like(pattern);
	for (size_t i = 0; i < files.gl_pathc; i++)
		json_object_array_add(intervals, record_read(files.gl_pathv[i]));
	ASSERT_EQ(1, count_files(RUNS));
	require_tiling(intervals, written_run(child.id));
}

TEST(restart_writes_no_run_twice)
{
	struct command watch;
	struct stat status;
	uint64_t missed;

	begin_afresh("");
	watch_directory(&watch, "--every 1h");
	EXPECT_TRUE(fails_with("khprof-dump watch --dir out", 2, "another 'khprof-dump watch'"));
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	ASSERT_EQ(0, stat("out", &status));
	EXPECT_EQ(0700, status.st_mode & 0777);

	/* A run is not written twice, even if its record has been taken away. */
	output_of("rm " RUNS);
	missed = run_briefly();
	watch_directory(&watch, "--every 1h");
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	EXPECT_TRUE(is_written(missed));
	EXPECT_EQ(2, count_files("out/*"));
}

TEST(retention_deletes_only_its_own_oldest_files)
{
	static const char *const others[] = {
		"out/notes.json",
		"out/20200101T000000.000000Z-0123456789ab-run.json.gz",
		"out/20200101T000000.000000Z-0123456789AB-run.json",
		"out/my-20200101T000000.000000Z-0123456789ab-run.json",
	};
	const char *const old = "out/20200101T000000.000000Z-0123456789ab-interval.json";
	const char *const link = "out/20200101T000000.000000Z-00000000000c-run.json";
	const struct utimbuf long_ago = { 1, 1 };
	struct command watch;
	uint64_t ids[5];

	begin_afresh("");
	ASSERT_EQ(0, mkdir("out", 0700));
	for (size_t i = 0; i <= ARRAY_SIZE(others); i++) {
		const char *path = i ? others[i - 1] : old;

		file_write(path, "", 0);
		ASSERT_EQ(0, utime(path, &long_ago));
	}
	ASSERT_EQ(0, symlink("notes.json", link));
	watch_directory(&watch, "--keep 3 --max-age 1d");
	AWAIT(access(old, F_OK));
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		ids[i] = run_briefly();
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		EXPECT_EQ(i >= 2, is_written(ids[i]));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_EQ(0, access(others[i], F_OK));
	EXPECT_EQ(0, access(link, F_OK));
	EXPECT_EQ(ARRAY_SIZE(others) + 1 + 3, count_files("out/*"));
}

static void fill_disk(void)
{
	struct command fill;

	REQUIRE(command_run(&fill, "cat /dev/zero >out/ballast"));
}

TEST(survives_a_full_disk)
{
	struct command watch;
	uint64_t first, second;

	begin_afresh("retained_runs=1");
	ASSERT_EQ(0, mkdir("out", 0700));
	ASSERT_EQ(0, mount("small", "out", "tmpfs", 0, "size=256k"));
	watch_directory(&watch, "");
	fill_disk();
	first = run_briefly();
	AWAIT(strstr(errors_so_far(&watch), "cannot write to out: No space left"));
	second = run_briefly();
	ASSERT_EQ(0, unlink("out/ballast"));
	written_run(first);
	written_run(second);
	EXPECT_HAS(errors_so_far(&watch), "writing to out again");

	fill_disk();
	first = run_briefly();
	EXPECT_EQ(2, command_stop(&watch, SIGTERM));
	EXPECT_HAS(watch.err, text_of("run " ID " was not written", first));
	EXPECT_EQ(0, count_files("out/.*.tmp"));
	EXPECT_EQ(0, umount("out"));
}

TEST(waits_for_the_module_and_outlasts_a_reload)
{
	struct command watch;

	begin_afresh("--unload");
	EXPECT_STREQ("", output_of("khprof-dump watch --count 1"));
	EXPECT_STREQ("0 live, 0 retained\n", output_of("khprof-dump list"));
	command_start(&watch, "exec khprof-dump watch --dir out");
	AWAIT(strstr(errors_so_far(&watch), "waiting for it"));
	for (int i = 0; i < 2; i++) {
		output_of("reload-module");
		written_run(run_briefly());
	}
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	EXPECT_EQ(2, occurrences(watch.err, "not loaded"));
	EXPECT_EQ(2, occurrences(watch.err, "is there"));
}

static void watch_without_the_device(void *unused)
{
	REQUIRE(fails_with("khprof-dump watch", 2, "usermod -aG khprof"));
}

TEST(needs_the_device)
{
	as_user(CAROL, watch_without_the_device, NULL);
}

static void count_units(uint64_t units)
{
	struct khprof_run *run = run_start();

	khprof_add(KHPROF_COUNTER_INPUT_UNITS, units);
	run_finish(run);
}

TEST(prometheus_file_has_live_runs_and_each_programs_latest)
{
	struct child_run live[2];
	struct command watch;
	struct stat status;
	const char *text;

	begin_afresh("");
	name_task("batch");
	count_units(771);
	count_units(772);
	name_task("daemon");
	for (size_t i = 0; i < ARRAY_SIZE(live); i++) {
		live[i] = child_run_start(ALICE, wait_in_stage);
		gate_wait(live[i].gate);
	}
	output_of("umask 077; khprof-dump watch --format prometheus -o k.prom --count 1");
	ASSERT_EQ(0, stat("k.prom", &status));
	EXPECT_EQ(0644, status.st_mode & 0777);
	text = file_read("k.prom", NULL);
	EXPECT_HAS(text, "program=\"daemon\",slot=\"1\"");
	EXPECT_LACKS(text, "program=\"batch\",slot=\"1\"");
	EXPECT_EQ(771 + 772,
		  series_value("app_added_total{program=\"batch\",name=\"input-units\"}"));
	EXPECT_STREQ("", output_of("grep -v '^#' k.prom | sed 's/ [^ ]*$//' | sort | uniq -d"));

	ASSERT_EQ(0, unlink("k.prom"));
	command_start(&watch,
		      "exec khprof-dump watch --format prometheus -o k.prom --interval 100ms");
	AWAIT(!access("k.prom", F_OK));
	for (size_t i = 0; i < ARRAY_SIZE(live); i++)
		child_run_end(&live[i]);
	AWAIT(!strstr(file_read("k.prom", NULL), "program=\"daemon\",slot=\"0\""));
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	EXPECT_HAS(file_read("k.prom", NULL), "program=\"daemon\",slot=\"1\"");
	EXPECT_EQ(0, count_files(".*.tmp"));
}

#define UNITS(program) "app_added_total{program=\"" program "\",name=\"input-units\"}"
#define FROM_CRON "khprof-dump watch --format prometheus -o k.prom --count 1"

static void count_twice_and_rename(struct khprof_run *run, struct gate *gate)
{
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1000);
	gate_stop(gate);
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 2000);
	gate_stop(gate);
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 4000);
	execlp("sh", "sh", "-c", "exit 3", NULL);
}

TEST(prometheus_totals_count_each_run_once_across_restarts_and_an_exec)
{
	struct child_run live;

	begin_afresh("retained_runs=2");
	name_task("batch");
	live = child_run_start(ALICE, count_twice_and_rename);
	gate_wait(live.gate);
	for (long i = 1; i <= 3; i++) {
		count_units(40);
		output_of(FROM_CRON);
		EXPECT_EQ(1000 + 40 * i, series_value(UNITS("batch")));
	}
	gate_open(live.gate);
	gate_wait(live.gate);
	output_of(FROM_CRON);
	EXPECT_EQ(3120, series_value(UNITS("batch")));
	gate_open(live.gate);
	ASSERT_EQ(3, child_wait(live.pid));
	output_of(FROM_CRON " && reload-module && " FROM_CRON);
	EXPECT_EQ(3120, series_value(UNITS("batch")));
	EXPECT_EQ(4000, series_value(UNITS("sh")));
	EXPECT_EQ(3, series_value("run_ends_total{program=\"batch\",outcome=\"succeeded\"}"));
	EXPECT_EQ(1, series_value("run_ends_total{program=\"sh\",outcome=\"failed\"}"));
}

TEST_HARNESS_MAIN

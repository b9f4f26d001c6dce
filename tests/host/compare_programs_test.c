// SPDX-License-Identifier: GPL-2.0
/* compare on runs without spans, where programs or threads stand in for the stages. */
#include <math.h>
#include <sys/stat.h>

#include "builds.h"

#define REPEATS 8
#define EXPECT_TEXT(wanted, from, path) EXPECT_STREQ(wanted, record_string(from, path))

static unsigned short seed[3] = { 1, 2, 3 };

static int about(int ms)
{
	return (int)lround(ms * (0.98 + 0.04 * erand48(seed)));
}

static void waits_for_task(const char *program, const char *thread, int ms)
{
	ADD(waits, OUTSIDE, .program = program, .thread = thread, .waker = KHPROF_CAUSE_TASK,
	    .count = 10, .wait_ns = MS(ms));
}

/* Each describes a run of side A or B, and returns its wall time. */
typedef int describer(bool b);

/* Records the sides in turns, as "a/N" and "b/N". */
static json_object *compared(describer *describe)
{
	model_begin();
	REQUIRE(!mkdir("a", 0777) && !mkdir("b", 0777));
	for (int turn = 0; turn < 2 * REPEATS; turn++) {
		const bool b = (turn + turn / 2) % 2;
		char path[16];

		model->stages.count = model->tasks.count = model->programs.count =
			model->waits.count = 0;
		model->run.row->totals = (struct khprof_kernel){ 0 };
		model->summary.row->realtime_ns = MS(10000) * (turn + 1);
		model->run.row->wall_ns = MS(describe(b));
		snprintf(path, sizeof(path), "%c/%d", b ? 'b' : 'a', turn);
		REQUIRE_EQ(0, khprof_save(model, path));
	}
	return json_tokener_parse(output_of("khprof-dump compare --format json a b"));
}

/* The two programs that only wait grow by more than the one that works. */
static int pipeline(const char *compressor, int ms)
{
	with_program("tar", 100, ms + ms / 10);
	waits_for_task("tar", "tar", ms + ms / 10);
	with_program(compressor, ms, 0);
	with_program("sha256sum", 100, ms + ms / 5);
	waits_for_task("sha256sum", "sha256sum", ms + ms / 5);
	return ms;
}

static int slower_gzip(bool b)
{
	return pipeline("gzip", b ? 3200 : 2000);
}

TEST(program_that_ran_longer_comes_before_those_that_waited_for_it)
{
	json_object *result = compared(slower_gzip);
	const char *text = squeezed(output_of("khprof-dump compare a b"));

	EXPECT_TEXT("slower", result, "verdict");
	ASSERT_EQ(3, record_length(result, "moved"));
	EXPECT_TEXT("gzip", result, "moved.0.program");
	EXPECT_TRUE(record_is_null(result, "moved.0.stage"));
	EXPECT_TEXT("cpu_ns", result, "moved.0.resource");
	EXPECT_HAS(record_string(result, "moved.1.text"), "sha256sum took 1.44 s longer");
	EXPECT_HAS(record_string(result, "moved.1.text"), "waiting for other tasks");
	EXPECT_EQ(0, record_length(result, "stages"));
	EXPECT_TEXT("higher", record_find(result, "programs", "name", "gzip"), "cpu_ns.direction");
	EXPECT_HAS(text, "What moved\n gzip ran 1.20 s longer, +60.0% ");
	EXPECT_HAS(text, "Time by program, summed over threads\n program A B ");
	EXPECT_LACKS(text, "outside");
	EXPECT_HAS(output_of("khprof-dump compare --format html a b"), "Time by program");
	EXPECT_TRUE(fails_with("khprof-dump compare --fail-above gzip:cpu_ns=5 a b", 2,
			       "no record has a stage"));
	EXPECT_HAS(output_of("khprof-dump compare --fail-above outside:cpu_ns=99 a b"), "passed");
}

static int renamed_only(bool b)
{
	return pipeline(b ? "new-build" : "old-build", 2000);
}

static int renamed_and_faster(bool b)
{
	return pipeline(b ? "zstd" : "gzip", about(b ? 1000 : 2000));
}

TEST(program_under_another_name_is_the_same_program)
{
	EXPECT_EQ(0, record_length(compared(renamed_only), "moved"));
	EXPECT_TEXT("gzip -> zstd", compared(renamed_and_faster), "moved.0.program");
}

/* The housekeepers sleep on a timer for as long as the process lives. */
static int server(bool b)
{
	const int ms = about(b ? 1500 : 1000);

	with_program("server", 10, ms - 10);
	waits_for_task("server", "server", ms - 10);
	with_thread("compactor", ms, 0);
	for (int i = 0; i < 5; i++)
		with_thread("housekeeper", 0, ms);
	return ms;
}

TEST(thread_that_ran_longer_comes_before_those_that_sleep_throughout)
{
	json_object *result = compared(server);

	EXPECT_TEXT("compactor", result, "moved.0.thread");
	EXPECT_TRUE(record_is_null(result, "moved.0.program"));
	EXPECT_EQ(3, record_length(result, "threads"));
}

static int longer_sleep(bool b)
{
	const int ms = b ? 2000 : 1000, work_ms = b ? 150 : 100;

	with_program("sh", 10, ms + work_ms);
	waits_for_task("sh", "sh", ms + work_ms);
	with_program("sleep", 0, ms);
	with_program("awk", work_ms, 0);
	return ms + work_ms;
}

TEST(longer_sleep_comes_before_a_little_more_work)
{
	EXPECT_TEXT("sleep", compared(longer_sleep), "moved.0.program");
}

/* "pop" waits for other tasks in several rows, none of which is half of its change. */
static int staged_waits(bool b)
{
	const int ms = b ? 600 : 300;

	STAGE("pop", .sleep = 3 * ms);
	for (int i = 0; i < 3; i++)
		ADD(waits, "pop", .thread = &"abc"[i], .waker = KHPROF_CAUSE_TASK,
		    .wait_ns = MS(ms));
	STAGE("fetch", .sleep = 2 * ms);
	WAITS("fetch", NETWORK, OUTSIDE, 1, ms);
	WAITS("fetch", MEMORY, OUTSIDE, 1, ms);
	return 2 * ms;
}

TEST(only_waits_for_tasks_put_a_stage_last_however_many_rows_they_have)
{
	json_object *result = compared(staged_waits);

	EXPECT_TEXT("fetch", result, "moved.0.stage");
	EXPECT_HAS(record_string(result, "moved.1.text"), "waiting for other tasks");
}

static int noisy_build(bool b)
{
	static const char names[][2] = {
		"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"
	};
	int sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const int ms = (int)(700 + 600 * erand48(seed));

		with_program(names[i], ms, 0);
		sum += ms;
	}
	return sum;
}

TEST(many_programs_share_the_risk_of_a_false_alarm)
{
	int alarms = 0;

	for (int trial = 0; trial < 40; trial++)
		alarms += record_length(compared(noisy_build), "moved") > 0;
	EXPECT_GE(4, alarms);
}

TEST_HARNESS_MAIN

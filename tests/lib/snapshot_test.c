// SPDX-License-Identifier: GPL-2.0
/* Reading, subtracting and saving snapshots. */
#include <signal.h>
#include <sys/resource.h>

#include "harness.h"
#include "recording.h"

/* Has a row in nearly every table. */
static struct khprof_snapshot *rich_snapshot(struct khprof_run *run)
{
	KHPROF_SCOPE(khprof_stage_define("open \xff\n\""));

	REQUIRE_EQ(0, khprof_identify(run, "version", "1.2"));
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	mixed_work();
	return run_snapshot(run);
}

TEST(accessors_reach_every_row_and_no_more)
{
	const struct khprof_snapshot *s = rich_snapshot(run_start());

	ASSERT_EQ(4, s->stages.count);
	ASSERT_EQ(3, s->metrics.count);
	for (size_t i = 0; i < 4; i++) {
		const struct khprof_stage_stats *stage = khprof_snapshot_stage(s, i);

		EXPECT_EQ(&s->stages.row[i], stage);
		EXPECT_EQ(stage, khprof_snapshot_find_stage(s, stage->name));
	}
	for (size_t i = 0; i < 3; i++) {
		const struct khprof_metric_stats *metric = khprof_snapshot_metric(s, i);

		EXPECT_EQ(&s->metrics.row[i], metric);
		EXPECT_EQ(metric, khprof_snapshot_find_metric(s, metric->name));
	}
	EXPECT_EQ(NULL, khprof_snapshot_stage(s, 4));
	EXPECT_EQ(NULL, khprof_snapshot_metric(s, SIZE_MAX));
	EXPECT_EQ(NULL, khprof_snapshot_find_stage(s, "input-units"));
	EXPECT_EQ(NULL, khprof_snapshot_find_metric(s, "preprocess"));
	khprof_snapshot_free(NULL);
}

TEST(snapshot_is_a_copy_that_outlasts_its_run)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s = rich_snapshot(run);

	mixed_work();
	run_finish(run);
	EXPECT_EQ(1, value_of(s, "input-units"));
	EXPECT_EQ(1, stage_of(s, "preprocess")->calls);
}

TEST(no_figure_goes_down_between_live_snapshots)
{
	struct khprof_run *run = run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
	struct khprof_snapshot *earlier = run_snapshot(run);
	struct crowd *crowd = crowd_start(3, mixed_work);

	for (int i = 0; i < 200; i++) {
		struct khprof_snapshot *later = run_snapshot(run);

		ASSERT_TRUE(nothing_went_down(earlier, later));
		khprof_snapshot_free(earlier);
		earlier = later;
	}
	crowd_stop(crowd);
	EXPECT_TRUE(nothing_went_down(earlier, run_finish(run)));
}

TEST(difference_holds_what_happened_in_between)
{
	struct khprof_run *run = run_start();
	struct khprof_snapshot *earlier = rich_snapshot(run);
	struct khprof_snapshot *later, *change;
	uint64_t wall_ns, self_ns;

	mixed_work();
	mixed_work();
	khprof_set(KHPROF_GAUGE_RESIDENT_MEMORY, 9);
	IN_STAGE("new", khprof_add(KHPROF_COUNTER_INPUT_BYTES, 6));
	later = run_snapshot(run);
	ASSERT_EQ(0, khprof_snapshot_subtract(later, earlier, &change));
	wall_ns = later->run.row->wall_ns - earlier->run.row->wall_ns;
	self_ns = stage_of(later, "preprocess")->self_ns - stage_of(earlier, "preprocess")->self_ns;
	EXPECT_EQ(earlier->run.row->wall_ns, change->summary.row->start_ns);
	khprof_snapshot_free(earlier);
	khprof_snapshot_free(later);

	EXPECT_EQ(wall_ns, change->run.row->wall_ns);
	EXPECT_EQ(100, change->run.row->totals.write_chars);
	EXPECT_EQ(2, stage_of(change, "preprocess")->calls);
	EXPECT_EQ(self_ns, stage_of(change, "preprocess")->self_ns);
	EXPECT_EQ(in_guest() ? 400 : KHPROF_UNKNOWN, kernel_of(change, "source-read")->read_chars);
	EXPECT_EQ(1, stage_of(change, "new")->calls);
	EXPECT_EQ(2, value_of(change, "input-units"));
	EXPECT_EQ(6, value_of(change, "input-bytes"));
	EXPECT_EQ(9, value_of(change, "resident-memory"));
	EXPECT_EQ(2, metric_of(change, "ml-batch-size")->count);
}

TEST(percentiles_of_a_difference_are_of_the_later_values_alone)
{
	struct khprof_run *run = run_start();
	struct khprof_snapshot *earlier, *change;

	for (int i = 0; i < 100; i++)
		khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, i % 2 ? 10 : 1000000);
	earlier = run_snapshot(run);
	khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, 1000);
	ASSERT_EQ(0, khprof_snapshot_subtract(run_snapshot(run), earlier, &change));

	EXPECT_EQ(1000, value_of(change, "ml-batch-size"));
	EXPECT_BETWEEN(930, metric_of(change, "ml-batch-size")->spread.p50, 1070);
	EXPECT_BETWEEN(930, metric_of(change, "ml-batch-size")->spread.p99, 1070);
}

TEST(subtracting_in_the_wrong_order_or_across_runs_is_einval)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *first = run_snapshot(run);
	const struct khprof_snapshot *second = run_finish(run);
	struct khprof_snapshot *change;

	EXPECT_EQ(-EINVAL, khprof_snapshot_subtract(first, second, &change));
	run = run_start();
	sleep_for(first->run.row->wall_ns);
	EXPECT_EQ(-EINVAL, khprof_snapshot_subtract(run_snapshot(run), first, &change));
}

FIXTURE(saved) {
	struct khprof_run *run;
	struct khprof_snapshot *snapshot;
	char *data;
	size_t size;
};

FIXTURE_SETUP(saved)
{
	enter_scratch_directory();
	self->run = run_start();
	self->snapshot = rich_snapshot(self->run);
	ASSERT_EQ(0, khprof_save(self->snapshot, "saved"));
	self->data = file_read("saved", &self->size);
}

FIXTURE_TEARDOWN(saved)
{
	free(self->data);
}

/* From a block of exactly @size bytes, so that AddressSanitizer sees any read past it. */
static int parse_error(const char *data, size_t size)
{
	char *copy = malloc(size ? size : 1);
	struct khprof_snapshot *snapshot;
	const char *cause = NULL;
	int err;

	REQUIRE(copy);
	memcpy(copy, data, size);
	err = khprof_snapshot_parse(copy, size, &snapshot, &cause);
	free(copy);
	if (err)
		REQUIRE(cause);
	else
		khprof_snapshot_free(snapshot);
	return err;
}

TEST_F(saved, file_reads_back_the_same)
{
	EXPECT_EQ(0, memcmp(KHPROF_FILE_MAGIC, self->data, KHPROF_FILE_MAGIC_SIZE));
	EXPECT_TRUE(snapshots_match(self->snapshot, snapshot_load("saved")));
}

TEST_F(saved, difference_reads_back_the_same)
{
	struct khprof_snapshot *change;

	ASSERT_EQ(0, khprof_snapshot_subtract(rich_snapshot(self->run), self->snapshot, &change));
	ASSERT_EQ(0, khprof_save(change, "saved"));
	EXPECT_TRUE(snapshots_match(change, snapshot_load("saved")));
}

TEST_F(saved, file_cut_anywhere_is_refused)
{
	for (size_t size = 0; size < self->size; size++)
		ASSERT_EQ(-EBADMSG, parse_error(self->data, size));
}

TEST_F(saved, file_with_any_byte_changed_is_refused)
{
	for (size_t i = 0; i < self->size; i++) {
		const char flip = (char)(1 << i % 8);

		self->data[i] ^= flip;
		ASSERT_EQ(-EBADMSG, parse_error(self->data, self->size));
		self->data[i] ^= flip;
	}
}

TEST_F(saved, file_stays_whole_when_the_next_save_fails)
{
	const struct rlimit small = { self->size / 2, self->size / 2 };
	const struct khprof_snapshot *later = rich_snapshot(self->run);
	const pid_t child = child_fork();
	struct command command;

	if (!child) {
		REQUIRE(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && !setrlimit(RLIMIT_FSIZE, &small));
		_exit(-khprof_save(later, "saved"));
	}
	EXPECT_EQ(EFBIG, child_wait(child));
	EXPECT_TRUE(snapshots_match(self->snapshot, snapshot_load("saved")));
	ASSERT_EQ(0, command_run(&command, "ls -A"));
	EXPECT_STREQ("saved\n", command.out);
	command_free(&command);
}

TEST_F(saved, path_in_a_missing_directory_is_enoent)
{
	EXPECT_EQ(-ENOENT, khprof_save(self->snapshot, "missing/saved"));
}

TEST(finish_saves_to_khprof_output)
{
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	enter_scratch_directory();
	ASSERT_EQ(0, setenv("KHPROF_OUTPUT", "output", 1));
	run = run_start();
	mixed_work();
	ASSERT_EQ(0, khprof_finish(run, KHPROF_STATE_FAILED));
	s = snapshot_load("output");

	EXPECT_TRUE(s->summary.row->ended);
	EXPECT_EQ(KHPROF_STATE_FAILED, s->summary.row->state);
	EXPECT_EQ(1, value_of(s, "input-units"));
	EXPECT_EQ(50, s->run.row->totals.write_chars);
}

TEST(finish_returns_the_error_of_khprof_output_and_still_ends_the_run)
{
	enter_scratch_directory();
	ASSERT_EQ(0, setenv("KHPROF_OUTPUT", "missing/output", 1));
	EXPECT_EQ(-ENOENT, khprof_finish(run_start(), KHPROF_STATE_COMPLETED));
	EXPECT_FALSE(khprof_enabled());
}

#define EXPECT_ROWS(accessor, table)                                                   \
	do {                                                                           \
		EXPECT_LT(0, s->table.count);                                          \
		for (size_t i = 0; i < s->table.count; i++)                            \
			EXPECT_EQ(&s->table.row[i], khprof_snapshot_##accessor(s, i)); \
		EXPECT_EQ(NULL, khprof_snapshot_##accessor(s, s->table.count));        \
		EXPECT_EQ(NULL, khprof_snapshot_##accessor(NULL, 0));                  \
	} while (0)

TEST(each_public_table_has_an_accessor)
{
	struct khprof_run *run = run_start_keeping(KHPROF_TIMELINE, 64, 64);
	const struct khprof_job_visit visit = khprof_job_enter(khprof_job_begin(1));
	const struct khprof_snapshot *s;

	use_every_call();
	khprof_job_leave(visit);
	/* A refused name makes sure of a gap. */
	khprof_stage_define("");
	s = rich_snapshot(run);

	EXPECT_EQ(KHPROF_STATE_SCANNING, khprof_snapshot_summary(s)->state);
	EXPECT_EQ(NULL, khprof_snapshot_summary(NULL));
	EXPECT_ROWS(identity, identity);
	EXPECT_ROWS(gap, gaps);
	EXPECT_ROWS(stage_bucket, stage_buckets);
	EXPECT_ROWS(metric_bucket, metric_buckets);
	EXPECT_ROWS(queue_bucket, queue_buckets);
	EXPECT_ROWS(path, paths);
	EXPECT_ROWS(span, spans);
	EXPECT_ROWS(link, links);
	EXPECT_ROWS(event, events);
	EXPECT_ROWS(event_total, event_totals);
	EXPECT_ROWS(route, routes);
	EXPECT_ROWS(backend, backends);
	EXPECT_ROWS(queue, queues);
	EXPECT_ROWS(cache, caches);
	EXPECT_ROWS(retry, retries);
	EXPECT_ROWS(indexed, indexed);
	EXPECT_ROWS(state, states);
	EXPECT_ROWS(state_total, state_totals);
	EXPECT_ROWS(task, tasks);
	EXPECT_ROWS(job, jobs);
	EXPECT_ROWS(job_stage, job_stages);
	EXPECT_ROWS(job_counter, job_counters);
}

TEST_HARNESS_MAIN

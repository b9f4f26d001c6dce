// SPDX-License-Identifier: GPL-2.0
/* The critical path: whose past a woken task takes over, and how far back the samples reach. */
#include "harness.h"

#define ROUNDS 20
#define MOMENTS 512
/* More than there are pasts. */
#define CROWD 300

static struct khprof_run *run;

static uint64_t run_time(void)
{
	struct khprof_snapshot *s = run_snapshot(run);
	const uint64_t ns = s->run.row->wall_ns;

	khprof_snapshot_free(s);
	return ns;
}

static uint64_t samples_between(const struct khprof_snapshot *s, uint64_t from_ns, uint64_t to_ns,
				const char *stage)
{
	uint64_t count = 0;

	for (size_t i = 0; i < s->samples.count; i++) {
		const struct khprof_sample_row *row = &s->samples.row[i];

		count += row->time_ns > from_ns && row->time_ns < to_ns &&
			 (!stage || !strcmp(row->stage, stage));
	}
	return count;
}

/* A time in which the threads were known to be in place, and that has ROUNDS samples. */
static struct {
	uint64_t from_ns, to_ns;
} stretch;

static void work_until_sampled(void)
{
	const struct khprof_snapshot *s;

	stretch.from_ns = run_time();
	do {
		spin_for(10 * MILLISECOND);
		s = run_snapshot(run);
	} while (samples_between(s, stretch.from_ns, UINT64_MAX, NULL) < ROUNDS);
	/* Sampling takes a moment, so end at the last sample that the snapshot saw whole. */
	stretch.to_ns = s->samples.row[s->samples.count - 1].time_ns;
}

/* The samples of the stretch, which must all agree. */
static const struct khprof_sample_row *in_stretch(const struct khprof_snapshot *s)
{
	const struct khprof_sample_row *row = s->samples.row;

	REQUIRE(samples_between(s, stretch.from_ns, stretch.to_ns, NULL));
	while (row->time_ns <= stretch.from_ns)
		row++;
	REQUIRE_EQ(samples_between(s, stretch.from_ns, stretch.to_ns, NULL),
		   samples_between(s, stretch.from_ns, stretch.to_ns, row->stage));
	return row;
}

static struct gate *first_gate, *middle_gate;

static void begin(void)
{
	run = run_start();
	first_gate = gate_new();
	middle_gate = gate_new();
	warm_up();
}

static void *work_for_the_chain(void *unused)
{
	name_task("worker");
	wait_until_asleep(gate_wait(middle_gate));
	wait_until_asleep(gate_wait(first_gate));
	IN_STAGE("root", work_until_sampled());
	gate_open(middle_gate);
	return NULL;
}

static void *pass_it_on(void *unused)
{
	IN_STAGE("middle", gate_stop(middle_gate));
	wait_until_asleep(getpid());
	gate_open(first_gate);
	return NULL;
}

static const struct khprof_snapshot *wait_for_a_chain(void)
{
	thread_start(work_for_the_chain, NULL);
	thread_start(pass_it_on, NULL);
	IN_STAGE("first", gate_stop(first_gate));
	return run_finish(run);
}

TEST(path_leads_through_a_chain_of_waits_to_the_thread_at_its_root)
{
	const struct khprof_sample_row *sample;

	begin();
	sample = in_stretch(wait_for_a_chain());
	EXPECT_STREQ("root", sample->stage);
	EXPECT_STREQ("worker", sample->thread);
	EXPECT_STREQ("path_test", sample->program);
}

static void *park(void *gate)
{
	gate_stop(gate);
	return NULL;
}

TEST(crowd_of_parked_threads_does_not_keep_the_workers_from_being_followed)
{
	struct gate *parked = gate_new();

	begin();
	for (int i = 0; i < CROWD; i++) {
		thread_start(park, parked);
		gate_wait(parked);
	}
	work_until_sampled();
	EXPECT_STREQ("root", in_stretch(wait_for_a_chain())->stage);
}

/* Keeps the first thread waiting for @share of the time that the run has lasted. */
static void keep_waiting(double share)
{
	wait_until_asleep(gate_wait(first_gate));
	spin_for((uint64_t)(share * (double)run_time()));
}

static void *spin_beside_and_then_longer(void *unused)
{
	KHPROF_SCOPE(khprof_stage_define("beside"));

	event_post(&middle_gate->reached);
	while (!__atomic_load_n(&stretch.to_ns, __ATOMIC_RELAXED))
		spin_for(MILLISECOND);
	keep_waiting(1);
	gate_open(first_gate);
	return NULL;
}

TEST(long_wait_takes_over_the_wakers_past_from_before_the_wait)
{
	begin();
	thread_start(spin_beside_and_then_longer, NULL);
	gate_wait(middle_gate);
	IN_STAGE("own", work_until_sampled());
	gate_stop(first_gate);
	EXPECT_STREQ("beside", in_stretch(run_finish(run))->stage);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *hold_the_mutex(void *unused)
{
	KHPROF_SCOPE(khprof_stage_define("beside"));

	pthread_mutex_lock(&mutex);
	event_post(&middle_gate->reached);
	while (!__atomic_load_n(&stretch.to_ns, __ATOMIC_RELAXED))
		spin_for(MILLISECOND);
	wait_until_asleep(getpid());
	spin_for(run_time());
	pthread_mutex_unlock(&mutex);
	return NULL;
}

TEST(lock_passes_on_only_the_time_of_the_wait_and_the_rest_is_a_rival)
{
	const struct khprof_sample_row *sample;
	const struct khprof_snapshot *s;
	uint64_t through_lock = 0;

	begin();
	thread_start(hold_the_mutex, NULL);
	gate_wait(middle_gate);
	IN_STAGE("own", work_until_sampled());
	pthread_mutex_lock(&mutex);
	s = run_finish(run);
	sample = in_stretch(s);
	EXPECT_STREQ("own", sample->stage);
	EXPECT_STREQ("beside", sample->rival_stage);
	for (size_t i = 0; i < s->samples.count; i++)
		through_lock += s->samples.row[i].lock &&
				!strcmp(s->samples.row[i].stage, "beside");
	EXPECT_LE(1, through_lock);
}

static void *beat(void *unused)
{
	KHPROF_SCOPE(khprof_stage_define("beat"));

	event_post(&middle_gate->reached);
	for (;;)
		sleep_for(20 * MILLISECOND);
	return NULL;
}

TEST(parent_takes_over_the_past_of_the_thread_that_ended_its_child)
{
	void *shared = shared_memory(sizeof(stretch));
	pid_t child;

	begin();
	child = child_fork();
	if (!child) {
		/* Of so many, one is likely to be the last to exit. */
		for (int i = 0; i < ROUNDS; i++)
			thread_start(beat, NULL);
		/* One that is still setting itself up can hold a lock that a snapshot waits for. */
		for (int i = 0; i < ROUNDS; i++)
			event_wait(&middle_gate->reached);
		wait_until_asleep(getppid());
		IN_STAGE("root", work_until_sampled());
		memcpy(shared, &stretch, sizeof(stretch));
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	memcpy(&stretch, shared, sizeof(stretch));
	EXPECT_STREQ("root", in_stretch(run_finish(run))->stage);
}

static void *work_alone(void *unused)
{
	wait_until_asleep(gate_wait(first_gate));
	IN_STAGE("alone", work_until_sampled());
	_exit(in_stretch(run_snapshot(run))->unawaited &&
			      !strcmp(in_stretch(run_snapshot(run))->stage, "alone") ?
		      0 :
		      1);
}

TEST(first_thread_that_is_never_woken_gives_way_to_the_work_of_others)
{
	const pid_t child = child_fork();

	if (!child) {
		begin();
		thread_start(work_alone, NULL);
		gate_stop(first_gate);
	}
	EXPECT_EQ(0, child_wait(child));
}

TEST(samples_stay_bounded_and_spread_over_the_whole_run)
{
	const struct khprof_snapshot *full, *later;
	uint64_t early;

	run = run_start();
	while ((full = run_snapshot(run))->samples.count < MOMENTS)
		sleep_for(100 * MILLISECOND);
	/* A snapshot leaves out a sample that came while it was being taken. */
	do {
		sleep_for(100 * MILLISECOND);
		later = run_snapshot(run);
	} while (samples_between(later, full->run.row->wall_ns, UINT64_MAX, NULL) < MOMENTS / 2 ||
		 later->samples.count < MOMENTS);
	EXPECT_EQ(MOMENTS, later->samples.count);
	EXPECT_EQ(full->samples.row[0].time_ns, later->samples.row[0].time_ns);
	early = samples_between(later, 0, full->run.row->wall_ns / 2, NULL);
	EXPECT_LE(MOMENTS / 32, early);
}

TEST_HARNESS_MAIN

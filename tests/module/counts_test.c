// SPDX-License-Identifier: GPL-2.0
/* The module's counts against the kernel's own. */
#include <fcntl.h>
#include <sched.h>

#include "harness.h"

#define RUSAGE_FIELDS (SWITCH_FIELDS | FAULT_FIELDS | FIELD(read_bytes) | FIELD(write_bytes))
#define ROUND_TRIPS 3000

/* Moves every count, those of storage included. */
static void do_everything(void)
{
	static const char block[16 * PAGE_BYTES];
	const int fd = open("/disk", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	const char *mapping;

	REQUIRE(fd >= 0);
	REQUIRE_EQ(sizeof(block), write(fd, block, sizeof(block)));
	REQUIRE_EQ(0, fsync(fd));
	evict_pages(fd, sizeof(block) / PAGE_BYTES);
	mapping = mmap(NULL, sizeof(block), PROT_READ, MAP_SHARED, fd, 0);
	REQUIRE(mapping != MAP_FAILED);
	REQUIRE_EQ(0, *mapping);
	munmap((void *)mapping, sizeof(block));
	REQUIRE_EQ(sizeof(block), write(fd, block, sizeof(block)));
	REQUIRE_EQ(0, ftruncate(fd, 0));
	close(fd);
	for (int i = 0; i < 3 * GUEST_CPUS; i++) {
		pin_to_cpu(i % GUEST_CPUS);
		take_faults(20);
		populate_pages(10);
		read_zeros(10, 33);
		take_sleeps(2);
	}
}

static void yield_as_rival(void)
{
	name_task("rival");
	sched_yield();
}

static void yield_until_preempted(void)
{
	const uint64_t before = figures_from_rusage().involuntary_switches;
	struct crowd *rival = crowd_start(1, yield_as_rival);

	while (figures_from_rusage().involuntary_switches < before + 5)
		sched_yield();
	crowd_stop(rival);
}

TEST(stage_equals_rusage_over_the_same_window)
{
	struct khprof_run *run = run_start();
	const khprof_stage_t stage = khprof_stage_define("measured");
	struct khprof_kernel outer, inner, before, counted;
	const struct khprof_snapshot *s;

	khprof_span_end(khprof_span_begin(stage));
	/*
	 * The windows just inside and outside the span differ if a switch falls between them, or if
	 * an edge is the first to touch a page of the region.
	 */
	do {
		struct khprof_kernel at[4];
		struct khprof_span span;

		before = *kernel_of(run_snapshot(run), "measured");
		warm_up();
		at[0] = figures_from_rusage();
		span = khprof_span_begin(stage);
		at[1] = figures_from_rusage();
		do_everything();
		yield_until_preempted();
		at[2] = figures_from_rusage();
		khprof_span_end(span);
		at[3] = figures_from_rusage();
		outer = figures_since(&at[0], &at[3]);
		inner = figures_since(&at[1], &at[2]);
	} while (memcmp(&outer, &inner, sizeof(outer)) != 0);
	s = run_finish(run);
	counted = figures_since(&before, kernel_of(s, "measured"));

	EXPECT_GT(inner.major_faults, 0);
	EXPECT_TRUE(figures_match(&inner, &counted, RUSAGE_FIELDS));
	EXPECT_TRUE(adds_up(s));
}

static void *work_between_stops(void *gate)
{
	name_task("worker");
	for (int i = 0; i < 2; i++) {
		IN_STAGE("work", do_everything());
		yield_until_preempted();
		gate_stop(gate);
	}
	return NULL;
}

FIXTURE_AT_EACH_DETAIL(level);

TEST_F(level, new_thread_equals_procfs)
{
	struct khprof_run *run = run_start_at(variant->detail);
	struct gate *gate = gate_new();
	struct khprof_kernel own;

	thread_start(work_between_stops, gate);
	own = figures_from_proc(getpid(), gate_wait(gate));

	EXPECT_GE(own.migrations, 11);
	EXPECT_GT(own.read_bytes, 0);
	EXPECT_GT(own.cancelled_write_bytes, 0);
	EXPECT_TRUE(
		figures_match(&own, &task_of(run_snapshot(run), "worker")->kernel, COUNT_FIELDS));
}

TEST_F(level, existing_thread_equals_procfs_since_the_start)
{
	struct gate *gate = gate_new();
	struct khprof_kernel before, own;
	struct khprof_run *run;

	thread_start(work_between_stops, gate);
	before = figures_from_proc(getpid(), gate_wait(gate));
	run = run_start_at(variant->detail);
	gate_open(gate);
	own = figures_from_proc(getpid(), gate_wait(gate));
	own = figures_since(&before, &own);

	EXPECT_TRUE(figures_match(&own, &task_of(run_finish(run), "worker")->kernel, COUNT_FIELDS));
}

static void work_as_a_process(struct khprof_run *run, struct gate *gate)
{
	for (int i = 0; i < 2; i++) {
		IN_STAGE("work", do_everything());
		gate_stop(gate);
	}
}

TEST(totals_between_two_snapshots_equal_procfs)
{
	const struct child_run child = child_run_start(0, work_as_a_process);
	struct khprof_kernel own[2], totals[2];

	for (int i = 0; i < 2; i++) {
		own[i] = figures_from_proc(child.pid, gate_wait(child.gate));
		totals[i] = run_read(child.id)->run.row->totals;
		gate_open(child.gate);
	}
	ASSERT_EQ(0, child_wait(child.pid));
	own[1] = figures_since(&own[0], &own[1]);
	totals[1] = figures_since(&totals[0], &totals[1]);
	EXPECT_TRUE(figures_match(&own[1], &totals[1], COUNT_FIELDS));
}

static const struct khprof_kernel *cpu_row(const struct khprof_snapshot *s, uint64_t cpu)
{
	for (size_t i = 0; i < s->cpus.count; i++)
		if (s->cpus.row[i].cpu == cpu)
			return &s->cpus.row[i].kernel;
	FAIL("CPU %d has no row", (int)cpu);
}

TEST(each_cpu_gets_the_io_done_on_it)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	for (int cpu = 0; cpu < GUEST_CPUS; cpu++) {
		pin_to_cpu(cpu);
		write_nowhere(cpu + 1, 10);
	}
	s = run_finish(run);
	for (int cpu = 0; cpu < GUEST_CPUS; cpu++)
		EXPECT_EQ((cpu + 1) * 10, cpu_row(s, cpu)->write_chars);
}

static void hop(int times)
{
	for (int i = 1; i <= times; i++)
		pin_to_cpu(i % GUEST_CPUS);
}

TEST(stage_that_migrates_gets_the_migrations)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	pin_to_cpu(0);
	IN_STAGE("hop", hop(25));
	IN_STAGE("stay", take_sleeps(5));
	s = run_finish(run);
	EXPECT_EQ(25, kernel_of(s, "hop")->migrations);
	EXPECT_EQ(0, kernel_of(s, "stay")->migrations);
}

struct player {
	const char *name;
	int cpu;
	int in, out;
	struct gate *gate;
	uint64_t sleeps;
	uint64_t inner_ns, outer_ns;
};

static void *play(void *arg)
{
	struct player *player = arg;
	const khprof_stage_t stage = khprof_stage_define(player->name);
	struct khprof_span span;
	uint64_t at[3], sleeps;
	char ball = 0;

	name_task(player->name);
	pin_to_cpu(player->cpu);
	gate_stop(player->gate);
	at[0] = now_ns();
	span = khprof_span_begin(stage);
	at[1] = now_ns();
	sleeps = figures_from_rusage().voluntary_switches;
	for (int i = 0; i < ROUND_TRIPS; i++) {
		REQUIRE_EQ(1, read(player->in, &ball, 1));
		REQUIRE_EQ(1, write(player->out, &ball, 1));
	}
	sleeps = figures_from_rusage().voluntary_switches - sleeps;
	at[2] = now_ns();
	khprof_span_end(span);
	player->outer_ns = now_ns() - at[0];
	player->inner_ns = at[2] - at[1];
	player->sleeps = sleeps;
	IN_STAGE("afterwards", spin_for(5 * MILLISECOND));
	gate_stop(player->gate);
	return NULL;
}

/* Here a wake-up often begins before the sleeper has left its CPU. */
TEST(cross_cpu_ping_pong_stays_exact)
{
	struct player players[] = { { "ping", 1 }, { "pong", 2 } };
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	struct khprof_kernel own[2];

	for (int i = 0; i < 2; i++) {
		int ends[2];

		ASSERT_EQ(0, pipe(ends));
		players[i].in = ends[0];
		players[!i].out = ends[1];
		players[i].gate = gate_new();
	}
	for (int i = 0; i < 2; i++) {
		thread_start(play, &players[i]);
		gate_wait(players[i].gate);
	}
	warm_up();
	ASSERT_EQ(1, write(players[1].out, "", 1));
	for (int i = 0; i < 2; i++)
		gate_open(players[i].gate);
	for (int i = 0; i < 2; i++)
		own[i] = figures_from_proc(getpid(), gate_wait(players[i].gate));
	s = run_finish(run);

	for (int i = 0; i < 2; i++) {
		const struct player *player = &players[i];
		const struct khprof_kernel *stage = kernel_of(s, player->name);

		EXPECT_TRUE(
			figures_match(&own[i], &task_of(s, player->name)->kernel, COUNT_FIELDS));
		EXPECT_EQ(player->sleeps, stage->voluntary_switches);
		EXPECT_EQ(ROUND_TRIPS, stage->read_syscalls);
		EXPECT_GT(stage->sleep_ns, 0);
		EXPECT_GT(stage->runqueue_ns, 0);
		EXPECT_EQ(0, stage->io_wait_ns);
		EXPECT_EQ(stage_of(s, player->name)->total_ns, four_times(stage));
		EXPECT_BETWEEN(AT_LEAST(player->inner_ns), four_times(stage),
			       AT_MOST(player->outer_ns));
	}
	EXPECT_EQ(0, kernel_of(s, "afterwards")->sleep_ns);
	EXPECT_TRUE(adds_up(s));
}

TEST_HARNESS_MAIN

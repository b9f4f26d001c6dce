// SPDX-License-Identifier: GPL-2.0
/* Weeks in a daemon, hurried: memory stays flat and the totals stay exact. */
#include <fcntl.h>
#include <inttypes.h>

#include "harness.h"
#include "machine.h"

#define MIB (1024 * 1024ULL)

static int sink;

static void *short_life(void *name)
{
	name_task(name);
	REQUIRE_EQ(3, write(sink, "abc", 3));
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	return NULL;
}

/* Each thread comes with ten transitions. */
static void live_through(struct khprof_run *run, uint64_t threads)
{
	static char names[2][8] = { "even", "odd" };

	for (uint64_t i = 0; i < threads; i++) {
		REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_ACQUIRING));
		thread_join(thread_start(short_life, names[i % 2]));
		for (int j = 0; j < 9; j++)
			REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING + j % 3));
	}
}

static const struct khprof_state_total_row *total_of(const struct khprof_snapshot *s,
						     enum khprof_state state)
{
	for (size_t i = 0; i < s->state_totals.count; i++) {
		if (s->state_totals.row[i].state == state)
			return &s->state_totals.row[i];
	}
	FAIL("no total for state %d", state);
}

/* Dead threads stay charged until a grace period has passed. A leak stays for good. */
static uint64_t bytes_once_below(uint64_t limit)
{
	for (int tries = 0; tries < 600 && cgroup_bytes("endurance") > limit; tries++)
		sleep_for(100 * MILLISECOND);
	return cgroup_bytes("endurance");
}

TEST(million_transitions_and_hundred_thousand_threads)
{
	const uint64_t threads = repeats(100000);
	const struct khprof_options options = { .size = sizeof(options),
						.flags = KHPROF_REQUIRE_MODULE,
						.max_tasks = repeats(4096) };
	uint64_t early, late, in_rows = 0, wall_ns = 0, cpu_ns = 0;
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	/* One CPU spares the emulator most of the work. */
	pin_to_cpu(0);
	cgroup_enter("endurance", "max");
	sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
	ASSERT_EQ(0, khprof_start(&options, &run));
	live_through(run, threads / 10);
	early = cgroup_bytes("endurance");
	live_through(run, threads - threads / 10);
	late = bytes_once_below(early + 2 * MIB);
	s = run_finish(run);

	/* A leak of 24 bytes a thread would show. */
	TH_LOG("charged: %" PRIu64 " KiB early, %" PRIu64 " KiB late", early / 1024, late / 1024);
	EXPECT_LE(late, early + 2 * MIB);
	EXPECT_EQ(threads + 1, s->run.row->task_count);
	EXPECT_EQ(threads, value_of(s, "input-units"));
	EXPECT_EQ(3 * threads, total_of(s, KHPROF_STATE_ACQUIRING)->kernel.write_chars);
	EXPECT_EQ(threads, total_of(s, KHPROF_STATE_ACQUIRING)->count);
	EXPECT_EQ(3 * threads, total_of(s, KHPROF_STATE_VERIFYING)->count);
	EXPECT_EQ(options.max_tasks + 2, s->tasks.count);
	for (size_t i = 0; i < s->tasks.count; i++) {
		const struct khprof_task_row *task = &s->tasks.row[i];

		if (!strcmp(task->name, "odd")) {
			in_rows += task->folded ? task->folded : 1;
			EXPECT_EQ(task->folded ? task->folded : 1, task->kernel.write_syscalls);
		}
	}
	EXPECT_EQ(threads / 2, in_rows);
	ASSERT_EQ(256, s->states.count);
	EXPECT_EQ(10 * threads + 1 - 256, gap_of(s, "state-rows")->count);
	EXPECT_EQ(s->run.row->wall_ns, s->states.row[255].start_ns + s->states.row[255].wall_ns);
	for (size_t i = 0; i < s->state_totals.count; i++) {
		wall_ns += s->state_totals.row[i].wall_ns;
		cpu_ns += s->state_totals.row[i].kernel.cpu_ns;
	}
	EXPECT_EQ(s->run.row->wall_ns, wall_ns);
	EXPECT_EQ(s->run.row->totals.cpu_ns, cpu_ns);
	EXPECT_TRUE(adds_up(s));
}

TEST(third_of_four_threads_execs_a_thousand_times)
{
	const uint64_t execs = repeats(1000);
	const struct khprof_snapshot *s;
	uint64_t *id = shared_memory(sizeof(*id));
	const pid_t child = child_fork();
	char count[24];

	if (!child) {
		/* A slot leaked in even a few rounds would use these up. */
		const struct khprof_options options = { .size = sizeof(options), .max_tasks = 16 };
		struct khprof_run *run;

		REQUIRE_EQ(0, khprof_start(&options, &run));
		*id = run_id(run);
		snprintf(count, sizeof(count), "%" PRIu64, execs);
		execlp("exec_chain", "exec_chain", count, NULL);
		FAIL("cannot run exec_chain");
	}
	ASSERT_EQ(0, child_wait(child));
	s = run_read(*id);

	EXPECT_EQ(1 + 3 * execs, s->run.row->task_count);
	EXPECT_FALSE(has_gap(s, "tasks") || has_gap(s, "outliving-tasks"));
	EXPECT_EQ(0, s->summary.row->exit_code);
	EXPECT_EQ(child, s->summary.row->pid);
	for (size_t i = 0; i < s->tasks.count; i++)
		EXPECT_TRUE(s->tasks.row[i].folded || s->tasks.row[i].pid == (uint64_t)child);
	EXPECT_EQ(execs, s->run.row->totals.write_syscalls);
	EXPECT_GE(s->run.row->totals.cpu_ns, AT_LEAST(execs * MILLISECOND));
	EXPECT_TRUE(adds_up(s));
}

TEST_HARNESS_MAIN

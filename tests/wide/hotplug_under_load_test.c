// SPDX-License-Identifier: GPL-2.0
/* 4 CPUs of 64 possible. The one that comes and goes has the highest id. */
#include <sched.h>

#include "device.h"
#include "harness.h"
#include "machine.h"

#define WORKERS 6
#define HIGHEST 63
#define ONLINE(cpu) "/sys/devices/system/cpu/cpu" #cpu "/online"

FIXTURE_AT_EACH_DETAIL(level);

static khprof_stage_t few, many, reading;
static uint64_t rounds, rounds_on_highest;
static bool stop;
static sem_t *warm, *go;

/* No system call comes between the first two stages. */
static void one_round(void)
{
	char *pages = mmap(NULL, 8 * PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(pages != MAP_FAILED);
	for (int i = 0; i < 8; i++) {
		KHPROF_SCOPE(i % 4 ? many : few);

		__atomic_store_n(pages + i * PAGE_BYTES, 1, __ATOMIC_RELAXED);
	}
	{
		KHPROF_SCOPE(reading);

		read_zeros(2, 50);
	}
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	REQUIRE_EQ(0, munmap(pages, 8 * PAGE_BYTES));
}

static void *work(void *seeks_highest)
{
	cpu_set_t highest;

	CPU_ZERO(&highest);
	CPU_SET(HIGHEST, &highest);
	/* Faults in this thread's stack, and gives it its slot. */
	IN_STAGE("warm-up", read_zeros(1, 1));
	event_post(warm);
	event_wait(go);
	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
		/* The move fails while the CPU is away, and succeeds as soon as it is back. */
		if (seeks_highest)
			sched_setaffinity(0, sizeof(highest), &highest);
		one_round();
		__atomic_fetch_add(&rounds, 1, __ATOMIC_RELAXED);
		if (sched_getcpu() == HIGHEST)
			__atomic_fetch_add(&rounds_on_highest, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void await_work_on_highest(void)
{
	const uint64_t enough = __atomic_load_n(&rounds_on_highest, __ATOMIC_RELAXED) + 20;

	while (__atomic_load_n(&rounds_on_highest, __ATOMIC_RELAXED) < enough)
		sleep_for(MILLISECOND);
}

TEST_F(level, each_stage_stays_exact)
{
	const bool io = variant->detail == KHPROF_DETAIL_IO;
	const struct khprof_snapshot *s;
	pthread_t workers[WORKERS];
	struct khprof_run *run;

	ASSERT_STREQ("0-63", setting_read("/sys/devices/system/cpu/possible"));
	setting_write(ONLINE(3), "0");
	setting_write(ONLINE(63), "1");
	few = khprof_stage_define("few");
	many = khprof_stage_define("many");
	reading = khprof_stage_define("reading");
	warm = event_new();
	go = event_new();
	run = run_start_at(variant->detail);
	EXPECT_EQ(64, device_layout(device_bind(KHPROF_OPEN_JOIN, 0)).cpus.count);
	for (int i = 0; i < WORKERS; i++) {
		workers[i] = thread_start(work, i < 2 ? &workers[i] : NULL);
		event_wait(warm);
	}
	warm_up();
	for (int i = 0; i < WORKERS; i++)
		event_post(go);
	for (int i = 0; i < (on_debug_kernel() ? 2 : 8); i++) {
		await_work_on_highest();
		setting_write(ONLINE(63), "0");
		khprof_snapshot_free(run_snapshot(run));
		setting_write(ONLINE(63), "1");
	}
	await_work_on_highest();
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	for (int i = 0; i < WORKERS; i++)
		thread_join(workers[i]);
	s = run_finish(run);

	EXPECT_EQ(rounds, value_of(s, "input-units"));
	EXPECT_EQ(2 * rounds, stage_of(s, "few")->calls);
	EXPECT_EQ(2 * rounds, kernel_of(s, "few")->minor_faults);
	EXPECT_EQ(6 * rounds, kernel_of(s, "many")->minor_faults);
	EXPECT_EQ(0, kernel_of(s, "reading")->minor_faults);
	EXPECT_EQ(io ? 100 * rounds : KHPROF_UNKNOWN, kernel_of(s, "reading")->read_chars);
	EXPECT_EQ(HIGHEST, s->cpus.row[s->cpus.count - 1].cpu);
	EXPECT_TRUE(adds_up(s));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/*
 * A run whose rates are known, for the tests of top. It prints its id once all
 * is going, and exits with code 3 when its input ends. The spinner sleeps
 * unless there is an argument, because it slows an emulated guest down.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "khprof.h"

#define TICKS_PER_SECOND 50
#define BYTES_PER_TICK 2048
#define IDLERS 30
#define WIDE_NAME "\xe6\x97\xa5\xe6\x9c\xac\xe8\xaa\x9e"

static pthread_barrier_t going;
static int spinning;

static void begin(const char *thread, const char *stage)
{
	prctl(PR_SET_NAME, thread);
	khprof_span_begin(khprof_stage_define(stage));
	pthread_barrier_wait(&going);
}

static void *spin(void *unused)
{
	begin("spinner", "spin");
	while (spinning && khprof_enabled())
		;
	pause();
	return NULL;
}

/* By the absolute clock, so that it catches up after a delay. */
static void *tick(void *unused)
{
	const khprof_stage_t stage = khprof_stage_define("tick");
	const int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	char block[BYTES_PER_TICK];
	struct timespec due;

	begin("ticker", "pace");
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (;;) {
		due.tv_nsec += 1000000000 / TICKS_PER_SECOND;
		due.tv_sec += due.tv_nsec / 1000000000;
		due.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		KHPROF_SCOPE(stage);
		if (read(zeros, block, sizeof(block)) != sizeof(block))
			err(1, "read");
	}
}

static void *idle(void *unused)
{
	static int started;
	char name[16];

	snprintf(name, sizeof(name), "idler-%d", __atomic_add_fetch(&started, 1, __ATOMIC_RELAXED));
	begin(name, "idle");
	pause();
	return NULL;
}

static void *be_odd(void *unused)
{
	begin("\x1b[2J\n\xff\xe2\x82", WIDE_NAME);
	pause();
	return NULL;
}

static void start(void *(*body)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, NULL))
		errx(1, "cannot start a thread");
}

int main(int argc, char **argv)
{
	const struct khprof_options options = { sizeof(options), KHPROF_REQUIRE_MODULE,
						KHPROF_DETAIL_IO };
	struct khprof_snapshot *snapshot;
	struct khprof_run *run;

	if (khprof_start(&options, &run) || khprof_transition(run, KHPROF_STATE_SCANNING))
		errx(1, "cannot start a run");
	/* A burst that ends before anyone looks: it is in the run's figures, but no interval's. */
	for (int i = 0; i < 1000; i++)
		khprof_span_end(khprof_span_begin(khprof_stage_define("burst")));

	spinning = argc > 1;
	pthread_barrier_init(&going, NULL, IDLERS + 4);
	for (int i = 0; i < IDLERS; i++)
		start(idle);
	start(be_odd);
	start(tick);
	start(spin);
	pthread_barrier_wait(&going);

	if (khprof_snapshot_take(run, &snapshot))
		errx(1, "cannot take a snapshot");
	printf("%012" PRIx64 "\n", khprof_snapshot_run(snapshot)->id);
	fflush(stdout);
	while (getchar() != EOF)
		;
	_exit(3);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: brief_tasks threads|processes
 *
 * Does four fifths of its work in tasks that each end before a sample at 400 Hz is due.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TASKS 160
#define TASK_NS 1500000ULL

static uint64_t cpu_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Mostly in user code, which is all that an ordinary user's samples see. */
static inline __attribute__((always_inline)) void compute(uint64_t ns)
{
	for (const uint64_t end_ns = cpu_time_ns() + ns; cpu_time_ns() < end_ns;) {
		for (volatile int i = 0; i < 10000; i++)
			;
	}
}

static __attribute__((noinline)) void *work_briefly(void *unused)
{
	compute(TASK_NS);
	return unused;
}

static __attribute__((noinline)) void work_steadily(void)
{
	compute(TASKS * TASK_NS / 4);
}

static int in_thread(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, work_briefly, NULL) || pthread_join(thread, NULL);
}

static int in_process(void)
{
	const pid_t child = fork();

	if (!child)
		_exit(work_briefly(NULL) != NULL);
	return child < 0 || waitpid(child, NULL, 0) != child;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < TASKS; i++) {
		if (argc != 2 || (strcmp(argv[1], "threads") != 0 ? in_process() : in_thread()))
			return EXIT_FAILURE;
	}
	work_steadily();
	return EXIT_SUCCESS;
}

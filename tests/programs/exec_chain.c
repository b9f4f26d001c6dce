// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: exec_chain COUNT
 *
 * The third of four threads computes for 1 ms, writes once, and runs this
 * program again, COUNT times over.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_barrier_t all_four;
static long left;

static void *idle(void *unused)
{
	pthread_barrier_wait(&all_four);
	for (;;)
		pause();
	return NULL;
}

static void *replace_program(void *unused)
{
	struct timespec used;
	char count[24];

	pthread_barrier_wait(&all_four);
	while (!clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) && !used.tv_sec &&
	       used.tv_nsec < 1000000)
		;
	if (write(open("/dev/null", O_WRONLY | O_CLOEXEC), "x", 1) != 1)
		err(1, "write");
	snprintf(count, sizeof(count), "%ld", left - 1);
	execl("/proc/self/exe", "exec_chain", count, NULL);
	err(1, "exec");
}

int main(int argc, char **argv)
{
	pthread_t thread;

	left = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	if (left <= 0)
		return 0;
	pthread_barrier_init(&all_four, NULL, 4);
	for (int i = 2; i <= 4; i++) {
		if (pthread_create(&thread, NULL, i == 3 ? replace_program : idle, NULL))
			errx(1, "cannot start a thread");
	}
	idle(NULL);
}

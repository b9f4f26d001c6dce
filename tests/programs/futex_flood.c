// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: futex_flood SLEEPS
 *
 * With its parent stopped, sleeps at least that often on futexes, each time on another.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_uint *words;
static long sleeps;

/* The waker shares the sleeper's CPU at a lower priority, so it runs only during the sleeps. */
static void *wake_each(void *unused)
{
	for (long i = 0; i < sleeps; i++) {
		while (syscall(SYS_futex, &words[i], FUTEX_WAKE_PRIVATE, 1) != 1)
			sched_yield();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t waker;
	cpu_set_t cpus;

	sleeps = argc == 2 ? strtol(argv[1], NULL, 10) : 1;
	words = calloc((size_t)sleeps, sizeof(*words));
	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	if (!words || sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) ||
	    pthread_create(&waker, NULL, wake_each, NULL) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 2 }))
		return 2;
	kill(getppid(), SIGSTOP);
	for (long i = 0; i < sleeps; i++)
		syscall(SYS_futex, &words[i], FUTEX_WAIT_PRIVATE, 0, NULL);
	pthread_join(waker, NULL);
	return kill(getppid(), SIGCONT);
}

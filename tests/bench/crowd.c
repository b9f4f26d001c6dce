// SPDX-License-Identifier: GPL-2.0
/* Threads that are merely alive. */
#include <pthread.h>

#include "bench.h"

#define STACK_SIZE 65536

static pthread_barrier_t barrier;
static pthread_t *threads;
static size_t thread_count;
static void (*task)(void);

static void *stand_by(void *unused)
{
	for (;;) {
		pthread_barrier_wait(&barrier);
		if (!task)
			return NULL;
		task();
		pthread_barrier_wait(&barrier);
	}
}

static void nothing(void)
{
}

void crowd_gather(size_t count)
{
	pthread_attr_t attributes;

	threads = calloc(count + 1, sizeof(*threads));
	must(threads, "allocate");
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_barrier_init(&barrier, NULL, (unsigned int)count + 1);
	for (thread_count = 0; thread_count < count; thread_count++)
		must_be_zero(-pthread_create(&threads[thread_count], &attributes, stand_by, NULL),
			     "start a thread");
	pthread_attr_destroy(&attributes);
	crowd_do(nothing);
}

void crowd_do(void (*each)(void))
{
	task = each;
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
}

void crowd_dismiss(void)
{
	task = NULL;
	pthread_barrier_wait(&barrier);
	while (thread_count)
		pthread_join(threads[--thread_count], NULL);
	pthread_barrier_destroy(&barrier);
	free(threads);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Work of one kind, threads and decoys, for the programs that have a bottleneck planted. */
#ifndef KHPROF_TESTS_BOTTLENECK_H
#define KHPROF_TESTS_BOTTLENECK_H

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "khprof.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MILLISECOND 1000000L
#define PAGE 4096
#define WORKERS 3
#define PARKED 3

/* Defining a stage takes a lock, so it is done once for each use. */
#define IN_STAGE(name, work)                               \
	do {                                               \
		static _Atomic khprof_stage_t stage;       \
		static atomic_bool defined;                \
                                                           \
		if (!defined)                              \
			stage = khprof_stage_define(name); \
		defined = true;                            \
		KHPROF_SCOPE(stage);                       \
		work;                                      \
	} while (0)

static inline void check(bool succeeded, const char *what)
{
	if (!succeeded) {
		perror(what);
		exit(1);
	}
}

static inline long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

/* Batches grow until reading the clock is a small part of them, at any speed of machine. */
static inline void repeat_for(long ns, clockid_t clock, void (*action)(void))
{
	long now = read_clock(clock);

	for (long end = now + ns, batch = 1; now < end;) {
		const long before = now;

		for (long i = 0; i < batch; i++)
			action();
		now = read_clock(clock);
		if (now - before < ns / 16)
			batch *= 4;
	}
}

static inline void add_numbers(void)
{
	for (volatile int i = 0; i < 2000; i++)
		;
}

static inline void compute(long ns)
{
	repeat_for(ns, CLOCK_THREAD_CPUTIME_ID, add_numbers);
}

static inline void ask_kernel(void)
{
	check(!access("/dev/null", F_OK), "access");
}

static inline void make_calls(long ns)
{
	repeat_for(ns, CLOCK_THREAD_CPUTIME_ID, ask_kernel);
}

/* The mapping stays, since threads that map and unmap would also wait for each other's lock. */
static inline void touch_new_pages(void)
{
	const size_t size = 32UL * PAGE;
	static __thread volatile char *pages;

	if (!pages)
		pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
	check(pages != MAP_FAILED, "mmap");
	for (size_t at = 0; at < size; at += PAGE)
		pages[at] = 1;
	check(!madvise((void *)pages, size, MADV_DONTNEED), "madvise");
}

static inline void take_faults(long ns)
{
	repeat_for(ns, CLOCK_THREAD_CPUTIME_ID, touch_new_pages);
}

static inline void sync_a_page(void)
{
	static const char page[PAGE] = { 1 };
	static __thread int fd;

	if (!fd)
		fd = open(".", O_TMPFILE | O_WRONLY, 0600);
	check(fd > 0 && write(fd, page, PAGE) == PAGE && !fsync(fd), "writing a file");
}

static inline void write_through(long ns)
{
	repeat_for(ns, CLOCK_MONOTONIC, sync_a_page);
}

static inline void doze(long ns)
{
	usleep(ns / 1000);
}

static inline void start_threads(pthread_t *threads, long count, void *(*body)(void *))
{
	static long numbers[] = { 0, 1, 2 };

	for (long i = 0; i < count; i++)
		check(!pthread_create(&threads[i], NULL, body, &numbers[i]), "pthread_create");
}

static inline void join_threads(const pthread_t *threads, long count)
{
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static inline void run_workers(void *(*body)(void *))
{
	pthread_t workers[WORKERS];

	start_threads(workers, WORKERS, body);
	IN_STAGE("wait", join_threads(workers, WORKERS));
}

/* The decoys last until the end of a pipe is closed. */
static int stop[2];
static atomic_bool stopping;

static inline void *park(void *unused)
{
	char nothing;

	IN_STAGE("parked", check(!read(stop[0], &nothing, 1), "read"));
	return NULL;
}

static inline void *chatter(void *unused)
{
	while (!stopping) {
		for (int i = 0; i < 50; i++)
			IN_STAGE("chatty", (void)0);
		IN_STAGE("chatty", doze(4 * MILLISECOND));
	}
	return NULL;
}

static inline void *beat(void *unused)
{
	while (!stopping)
		IN_STAGE("heartbeat", doze(20 * MILLISECOND));
	return NULL;
}

static inline void run_beside_decoys(void (*shape)(void))
{
	pthread_t decoys[PARKED + 2];
	struct khprof_run *run;

	check(!khprof_start(NULL, &run), "khprof_start");
	khprof_transition(run, KHPROF_STATE_SCANNING);
	check(!pipe(stop), "pipe");
	start_threads(decoys, PARKED, park);
	start_threads(&decoys[PARKED], 1, chatter);
	start_threads(&decoys[PARKED + 1], 1, beat);
	shape();
	stopping = true;
	close(stop[1]);
	join_threads(decoys, COUNT_OF(decoys));
	khprof_finish(run, KHPROF_STATE_COMPLETED);
}

#endif /* KHPROF_TESTS_BOTTLENECK_H */

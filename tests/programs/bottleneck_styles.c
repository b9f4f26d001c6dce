// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: bottleneck_styles [KIND STYLE MILLISECONDS]
 *
 * Like bottleneck.c, with other ways to lock, wait and share work. Without
 * arguments it lists its kinds and styles.
 */
#include <semaphore.h>
#include <sys/wait.h>

#include "bottleneck.h"

#define STEPS 8

static long step_ns;
static void (*step)(long worker, int round);
static atomic_int finished;
static sem_t turn;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;

static void *take_steps(void *number)
{
	for (int round = 0; round < STEPS; round++)
		step(*(long *)number, round);
	finished++;
	return NULL;
}

static void joined(void)
{
	run_workers(take_steps);
}

static void polled(void)
{
	pthread_t workers[WORKERS];

	start_threads(workers, WORKERS, take_steps);
	while (finished < WORKERS)
		IN_STAGE("poll", doze(5 * MILLISECOND));
	join_threads(workers, WORKERS);
}

static void forked(void)
{
	for (long worker = 0; worker < WORKERS; worker++) {
		if (!fork()) {
			take_steps(&worker);
			_exit(0);
		}
	}
	for (int i = 0; i < WORKERS; i++)
		IN_STAGE("wait", wait(NULL));
}

/* The first thread takes the steps, and feeds processes through a pipe. */
static void piped(void)
{
	int ends[2];
	char item = 0;

	check(!pipe(ends), "pipe");
	for (int i = 0; i < WORKERS; i++) {
		if (fork())
			continue;
		close(ends[1]);
		while (read(ends[0], &item, 1) == 1)
			IN_STAGE("consume", compute(step_ns / 2));
		_exit(0);
	}
	for (int round = 0; round < STEPS; round++) {
		step(0, round);
		check(write(ends[1], &item, 1) == 1, "write");
	}
	close(ends[1]);
	while (wait(NULL) > 0)
		;
}

static void just_compute(long worker, int round)
{
	IN_STAGE("planted", compute(step_ns));
}

static void just_sleep(long worker, int round)
{
	IN_STAGE("planted", doze(step_ns));
}

static void just_sync(long worker, int round)
{
	IN_STAGE("planted", write_through(step_ns));
}

static void ask_parent(void)
{
	getppid();
}

static void cheapest_calls(long worker, int round)
{
	IN_STAGE("planted", repeat_for(step_ns, CLOCK_THREAD_CPUTIME_ID, ask_parent));
}

static void map_filled_pages(void)
{
	const size_t size = 64UL * PAGE;

	munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
	       size);
}

static void populate(long worker, int round)
{
	IN_STAGE("planted", repeat_for(step_ns, CLOCK_THREAD_CPUTIME_ID, map_filled_pages));
}

static void under_semaphore(long worker, int round)
{
	IN_STAGE("planted", (sem_wait(&turn), compute(step_ns / WORKERS), sem_post(&turn)));
}

static void semaphore_outside(long worker, int round)
{
	sem_wait(&turn);
	IN_STAGE("planted", compute(step_ns / WORKERS));
	sem_post(&turn);
}

static void under_rwlock(long worker, int round)
{
	KHPROF_SCOPE(khprof_stage_define("planted"));

	pthread_rwlock_wrlock(&rwlock);
	compute(step_ns / WORKERS);
	pthread_rwlock_unlock(&rwlock);
}

static void sleep_with_mutex_outside(long worker, int round)
{
	pthread_mutex_lock(&mutex);
	IN_STAGE("planted", doze(step_ns / WORKERS));
	pthread_mutex_unlock(&mutex);
}

static void under_mutex(long worker, int round)
{
	IN_STAGE("planted", (pthread_mutex_lock(&mutex), compute(step_ns / WORKERS),
			     pthread_mutex_unlock(&mutex)));
}

static void even_with_barrier(long worker, int round)
{
	IN_STAGE("planted", (compute(step_ns), pthread_barrier_wait(&barrier)));
}

static void first_is_slow(long worker, int round)
{
	IN_STAGE("planted", compute(worker ? step_ns / 5 : step_ns));
}

static void slow_with_barrier(long worker, int round)
{
	IN_STAGE("planted",
		 (compute(worker ? step_ns / 5 : step_ns), pthread_barrier_wait(&barrier)));
}

static void slow_by_turns(long worker, int round)
{
	first_is_slow((worker + round) % WORKERS, round);
	IN_STAGE("barrier", pthread_barrier_wait(&barrier));
}

static void one_between_barriers(long worker, int round)
{
	IN_STAGE("parallel", compute(step_ns / 4));
	/* One thread, whichever comes last, gets a result other than 0. */
	if (pthread_barrier_wait(&barrier))
		IN_STAGE("planted", compute(step_ns));
	pthread_barrier_wait(&barrier);
}

static const struct style {
	const char *kind, *name;
	void (*shape)(void);
	void (*step)(long worker, int round);
} styles[] = {
	{ "cpu-bound", "polling", polled, just_compute },
	{ "cpu-bound", "processes", forked, just_compute },
	{ "cpu-bound", "pipe", piped, just_compute },
	{ "cpu-bound", "barrier", joined, even_with_barrier },
	{ "sleep-bound", "pipe", piped, just_sleep },
	{ "sleep-bound", "polling", polled, just_sleep },
	{ "storage-bound", "polling", polled, just_sync },
	{ "syscall-bound", "getppid", forked, cheapest_calls },
	{ "fault-bound", "populate", forked, populate },
	{ "lock-bound", "semaphore", joined, under_semaphore },
	{ "lock-bound", "semaphore-outside", joined, semaphore_outside },
	{ "lock-bound", "rwlock", joined, under_rwlock },
	{ "lock-bound", "sleeping-holder", joined, sleep_with_mutex_outside },
	{ "lock-bound", "polling", polled, under_mutex },
	{ "imbalance", "processes", forked, first_is_slow },
	{ "imbalance", "barrier", joined, slow_with_barrier },
	{ "imbalance", "by-turns", joined, slow_by_turns },
	{ "serial-phase", "barrier", joined, one_between_barriers },
};

int main(int argc, char **argv)
{
	for (const struct style *style = styles; style < styles + COUNT_OF(styles); style++) {
		if (argc == 1)
			printf("%s %s\n", style->kind, style->name);
		if (argc != 4 || strcmp(argv[1], style->kind) != 0 ||
		    strcmp(argv[2], style->name) != 0)
			continue;
		step = style->step;
		step_ns = strtol(argv[3], NULL, 10) * MILLISECOND / STEPS;
		sem_init(&turn, 0, 1);
		pthread_barrier_init(&barrier, NULL, WORKERS);
		run_beside_decoys(style->shape);
		return 0;
	}
	return argc == 1 ? 0 : 2;
}

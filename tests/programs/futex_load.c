// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: futex_load mutex|rwlock|flag|owner|lot condition|semaphore|counter|one|two
 *
 * Two threads take a lock from each other in the stages "left" and "right", while eight
 * wait for work in "idle". It prints the address of the mutex, or of the hand-written lock.
 */
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "khprof.h"

#define WORKERS 8
#define TURNS 20
#define JOB_ROUNDS 3

struct thread {
	pthread_t handle;
	atomic_int tid;
	atomic_int waits; /* how many waits the thread has begun */
	atomic_uint own_word;
};

static const char *lock_kind, *parking_kind;
static struct thread fighters[2], workers[WORKERS];
static atomic_int turns_taken;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t round_done;
static sem_t semaphore;
static atomic_uint lock_word, parking_word, rounds;

static bool is(const char *kind, const char *name)
{
	return !strcmp(kind, name);
}

static void futex(atomic_uint *word, int operation, unsigned int value)
{
	syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
}

/* Each nap costs a sample, so a slow machine must not take many more than a fast one. */
static void nap(int *naps)
{
	usleep(1000U << (*naps < 9 ? (*naps)++ : 9));
}

/* Until the thread has set out on its wait number @wait, and is off its CPU in futex(2). */
static void await_sleep(const struct thread *thread, int wait)
{
	for (int naps = 0;; nap(&naps)) {
		char path[64], text[32] = "";
		FILE *file;

		if (thread->waits < wait)
			continue;
		snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", thread->tid);
		file = fopen(path, "re");
		if (!file || !fgets(text, sizeof(text), file))
			abort();
		fclose(file);
		if (strtol(text, NULL, 10) == SYS_futex)
			return;
	}
}

/* As in a parking lot, each thread sleeps on a word of its own. Only the name says why. */
void wait_in_the_lot(struct thread *self) __asm__("_ZN8RawMutex9lock_slowEv");

__attribute__((noinline)) void wait_in_the_lot(struct thread *self)
{
	while (atomic_exchange(&lock_word, 1))
		futex(&self->own_word, FUTEX_WAIT_PRIVATE, 0);
}

/* The hand-written locks hold 1, or the owner's tid. */
static __attribute__((noinline)) void take_the_lock(struct thread *self)
{
	const unsigned int held = is(lock_kind, "owner") ? (unsigned int)gettid() : 1;

	if (is(lock_kind, "mutex")) {
		pthread_mutex_lock(&mutex);
	} else if (is(lock_kind, "rwlock")) {
		pthread_rwlock_wrlock(&rwlock);
	} else if (is(lock_kind, "lot")) {
		wait_in_the_lot(self);
	} else {
		for (unsigned int seen = 0;
		     !atomic_compare_exchange_strong(&lock_word, &seen, held); seen = 0)
			futex(&lock_word, FUTEX_WAIT_PRIVATE, seen);
	}
	turns_taken++;
}

static void release_the_lock(struct thread *other)
{
	if (is(lock_kind, "mutex")) {
		pthread_mutex_unlock(&mutex);
	} else if (is(lock_kind, "rwlock")) {
		pthread_rwlock_unlock(&rwlock);
	} else {
		lock_word = 0;
		futex(is(lock_kind, "lot") ? &other->own_word : &lock_word, FUTEX_WAKE_PRIVATE, 1);
	}
}

/* Every turn but the first begins with exactly one sleep. */
static void *fight(void *arg)
{
	struct thread *self = arg;
	const int side = (int)(self - fighters);
	KHPROF_SCOPE(khprof_stage_define(side ? "right" : "left"));

	self->tid = gettid();
	for (int turn = side; turn <= TURNS; turn += 2) {
		for (int naps = 0; turns_taken < turn;)
			nap(&naps);
		self->waits = turn;
		take_the_lock(self);
		if (turn < TURNS)
			await_sleep(&fighters[!side], turn + 1);
		release_the_lock(&fighters[!side]);
	}
	return NULL;
}

/* A "counter" passes through a mutex's value, and "two" and "one" keep to a lock's. */
static void park(unsigned int round)
{
	if (is(parking_kind, "semaphore")) {
		sem_wait(&semaphore);
	} else if (is(parking_kind, "condition")) {
		pthread_mutex_lock(&queue);
		while (rounds <= round)
			pthread_cond_wait(&condition, &queue);
		pthread_mutex_unlock(&queue);
	} else {
		while (rounds <= round)
			futex(&parking_word, FUTEX_WAIT_PRIVATE, parking_word);
	}
}

static void give_work(void)
{
	KHPROF_SCOPE(khprof_stage_define("dispatch"));

	pthread_mutex_lock(&queue);
	rounds++;
	pthread_mutex_unlock(&queue);
	parking_word += is(parking_kind, "counter");
	futex(&parking_word, FUTEX_WAKE_PRIVATE, INT_MAX);
	pthread_cond_broadcast(&condition);
	for (int i = 0; i < WORKERS; i++)
		sem_post(&semaphore);
}

static void *work(void *arg)
{
	struct thread *self = arg;
	KHPROF_SCOPE(khprof_stage_define("idle"));

	self->tid = gettid();
	for (unsigned int round = 0; round < JOB_ROUNDS; round++) {
		self->waits++;
		park(round);
		pthread_barrier_wait(&round_done);
	}
	return NULL;
}

static void stage_a_fight(void)
{
	for (int i = 0; i < 2; i++)
		pthread_create(&fighters[i].handle, NULL, fight, &fighters[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(fighters[i].handle, NULL);
}

static void fight_among_workers(void)
{
	parking_word = is(parking_kind, "two") ? 2 : is(parking_kind, "one");
	sem_init(&semaphore, 0, 0);
	pthread_barrier_init(&round_done, NULL, WORKERS + 1);
	for (int i = 0; i < WORKERS; i++) {
		pthread_create(&workers[i].handle, NULL, work, &workers[i]);
		await_sleep(&workers[i], 1);
	}
	for (int round = 1; round <= JOB_ROUNDS; round++) {
		for (int i = 0; i < WORKERS; i++)
			await_sleep(&workers[i], round);
		if (round == JOB_ROUNDS)
			stage_a_fight();
		give_work();
		pthread_barrier_wait(&round_done);
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i].handle, NULL);
	printf("%lu\n", is(lock_kind, "mutex") ? (unsigned long)&mutex : (unsigned long)&lock_word);
}

int main(int argc, char **argv)
{
	struct khprof_run *run;

	if (argc != 3 || khprof_start(NULL, &run))
		return 2;
	lock_kind = argv[1];
	parking_kind = argv[2];
	fight_among_workers();
	return khprof_finish(run, KHPROF_STATE_COMPLETED) != 0;
}

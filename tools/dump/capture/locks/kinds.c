// SPDX-License-Identifier: MIT
#include "capture/locks/kinds.h"

#include <string.h>

#include "base/errors.h"

#define MAX_FUTEXES 65536
#define MAX_PARTICIPANTS 262144
/* A parking lot puts several calls, inlined ones included, between the lock and the futex. */
#define INNERMOST_FRAMES 12

struct wait_sum {
	uint64_t count;
	uint64_t ns;
};

struct futex {
	struct lock_key key;
	uint64_t waits;
	uint64_t mutex_like; /* waits with the arguments that a well-known mutex passes */
	struct wait_sum released; /* waits that another thread ended */
	struct wait_sum by_waiters; /* those ended by a thread that also waits here */
	uint64_t last_back_ns;
	bool crowded; /* two of the released waits overlapped */
	bool recurs; /* a thread came back to wait on the value that it had been released from */
};

/* What one thread has done at one futex. */
struct participant {
	struct lock_key key;
	struct wait_sum unclaimed; /* the waits that it ended before it first waited here */
	uint32_t released_from; /* the futex's value in its last wait, if that was released; or 0 */
	bool waits;
};

static void add_to(struct wait_sum *sum, struct wait_sum more)
{
	sum->count += more.count;
	sum->ns += more.ns;
}

static struct participant *participant_of(struct lock_evidence *evidence, uint64_t address,
					  uint32_t slot)
{
	return lock_set_get(&evidence->participants, (struct lock_key){ address, .task = slot },
			    sizeof(struct participant), MAX_PARTICIPANTS);
}

void lock_evidence_add(struct lock_evidence *evidence, const struct khprof_futex_report *wait)
{
	struct futex *futex = lock_set_get(&evidence->futexes, (struct lock_key){ wait->address },
					   sizeof(*futex), MAX_FUTEXES);
	const struct wait_sum one = { 1, wait->back_ns - wait->left_ns };
	const bool released = wait->flags & KHPROF_WAIT_RELEASED;
	struct participant *waiter, *waker;

	if (!futex)
		return;
	futex->waits++;
	futex->mutex_like += !!(wait->flags & KHPROF_WAIT_LOCK);
	waiter = participant_of(evidence, wait->address, wait->slot);
	if (waiter) {
		if (!waiter->waits)
			add_to(&futex->by_waiters, waiter->unclaimed);
		waiter->waits = true;
		/* Zero is what a semaphore or a condition holds while there is nothing to do. */
		if (wait->value && wait->value == waiter->released_from)
			futex->recurs = true;
		waiter->released_from = released ? wait->value : 0;
	}
	waker = released ? participant_of(evidence, wait->address, wait->waker_slot) : NULL;
	if (!waker)
		return;
	add_to(&futex->released, one);
	add_to(waker->waits ? &futex->by_waiters : &waker->unclaimed, one);
	if (wait->left_ns < futex->last_back_ns)
		futex->crowded = true;
	futex->last_back_ns = wait->back_ns;
}

bool lock_evidence_says_lock(const struct lock_evidence *evidence, uint64_t address, bool otherwise)
{
	const struct futex *futex = lock_set_find(&evidence->futexes, (struct lock_key){ address });

	if (!futex)
		return otherwise;
	/*
	 * Nearly every wait on a mutex has a mutex's arguments, while a counter has them only as it
	 * passes through that value. And if several threads wait for a mutex at once, each gets it
	 * in turn and releases the next.
	 */
	if (futex->mutex_like * 4 > futex->waits * 3)
		return !futex->crowded || futex->by_waiters.count;
	/*
	 * Those who want a lock release each other, while workers are released
	 * by whoever has work for them. Threads at a barrier release each other
	 * too, but its word counts up, where a lock's goes back to "held".
	 */
	return futex->recurs && futex->by_waiters.count * 2 > futex->released.count &&
	       futex->by_waiters.ns > futex->released.ns / 2;
}

void lock_evidence_clear(struct lock_evidence *evidence)
{
	lock_set_clear(&evidence->futexes);
	lock_set_clear(&evidence->participants);
}

static bool is_slow_path(const char *function)
{
	static const char *const parts[] = {
		"pthread_mutex_",
		"pthread_rwlock_", /* C libraries */
		"::lock_contended",
		"::read_contended",
		"::write_contended", /* Rust's std */
		"RawMutex::lock_",
		"RawRwLock::lock_",
		"RawRwLock::wait_for_readers", /* parking_lot */
		"Mutex::LockSlow", /* Abseil */
	};

	for (size_t i = 0; function && i < ARRAY_SIZE(parts); i++) {
		if (strstr(function, parts[i]))
			return true;
	}
	return false;
}

bool stack_is_locking(const struct profiles *profiles, uint64_t stack)
{
	const struct stack *calls = stack < profiles->stacks.count ? &profiles->stacks.row[stack] :
								     NULL;

	for (size_t i = 0; calls && i < calls->frames.count && i < INNERMOST_FRAMES; i++) {
		if (is_slow_path(profiles->frames.row[calls->frames.row[i]].function))
			return true;
	}
	return false;
}

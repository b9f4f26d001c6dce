/* SPDX-License-Identifier: MIT */
/*
 * A thread's part in an experiment, by the rules of struct khprof_pacing in khprof_uapi.h. The module
 * keeps NOTIFY set for as long as one is going, so the fast path needs to know nothing of them.
 */
#ifndef KHPROF_RECORD_PACING_H
#define KHPROF_RECORD_PACING_H

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/edge.h"

/* A pause looks this often whether its experiment is still going. */
#define KHPROF_LONGEST_NAP_NS 10000000

/* The number of the experiment that the thread is in, or 0. */
KHPROF_INLINE uint32_t khprof_experiment_of(const struct khprof_thread_state *self)
{
	return unlikely(self->pacing) ? khprof_acquire(&self->pacing->number) : 0;
}

KHPROF_INLINE bool khprof_is_notified(const struct khprof_thread_state *self)
{
	return khprof_load(khprof_word(self)) & KHPROF_WORD_NOTIFY;
}

/* A sandbox has to allow futex() anyway, and unlike nanosleep() it is no cancellation point. */
KHPROF_INLINE void khprof_nap(uint64_t length_ns)
{
	const long timeout[2] = { 0, length_ns < KHPROF_LONGEST_NAP_NS ? (long)length_ns :
									 KHPROF_LONGEST_NAP_NS };
	const int saved_errno = errno;
	uint32_t never_woken = 0;

	syscall(SYS_futex, &never_woken, FUTEX_WAIT_PRIVATE, 0, timeout, NULL, 0);
	errno = saved_errno;
}

/* Pauses a thread that is in an experiment for as long as it owes. */
KHPROF_INLINE void khprof_pay(const struct khprof_thread_state *self)
{
	uint64_t owed_ns = khprof_load(&self->pacing->owed_ns), before_ns, word;

	/* The module credits no such pause at a thread's first edge, so it would never end. */
	if (!owed_ns || !(khprof_load(khprof_word(self)) & KHPROF_WORD_ACTIVE))
		return;
	khprof_store(&self->pacing->pausing_ns, khprof_thread_now(self));
	/* If a nap changes nothing, the slot is another task's, as in a child of vfork(). */
	do {
		before_ns = owed_ns;
		word = khprof_load(khprof_word(self));
		khprof_nap(owed_ns);
		owed_ns = khprof_load(&self->pacing->owed_ns);
	} while (owed_ns && khprof_is_notified(self) &&
		 (owed_ns != before_ns || word != khprof_load(khprof_word(self))));
	khprof_store(&self->pacing->pausing_ns, 0);
}

KHPROF_INLINE bool khprof_is_hastened(const struct khprof_thread_state *self, uint64_t word)
{
	const uint32_t row = word & KHPROF_WORD_ROW_MASK;
	const uint32_t chosen = self->pacing ? khprof_load(&self->pacing->row) : KHPROF_NO_STAGE;

	return chosen == (row | KHPROF_ONE_ROW) ||
	       chosen == khprof_home_of(&self->run->region, row);
}

/* The thread has just replaced @word, after @cpu_ns on a CPU since its mark. */
KHPROF_INLINE void khprof_count_stage_time(const struct khprof_thread_state *self, uint64_t word,
					   uint64_t cpu_ns)
{
	if (word & KHPROF_WORD_NOTIFY && khprof_is_hastened(self, word))
		khprof_store(&self->pacing->stage_ns,
			     khprof_load(&self->pacing->stage_ns) + cpu_ns);
}

/* The virtual time of a thread that is in an experiment. */
KHPROF_INLINE uint64_t khprof_virtual_now(const struct khprof_thread_state *self)
{
	const struct khprof_pacing *pacing = self->pacing;
	uint64_t word, now, stage_ns, credit_ns;
	int attempts = 3;

	/* A switch changes the credit together with the mark. */
	do {
		word = khprof_acquire(khprof_word(self));
		now = khprof_thread_now(self);
		credit_ns = (uint64_t)khprof_acquire(&pacing->credit_ns);
	} while (unlikely(word != khprof_load(khprof_word(self))) && --attempts);
	stage_ns = khprof_load(&pacing->stage_ns);
	if (khprof_is_hastened(self, word))
		stage_ns += (uint64_t)khprof_since_mark(self, word, now);
	return now - credit_ns -
	       (uint64_t)((int64_t)(stage_ns * (uint64_t)khprof_load(&pacing->percent)) / 100);
}

#endif /* KHPROF_RECORD_PACING_H */

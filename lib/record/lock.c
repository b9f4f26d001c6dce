// SPDX-License-Identifier: MIT
/*
 * The lock is a futex whose word holds the holder's process id:
 *
 *        31     30                 0
 *  +-----------+--------------------+
 *  | CONTENDED | holder's pid, or 0 |
 *  +-----------+--------------------+
 *
 * So a forked child can tell that the holder is not in its process, and take the lock;
 * pthread_atfork() would miss _Fork() and clone(). Signals are blocked while the lock is held,
 * since a handler's first recording call takes it too.
 */
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/lock.h"

#define CONTENDED (1U << 31)

/* It is not called "word", which is a keyword of the assembler's Intel syntax. */
static uint32_t lock_word;

KHPROF_THREAD_LOCAL bool khprof_holds_lock;

void khprof_lock(struct khprof_lock *lock)
{
	const uint32_t me = (uint32_t)getpid();
	uint32_t taken = me;
	sigset_t all;

	lock->saved_errno = errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &lock->saved_signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &lock->saved_cancel_state);
	khprof_holds_lock = true;
	for (;;) {
		uint32_t seen = khprof_load(&lock_word);

		if ((seen & ~CONTENDED) != me) {
			if (khprof_swap_if(&lock_word, &seen, taken))
				return;
		} else if (khprof_swap_if(&lock_word, &seen, me | CONTENDED)) {
			syscall(SYS_futex, &lock_word, FUTEX_WAIT_PRIVATE, me | CONTENDED, NULL,
				NULL, 0);
			/* Others may still be waiting. */
			taken = me | CONTENDED;
		}
	}
}

void khprof_unlock(const struct khprof_lock *lock)
{
	if (__atomic_exchange_n(&lock_word, 0, __ATOMIC_RELEASE) & CONTENDED)
		syscall(SYS_futex, &lock_word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
	khprof_holds_lock = false;
	pthread_setcancelstate(lock->saved_cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &lock->saved_signals, NULL);
	errno = lock->saved_errno;
}

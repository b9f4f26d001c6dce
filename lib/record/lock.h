/* SPDX-License-Identifier: MIT */
/* The library's one lock, which covers runs, names and threads' set-up. It is not recursive. */
#ifndef KHPROF_RECORD_LOCK_H
#define KHPROF_RECORD_LOCK_H

#include <signal.h>

#include "base/compiler.h"

struct khprof_lock {
	sigset_t saved_signals;
	int saved_cancel_state;
	int saved_errno;
};

/* Holding the lock blocks signals and cancellation. Unlocking also restores errno. */
void khprof_lock(struct khprof_lock *lock);
void khprof_unlock(const struct khprof_lock *lock);

extern KHPROF_THREAD_LOCAL bool khprof_holds_lock __attribute__((visibility("hidden")));

#endif /* KHPROF_RECORD_LOCK_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* One wait of one thread, in a run of its own. */
#ifndef KHPROF_TESTS_SLEEPER_H
#define KHPROF_TESTS_SLEEPER_H

#include <sys/syscall.h>

#include "harness.h"

static struct khprof_run *sleepers_run;
static pid_t sleepers_tid;

static inline void *sleep_in_a_stage(void *wait)
{
	KHPROF_SCOPE(khprof_stage_define("waiting"));

	name_task("sleeper");
	__atomic_store_n(&sleepers_tid, gettid(), __ATOMIC_RELAXED);
	((void (*)(void))wait)();
	return NULL;
}

/* Has a thread @wait in the system call @number, until this one has called @wake. Returns its row. */
static inline struct khprof_wait_row wait_between(long number, void (*wait)(void),
						  void (*wake)(void))
{
	const struct khprof_snapshot *s;
	pthread_t sleeper;
	char call[32];

	sleepers_run = run_start();
	sleepers_tid = 0;
	warm_up();
	sleeper = thread_start(sleep_in_a_stage, wait);
	while (!__atomic_load_n(&sleepers_tid, __ATOMIC_RELAXED))
		sleep_for(MILLISECOND);
	do
		wait_until_asleep(sleepers_tid);
	while (strtol(setting_read("/proc/self/task/%d/syscall", sleepers_tid), NULL, 10) !=
	       number);
	IN_STAGE("waking", wake());
	thread_join(sleeper);
	s = run_finish(sleepers_run);
	snprintf(call, sizeof(call), KHPROF_CALL_PREFIX "%ld", number);
	for (size_t i = 0;; i++) {
		REQUIRE(i < s->waits.count);
		if (!strcmp(s->waits.row[i].stage, "waiting") &&
		    !strcmp(s->waits.row[i].call, call) &&
		    !strcmp(s->waits.row[i].waker_stage, "waking"))
			return s->waits.row[i];
	}
}

#endif /* KHPROF_TESTS_SLEEPER_H */

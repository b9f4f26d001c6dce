/* SPDX-License-Identifier: GPL-2.0 */
/* Tells what a task is sleeping for: in which system call, and on what kind of thing. */
#ifndef KHPROF_SLEEPS_H
#define KHPROF_SLEEPS_H

#include <linux/types.h>

struct khprof_task;

/**
 * struct khprof_sleep - what is known of a task's sleeps. The task's lock covers it.
 * @note: the call, object and lock flag of the latest sleep, and its cause if that is
 *	the same whoever ends it
 * @waker: the cause, row and actor of what last woke the task; written without the lock
 * @kernel_lock: the sleeping lock of the kernel that the task is contending for, or NULL;
 *	written by the task without the lock
 * @retry_ns: if the task is trying one call again after each time-out, when it first did
 * @nap_began_ns: the start of its latest *nap*, which is a sleep that a timer ended
 * @nap_ended_ns: the end of that nap
 * @retry: what identifies that call
 * @word: the futex of the task's latest wait that could be for a turn at something
 * @word_ns: when the task first waited on @word
 * @searched_at: the low bits of the start of the sleep in which a listener was last looked for
 * @word_row: the stage row in which it did
 * @word_is_lock: @word has been found to be a lock
 * @naps: how many naps it has had since a task last passed it a past, up to 2
 * @serves: the task's process has been seen to have a listening socket
 */
struct khprof_sleep {
	u64 note;
	u64 waker;
	const void *kernel_lock;
	u64 retry_ns;
	u64 nap_began_ns;
	u64 nap_ended_ns;
	unsigned long retry;
	unsigned long word;
	u64 word_ns;
	u32 searched_at;
	u16 word_row;
	bool word_is_lock;
	u8 naps;
	bool serves;
};

void khprof_sleep_begin(struct khprof_task *t);
void khprof_sleep_end_from_outside(struct khprof_task *t);
void khprof_sleep_look_for_server(struct khprof_task *t);
u64 khprof_sleep_began_ns(struct khprof_task *t);
u64 khprof_sleep_kept_since(const struct khprof_task *waker, u64 began_ns);
bool khprof_sleep_finds_lock(struct khprof_task *t, const struct khprof_task *waker);

#endif /* KHPROF_SLEEPS_H */

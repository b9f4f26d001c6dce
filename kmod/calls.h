/* SPDX-License-Identifier: GPL-2.0 */
/* Sorts the system calls by what they can wait for. */
#ifndef KHPROF_CALLS_H
#define KHPROF_CALLS_H

#include <asm/syscall.h>
#include <linux/sched/task_stack.h>
#include <uapi/linux/audit.h>

enum khprof_call_kind {
	KHPROF_CALL_OTHER,
	KHPROF_CALL_DESCRIPTOR, /* the one in its first argument */
	KHPROF_CALL_SYNC_FILE,
	KHPROF_CALL_SYNC,
	KHPROF_CALL_PATH,
	KHPROF_CALL_FCNTL,
	KHPROF_CALL_FLOCK,
	KHPROF_CALL_FUTEX,
	KHPROF_CALL_POLL,
	KHPROF_CALL_SELECT,
	KHPROF_CALL_EPOLL,
	KHPROF_CALL_ASYNC,
	KHPROF_CALL_CHILD,
	KHPROF_CALL_SIGNAL,
	KHPROF_CALL_TIMER,
};

#define KHPROF_CALL_KINDS 512

extern const u8 khprof_call_kinds[KHPROF_CALL_KINDS];

/*
 * The system call that the task is in, or -1. 32-bit calls have other numbers, and count as none.
 * A task that is exiting has left the call that its registers name. The task must be current or on no CPU.
 */
static __always_inline int khprof_call_number(struct task_struct *task)
{
	if (unlikely(task->flags & (PF_IO_WORKER | PF_EXITING) ||
		     !(syscall_get_arch(task) & __AUDIT_ARCH_64BIT)))
		return -1;
	return syscall_get_nr(task, task_pt_regs(task));
}

static __always_inline enum khprof_call_kind khprof_call_kind(unsigned int number)
{
	/* The mask also keeps a mispredicted branch within the table. */
	return number < KHPROF_CALL_KINDS ? khprof_call_kinds[number % KHPROF_CALL_KINDS] :
					    KHPROF_CALL_OTHER;
}

#endif /* KHPROF_CALLS_H */

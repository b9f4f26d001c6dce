/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the calls of the send and receive kinds, which the kernel leaves out of its I/O figures. */
#ifndef KHPROF_SOCKETS_H
#define KHPROF_SOCKETS_H

#include "calls.h"

struct khprof_task;

void khprof_sockets_count(struct khprof_task *t, int number, long result);

/* The current task is leaving a system call. Call with interrupts off. */
static __always_inline void khprof_sockets_check(struct khprof_task *t, struct pt_regs *regs,
						 long result)
{
	const int number = syscall_get_nr(current, regs);

	if (unlikely(number == __NR_sendto || number == __NR_recvfrom || number == __NR_sendmsg ||
		     number == __NR_recvmsg || number == __NR_sendmmsg || number == __NR_recvmmsg))
		khprof_sockets_count(t, number, result);
}

#endif /* KHPROF_SOCKETS_H */

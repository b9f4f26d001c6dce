// SPDX-License-Identifier: GPL-2.0
#include <linux/socket.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "charge.h"
#include "sockets.h"
#include "task.h"

/* The kernel has just stored each message's length, so those pages are present. */
static u64 sum_lengths(unsigned long address, long count)
{
	const struct mmsghdr __user *messages = (const struct mmsghdr __user *)address;
	unsigned int length;
	u64 sum = 0;
	long i;

	for (i = 0; i < min_t(long, count, UIO_MAXIOV); i++) {
		if (!copy_from_user_nofault(&length, &messages[i].msg_len, sizeof(length)))
			sum += length;
	}
	return sum;
}

void khprof_sockets_count(struct khprof_task *t, int number, long result)
{
	const struct khprof_cells cells =
		khprof_find_cells(t->run, khprof_context_of(READ_ONCE(t->slot->word)));
	unsigned long arguments[6];
	u64 bytes = max(result, 0L);

	if (khprof_call_number(current) != number || !(t->run->layout.flags & KHPROF_RUN_IO))
		return;
	syscall_get_arguments(current, task_pt_regs(current), arguments);
	if (number == __NR_sendmmsg || number == __NR_recvmmsg)
		bytes = sum_lengths(arguments[1], result);
	if (number == __NR_sendto || number == __NR_sendmsg || number == __NR_sendmmsg) {
		khprof_charge(t, &cells, KHPROF_FIELD_WRITE_SYSCALLS, 1);
		khprof_charge(t, &cells, KHPROF_FIELD_WRITE_CHARS, bytes);
	} else if (!t->own_reads) {
		/* Bytes that were only peeked at are counted when they are taken. */
		if (arguments[number == __NR_recvmsg ? 2 : 3] & MSG_PEEK)
			bytes = 0;
		khprof_charge(t, &cells, KHPROF_FIELD_READ_SYSCALLS, 1);
		khprof_charge(t, &cells, KHPROF_FIELD_READ_CHARS, bytes);
	}
}

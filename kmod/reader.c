// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/uaccess.h>

#include "khprof_uapi.h"
#include "reader.h"

void khprof_reader_init(struct khprof_reader *reader)
{
	reader->uid = current_euid();
	/* Most callers want only their own runs, so a missing capability is not worth auditing. */
	reader->perfmon = ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
			  ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	reader->pid_ns = task_active_pid_ns(current)->ns.inum;
}

/* Stores row @index if @buffer has room for it, cut or padded with zeros to the buffer's stride. */
int khprof_copy_row(const struct khprof_buffer *buffer, unsigned int index, const void *row,
		    size_t size)
{
	void __user *to = u64_to_user_ptr(buffer->address) + (size_t)index * buffer->stride;
	const size_t known = min_t(size_t, size, buffer->stride);

	if (index >= buffer->count)
		return 0;
	if (copy_to_user(to, row, known) || clear_user(to + known, buffer->stride - known))
		return -EFAULT;
	cond_resched();
	return 0;
}

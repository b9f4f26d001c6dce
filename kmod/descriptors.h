/* SPDX-License-Identifier: GPL-2.0 */
/* Tells what kind of thing a descriptor of a sleeping task is. */
#ifndef KHPROF_DESCRIPTORS_H
#define KHPROF_DESCRIPTORS_H

#include <linux/fdtable.h>
#include <linux/fs.h>

#include "task.h"

/*
 * Returns the inode of a descriptor, or NULL. The task must be current or on no CPU, and interrupts
 * off. No reference is taken, since it could not be dropped under the run-queue lock. Files, inodes
 * and superblocks all outlast an RCU grace period, so a racing close gives at worst the wrong inode.
 */
static __always_inline struct inode *khprof_descriptor_peek(const struct task_struct *task,
							    unsigned int fd)
{
	const struct file *file = task->files ? files_lookup_fd_raw(task->files, fd) : NULL;

	return file ? READ_ONCE(file->f_inode) : NULL;
}

u64 khprof_descriptor_note(const struct khprof_task *t, struct inode *inode, bool may_be_storage);
bool khprof_descriptors_listen(const struct task_struct *task);

#endif /* KHPROF_DESCRIPTORS_H */

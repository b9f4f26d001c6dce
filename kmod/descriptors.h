/* SPDX-License-Identifier: GPL-2.0 */
/* Tells what kind of thing a descriptor of a sleeping task is. */
#ifndef KHPROF_DESCRIPTORS_H
#define KHPROF_DESCRIPTORS_H

#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/mount.h>

#include "task.h"

/*
 * Returns the file of a descriptor, and in *@sb its file system; or NULL. The task must be current or
 * on no CPU, and interrupts off. No reference is taken, since it could not be dropped under the
 * run-queue lock. Files, mounts and superblocks outlast an RCU grace period, so a racing close gives
 * at worst the wrong one. An inode need not: a pipe's is freed at once.
 */
static __always_inline const struct file *khprof_descriptor_peek(const struct task_struct *task,
								 unsigned int fd,
								 const struct super_block **sb)
{
	const struct file *file = task->files ? files_lookup_fd_raw(task->files, fd) : NULL;
	const struct vfsmount *mount = file ? READ_ONCE(file->f_path.mnt) : NULL;

	if (!mount)
		return NULL;
	*sb = mount->mnt_sb;
	return file;
}

u64 khprof_descriptor_note(const struct khprof_task *t, unsigned int fd, bool may_be_storage);
bool khprof_descriptors_listen(const struct task_struct *task);

#endif /* KHPROF_DESCRIPTORS_H */

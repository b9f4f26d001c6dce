// SPDX-License-Identifier: GPL-2.0
#include <linux/backing-dev.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <linux/uaccess.h>
#include <net/sock.h>
#include <net/tcp_states.h>

#include "compat.h"
#include "descriptors.h"
#include "names.h"
#include "note.h"

/* A server opens its listening sockets early, so they have low numbers. */
#define DESCRIPTORS_SEARCHED 64
#define KHPROF_FUSE_MAGIC 0x65735546

/* Copies a member of an inode or a socket. Those may have been freed, so this must not fault. */
#define copy_member(to, from) (!copy_from_kernel_nofault(to, from, sizeof(*(to))))

static enum khprof_object socket_kind(struct inode *inode)
{
	const struct sock *sock;
	unsigned short family, type;
	unsigned char state;

	if (!copy_member(&sock, &SOCKET_I(inode)->sk) || !sock ||
	    !copy_member(&family, &sock->sk_family) || !copy_member(&type, &sock->sk_type) ||
	    !copy_member(&state, (const void *)&sock->sk_state))
		return KHPROF_OBJECT_SOCKET;
	if (state == TCP_LISTEN && (type == SOCK_STREAM || type == SOCK_SEQPACKET))
		return KHPROF_OBJECT_LISTENER;
	if (family == AF_UNIX)
		return KHPROF_OBJECT_UNIX;
	if (family != AF_INET && family != AF_INET6)
		return KHPROF_OBJECT_SOCKET;
	if (type == SOCK_STREAM)
		return KHPROF_OBJECT_TCP;
	return type == SOCK_DGRAM ? KHPROF_OBJECT_UDP : KHPROF_OBJECT_SOCKET;
}

static bool is_terminal(dev_t device)
{
	return MAJOR(device) == TTY_MAJOR || MAJOR(device) == TTYAUX_MAJOR ||
	       MAJOR(device) - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
}

static enum khprof_object kind_of(const struct file *file, const struct super_block *sb)
{
	struct inode *inode = READ_ONCE(file->f_inode);
	umode_t mode;
	dev_t device;

	if (sb->s_magic == PIPEFS_MAGIC)
		return KHPROF_OBJECT_PIPE;
	if (sb->s_magic == ANON_INODE_FS_MAGIC)
		return KHPROF_OBJECT_EVENT;
	if (inode && sb->s_magic == SOCKFS_MAGIC)
		return socket_kind(inode);
	if (!inode || !copy_member(&mode, &inode->i_mode))
		return KHPROF_OBJECT_NONE;
	if (S_ISFIFO(mode))
		return KHPROF_OBJECT_PIPE;
	if (S_ISCHR(mode) && copy_member(&device, &inode->i_rdev) && is_terminal(device))
		return KHPROF_OBJECT_TERMINAL;
	return S_ISCHR(mode) || S_ISBLK(mode) ? KHPROF_OBJECT_DEVICE : KHPROF_OBJECT_FILE;
}

/*
 * A journal and a network file system wait for storage without calling it I/O, but uninterruptibly.
 * FUSE does not even do that. File systems without storage, such as proc, have no backing device.
 */
static bool waits_for_storage(const struct task_struct *task, const struct super_block *sb)
{
	if (sb->s_magic == KHPROF_FUSE_MAGIC)
		return true;
	return (khprof_task_state(task) & TASK_UNINTERRUPTIBLE) &&
	       (sb->s_bdi != &noop_backing_dev_info || sb->s_magic == OVERLAYFS_SUPER_MAGIC);
}

/* The note of a sleep on a descriptor. Call as for khprof_descriptor_peek(). */
u64 khprof_descriptor_note(const struct khprof_task *t, unsigned int fd, bool may_be_storage)
{
	const struct super_block *sb;
	const struct file *file = khprof_descriptor_peek(t->task, fd, &sb);
	const enum khprof_object kind = file ? kind_of(file, sb) : KHPROF_OBJECT_NONE;
	u64 note = khprof_note(OBJECT, kind);

	if (kind != KHPROF_OBJECT_FILE)
		return note;
	if (may_be_storage && waits_for_storage(t->task, sb))
		note |= khprof_note(CAUSE, KHPROF_CAUSE_STORAGE);
	return note | khprof_note(FILESYSTEM, khprof_names_filesystem(t->run->names, sb->s_type));
}

/* Whether the task's process has a listening socket. Call as for khprof_descriptor_peek(). */
bool khprof_descriptors_listen(const struct task_struct *task)
{
	const struct super_block *sb;
	unsigned int fd;

	for (fd = 0; fd < DESCRIPTORS_SEARCHED; fd++) {
		const struct file *file = khprof_descriptor_peek(task, fd, &sb);

		if (file && sb->s_magic == SOCKFS_MAGIC &&
		    kind_of(file, sb) == KHPROF_OBJECT_LISTENER)
			return true;
	}
	return false;
}

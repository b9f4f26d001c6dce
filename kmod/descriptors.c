// SPDX-License-Identifier: GPL-2.0
#include <linux/backing-dev.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <net/sock.h>

#include "descriptors.h"
#include "names.h"
#include "note.h"

/* A server opens its listening sockets early, so they have low numbers. */
#define DESCRIPTORS_SEARCHED 64
#define KHPROF_FUSE_MAGIC 0x65735546

/* The struct socket is a part of the inode. Its struct sock may be freed at any moment. */
static enum khprof_object socket_kind(struct inode *inode)
{
	const struct socket *socket = SOCKET_I(inode);
	const struct proto_ops *protocol = READ_ONCE(socket->ops);
	const int family = protocol ? protocol->family : AF_UNSPEC;

	if (socket->type == SOCK_STREAM && READ_ONCE(socket->state) == SS_UNCONNECTED)
		return KHPROF_OBJECT_LISTENER;
	if (family == AF_UNIX)
		return KHPROF_OBJECT_UNIX;
	if (family != AF_INET && family != AF_INET6)
		return KHPROF_OBJECT_SOCKET;
	if (socket->type == SOCK_STREAM)
		return KHPROF_OBJECT_TCP;
	return socket->type == SOCK_DGRAM ? KHPROF_OBJECT_UDP : KHPROF_OBJECT_SOCKET;
}

static bool is_terminal(const struct inode *inode)
{
	const unsigned int major = imajor(inode);

	return major == TTY_MAJOR || major == TTYAUX_MAJOR ||
	       major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
}

static enum khprof_object kind_of(struct inode *inode)
{
	if (inode->i_sb->s_magic == SOCKFS_MAGIC)
		return socket_kind(inode);
	if (inode->i_sb->s_magic == ANON_INODE_FS_MAGIC)
		return KHPROF_OBJECT_EVENT;
	if (S_ISFIFO(inode->i_mode))
		return KHPROF_OBJECT_PIPE;
	if (S_ISCHR(inode->i_mode) && is_terminal(inode))
		return KHPROF_OBJECT_TERMINAL;
	return S_ISCHR(inode->i_mode) || S_ISBLK(inode->i_mode) ? KHPROF_OBJECT_DEVICE :
								  KHPROF_OBJECT_FILE;
}

/*
 * A journal and a network file system wait for storage without calling it I/O, but uninterruptibly.
 * FUSE does not even do that. File systems without storage, such as proc, have no backing device.
 */
static bool waits_for_storage(const struct task_struct *task, const struct super_block *sb)
{
	if (sb->s_magic == KHPROF_FUSE_MAGIC)
		return true;
	return (READ_ONCE(task->__state) & TASK_UNINTERRUPTIBLE) &&
	       (sb->s_bdi != &noop_backing_dev_info || sb->s_magic == OVERLAYFS_SUPER_MAGIC);
}

/* The note of a sleep on @inode, which khprof_descriptor_peek() gave. */
u64 khprof_descriptor_note(const struct khprof_task *t, struct inode *inode, bool may_be_storage)
{
	const enum khprof_object kind = inode ? kind_of(inode) : KHPROF_OBJECT_NONE;
	u64 note = khprof_note(OBJECT, kind);

	if (kind != KHPROF_OBJECT_FILE)
		return note;
	if (may_be_storage && waits_for_storage(t->task, inode->i_sb))
		note |= khprof_note(CAUSE, KHPROF_CAUSE_STORAGE);
	return note |
	       khprof_note(FILESYSTEM, khprof_names_filesystem(t->run->names, inode->i_sb->s_type));
}

/* Whether the task's process has a listening socket. Call as for khprof_descriptor_peek(). */
bool khprof_descriptors_listen(const struct task_struct *task)
{
	unsigned int fd;

	for (fd = 0; fd < DESCRIPTORS_SEARCHED; fd++) {
		struct inode *inode = khprof_descriptor_peek(task, fd);

		if (inode && kind_of(inode) == KHPROF_OBJECT_LISTENER)
			return true;
	}
	return false;
}

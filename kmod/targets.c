// SPDX-License-Identifier: GPL-2.0
/*
 * One probe notes a call as it begins, with the time that its task has slept so far. If that time
 * has grown when the call returns, the other probe names the call's descriptor. The scheduler's
 * probes take no part, so no name is looked up under the run-queue lock.
 */
#include <asm/syscall.h>
#include <linux/compat.h>
#include <linux/file.h>
#include <linux/jhash.h>
#include <linux/net.h>
#include <linux/poll.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <net/inet_sock.h>
#include <uapi/linux/un.h>

#include "compat.h"
#include "khprof_uapi.h"
#include "lookup.h"
#include "processes.h"
#include "profiles.h"
#include "quota.h"
#include "reader.h"
#include "run.h"
#include "targets.h"
#include "task.h"

#define ROWS 4096
#define MAX_PROBES 32
/* How many of a poll's descriptors are searched for the one that is ready. */
#define MAX_POLLED 64
/* All of a row but its counts. */
#define KEY_SIZE offsetof(struct khprof_target_report, count)

/* Where a call has the descriptor that it can sleep on. */
enum place {
	NOWHERE,
	IN_ARGUMENT,
	IN_RESULT,
	IN_POLL
};

/* The call that a task is in, unless @place is NOWHERE. Only that task touches it. */
struct call {
	u64 slept_ns;
	unsigned long argument[2];
	u32 number;
	u16 row;
	u8 place;
} ____cacheline_aligned;

/* Too large for a probe's stack. */
struct scratch {
	struct khprof_target_report row;
	char path[PATH_MAX];
};

/**
 * struct khprof_targets - what a run's calls slept on
 * @lock: covers the members up to @rows
 * @lost_count: how many calls found no row, or had too long a path
 * @lost_ns: how long those slept
 * @rows: a hash table, in which a row that is not in use has a count of 0
 * @scratch: by CPU id; it follows @calls
 * @calls: by slot
 */
struct khprof_targets {
	raw_spinlock_t lock;
	u64 lost_count;
	u64 lost_ns;
	struct khprof_target_report rows[ROWS];
	struct scratch *scratch;
	struct call calls[];
};

size_t khprof_targets_cost(const struct khprof_layout *layout)
{
	return sizeof(struct khprof_targets) + layout->slots.count * sizeof(struct call) +
	       nr_cpu_ids * sizeof(struct scratch);
}

struct khprof_targets *khprof_targets_create(const struct khprof_layout *layout)
{
	struct khprof_targets *targets = __vmalloc(khprof_targets_cost(layout),
						   KHPROF_GFP | __GFP_ZERO);

	if (targets) {
		raw_spin_lock_init(&targets->lock);
		targets->scratch = (void *)&targets->calls[layout->slots.count];
	}
	return targets;
}

static struct call *call_of(const struct khprof_task *t)
{
	return &t->run->profiles->targets->calls[t->number];
}

/* Call before any probe can find the slot. */
void khprof_targets_begin(const struct khprof_task *t)
{
	call_of(t)->place = NOWHERE;
}

/* Calls with two descriptors, such as sendfile, are left out: either may have made them sleep. */
static enum place place_of(long number)
{
	switch (number) {
	case __NR_read:
	case __NR_readv:
	case __NR_pread64:
	case __NR_preadv:
	case __NR_preadv2:
	case __NR_write:
	case __NR_writev:
	case __NR_pwrite64:
	case __NR_pwritev:
	case __NR_pwritev2:
	case __NR_fsync:
	case __NR_fdatasync:
	case __NR_sync_file_range:
	case __NR_syncfs:
	case __NR_fallocate:
	case __NR_ftruncate:
	case __NR_readahead:
	case __NR_getdents64:
	case __NR_flock:
	case __NR_fcntl:
	case __NR_ioctl:
	case __NR_connect:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_sendmmsg:
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_recvmmsg:
		return IN_ARGUMENT;
#ifdef __NR_open
	case __NR_open:
	case __NR_creat:
#endif
	case __NR_openat:
	case __NR_openat2:
		return IN_RESULT;
#ifdef __NR_poll
	case __NR_poll:
#endif
	case __NR_ppoll:
		return IN_POLL;
	default:
		return NOWHERE;
	}
}

/* Call for the current task, with interrupts off. */
static u64 time_slept(const struct khprof_task *t)
{
	return t->sum[KHPROF_FIELD_SLEEP_NS] + t->pending[KHPROF_FIELD_SLEEP_NS] +
	       t->sum[KHPROF_FIELD_IO_WAIT_NS] + t->pending[KHPROF_FIELD_IO_WAIT_NS];
}

/* Call with interrupts off. A task that is being registered has no process or totals yet. */
static const struct khprof_task *current_if_wanted(void)
{
	const struct khprof_task *t = khprof_lookup(current);

	if (!t || !(t->run->layout.flags & KHPROF_RUN_TARGETS))
		return NULL;
	return READ_ONCE(t->doing) == KHPROF_FIELD_CPU_NS ? t : NULL;
}

void khprof_targets_on_entry(void *data, struct pt_regs *regs, long number)
{
	const struct khprof_task *t;
	unsigned long argument[6];
	unsigned long flags;

	if (!khprof_maybe_counted(current))
		return;
	syscall_get_arguments(current, regs, argument);
	local_irq_save(flags);
	t = current_if_wanted();
	if (t)
		*call_of(t) = (struct call){
			.slept_ns = time_slept(t),
			.argument = { argument[0], argument[1] },
			.number = number,
			.row = khprof_account_stage(t),
			.place = in_compat_syscall() ? NOWHERE : place_of(number),
		};
	local_irq_restore(flags);
}

/* The only descriptor of a poll, or else the first that is ready; or -1. */
static int polled_descriptor(const struct pollfd __user *entries, unsigned int count)
{
	struct pollfd entry;
	unsigned int i;

	for (i = 0; i < min_t(unsigned int, count, MAX_POLLED); i++) {
		if (copy_from_user_nofault(&entry, &entries[i], sizeof(entry)))
			break;
		if (entry.revents || count == 1)
			return entry.fd;
	}
	return -1;
}

static int descriptor_of(const struct call *call, long result)
{
	if (call->place == IN_POLL)
		return polled_descriptor((void __user *)call->argument[0], call->argument[1]);
	return call->place == IN_RESULT ? result : call->argument[0];
}

/* Returns the length of the address, or at most 0 if there is none. */
static int name_peer(struct socket *socket, struct khprof_target_report *row)
{
	struct sockaddr_in6 *in6 = (void *)row->name;
	struct sockaddr_in *in = (void *)row->name;
	const struct sock *sk = socket->sk;

	row->flags = KHPROF_TARGET_PEER;
	/* The other families take the socket's lock to give an address, and that can sleep. */
	if (sk->sk_family == AF_UNIX)
		return kernel_getpeername(socket, (void *)row->name);
	if ((sk->sk_family != AF_INET && sk->sk_family != AF_INET6) || !READ_ONCE(sk->sk_dport))
		return 0;
	in->sin_family = sk->sk_family;
	in->sin_port = READ_ONCE(sk->sk_dport);
	if (in->sin_family == AF_INET) {
		in->sin_addr.s_addr = READ_ONCE(sk->sk_daddr);
		return sizeof(*in);
	}
#if IS_ENABLED(CONFIG_IPV6)
	in6->sin6_addr = sk->sk_v6_daddr;
#endif
	return sizeof(*in6);
}

/* Returns the length of the name, 0 for a file that has no path, or an error. */
static int name_file(const struct file *file, struct scratch *scratch)
{
	const struct dentry_operations *operations = file->f_path.dentry->d_op;
	struct khprof_target_report *row = &scratch->row;
	const char *path;
	size_t length;

	/* Pipes and the like make their names up. */
	if (operations && operations->d_dname)
		return 0;
	path = d_path(&file->f_path, scratch->path, sizeof(scratch->path));
	if (IS_ERR(path))
		return PTR_ERR(path);
	length = strlen(path);
	if (length > sizeof(row->name)) {
		row->flags = KHPROF_TARGET_CUT;
		path += length - sizeof(row->name);
		length = sizeof(row->name);
	}
	memcpy(row->name, path, length);
	return length;
}

/* Fills in the name of scratch->row, and returns as name_file() does. */
static int name_descriptor(int fd, u32 run_flags, struct scratch *scratch)
{
	struct file *file = fd < 0 ? NULL : fget(fd);
	struct socket *socket;
	int length = 0;

	if (!file)
		return 0;
	socket = sock_from_file(file);
	if (socket && (run_flags & KHPROF_RUN_PEERS))
		length = max(name_peer(socket, &scratch->row), 0);
	else if (!socket && (run_flags & KHPROF_RUN_FILES))
		length = name_file(file, scratch);
	fput(file);
	return length;
}

/* Call with the table's lock held. Returns NULL if there is no room. */
static struct khprof_target_report *find_row(struct khprof_targets *targets,
					     const struct khprof_target_report *key)
{
	const u32 first = jhash(key, offsetof(typeof(*key), name) + key->length, 0);
	unsigned int i;

	for (i = 0; i < MAX_PROBES; i++) {
		struct khprof_target_report *row = &targets->rows[(first + i) % ROWS];

		if (!row->count)
			*row = *key;
		if (!memcmp(row, key, KEY_SIZE))
			return row;
	}
	return NULL;
}

/* Call with preemption off, and with interrupts on, since naming a descriptor takes locks. */
static void count_sleep(const struct khprof_task *t, const struct call *call, long result,
			u64 slept_ns)
{
	struct khprof_targets *targets = t->run->profiles->targets;
	struct scratch *scratch = &targets->scratch[smp_processor_id()];
	struct khprof_target_report *key = &scratch->row, *row;
	unsigned long flags;
	int length;

	memset(key, 0, sizeof(*key));
	length = name_descriptor(descriptor_of(call, result), t->run->layout.flags, scratch);
	if (!length)
		return;
	key->length = max(length, 0);
	key->number = call->number;
	key->row = call->row;
	raw_spin_lock_irqsave(&t->run->lock, flags);
	memcpy(key->program, khprof_life_of(t)->usage.name, sizeof(key->program));
	raw_spin_unlock(&t->run->lock);

	raw_spin_lock(&targets->lock);
	row = length > 0 ? find_row(targets, key) : NULL;
	if (row) {
		row->count++;
		row->wait_ns += slept_ns;
	} else {
		targets->lost_count++;
		targets->lost_ns += slept_ns;
	}
	raw_spin_unlock_irqrestore(&targets->lock, flags);
}

void khprof_targets_on_exit(void *data, struct pt_regs *regs, long result)
{
	const struct khprof_task *t;
	unsigned long flags;
	u64 slept_ns = 0;
	struct call call;

	if (!khprof_maybe_counted(current))
		return;
	/* This holds off the grace period that precedes the freeing of the run's tables. */
	rcu_read_lock_sched();
	local_irq_save(flags);
	t = current_if_wanted();
	if (t && call_of(t)->place != NOWHERE) {
		call = *call_of(t);
		call_of(t)->place = NOWHERE;
		slept_ns = time_slept(t) - call.slept_ns;
	}
	local_irq_restore(flags);
	if (slept_ns)
		count_sleep(t, &call, result, slept_ns);
	rcu_read_unlock_sched();
}

int khprof_targets_report(struct khprof_targets *targets, struct khprof_profile *profile)
{
	struct khprof_target_report row;
	unsigned int i, count = 0;
	int err = 0;

	for (i = 0; !err && i < ROWS; i++) {
		raw_spin_lock_irq(&targets->lock);
		row = targets->rows[i];
		profile->lost_count = targets->lost_count;
		profile->lost_ns = targets->lost_ns;
		raw_spin_unlock_irq(&targets->lock);
		if (row.count)
			err = khprof_copy_row(&profile->rows, count++, &row, sizeof(row));
	}
	profile->rows.count = count;
	return err;
}

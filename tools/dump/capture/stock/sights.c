// SPDX-License-Identifier: MIT
#include "capture/stock/sights.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/syscall_names.h"
#include "lib/observe/procfs.h"
#include "model/record.h"

/* What a futex holds while threads wait: a mutex's, and a read-write lock's in glibc and Rust. */
#define MUTEX_WAITERS 2
#define GLIBC_RWLOCK_WAITERS 3
#define RUST_RWLOCK_WAITERS 0x7fffffff
/* A condition variable of musl has its futex within so many bytes of the waiter's stack pointer. */
#define OWN_FRAMES_SIZE 512
/* A server opens its listeners early, so they have low numbers. */
#define DESCRIPTORS_SEARCHED 64

/* A thread's file "syscall", after the call's number. */
struct registers {
	uint64_t argument[6];
	uint64_t stack;
	uint64_t instruction;
};

struct sleeper {
	pid_t pid;
	pid_t tid;
	struct registers in;
};

bool sight_is_of(const struct sight *sight, const char *object)
{
	return sight->object && !strcmp(sight->object, object);
}

static bool read_file(const struct sleeper *sleeper, const char *name, char *text, size_t size)
{
	char file[48];

	snprintf(file, sizeof(file), "task/%d/%s", (int)sleeper->tid, name);
	return khprof_procfs_read(sleeper->pid, file, text, size);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static const char *socket_kind(const char *path)
{
	char protocol[32] = "";

	getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	if (starts_with(protocol, "TCP"))
		return "tcp";
	if (starts_with(protocol, "UDP"))
		return "udp";
	return starts_with(protocol, "UNIX") ? "unix" : "socket";
}

/* Goes by the link alone, since asking the file's own file system might hang. */
static const char *descriptor_kind(pid_t pid, unsigned int fd)
{
	char path[48], target[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%u", (int)pid, fd);
	if (readlink(path, target, sizeof(target) - 1) <= 0)
		return NULL;
	if (starts_with(target, "pipe:"))
		return "pipe";
	if (starts_with(target, "socket:"))
		return socket_kind(path);
	if (starts_with(target, "anon_inode:"))
		return "event";
	if (starts_with(target, "/dev/pts/") || starts_with(target, "/dev/tty"))
		return "terminal";
	return starts_with(target, "/dev/") && !starts_with(target, "/dev/shm/") ? "device" :
										   "file";
}

static struct sight futex_sight(const struct registers *in)
{
	const uint32_t operation = (uint32_t)in->argument[1], value = (uint32_t)in->argument[2];
	const uint32_t command = operation & (uint32_t)FUTEX_CMD_MASK;

	if (value == RUST_RWLOCK_WAITERS ||
	    (operation == (FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME) && !in->argument[3] &&
	     (value == GLIBC_RWLOCK_WAITERS || value == GLIBC_RWLOCK_WAITERS - 1)))
		return (struct sight){ "rwlock", .lock = true };
	if (command == FUTEX_LOCK_PI ||
	    ((command == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET_PRIVATE) &&
	     value == MUTEX_WAITERS && in->argument[0] - in->stack >= OWN_FRAMES_SIZE))
		return (struct sight){ "mutex", .lock = true };
	return (struct sight){ "futex" };
}

static bool is_among(const char *call, const char *calls)
{
	char word[40];

	snprintf(word, sizeof(word), " %s ", call);
	return strstr(calls, word);
}

/* The sleeps that their call explains. For any other, the result has no object. */
static struct sight sight_by_call(const char *call, const struct registers *in)
{
	static const struct {
		const char *object;
		const char *calls;
	} kinds[] = {
		{ "child", " wait4 waitid vfork clone clone3 " },
		{ "signal", " rt_sigsuspend rt_sigtimedwait pause " },
		{ "listener", " accept accept4 " },
		{ "descriptors",
		  " poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 " },
	};
	const uint32_t first = (uint32_t)in->argument[0], second = (uint32_t)in->argument[1];

	if (!strcmp(call, "futex"))
		return futex_sight(in);
	if (is_among(call, " nanosleep clock_nanosleep ") ||
	    (is_among(call, " poll ppoll ") && !second) ||
	    (is_among(call, " select pselect6 ") && !first))
		return (struct sight){ "timer", .cause = KHPROF_CAUSE_TIMER };
	if (!strcmp(call, "flock") ||
	    (!strcmp(call, "fcntl") && (second == F_SETLKW || second == F_OFD_SETLKW)))
		return (struct sight){ "file-lock", .lock = true };
	if (is_among(call, " fsync fdatasync syncfs sync_file_range sync msync "))
		return (struct sight){ "file", .cause = KHPROF_CAUSE_STORAGE };
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (is_among(call, kinds[i].calls))
			return (struct sight){ kinds[i].object };
	}
	return (struct sight){ NULL };
}

static const char *object_of_call(const struct sleeper *sleeper, const char *call)
{
	if (is_among(call, " io_uring_enter io_getevents io_pgetevents "))
		return "async-io";
	if (strstr(call, "link") ||
	    !(strstr(call, "read") || strstr(call, "write") || starts_with(call, "recv") ||
	      starts_with(call, "send") || is_among(call, " connect splice getdents64 ")))
		return NULL;
	return descriptor_kind(sleeper->pid, (unsigned int)sleeper->in.argument[0]);
}

/* A sleep that no signal can end is for memory, for one of the kernel's locks, or for storage. */
static void explain_deep_sleep(const struct sleeper *sleeper, struct sight *sight)
{
	char function[64] = "";

	read_file(sleeper, "wchan", function, sizeof(function));
	if (strstr(function, "over_high") || strstr(function, "reclaim_throttle")) {
		sight->object = "memory";
		sight->cause = KHPROF_CAUSE_MEMORY;
	} else if (strstr(function, "rwsem") || strstr(function, "mutex")) {
		sight->object = "kernel-lock";
		sight->lock = true;
	} else if (!sight->object || sight_is_of(sight, "file") || sight_is_of(sight, "device")) {
		sight->cause = KHPROF_CAUSE_STORAGE;
	}
}

/* Returns the call's number plus 1, or 0. It sets *@awake only if the file says so. */
static uint32_t read_call(struct sleeper *sleeper, bool *awake)
{
	char text[256], *rest;
	long number;

	if (!read_file(sleeper, "syscall", text, sizeof(text)))
		return 0;
	number = strtol(text, &rest, 10);
	*awake = rest == text;
	for (size_t i = 0; i < ARRAY_SIZE(sleeper->in.argument); i++)
		sleeper->in.argument[i] = strtoull(rest, &rest, 16);
	sleeper->in.stack = strtoull(rest, &rest, 16);
	sleeper->in.instruction = strtoull(rest, &rest, 16);
	/* A 32-bit program has other numbers for its calls. */
	if (*awake || number < 0 || (sleeper->in.stack | sleeper->in.instruction) <= UINT32_MAX)
		return 0;
	return (uint32_t)number + 1;
}

struct sight sight_take(pid_t pid, pid_t tid, uint64_t *futex)
{
	struct sleeper sleeper = { pid, tid };
	bool awake = false;
	const uint32_t call = read_call(&sleeper, &awake);
	const char *name = call ? syscall_name(call - 1, false) ?: "" : "";
	struct sight sight = sight_by_call(name, &sleeper.in);
	struct khprof_procfs_stat stat;

	if (!sight.object) {
		if (awake || !khprof_procfs_read_stat(pid, tid, &stat) ||
		    !strchr("SDTt", stat.state))
			return (struct sight){ NULL };
		sight.object = strchr("Tt", stat.state) ? "stopped" :
							  object_of_call(&sleeper, name);
		if (stat.state == 'D')
			explain_deep_sleep(&sleeper, &sight);
	}
	/* A condition variable of glibc alternates between two futexes, which are side by side. */
	if (sight_is_of(&sight, "futex") && sleeper.in.argument[3])
		*futex = sleeper.in.argument[0] / sizeof(uint64_t) * sizeof(uint64_t);
	sight.call = call;
	sight.seen = true;
	return sight;
}

bool process_listens(pid_t pid)
{
	const int process = (int)syscall(SYS_pidfd_open, pid, 0);
	int listens = 0;

	for (unsigned int fd = 0; process >= 0 && fd < DESCRIPTORS_SEARCHED && !listens; fd++) {
		const char *kind = descriptor_kind(pid, fd);
		socklen_t size = sizeof(listens);
		int copy;

		/* Closing a copy of a file could flush it, so only sockets are copied. */
		if (!kind || !is_among(kind, " tcp unix "))
			continue;
		copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
		if (copy < 0)
			break;
		getsockopt(copy, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
		close(copy);
	}
	if (process >= 0)
		close(process);
	return listens;
}

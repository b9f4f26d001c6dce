// SPDX-License-Identifier: MIT
/*
 * Stand-ins for the functions that start programs. Each start is counted, so that khprof-dump
 * notices a program that never loads this library. They may run in the child of vfork(), and so
 * allocate nothing.
 */
#include <alloca.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "heap/preload.h"

#define PRELOAD "LD_PRELOAD="

typedef int spawn_function(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			   const posix_spawnattr_t *attributes, char *const argv[],
			   char *const envp[]);

static struct {
	int (*execve)(const char *path, char *const argv[], char *const envp[]);
	int (*execvpe)(const char *file, char *const argv[], char *const envp[]);
	int (*execveat)(int fd, const char *path, char *const argv[], char *const envp[],
			int flags);
	int (*fexecve)(int fd, char *const argv[], char *const envp[]);
	spawn_function *posix_spawn;
	spawn_function *posix_spawnp;
	FILE *(*popen)(const char *command, const char *modes);
	int (*system)(const char *command);
} real;

/* This library's path, as the dynamic linker was given it. */
static const char *own_path;

/* One attempt to start a program, and what to undo if it fails. */
struct start {
	char *const *envp;
	size_t entries; /* of the environment, if LD_PRELOAD must be mended; otherwise 0 */
	size_t preload; /* the index of LD_PRELOAD in the environment */
	uint64_t *count; /* the count of starts that was raised, or NULL */
	uint64_t command_serial; /* the serial that was taken out of the channel, or 0 */
};

void exec_resolve(void)
{
	Dl_info info;

	if (likely(khprof_acquire(&own_path)))
		return;
	RESOLVE_NEXT(execve);
	RESOLVE_NEXT(execvpe);
	RESOLVE_NEXT(execveat);
	RESOLVE_NEXT(fexecve);
	RESOLVE_NEXT(posix_spawn);
	RESOLVE_NEXT(posix_spawnp);
	RESOLVE_NEXT(popen);
	RESOLVE_NEXT(system);
	khprof_release(&own_path, dladdr(&real, &info) ? info.dli_fname : HEAP_LIBRARY_NAME);
}

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Whether this library leads @list. If LD_PRELOAD cannot hold its path, it goes by a /proc name. */
static bool comes_first(const char *list)
{
	const size_t length = strcspn(list, ": ");

	return memmem(list, length, HEAP_LIBRARY_NAME, strlen(HEAP_LIBRARY_NAME)) ||
	       (length == strlen(own_path) && begins_with(list, own_path));
}

/*
 * Counts a start. A program that drops LD_PRELOAD or the channel's variable is obeyed. If it sets
 * LD_PRELOAD to an allocator of its choice, and the caller @can_mend the environment, this library
 * is put in front again.
 */
static struct start begin_start(const char *path, char *const envp[], bool can_mend)
{
	struct start start = { .envp = envp };
	const char *list = "";
	bool has_channel = false, loads;
	size_t count = 0;

	exec_resolve();
	if (!connection.program)
		return start;
	for (; envp && envp[count]; count++) {
		has_channel |= begins_with(envp[count], HEAP_VARIABLE "=");
		if (begins_with(envp[count], PRELOAD)) {
			start.preload = count;
			list = envp[count] + strlen(PRELOAD);
		}
	}
	if (has_channel && *list && can_mend && !comes_first(list))
		start.entries = count;
	loads = has_channel &&
		(start.entries || comes_first(list) || strstr(list, HEAP_LIBRARY_NAME));
	start.count = &programs_find(path)->events[loads ? HEAP_STARTED : HEAP_STARTED_BARE];
	khprof_fetch_add(start.count, 1);
	return start;
}

static size_t mended_size(const struct start *start)
{
	return (start->entries + 1) * sizeof(char *) + strlen(start->envp[start->preload]) +
	       strlen(own_path) + sizeof(":");
}

static char *const *mend(const struct start *start, char **copy)
{
	char *entry = (char *)(copy + start->entries + 1);

	memcpy(copy, start->envp, (start->entries + 1) * sizeof(*copy));
	copy[start->preload] = entry;
	stpcpy(stpcpy(stpcpy(stpcpy(entry, PRELOAD), own_path), ":"),
	       start->envp[start->preload] + strlen(PRELOAD));
	return copy;
}

#define ENVIRONMENT(start) \
	((start).entries ? mend(&(start), alloca(mended_size(&(start)))) : (start).envp)

/* The command's blocks are live after its exit, but not after its exec. */
static struct start begin_exec(const char *path, char *const envp[])
{
	struct start start = begin_start(path, envp, true);
	struct heap_channel *channel = connection.channel;

	if (start.count && connection.process->serial &&
	    connection.process->serial == khprof_load(&channel->command_serial) &&
	    (uint64_t)getpid() == channel->command_pid)
		start.command_serial = __atomic_exchange_n(&channel->command_serial, 0,
							   __ATOMIC_RELAXED);
	return start;
}

/* A program that is started from a descriptor sees that descriptor's number as its name. */
static struct start begin_exec_of_descriptor(int fd, char *const envp[])
{
	char name[sizeof("4294967295")] = "", *digit = name + sizeof(name) - 1;
	unsigned int rest = (unsigned int)fd;

	do {
		*--digit = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest);
	return begin_exec(digit, envp);
}

static int end_start(const struct start *start, int result)
{
	if (result && start->count)
		khprof_fetch_add(start->count, -1);
	if (start->command_serial)
		khprof_store(&connection.channel->command_serial, start->command_serial);
	return result;
}

static int exec_path(const char *path, char *const argv[], char *const envp[], bool search)
{
	const struct start start = begin_exec(path, envp);
	char *const *environment = ENVIRONMENT(start);

	return end_start(&start, (search ? real.execvpe : real.execve)(path, argv, environment));
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
	return exec_path(path, argv, envp, false);
}

EXPORTED int execv(const char *path, char *const argv[])
{
	return exec_path(path, argv, environ, false);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec_path(file, argv, envp, true);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
	return exec_path(file, argv, environ, true);
}

static int exec_list(const char *path, const char *first, va_list rest, bool search, bool has_envp)
{
	size_t count = 0;
	va_list counted;
	char **argv;

	va_copy(counted, rest);
	for (const char *word = first; word; word = va_arg(counted, const char *))
		count++;
	va_end(counted);
	argv = alloca((count + 1) * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	return exec_path(path, argv, has_envp ? va_arg(rest, char **) : environ, search);
}

#define DEFINE_EXEC_LIST(name, path, search, has_envp)                 \
	EXPORTED int name(const char *path, const char *arg, ...)      \
	{                                                              \
		va_list rest;                                          \
		int result;                                            \
                                                                       \
		va_start(rest, arg);                                   \
		result = exec_list(path, arg, rest, search, has_envp); \
		va_end(rest);                                          \
		return result;                                         \
	}

DEFINE_EXEC_LIST(execl, path, false, false)
DEFINE_EXEC_LIST(execle, path, false, true)
DEFINE_EXEC_LIST(execlp, file, true, false)

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
	const struct start start = begin_exec_of_descriptor(fd, envp);
	char *const *environment = ENVIRONMENT(start);

	return end_start(&start, real.fexecve(fd, argv, environment));
}

EXPORTED int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
	const struct start start = *path ? begin_exec(path, envp) :
					   begin_exec_of_descriptor(fd, envp);
	char *const *environment = ENVIRONMENT(start);

	return end_start(&start, real.execveat(fd, path, argv, environment, flags));
}

#define DEFINE_SPAWN(name, path)                                                                  \
	EXPORTED int name(pid_t *pid, const char *path,                                           \
			  const posix_spawn_file_actions_t *file_actions,                         \
			  const posix_spawnattr_t *attrp, char *const argv[], char *const envp[]) \
	{                                                                                         \
		const struct start start = begin_start(path, envp, true);                         \
		char *const *environment = ENVIRONMENT(start);                                    \
                                                                                                  \
		return end_start(&start,                                                          \
				 real.name(pid, path, file_actions, attrp, argv, environment));   \
	}

DEFINE_SPAWN(posix_spawn, path)
DEFINE_SPAWN(posix_spawnp, file)

/* These two start the shell from inside libc. */
EXPORTED int system(const char *command)
{
	const struct start start = begin_start("sh", environ, false);
	const int status = real.system(command);

	end_start(&start, status == -1 && errno != ECHILD);
	return status;
}

EXPORTED FILE *popen(const char *command, const char *modes)
{
	const struct start start = begin_start("sh", environ, false);
	FILE *stream = real.popen(command, modes);

	end_start(&start, !stream);
	return stream;
}

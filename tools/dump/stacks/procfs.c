// SPDX-License-Identifier: MIT
#include "stacks/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/observe/procfs.h"

/* A thread lets go of its memory a while before it is a zombie. */
static bool has_memory(pid_t tid)
{
	char text[128];

	return khprof_procfs_read(tid, "statm", text, sizeof(text)) && text[0] != '0';
}

static void find_memory(pid_t tid, void *arg)
{
	pid_t *found = arg;

	if (!*found && has_memory(tid))
		*found = tid;
}

pid_t procfs_live_thread(pid_t pid)
{
	pid_t found = 0;

	if (!has_memory(pid))
		khprof_procfs_each_thread(pid, find_memory, &found);
	return found ?: pid;
}

bool procfs_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size)
{
	char path[PROC_PATH_ROOM];
	bool whole;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/mem", procfs_live_thread(pid));
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	whole = pread(fd, bytes, size, (off_t)address) == (ssize_t)size;
	close(fd);
	return whole;
}

// SPDX-License-Identifier: MIT
#include "stacks/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/files.h"

bool procfs_read(pid_t pid, const char *name, char *text, size_t size)
{
	char path[PROC_PATH_ROOM];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return khprof_read_text(path, text, size) > 0;
}

const char *procfs_stat(pid_t pid, char *text, size_t size)
{
	const char *name_end = procfs_read(pid, "stat", text, size) ? strrchr(text, ')') : NULL;

	return name_end && name_end[1] ? name_end + 2 : NULL;
}

/* A thread lets go of its memory a while before it is a zombie. */
static bool has_memory(pid_t tid)
{
	char text[128];

	return procfs_read(tid, "statm", text, sizeof(text)) && text[0] != '0';
}

pid_t procfs_live_thread(pid_t pid)
{
	char path[PROC_PATH_ROOM];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = has_memory(pid) ? NULL : opendir(path);
	if (!tasks)
		return pid;
	for (const struct dirent *entry; (entry = readdir(tasks));) {
		const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid && has_memory(tid)) {
			pid = tid;
			break;
		}
	}
	closedir(tasks);
	return pid;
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

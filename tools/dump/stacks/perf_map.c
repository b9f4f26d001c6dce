// SPDX-License-Identifier: MIT
#include "stacks/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/errors.h"
#include "lib/observe/procfs.h"
#include "stacks/demangle.h"
#include "stacks/procfs.h"

#define MAX_MAP_BYTES (256 << 20)
#define MAX_HELD_DESCRIPTORS 256
#define MAX_OVERLAPS 4096
/* This allows for times in whole seconds, and for a file system's coarse clock. */
#define SLACK_SECONDS 2

static size_t held_descriptors;

static void hold(int *held, int fd)
{
	if (fd >= 0 && *held < 0 && held_descriptors < MAX_HELD_DESCRIPTORS) {
		*held = fd;
		held_descriptors++;
	} else if (fd >= 0) {
		close(fd);
	}
}

static void let_go(int fd)
{
	if (fd >= 0) {
		close(fd);
		held_descriptors--;
	}
}

/* Of a status line's uids the last owns new files, and of its pids the last is the innermost. */
static unsigned long last_number(const char *status, const char *key, unsigned long otherwise)
{
	const char *line = strstr(status, key);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return tab ? strtoul(tab, NULL, 10) : otherwise;
}

static time_t wall_time_of(clockid_t clock, uint64_t seconds)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return time(NULL) - now.tv_sec + (time_t)seconds;
}

static time_t start_of(pid_t pid)
{
	struct khprof_procfs_stat stat;

	if (!khprof_procfs_read_stat(pid, 0, &stat))
		return time(NULL);
	return wall_time_of(CLOCK_BOOTTIME,
			    stat.field[KHPROF_STAT_START_TICKS] / (uint64_t)sysconf(_SC_CLK_TCK));
}

static int open_own_tmp(pid_t tid)
{
	struct stat ours, its;
	char path[PROC_PATH_ROOM];

	snprintf(path, sizeof(path), "/proc/%d/root/tmp", tid);
	if (stat(path, &its) ||
	    (!stat("/tmp", &ours) && ours.st_dev == its.st_dev && ours.st_ino == its.st_ino))
		return -1;
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

struct perf_map_author perf_map_author_of(pid_t pid, const struct mapping *mapping)
{
	struct perf_map_author author = { pid, .since = start_of(pid), .own_tmp = -1, .map = -1 };
	char status[8192];

	/* The owner of /proc/PID would be root for a process that is not dumpable. */
	if (!khprof_procfs_read(pid, "status", status, sizeof(status)))
		status[0] = '\0';
	author.uid = (uid_t)last_number(status, "\nUid:", geteuid());
	author.own_pid = (pid_t)last_number(status, "\nNStgid:", (unsigned long)pid);
	if (mapping && mapping->time_ns)
		author.since = MIN(author.since,
				   wall_time_of(mapping->clock, mapping->time_ns / SECOND_NS));
	author.since -= SLACK_SECONDS;
	hold(&author.own_tmp, open_own_tmp(procfs_live_thread(pid)));
	return author;
}

void perf_map_author_clear(struct perf_map_author *author)
{
	let_go(author->own_tmp);
	let_go(author->map);
}

/* Nothing is opened for reading before it is known to be the author's regular file, or root's. */
static int open_if_believed(const struct perf_map_author *author, int handle)
{
	char path[PROC_PATH_ROOM];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	if (fstat(handle, &status) || !S_ISREG(status.st_mode) ||
	    (status.st_uid && status.st_uid != author->uid) || status.st_mtime < author->since ||
	    status.st_size > MAX_MAP_BYTES)
		return -1;
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static int open_named(const struct perf_map_author *author, int own_tmp, pid_t pid)
{
	char path[PROC_PATH_ROOM];
	int handle, fd;

	snprintf(path, sizeof(path), "%sperf-%d.map", own_tmp < 0 ? "/tmp/" : "", pid);
	handle = openat(own_tmp < 0 ? AT_FDCWD : own_tmp, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (handle < 0)
		return -1;
	fd = open_if_believed(author, handle);
	close(handle);
	return fd;
}

/* A tool outside the process's namespaces writes the map under the name that it has there. */
static int open_map(const struct perf_map_author *author)
{
	int fd = open_named(author, author->own_tmp, author->own_pid);

	if (fd < 0 && (author->own_tmp >= 0 || author->own_pid != author->pid))
		fd = open_named(author, -1, author->pid);
	return fd < 0 && author->map >= 0 ? open_if_believed(author, author->map) : fd;
}

bool perf_map_peek(struct perf_map_author *author, char *name, size_t size)
{
	const int fd = open_map(author);
	char text[128] = "";
	const char *space;

	if (fd >= 0 && read(fd, text, sizeof(text) - 1) < 0)
		text[0] = '\0';
	hold(&author->map, fd);
	space = strchr(text, ' ');
	space = space ? strchr(space + 1, ' ') : NULL;
	if (space)
		snprintf(name, size, "%s", space + 1);
	return space;
}

/* "START SIZE NAME", with the numbers in hex. */
static void take_line(struct perf_map *map, char *line)
{
	const uint64_t start = strtoull(line, &line, 16);
	const uint64_t end = start + (*line == ' ' ? strtoull(line, &line, 16) : 0);

	if (end <= start || line[0] != ' ' || !line[1])
		return;
	APPEND(map->code, (struct range){ start, end, map->names.count });
	map->longest = MAX(map->longest, end - start);
	APPEND(map->names, allocated(strdup(line + 1)));
}

void perf_map_read(struct perf_map *map, const struct perf_map_author *author)
{
	const int fd = open_map(author);
	FILE *file = fd < 0 ? NULL : allocated(fdopen(fd, "r"));
	char line[FUNCTION_NAME_ROOM];
	size_t length = 0;

	if (!file)
		return;
	/* A long line is cut. One without an end is still being written. */
	for (int left = MAX_MAP_BYTES, byte; left && (byte = getc_unlocked(file)) != EOF; left--) {
		if (byte == '\n') {
			line[length] = '\0';
			take_line(map, line);
			length = 0;
		} else if (length < sizeof(line) - 1) {
			line[length++] = (char)byte;
		}
	}
	fclose(file);
	ranges_sort(&map->code);
}

void perf_map_clear(struct perf_map *map)
{
	for (size_t i = 0; i < map->names.count; i++)
		free(map->names.row[i]);
	free(map->names.row);
	free(map->code.row);
	*map = (struct perf_map){ 0 };
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
	const size_t begun = ranges_begun(&map->code, address);
	const struct range *latest = NULL;

	/*
	 * Newer code replaces older code with other bounds, so the latest line that matches wins.
	 */
	for (size_t back = 1; back <= MIN(begun, MAX_OVERLAPS); back++) {
		const struct range *code = &map->code.row[begun - back];

		if (address - code->start >= map->longest)
			break;
		if (address < code->end && (!latest || code->value > latest->value))
			latest = code;
	}
	return latest ? map->names.row[latest->value] : NULL;
}

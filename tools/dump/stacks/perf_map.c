// SPDX-License-Identifier: MIT
#include "perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "demangle.h"
#include "files.h"

#define MAX_MAP_BYTES (256 << 20)
/* Of /proc/PID/stat, counted from the one after the name. */
#define START_TIME_FIELD 20
/* For times in whole seconds, and for a file system's coarse clock. */
#define SLACK_SECONDS 2

static bool read_proc(pid_t pid, const char *name, char *text, size_t size)
{
	char path[sizeof("/proc/-2147483648/status")];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return khprof_read_text(path, text, size) > 0;
}

/* The owner of /proc/PID would be root for a process that is not dumpable. */
static uid_t user_of(pid_t pid)
{
	char text[1024];
	const char *line = read_proc(pid, "status", text, sizeof(text)) ? strstr(text, "\nUid:") :
									  NULL;

	/* The last of the four is the one that files are made with. */
	for (int i = 0; line && i < 4; i++)
		line = strchr(line + 1, '\t');
	return line ? (uid_t)strtoul(line, NULL, 10) : geteuid();
}

static time_t wall_time_of(clockid_t clock, uint64_t seconds)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return time(NULL) - now.tv_sec + (time_t)seconds;
}

static time_t start_of(pid_t pid)
{
	char text[1024];
	const char *field = read_proc(pid, "stat", text, sizeof(text)) ? strrchr(text, ')') : NULL;

	for (int i = 0; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return time(NULL);
	return wall_time_of(CLOCK_BOOTTIME,
			    strtoull(field, NULL, 10) / (uint64_t)sysconf(_SC_CLK_TCK));
}

struct perf_map_author perf_map_author_of(pid_t pid, const struct mapping *mapping)
{
	const time_t since = mapping->time_ns ?
				     wall_time_of(mapping->clock, mapping->time_ns / SECOND_NS) :
				     start_of(pid);

	return (struct perf_map_author){ pid, user_of(pid), since - SLACK_SECONDS };
}

/* Nothing is opened for reading before it is known to be the author's regular file. */
static FILE *open_map(const struct perf_map_author *author)
{
	char path[sizeof("/proc/self/fd/-2147483648")];
	struct stat status;
	int handle, fd = -1;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", author->pid);
	handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (handle < 0)
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	if (!fstat(handle, &status) && S_ISREG(status.st_mode) && status.st_uid == author->uid &&
	    status.st_mtime >= author->since && status.st_size <= MAX_MAP_BYTES)
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(handle);
	return fd < 0 ? NULL : allocated(fdopen(fd, "r"));
}

/* "START SIZE NAME", with the numbers in hex. */
static void take_line(struct perf_map *map, char *line)
{
	const uint64_t start = strtoull(line, &line, 16);
	const uint64_t end = start + (*line == ' ' ? strtoull(line, &line, 16) : 0);

	if (end <= start || line[0] != ' ' || !line[1])
		return;
	APPEND(map->code, (struct range){ start, end, map->names.count });
	APPEND(map->names, allocated(strdup(line + 1)));
}

struct perf_map perf_map_read(const struct perf_map_author *author)
{
	struct perf_map map = { 0 };
	FILE *file = open_map(author);
	char line[FUNCTION_NAME_ROOM];
	size_t length = 0;

	if (!file)
		return map;
	/* A long line is cut. One without an end is still being written. */
	for (int left = MAX_MAP_BYTES, byte; left && (byte = getc_unlocked(file)) != EOF; left--) {
		if (byte == '\n') {
			line[length] = '\0';
			take_line(&map, line);
			length = 0;
		} else if (length < sizeof(line) - 1) {
			line[length++] = (char)byte;
		}
	}
	fclose(file);
	ranges_sort(&map.code);
	return map;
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
	const struct range *code = ranges_find(&map->code, address);

	return code ? map->names.row[code->value] : NULL;
}

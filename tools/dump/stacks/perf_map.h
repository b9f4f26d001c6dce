/* SPDX-License-Identifier: MIT */
/* Reads the names that a just-in-time compiler gives its code, in /tmp/perf-PID.map. */
#ifndef DUMP_STACKS_PERF_MAP_H
#define DUMP_STACKS_PERF_MAP_H

#include "stacks/ranges.h"
#include "stacks/stacks.h"

/*
 * What is needed to trust that a map is a process's own, since anyone can write to /tmp and pids
 * are reused. The file must belong to @uid or to root, and must have been written after @since.
 */
struct perf_map_author {
	pid_t pid;
	pid_t own_pid; /* in its own namespace */
	uid_t uid;
	time_t since;
	/*
	 * These descriptors outlast the process, its namespace and the file's name. They can be -1.
	 */
	int own_tmp; /* the process's /tmp, if that is not the tool's */
	int map;
};

/* A zeroed one is empty. */
struct perf_map {
	struct ranges code; /* the values are indexes of names */
	LIST(char *) names;
	uint64_t longest;
};

/*
 * Call while the process may still exist. It had started by the time of @mapping, if there is one.
 */
struct perf_map_author perf_map_author_of(pid_t pid, const struct mapping *mapping);
void perf_map_author_clear(struct perf_map_author *author);

/* Reads the name of the first piece of code, and holds on to the file. False if there is none. */
bool perf_map_peek(struct perf_map_author *author, char *name, size_t size);
/* Adds the names of the author's file, if there is one to believe. They replace earlier ones. */
void perf_map_read(struct perf_map *map, const struct perf_map_author *author);
void perf_map_clear(struct perf_map *map);
/* Returns the name of the code at @address, or NULL. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);

#endif /* DUMP_STACKS_PERF_MAP_H */

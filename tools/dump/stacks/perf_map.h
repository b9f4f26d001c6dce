/* SPDX-License-Identifier: MIT */
/* The names that a just-in-time compiler gives its code, in /tmp/perf-PID.map. */
#ifndef DUMP_STACKS_PERF_MAP_H
#define DUMP_STACKS_PERF_MAP_H

#include "containers.h"
#include "profile/stacks.h"

/* Anyone can write to /tmp, and pids are reused, so only this much makes a file a process's. */
struct perf_map_author {
	pid_t pid;
	uid_t uid;
	time_t since;
};

struct perf_map {
	struct ranges code; /* the values are indexes of names */
	LIST(char *) names;
};

/* Ask while the process may still be there. @mapping is its first of code without a file. */
struct perf_map_author perf_map_author_of(pid_t pid, const struct mapping *mapping);

/* It is empty if there is no file to believe. */
struct perf_map perf_map_read(const struct perf_map_author *author);
void perf_map_clear(struct perf_map *map);
/* Or NULL. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);

#endif /* DUMP_STACKS_PERF_MAP_H */

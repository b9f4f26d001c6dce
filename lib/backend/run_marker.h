/* SPDX-License-Identifier: MIT */
/*
 * How a wrapped command's processes find their run in userspace mode.
 *
 * A launcher may clear the environment and close every descriptor, but limits are inherited. So
 * the trail is a mark in the soft RLIMIT_LOCKS, which Linux does not enforce. KHPROF_RUN repeats
 * it for what resets limits, as su does.
 */
#ifndef KHPROF_BACKEND_RUN_MARKER_H
#define KHPROF_BACKEND_RUN_MARKER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define KHPROF_RUN_MARKER_BACKLOG 4096

struct khprof_run_marker {
	pid_t wrapper;
	int fd; /* the memfd's, in the wrapper and in whoever has not closed it */
	uint32_t id; /* see khprof_run_marker_id() */
};

/* The part of a run's id that a trail has room for. */
uint32_t khprof_run_marker_id(uint64_t run_id);

/* For a wrapper's child. Either replaces an outer wrapper's trail. They return 0 or -errno. */
int khprof_run_marker_leave(const struct khprof_run_marker *marker, uint64_t run_id);
int khprof_run_marker_erase(void);

/* The calling process's. Without one, this takes a single system call. */
bool khprof_run_marker_find(struct khprof_run_marker *marker);
/* From the value of some process's limit. */
bool khprof_run_marker_decode(uint64_t word, struct khprof_run_marker *marker);

/* A process that cannot join tells the wrapper by connecting to it. Nothing else passes. */
void khprof_run_marker_report_refusal(const struct khprof_run_marker *marker);
/* Returns the socket that it connects to, which does not block, or -1. */
int khprof_run_marker_listen(const struct khprof_run_marker *marker);

#endif /* KHPROF_BACKEND_RUN_MARKER_H */

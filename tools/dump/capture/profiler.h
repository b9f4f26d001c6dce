/* SPDX-License-Identifier: MIT */
/*
 * The profiler takes profiles of a run while it goes on, and is all that commands need of this
 * folder. A profile that cannot be had becomes a gap in the record.
 */
#ifndef DUMP_CAPTURE_PROFILER_H
#define DUMP_CAPTURE_PROFILER_H

#include <sys/types.h>

#include "lib/observe/observer.h"
#include "model/record.h"

enum profile_kind {
	PROFILE_CPU = 1 << 0,
	PROFILE_OFFCPU = 1 << 1,
	PROFILE_LOCKS = 1 << 2,
	PROFILE_SYSCALLS = 1 << 3,
	PROFILE_HEAP = 1 << 4,
};

#define PROFILES_WITH_PERF (PROFILE_CPU | PROFILE_OFFCPU | PROFILE_LOCKS)

struct profile_options {
	unsigned int kinds;
	uint64_t frequency; /* of CPU samples, in Hz */
	uint64_t stack_bytes;
	uint64_t max_stacks;
	uint64_t heap_sample_bytes;
	uint64_t heap_interval_ns; /* 0: at every poll */
	uint64_t heap_max_spans;
	unsigned int reveal; /* REVEAL_* */
	enum khprof_stock_source best_source; /* for a run without the module */
};

/* With no kind chosen. */
struct profile_options profile_defaults(void);
/* Takes a list such as "cpu,heap". An unknown name is a usage error. */
unsigned int parse_profile_kinds(const char *list);
/* Adds what the profiles need of a run that is about to be made. */
void profile_prepare_run(const struct profile_options *options, struct khprof_options *run);

struct profiler;

/* @observer must outlast the profiler. */
struct profiler *profiler_new(const struct profile_options *options,
			      struct khprof_observer *observer);
/* Call in the child that is about to exec the command. */
void profiler_enter(struct profiler *profiler);
/* Call before the start, to leave out what a run that is under way has done until then. */
void profiler_skip_past(struct profiler *profiler);
/*
 * Starts profiling @pid and all that it starts, from its next exec. If @pid is already @running,
 * profiling starts now and covers the run's other processes too, and the run's exact figures stand
 * in for the time before.
 */
void profiler_start(struct profiler *profiler, pid_t pid, bool running);
/* Returns a descriptor that is readable when profiler_poll() is due. */
int profiler_fd(const struct profiler *profiler);
void profiler_poll(struct profiler *profiler);
/* How many events have been taken since the last collection. */
uint64_t profiler_pending(const struct profiler *profiler);
/*
 * A collection: moves the events up to the end of @record, which is of the same run, into its
 * profiles. For a live run, profiling goes on.
 */
void profiler_collect(struct profiler *profiler, struct record *record);
/* Accepts NULL. */
void profiler_free(struct profiler *profiler);

#endif /* DUMP_CAPTURE_PROFILER_H */

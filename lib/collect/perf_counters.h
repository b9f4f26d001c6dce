/* SPDX-License-Identifier: MIT */
/* Counts perf events for every thread of a process, and for all that those threads start. */
#ifndef KHPROF_COLLECT_PERF_COUNTERS_H
#define KHPROF_COLLECT_PERF_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "snapshot/snapshot.h"

#define KHPROF_HARDWARE_EVENTS 8

struct khprof_perf_event {
	uint32_t type;
	uint32_t config;
	bool with_previous; /* shares a group with the event before, so that both count together */
};

/* The events, in the order of snapshot/readings.h, from cycles to stalled_cycles_backend. */
extern const struct khprof_perf_event khprof_hardware_events[KHPROF_HARDWARE_EVENTS];

struct khprof_perf_target {
	pid_t pid; /* 0 for the calling process */
	bool from_exec; /* nothing counts until @pid, a child that is being held, calls exec */
	const struct khprof_perf_event *events; /* must outlive the counters */
	size_t event_count; /* at most KHPROF_HARDWARE_EVENTS */
};

/* A figure that could not be measured is KHPROF_UNKNOWN. */
struct khprof_perf_sample {
	enum khprof_availability availability;
	const char *detail; /* static; when available, empty or what the values leave out */
	/*
	 * The counts since the opening. Scaled values are estimates, so a later one can be lower.
	 */
	uint64_t values[KHPROF_HARDWARE_EVENTS];
	uint64_t time_coverage_ppm; /* the least share of its time that any event counted for */
	uint64_t thread_coverage_ppm; /* the share that is counted of the threads at the opening */
	bool kernel_excluded;
	/* What the sample added to the calling thread's I/O figures. */
	uint64_t read_calls;
	uint64_t read_bytes;
};

struct khprof_perf_counters;

/*
 * Starts counting from zero. Allocates and can sleep, but never calls read(). If nothing can be
 * counted, samples say why. Returns NULL, which the other calls accept, for lack of memory.
 */
struct khprof_perf_counters *khprof_perf_open(const struct khprof_perf_target *target);

/* Allocates nothing. Any thread may call it, also after the target has exited. */
void khprof_perf_sample(const struct khprof_perf_counters *counters,
			struct khprof_perf_sample *sample);

/* In a forked child, this leaves the parent's counters running. */
void khprof_perf_close(struct khprof_perf_counters *counters);

/* Scales @value as if the event had counted for all of @enabled. Unknown if it never counted. */
uint64_t khprof_perf_scale(uint64_t value, uint64_t enabled, uint64_t running);

#endif /* KHPROF_COLLECT_PERF_COUNTERS_H */

/* SPDX-License-Identifier: MIT */
/* The perf events that follow a process and all that it starts, and their rings. */
#ifndef DUMP_PROFILE_PERF_EVENTS_H
#define DUMP_PROFILE_PERF_EVENTS_H

#include <sys/resource.h>

#include "cli.h"
#include "perf_ring.h"
#include "profiler.h"

/* Each has rings of its own, so that a flood of one loses nothing of another. */
enum stream {
	STREAM_TASKS, /* mappings, names, forks and exits */
	STREAM_CPU,
	STREAM_SWITCHES,
	STREAMS
};

/* One stream on one CPU. */
struct channel {
	enum stream stream;
	int cpu;
	LIST(int) fds; /* one for each thread that was there at the start; the first has the ring */
	struct perf_ring ring;
	/* For the reader: */
	uint64_t next_ns;
	uint64_t last_ns;
	uint64_t lost;
};

struct perf_request {
	const struct profile_options *options;
	const pid_t *tids;
	size_t tid_count;
	bool running; /* or else the events begin at the next exec */
	clockid_t clock;
};

struct perf_events {
	LIST(struct channel) channels;
	bool cycles; /* or else cpu-clock */
	uint64_t period;
	bool user_only; /* no samples in the kernel, and so none at a switch */
	bool prompt_tasks; /* each record of STREAM_TASKS wakes the reader, so it may poll seldom */
	bool old_kernel; /* it has no PERF_FORMAT_LOST, and perhaps no build ids */
	struct rlimit descriptors; /* to go back to after a command; others may still need more */
};

/* Over a channel's events, and those inherited from them. */
struct perf_totals {
	uint64_t count;
	uint64_t running_ns;
	uint64_t lost;
};

/* On failure nothing is left open, and @cause gives the remedy. */
bool perf_events_open(struct perf_events *events, const struct perf_request *request,
		      struct cause *cause);
void perf_events_close(struct perf_events *events);
struct perf_totals channel_totals(const struct channel *channel);

#endif /* DUMP_PROFILE_PERF_EVENTS_H */

/* SPDX-License-Identifier: MIT */
/* The perf events that follow a process and all that it starts, and their rings. */
#ifndef DUMP_CAPTURE_PERF_EVENTS_H
#define DUMP_CAPTURE_PERF_EVENTS_H

#include <sys/resource.h>

#include "base/errors.h"
#include "capture/perf/tick_rate.h"
#include "capture/perf/ring.h"
#include "capture/profiler.h"
#include "capture/perf/thread_table.h"

/* Each has rings of its own, so that a flood of one loses nothing of another. */
enum stream {
	STREAM_TASKS, /* mappings, names, forks and exits */
	STREAM_CPU,
	STREAM_SWITCHES,
	STREAMS
};

/* An event that was opened. */
struct event_handle {
	int fd;
	uint64_t id;
	/* Counts the threads that were given events, from 1. It is 0 for an event of a whole CPU. */
	uint32_t origin;
	unsigned int rate;
};

/* One stream on one CPU. */
struct channel {
	enum stream stream;
	int cpu;
	bool whole_cpu; /* one event samples whatever runs there, and no other does */
	size_t whole_handle; /* its index */
	uint64_t whole_running_ns; /* at the last look */
	LIST(struct event_handle) handles; /* in order of id; the first has the ring */
	struct perf_ring ring;
	/* For the reader: */
	uint64_t next_ns;
	uint64_t last_ns;
	uint64_t lost;
	pid_t switched; /* the last record's thread, if it was of a switch */
	uint16_t switch_misc;
};

/* What it points to must outlast the events. */
struct perf_request {
	const struct profile_options *options;
	const struct tick_rates *rates;
	bool running; /* or else the events begin at the next exec */
	clockid_t clock;
};

struct perf_events {
	struct perf_request request;
	LIST(struct channel) channels;
	uint32_t origins;
	pid_t first_tid; /* the thread that they were opened with, until it is followed */
	bool whole_cpus;
	unsigned int rate; /* the one that is in_use */
	bool cycles; /* or else cpu-clock */
	uint64_t per_second; /* of that event, in a second */
	bool user_only; /* no samples in the kernel, and so none at a switch */
	bool prompt_tasks; /* each record of STREAM_TASKS wakes the reader, so it may poll seldom */
	bool old_kernel; /* it has no PERF_FORMAT_LOST, and perhaps no build ids */
	struct rlimit descriptors; /* to go back to after a command; others may still need more */
};

/* Over a channel's events, and those inherited from them. Only losses include a whole CPU's. */
struct perf_totals {
	uint64_t count;
	uint64_t running_ns;
	uint64_t lost;
};

/*
 * With the first of @threads that is alive.
 * On failure nothing is left open, and @cause gives the remedy.
 */
bool perf_events_open(struct perf_events *events, const struct perf_request *request,
		      const struct thread_table *threads, struct cause *cause);
/* Opens them on the calling process, and closes them again. */
bool perf_events_try(const struct profile_options *options, bool *user_only, struct cause *cause);
/* Gives a thread events, which all that it starts inherit. Returns their origin, or -errno. */
int perf_events_follow(struct perf_events *events, pid_t tid);
/* Leaves only the events of @rate running, in every task that has them. */
void perf_events_use_rate(struct perf_events *events, unsigned int rate);
/* A CPU that goes offline, as in a suspend, loses its event. The second call after that mends it. */
void perf_events_revive(struct perf_events *events);
void perf_events_close(struct perf_events *events);
/* NULL if it has none with that id. */
const struct event_handle *channel_handle(const struct channel *channel, uint64_t id);
struct perf_totals channel_totals(const struct channel *channel);

#endif /* DUMP_CAPTURE_PERF_EVENTS_H */

/* SPDX-License-Identifier: MIT */
/*
 * Opens the perf events that follow a process and all that it starts, and maps their rings.
 *
 * Records come in streams. A channel is one stream on one CPU, with one ring. It has a handle for
 * each event that was opened into that ring: one for each thread that was given events, and in the
 * CPU stream one for each tick rate as well.
 */
#ifndef DUMP_CAPTURE_PERF_EVENTS_H
#define DUMP_CAPTURE_PERF_EVENTS_H

#include <sys/resource.h>

#include "base/errors.h"
#include "capture/perf/tick_rate.h"
#include "capture/perf/ring.h"
#include "capture/profiler.h"
#include "capture/perf/thread_table.h"

/* Each stream has its own rings, so that a flood in one loses nothing of another. */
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
	/* Numbers the threads that were given events, from 1. An event of a whole CPU has 0. */
	uint32_t origin;
	unsigned int rate; /* an index into the tick rates */
};

/* One stream on one CPU. */
struct channel {
	enum stream stream;
	int cpu;
	bool whole_cpu; /* one event samples whatever runs there, and no other does */
	size_t whole_handle; /* the index of that event in @handles */
	uint64_t whole_running_ns; /* how long that event had run at the last check */
	LIST(struct event_handle) handles; /* in order of id; the first has the ring */
	struct perf_ring ring;
	/* The rest is for the reader of the ring. */
	uint64_t next_ns; /* the time of the next record */
	uint64_t last_ns; /* the time of the last record */
	uint64_t lost;
	pid_t switched; /* the last record's thread, if it was of a switch */
	uint16_t switch_misc;
};

/* The options and the tick rates must outlast the events. */
struct perf_request {
	const struct profile_options *options;
	const struct tick_rates *rates;
	bool running; /* the process is running already; otherwise events begin at its exec */
	clockid_t clock;
};

struct perf_events {
	struct perf_request request;
	LIST(struct channel) channels;
	uint32_t origins; /* how many threads have been given events */
	pid_t first_tid; /* the thread that the events were opened on, until it is followed */
	bool whole_cpus;
	unsigned int rate; /* the tick rate that is in use */
	bool cycles; /* the CPU stream counts cycles, and not cpu-clock */
	uint64_t per_second; /* what that event counts in a second */
	bool user_only; /* no samples in the kernel, and so none at a switch */
	bool prompt_tasks; /* each record of STREAM_TASKS wakes the reader, so it may poll seldom */
	bool old_kernel; /* it has no PERF_FORMAT_LOST, and perhaps no build ids */
	/* The limit on open files to restore, or a maximum of 0 to keep it raised. */
	struct rlimit descriptors;
};

/* Sums over a channel's events and those inherited from them. Only @lost includes a whole CPU's. */
struct perf_totals {
	uint64_t count;
	uint64_t running_ns;
	uint64_t lost;
};

/*
 * Opens the events on the first of @threads that is alive. On failure nothing is left open, and
 * @cause gives the remedy.
 */
bool perf_events_open(struct perf_events *events, const struct perf_request *request,
		      const struct thread_table *threads, struct cause *cause);
/* Finds out whether the events can be had, by opening them on the calling process. */
bool perf_events_try(const struct profile_options *options, bool *user_only, struct cause *cause);
/* Gives a thread events, which all that it starts inherit. Returns their origin, or -errno. */
int perf_events_follow(struct perf_events *events, pid_t tid);
/* Leaves only the events of tick rate @rate running, in every task that has them. */
void perf_events_use_rate(struct perf_events *events, unsigned int rate);
/*
 * Reopens the event of any whole CPU that has stopped counting since the last call. A CPU loses its
 * event when it goes offline, as in a suspend.
 */
void perf_events_revive(struct perf_events *events);
void perf_events_close(struct perf_events *events);
/* Returns NULL if the channel has no event with that id. */
const struct event_handle *channel_handle(const struct channel *channel, uint64_t id);
struct perf_totals channel_totals(const struct channel *channel);

#endif /* DUMP_CAPTURE_PERF_EVENTS_H */

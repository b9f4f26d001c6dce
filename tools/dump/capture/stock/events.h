/* SPDX-License-Identifier: MIT */
/* What perf says of a command and all that it starts, as one stream in order of time. */
#ifndef DUMP_CAPTURE_STOCK_EVENTS_H
#define DUMP_CAPTURE_STOCK_EVENTS_H

#include "capture/perf/ring.h"
#include "capture/stock/source.h"
#include "lib/observe/observer.h"

enum event_kind {
	EVENT_RUNS,
	EVENT_PREEMPTED,
	EVENT_BLOCKS,
	EVENT_MINOR_FAULT,
	EVENT_MAJOR_FAULT,
	EVENT_BORN,
	EVENT_RENAMED,
	EVENT_EXECS,
	EVENT_EXITS,
	EVENT_LOSS,
	/* The rest come only with tracepoints. */
	EVENT_WAKES,
	EVENT_SENDS, /* a packet to this machine */
	EVENT_TICK,
};

enum event_context {
	IN_USER_CODE,
	IN_KERNEL,
	IN_SOFT_INTERRUPT,
	IN_HARD_INTERRUPT,
};

struct task_event {
	enum event_kind kind;
	enum event_context context; /* of a wake-up, a packet or a tick */
	uint64_t time_ns; /* on the run's clock */
	uint32_t cpu;
	/* Whose event it is. A waker or a sender need not be in the run. */
	pid_t pid;
	pid_t tid;
	pid_t other_tid; /* the thread that is woken, or that gave birth */
	uint64_t address; /* of the instruction that a fault or a tick interrupted */
	uint64_t until_ns; /* the end of the time from which records may have been lost */
	char name[THREAD_NAME_ROOM];
};

struct task_events;

/*
 * Opens the best events that are allowed, up to *@source, to begin at the next exec of @pid. If it
 * lowers *@source, @obstacle says why. With KHPROF_SOURCE_PROCFS the result is NULL.
 */
struct task_events *task_events_open(const struct khprof_observer *observer, pid_t pid,
				     enum khprof_stock_source *source, struct cause *obstacle);
/* Accepts NULL. */
void task_events_close(struct task_events *events);

/* A descriptor that is readable when a ring is half full. */
int task_events_fd(const struct task_events *events);
/* Takes note of what the kernel has written, which is all that happened before the call. */
void task_events_refresh(struct task_events *events);
/* Gives the next of those events, unless it is later than @until_ns. */
bool task_events_next(struct task_events *events, uint64_t until_ns, struct task_event *event);
/* How many records the kernel has said that it lost. */
uint64_t task_events_lost(const struct task_events *events);

#endif /* DUMP_CAPTURE_STOCK_EVENTS_H */

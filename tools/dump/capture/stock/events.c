// SPDX-License-Identifier: MIT
#include "capture/stock/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "capture/perf/access.h"
#include "capture/perf/clock.h"
#include "capture/stock/rings.h"

/* No record of these events is longer, so a ring with more room than this has refused none. */
#define LONGEST_RECORD 256
/* Over a shorter time, the error of two readings would outweigh the drift of the clocks. */
#define SHORTEST_BASE_NS 10000000

/* Where a tracepoint's data has its flags, and the two that tell an interrupt. */
#define TRACE_FLAGS_OFFSET 2
#define TRACE_FLAG_HARDIRQ 0x08
#define TRACE_FLAG_SOFTIRQ 0x10

struct task_events {
	const struct khprof_observer *observer;
	struct tracepoints tracepoints;
	struct cpu_rings rings;
	int wakeups;
	uint64_t lost;
	uint64_t overflow_ns; /* the last event's time if its ring had no room for more, or 0 */

	/* The run's clock drifts against perf's, at a steady rate between two readings. */
	struct perf_clock clock;
	uint64_t read_ns; /* on perf's clock */
	int64_t lead_ns;
	double drift;
	uint64_t paused_ns;

	uint64_t scratch[RING_SCRATCH_BYTES / sizeof(uint64_t)];
};

static void read_clocks(struct task_events *events)
{
	const uint64_t clock_ns = perf_clock_now(&events->clock);
	const uint64_t perf_ns = clock_ns - (uint64_t)events->clock.lead_ns;
	const uint64_t paused_ns = khprof_observer_paused_ns(events->observer);

	if (perf_ns - events->read_ns < SHORTEST_BASE_NS)
		return;
	if (events->read_ns && paused_ns == events->paused_ns)
		events->drift = (double)(events->clock.lead_ns - events->lead_ns) /
				(double)(perf_ns - events->read_ns);
	events->read_ns = perf_ns;
	events->lead_ns = events->clock.lead_ns;
	events->paused_ns = paused_ns;
}

static uint64_t run_time(const struct task_events *events, uint64_t perf_ns)
{
	const double drifted = events->drift * (double)(int64_t)(perf_ns - events->read_ns);

	return perf_ns + (uint64_t)(events->lead_ns + (int64_t)drifted) - events->paused_ns;
}

static bool open_tracepoints(struct task_events *events, pid_t pid, struct cause *obstacle)
{
	int err;

	if (!tracepoints_find(&events->tracepoints, obstacle))
		return false;
	err = cpu_rings_open(&events->rings, pid, events->clock.id, &events->tracepoints);
	if (err == -EACCES || err == -EPERM)
		cause_set(obstacle, "they need CAP_PERFMON");
	else if (err)
		cause_set(obstacle, "perf refused them: %s", strerror(-err));
	return !err;
}

static int watch_rings(struct task_events *events)
{
	/* A ring whose first task has exited stays readable, so only changes count. */
	struct epoll_event half_full = { .events = EPOLLIN | EPOLLET };

	events->wakeups = epoll_create1(EPOLL_CLOEXEC);
	for_each_row(cpu, events->rings) {
		if (events->wakeups < 0 ||
		    epoll_ctl(events->wakeups, EPOLL_CTL_ADD, cpu->fd[0], &half_full))
			return -errno;
	}
	return 0;
}

struct task_events *task_events_open(const struct khprof_observer *observer, pid_t pid,
				     enum khprof_stock_source *source, struct cause *obstacle)
{
	struct task_events *events;
	int err = 0;

	if (*source == KHPROF_SOURCE_PROCFS)
		return NULL;
	events = allocated(calloc(1, sizeof(*events)));
	events->observer = observer;
	events->wakeups = -1;
	events->clock = observer ? perf_clock_of(observer) :
				   (struct perf_clock){ .id = CLOCK_MONOTONIC };
	if (perf_is_fatal()) {
		err = -EPERM;
	} else if (*source != KHPROF_SOURCE_TRACEPOINTS ||
		   !open_tracepoints(events, pid, obstacle)) {
		*source = KHPROF_SOURCE_PERF;
		err = cpu_rings_open(&events->rings, pid, events->clock.id, NULL);
	}
	err = err ?: watch_rings(events);
	if (!err)
		return events;
	if (err == -ENOMEM)
		cause_set(obstacle, "its rings need more locked memory (ulimit -l)");
	else
		perf_explain(err, obstacle);
	*source = KHPROF_SOURCE_PROCFS;
	task_events_close(events);
	return NULL;
}

void task_events_close(struct task_events *events)
{
	if (!events)
		return;
	cpu_rings_close(&events->rings);
	if (events->wakeups >= 0)
		close(events->wakeups);
	free(events);
}

int task_events_fd(const struct task_events *events)
{
	return events->wakeups;
}

uint64_t task_events_lost(const struct task_events *events)
{
	return events->lost;
}

static void peek(struct cpu_ring *cpu)
{
	if (!perf_ring_peek(&cpu->ring, &cpu->next_ns))
		cpu->next_ns = NEVER;
}

void task_events_refresh(struct task_events *events)
{
	struct epoll_event ready[16];

	while (epoll_wait(events->wakeups, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	read_clocks(events);
	for_each_mutable(cpu, events->rings) {
		perf_ring_refresh(&cpu->ring);
		if (cpu->ring.head - cpu->ring.tail + LONGEST_RECORD > cpu->ring.size)
			cpu->full_at = cpu->ring.head;
		peek(cpu);
	}
}

/* A tracepoint's sample ends with the size of its data, and the data. */
static bool read_trace(const struct perf_record *record, size_t offset, void *to, size_t size)
{
	offset += sizeof(uint32_t);
	if (offset + size > record->raw.size)
		return false;
	memcpy(to, record->raw.bytes + offset, size);
	return true;
}

static enum event_context context_of(const struct perf_record *record)
{
	uint8_t flags = 0;

	read_trace(record, TRACE_FLAGS_OFFSET, &flags, sizeof(flags));
	if (flags & TRACE_FLAG_HARDIRQ)
		return IN_HARD_INTERRUPT;
	return flags & TRACE_FLAG_SOFTIRQ ? IN_SOFT_INTERRUPT : IN_KERNEL;
}

static bool parse_sample(const struct task_events *events, const struct cpu_ring *cpu,
			 const struct perf_record *record, struct task_event *event)
{
	const bool in_user_code = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
				  PERF_RECORD_MISC_USER;
	size_t counter = 0;

	while (counter < cpu->opened && cpu->id[counter] != record->event_id)
		counter++;
	event->address = record->raw.ip;
	switch (counter < cpu->opened ? counter : COUNTERS) {
	case COUNTER_MINOR_FAULTS:
		event->kind = EVENT_MINOR_FAULT;
		return true;
	case COUNTER_MAJOR_FAULTS:
		event->kind = EVENT_MAJOR_FAULT;
		return true;
	case COUNTER_WAKINGS:
		event->kind = EVENT_WAKES;
		event->context = context_of(record);
		return read_trace(record, events->tracepoints.woken_offset, &event->other_tid,
				  sizeof(event->other_tid));
	case COUNTER_PACKETS:
		event->kind = EVENT_SENDS;
		event->context = context_of(record);
		return true;
	case COUNTER_TICKS:
		event->kind = EVENT_TICK;
		event->context = in_user_code ? IN_USER_CODE : IN_KERNEL;
		/* The call chain ends with the address in user code. */
		if (record->raw.size >= sizeof(event->address))
			memcpy(&event->address,
			       record->raw.bytes + record->raw.size - sizeof(event->address),
			       sizeof(event->address));
		return true;
	default:
		return false;
	}
}

static bool parse(struct task_events *events, const struct cpu_ring *cpu,
		  const struct perf_record *record, struct task_event *event)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return parse_sample(events, cpu, record, event);
	case PERF_RECORD_SWITCH:
		if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
			event->kind = EVENT_RUNS;
		else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
			event->kind = EVENT_PREEMPTED;
		else
			event->kind = EVENT_BLOCKS;
		return true;
	case PERF_RECORD_FORK:
		event->kind = EVENT_BORN;
		event->other_tid = record->parent.tid;
		return true;
	case PERF_RECORD_COMM:
		event->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXECS :
									  EVENT_RENAMED;
		memcpy(event->name, record->name, sizeof(event->name));
		return true;
	case PERF_RECORD_EXIT:
		event->kind = EVENT_EXITS;
		return true;
	case PERF_RECORD_LOST:
		events->lost += record->notice.lost;
		event->kind = EVENT_LOSS;
		event->until_ns = event->time_ns;
		return true;
	default:
		return false;
	}
}

static struct cpu_ring *earliest(const struct task_events *events)
{
	struct cpu_ring *first = events->rings.row;

	for_each_mutable(cpu, events->rings) {
		if (cpu->next_ns < first->next_ns)
			first = cpu;
	}
	return first;
}

/*
 * The kernel reports a loss only once there is room again. By then other CPUs' records of the same
 * time have been used, so a ring that was full is taken to have lost records after its last one.
 */
static bool take_overflow(struct task_events *events, struct task_event *event)
{
	if (!events->overflow_ns)
		return false;
	*event = (struct task_event){ EVENT_LOSS, .time_ns = events->overflow_ns,
				      .until_ns = khprof_observer_now_ns(events->observer) };
	events->overflow_ns = 0;
	return true;
}

bool task_events_next(struct task_events *events, uint64_t until_ns, struct task_event *event)
{
	while (!take_overflow(events, event)) {
		struct cpu_ring *cpu = earliest(events);
		struct perf_record record;
		bool understood;

		if (cpu->next_ns == NEVER || run_time(events, cpu->next_ns) > until_ns)
			return false;
		perf_ring_take(&cpu->ring, events->scratch, &record);
		*event = (struct task_event){ .time_ns = run_time(events, record.time_ns),
					      .cpu = record.cpu,
					      .pid = record.pid,
					      .tid = record.tid };
		understood = parse(events, cpu, &record, event);
		perf_ring_release(&cpu->ring);
		peek(cpu);
		if (cpu->ring.tail == cpu->full_at)
			events->overflow_ns = event->time_ns;
		if (understood)
			break;
	}
	return true;
}

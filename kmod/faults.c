// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU has one software perf event for minor faults and one for major faults, with a period of
 * 1. Unlike the fault tracepoints, these fire after the fault is counted, and exist on every
 * architecture.
 *
 * A CPU that goes off line loses its events. Creating an event takes the hotplug lock, so that is
 * left to a work item, and a CPU that comes back runs tasks for a moment without probes.
 * KHPROF_WORD_NOTIFY makes those tasks report each change of stage meanwhile.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <linux/workqueue.h>

#include "faults.h"

/* Minor and major. */
#define KINDS 2

/* One CPU's events, and how often that CPU has gone off line. */
struct cpu_events {
	struct perf_event *event[KINDS];
	unsigned int offlines;
};

static DEFINE_PER_CPU(struct cpu_events, cpu_events);
DEFINE_PER_CPU(bool, khprof_faults_probed);
DEFINE_PER_CPU(bool, khprof_faults_stopped);

/* Covers the events and their probe. Hotplug callbacks never take it. */
static DEFINE_MUTEX(events_mutex);
static perf_overflow_handler_t probe; /* NULL while no events are wanted */
static int last_error;
/* Not khprof_workqueue, whose work can be waiting for the caller of khprof_faults_attach(). */
static struct workqueue_struct *events_workqueue;
static enum cpuhp_state hotplug_state;

/*
 * Stops @event, which has just fired for a bystander, until a counted task comes on to this CPU.
 * perf then drops this CPU's faults before it does most of its work. Call with interrupts off.
 *
 * This is all that the software PMU's stop() and start() do. Those cannot be called, since an event
 * that is being released may have lost its PMU. If perf restarts the event, it is stopped again.
 */
void khprof_faults_stop(struct perf_event *event)
{
	struct cpu_events *events = this_cpu_ptr(&cpu_events);

	/* An event that is still being made could not be found and restarted. */
	if (event != READ_ONCE(events->event[khprof_fault_is_major(event)]))
		return;
	event->hw.state = PERF_HES_STOPPED;
	__this_cpu_write(khprof_faults_stopped, true);
}

/* Call with interrupts off, which also holds off the freeing of an event. */
void khprof_faults_restart(void)
{
	struct cpu_events *events = this_cpu_ptr(&cpu_events);
	int i;

	__this_cpu_write(khprof_faults_stopped, false);
	for (i = 0; i < KINDS; i++) {
		struct perf_event *event = READ_ONCE(events->event[i]);

		if (event)
			event->hw.state = 0;
	}
}

static void release_events(unsigned int cpu)
{
	struct cpu_events *events = per_cpu_ptr(&cpu_events, cpu);
	int i;

	WRITE_ONCE(per_cpu(khprof_faults_probed, cpu), false);
	for (i = 0; i < KINDS; i++) {
		struct perf_event *event = events->event[i];

		WRITE_ONCE(events->event[i], NULL);
		if (event)
			perf_event_release_kernel(event);
	}
}

static int create_events(unsigned int cpu)
{
	struct cpu_events *events = per_cpu_ptr(&cpu_events, cpu);
	const unsigned int offlines = READ_ONCE(events->offlines);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 1,
		.pinned = 1,
	};
	int i;

	release_events(cpu);
	for (i = 0; i < KINDS; i++) {
		struct perf_event *event;

		attr.config = i ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS_MIN;
		event = perf_event_create_kernel_counter(&attr, cpu, NULL, probe, NULL);
		if (IS_ERR(event))
			return PTR_ERR(event) == -ENODEV ? 0 : PTR_ERR(event); /* gone off line */
		WRITE_ONCE(events->event[i], event);
	}
	/* If the CPU has been away meanwhile, its return queues another attempt. */
	cpus_read_lock();
	if (cpu_online(cpu) && events->offlines == offlines)
		WRITE_ONCE(per_cpu(khprof_faults_probed, cpu), true);
	cpus_read_unlock();
	return 0;
}

/*
 * Creates the events that CPUs lack. This always runs as a work item, because perf would refuse an
 * unprivileged caller an event on a CPU. If it fails for a CPU, the tasks there go on reporting
 * each change of stage, which is slow but exact.
 */
static void cover_online_cpus(struct work_struct *work)
{
	unsigned int cpu;

	mutex_lock(&events_mutex);
	last_error = 0;
	for_each_online_cpu(cpu) {
		if (probe && !READ_ONCE(per_cpu(khprof_faults_probed, cpu)))
			last_error = create_events(cpu) ?: last_error;
	}
	mutex_unlock(&events_mutex);
}

static DECLARE_WORK(cover_work, cover_online_cpus);

void khprof_faults_detach(void)
{
	unsigned int cpu;

	mutex_lock(&events_mutex);
	probe = NULL;
	for_each_possible_cpu(cpu)
		release_events(cpu);
	mutex_unlock(&events_mutex);
}

int khprof_faults_attach(perf_overflow_handler_t on_fault)
{
	int err;

	mutex_lock(&events_mutex);
	probe = on_fault;
	mutex_unlock(&events_mutex);
	queue_work(events_workqueue, &cover_work);
	flush_work(&cover_work);
	mutex_lock(&events_mutex);
	err = last_error;
	mutex_unlock(&events_mutex);
	if (err)
		khprof_faults_detach();
	return err;
}

static int on_cpu_online(unsigned int cpu)
{
	queue_work(events_workqueue, &cover_work);
	return 0;
}

static int on_cpu_offline(unsigned int cpu)
{
	struct cpu_events *events = per_cpu_ptr(&cpu_events, cpu);

	WRITE_ONCE(per_cpu(khprof_faults_probed, cpu), false);
	WRITE_ONCE(events->offlines, events->offlines + 1);
	return 0;
}

int __init khprof_faults_init(void)
{
	int state;

	events_workqueue = alloc_workqueue("khprof_faults", WQ_UNBOUND, 1);
	if (!events_workqueue)
		return -ENOMEM;
	state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "khprof:online", on_cpu_online,
					  on_cpu_offline);
	if (state < 0) {
		destroy_workqueue(events_workqueue);
		return state;
	}
	hotplug_state = state;
	return 0;
}

void khprof_faults_uninit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	destroy_workqueue(events_workqueue);
}

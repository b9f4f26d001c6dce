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

#include "account.h"
#include "faults.h"
#include "khprof_uapi.h"
#include "lookup.h"

/* Minor and major. */
#define KINDS 2

/* One CPU's events, and how often that CPU has gone off line. */
struct cpu_events {
	struct perf_event *event[KINDS];
	unsigned int offlines;
};

static DEFINE_PER_CPU(struct cpu_events, cpu_events);

/* Covers the events and whether they are wanted. Hotplug callbacks never take it. */
static DEFINE_MUTEX(events_mutex);
static bool wanted;
static int last_error;
/* Not khprof_workqueue, whose work can be waiting for the caller of khprof_faults_attach(). */
static struct workqueue_struct *events_workqueue;
static enum cpuhp_state hotplug_state;

static void on_fault(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	const bool minor = event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN;
	struct khprof_task *t;
	unsigned long flags;

	if (!khprof_maybe_counted(current))
		return;
	local_irq_save(flags);
	t = khprof_lookup(current);
	if (t)
		khprof_account_fault(t,
				     minor ? KHPROF_FIELD_MINOR_FAULTS : KHPROF_FIELD_MAJOR_FAULTS,
				     user_mode(regs));
	local_irq_restore(flags);
}

static void release_events(unsigned int cpu)
{
	struct cpu_events *events = per_cpu_ptr(&cpu_events, cpu);
	int i;

	WRITE_ONCE(per_cpu(khprof_faults_probed, cpu), false);
	for (i = 0; i < KINDS; i++) {
		if (events->event[i])
			perf_event_release_kernel(events->event[i]);
		events->event[i] = NULL;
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
		event = perf_event_create_kernel_counter(&attr, cpu, NULL, on_fault, NULL);
		if (IS_ERR(event))
			return PTR_ERR(event) == -ENODEV ? 0 : PTR_ERR(event); /* gone off line */
		events->event[i] = event;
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
		if (wanted && !READ_ONCE(per_cpu(khprof_faults_probed, cpu)))
			last_error = create_events(cpu) ?: last_error;
	}
	mutex_unlock(&events_mutex);
}

static DECLARE_WORK(cover_work, cover_online_cpus);

void khprof_faults_detach(void)
{
	unsigned int cpu;

	mutex_lock(&events_mutex);
	wanted = false;
	for_each_possible_cpu(cpu)
		release_events(cpu);
	mutex_unlock(&events_mutex);
}

int khprof_faults_attach(void)
{
	int err;

	mutex_lock(&events_mutex);
	wanted = true;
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

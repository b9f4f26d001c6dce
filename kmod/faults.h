/* SPDX-License-Identifier: GPL-2.0 */
/* The perf events that call a probe at each page fault. */
#ifndef KHPROF_FAULTS_H
#define KHPROF_FAULTS_H

#include <linux/percpu.h>
#include <linux/perf_event.h>

/* Whether a CPU has its events, and whether khprof_faults_stop() has stopped one. */
DECLARE_PER_CPU(bool, khprof_faults_probed);
DECLARE_PER_CPU(bool, khprof_faults_stopped);

void khprof_faults_stop(struct perf_event *event);
void khprof_faults_restart(void);
void khprof_faults_detach(void);
int khprof_faults_attach(perf_overflow_handler_t on_fault);
int khprof_faults_init(void);
void khprof_faults_uninit(void);

static __always_inline bool khprof_fault_is_major(const struct perf_event *event)
{
	return event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
}

/*
 * A counted task is about to run on this CPU. Returns whether its faults will be probed. Call with
 * interrupts off.
 */
static __always_inline bool khprof_faults_expect(void)
{
	if (unlikely(__this_cpu_read(khprof_faults_stopped)))
		khprof_faults_restart();
	return __this_cpu_read(khprof_faults_probed);
}

#endif /* KHPROF_FAULTS_H */

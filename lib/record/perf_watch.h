/* SPDX-License-Identifier: MIT */
/*
 * Kernel figures for stages without the module. At each edge a watched thread looks whether its
 * perf rings have grown. If not, it has been on a CPU since its last edge. Otherwise it takes the
 * slow edge, which gives what is new to the stage that it is leaving.
 */
#ifndef KHPROF_RECORD_PERF_WATCH_H
#define KHPROF_RECORD_PERF_WATCH_H

#include "record/thread.h"

/* What a thread's rings held at one moment. */
struct khprof_perf_moment {
	uint64_t head[KHPROF_PERF_RINGS];
	uint64_t perf_ns; /* perf's clock, which is read only if there were switches */
};

/* The creator of a run calls this before any thread records. It decides whether perf is used. */
void khprof_perf_begin(const struct khprof_region *region);

/* A thread of a run that uses perf calls this once it has its slot, before its first edge. */
void khprof_perf_join(struct khprof_thread_state *self);

/*
 * Call this after each reading of the run's clock, with a @moment that starts as zeros. Returns
 * whether @moment is of that reading. If not, read the clock again.
 */
bool khprof_perf_catch(const struct khprof_thread_state *self, struct khprof_perf_moment *moment);

/*
 * Charges the thread's stage and job with what happened from its last edge to @now, except for the
 * time on a CPU, which it returns.
 */
uint64_t khprof_perf_charge(struct khprof_thread_state *self,
			    const struct khprof_perf_moment *moment, uint64_t now);

/* Passes over the faults since the last charge, which the library itself has taken. */
void khprof_perf_skip_faults(struct khprof_thread_state *self);

/*
 * Charges a thread's stage up to now and ends its self time, which would otherwise pass for time on
 * a CPU when the backend closes its slot. Any thread that holds the lock may call this.
 */
void khprof_perf_leave(const struct khprof_thread_state *thread);

/*
 * Call this after reading the clock. No head falls, so one sum tells whether any has risen. The
 * loads are plain so that the compiler can fold them into the adds.
 */
KHPROF_INLINE bool khprof_perf_has_news(const struct khprof_thread_state *self)
{
	struct perf_event_mmap_page *const *page = self->watch.rings.page;

	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return page[KHPROF_SWITCH_RING]->data_head + page[KHPROF_MINOR_RING]->data_head +
		       page[KHPROF_MAJOR_RING]->data_head !=
	       self->watch.tail_sum;
}

#endif /* KHPROF_RECORD_PERF_WATCH_H */

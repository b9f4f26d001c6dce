// SPDX-License-Identifier: MIT
/* Makes the edges of the general path, and a thread's first edge. */
#include <errno.h>
#include <sys/ioctl.h>

#include "record/pacing.h"

/* A mark that seems further ahead of the clock than this has wrapped or been overwritten. */
#define MAX_SKEW_NS 1000000

/* Another writer may defeat every swap; the thread must not hang on that. */
#define MAX_ATTEMPTS 1000

/*
 * Moves the thread to its private spare slot, where its spans go on. This is for when the module
 * has stopped listening, or something has overwritten the real slot.
 */
KHPROF_INLINE void give_up_slot(struct khprof_thread_state *self)
{
	self->has_slot = false;
	self->slot = &self->spare_slot;
	self->shared_edge = &self->spare_edge;
	self->occupancy = &self->spare_occupancy;
	self->position = &self->spare_position;
	self->pacing = NULL;
	self->shared_frame_count = 0;
	self->spare_slot.word = khprof_word_at(self, self->edge_ns, khprof_context_of(self));
	self->fast_epoch = self->bare_epoch = self->plain_epoch = 0;
}

KHPROF_INLINE void notify_module(const struct khprof_thread_state *self)
{
	struct khprof_thread request = { .size = sizeof(request) };
	const int saved_errno = errno;

	if (self->module)
		ioctl(self->run->file.fd, KHPROF_IOC_THREAD, &request);
	else /* a snapshot set the flag; see add_open_self_time() in decode/decode.c */
		__atomic_fetch_and(khprof_word(self), ~(uint64_t)KHPROF_WORD_NOTIFY,
				   __ATOMIC_RELAXED);
	errno = saved_errno;
}

/* Does what the flag NOTIFY asks. At an experiment's end that flag goes before its number. */
KHPROF_INLINE void heed_flag(const struct khprof_thread_state *self)
{
	const bool paced = khprof_experiment_of(self);

	if (paced)
		khprof_pay(self);
	if (paced ? khprof_load(&self->pacing->unprobed) : khprof_is_notified(self))
		notify_module(self);
}

/*
 * Charges the stage with the thread's CPU time since the last edge. The CPU clock is read a moment
 * after the wall clock, so the charge is limited to @wall_ns.
 */
KHPROF_INLINE uint64_t charge_cpu_clock(struct khprof_thread_state *self, uint64_t wall_ns)
{
	const uint64_t now = khprof_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const uint64_t cpu_ns = now - self->edge_cpu_ns < wall_ns ? now - self->edge_cpu_ns :
								    wall_ns;

	self->edge_cpu_ns = now;
	if (self->has_slot)
		khprof_fetch_add(&khprof_extras_at(self, khprof_current_row(self))->cpu_clock_ns,
				 cpu_ns);
	return cpu_ns;
}

/* Returns the run's time, and updates what the thread knows of the machine's suspends. */
KHPROF_INLINE uint64_t read_clock(struct khprof_thread_state *self)
{
	const uint64_t clock_ns = khprof_now(&self->clock);

	self->paused_ns = khprof_paused_ns(&self->run->region, clock_ns);
	self->mark_lead_ns = self->module ? self->paused_ns : 0;
	return clock_ns - self->paused_ns;
}

/* Charges the time up to the edge at @now to the old stage and job, and takes on @context. */
KHPROF_INLINE void settle(struct khprof_thread_state *self, uint32_t context, uint64_t now,
			  uint64_t cpu_ns)
{
	const uint32_t left_row = khprof_current_row(self);
	const uint64_t wall_ns = now - self->edge_ns;

	if (self->logs)
		khprof_log_edge(self, KHPROF_ALL_EXTRAS, left_row, context & KHPROF_WORD_ROW_MASK,
				now);
	khprof_store(self->shared_edge, now);
	if (likely(self->has_slot))
		khprof_cell_add(self, khprof_self_time_offset(self, left_row),
				self->charges_cpu ? cpu_ns : wall_ns);
	if (self->job)
		khprof_charge_job(self, self->job, khprof_job_stage_in(self, self->depth), wall_ns,
				  self->has_slot ? cpu_ns : 0);
	self->word = khprof_word_at(self, now, context);
	self->edge_ns = now;
}

KHPROF_RECORDING void khprof_edge_slowly(struct khprof_thread_state *self, uint32_t job,
					 uint32_t row)
{
	const uint32_t context = khprof_context(job, row);
	struct khprof_perf_moment moment = { 0 };
	uint64_t word, now, cpu_ns = 0;
	int64_t on_cpu;
	int attempt;

	for (attempt = 0;; attempt++) {
		word = khprof_load(khprof_word(self));
		if (word & KHPROF_WORD_NOTIFY) {
			heed_flag(self);
			word = khprof_load(khprof_word(self));
		}
		if ((word & KHPROF_WORD_CONTEXT_MASK & ~KHPROF_WORD_NOTIFY) !=
			    khprof_context_of(self) ||
		    attempt > MAX_ATTEMPTS) {
			if (word & KHPROF_WORD_ACTIVE)
				khprof_count_drop(&self->run->region, KHPROF_DROP_LOST_SLOTS);
			give_up_slot(self);
			word = self->spare_slot.word;
		}
		if (self->untimed) {
			if (!khprof_try_untimed_edge(self, word, context))
				continue;
			khprof_take_job(self, job);
			return;
		}
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		now = read_clock(self);
		if (self->watched && self->has_slot && !khprof_perf_catch(self, &moment))
			continue;
		/* Neither the thread's time nor the mark may go back. */
		now = now < self->edge_ns ? self->edge_ns : now;
		on_cpu = khprof_since_mark(self, word, now);
		if (on_cpu < 0 && on_cpu > -MAX_SKEW_NS)
			now -= (uint64_t)on_cpu;
		if (khprof_swap_word(khprof_word(self), &word,
				     khprof_word_at(self, now,
						    (word & KHPROF_WORD_NOTIFY) | context)))
			break;
	}
	if (self->module && on_cpu > 0)
		cpu_ns = (uint64_t)on_cpu;
	else if (self->uses_perf && self->has_slot)
		cpu_ns = khprof_perf_charge(self, &moment, now);
	else if (self->cpu_clock)
		cpu_ns = charge_cpu_clock(self, now - self->edge_ns);
	khprof_count_stage_time(self, word, cpu_ns);
	settle(self, context, now, cpu_ns);
	khprof_take_job(self, job);
	if (self->watched)
		khprof_perf_skip_faults(self);
}

KHPROF_RECORDING uint64_t khprof_edge(struct khprof_thread_state *self, uint32_t job, uint32_t row)
{
	/* The second test only saves reading the clock in vain. */
	if (self->fast_epoch && khprof_load(khprof_word(self)) == self->word)
		khprof_edge_with(self, KHPROF_ALL_EXTRAS, job, row);
	else
		khprof_edge_slowly(self, job, row);
	return self->edge_ns;
}

/* The first edge of a thread that has just been given its slot. */
void khprof_thread_activate(struct khprof_thread_state *self, uint64_t number)
{
	const uint64_t word = khprof_load(khprof_word(self));
	const uint32_t row = word & KHPROF_WORD_ROW_MASK;
	/*
	 * The slot's figures are the thread's own only if it has recorded before, as before an
	 * exec.
	 */
	const bool has_recorded = word & KHPROF_WORD_ACTIVE || khprof_load(&self->slot->closed_ns);

	self->edge_ns = read_clock(self);
	khprof_log_join(self, number);
	if (self->cpu_clock)
		self->edge_cpu_ns = khprof_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (!self->module || !has_recorded) {
		khprof_store(&self->occupancy->calls, 0);
		khprof_store(&self->occupancy->busy_ns, 0);
		khprof_store(&self->occupancy->blocked_ns, 0);
	}
	khprof_release(&self->occupancy->joined_ns, self->edge_ns);
	/* A destructor that records after the library's own has run keeps the thread's stage. */
	if (self->module && row < khprof_rows(&self->run->region, KHPROF_TABLE_STAGES))
		self->word = word & (KHPROF_WORD_ACTIVE | KHPROF_WORD_ROW_MASK);
	else
		khprof_store(khprof_word(self), khprof_word_at(self, self->edge_ns, 0));
	khprof_store(&self->slot->depth, 0);
	khprof_store(&self->slot->closed_ns, 0);
	khprof_edge_slowly(self, 0, KHPROF_ROW_OUTSIDE);
}

/* Charges the calling thread's open span with its time so far. */
void khprof_thread_catch_up(void)
{
	struct khprof_thread_state *self = khprof_ready_thread();

	if (!self || self->busy)
		return;
	khprof_set_busy(self, true);
	khprof_edge_slowly(self, khprof_current_job(self), khprof_current_row(self));
	khprof_set_busy(self, false);
}

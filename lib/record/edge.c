// SPDX-License-Identifier: MIT
/* Makes the edges that khprof_edge() does not make inline, and a thread's first edge. */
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
	self->position = NULL;
	self->pacing = NULL;
	self->shared_frame_count = 0;
	self->spare_slot.word = khprof_word_at(self, self->edge_ns, self->context);
	khprof_choose_paths(self);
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
		khprof_fetch_add(&khprof_stage_extras(&self->run->region,
						      self->context & KHPROF_WORD_ROW_MASK)
					  ->cpu_clock_ns,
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

KHPROF_RECORDING uint64_t khprof_edge_slowly(struct khprof_thread_state *self, uint32_t context)
{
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
		if ((word & KHPROF_WORD_CONTEXT_MASK & ~KHPROF_WORD_NOTIFY) != self->context ||
		    attempt > MAX_ATTEMPTS) {
			if (word & KHPROF_WORD_ACTIVE)
				khprof_count_drop(&self->run->region, KHPROF_DROP_LOST_SLOTS);
			give_up_slot(self);
			word = self->spare_slot.word;
		}
		if (self->untimed) {
			if (khprof_try_untimed_edge(self, word, context))
				return ++self->edge_ns;
			continue;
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
	khprof_settle_edge(self, context, now, cpu_ns);
	if (self->watched)
		khprof_perf_skip_faults(self);
	return now;
}

KHPROF_RECORDING uint64_t khprof_edge_watched(struct khprof_thread_state *self, uint32_t context)
{
	return khprof_edge_quickly(self, context, true);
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
		self->context = word & (KHPROF_WORD_ACTIVE | KHPROF_WORD_ROW_MASK);
	else
		khprof_store(khprof_word(self), khprof_word_at(self, self->edge_ns, 0));
	khprof_store(&self->slot->depth, 0);
	khprof_store(&self->slot->closed_ns, 0);
	khprof_edge_slowly(self, KHPROF_WORD_ACTIVE);
}

/* Charges the calling thread's open span with its time so far. */
void khprof_thread_catch_up(void)
{
	struct khprof_thread_state *self = khprof_ready_thread();

	if (!self || self->busy)
		return;
	khprof_set_busy(self, true);
	khprof_edge_slowly(self, self->context);
	khprof_set_busy(self, false);
}

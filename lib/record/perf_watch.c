// SPDX-License-Identifier: MIT
#include "record/perf_watch.h"

#include "record/edge.h"

#define RECORD_SIZE sizeof(struct khprof_switch_record)
/* The thread may be switched while it reads, so it keeps this far ahead of the kernel's writes. */
#define READABLE_SIZE (KHPROF_SWITCH_RING_SIZE - 96 * RECORD_SIZE)
#define MAX_ATTEMPTS 1000

/* What a thread is doing from one record of a switch to the next. */
enum activity {
	UNTOLD,
	RUNNING,
	PREEMPTED,
	BLOCKED,
	ACTIVITIES
};

/* The sums of some records of switches, on perf's clock. */
struct switches {
	uint64_t ns[ACTIVITIES];
	uint64_t count[ACTIVITIES];
	uint64_t lost; /* if 0, the thread was running for all the time that is not in @ns */
};

/* Trying the rings now also keeps the machine's first, slow perf_event_open() out of the run. */
void khprof_perf_begin(const struct khprof_region *region)
{
	struct khprof_perf_summary *summary = khprof_perf_summary(region);
	struct khprof_perf_rings rings = { 0 };
	enum khprof_perf_refusal refusal;

	if (!summary)
		return;
	refusal = khprof_is_untimed(region) ? KHPROF_PERF_UNTIMED : khprof_perf_rings_open(&rings);
	khprof_perf_rings_close(&rings);
	khprof_store(&summary->refusal, refusal);
	khprof_store(&summary->in_use, !refusal);
}

void khprof_perf_join(struct khprof_thread_state *self)
{
	const struct khprof_region *region = &self->run->region;
	const enum khprof_perf_refusal refusal = khprof_perf_rings_open(&self->watch.rings);
	struct khprof_perf_thread *row = khprof_perf_thread(region, self->slot_number);

	khprof_fetch_add(&khprof_perf_summary(region)->threads[refusal], 1);
	self->watched = !refusal;
	khprof_store(&row->preempted_ns, 0);
	khprof_store(&row->blocked_ns, 0);
	khprof_release(&row->joined_ns, self->watched ? khprof_run_now(region) : 0);
}

KHPROF_RECORDING bool khprof_perf_catch(const struct khprof_thread_state *self,
					struct khprof_perf_moment *moment)
{
	const struct khprof_perf_watch *watch = &self->watch;
	enum khprof_perf_ring ring;
	bool still = true;

	if (!watch->paired_perf_ns ||
	    moment->head[KHPROF_SWITCH_RING] > watch->tail[KHPROF_SWITCH_RING])
		moment->perf_ns = khprof_clock_ns(KHPROF_PERF_CLOCK);
	for (ring = 0; ring < KHPROF_PERF_RINGS; ring++) {
		const uint64_t head = khprof_perf_head(&watch->rings, ring);

		/* A head that has not risen since the last edge had not when the clock was read. */
		still &= head == moment->head[ring] || head == khprof_load(&watch->tail[ring]);
		moment->head[ring] = head;
	}
	/* Pairs with the kernel's barrier between a record and the head. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return still;
}

KHPROF_INLINE enum activity activity_after(const struct khprof_switch_record *record)
{
	if (!(record->header.misc & PERF_RECORD_MISC_SWITCH_OUT))
		return RUNNING;
	return record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PREEMPTED : BLOCKED;
}

/* A switch has two records. */
KHPROF_INLINE uint64_t switches_in(uint64_t size)
{
	return (size / RECORD_SIZE + 1) / 2;
}

KHPROF_INLINE struct switches read_switches(const struct khprof_perf_watch *watch,
					    const struct khprof_perf_moment *moment)
{
	const uint64_t head = moment->head[KHPROF_SWITCH_RING],
		       tail = watch->tail[KHPROF_SWITCH_RING];
	const uint64_t first = head - tail > READABLE_SIZE ? head - READABLE_SIZE : tail;
	struct switches sums = { .lost = switches_in(first - tail) };
	enum activity activity = UNTOLD;
	uint64_t since_ns = 0, at;

	for (at = first; at != head; at += RECORD_SIZE) {
		const struct khprof_switch_record *record =
			&watch->rings.switches[at % KHPROF_SWITCH_RING_SIZE / RECORD_SIZE];

		sums.ns[activity] += record->time_ns - since_ns;
		since_ns = record->time_ns;
		activity = activity_after(record);
		sums.count[activity]++;
	}
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (khprof_perf_head(&watch->rings, KHPROF_SWITCH_RING) - first >= KHPROF_SWITCH_RING_SIZE)
		return (struct switches){ .lost = switches_in(head - tail) };
	if (activity == RUNNING)
		return sums;
	/* It is another thread, and still off its CPU. A time namespace hides for how long. */
	if (since_ns >= watch->paired_perf_ns && since_ns <= moment->perf_ns)
		sums.ns[activity] += moment->perf_ns - since_ns;
	else
		sums.lost++;
	return sums;
}

/* Turns @ns of perf's into the run's, given that @run_ns were @perf_ns. The result is at most @most. */
KHPROF_INLINE uint64_t convert(uint64_t ns, uint64_t run_ns, uint64_t perf_ns, uint64_t most)
{
	int shift = 0;

	while ((ns | run_ns | perf_ns) >> shift > UINT32_MAX)
		shift++;
	if (perf_ns >> shift)
		ns = (ns >> shift) * (run_ns >> shift) / (perf_ns >> shift) << shift;
	return ns < most ? ns : most;
}

/* Fills in @cells for the @wall_ns that end at @now, and returns the time on a CPU. */
KHPROF_INLINE uint64_t divide(const struct khprof_thread_state *thread,
			      const struct khprof_perf_moment *moment, uint64_t now,
			      uint64_t wall_ns, uint64_t *cells)
{
	const struct khprof_perf_watch *watch = &thread->watch;
	const uint64_t run_ns = now - watch->paired_run_ns;
	const uint64_t perf_ns = moment->perf_ns - watch->paired_perf_ns;
	struct switches sums;
	uint64_t cpu_ns;

	cells[KHPROF_PERF_MINOR_FAULTS] =
		(moment->head[KHPROF_MINOR_RING] - khprof_load(&watch->tail[KHPROF_MINOR_RING])) /
		sizeof(struct perf_event_header);
	cells[KHPROF_PERF_MAJOR_FAULTS] =
		(moment->head[KHPROF_MAJOR_RING] - khprof_load(&watch->tail[KHPROF_MAJOR_RING])) /
		sizeof(struct perf_event_header);
	if (moment->head[KHPROF_SWITCH_RING] == watch->tail[KHPROF_SWITCH_RING])
		return wall_ns;
	sums = read_switches(watch, moment);
	cells[KHPROF_PERF_VOLUNTARY_SWITCHES] = sums.count[BLOCKED];
	cells[KHPROF_PERF_INVOLUNTARY_SWITCHES] = sums.count[PREEMPTED];
	cells[KHPROF_PERF_BLOCKED_NS] = convert(sums.ns[BLOCKED], run_ns, perf_ns, wall_ns);
	wall_ns -= cells[KHPROF_PERF_BLOCKED_NS];
	cells[KHPROF_PERF_PREEMPTED_NS] = convert(sums.ns[PREEMPTED], run_ns, perf_ns, wall_ns);
	wall_ns -= cells[KHPROF_PERF_PREEMPTED_NS];
	if (!sums.lost)
		return wall_ns;
	khprof_fetch_add(&khprof_perf_summary(&thread->run->region)->lost_switches, sums.lost);
	cpu_ns = convert(sums.ns[RUNNING], run_ns, perf_ns, wall_ns);
	cells[KHPROF_PERF_UNDIVIDED_NS] = wall_ns - cpu_ns;
	return cpu_ns;
}

/* Adds @cells to the thread's row, to stage @row and, unless it is 0, to @job. */
KHPROF_INLINE void add_cells(const struct khprof_thread_state *thread, uint32_t row, uint32_t job,
			     const uint64_t *cells)
{
	const struct khprof_region *region = &thread->run->region;
	struct khprof_perf_thread *own = khprof_perf_thread(region, thread->slot_number);
	struct khprof_perf_cells *jobs = khprof_job_part(region, job, KHPROF_TABLE_PERF_JOB, 0);
	size_t i;

	for (i = 0; i < KHPROF_PERF_CELLS; i++) {
		if (!cells[i])
			continue;
		khprof_member_add(thread, KHPROF_TABLE_PERF_STAGES, row, i * sizeof(*cells),
				  cells[i]);
		if (job)
			khprof_fetch_add(&jobs->cell[i], cells[i]);
	}
	khprof_store(&own->preempted_ns,
		     khprof_load(&own->preempted_ns) + cells[KHPROF_PERF_PREEMPTED_NS]);
	khprof_store(&own->blocked_ns,
		     khprof_load(&own->blocked_ns) + cells[KHPROF_PERF_BLOCKED_NS]);
}

KHPROF_RECORDING uint64_t khprof_perf_charge(struct khprof_thread_state *self,
					     const struct khprof_perf_moment *moment, uint64_t now)
{
	struct khprof_perf_watch *watch = &self->watch;
	uint64_t cells[KHPROF_PERF_CELLS] = { 0 }, cpu_ns = 0;
	enum khprof_perf_ring ring;

	/* Before its first edge, and for good if perf refused it, the thread has no clocks paired. */
	if (watch->paired_perf_ns)
		cpu_ns = divide(self, moment, now, now - self->edge_ns, cells);
	else
		cells[KHPROF_PERF_UNDIVIDED_NS] = now - self->edge_ns;
	add_cells(self, khprof_current_row(self), khprof_current_job(self), cells);
	if (moment->perf_ns) {
		watch->paired_run_ns = now;
		watch->paired_perf_ns = moment->perf_ns;
	}
	for (ring = 0; ring < KHPROF_PERF_RINGS; ring++)
		khprof_store(&watch->tail[ring], moment->head[ring]);
	/* khprof_perf_leave() reads the watch once it has seen the edge's time in the slot. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	return cpu_ns;
}

KHPROF_RECORDING void khprof_perf_skip_faults(struct khprof_thread_state *self)
{
	struct khprof_perf_watch *watch = &self->watch;
	const uint64_t minor = khprof_perf_head(&watch->rings, KHPROF_MINOR_RING);

	khprof_store(&watch->tail[KHPROF_MINOR_RING], minor);
	watch->tail_sum = watch->tail[KHPROF_SWITCH_RING] + minor + watch->tail[KHPROF_MAJOR_RING];
}

/* Reads the run's clock and another thread's rings together. Returns false if that cannot be done. */
static bool catch_other(const struct khprof_thread_state *thread, struct khprof_perf_moment *moment,
			uint64_t *now)
{
	int attempt;

	for (attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		*now = khprof_run_now(&thread->run->region);
		if (!thread->watched)
			return false;
		if (khprof_perf_catch(thread, moment))
			return true;
	}
	return false;
}

/*
 * Clearing the stage word makes the thread's next edge give up the slot, so the thread charges
 * nothing more. If it is in the middle of an edge, it charges up to that edge itself.
 */
void khprof_perf_leave(const struct khprof_thread_state *thread)
{
	const struct khprof_region *region = &thread->run->region;
	struct khprof_slot *slot = khprof_slot(region, thread->slot_number);
	const uint64_t word = __atomic_exchange_n(&slot->word, 0, __ATOMIC_ACQ_REL);
	const uint64_t edge_ns =
		khprof_acquire(khprof_slot_part(region, slot, KHPROF_TABLE_EDGE, 0));
	const uint32_t row = word & KHPROF_WORD_ROW_MASK;
	uint64_t cells[KHPROF_PERF_CELLS] = { 0 }, now;
	struct khprof_perf_moment moment = { 0 };
	bool caught;

	if (!khprof_in_stage_since(word, edge_ns) ||
	    row >= khprof_rows(region, KHPROF_TABLE_STAGES))
		return;
	caught = catch_other(thread, &moment, &now);
	if (now < edge_ns)
		return;
	if (caught)
		khprof_cell_add(thread, khprof_self_time_offset(thread, row),
				divide(thread, &moment, now, now - edge_ns, cells));
	else
		cells[KHPROF_PERF_UNDIVIDED_NS] = now - edge_ns;
	add_cells(thread, row, 0, cells);
}

// SPDX-License-Identifier: GPL-2.0
#include <asm/irq_regs.h>

#include "calls.h"
#include "compat.h"
#include "names.h"
#include "reader.h"
#include "waits.h"

/* The key of a tick has KHPROF_CAUSE_CPU, and one of these in place of an object. */
enum tick {
	USER_CODE,
	SYSTEM_CALL,
	FAULT,
	RECLAIM,
};

static u64 note_of_tick(struct pt_regs *interrupted)
{
	if (user_mode(interrupted))
		return khprof_note(OBJECT, USER_CODE);
	if (khprof_in_memstall(current))
		return khprof_note(OBJECT, RECLAIM);
	if (current->flags & PF_EXITING)
		return khprof_note(OBJECT, SYSTEM_CALL) | khprof_note_call(__NR_exit);
	if (current->flags & PF_IO_WORKER || syscall_get_nr(current, task_pt_regs(current)) >= 0)
		return khprof_note(OBJECT, SYSTEM_CALL) |
		       khprof_note_call(khprof_call_number(current));
	return khprof_note(OBJECT, FAULT);
}

/* Counts a timer interrupt of the current task, by where it found the task's CPU time going. */
void khprof_waits_tick(const struct khprof_task *t)
{
	struct pt_regs *interrupted = get_irq_regs();

	if (interrupted && !in_serving_softirq())
		khprof_counts_add(&t->run->counts,
				  khprof_note_at_home(t->run, khprof_running_note(t)) |
					  note_of_tick(interrupted),
				  0);
}

/*
 * Logs the task's time off its CPU, up to t->since_ns, in the ring of switches. The ring's head is
 * private, so nothing is read from the region. Call with t->lock held.
 */
void khprof_waits_log(const struct khprof_task *t, u32 flags)
{
	struct khprof_run *run = t->run;
	const struct khprof_table *ring = &run->layout.switches;
	const u64 number = atomic64_inc_return(&run->switch_count);
	struct khprof_switch *entry = run->switch_rows + (number - 1) % ring->count * ring->stride;
	const u64 woken_ns = READ_ONCE(t->woken_ns) ?: t->since_ns;
	const u64 wait = t->slept ? khprof_wait_note(t, READ_ONCE(t->woken_ns)) : 0;

	WRITE_ONCE(entry->number, 0);
	/* Pairs with a reader's check of the number after it has copied the entry. */
	smp_wmb();
	entry->left_ns = t->left_ns;
	entry->woken_ns = t->slept ? clamp(woken_ns, t->left_ns, t->since_ns) : t->left_ns;
	entry->back_ns = t->since_ns;
	entry->slot = t->number;
	entry->waker_slot = READ_ONCE(t->waker_slot);
	entry->cpu = t->cpu;
	entry->row = khprof_stage_row(run, t->context);
	entry->waker_row = khprof_note_get(WAKER_ROW, wait);
	entry->cause = khprof_note_get(CAUSE, wait);
	entry->flags = flags | (t->slept ? KHPROF_WAIT_SLEPT : 0) |
		       (wait & KHPROF_NOTE_LOCK ? KHPROF_WAIT_LOCK : 0);
	/* Pairs with a reader's load of the number before it copies the entry. */
	smp_store_release(&entry->number, number);
}

static u32 job_flag(u64 key)
{
	return key & KHPROF_NOTE_JOB ? KHPROF_WAIT_IN_JOB : 0;
}

static int copy_wait(const struct khprof_names *names, u64 key, const struct khprof_count *count,
		     const struct khprof_buffer *buffer, unsigned int index)
{
	const struct khprof_wait_report row = {
		.row = khprof_note_get(ROW, key),
		.waker_row = khprof_note_get(WAKER_ROW, key),
		.cause = khprof_note_get(CAUSE, key),
		.flags = (key & KHPROF_NOTE_LOCK ? KHPROF_WAIT_LOCK : 0) | job_flag(key),
		.count = count->count,
		.wait_ns = count->total_ns,
		.actor = names->actors[khprof_note_get(ACTOR, key)],
		.waker_actor = names->actors[khprof_note_get(WAKER_ACTOR, key)],
		.awaited = khprof_names_awaited(names, key),
	};

	return khprof_copy_row(buffer, index, &row, sizeof(row));
}

static int copy_ticks(const struct khprof_names *names, u64 key, u64 count,
		      const struct khprof_buffer *buffer, unsigned int index)
{
	const enum tick found = khprof_note_get(OBJECT, key);
	const struct khprof_tick_report row = {
		.user = found == USER_CODE ? count : 0,
		.syscall = found == SYSTEM_CALL ? count : 0,
		.fault = found == FAULT ? count : 0,
		.reclaim = found == RECLAIM ? count : 0,
		.row = khprof_note_get(ROW, key),
		.call = khprof_note_get(CALL, key),
		.flags = KHPROF_TICK_PLACED | job_flag(key),
		.actor = names->actors[khprof_note_get(ACTOR, key)],
	};

	return khprof_copy_row(buffer, index, &row, sizeof(row));
}

/* Stores the counts of @sum in the report's buffers. This needs no lock. */
int khprof_waits_report(const struct khprof_run *run, const struct khprof_cpu_counts *sum,
			struct khprof_report *report)
{
	const bool has_places = report->ticks.stride > offsetof(struct khprof_tick_report, flags);
	unsigned int i, waits = 0, ticks = 0;
	int err = 0;

	for (i = 0; !err && i < KHPROF_KEYS; i++) {
		const struct khprof_count *count = &sum->counts[i];
		const u64 key = count->count ? READ_ONCE(run->counts.keys[i]) : 0;

		if (key && khprof_note_get(CAUSE, key) != KHPROF_CAUSE_CPU)
			err = copy_wait(run->names, key, count, &report->waits, waits++);
		else if (key && has_places)
			err = copy_ticks(run->names, key, count->count, &report->ticks, ticks++);
	}
	report->waits.count = waits;
	report->ticks.count = ticks;
	return err;
}

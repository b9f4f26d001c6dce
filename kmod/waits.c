// SPDX-License-Identifier: GPL-2.0
#include <asm/syscall.h>
#include <linux/compat.h>
#include <linux/fcntl.h>
#include <linux/hash.h>
#include <linux/sched/task_stack.h>
#include <uapi/linux/futex.h>

#include "account.h"
#include "counts.h"
#include "futexes.h"
#include "khprof_uapi.h"
#include "lookup.h"
#include "note.h"
#include "path.h"
#include "region.h"
#include "run.h"
#include "task.h"
#include "waits.h"

#define MAX_PROBES 16
/*
 * A key names one kind of wait. U is KEY_USED, and L is KEY_LOCK. The cause and the waker's row are
 * a note (note.h).
 *
 *     31  30  29  24 23   20 19         10 9             0
 *   +---+---+-------+-------+-------------+---------------+
 *   | U | L |   0   | cause | waker's row | sleeper's row |
 *   +---+---+-------+-------+-------------+---------------+
 */
#define KEY_USED BIT(31)
#define KEY_LOCK BIT(30)
#define KEY_WAKER_SHIFT 10

/*
 * The levels at which this CPU is running a timer, by interrupt_context_level():
 *
 *    7   4    3       2         1       0
 *   +-----+-----+---------+---------+-----+
 *   |  0  | NMI | hardirq | softirq |  0  |
 *   +-----+-----+---------+---------+-----+
 */
static DEFINE_PER_CPU(u8, timer_levels);

void khprof_timer_enter(void)
{
	/* A wake-up by a timer that runs in a thread counts as that thread's. */
	if (!in_task())
		this_cpu_or(timer_levels, BIT(interrupt_context_level()));
}

void khprof_timer_exit(void)
{
	if (!in_task())
		this_cpu_and(timer_levels, ~BIT(interrupt_context_level()));
}

/* Call while the probes are detached. Detaching them may have hidden the exit of a timer. */
void khprof_timers_forget(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(timer_levels, cpu) = 0;
}

/* Out of line, so that other waits do not pay for copying the arguments. */
static noinline bool is_lock_call(int number, struct pt_regs *regs)
{
	unsigned long argument[6];

	syscall_get_arguments(current, regs, argument);
	if (number == __NR_futex)
		return khprof_is_lock_futex(argument, regs);
	return argument[1] == F_SETLKW || argument[1] == F_OFD_SETLKW;
}

static void classify_call(struct khprof_task *t)
{
	struct pt_regs *regs = task_pt_regs(current);
	const int number = syscall_get_nr(current, regs);

	switch (number) {
	case __NR_futex:
	case __NR_fcntl:
		t->for_lock = is_lock_call(number, regs);
		break;
	case __NR_flock:
		t->for_lock = true;
		break;
	/* These wait for a journal's thread, which the kernel does not call waiting for I/O. */
	case __NR_fsync:
	case __NR_fdatasync:
	case __NR_msync:
	case __NR_sync:
	case __NR_syncfs:
		t->for_storage = true;
		break;
	}
}

/* Tells from its system call what the current task is about to sleep for. Hold t->lock. */
void khprof_waits_classify(struct khprof_task *t)
{
	if (!(current->flags & PF_IO_WORKER) && !in_compat_syscall())
		classify_call(t);
	if (unlikely(t->run->layout.flags & KHPROF_RUN_FUTEXES))
		khprof_futexes_note(t);
}

/*
 * The cause of a wake-up that no task of the run made. One made by an interrupt is not the doing of
 * the task that was interrupted.
 */
static enum khprof_cause cause_outside_run(void)
{
	if (in_task())
		return current->flags & PF_KTHREAD ? KHPROF_CAUSE_KERNEL : KHPROF_CAUSE_OTHER_TASK;
	return this_cpu_read(timer_levels) & BIT(interrupt_context_level()) ?
		       KHPROF_CAUSE_TIMER :
		       KHPROF_CAUSE_INTERRUPT;
}

/*
 * This CPU has begun to wake @t, which may not yet have left its own CPU. So this only leaves a
 * note, for when the wait is charged. Call with interrupts off.
 */
void khprof_waits_note_waker(struct khprof_task *t)
{
	const struct khprof_task *waker = in_task() ? khprof_lookup(current) : NULL;
	u16 note;

	if (waker && waker->run == t->run) {
		note = khprof_note(KHPROF_CAUSE_TASK, khprof_account_stage(waker));
		WRITE_ONCE(t->waker_slot, waker - t->run->tasks);
	} else {
		note = khprof_note(cause_outside_run(), 0);
		waker = NULL;
	}
	WRITE_ONCE(t->waker, note);
	if (READ_ONCE(t->path_is_open))
		khprof_path_follow(t, waker, note);
}

/* Finds or adds @key, and returns its index, or KHPROF_WAITS if there is no room for it. */
static unsigned int find_wait(struct khprof_counts *counts, u32 key)
{
	const u32 first = hash_32(key, KHPROF_WAIT_BITS);
	unsigned int i;

	for (i = 0; i < MAX_PROBES; i++) {
		const unsigned int index = (first + i) % KHPROF_WAITS;
		const u32 seen = READ_ONCE(counts->keys[index]) ?:
					 cmpxchg(&counts->keys[index], 0, key);

		if (likely(seen == key) || !seen)
			return index;
	}
	return KHPROF_WAITS;
}

static u16 waker_of(const struct khprof_task *t, bool woken)
{
	if (t->for_storage)
		return khprof_note(KHPROF_CAUSE_STORAGE, 0);
	return woken ? READ_ONCE(t->waker) : 0;
}

/* Counts the task's sleep, which ended at t->since_ns. Call with t->lock held. */
void khprof_waits_count(struct khprof_task *t, bool woken)
{
	const u32 key = KEY_USED | (t->for_lock ? KEY_LOCK : 0) |
			waker_of(t, woken) << KEY_WAKER_SHIFT |
			khprof_stage_row(t->run, t->context);
	struct khprof_counts *counts = &t->run->counts;
	struct khprof_wait *wait =
		&khprof_counts_of(counts, smp_processor_id())->waits[find_wait(counts, key)];

	t->slept = true;
	khprof_add_own(wait->count, 1);
	khprof_add_own(wait->total_ns, t->since_ns - t->left_ns);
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
	const u16 waker = t->slept ? waker_of(t, READ_ONCE(t->woken_ns)) : 0;

	WRITE_ONCE(entry->number, 0);
	/* Pairs with a reader's check of the number after it has copied the entry. */
	smp_wmb();
	entry->left_ns = t->left_ns;
	entry->woken_ns = t->slept ? clamp(woken_ns, t->left_ns, t->since_ns) : t->left_ns;
	entry->back_ns = t->since_ns;
	entry->slot = t - run->tasks;
	entry->waker_slot = READ_ONCE(t->waker_slot);
	entry->cpu = t->cpu;
	entry->row = khprof_stage_row(run, t->context);
	entry->waker_row = khprof_note_row(waker);
	entry->cause = khprof_note_cause(waker);
	entry->flags = flags | (t->slept ? KHPROF_WAIT_SLEPT : 0) |
		       (t->for_lock ? KHPROF_WAIT_LOCK : 0);
	/* Pairs with a reader's load of the number before it copies the entry. */
	smp_store_release(&entry->number, number);
}

/* Turns @sum into @rows, which has room for KHPROF_WAITS + 1. Returns how many it filled. */
unsigned int khprof_waits_describe(const struct khprof_run *run,
				   const struct khprof_cpu_counts *sum,
				   struct khprof_wait_report *rows)
{
	struct khprof_wait_report *row = rows;
	unsigned int i;

	/*
	 * Pairs with the cmpxchg() in find_wait(). A count that is seen without its key is left for
	 * the next report.
	 */
	smp_rmb();
	for (i = 0; i <= KHPROF_WAITS; i++) {
		const struct khprof_wait *wait = &sum->waits[i];
		const u32 key = i < KHPROF_WAITS ? READ_ONCE(run->counts.keys[i]) : 0;
		const u16 waker = key >> KEY_WAKER_SHIFT;

		if (!wait->count || (!key && i < KHPROF_WAITS))
			continue;
		*row++ = (struct khprof_wait_report){
			.row = key ? key & KHPROF_WORD_ROW_MASK : KHPROF_ROW_UNATTRIBUTED,
			.waker_row = khprof_note_row(waker),
			.cause = khprof_note_cause(waker),
			.flags = key & KEY_LOCK ? KHPROF_WAIT_LOCK : 0,
			.count = wait->count,
			.wait_ns = wait->total_ns,
		};
	}
	return row - rows;
}

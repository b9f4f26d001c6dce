/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module keeps about one task (thread) of a run, where user space cannot reach it.
 *
 * A task's figures move in two steps. To *flush* a task is to charge what it has done since the
 * last probe, to the region and to its @pending. To *settle* it is to move @pending into its own,
 * its process state's and the run's totals. A task is *counted* from when it gets a slot until it
 * is *let go*. run.h gives the order of the locks.
 */
#ifndef KHPROF_TASK_H
#define KHPROF_TASK_H

#include <linux/cache.h>
#include <linux/compiler.h>
#include <linux/list_nulls.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "fields.h"
#include "ids.h"
#include "khprof_uapi.h"
#include "region.h"
#include "run.h"
#include "sleeps.h"

/* The value of khprof_task.doing until the module has found out what the task is doing. */
#define KHPROF_DOING_UNKNOWN KHPROF_FIELDS

/**
 * struct khprof_task - the private half of a task's slot
 * @link: in the lookup table while the task is counted
 * @task: NULL once the task is no longer counted. No reference is held: the probe
 *	at a task's last switch clears this under @lock.
 * @run: the run that the slot belongs to; never changes
 * @slot: the half of the slot that is in the region; never changes
 * @number: the slot's number; never changes
 * @lock: covers the members from @doing to @sleep. While the task is on a CPU,
 *	only that CPU touches them, so the task's own fault and system-call probes
 *	need only turn interrupts off.
 * @doing: the field that the task's time now goes to, such as KHPROF_FIELD_SLEEP_NS;
 *	KHPROF_DOING_UNKNOWN just after registration
 * @unprobed: the task is on a CPU without fault probes (see KHPROF_WORD_NOTIFY), or may be,
 *	having just been registered
 * @own_reads: see KHPROF_THREAD_OWN_READS
 * @slept: a sleep or I/O wait has ended since the task left its CPU
 * @throttled: the task left its CPU while runnable, and the CPU went idle
 * @for_futex: the task left its CPU to wait on a futex, in a run that logs futex waits
 * @past_is_open: a moment has come during its present sleep
 * @cpu: where the task runs or last ran
 * @context: the context bits of the stage word, as they were when the task left its CPU
 * @late_context: the context of the last system call if that left task work to run, or 0
 * @since_ns: the task's time is charged up to here
 * @left_ns: when the task last left its CPU
 * @woken_ns: when its sleep ended, or 0; written without the lock; see khprof_woken_ns()
 * @past: the number of its past (path.h), or 0 if it has none; a change also takes the run's lock
 * @space: the index of its address space in khprof_memory.spaces, or 0
 * @seen_resident: khprof_resident_tag() of that, at its last switch or fault
 * @own_tid: its tid in its own pid namespace
 * @seen_sched: the kernel's counts of switches and migrations, as far as they have been
 *	charged. The low 32 bits are enough, since they grow little between two probes.
 * @actor: the number of its program's and its own name (names.h); may be read without the lock
 * @origin: the number of the past whose newest note it has. If that is the same as its waker's,
 *	so is the whole past. It may be read without the lock.
 * @own_fault: which of its minor faults is one on a region that its probe has yet to see, or 0
 * @seen_sum: the sum of @seen
 * @seen: the kernel's counters that account.c lists, as far as they have been charged
 * @pending: figures that are charged to the region, but not yet settled into @sum
 * @sleep: what it sleeps for, and what wakes it
 * @listed: the task belongs in reports. The run's lock covers this and the members below.
 * @barred: the task may not record in the run; see members.c
 * @refused: its process has been added to khprof_run.refused_processes
 * @other_root: its program began under another root directory, and has not joined the run
 * @recording: its process records in the run, so the run can pass to that process
 * @unfollowed: it has been added to khprof_path.unfollowed_tasks
 * @process_state: an index into khprof_run.process_states
 * @process: the index of its process's row in khprof_run.processes
 * @next_reusable: once the task is let go, the next slot in the queue for reuse
 * @start_ns: when counting began
 * @name: the task's name when it was last settled
 * @ids: the task's ids when counting began, or after its last exec
 * @waker_slot: the slot of the task that last woke it; written without any lock
 * @sum: the task's settled totals
 *
 * A run allocates one for each slot. Each new figure adds 24 bytes, to @seen, @pending and @sum,
 * and the size is then rounded up to whole cache lines.
 */
struct khprof_task {
	struct hlist_nulls_node link;
	struct task_struct *task;
	struct khprof_run *run;
	struct khprof_slot *slot;
	u32 number;

	raw_spinlock_t lock;
	u8 doing;
	bool unprobed;
	bool own_reads;
	bool throttled;
	bool for_futex;
	bool slept;
	bool past_is_open;
	u16 cpu;
	u16 past;
	u32 context;
	u32 late_context;
	u64 since_ns;
	u64 left_ns;
	u64 woken_ns;
	u32 space;
	u32 seen_resident;
	u32 own_tid;
	u32 seen_sched[KHPROF_FIELD_MINOR_FAULTS - KHPROF_FIELD_VOLUNTARY_SWITCHES];
	u16 actor;
	u16 origin;
	u64 own_fault;
	u64 seen_sum;
	u64 seen[KHPROF_FIELDS - KHPROF_FIELD_MINOR_FAULTS];
	u64 pending[KHPROF_FIELDS];
	struct khprof_sleep sleep;

	u8 listed : 1, barred : 1, refused : 1, other_root : 1, recording : 1, unfollowed : 1;
	u8 process_state;
	u16 process;
	u32 next_reusable;
	u64 start_ns;
	char name[TASK_COMM_LEN];
	struct khprof_ids ids;
	u32 waker_slot;
	u64 sum[KHPROF_FIELDS];
} ____cacheline_aligned;

/*
 * These two take and drop t->lock where preemption is already off, as in a context switch. Without
 * the kernel's checks of locks, that needs no call.
 */
static __always_inline void khprof_task_lock(struct khprof_task *t) __acquires(&t->lock)
{
	if (IS_ENABLED(CONFIG_DEBUG_SPINLOCK))
		raw_spin_lock(&t->lock);
	else
		do_raw_spin_lock(&t->lock);
}

static __always_inline void khprof_task_unlock(struct khprof_task *t) __releases(&t->lock)
{
	if (IS_ENABLED(CONFIG_DEBUG_SPINLOCK))
		raw_spin_unlock(&t->lock);
	else
		do_raw_spin_unlock(&t->lock);
}

/* Call with interrupts off or t->lock held. */
static __always_inline struct khprof_space *khprof_space_of(const struct khprof_task *t)
{
	/* Pairs with the release in enter(), in memory.c. */
	return &t->run->memory.spaces[smp_load_acquire(&t->space)];
}

/* The home of the stage that a task is in. The task must be on a CPU. */
static __always_inline u32 khprof_account_stage(const struct khprof_task *t)
{
	return khprof_home_of(t->run, khprof_stage_row(t->run, READ_ONCE(t->slot->word)));
}

#endif /* KHPROF_TASK_H */

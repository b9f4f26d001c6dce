// SPDX-License-Identifier: GPL-2.0
/*
 * Charges what happens to a task to its CPU, stage and job. Everything here runs with interrupts
 * off, which makes this CPU the only writer of its own kernel rows. The program can write anything
 * to the region, so the stage word is all that the module believes of it, and only after a check.
 *
 * To add a figure, give it a KHPROF_FIELD_* at the end of the enum in khprof_uapi.h, and count it
 * in one of two ways. Every row, total and report then has it.
 *
 *  - If the kernel counts it in the task_struct, give it a line in counters[] below.
 *  - Otherwise call khprof_charge() where it happens, here or in a probe.
 */
#include "account.h"
#include "charge.h"
#include "clock.h"
#include "compat.h"
#include "counts.h"
#include "faults.h"
#include "fields.h"
#include "futexes.h"
#include "khprof_uapi.h"
#include "lookup.h"
#include "memory.h"
#include "pasts.h"
#include "region.h"
#include "run.h"
#include "sleeps.h"
#include "task.h"
#include "waits.h"

/* The index of a field in khprof_task.seen, and in khprof_task.seen_sched. */
#define SEEN(field) ((field)-KHPROF_FIELD_MINOR_FAULTS)
#define SCHED(field) ((field)-KHPROF_FIELD_VOLUNTARY_SWITCHES)

/* sweep() charges the counters group by group, and stops once it has found all of the growth. */
enum counter_group {
	NOT_A_COUNTER,
	READS,
	WRITES,
	OTHERS, /* where a new counter belongs, unless it needs rules of its own */
	CANCELLED_WRITES,
	FAULTS,
};

struct counter {
	size_t offset;
	enum counter_group group;
};

#define U64_OFFSET(member)                      \
	(offsetof(struct task_struct, member) + \
	 BUILD_BUG_ON_ZERO(sizeof_field(struct task_struct, member) != sizeof(u64)))

/*
 * The figures that are the growth of a counter in the task_struct. Each counter has 64 bits, never
 * goes down, and changes only in the task's own system calls and faults. The loops over this table
 * are unrolled, so it costs the probes nothing.
 */
static const struct counter counters[KHPROF_FIELDS] = {
	[KHPROF_FIELD_MINOR_FAULTS] = { U64_OFFSET(min_flt), FAULTS },
	[KHPROF_FIELD_MAJOR_FAULTS] = { U64_OFFSET(maj_flt), FAULTS },
	[KHPROF_FIELD_READ_CHARS] = { U64_OFFSET(ioac.rchar), READS },
	[KHPROF_FIELD_WRITE_CHARS] = { U64_OFFSET(ioac.wchar), WRITES },
	[KHPROF_FIELD_READ_SYSCALLS] = { U64_OFFSET(ioac.syscr), READS },
	[KHPROF_FIELD_WRITE_SYSCALLS] = { U64_OFFSET(ioac.syscw), WRITES },
	[KHPROF_FIELD_READ_BYTES] = { U64_OFFSET(ioac.read_bytes), OTHERS },
	[KHPROF_FIELD_WRITE_BYTES] = { U64_OFFSET(ioac.write_bytes), OTHERS },
	[KHPROF_FIELD_CANCELLED_WRITE_BYTES] = { U64_OFFSET(ioac.cancelled_write_bytes),
						 CANCELLED_WRITES },
};

static __always_inline const u64 *counter_of(const struct task_struct *task,
					     enum khprof_field field)
{
	return (const void *)task + counters[field].offset;
}

/* Charges the growth of the kernel's counter for @field, now at @value, and returns the growth. */
static __always_inline u64 catch_up(struct khprof_task *t, const struct khprof_cells *cells,
				    enum khprof_field field, u64 value)
{
	const u64 growth = value - t->seen[SEEN(field)];

	if (growth) {
		t->seen[SEEN(field)] = value;
		khprof_charge(t, cells, field, growth);
	}
	return growth;
}

/* Charges the growth of the kernel's count of switches or migrations, now at @value. */
static __always_inline void catch_up_sched(struct khprof_task *t, const struct khprof_cells *cells,
					   enum khprof_field field, u32 value)
{
	const u32 growth = value - t->seen_sched[SCHED(field)];

	if (growth) {
		t->seen_sched[SCHED(field)] = value;
		khprof_charge(t, cells, field, growth);
	}
}

/* Charges the growth of the current task's counters in @group, and adds it to t->seen_sum. */
static __always_inline void catch_up_group(struct khprof_task *t, const struct khprof_cells *cells,
					   enum counter_group group)
{
	u64 growth = 0;
	int field;

#pragma GCC unroll 64
	for (field = KHPROF_FIELD_MINOR_FAULTS; field < KHPROF_FIELDS; field++) {
		if (counters[field].group == group)
			growth += catch_up(t, cells, field, *counter_of(current, field));
	}
	t->seen_sum += growth;
}

/* The counters only grow, so comparing their sum with t->seen_sum shows whether any has. */
static __always_inline u64 sum_counters(const struct task_struct *task)
{
	u64 sum = 0;
	int field;

#pragma GCC unroll 64
	for (field = KHPROF_FIELD_MINOR_FAULTS; field < KHPROF_FIELDS; field++) {
		if (counters[field].group != NOT_A_COUNTER)
			sum += *counter_of(task, field);
	}
	return sum;
}

/* Looks for a change in the current task's memory. No probe fires when memory is freed. */
static __always_inline void look_at_memory(struct khprof_task *t)
{
	const struct mm_struct *mm = current->mm;

	if (likely(!mm || khprof_resident_tag(mm) == t->seen_resident))
		return;
	t->seen_resident = khprof_resident_tag(mm);
	khprof_memory_check(t->run, khprof_space_of(t), false);
}

/* The current task has had a fault. Every 2^step_shift faults, its memory is measured again. */
static __always_inline void note_growth(struct khprof_task *t)
{
	struct khprof_space *space = khprof_space_of(t);

	if ((current->min_flt + current->maj_flt) & (BIT(READ_ONCE(space->step_shift)) - 1))
		look_at_memory(t);
	else
		khprof_memory_check(t->run, space, true);
}

/* The current task is in a minor fault on a region, which the kernel is about to count. */
void khprof_account_own_fault(void)
{
	struct khprof_task *t;

	local_irq_disable();
	t = khprof_lookup(current);
	if (t)
		t->own_fault = current->min_flt + 1;
	local_irq_enable();
}

/* Charges the fault on a region if it is among the first @minor. Returns 1 if so, or else 0. */
static u64 sweep_own_fault(struct khprof_task *t, u64 minor)
{
	const u64 seen = t->seen[SEEN(KHPROF_FIELD_MINOR_FAULTS)];
	struct khprof_cells cells;

	if (likely(t->own_fault <= seen || t->own_fault > minor))
		return 0;
	cells = khprof_find_cells(t->run, KHPROF_ROW_OUTSIDE);
	return catch_up(t, &cells, KHPROF_FIELD_MINOR_FAULTS, seen + 1);
}

/*
 * Charges the current task's uncharged faults to @context. With @keep_one, the newest fault of each
 * kind is left for its own probe, which may be about to fire.
 */
static void sweep_faults(struct khprof_task *t, u32 context, bool keep_one)
{
	const struct khprof_cells cells = khprof_find_cells(t->run, context);
	u64 minor = current->min_flt, major = current->maj_flt, growth;

	minor -= keep_one && minor != t->seen[SEEN(KHPROF_FIELD_MINOR_FAULTS)];
	major -= keep_one && major != t->seen[SEEN(KHPROF_FIELD_MAJOR_FAULTS)];
	growth = sweep_own_fault(t, minor);
	growth += catch_up(t, &cells, KHPROF_FIELD_MINOR_FAULTS, minor) +
		  catch_up(t, &cells, KHPROF_FIELD_MAJOR_FAULTS, major);
	if (growth) {
		t->seen_sum += growth;
		note_growth(t);
	}
}

/* Marks a counter's growth as seen, without charging it. */
static void pass_over(struct khprof_task *t, enum khprof_field field, u64 value)
{
	t->seen_sum += value - t->seen[SEEN(field)];
	t->seen[SEEN(field)] = value;
}

/*
 * Charges the current task's I/O, which is every counter but the faults, to @context. @sum is from
 * sum_counters(). Returns whether all growth is now charged; if not, the rest is faults.
 */
static __always_inline bool sweep_io_inline(struct khprof_task *t, u32 context, u64 sum)
{
	const struct task_io_accounting *io = &current->ioac;
	struct khprof_cells cells = khprof_find_cells(t->run, context);

	if (unlikely(t->own_reads)) {
		pass_over(t, KHPROF_FIELD_READ_CHARS, io->rchar);
		pass_over(t, KHPROF_FIELD_READ_SYSCALLS, io->syscr);
	}
	catch_up_group(t, &cells, READS);
	if (t->seen_sum == sum)
		return true;
	catch_up_group(t, &cells, WRITES);
	if (t->seen_sum == sum)
		return true;
	catch_up_group(t, &cells, OTHERS);
	/*
	 * A file's last close is task work, which can cancel writes after the probe of its system
	 * call. If the stage has changed since that call, either stage may have caused them.
	 */
	if (unlikely(t->late_context && t->late_context != context))
		cells = khprof_find_cells(t->run, KHPROF_ROW_UNATTRIBUTED);
	catch_up_group(t, &cells, CANCELLED_WRITES);
	return t->seen_sum == sum;
}

static noinline bool sweep_io(struct khprof_task *t, u32 context, u64 sum)
{
	return sweep_io_inline(t, context, sum);
}

/*
 * Charges the current task's faults and I/O that no probe has charged yet.
 *
 * At level io every system call and fault is probed, so these happened in this visit to the kernel
 * and belong to the current stage. So do the faults of a task on a CPU without fault probes, which
 * reports each change of stage. Anything else is of an unknown stage, and is unattributed.
 *
 * A task that was @interrupted may be between the kernel's counting a fault and the fault's probe.
 */
static __always_inline void sweep(struct khprof_task *t, u32 context, bool interrupted)
{
	const bool io = t->run->layout.flags & KHPROF_RUN_IO;
	const u64 sum = sum_counters(current);

	/* At level basic a switch finds all the I/O, so that has a copy for its one fixed row. */
	if (sum == t->seen_sum ||
	    (io ? sweep_io(t, context, sum) : sweep_io_inline(t, KHPROF_ROW_UNATTRIBUTED, sum)))
		return;
	if (io || t->unprobed)
		sweep_faults(t, context, false);
	else
		sweep_faults(t, KHPROF_ROW_UNATTRIBUTED, interrupted);
}

/* The clocks of different CPUs may disagree a little, but a task's time must never go back. */
static __always_inline u64 task_now(const struct khprof_task *t)
{
	return max(khprof_now(t->run), t->since_ns);
}

/*
 * The stage word's mark for a time on the run's clock. A mark includes the time spent suspended, so
 * that a program can use it without knowing of any suspend.
 */
static __always_inline u64 mark_at(const struct khprof_task *t, u64 time_ns)
{
	return (time_ns + t->run->paused_ns) << KHPROF_WORD_MARK_SHIFT;
}

/* Charges the current task's CPU time, switches, faults and I/O up to now. */
static __always_inline void charge_running(struct khprof_task *t, bool interrupted)
{
	const u64 word = READ_ONCE(t->slot->word);
	const u32 context = khprof_context_of(word);
	const struct khprof_cells cells = khprof_find_cells(t->run, context);
	const u64 now = task_now(t), elapsed = now - t->since_ns;
	const u64 mark = word & ~(u64)KHPROF_WORD_CONTEXT_MASK;
	s64 unclaimed = (s64)(mark_at(t, now) - mark) >> KHPROF_WORD_MARK_SHIFT;

	/*
	 * The thread has itself charged its stages for the time before the mark, so that part goes
	 * only to the totals.
	 */
	unclaimed = clamp_t(s64, unclaimed, 0, elapsed);
	khprof_charge_totals(t, &cells, KHPROF_FIELD_CPU_NS, elapsed);
	khprof_charge_context(&cells, KHPROF_FIELD_CPU_NS, unclaimed);

	catch_up_sched(t, &cells, KHPROF_FIELD_VOLUNTARY_SWITCHES, current->nvcsw);
	catch_up_sched(t, &cells, KHPROF_FIELD_INVOLUNTARY_SWITCHES, current->nivcsw);
	sweep(t, context, interrupted);
	t->context = context;
	t->since_ns = now;
}

static __always_inline bool is_asleep(const struct khprof_task *t)
{
	return t->doing == KHPROF_FIELD_SLEEP_NS || t->doing == KHPROF_FIELD_IO_WAIT_NS;
}

/* Logs the time off a CPU that has just ended, if the run has a timeline or a lock profile. */
static __always_inline void log_switch(const struct khprof_task *t, u32 flags)
{
	if (unlikely(t->run->layout.switches.count))
		khprof_waits_log(t, flags);
	if (unlikely(t->for_futex))
		khprof_futexes_log(t, flags);
}

/* Charges the wait of a task that is on no CPU up to now: asleep until woken, then runnable. */
static __always_inline void charge_waiting(struct khprof_task *t, const struct khprof_cells *cells,
					   u64 now)
{
	const u64 place = khprof_row_note(t, t->context, cells->row);

	if (is_asleep(t)) {
		const u64 woken = khprof_woken_ns(t);
		const u64 until = woken ? clamp(woken, t->since_ns, now) : now;

		if (unlikely(khprof_note_get(CAUSE, READ_ONCE(t->sleep.waker)) !=
			     KHPROF_CAUSE_TASK) &&
		    woken)
			khprof_sleep_end_from_outside(t);
		khprof_charge(t, cells, t->doing, until - t->since_ns);
		t->since_ns = until;
		if (woken) {
			khprof_waits_count(t, place, true);
			t->doing = KHPROF_FIELD_RUNQUEUE_NS;
		}
	}
	khprof_charge(t, cells, KHPROF_FIELD_RUNQUEUE_NS, now - t->since_ns);
	catch_up_sched(t, cells, KHPROF_FIELD_MIGRATIONS, READ_ONCE(t->task->se.nr_migrations));
	t->since_ns = now;
}

static __always_inline void publish_word(const struct khprof_task *t)
{
	WRITE_ONCE(t->slot->word,
		   mark_at(t, t->since_ns) | t->context | t->unprobed * KHPROF_WORD_NOTIFY);
}

/* Lets the thread find its slot without a call that a sandbox might forbid. */
static __always_inline void publish_running(const struct khprof_task *t)
{
	const struct khprof_run *run = t->run;
	struct khprof_running *running = khprof_running_on(run, t->cpu);

	WRITE_ONCE(running->task, (u64)t->own_tid << KHPROF_RUNNING_TID_SHIFT | t->number);
	if (unlikely(!(run->layout.flags & KHPROF_RUN_CYCLES)))
		WRITE_ONCE(running->clock_offset_ns, khprof_monotonic_offset_ns(t->task));
}

/* Records that the task is on this CPU, and gives its stage word a new mark. */
static __always_inline void run_here(struct khprof_task *t)
{
	t->doing = KHPROF_FIELD_CPU_NS;
	t->cpu = smp_processor_id();
	t->unprobed = !khprof_faults_expect();
	publish_word(t);
	publish_running(t);
}

/* Begins a task's accounts, from the counts that the kernel has for it. Call with t->lock held. */
void khprof_account_begin(struct khprof_task *t, struct task_struct *task, u8 doing)
{
	const struct pid *pid = READ_ONCE(task->thread_pid);
	int field;

	t->seen_sched[SCHED(KHPROF_FIELD_VOLUNTARY_SWITCHES)] = READ_ONCE(task->nvcsw);
	t->seen_sched[SCHED(KHPROF_FIELD_INVOLUNTARY_SWITCHES)] = READ_ONCE(task->nivcsw);
	t->seen_sched[SCHED(KHPROF_FIELD_MIGRATIONS)] = READ_ONCE(task->se.nr_migrations);
	t->seen_sum = 0;
#pragma GCC unroll 64
	for (field = KHPROF_FIELD_MINOR_FAULTS; field < KHPROF_FIELDS; field++) {
		if (counters[field].group == NOT_A_COUNTER)
			continue;
		t->seen[SEEN(field)] = READ_ONCE(*counter_of(task, field));
		t->seen_sum += t->seen[SEEN(field)];
	}
	memset(t->pending, 0, sizeof(t->pending));

	t->doing = doing;
	t->own_reads = false;
	t->slept = false;
	t->throttled = false;
	t->for_futex = false;
	t->sleep = (struct khprof_sleep){};
	t->past_is_open = false;
	t->cpu = task_cpu(task);
	t->context = 0;
	t->late_context = 0;
	t->own_fault = 0;
	t->since_ns = max(khprof_now(t->run), t->run->start_ns);
	t->left_ns = t->since_ns;
	t->woken_ns = 0;
	t->space = 0;
	t->own_tid = pid ? pid->numbers[pid->level].nr : 0;
	WRITE_ONCE(t->slot->closed_ns, 0);
	WRITE_ONCE(t->slot->depth, 0);
	t->unprobed = false;
	publish_word(t);
	/*
	 * A task that is being registered may be running where the fault events are stopped. It can
	 * begin no span before its first flush, so it has no change of stage to report.
	 */
	t->unprobed = doing == KHPROF_DOING_UNKNOWN;
}

/*
 * Finds out what a task that is leaving or has left its CPU is waiting for. The state that
 * sched_switch passes will not do, because a signal or a wake-up can overtake it.
 */
static __always_inline void begin_wait(struct khprof_task *t, bool preempted, bool to_idle)
{
	const unsigned int state = khprof_task_state(t->task);

	t->for_futex = false;
	if (preempted || state == TASK_RUNNING || state == TASK_NEW) {
		t->doing = KHPROF_FIELD_RUNQUEUE_NS;
		t->throttled = to_idle;
		return;
	}
	t->throttled = false;
	khprof_sleep_begin(t);
	if (unlikely(t->run->layout.flags & KHPROF_RUN_FUTEXES))
		khprof_futexes_note(t);
}

/* A task that has just been registered is on no CPU. Call with t->lock held. */
void khprof_account_found_waiting(struct khprof_task *t)
{
	begin_wait(t, false, false);
}

/* Call with t->lock held, as the current task leaves its CPU. */
void khprof_account_switch_out(struct khprof_task *t, bool preempted, bool to_idle)
{
	charge_running(t, preempted);
	look_at_memory(t);
	t->left_ns = t->since_ns;
	t->slept = false;
	begin_wait(t, preempted, to_idle);
	/* If this erases a wake-up that is under way, khprof_woken_ns() makes up for it. */
	WRITE_ONCE(t->woken_ns, 0);
}

/*
 * Call with t->lock held, as the task comes on to this CPU. If a task of its run has just left,
 * @left_ns is when, and otherwise 0. That saves reading the clock again.
 */
void khprof_account_switch_in(struct khprof_task *t, u64 left_ns)
{
	const struct khprof_cells cells = khprof_find_cells(t->run, t->context);

	charge_waiting(t, &cells, left_ns ? max(left_ns, t->since_ns) : task_now(t));
	/* The task was registered while it was preempted on its way to sleep. */
	if (unlikely(is_asleep(t)))
		khprof_waits_count(t, khprof_place_note(t, t->context), false);
	run_here(t);
	log_switch(t, 0);
	if (unlikely(t->past_is_open))
		khprof_past_close(t);
}

/* The kernel has just counted a fault of the current task; @user says whether in user mode. */
void khprof_account_fault(struct khprof_task *t, enum khprof_field field, bool user)
{
	const u64 counted = field == KHPROF_FIELD_MINOR_FAULTS ? current->min_flt :
								 current->maj_flt;
	const u32 context = khprof_context_of(READ_ONCE(t->slot->word));
	const bool own = field == KHPROF_FIELD_MINOR_FAULTS && counted == t->own_fault;
	const struct khprof_cells cells =
		khprof_find_cells(t->run, unlikely(own) ? KHPROF_ROW_OUTSIDE : context);
	u64 sum;

	if (unlikely(own))
		t->own_fault = 0;
	if (counted != t->seen[SEEN(field)]) {
		t->seen[SEEN(field)]++;
		t->seen_sum++;
		khprof_charge(t, &cells, field, 1);
		note_growth(t);
	}
	/* A fault can do I/O. For one in kernel mode, the system call's probe will charge that. */
	if (!user || !(t->run->layout.flags & KHPROF_RUN_IO))
		return;
	sum = sum_counters(current);
	if (sum != t->seen_sum && !sweep_io(t, context, sum))
		sweep_faults(t, t->unprobed ? context : KHPROF_ROW_UNATTRIBUTED, false);
}

/* The current task is leaving a system call. */
void khprof_account_syscall(struct khprof_task *t)
{
	const u32 context = khprof_context_of(READ_ONCE(t->slot->word));

	if (!(t->run->layout.flags & KHPROF_RUN_IO))
		return;
	sweep(t, context, false);
	t->late_context = READ_ONCE(current->task_works) ? context : 0;
}

/*
 * Charges the CPU time or the wait that the task is in the middle of. Call with t->lock held. For
 * any task but the current one, the task must be on no CPU, and the run's mutex held too.
 */
void khprof_account_flush(struct khprof_task *t, bool interrupted)
{
	struct khprof_cells cells;

	if (t->task == current) {
		charge_running(t, interrupted);
		khprof_memory_refresh(t);
		run_here(t);
		return;
	}
	/*
	 * The wait belongs to the task's last CPU. Only that CPU may write its first row of totals,
	 * so this uses its second row, which the run's mutex covers.
	 */
	cells = khprof_find_cells(t->run, t->context);
	cells.totals = khprof_cpu_totals(t->run, t->cpu) + KHPROF_FIELDS;
	charge_waiting(t, &cells, task_now(t));
}

/* Takes a task that has just been flushed out of its stage and job. */
void khprof_account_close_word(struct khprof_task *t)
{
	/* Any wait so far belongs to the old stage. A task at its last switch has had none. */
	if (t->doing != KHPROF_FIELD_CPU_NS && t->since_ns != t->left_ns) {
		if (is_asleep(t))
			khprof_waits_count(t, khprof_place_note(t, t->context), false);
		log_switch(t, KHPROF_WAIT_UNFINISHED);
		t->left_ns = t->since_ns;
		t->slept = false;
	}
	if (t->context & KHPROF_WORD_ACTIVE)
		WRITE_ONCE(t->slot->closed_ns, t->since_ns);
	t->context = 0;
	publish_word(t);
}

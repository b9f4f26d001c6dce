// SPDX-License-Identifier: GPL-2.0
/*
 * Charging what happens to a task to its CPU, stage and job.
 *
 * This is the only code that reads the shared region, and the stage word is
 * all that it believes of it. Everything here runs with interrupts off, which
 * makes this CPU the only writer of its own kernel rows.
 */
#include "account.h"
#include "charge.h"
#include "clock.h"
#include "compat.h"
#include "counts.h"
#include "fields.h"
#include "futexes.h"
#include "khprof_uapi.h"
#include "memory.h"
#include "path.h"
#include "region.h"
#include "run.h"
#include "task.h"
#include "waits.h"

#define SEEN(field) ((field)-KHPROF_FIELD_MINOR_FAULTS)
#define SCHED(field) ((field)-KHPROF_FIELD_VOLUNTARY_SWITCHES)

DEFINE_PER_CPU(bool, khprof_faults_probed);

/* Charges the growth of one of the kernel's counters, and returns it. */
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

static __always_inline void catch_up_sched(struct khprof_task *t, const struct khprof_cells *cells,
					   enum khprof_field field, u32 value)
{
	const u32 growth = value - t->seen_sched[SCHED(field)];

	if (growth) {
		t->seen_sched[SCHED(field)] = value;
		khprof_charge(t, cells, field, growth);
	}
}

/* These counters only grow, so their sum shows at once whether any has. */
static __always_inline u64 fault_and_io_sum(const struct task_struct *task)
{
	const struct task_io_accounting *io = &task->ioac;

	return task->min_flt + task->maj_flt + io->rchar + io->wchar + io->syscr + io->syscw +
	       io->read_bytes + io->write_bytes + io->cancelled_write_bytes;
}

/* The current task has counted a fault. */
static __always_inline void note_growth(const struct khprof_task *t)
{
	struct khprof_space *space = khprof_space_of(t);

	khprof_memory_check(t->run, space,
			    !((current->min_flt + current->maj_flt) &
			      (BIT(READ_ONCE(space->step_shift)) - 1)));
}

/* With @keep_one, the newest fault of each kind is left for its own probe. */
static void sweep_faults(struct khprof_task *t, u32 context, bool keep_one)
{
	const struct khprof_cells cells = khprof_find_cells(t->run, context);
	u64 minor = current->min_flt, major = current->maj_flt, growth;

	minor -= keep_one && minor != t->seen[SEEN(KHPROF_FIELD_MINOR_FAULTS)];
	major -= keep_one && major != t->seen[SEEN(KHPROF_FIELD_MAJOR_FAULTS)];
	growth = catch_up(t, &cells, KHPROF_FIELD_MINOR_FAULTS, minor) +
		 catch_up(t, &cells, KHPROF_FIELD_MAJOR_FAULTS, major);
	if (growth) {
		t->seen_sum += growth;
		note_growth(t);
	}
}

/* Takes note of a counter's growth, and charges it to nobody. */
static void pass_over(struct khprof_task *t, enum khprof_field field, u64 value)
{
	t->seen_sum += value - t->seen[SEEN(field)];
	t->seen[SEEN(field)] = value;
}

/* Charges the current task's I/O. Returns whether t->seen_sum has reached @sum, faults and all. */
static bool sweep_io(struct khprof_task *t, u32 context, u64 sum)
{
	const struct task_io_accounting *io = &current->ioac;
	struct khprof_cells cells = khprof_find_cells(t->run, context);

	if (unlikely(t->own_reads)) {
		pass_over(t, KHPROF_FIELD_READ_CHARS, io->rchar);
		pass_over(t, KHPROF_FIELD_READ_SYSCALLS, io->syscr);
	}
	t->seen_sum += catch_up(t, &cells, KHPROF_FIELD_READ_CHARS, io->rchar) +
		       catch_up(t, &cells, KHPROF_FIELD_READ_SYSCALLS, io->syscr);
	if (t->seen_sum == sum)
		return true;
	t->seen_sum += catch_up(t, &cells, KHPROF_FIELD_WRITE_CHARS, io->wchar) +
		       catch_up(t, &cells, KHPROF_FIELD_WRITE_SYSCALLS, io->syscw);
	if (t->seen_sum == sum)
		return true;
	t->seen_sum += catch_up(t, &cells, KHPROF_FIELD_READ_BYTES, io->read_bytes) +
		       catch_up(t, &cells, KHPROF_FIELD_WRITE_BYTES, io->write_bytes);
	/* A file's last close can cancel writes after its system call's probe. */
	if (unlikely(t->late_context && t->late_context != context))
		cells = khprof_find_cells(t->run, KHPROF_ROW_UNATTRIBUTED);
	t->seen_sum += catch_up(t, &cells, KHPROF_FIELD_CANCELLED_WRITE_BYTES,
				io->cancelled_write_bytes);
	return t->seen_sum == sum;
}

/*
 * Charges the current task's faults and I/O that no probe has placed yet.
 *
 * At level io every system call and fault is probed, so they happened in this
 * visit to the kernel and belong to the current stage. So do the faults of a
 * blind task, which reports each change of stage. Of the rest nothing is known.
 *
 * A task that was @interrupted may be between counting a fault and its probe.
 */
static __always_inline void sweep(struct khprof_task *t, u32 context, bool interrupted)
{
	const bool io = t->run->layout.flags & KHPROF_RUN_IO;
	const u64 sum = fault_and_io_sum(current);

	if (sum == t->seen_sum || sweep_io(t, io ? context : KHPROF_ROW_UNATTRIBUTED, sum))
		return;
	if (io || t->unprobed)
		sweep_faults(t, context, false);
	else
		sweep_faults(t, KHPROF_ROW_UNATTRIBUTED, interrupted);
}

/* Clocks of different CPUs may disagree a little; a task's never goes back. */
static __always_inline u64 task_now(const struct khprof_task *t)
{
	return max(khprof_now(t->run), t->since_ns);
}

/* A mark goes by the clock itself, so that a program needs to know of no suspend to use it. */
static __always_inline u64 mark_at(const struct khprof_task *t, u64 time_ns)
{
	return (time_ns + t->run->paused_ns) << KHPROF_WORD_MARK_SHIFT;
}

/* Brings the current task up to now. */
static __always_inline void charge_running(struct khprof_task *t, bool interrupted)
{
	const u64 word = READ_ONCE(t->slot->word);
	const u32 context = khprof_context_of(word);
	const struct khprof_cells cells = khprof_find_cells(t->run, context);
	const u64 now = task_now(t), elapsed = now - t->since_ns;
	const u64 mark = word & ~(u64)KHPROF_WORD_CONTEXT_MASK;
	s64 unclaimed = (s64)(mark_at(t, now) - mark) >> KHPROF_WORD_MARK_SHIFT;

	/* The thread has itself charged its stages for the time before the mark. */
	unclaimed = clamp_t(s64, unclaimed, 0, elapsed);
	khprof_charge(t, &cells, KHPROF_FIELD_CPU_NS, unclaimed);
	t->pending[KHPROF_FIELD_CPU_NS] += elapsed - unclaimed;
	khprof_add_own(cells.totals[KHPROF_FIELD_CPU_NS], elapsed - unclaimed);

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

static __always_inline void log_switch(const struct khprof_task *t, u32 flags)
{
	if (unlikely(t->run->layout.switches.count))
		khprof_waits_log(t, flags);
	if (unlikely(t->for_futex))
		khprof_futexes_log(t, flags);
}

/* Brings a task that is on no CPU up to now. */
static __always_inline void charge_waiting(struct khprof_task *t, const struct khprof_cells *cells)
{
	const u64 woken = READ_ONCE(t->woken_ns);
	const u64 now = task_now(t);

	if (is_asleep(t)) {
		const u64 until = woken ? clamp(woken, t->since_ns, now) : now;

		khprof_charge(t, cells, t->doing, until - t->since_ns);
		t->since_ns = until;
		if (woken) {
			khprof_waits_count(t, true);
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
		   mark_at(t, t->since_ns) | t->context | (t->unprobed ? KHPROF_WORD_NOTIFY : 0));
}

/* Lets the thread find its slot without a call that a sandbox might forbid. */
static __always_inline void publish_running(const struct khprof_task *t)
{
	const struct khprof_run *run = t->run;
	struct khprof_running *running = khprof_running_on(run, t->cpu);

	WRITE_ONCE(running->task, (u64)t->own_tid << KHPROF_RUNNING_TID_SHIFT | (t - run->tasks));
	if (unlikely(!(run->layout.flags & KHPROF_RUN_CYCLES)))
		WRITE_ONCE(running->clock_offset_ns, khprof_monotonic_offset_ns(t->task));
}

static __always_inline void run_here(struct khprof_task *t)
{
	t->doing = KHPROF_FIELD_CPU_NS;
	t->cpu = smp_processor_id();
	t->unprobed = !__this_cpu_read(khprof_faults_probed);
	publish_word(t);
	publish_running(t);
}

/* Starts from the counts that @task has now. Call with t->lock held. */
void khprof_account_begin(struct khprof_task *t, struct task_struct *task, u8 doing)
{
	const struct task_io_accounting *io = &task->ioac;
	const struct pid *pid = READ_ONCE(task->thread_pid);
	u64 *seen = t->seen;
	int i;

	t->seen_sched[SCHED(KHPROF_FIELD_VOLUNTARY_SWITCHES)] = READ_ONCE(task->nvcsw);
	t->seen_sched[SCHED(KHPROF_FIELD_INVOLUNTARY_SWITCHES)] = READ_ONCE(task->nivcsw);
	t->seen_sched[SCHED(KHPROF_FIELD_MIGRATIONS)] = READ_ONCE(task->se.nr_migrations);
	seen[SEEN(KHPROF_FIELD_MINOR_FAULTS)] = READ_ONCE(task->min_flt);
	seen[SEEN(KHPROF_FIELD_MAJOR_FAULTS)] = READ_ONCE(task->maj_flt);
	seen[SEEN(KHPROF_FIELD_READ_CHARS)] = READ_ONCE(io->rchar);
	seen[SEEN(KHPROF_FIELD_WRITE_CHARS)] = READ_ONCE(io->wchar);
	seen[SEEN(KHPROF_FIELD_READ_SYSCALLS)] = READ_ONCE(io->syscr);
	seen[SEEN(KHPROF_FIELD_WRITE_SYSCALLS)] = READ_ONCE(io->syscw);
	seen[SEEN(KHPROF_FIELD_READ_BYTES)] = READ_ONCE(io->read_bytes);
	seen[SEEN(KHPROF_FIELD_WRITE_BYTES)] = READ_ONCE(io->write_bytes);
	seen[SEEN(KHPROF_FIELD_CANCELLED_WRITE_BYTES)] = READ_ONCE(io->cancelled_write_bytes);
	t->seen_sum = 0;
	for (i = KHPROF_FIELD_MINOR_FAULTS; i < KHPROF_FIELDS; i++)
		t->seen_sum += seen[SEEN(i)];
	memset(t->pending, 0, sizeof(t->pending));

	t->doing = doing;
	t->unprobed = false;
	t->own_reads = false;
	t->slept = false;
	t->for_lock = false;
	t->for_storage = false;
	t->throttled = false;
	t->for_futex = false;
	t->waker = 0;
	t->cpu = task_cpu(task);
	t->context = 0;
	t->late_context = 0;
	t->since_ns = max(khprof_now(t->run), t->run->start_ns);
	t->left_ns = t->since_ns;
	t->woken_ns = 0;
	t->space = 0;
	t->own_tid = pid ? pid->numbers[pid->level].nr : 0;
	WRITE_ONCE(t->slot->closed_ns, 0);
	WRITE_ONCE(t->slot->depth, 0);
	publish_word(t);
}

/*
 * What a task that is leaving or has left its CPU waits for. The state that
 * sched_switch passes will not do: a signal or a wake-up can overtake it.
 */
u8 khprof_account_waiting(const struct task_struct *task)
{
	const unsigned int state = READ_ONCE(task->__state);

	if (state == TASK_RUNNING || state == TASK_NEW)
		return KHPROF_FIELD_RUNQUEUE_NS;
	return task->in_iowait ? KHPROF_FIELD_IO_WAIT_NS : KHPROF_FIELD_SLEEP_NS;
}

/* Call with t->lock held, as the current task leaves its CPU. */
void khprof_account_switch_out(struct khprof_task *t, bool preempted, bool to_idle)
{
	charge_running(t, preempted);
	/* No probe sees memory being freed. */
	khprof_memory_check(t->run, khprof_space_of(t), false);
	t->doing = preempted ? KHPROF_FIELD_RUNQUEUE_NS : khprof_account_waiting(current);
	t->left_ns = t->since_ns;
	t->slept = false;
	t->for_lock = false;
	t->for_futex = false;
	t->for_storage = t->doing == KHPROF_FIELD_IO_WAIT_NS;
	if (t->doing == KHPROF_FIELD_SLEEP_NS)
		khprof_waits_classify(t);
	t->throttled = t->doing == KHPROF_FIELD_RUNQUEUE_NS && to_idle;
	/* The run-queue lock orders this before the wake-up's store. */
	WRITE_ONCE(t->woken_ns, 0);
}

/* Call with t->lock held, as the task comes on to this CPU. */
void khprof_account_switch_in(struct khprof_task *t)
{
	const struct khprof_cells cells = khprof_find_cells(t->run, t->context);

	charge_waiting(t, &cells);
	/* It was woken just before it was registered. */
	if (unlikely(is_asleep(t)))
		khprof_waits_count(t, false);
	run_here(t);
	log_switch(t, 0);
	if (unlikely(t->path_is_open))
		khprof_path_close(t);
}

/* The current task has just counted a fault, taken in @user mode or not. */
void khprof_account_fault(struct khprof_task *t, enum khprof_field field, bool user)
{
	const u64 counted = field == KHPROF_FIELD_MINOR_FAULTS ? current->min_flt :
								 current->maj_flt;
	const u32 context = khprof_context_of(READ_ONCE(t->slot->word));
	const struct khprof_cells cells = khprof_find_cells(t->run, context);
	u64 sum;

	if (counted != t->seen[SEEN(field)]) {
		t->seen[SEEN(field)]++;
		t->seen_sum++;
		khprof_charge(t, &cells, field, 1);
		note_growth(t);
	}
	/* A fault in kernel mode is followed by its system call's probe. */
	if (!user || !(t->run->layout.flags & KHPROF_RUN_IO))
		return;
	sum = fault_and_io_sum(current);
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
 * Charges what the task is in the middle of. Call with t->lock held, for the
 * current task, or under the run's mutex for one that is on no CPU.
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
	/* The wait is its last CPU's, whose second row of totals the mutex covers. */
	cells = khprof_find_cells(t->run, t->context);
	cells.totals = khprof_cpu_totals(t->run, t->cpu) + KHPROF_FIELDS;
	charge_waiting(t, &cells);
}

/* Takes a task that has just been flushed out of its stage and job. */
void khprof_account_close_word(struct khprof_task *t)
{
	/* The wait so far is the old stage's. One that is leaving for good has had none. */
	if (t->doing != KHPROF_FIELD_CPU_NS && t->since_ns != t->left_ns) {
		if (is_asleep(t))
			khprof_waits_count(t, false);
		log_switch(t, KHPROF_WAIT_UNFINISHED);
		t->left_ns = t->since_ns;
		t->slept = false;
	}
	if (t->context & KHPROF_WORD_ACTIVE)
		WRITE_ONCE(t->slot->closed_ns, t->since_ns);
	t->context = 0;
	publish_word(t);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The log needs no system-call probe: a sleeping task's saved registers say which call it is in,
 * and stay as they are until the task runs.
 */
#include <asm/syscall.h>
#include <linux/mutex.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/spinlock.h>
#include <linux/vmalloc.h>
#include <uapi/linux/audit.h>
#include <uapi/linux/futex.h>

#include "compat.h"
#include "futexes.h"
#include "ids.h"
#include "khprof_uapi.h"
#include "note.h"
#include "profiles.h"
#include "quota.h"
#include "reader.h"
#include "region.h"
#include "run.h"
#include "task.h"

#define ROWS 65536

/*
 * Sleeps that are not on the futex, even in a futex call: for a page or a kernel lock, or stopped.
 */
#define OTHER_SLEEPS (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT | __TASK_STOPPED | __TASK_TRACED)

/* What the futex word of glibc's, Rust's and most other mutexes holds while threads wait. */
#define FUTEX_CONTENDED 2
/* An address within this many bytes above the stack pointer is in the waiter's own frames. */
#define OWN_FRAMES_SIZE 512

/**
 * struct khprof_futexes - a ring of futex waits, which drops new ones when it is full
 * @creator: the run's creator, in whose pid namespace the rows give ids
 * @reading: lets in one reader, who has the rows from @tail to @head to itself
 * @lock: covers the members below
 * @head: rows ever written
 * @tail: rows ever read
 * @lost_count: see struct khprof_profile
 * @lost_ns: see struct khprof_profile
 * @rows: row n is at index n % ROWS
 */
struct khprof_futexes {
	struct khprof_reader creator;
	struct mutex reading;
	raw_spinlock_t lock;
	u64 head;
	u64 tail;
	u64 lost_count;
	u64 lost_ns;
	struct khprof_futex_report rows[ROWS];
};

size_t khprof_futexes_cost(void)
{
	return sizeof(struct khprof_futexes);
}

struct khprof_futexes *khprof_futexes_create(void)
{
	struct khprof_futexes *log = __vmalloc(sizeof(*log), KHPROF_GFP | __GFP_ZERO);

	if (log) {
		khprof_reader_init(&log->creator);
		mutex_init(&log->reading);
		raw_spin_lock_init(&log->lock);
	}
	return log;
}

/*
 * Whether a futex call with these arguments waits for a lock. The kernel is not told what a futex
 * is for, so this goes by the habits of the common libraries.
 */
bool khprof_is_lock_futex(const unsigned long *argument, struct pt_regs *regs)
{
	const u32 command = argument[1] & FUTEX_CMD_MASK, value = argument[2];

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return true;
	/* glibc joins a thread with a shared FUTEX_WAIT_BITSET, whose value can be any tid. */
	if (command != FUTEX_WAIT &&
	    (command != FUTEX_WAIT_BITSET || !(argument[1] & FUTEX_PRIVATE_FLAG)))
		return false;
	/* A robust mutex, or one of musl's, has its top bit set while threads wait. */
	if (value > FUTEX_WAITERS && value != U32_MAX)
		return true;
	/* musl's condition variables wait for FUTEX_CONTENDED too, but on the waiter's stack. */
	return value == FUTEX_CONTENDED &&
	       argument[0] - user_stack_pointer(regs) >= OWN_FRAMES_SIZE;
}

/*
 * Whether a task in restart_syscall() is resuming a futex wait. A timed wait that a stop or a
 * debugger has interrupted goes on that way, with the same arguments. The kernel's function that
 * resumes it is private, so it is recognised by what it saved in the restart block.
 */
static bool resumes_futex(const struct task_struct *task, const unsigned long *argument)
{
	const struct restart_block *saved = &task->restart_block;

	return (unsigned long)saved->futex.uaddr == argument[0] &&
	       saved->futex.val == (u32)argument[2] &&
	       (saved->futex.bitset == FUTEX_BITSET_MATCH_ANY ||
		saved->futex.bitset == (u32)argument[5]);
}

/* If @task is in a call that waits on a futex, gives its arguments in the manner of futex(2). */
static bool get_wait(struct task_struct *task, unsigned long *argument)
{
	struct pt_regs *regs = task_pt_regs(task);
	const int number = syscall_get_nr(task, regs);
	const bool native = syscall_get_arch(task) & __AUDIT_ARCH_64BIT;

	syscall_get_arguments(task, regs, argument);
	if (!native)
		argument[0] = lower_32_bits(argument[0]);
	if (number == KHPROF_NR_FUTEX_WAITV) {
		argument[0] = 0;
		argument[1] = FUTEX_WAIT;
		argument[2] = 0;
	} else if (number == KHPROF_NR_FUTEX_WAIT) {
		argument[2] = argument[1];
		argument[1] = FUTEX_WAIT;
	} else if (number == (native ? __NR_restart_syscall : KHPROF_NR_COMPAT_RESTART)) {
		if (!resumes_futex(task, argument))
			return false;
	} else if (native ? number != __NR_futex : !khprof_is_compat_futex(number)) {
		return false;
	}
	switch ((u32)argument[1] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		return true;
	default:
		return false;
	}
}

/* Sets t->for_futex for a task that is going to sleep or was found asleep. Hold t->lock. */
void khprof_futexes_note(struct khprof_task *t)
{
	unsigned long argument[6];

	t->for_futex = !(READ_ONCE(t->task->flags) & (PF_IO_WORKER | PF_EXITING)) &&
		       !(khprof_task_state(t->task) & OTHER_SLEEPS) && get_wait(t->task, argument);
}

static void append(struct khprof_futexes *log, const struct khprof_futex_report *row)
{
	raw_spin_lock(&log->lock);
	if (log->head - log->tail < ROWS) {
		log->rows[log->head++ % ROWS] = *row;
	} else {
		log->lost_count++;
		log->lost_ns += row->back_ns - row->left_ns;
	}
	raw_spin_unlock(&log->lock);
}

/* Logs the task's futex wait, up to t->since_ns. Call with t->lock held, before the task runs. */
void khprof_futexes_log(const struct khprof_task *t, u32 flags)
{
	struct khprof_futexes *log = t->run->profiles->futexes;
	const u64 waker = READ_ONCE(t->woken_ns) ? READ_ONCE(t->sleep.waker) : 0;
	struct khprof_futex_report row = {
		.left_ns = t->left_ns,
		.back_ns = t->since_ns,
		.slot = t->number,
		.row = khprof_home_of(t->run, khprof_stage_row(t->run, t->context)),
		.flags = flags,
	};
	unsigned long argument[6];

	if (!get_wait(t->task, argument))
		return;
	row.address = argument[0];
	row.value = argument[2];
	if (khprof_is_lock_futex(argument, task_pt_regs(t->task)))
		row.flags |= KHPROF_WAIT_LOCK;
	if (khprof_note_get(CAUSE, waker) == KHPROF_CAUSE_TASK && !task_sigpending(t->task)) {
		row.flags |= KHPROF_WAIT_RELEASED;
		row.waker_slot = READ_ONCE(t->waker_slot);
		row.waker_row = khprof_note_get(WAKER_ROW, waker);
	}
	khprof_ids_translate(&t->ids, &log->creator, &row.tid, &row.pid);
	append(log, &row);
}

int khprof_futexes_report(struct khprof_futexes *log, struct khprof_profile *profile)
{
	unsigned int i, count;
	int err = mutex_lock_killable(&log->reading);

	if (err)
		return err;
	raw_spin_lock_irq(&log->lock);
	count = log->head - log->tail;
	profile->lost_count = log->lost_count;
	profile->lost_ns = log->lost_ns;
	raw_spin_unlock_irq(&log->lock);

	for (i = 0; !err && i < min(count, profile->rows.count); i++)
		err = khprof_copy_row(&profile->rows, i, &log->rows[(log->tail + i) % ROWS],
				      sizeof(*log->rows));
	if (!err) {
		raw_spin_lock_irq(&log->lock);
		log->tail += i;
		raw_spin_unlock_irq(&log->lock);
	}
	mutex_unlock(&log->reading);
	profile->rows.count = count;
	return err;
}

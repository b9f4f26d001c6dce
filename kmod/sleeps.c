// SPDX-License-Identifier: GPL-2.0
/*
 * This needs no system-call probe: a sleeping task's saved registers say which call it is in. Call
 * everything here with t->lock held, for a task that is leaving its CPU or is on none.
 */
#include <asm/syscall.h>
#include <linux/fcntl.h>
#include <linux/magic.h>
#include <linux/poll.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <uapi/linux/futex.h>

#include "calls.h"
#include "compat.h"
#include "descriptors.h"
#include "futexes.h"
#include "note.h"
#include "sleeps.h"
#include "task.h"

#define OBJECT(name) khprof_note(OBJECT, KHPROF_OBJECT_##name)
#define CAUSE(name) khprof_note(CAUSE, KHPROF_CAUSE_##name)

/* What the futex of a read-write lock holds while threads wait: in glibc, and in Rust. */
#define GLIBC_RWLOCK_WAITERS 3
#define RUST_RWLOCK_WAITERS 0x7fffffff
#define GLIBC_WAIT (FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME)

/* A condition variable of glibc alternates between two futexes, which are side by side. */
#define ONE_OBJECT(address) ALIGN_DOWN(address, sizeof(u64))

/* The start of glibc's sem_t. */
struct semaphore_head {
	u32 value;
	u32 waiters;
	u32 sharing;
};

static __always_inline unsigned long argument(struct task_struct *task, unsigned int index)
{
	unsigned long arguments[6];

	syscall_get_arguments(task, task_pt_regs(task), arguments);
	return arguments[index];
}

static bool read_user(const struct khprof_task *t, void *to, unsigned long address, size_t size)
{
	return t->task == current &&
	       !copy_from_user_nofault(to, (const void __user *)address, size);
}

/* Only its memory tells a semaphore from a condition variable, which waits in the same way. */
static bool is_semaphore(const struct khprof_task *t, const unsigned long *arguments)
{
	struct semaphore_head head;

	return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET && !(u32)arguments[2] &&
	       arguments[0] == ONE_OBJECT(arguments[0]) &&
	       read_user(t, &head, arguments[0], sizeof(head)) && head.waiters &&
	       head.waiters <= U16_MAX && !(head.sharing & ~FUTEX_PRIVATE_FLAG);
}

/* Remembers a futex that may be a lock, and returns KHPROF_NOTE_LOCK if it is known to be. */
static u64 note_word(struct khprof_task *t, unsigned long address)
{
	const u32 row = khprof_home_of(t->run, khprof_stage_row(t->run, t->context));
	struct khprof_sleep *sleep = &t->sleep;

	if (sleep->word != ONE_OBJECT(address)) {
		sleep->word = ONE_OBJECT(address);
		sleep->word_ns = t->left_ns;
		sleep->word_is_lock = false;
	}
	sleep->word_row = row;
	return sleep->word_is_lock ? KHPROF_NOTE_LOCK : 0;
}

static noinline u64 note_futex(struct khprof_task *t)
{
	struct pt_regs *regs = task_pt_regs(t->task);
	unsigned long arguments[6];
	u32 value;

	syscall_get_arguments(t->task, regs, arguments);
	value = arguments[2];
	/* A mutex of glibc without a time limit uses another operation. */
	if (value == RUST_RWLOCK_WAITERS ||
	    ((u32)arguments[1] == GLIBC_WAIT && !arguments[3] &&
	     (value == GLIBC_RWLOCK_WAITERS || value == GLIBC_RWLOCK_WAITERS - 1)))
		return OBJECT(RWLOCK) | KHPROF_NOTE_LOCK;
	if (khprof_is_lock_futex(arguments, regs))
		return OBJECT(MUTEX) | KHPROF_NOTE_LOCK;
	if (is_semaphore(t, arguments))
		return OBJECT(SEMAPHORE) | note_word(t, arguments[0]);
	/* An interpreter's global lock is a condition variable with a time limit. */
	return OBJECT(FUTEX) | (arguments[3] ? note_word(t, arguments[0]) : 0);
}

static u64 note_several(const struct khprof_task *t)
{
	return t->sleep.serves ? OBJECT(SERVER_LOOP) : OBJECT(DESCRIPTORS);
}

static u64 note_poll(const struct khprof_task *t)
{
	const unsigned int count = argument(t->task, 1);
	struct pollfd only;

	if (count == 1 && read_user(t, &only, argument(t->task, 0), sizeof(only)))
		return khprof_descriptor_note(t, only.fd, false);
	return count ? note_several(t) : OBJECT(TIMER);
}

static noinline u64 note_by_call(struct khprof_task *t, enum khprof_call_kind kind)
{
	const bool uninterruptible = khprof_task_state(t->task) & TASK_UNINTERRUPTIBLE;
	const unsigned int first = argument(t->task, 0), second = argument(t->task, 1);

	switch (kind) {
	case KHPROF_CALL_DESCRIPTOR:
		return khprof_descriptor_note(t, first, true);
	case KHPROF_CALL_SYNC_FILE:
		return khprof_descriptor_note(t, first, false) | CAUSE(STORAGE);
	case KHPROF_CALL_SYNC:
		return CAUSE(STORAGE);
	case KHPROF_CALL_PATH:
		return uninterruptible ? CAUSE(STORAGE) : 0;
	case KHPROF_CALL_FCNTL:
		if (second != F_SETLKW && second != F_OFD_SETLKW)
			return 0;
		fallthrough;
	case KHPROF_CALL_FLOCK:
		return OBJECT(FILE_LOCK) | KHPROF_NOTE_LOCK;
	case KHPROF_CALL_FUTEX:
		return note_futex(t);
	case KHPROF_CALL_POLL:
		return note_poll(t);
	case KHPROF_CALL_SELECT:
		return first ? note_several(t) : OBJECT(TIMER);
	case KHPROF_CALL_EPOLL:
		return note_several(t);
	case KHPROF_CALL_ASYNC:
		return OBJECT(ASYNC_IO);
	case KHPROF_CALL_CHILD:
		return OBJECT(CHILD);
	case KHPROF_CALL_SIGNAL:
		return OBJECT(SIGNAL);
	case KHPROF_CALL_TIMER:
		return OBJECT(TIMER);
	default:
		return 0;
	}
}

/* Whatever call it is in, a task can be held up by memory, a kernel lock, a debugger or a page. */
static noinline u64 note_in_kernel(struct khprof_task *t, enum khprof_call_kind kind)
{
	const struct task_struct *task = t->task;
	const unsigned int state = khprof_task_state(task);
	u64 note = 0;

	if (khprof_in_memstall(task))
		return OBJECT(MEMORY) | CAUSE(MEMORY);
	if (t->sleep.kernel_lock)
		return OBJECT(KERNEL_LOCK) | KHPROF_NOTE_LOCK;
	if (state & (__TASK_STOPPED | __TASK_TRACED) || khprof_is_frozen(task))
		return OBJECT(STOPPED);
	/* io_uring claims to wait for I/O whatever its requests are for. */
	if (!task->in_iowait || (kind == KHPROF_CALL_ASYNC && !(state & TASK_UNINTERRUPTIBLE)))
		return task->flags & PF_IO_WORKER && state & TASK_UNINTERRUPTIBLE ?
			       CAUSE(STORAGE) :
			       note_by_call(t, kind);
	if (kind == KHPROF_CALL_DESCRIPTOR || kind == KHPROF_CALL_SYNC_FILE)
		note = khprof_descriptor_note(t, argument(t->task, 0), false);
	/* A page that a read of a pipe faults in has nothing to do with the pipe. */
	return (khprof_note_get(FILESYSTEM, note) ? note : 0) | CAUSE(STORAGE);
}

static __always_inline bool is_held_in_kernel(const struct khprof_task *t)
{
	const struct task_struct *task = t->task;

	return task->in_iowait || khprof_in_memstall(task) || khprof_is_frozen(task) ||
	       t->sleep.kernel_lock || !(khprof_task_state(task) & TASK_INTERRUPTIBLE);
}

static noinline void note_sleep(struct khprof_task *t, int number)
{
	const enum khprof_call_kind kind = khprof_call_kind(number);
	const u64 note = is_held_in_kernel(t) ? note_in_kernel(t, kind) : note_by_call(t, kind);

	if (khprof_note_get(CAUSE, note) == KHPROF_CAUSE_STORAGE ||
	    (khprof_note_get(CAUSE, note) == KHPROF_CAUSE_MEMORY && t->task->in_iowait))
		t->doing = KHPROF_FIELD_IO_WAIT_NS;
	t->sleep.note = note | khprof_note_call(number);
}

/* The task has gone to sleep. Notes what for, and sets t->doing to the field for its time. */
void khprof_sleep_begin(struct khprof_task *t)
{
	struct task_struct *task = t->task;
	const int number = khprof_call_number(task);
	const struct super_block *sb;

	/* A wait on a pipe is among the shortest, so it has a short cut. */
	if ((number == __NR_read || number == __NR_write) && !is_held_in_kernel(t) &&
	    khprof_descriptor_peek(task, argument(task, 0), &sb) && sb->s_magic == PIPEFS_MAGIC) {
		t->sleep.note = OBJECT(PIPE) | khprof_note_call(number);
		t->doing = KHPROF_FIELD_SLEEP_NS;
		return;
	}
	t->doing = KHPROF_FIELD_SLEEP_NS;
	note_sleep(t, number);
}

static unsigned long identify_call(const struct khprof_task *t)
{
	const unsigned long first = argument(t->task, 0);
	const unsigned int call = khprof_note_get(CALL, t->sleep.note);

	return (call == __NR_futex + 1 ? ONE_OBJECT(first) : first) * (khprof_note_max(CALL) + 1) +
	       call;
}

/* A task that has worked for longer than it last slept is not just trying again. */
static bool is_retry(const struct khprof_task *t)
{
	const struct khprof_sleep *sleep = &t->sleep;

	return sleep->retry_ns && sleep->retry == identify_call(t) &&
	       t->left_ns + sleep->nap_began_ns <= 2 * sleep->nap_ended_ns;
}

/*
 * Something other than a task of the run has ended the sleep. Call before its time is charged,
 * since only the waker shows whether asynchronous I/O was for storage.
 */
void khprof_sleep_end_from_outside(struct khprof_task *t)
{
	struct khprof_sleep *sleep = &t->sleep;
	const enum khprof_cause cause = khprof_note_get(CAUSE, READ_ONCE(sleep->waker));
	const enum khprof_object object = khprof_note_get(OBJECT, sleep->note);
	const struct task_io_accounting *io = &t->task->ioac;

	if (khprof_note_get(CAUSE, sleep->note))
		return;
	if (cause == KHPROF_CAUSE_TIMER) {
		if (!is_retry(t))
			sleep->retry_ns = object == KHPROF_OBJECT_TIMER ? 0 : t->left_ns;
		sleep->retry = identify_call(t);
		sleep->nap_began_ns = t->left_ns;
		sleep->nap_ended_ns = READ_ONCE(t->woken_ns);
		sleep->naps = min(sleep->naps + 1, 2);
		return;
	}
	if (sleep->retry_ns && sleep->retry == identify_call(t))
		sleep->retry_ns = 0;
	if (object == KHPROF_OBJECT_TCP || object == KHPROF_OBJECT_UDP) {
		sleep->note |= CAUSE(NETWORK);
	} else if (object == KHPROF_OBJECT_ASYNC_IO && (io->read_bytes || io->write_bytes) &&
		   (cause == KHPROF_CAUSE_INTERRUPT || cause == KHPROF_CAUSE_KERNEL) &&
		   t->since_ns == t->left_ns) {
		/* If a snapshot has charged a part of it as sleep, all of it stays sleep. */
		sleep->note |= CAUSE(STORAGE);
		t->doing = KHPROF_FIELD_IO_WAIT_NS;
	}
}

/* Tells a server's event loop from a client's. That is too slow to do at each sleep. */
void khprof_sleep_look_for_server(struct khprof_task *t)
{
	if (khprof_note_get(OBJECT, t->sleep.note) != KHPROF_OBJECT_DESCRIPTORS ||
	    t->sleep.searched_at == (u32)t->left_ns)
		return;
	t->sleep.searched_at = t->left_ns;
	if (!khprof_descriptors_listen(t->task))
		return;
	t->sleep.serves = true;
	t->sleep.note = khprof_note_with_object(t->sleep.note, KHPROF_OBJECT_SERVER_LOOP);
}

/*
 * A task of the run is ending the sleep. Returns when the wait began: a call that timed out, and
 * was made again, was a part of the same wait.
 */
u64 khprof_sleep_began_ns(struct khprof_task *t)
{
	const u64 retry_ns = t->sleep.retry_ns;

	t->sleep.naps = 0;
	if (!is_retry(t))
		return t->left_ns;
	t->sleep.retry_ns = 0;
	return retry_ns;
}

/*
 * Since when @waker, the current task, has had work left while another waited from @began_ns. A task
 * that naps over and over, and was in its last nap by then, may only have been told to stop.
 */
u64 khprof_sleep_kept_since(const struct khprof_task *waker, u64 began_ns)
{
	const struct khprof_sleep *sleep = &waker->sleep;

	return sleep->naps > 1 && sleep->nap_began_ns < began_ns ?
		       max(began_ns, sleep->nap_ended_ns) :
		       began_ns;
}

/*
 * A semaphore or a condition variable is a lock if threads pass it on: @waker, the current task,
 * waited there itself, in the same stage, and now lets one other in. Returns whether that is news.
 */
bool khprof_sleep_finds_lock(struct khprof_task *t, const struct khprof_task *waker)
{
	struct khprof_sleep *sleep = &t->sleep;

	if (!sleep->word || sleep->word_is_lock || sleep->word != waker->sleep.word ||
	    sleep->word_row != waker->sleep.word_row ||
	    khprof_note_get(CALL, sleep->note) != __NR_futex + 1 ||
	    ONE_OBJECT(argument(t->task, 0)) != sleep->word ||
	    khprof_call_number(current) != __NR_futex || (u32)argument(current, 2) != 1)
		return false;
	sleep->word_is_lock = true;
	sleep->note |= KHPROF_NOTE_LOCK;
	return true;
}

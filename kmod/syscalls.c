// SPDX-License-Identifier: GPL-2.0
#include <asm/syscall.h>
#include <linux/hash.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <uapi/linux/audit.h>

#include "clock.h"
#include "khprof_uapi.h"
#include "profiles.h"
#include "quota.h"
#include "reader.h"
#include "run.h"
#include "syscalls.h"
#include "task.h"

#define ROW_BITS 11
#define ROWS (1U << ROW_BITS)
#define MAX_PROBES 32

/*
 * A key names one row of the profile. U is KEY_USED, and C is KEY_COMPAT.
 *
 *     63  62  61     42 41        32 31                 0
 *   +---+---+----------+------------+--------------------+
 *   | U | C |    0     | stage row  | system-call number |
 *   +---+---+----------+------------+--------------------+
 */
#define KEY_STAGE_SHIFT 32
#define KEY_COMPAT BIT_ULL(62)
#define KEY_USED BIT_ULL(63)
/* Stands for a key while a new task has yet to return from the call that created it. */
#define NEWBORN 1

/*
 * The calls of one key, which is set once by compare-and-swap. Each adds to @untimed or a bucket.
 */
struct row {
	u64 key;
	atomic64_t untimed;
	atomic64_t errors;
	atomic64_t total_ns;
	atomic64_t negated_min_ns; /* from S64_MAX, so that zero means none */
	atomic64_t max_ns;
	atomic64_t buckets[KHPROF_SYSCALL_BUCKETS];
} ____cacheline_aligned;

/* The call that a task is in, if @key has KEY_USED. Only that task touches it. */
struct call {
	u64 key;
	u64 entered_ns;
} ____cacheline_aligned;

/**
 * struct khprof_syscalls - a run's system calls
 * @has_execed: a task of the run has run a program. In a wrapped run, earlier calls are the
 *	wrapper's and not the command's.
 * @rows: a hash table. The last has no key, and takes what does not fit.
 * @calls: the call that each task is in, by slot
 */
struct khprof_syscalls {
	bool has_execed;
	struct row rows[ROWS + 1];
	struct call calls[];
};

size_t khprof_syscalls_cost(const struct khprof_layout *layout)
{
	return sizeof(struct khprof_syscalls) + layout->slots.count * sizeof(struct call);
}

struct khprof_syscalls *khprof_syscalls_create(const struct khprof_layout *layout)
{
	return __vmalloc(khprof_syscalls_cost(layout), KHPROF_GFP | __GFP_ZERO);
}

static struct call *call_of(const struct khprof_task *t)
{
	return &t->run->profiles->syscalls->calls[t->number];
}

/* Call before any probe can find the slot. */
void khprof_syscalls_begin(const struct khprof_task *t, bool newborn)
{
	call_of(t)->key = newborn ? NEWBORN : 0;
}

void khprof_syscalls_exec(struct khprof_run *run)
{
	WRITE_ONCE(run->profiles->syscalls->has_execed, true);
}

/* The ABI is the call's, not the task's: 64-bit code can make 32-bit calls. */
static u64 key_of(const struct khprof_task *t, u32 number)
{
	return KEY_USED | (syscall_get_arch(current) & __AUDIT_ARCH_64BIT ? 0 : KEY_COMPAT) |
	       (u64)khprof_account_stage(t) << KEY_STAGE_SHIFT | number;
}

/* The key is taken now, since an exec or a return from a signal changes all its parts. */
void khprof_syscalls_enter(const struct khprof_task *t, int number)
{
	struct call *call = call_of(t);

	call->key = key_of(t, number);
	call->entered_ns = khprof_now(t->run);
}

static struct row *find_row(struct khprof_syscalls *table, u64 key)
{
	const u32 first = hash_64(key, ROW_BITS);
	unsigned int i;

	for (i = 0; i < MAX_PROBES; i++) {
		struct row *row = &table->rows[(first + i) % ROWS];
		const u64 seen = READ_ONCE(row->key) ?: cmpxchg(&row->key, 0, key);

		if (!seen || seen == key)
			return row;
	}
	return &table->rows[ROWS];
}

static void raise_to(atomic64_t *highest, s64 value)
{
	s64 seen = atomic64_read(highest);

	while (seen < value && !atomic64_try_cmpxchg(highest, &seen, value))
		cpu_relax();
}

static void add_latency(struct row *row, s64 ns)
{
	raise_to(&row->negated_min_ns, S64_MAX - ns);
	raise_to(&row->max_ns, ns);
	atomic64_add(ns, &row->total_ns);
	/* Pairs with describe(): a call in a bucket is also in the minimum, maximum and total. */
	smp_mb__after_atomic();
	atomic64_inc(&row->buckets[min(fls64(ns | 1), KHPROF_SYSCALL_BUCKETS) - 1]);
}

/*
 * Whether SIGKILL, or the end of another thread, has cut the current call short. The kernel turns
 * any other fatal signal into a SIGKILL for every thread, but the call of the thread that it was
 * meant for has a result: a write that raised SIGPIPE has failed.
 */
static bool is_cut_short(void)
{
	int fatal;

	if (likely(!fatal_signal_pending(current)))
		return false;
	fatal = READ_ONCE(current->signal->group_exit_code) & 0x7f;
	if (!fatal || fatal == SIGKILL || !valid_signal(fatal))
		return true;
	if (sigismember(&current->pending.signal, fatal))
		return false;
	return !thread_group_leader(current) ||
	       !sigismember(&current->signal->shared_pending.signal, fatal);
}

/* Call with interrupts off, like khprof_syscalls_enter(). */
void khprof_syscalls_exit(const struct khprof_task *t, struct pt_regs *regs)
{
	struct khprof_syscalls *table = t->run->profiles->syscalls;
	const int number = syscall_get_nr(current, regs);
	struct call *call = call_of(t);
	const u64 key = call->key;
	struct row *row;

	call->key = 0;
	if (is_cut_short() || (t->run->wrapped && !READ_ONCE(table->has_execed)))
		return;
	if (key & KEY_USED) {
		row = find_row(table, key);
		/* Clocks of different CPUs may disagree a little. */
		add_latency(row, max_t(s64, khprof_now(t->run) - call->entered_ns, 0));
	} else {
		if (number < 0 || (key == NEWBORN && !syscall_get_return_value(current, regs)))
			return;
		/* The call began before the run, or seccomp refused it ahead of the entry probe. */
		row = find_row(table, key_of(t, number));
		atomic64_inc(&row->untimed);
	}
	if (syscall_get_error(current, regs)) {
		/* Pairs with describe(): an error is of a call that has been counted. */
		smp_mb__before_atomic();
		atomic64_inc(&row->errors);
	}
}

static bool describe(const struct row *row, bool overflow, struct khprof_syscall_report *to)
{
	const u64 key = READ_ONCE(row->key);
	u64 timed = 0;
	unsigned int i;

	if (!key && !overflow)
		return false;
	to->number = lower_32_bits(key);
	to->row = key ? key >> KEY_STAGE_SHIFT & KHPROF_WORD_ROW_MASK : KHPROF_ROW_UNATTRIBUTED;
	to->flags = (key & KEY_COMPAT ? KHPROF_SYSCALL_COMPAT : 0) |
		    (overflow ? KHPROF_SYSCALL_OVERFLOW : 0);
	to->errors = atomic64_read_acquire(&row->errors);
	for (i = 0; i < KHPROF_SYSCALL_BUCKETS; i++) {
		to->buckets[i] = atomic64_read_acquire(&row->buckets[i]);
		timed += to->buckets[i];
	}
	to->count = timed + atomic64_read(&row->untimed);
	to->total_ns = atomic64_read(&row->total_ns);
	to->min_ns = timed ? S64_MAX - atomic64_read(&row->negated_min_ns) : 0;
	to->max_ns = atomic64_read(&row->max_ns);
	return to->count;
}

int khprof_syscalls_report(const struct khprof_syscalls *table, struct khprof_profile *profile)
{
	struct khprof_syscall_report report;
	unsigned int i, count = 0;
	int err = 0;

	for (i = 0; !err && i <= ROWS; i++) {
		if (describe(&table->rows[i], i == ROWS, &report))
			err = khprof_copy_row(&profile->rows, count++, &report, sizeof(report));
	}
	profile->rows.count = count;
	return err;
}

// SPDX-License-Identifier: MIT
#include "capture/stock/accounts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/snapshot/builder.h"

/* The mean time between two moments, until there are too many. */
#define FIRST_PERIOD_NS 250000
#define MOST_WAIT_ROWS 4096
#define WAIT_KEY_SIZE offsetof(struct wait_sum, count)
/*
 * The scheduler's shortest slice. An idle CPU wakes sooner than that, and a thread that is being
 * woken as it goes to sleep has left its CPU by then.
 */
#define SLICE_NS 700000

static hashval_t hash_wait(const void *wait)
{
	return hash_bytes(wait, WAIT_KEY_SIZE);
}

static int same_wait(const void *a, const void *b)
{
	return !memcmp(a, b, WAIT_KEY_SIZE);
}

void accounts_init(struct accounts *accounts, struct family *family, struct moments *moments)
{
	accounts->family = family;
	accounts->moments = moments;
	accounts->waits = hash_table_new(hash_wait, same_wait, free);
}

void accounts_free(struct accounts *accounts)
{
	htab_delete(accounts->waits);
	free(accounts->busy_until_ns.row);
}

static bool is_lost(const struct accounts *accounts, const struct member_thread *thread)
{
	return thread->since_ns < accounts->lost_until_ns;
}

static void take_moments(struct accounts *accounts, uint64_t time_ns)
{
	struct family *family = accounts->family;

	while (accounts->next_moment_ns && accounts->next_moment_ns <= time_ns) {
		const uint64_t now_ns = accounts->next_moment_ns;
		uint64_t period_ns;

		moments_add(accounts->moments, family, now_ns);
		for_each_row(each, family->live) {
			struct member_thread *thread = *each;

			if (!is_lost(accounts, thread))
				moments_note(accounts->moments, thread,
					     family_spot_at(family, thread, now_ns));
		}
		/* At random, so as not to keep step with a loop. */
		period_ns = FIRST_PERIOD_NS * accounts->moments->stride;
		accounts->next_moment_ns += period_ns / 2 +
					    (uint64_t)(drand48() * (double)period_ns);
	}
}

static uint32_t path_at(struct accounts *accounts, struct member_thread *thread, uint64_t time_ns)
{
	family_spot_at(accounts->family, thread, time_ns);
	return thread->path_row;
}

#define charge(accounts, thread, row, figure, amount)              \
	do {                                                       \
		(thread)->kernel.figure += (amount);               \
		(accounts)->totals.figure += (amount);             \
		(accounts)->stages[row].kernel.figure += (amount); \
	} while (0)

/* What the thread did is not known, so none of its time in any stage may count as on a CPU. */
static void charge_loss(struct accounts *accounts, struct member_thread *thread, uint64_t until_ns)
{
	uint64_t from_ns = MAX(thread->since_ns, thread->loss_charged_ns);

	while (from_ns < until_ns) {
		const struct khprof_logged_stage stage =
			khprof_stage_log_find(accounts->family->log, thread->tid, from_ns);
		const uint64_t ns = MIN(stage.until_ns, until_ns) - from_ns;

		accounts->stages[stage.row].off_cpu_ns += ns;
		accounts->lost_ns += ns;
		from_ns += ns;
	}
	thread->loss_charged_ns = from_ns;
}

void accounts_settle(struct accounts *accounts, uint64_t time_ns)
{
	take_moments(accounts, time_ns);
	accounts->settled_ns = time_ns;
	if (!accounts->lost_until_ns)
		return;
	for_each_row(thread, accounts->family->live) {
		if (is_lost(accounts, *thread))
			charge_loss(accounts, *thread, time_ns);
	}
}

static void count_wait(struct accounts *accounts, struct wait_sum key, uint64_t wait_ns)
{
	const bool is_full = htab_elements(accounts->waits) >= MOST_WAIT_ROWS;
	void **slot = htab_find_slot(accounts->waits, &key, is_full ? NO_INSERT : INSERT);
	struct wait_sum *sum;

	if (!slot) {
		accounts->unlisted_waits++;
		return;
	}
	if (!*slot)
		*slot = memcpy(allocated(malloc(sizeof(key))), &key, sizeof(key));
	sum = *slot;
	sum->count++;
	sum->wait_ns += wait_ns;
}

/* What a look saw of the sleep that ends at @until_ns. The look may have been at another. */
static struct sight sight_of_sleep(const struct member_thread *thread, uint64_t until_ns)
{
	return thread->sighted_ns >= thread->left_ns && thread->sighted_ns <= until_ns ?
		       thread->sight :
		       (struct sight){ NULL };
}

static void close_sleep(struct accounts *accounts, struct member_thread *thread, struct spot *spot,
			uint64_t until_ns)
{
	const struct sight sight = sight_of_sleep(thread, until_ns);
	const enum khprof_cause cause = cause_of_sleep(&thread->waker, &sight);
	struct past *past = thread->past;

	if (sight.seen)
		spot_note_sight(spot, &sight, thread->waker.cause == KHPROF_CAUSE_TASK);
	count_wait(accounts,
		   (struct wait_sum){ spot, cause == KHPROF_CAUSE_TASK ? thread->waker.spot : NULL,
				      sight, cause },
		   until_ns - thread->since_ns);
	if (past->stay)
		past->stay->sight = sight;
	past->naps = thread->waker.cause == KHPROF_CAUSE_TASK ? 0 : past->naps + 1;
	past->nap_began_ns = thread->left_ns;
	past->nap_ended_ns = until_ns;
}

/* Charges the thread's time since its last change, and has it begin something else. */
static void change(struct accounts *accounts, struct member_thread *thread, enum doing doing,
		   uint64_t time_ns)
{
	const uint64_t now_ns = MAX(time_ns, thread->since_ns), ns = now_ns - thread->since_ns;
	struct spot *spot;

	if (is_lost(accounts, thread)) {
		charge_loss(accounts, thread, now_ns);
	} else if (thread->doing == DOING_RUNNING) {
		thread->kernel.cpu_ns += ns;
		accounts->totals.cpu_ns += ns;
	} else {
		spot = family_spot_at(accounts->family, thread, now_ns);
		accounts->stages[thread->path_row].off_cpu_ns += ns;
		if (thread->doing == DOING_BLOCKED) {
			charge(accounts, thread, thread->path_row, blocked_ns, ns);
			close_sleep(accounts, thread, spot, now_ns);
		} else if (accounts->family->source == KHPROF_SOURCE_TRACEPOINTS) {
			charge(accounts, thread, thread->path_row, runqueue_ns, ns);
		}
		if (thread->doing == DOING_PREEMPTED)
			charge(accounts, thread, thread->path_row, preempted_ns, ns);
	}
	past_end_stay(thread);
	thread_begin(thread, doing, now_ns);
}

/* The thread's event contradicts its last one, so a record between them is missing. */
static void doubt(struct accounts *accounts, struct member_thread *thread, uint64_t time_ns)
{
	const uint64_t lost_until_ns = accounts->lost_until_ns;

	accounts->lost_until_ns = NEVER;
	change(accounts, thread, thread->doing, time_ns);
	accounts->lost_until_ns = lost_until_ns;
}

static uint64_t *busy_until(struct accounts *accounts, uint32_t cpu)
{
	while (accounts->busy_until_ns.count <= cpu)
		APPEND(accounts->busy_until_ns, 0);
	return &accounts->busy_until_ns.row[cpu];
}

static void take_arrival(struct accounts *accounts, struct member_thread *thread,
			 const struct task_event *event)
{
	const struct waker *waker = &thread->waker;

	if (thread->doing == DOING_RUNNING)
		doubt(accounts, thread, event->time_ns);
	/* The wake-up came as the thread was leaving its CPU. */
	if (thread->doing == DOING_BLOCKED && waker->cause &&
	    waker->time_ns + SLICE_NS > thread->left_ns)
		change(accounts, thread, DOING_WOKEN, thread->left_ns);
	else if (thread->doing == DOING_BLOCKED)
		thread->waker = (struct waker){ KHPROF_CAUSE_UNKNOWN };
	if (thread->doing == DOING_WOKEN && thread->past->stay)
		thread->past->stay->is_wake_up = event->time_ns < thread->since_ns + SLICE_NS &&
						 *busy_until(accounts, event->cpu) <
							 thread->since_ns;
	change(accounts, thread, DOING_RUNNING, event->time_ns);
	thread->waker.cause = KHPROF_CAUSE_UNKNOWN;
	thread->has_sent = false;
}

static void take_departure(struct accounts *accounts, struct member_thread *thread,
			   const struct task_event *event)
{
	const uint32_t row = path_at(accounts, thread, event->time_ns);

	if (thread->doing != DOING_RUNNING)
		doubt(accounts, thread, event->time_ns);
	*busy_until(accounts, event->cpu) = event->time_ns;
	if (event->kind == EVENT_PREEMPTED) {
		charge(accounts, thread, row, involuntary_switches, 1);
		change(accounts, thread, DOING_PREEMPTED, event->time_ns);
	} else {
		charge(accounts, thread, row, voluntary_switches, 1);
		change(accounts, thread, DOING_BLOCKED, event->time_ns);
		thread->left_ns = thread->since_ns;
	}
}

static void take_packet(const struct family *family, const struct task_event *event)
{
	struct member_thread *sender = family_find(family, event->tid);

	if (sender && event->context == IN_KERNEL)
		sender->has_sent = true;
}

/* The thread of the family that is doing the waking, or NULL. */
static struct member_thread *member_waking(const struct family *family,
					   const struct task_event *event)
{
	struct member_thread *waker = family_find(family, event->tid);

	/* A thread wakes its parent just after its last event. Later its id may be another's. */
	if (waker && waker->doing == DOING_NOTHING && event->time_ns > waker->end_ns + SECOND_NS)
		return NULL;
	if (!waker || event->context == IN_KERNEL)
		return waker;
	/* A packet to this machine is delivered by a soft interrupt, inside the call that sent it. */
	return event->context == IN_SOFT_INTERRUPT && waker->has_sent ? waker : NULL;
}

static void take_wake_up(struct accounts *accounts, const struct task_event *event)
{
	struct family *family = accounts->family;
	struct member_thread *thread = family_find(family, event->other_tid), *waker;
	struct sight sight;

	if (!thread || (thread->doing != DOING_BLOCKED && thread->doing != DOING_RUNNING))
		return;
	waker = member_waking(family, event);
	thread->waker = (struct waker){ event->context == IN_KERNEL ? KHPROF_CAUSE_OTHER_TASK :
								      KHPROF_CAUSE_INTERRUPT,
					event->context == IN_SOFT_INTERRUPT,
					.time_ns = event->time_ns };
	if (waker) {
		thread->waker.cause = KHPROF_CAUSE_TASK;
		thread->waker.spot = family_spot_at(family, waker, event->time_ns);
	}
	if (thread->doing == DOING_RUNNING)
		return;
	sight = sight_of_sleep(thread, event->time_ns);
	if (waker && thread->futex && thread->futex == waker->futex &&
	    waker->process == thread->process && thread->waker.spot->row == thread->spot->row)
		thread->process->lock_futex = thread->futex;
	sight = *spot_presume(thread->spot, &sight, true);
	if (waker && !sight.cause) {
		past_follow(accounts->moments, thread, waker, sight.lock);
		if (waker->process != thread->process)
			thread->process->row.waker_number = waker->process->row.number;
	}
	change(accounts, thread, DOING_WOKEN, event->time_ns);
}

/* A tick in the kernel was in a fault if the thread's next fault is at the same instruction. */
static void settle_tick(struct member_thread *thread, uint64_t fault_address)
{
	if (thread->ticked && fault_address == thread->tick_address)
		thread->ticked->ticks.fault++;
	else if (thread->ticked)
		thread->ticked->ticks.syscall++;
	thread->ticked = NULL;
}

static void take_tick(struct accounts *accounts, struct member_thread *thread,
		      const struct task_event *event)
{
	struct spot *spot = family_spot_at(accounts->family, thread, event->time_ns);

	settle_tick(thread, 0);
	if (event->context == IN_USER_CODE) {
		spot->ticks.user++;
		thread->has_sent = false;
	} else {
		thread->ticked = spot;
		thread->tick_address = event->address;
	}
}

static void take_fault(struct accounts *accounts, struct member_thread *thread,
		       const struct task_event *event)
{
	const uint32_t row = path_at(accounts, thread, event->time_ns);

	settle_tick(thread, event->address);
	if (event->kind == EVENT_MINOR_FAULT)
		charge(accounts, thread, row, minor_faults, 1);
	else
		charge(accounts, thread, row, major_faults, 1);
}

static void finish(struct accounts *accounts, struct member_thread *thread, uint64_t time_ns)
{
	if (thread->doing == DOING_BLOCKED)
		thread->waker = (struct waker){ KHPROF_CAUSE_UNKNOWN };
	settle_tick(thread, 0);
	change(accounts, thread, thread->doing, time_ns);
	if (!thread->has_spans)
		accounts->unstaged_cpu_ns += thread->kernel.cpu_ns;
}

static void take_exit(struct accounts *accounts, struct member_thread *thread, uint64_t time_ns)
{
	if (thread->doing != DOING_RUNNING)
		doubt(accounts, thread, time_ns);
	finish(accounts, thread, time_ns);
	khprof_stage_log_restart(accounts->family->log, thread->tid, time_ns);
	process_note_parent(thread->process);
	family_exit(accounts->family, thread, time_ns);
}

static struct member_thread *add_thread(struct accounts *accounts, const struct task_event *event,
					const struct member_thread *parent)
{
	struct member_thread *thread = family_add(accounts->family, event->pid, event->tid, parent,
						  event->time_ns);

	past_begin(thread, parent);
	if (event->kind == EVENT_BORN || event->kind == EVENT_RUNS)
		thread_begin(thread, DOING_PREEMPTED, event->time_ns);
	if (!accounts->next_moment_ns)
		accounts->next_moment_ns = event->time_ns;
	return thread;
}

/* A thread that is not its process's first takes that one's id at an exec, with no exit. */
static void take_exec(struct accounts *accounts, struct member_thread *thread,
		      const struct task_event *event)
{
	struct family *family = accounts->family;

	for (size_t i = family->live.count; thread->process->live_threads > 1 && i--;) {
		struct member_thread *other = family->live.row[i];

		if (other->process == thread->process && other != thread)
			take_exit(accounts, other, other->since_ns);
	}
	memcpy(thread->process->name, event->name, sizeof(event->name));
	khprof_stage_log_restart(family->log, thread->tid, event->time_ns);
}

static void take_birth(struct accounts *accounts, const struct task_event *event)
{
	struct family *family = accounts->family;
	struct member_thread *earlier = family_find(family, event->tid);

	if (earlier && earlier->doing != DOING_NOTHING)
		take_exit(accounts, earlier, earlier->since_ns);
	add_thread(accounts, event, family_find(family, event->other_tid));
	khprof_stage_log_restart(family->log, event->tid, event->time_ns);
}

static void take_own_event(struct accounts *accounts, const struct task_event *event)
{
	struct member_thread *thread = family_find(accounts->family, event->tid);

	if (!thread || thread->doing == DOING_NOTHING)
		thread = add_thread(accounts, event, NULL);
	switch (event->kind) {
	case EVENT_RUNS:
		take_arrival(accounts, thread, event);
		break;
	case EVENT_PREEMPTED:
	case EVENT_BLOCKS:
		take_departure(accounts, thread, event);
		break;
	case EVENT_EXECS:
		take_exec(accounts, thread, event);
		/* fallthrough */
	case EVENT_RENAMED:
		memcpy(thread->name, event->name, sizeof(thread->name));
		break;
	case EVENT_EXITS:
		take_exit(accounts, thread, event->time_ns);
		break;
	case EVENT_TICK:
		take_tick(accounts, thread, event);
		break;
	default:
		take_fault(accounts, thread, event);
	}
}

/* Nothing was lost before the accounts were last settled, so that time is charged as usual. */
static void take_loss(struct accounts *accounts, uint64_t until_ns)
{
	for_each_row(each, accounts->family->live) {
		struct member_thread *thread = *each;

		if (!is_lost(accounts, thread) && thread->since_ns < accounts->settled_ns)
			change(accounts, thread, thread->doing, accounts->settled_ns);
	}
	accounts->lost_until_ns = MAX(accounts->lost_until_ns, until_ns);
}

void accounts_take(struct accounts *accounts, const struct task_event *event)
{
	take_moments(accounts, event->time_ns);
	if (event->kind == EVENT_LOSS)
		take_loss(accounts, event->until_ns);
	else if (event->kind == EVENT_WAKES)
		take_wake_up(accounts, event);
	else if (event->kind == EVENT_SENDS)
		take_packet(accounts->family, event);
	else if (event->kind == EVENT_BORN)
		take_birth(accounts, event);
	else if (event->tid > 0)
		take_own_event(accounts, event);
}

void accounts_end(struct accounts *accounts, uint64_t time_ns)
{
	take_moments(accounts, time_ns);
	for_each_row(thread, accounts->family->live)
		finish(accounts, *thread, time_ns);
}

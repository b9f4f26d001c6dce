// SPDX-License-Identifier: GPL-2.0
/*
 * A task that waits for another goes on at that one's virtual time, or at its own if that is later.
 * So whatever passes through the kernel comes out right without any pause. The pauses keep the
 * tasks' virtual times together, for what passes through memory.
 */
#include <linux/ctype.h>

#include "account.h"
#include "clock.h"
#include "names.h"
#include "note.h"
#include "paces.h"
#include "waits.h"

/* A shorter pause would be mostly the cost of making it. */
#define MIN_PAUSE_NS (100 * NSEC_PER_USEC)
/* A task that never leaves a stage which takes no time would otherwise stop all others for good. */
#define MOST_PERCENT_DUE 90

static s64 share_of(const struct khprof_trial *trial, u64 time_ns)
{
	return (s64)(time_ns * trial->request.percent) / 100;
}

static s64 raise_to(atomic64_t *highest, s64 value)
{
	s64 seen = atomic64_read(highest);

	while (seen < value && !atomic64_try_cmpxchg(highest, &seen, value))
		;
	return max(seen, value);
}

static u64 age_at(const struct khprof_trial *trial, u64 now)
{
	return max(now, trial->start_ns) - trial->start_ns;
}

/* What every task should have paid by @now. */
u64 khprof_paces_due(struct khprof_trial *trial, u64 now)
{
	const s64 lead = READ_ONCE(trial->lead_ns);
	const u64 age = age_at(trial, now);
	const s64 due = raise_to(&trial->due_ns, lead == S64_MIN ? 0 : lead + share_of(trial, age));

	return min_t(u64, due, age / 100 * MOST_PERCENT_DUE);
}

/* How long the task should pause now. Its pace must be up to date. */
u64 khprof_pace_owed(const struct khprof_pace *pace)
{
	struct khprof_trial *trial = pace->trial;
	const s64 owed = khprof_paces_due(trial, pace->counted_ns) - pace->paid_ns;
	const u64 limit_ns = trial->request.limit_ns;

	if (owed < MIN_PAUSE_NS || (limit_ns && age_at(trial, pace->counted_ns) > limit_ns))
		return 0;
	return owed;
}

static bool same_but_for_digits(const char *a, const char *b)
{
	for (;; a++, b++) {
		while (isdigit(*a))
			a++;
		while (isdigit(*b))
			b++;
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static bool is_chosen(const struct khprof_trial *trial, const struct khprof_task *t)
{
	const struct khprof_actor *chosen = &trial->request.actor;
	const struct khprof_actor *actor = &t->run->names->actors[READ_ONCE(t->actor)];

	return (!chosen->program[0] || !strcmp(chosen->program, actor->program)) &&
	       (!chosen->thread[0] || same_but_for_digits(chosen->thread, actor->thread));
}

static bool is_in_stage(const struct khprof_trial *trial, const struct khprof_task *t, u64 word)
{
	const u32 row = khprof_stage_row(t->run, word);

	return (trial->request.row == (row | KHPROF_ONE_ROW) ||
		trial->request.row == khprof_home_of(t->run, row)) &&
	       is_chosen(trial, t);
}

/* The time from @word's mark to @now, if that is in the stage. */
static u64 open_time(const struct khprof_trial *trial, const struct khprof_task *t, u64 word,
		     u64 now)
{
	const u64 mark = word & ~(u64)KHPROF_WORD_CONTEXT_MASK;
	const s64 open = (s64)(((now + t->run->paused_ns) << KHPROF_WORD_MARK_SHIFT) - mark) >>
			 KHPROF_WORD_MARK_SHIFT;

	return open > 0 && is_in_stage(trial, t, word) ? open : 0;
}

/* The running thread's CPU time in the stage: what it has added up, and the time since its mark. */
static u64 stage_time(const struct khprof_trial *trial, const struct khprof_task *t, u64 now)
{
	return READ_ONCE(khprof_pacing_of(t)->stage_ns) +
	       open_time(trial, t, READ_ONCE(t->slot->word), now);
}

static struct khprof_trial_cpu *this_cpu_of(struct khprof_trial *trial)
{
	return &trial->cpus[smp_processor_id()];
}

static void add_own_time(struct khprof_pace *pace, u64 time_ns)
{
	struct khprof_trial *trial = pace->trial;
	const s64 share = share_of(trial, time_ns);

	khprof_add_own(this_cpu_of(trial)->stage_ns, time_ns);
	pace->paid_ns += share;
	if (share > 0)
		raise_to(&trial->due_ns, pace->paid_ns);
}

static void add_pause(struct khprof_pace *pace, u64 time_ns)
{
	khprof_add_own(this_cpu_of(pace->trial)->paused_ns, time_ns);
	pace->paid_ns += time_ns;
}

/* When the thread began a pause at a change of stage, or 0. A new program knows of no such pause. */
static u64 pausing_since(const struct khprof_task *t)
{
	return READ_ONCE(t->slot->word) & KHPROF_WORD_ACTIVE ?
		       READ_ONCE(khprof_pacing_of(t)->pausing_ns) :
		       0;
}

bool khprof_pace_is_pausing(const struct khprof_pace *pace, const struct khprof_task *t)
{
	return pace->pausing || pausing_since(t);
}

/* Tells the thread where it stands. It must be on this CPU. */
static void publish(const struct khprof_pace *pace, const struct khprof_task *t)
{
	const struct khprof_trial *trial = pace->trial;
	struct khprof_pacing *pacing = khprof_pacing_of(t);

	WRITE_ONCE(pacing->number, trial->number);
	WRITE_ONCE(pacing->row, is_chosen(trial, t) ? trial->request.row : KHPROF_NO_STAGE);
	WRITE_ONCE(pacing->percent, trial->request.percent);
	WRITE_ONCE(pacing->unprobed, t->unprobed);
	WRITE_ONCE(pacing->owed_ns, khprof_pace_owed(pace));
	WRITE_ONCE(pacing->credit_ns, pace->paid_ns - share_of(trial, pace->seen_ns));
	WRITE_ONCE(t->slot->word, READ_ONCE(t->slot->word) | KHPROF_WORD_NOTIFY);
}

/* A task that has not been seen yet has been doing the same since @since_ns, and has paid nothing. */
static struct khprof_pace *find_pace(struct khprof_trial *trial, const struct khprof_task *t,
				     u64 since_ns)
{
	struct khprof_pace *pace = &trial->paces[t->number];

	if (!pace->trial) {
		pace->trial = trial;
		pace->counted_ns = max(since_ns, trial->start_ns);
		pace->seen_ns = stage_time(trial, t, pace->counted_ns);
		pace->in_stage = is_in_stage(trial, t, t->context);
		pace->asleep = t->slept;
	}
	return pace;
}

/* Brings the pace of the current task up to now. */
struct khprof_pace *khprof_pace_update(struct khprof_trial *trial, const struct khprof_task *t)
{
	u64 now = khprof_now(t->run), since, paused, seen;
	struct khprof_pace *pace = find_pace(trial, t, now);

	now = max(now, pace->counted_ns);
	since = pace->pausing ? pace->counted_ns : pausing_since(t) ?: now;
	paused = now - clamp(since, pace->counted_ns, now);
	seen = stage_time(trial, t, now);
	add_pause(pace, paused);
	/* The program wrote the figures, and a flush moves the mark, so they can be anything. */
	add_own_time(pace, clamp_t(s64, seen - pace->seen_ns, 0, now - pace->counted_ns - paused));
	pace->seen_ns = seen;
	pace->counted_ns = now;
	publish(pace, t);
	return pace;
}

/*
 * khprof_pace_update() for a task that has been interrupted, perhaps within an edge. The flush moves
 * the mark, so that the edge reads the clock again and cannot undo what is counted here. Call with
 * t->lock held.
 */
struct khprof_pace *khprof_pace_interrupt(struct khprof_trial *trial, struct khprof_task *t)
{
	struct khprof_pace *pace = find_pace(trial, t, khprof_now(t->run));
	const u64 word = READ_ONCE(t->slot->word);

	khprof_account_flush(t, true);
	pace->seen_ns -= open_time(trial, t, word, t->since_ns);
	return khprof_pace_update(trial, t);
}

/*
 * Only its end shows whose time a sleep is, but the other tasks must pay as it goes on. Presuming
 * wrongly that it is the stage's own only makes every task pause for longer.
 */
static void presume(struct khprof_pace *pace, bool own)
{
	struct khprof_trial *trial = pace->trial;
	const struct timerqueue_node *first;

	raw_spin_lock(&trial->lock);
	if (own) {
		timerqueue_init(&pace->sleep);
		pace->sleep.expires = share_of(trial, age_at(trial, pace->counted_ns)) -
				      pace->paid_ns;
		timerqueue_add(&trial->sleepers, &pace->sleep);
	} else {
		timerqueue_del(&trial->sleepers, &pace->sleep);
	}
	first = timerqueue_getnext(&trial->sleepers);
	WRITE_ONCE(trial->lead_ns, first ? -first->expires : S64_MIN);
	raw_spin_unlock(&trial->lock);
	pace->presumed = own;
}

/* The accounts have taken the pause for a part of the system call that came before it. */
static void note_pause(struct khprof_task *t)
{
	t->sleep.note = khprof_note(OBJECT, KHPROF_OBJECT_PAUSE) |
			khprof_note(CAUSE, KHPROF_CAUSE_TIMER);
	t->doing = KHPROF_FIELD_SLEEP_NS;
	t->for_futex = false;
}

static bool awaits_request(const struct khprof_task *t)
{
	const enum khprof_object object = khprof_note_get(OBJECT, t->sleep.note);

	return object == KHPROF_OBJECT_LISTENER || object == KHPROF_OBJECT_SERVER_LOOP;
}

/* Call with t->lock held, once the task's accounts have seen the switch. */
void khprof_pace_switch_out(struct khprof_trial *trial, struct khprof_task *t)
{
	struct khprof_pace *pace = khprof_pace_update(trial, t);
	struct khprof_trial_cpu *cpu = this_cpu_of(trial);

	cpu->left_ns = pace->counted_ns;
	cpu->paid_ns = pace->paid_ns;
	pace->in_stage = is_in_stage(trial, t, t->context);
	pace->asleep = t->doing == KHPROF_FIELD_SLEEP_NS || t->doing == KHPROF_FIELD_IO_WAIT_NS;
	pace->was_pausing = khprof_pace_is_pausing(pace, t);
	if (!pace->asleep)
		return;
	if (pace->was_pausing)
		note_pause(t);
	else if (awaits_request(t))
		raise_to(&trial->served_ns, pace->paid_ns);
	else if (pace->in_stage && !pace->waits_for_others && trial->request.percent > 0 &&
		 !pace->presumed)
		presume(pace, true);
}

/* The task has waited @waited_ns for something that a task which had paid @paid_ns let go of. */
static void take_turn(struct khprof_pace *pace, s64 paid_ns, u64 waited_ns)
{
	pace->paid_ns = clamp_t(s64, paid_ns, pace->paid_ns, pace->paid_ns + waited_ns);
}

/* Counts time off a CPU that no task of the run is to blame for. */
static void add_wait(struct khprof_pace *pace, u64 time_ns)
{
	if (pace->was_pausing)
		add_pause(pace, time_ns);
	else if (pace->in_stage)
		add_own_time(pace, time_ns);
}

static void end_sleep(struct khprof_pace *pace, const struct khprof_task *t, u64 slept_ns)
{
	const u64 note = khprof_wait_note(t, true);
	const bool by_task = khprof_note_get(CAUSE, note) == KHPROF_CAUSE_TASK;
	const s64 offered = READ_ONCE(pace->offered_ns);

	if (pace->presumed)
		presume(pace, false);
	if (!pace->was_pausing) {
		pace->slept = true;
		if (pace->in_stage)
			pace->waits_for_others = by_task;
	}
	/* Had a lock's holder kept up with its pauses, the two might never have met. */
	if (by_task && note & KHPROF_NOTE_LOCK)
		take_turn(pace, offered, slept_ns);
	else if (by_task)
		pace->paid_ns = min_t(s64, offered, pace->paid_ns + slept_ns);
	/* A client outside the run asks again once it has had its answer, from whichever task. */
	else if (awaits_request(t))
		take_turn(pace, atomic64_read(&pace->trial->served_ns), slept_ns);
	else
		add_wait(pace, slept_ns);
}

/* Call with t->lock held, once the task's accounts have seen the switch. */
void khprof_pace_switch_in(struct khprof_trial *trial, const struct khprof_task *t)
{
	struct khprof_pace *pace = find_pace(trial, t, t->left_ns);
	const struct khprof_trial_cpu *cpu = this_cpu_of(trial);
	const u64 now = max(t->since_ns, pace->counted_ns);
	u64 ready = pace->counted_ns, freed;

	if (pace->asleep) {
		ready = clamp(READ_ONCE(t->woken_ns) ?: now, ready, now);
		end_sleep(pace, t, ready - pace->counted_ns);
	}
	/* A CPU is handed on as a lock is. */
	freed = clamp(cpu->left_ns, ready, now);
	take_turn(pace, cpu->paid_ns, freed - ready);
	add_wait(pace, now - freed);
	pace->counted_ns = now;
	pace->seen_ns = stage_time(trial, t, now);
	publish(pace, t);
}

/* @waker, the current task, is waking @t. */
void khprof_pace_wake(struct khprof_trial *trial, const struct khprof_task *t,
		      const struct khprof_task *waker)
{
	const struct khprof_pace *pace = khprof_pace_update(trial, waker);

	/* A task that has been killed had no chance to pay, and its work decided nothing. */
	WRITE_ONCE(trial->paces[t->number].offered_ns,
		   pace->paid_ns + (current->flags & PF_SIGNALED ? khprof_pace_owed(pace) : 0));
}

/* @parent, the current task, has made @t, which has not run yet. */
void khprof_pace_inherit(struct khprof_trial *trial, const struct khprof_task *t,
			 const struct khprof_task *parent)
{
	const struct khprof_pace *from = khprof_pace_update(trial, parent);

	trial->paces[t->number] = (struct khprof_pace){ .trial = trial,
							.paid_ns = from->paid_ns,
							.counted_ns = from->counted_ns };
	WRITE_ONCE(khprof_pacing_of(t)->pausing_ns, 0);
}

/* The current task is exiting. */
void khprof_pace_exit(struct khprof_trial *trial, const struct khprof_task *t)
{
	const struct khprof_pace *pace = khprof_pace_update(trial, t);

	if (current->flags & PF_SIGNALED)
		return;
	raise_to(&trial->last_exit_ns, pace->counted_ns);
	raise_to(&trial->virtual_end_ns, pace->counted_ns - pace->paid_ns);
}

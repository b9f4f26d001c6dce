// SPDX-License-Identifier: MIT
#include "capture/perf/tracker.h"

#include <string.h>
#include <sys/param.h>

#include "base/errors.h"
#include "base/waiting.h"

/* A stack can occur in several stages and threads. */
#define ROWS_PER_STACK 4
#define SHORT_WAIT_NS 1000000
/* From the moment that a new task inherits events to the record of its birth. */
#define LONGEST_FORK_NS 200000000
#define LONGEST_EXIT_NS (10 * SECOND_NS)

void tracker_init(struct tracker *tracker, const struct profile_context *context,
		  struct source *listener)
{
	*tracker = (struct tracker){
		.context = context,
		.log = allocated(khprof_stage_log_open(context->observer)),
		.listener = listener,
		.cpu.max_rows = ROWS_PER_STACK * context->options.max_stacks,
		.offcpu.max_rows = ROWS_PER_STACK * context->options.max_stacks,
	};
	tick_rates_init(&tracker->rates, context->options.frequency ?: 1, monotonic_ns());
}

void tracker_clear(struct tracker *tracker)
{
	khprof_stage_log_close(tracker->log);
	thread_table_clear(&tracker->threads);
	sample_table_clear(&tracker->cpu);
	sample_table_clear(&tracker->offcpu);
}

/* Profiles are by stage, whatever its path. */
static struct khprof_logged_stage stage_at(const struct tracker *tracker, pid_t tid,
					   uint64_t time_ns)
{
	struct khprof_logged_stage stage = khprof_stage_log_find(tracker->log, tid, time_ns);

	stage.row = khprof_stage_log_home_of(tracker->log, stage.row);
	return stage;
}

static void begin_wait(struct tracker *tracker, struct followed_thread *thread, uint64_t time_ns,
		       bool seen_leaving)
{
	thread->blocked = true;
	thread->counted = false;
	thread->seen_leaving = seen_leaving;
	thread->left_ns = thread->counted_ns = time_ns;
	thread->where = stage_at(tracker, thread->tid, time_ns);
}

void tracker_adopt(struct tracker *tracker, const struct followed_thread *found, uint32_t origin,
		   uint64_t now_ns)
{
	struct followed_thread *thread = thread_table_get(&tracker->threads, found->pid,
							  found->tid);

	thread->covered = true;
	thread->origin = origin;
	thread->attached_ns = now_ns;
	tracker->in_doubt = true;
	if (followed_look_up(thread) && origin && !thread->blocked) {
		khprof_stage_log_drain(tracker->log);
		begin_wait(tracker, thread, now_ns, false);
	}
}

/*
 * Whether a child may have missed its parent's events. Of the forks that end after @parent got its
 * events, only the first can have begun before.
 */
static bool forked_too_soon(struct followed_thread *parent, uint64_t time_ns)
{
	const uint64_t attached_ns = parent->attached_ns;

	if (time_ns > attached_ns)
		parent->attached_ns = 0;
	return !parent->covered || (attached_ns && time_ns < attached_ns + LONGEST_FORK_NS);
}

static void take_fork(struct tracker *tracker, const struct perf_record *record)
{
	struct followed_thread *parent = thread_table_get(&tracker->threads, record->parent.pid,
							  record->parent.tid);
	struct followed_thread child = { .tid = record->tid,
					 .pid = record->pid,
					 .names = parent->names,
					 .origin = parent->origin };
	const struct followed_thread *known = thread_table_find(&tracker->threads, record->tid);

	/* The child was listed and adopted before this record was read. */
	if (known && known->attached_ns > record->time_ns)
		return;
	/* A parent with two sets of events tells of a birth twice. */
	child.covered = !forked_too_soon(parent, record->time_ns) && (!known || known->covered);
	/* A process spends the time before a finer rate's first tick in the kernel. */
	child.rates_seen = record->pid != record->parent.pid ? ~1U : 0;
	/* If the exit of the id's last holder was lost, its row is still there. */
	thread_table_remove(&tracker->threads, record->tid);
	*thread_table_get(&tracker->threads, record->pid, record->tid) = child;
	tracker->in_doubt |= !child.covered;
	tick_rates_note_birth(&tracker->rates);
	khprof_stage_log_restart(tracker->log, record->tid, record->time_ns);
	if (record->pid != record->parent.pid)
		stack_table_fork(tracker->context->stacks, record->parent.pid, record->pid);
}

static void take_exec(struct tracker *tracker, const struct perf_record *record)
{
	const struct followed_thread before = *thread_table_get(&tracker->threads, record->pid,
								record->tid);
	struct followed_thread *thread;

	thread_table_remove_process(&tracker->threads, record->pid);
	thread = thread_table_get(&tracker->threads, record->pid, record->tid);
	memcpy(thread->names.program, record->name, sizeof(record->name));
	thread->covered = before.covered;
	thread->origin = before.origin;
	thread->rates_seen = before.rates_seen;
	thread->cpu_ns = before.cpu_ns;
	stack_table_forget(tracker->context->stacks, record->pid);
	khprof_stage_log_restart(tracker->log, record->tid, record->time_ns);
}

static void take_exit(struct tracker *tracker, const struct perf_record *record)
{
	const struct followed_thread *thread = thread_table_find(&tracker->threads, record->tid);

	if (thread) {
		struct exited_thread *exited =
			&tracker->recent_exits[tracker->exits++ % RECENT_EXITS];

		*exited = (struct exited_thread){ thread->tid, thread->names, record->time_ns };
	}
	thread_table_remove(&tracker->threads, record->tid);
	if (!thread_table_has_process(&tracker->threads, record->pid))
		stack_table_forget(tracker->context->stacks, record->pid);
}

void tracker_take_task(struct tracker *tracker, const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		stack_table_map(tracker->context->stacks, record->pid, &record->mapping);
		break;
	case PERF_RECORD_COMM:
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			take_exec(tracker, record);
		memcpy(thread_table_get(&tracker->threads, record->pid, record->tid)->names.thread,
		       record->name, sizeof(record->name));
		break;
	case PERF_RECORD_FORK:
		take_fork(tracker, record);
		break;
	case PERF_RECORD_EXIT:
		take_exit(tracker, record);
		break;
	default:
		break;
	}
}

static uint64_t stack_of_sample(struct tracker *tracker, const struct perf_record *record)
{
	struct stack_table *stacks = tracker->context->stacks;
	/* stack_table_add() takes return addresses, and looks up the byte before each. */
	const uint64_t address = record->sample.ip + 1;

	if (record->sample.image.registers)
		return stack_table_unwind(stacks, record->pid, &record->sample.image);
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		return stack_table_add(stacks, record->pid, &address, 1, true);
	return STACK_NONE;
}

static void add_tick(struct tracker *tracker, const struct perf_record *record,
		     struct thread_names names, uint64_t cpu_ns, bool with_stack)
{
	const uint64_t count = tick_rates_thin(&tracker->rates, cpu_ns);
	struct sample_key key;

	if (!count)
		return;
	key = (struct sample_key){ stage_at(tracker, record->tid, record->time_ns),
				   with_stack ? stack_of_sample(tracker, record) : STACK_NONE,
				   names };
	sample_table_add(&tracker->cpu, &key, count, 0);
}

/*
 * Names the thread of a tick that came after its exit, or returns NULL. perf also reports an exit
 * at a privileged exec, but that task still has its memory, and so a stack.
 */
static const struct thread_names *names_of_exited(const struct tracker *tracker,
						  const struct perf_record *record)
{
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL ||
	    record->sample.image.size)
		return NULL;
	for (size_t i = 0; i < MIN(tracker->exits, RECENT_EXITS); i++) {
		const struct exited_thread *exited = &tracker->recent_exits[i];

		if (exited->tid == record->tid &&
		    record->time_ns - exited->time_ns < LONGEST_EXIT_NS)
			return &exited->names;
	}
	return NULL;
}

/* Takes a whole CPU's tick for an unknown thread. Other programs' ticks are dropped here. */
static void take_stray_tick(struct tracker *tracker, const struct perf_record *record)
{
	const uint64_t cpu_ns = tracker->rates.tick_ns[0];
	const struct followed_thread *leader = thread_table_find(&tracker->threads, record->pid);
	const struct thread_names *names = names_of_exited(tracker, record);

	if (names)
		add_tick(tracker, record, *names, cpu_ns, false);
	else if (leader && leader->pid == record->pid)
		add_tick(tracker, record, leader->names, cpu_ns, true);
}

void tracker_take_cpu(struct tracker *tracker, const struct perf_record *record,
		      const struct event_handle *handle)
{
	struct followed_thread *thread;
	uint64_t cpu_ns;

	if (record->type != PERF_RECORD_SAMPLE || !handle ||
	    record->time_ns < tracker->ticks_from_ns)
		return;
	thread = handle->origin ? thread_table_get(&tracker->threads, record->pid, record->tid) :
				  thread_table_find(&tracker->threads, record->tid);
	if (!handle->origin && (!thread || thread->pid != record->pid)) {
		take_stray_tick(tracker, record);
		return;
	}
	/* If the thread seems to be waiting, its return was lost, and with it the wait's length. */
	if (record->time_ns > thread->left_ns)
		thread->blocked = false;
	cpu_ns = tracker->rates.tick_ns[handle->rate];
	if (handle->origin) {
		/* If a thread has two sets of events, only the later set is sure to be complete. */
		if (handle->origin < thread->origin)
			return;
		thread->origin = handle->origin;
		/* A tick stands for the time around it, and the first also for the time before. */
		if (!(thread->rates_seen & 1U << handle->rate))
			cpu_ns += cpu_ns / 2;
		thread->rates_seen |= 1U << handle->rate;
		tick_rates_note_growth(&tracker->rates, thread->cpu_ns, thread->cpu_ns + cpu_ns);
		thread->cpu_ns += cpu_ns;
	}
	add_tick(tracker, record, thread->names, cpu_ns, true);
}

/* A wait is unwound late, since a preemption needs no stack and each collection forgets stacks. */
static uint64_t stack_of_wait(struct tracker *tracker, const struct followed_thread *thread)
{
	if (!thread->image.registers)
		return STACK_NONE;
	return stack_table_unwind(tracker->context->stacks, thread->pid, &thread->image);
}

static void count_wait(struct tracker *tracker, struct followed_thread *thread, uint64_t stack,
		       uint64_t until_ns)
{
	const struct sample_key key = { thread->where, stack, thread->names };

	if (!(tracker->context->options.kinds & PROFILE_OFFCPU) || until_ns <= thread->counted_ns)
		return;
	sample_table_add(&tracker->offcpu, &key, !thread->counted, until_ns - thread->counted_ns);
	thread->counted = true;
	thread->counted_ns = until_ns;
}

static void end_wait(struct tracker *tracker, struct followed_thread *thread, uint64_t time_ns,
		     bool behind)
{
	struct off_cpu_wait off_cpu = {
		.pid = thread->pid,
		.tid = thread->tid,
		.left_ns = thread->left_ns,
		.back_ns = time_ns,
		.stack = STACK_NONE,
		.label_set = thread->where.label_set,
	};

	if (behind && thread->image.registers && time_ns - thread->left_ns < SHORT_WAIT_NS)
		tracker->skipped_unwinds++;
	else
		off_cpu.stack = stack_of_wait(tracker, thread);
	count_wait(tracker, thread, off_cpu.stack, time_ns);
	if (thread->seen_leaving && tracker->listener && tracker->listener->blocked)
		tracker->listener->blocked(tracker->listener, &off_cpu);
}

/* A thread's switch gives a sample, then a record that it left, and later one that it is back. */
void tracker_take_switch(struct tracker *tracker, const struct perf_record *record, bool behind)
{
	struct followed_thread *thread;

	if (record->type != PERF_RECORD_SAMPLE && record->type != PERF_RECORD_SWITCH)
		return;
	thread = thread_table_get(&tracker->threads, record->pid, record->tid);
	if (record->type == PERF_RECORD_SAMPLE) {
		thread->blocked = false;
		thread->image.registers = NULL;
		if (record->sample.image.registers)
			followed_keep_image(thread, &record->sample.image,
					    (size_t)__builtin_popcountll(stack_register_mask()));
	} else if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		if (thread->blocked && record->time_ns >= thread->left_ns)
			end_wait(tracker, thread, record->time_ns, behind);
		thread->blocked = false;
		thread->image.registers = NULL;
	} else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) {
		thread->blocked = false;
	} else {
		/*
		 * If the thread still seems blocked, perf lost both its return to a CPU and this
		 * switch's sample, so the saved stack is that of an earlier wait.
		 */
		if (thread->blocked)
			thread->image.registers = NULL;
		begin_wait(tracker, thread, record->time_ns, true);
	}
}

void tracker_count_waiting(struct tracker *tracker, uint64_t until_ns)
{
	for (size_t i = 0; i < tracker->threads.count; i++) {
		struct followed_thread *thread = &tracker->threads.row[i];

		if (thread->blocked && until_ns > thread->counted_ns)
			count_wait(tracker, thread, stack_of_wait(tracker, thread), until_ns);
	}
}

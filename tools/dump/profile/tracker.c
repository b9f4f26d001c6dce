// SPDX-License-Identifier: MIT
#include "tracker.h"

#include <string.h>

#include "cli.h"

/* A stack can occur in several stages and threads. */
#define ROWS_PER_STACK 4
#define SHORT_WAIT_NS 1000000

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
}

void tracker_clear(struct tracker *tracker)
{
	khprof_stage_log_close(tracker->log);
	roster_clear(&tracker->threads);
	sample_table_clear(&tracker->cpu);
	sample_table_clear(&tracker->offcpu);
}

static void add_sample(struct sample_table *table, const struct followed *thread,
		       struct khprof_whereabouts where, uint64_t stack, uint64_t weight_ns)
{
	struct sample_key key = { .where = where, .stack = stack };

	memcpy(key.thread, thread->name, sizeof(key.thread));
	sample_table_add(table, &key, weight_ns);
}

static void begin_wait(struct tracker *tracker, struct followed *thread, uint64_t time_ns,
		       bool seen_leaving)
{
	thread->blocked = true;
	thread->seen_leaving = seen_leaving;
	thread->left_ns = thread->counted_ns = time_ns;
	thread->where = khprof_stage_log_find(tracker->log, thread->tid, time_ns);
}

void tracker_find_threads(struct tracker *tracker, pid_t pid)
{
	struct khprof_snapshot *snapshot;

	roster_add_process(&tracker->threads, pid);
	if (khprof_observer_snapshot(tracker->context->observer, &snapshot))
		return;
	for_each_row(task, snapshot->tasks) {
		if (task->alive && task->pid &&
		    !roster_has_process(&tracker->threads, (pid_t)task->pid))
			roster_add_process(&tracker->threads, (pid_t)task->pid);
	}
	khprof_snapshot_free(snapshot);
}

void tracker_adopt(struct tracker *tracker, uint64_t now_ns)
{
	khprof_stage_log_drain(tracker->log);
	for (size_t i = 0; i < tracker->threads.count; i++) {
		struct followed *thread = &tracker->threads.row[i];

		if (thread->tid == thread->pid)
			stack_table_adopt(tracker->context->stacks, thread->pid);
		if (followed_look_up(thread))
			begin_wait(tracker, thread, now_ns, false);
	}
}

static void take_fork(struct tracker *tracker, const struct perf_record *record)
{
	const struct followed parent = *roster_get(&tracker->threads, record->parent.pid,
						   record->parent.tid);

	/* If the exit of the id's last holder was lost, its row is still there. */
	roster_remove(&tracker->threads, record->tid);
	memcpy(roster_get(&tracker->threads, record->pid, record->tid)->name, parent.name,
	       sizeof(parent.name));
	khprof_stage_log_restart(tracker->log, record->tid, record->time_ns);
	if (record->pid != record->parent.pid)
		stack_table_fork(tracker->context->stacks, record->parent.pid, record->pid);
}

void tracker_take_task(struct tracker *tracker, const struct perf_record *record)
{
	struct stack_table *stacks = tracker->context->stacks;

	switch (record->type) {
	case PERF_RECORD_MMAP2:
		stack_table_map(stacks, record->pid, &record->mapping);
		break;
	case PERF_RECORD_COMM:
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
			roster_remove_process(&tracker->threads, record->pid);
			stack_table_forget(stacks, record->pid);
			khprof_stage_log_restart(tracker->log, record->tid, record->time_ns);
		}
		memcpy(roster_get(&tracker->threads, record->pid, record->tid)->name, record->name,
		       sizeof(record->name));
		break;
	case PERF_RECORD_FORK:
		take_fork(tracker, record);
		break;
	case PERF_RECORD_EXIT:
		roster_remove(&tracker->threads, record->tid);
		if (!roster_has_process(&tracker->threads, record->pid))
			stack_table_forget(stacks, record->pid);
		break;
	default:
		break;
	}
}

static uint64_t stack_of_sample(struct tracker *tracker, const struct perf_record *record)
{
	struct stack_table *stacks = tracker->context->stacks;
	/* As if a call would return there. */
	const uint64_t address = record->sample.ip + 1;

	if (record->sample.abi == PERF_SAMPLE_REGS_ABI_64)
		return stack_table_unwind(stacks, record->pid, &record->sample.image);
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		return stack_table_add(stacks, record->pid, &address, 1, true);
	return STACK_NONE;
}

void tracker_take_cpu(struct tracker *tracker, const struct perf_record *record)
{
	struct followed *thread;

	if (record->type != PERF_RECORD_SAMPLE)
		return;
	thread = roster_get(&tracker->threads, record->pid, record->tid);
	/* If it seems to be waiting, its return was lost, and with it the wait's length. */
	if (record->time_ns > thread->left_ns)
		thread->blocked = false;
	add_sample(&tracker->cpu, thread,
		   khprof_stage_log_find(tracker->log, record->tid, record->time_ns),
		   stack_of_sample(tracker, record), 0);
}

/* Not before it is needed: a preemption needs none, and each collection forgets the stacks. */
static uint64_t stack_of_wait(struct tracker *tracker, const struct followed *thread)
{
	if (!thread->image.registers)
		return STACK_NONE;
	return stack_table_unwind(tracker->context->stacks, thread->pid, &thread->image);
}

static void count_wait(struct tracker *tracker, struct followed *thread, uint64_t stack,
		       uint64_t until_ns)
{
	if (!(tracker->context->options.kinds & PROFILE_OFFCPU) || until_ns <= thread->counted_ns)
		return;
	add_sample(&tracker->offcpu, thread, thread->where, stack, until_ns - thread->counted_ns);
	thread->counted_ns = until_ns;
}

static void end_wait(struct tracker *tracker, struct followed *thread, uint64_t time_ns,
		     bool behind)
{
	struct blockage blockage = {
		.pid = thread->pid,
		.tid = thread->tid,
		.left_ns = thread->left_ns,
		.back_ns = time_ns,
		.stack = STACK_NONE,
		.label_set = thread->where.label_set,
	};

	if (behind && thread->image.registers && time_ns - thread->left_ns < SHORT_WAIT_NS)
		tracker->hurried++;
	else
		blockage.stack = stack_of_wait(tracker, thread);
	count_wait(tracker, thread, blockage.stack, time_ns);
	if (thread->seen_leaving && tracker->listener && tracker->listener->blocked)
		tracker->listener->blocked(tracker->listener, &blockage);
}

/* A thread's switch gives a sample, then a record that it left, and later one that it is back. */
void tracker_take_switch(struct tracker *tracker, const struct perf_record *record, bool behind)
{
	struct followed *thread;

	if (record->type != PERF_RECORD_SAMPLE && record->type != PERF_RECORD_SWITCH)
		return;
	thread = roster_get(&tracker->threads, record->pid, record->tid);
	if (record->type == PERF_RECORD_SAMPLE) {
		thread->blocked = false;
		thread->image.registers = NULL;
		if (record->sample.abi == PERF_SAMPLE_REGS_ABI_64)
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
		/* With its return lost, and then its sample, the image is of an earlier wait. */
		if (thread->blocked)
			thread->image.registers = NULL;
		begin_wait(tracker, thread, record->time_ns, true);
	}
}

void tracker_count_waiting(struct tracker *tracker, uint64_t until_ns)
{
	for (size_t i = 0; i < tracker->threads.count; i++) {
		struct followed *thread = &tracker->threads.row[i];

		if (thread->blocked && until_ns > thread->counted_ns)
			count_wait(tracker, thread, stack_of_wait(tracker, thread), until_ns);
	}
}

// SPDX-License-Identifier: MIT
#include "capture/locks/table.h"

#include <stdlib.h>

#include "base/errors.h"
#include "model/lists.h"

struct held_wait {
	struct held_wait *next;
	struct khprof_futex_report wait;
};

struct thread {
	struct lock_key key;
	struct held_wait *oldest;
	struct held_wait *newest;
};

/*
 * An overflow row's key has no task, and in place of an address whether the waits were mutex-like.
 */
struct row {
	struct lock_key key;
	uint64_t count;
	uint64_t total_ns;
	uint64_t min_ns;
	uint64_t max_ns;
	bool mutex_like;
	bool overflow;
};

static void count_wait(struct lock_table *table, const struct khprof_futex_report *wait,
		       uint64_t stack, uint32_t label_set)
{
	const uint64_t ns = wait->back_ns - wait->left_ns;
	const bool mutex_like = wait->flags & KHPROF_WAIT_LOCK;
	struct lock_key key = {
		.address = wait->address,
		.stack = stack,
		.task = (uint32_t)wait->pid,
		.label_set = label_set,
		.row = wait->row,
		.releaser = wait->flags & KHPROF_WAIT_RELEASED ? wait->waker_row :
								 KHPROF_ROW_UNATTRIBUTED,
	};
	struct row *row = lock_set_get(&table->rows, key, sizeof(*row), MAX_LOCK_ROWS);

	if (!row) {
		key = (struct lock_key){ mutex_like, STACK_OVERFLOW, .row = wait->row,
					 .releaser = KHPROF_ROW_UNATTRIBUTED };
		row = lock_set_get(&table->rows, key, sizeof(*row), SIZE_MAX);
		row->overflow = true;
	}
	if (!row->count++ || ns < row->min_ns)
		row->min_ns = ns;
	if (ns > row->max_ns)
		row->max_ns = ns;
	row->total_ns += ns;
	row->mutex_like = mutex_like;
	table->stackless += stack == STACK_NONE;
}

static void count_oldest(struct lock_table *table, struct thread *thread, uint64_t stack,
			 uint32_t label_set)
{
	struct held_wait *held = thread->oldest;

	count_wait(table, &held->wait, stack, label_set);
	thread->oldest = held->next;
	table->held--;
	free(held);
}

void lock_table_add(struct lock_table *table, const struct khprof_futex_report *wait)
{
	struct thread *thread = lock_set_get(&table->threads,
					     (struct lock_key){ .task = (uint32_t)wait->tid },
					     sizeof(*thread), SIZE_MAX);
	struct held_wait *held = allocated(calloc(1, sizeof(*held)));

	lock_evidence_add(&table->evidence, wait);
	held->wait = *wait;
	if (thread->oldest)
		thread->newest->next = held;
	else
		thread->oldest = held;
	thread->newest = held;
	table->held++;
}

static void settle_thread(struct lock_table *table, struct thread *thread, uint64_t time_ns)
{
	while (thread->oldest && thread->oldest->wait.back_ns < time_ns)
		count_oldest(table, thread, STACK_NONE, 0);
}

/* The module and perf read the clock at different points of a switch, so waits match by overlap. */
void lock_table_join(struct lock_table *table, const struct off_cpu_wait *off_cpu)
{
	struct thread *thread = lock_set_find(&table->threads,
					      (struct lock_key){ .task = (uint32_t)off_cpu->tid });

	if (!thread)
		return;
	settle_thread(table, thread, off_cpu->left_ns);
	while (thread->oldest && thread->oldest->wait.left_ns <= off_cpu->back_ns)
		count_oldest(table, thread, off_cpu->stack, off_cpu->label_set);
}

void lock_table_settle(struct lock_table *table, uint64_t time_ns)
{
	for (size_t i = 0; i < table->threads.count; i++)
		settle_thread(table, table->threads.row[i], time_ns);
	if (!table->held)
		lock_set_clear(&table->threads);
}

/* Where a pid was used twice, this is the later process. */
static const char *program_of(const struct record *record, uint32_t pid)
{
	for (size_t i = record->processes.count; pid && i--;) {
		if (record->processes.row[i].pid == pid)
			return record->processes.row[i].name;
	}
	return NULL;
}

static void collect_row(const struct lock_table *table, const struct row *row,
			const struct profile_context *context, struct record *record)
{
	const struct lock_key *key = &row->key;
	const bool lock = row->overflow ? row->mutex_like :
					  lock_evidence_says_lock(&table->evidence, key->address,
								  row->mutex_like);

	*append(record->profiles.locks.waits) = (struct lock_wait){
		.site = profile_site(context, record, key->row, key->label_set, key->stack),
		.pid = key->task ? key->task : KHPROF_UNKNOWN,
		.address = key->address && !row->overflow ? key->address : KHPROF_UNKNOWN,
		.parked = !lock,
		.releaser = profile_stage(context, record, key->releaser),
		.count = row->count,
		.total_ns = row->total_ns,
		.min_ns = row->min_ns,
		.max_ns = row->max_ns,
		.program = program_of(record, key->task),
	};
}

void lock_table_collect(struct lock_table *table, const struct profile_context *context,
			struct record *record)
{
	make_room(record, record->profiles.locks.waits, table->rows.count + 1);
	for (size_t i = 0; i < table->rows.count; i++)
		collect_row(table, table->rows.row[i], context, record);
	lock_set_clear(&table->rows);
	lock_evidence_clear(&table->evidence);
	table->stackless = 0;
}

void lock_table_clear(struct lock_table *table)
{
	lock_table_settle(table, NEVER);
	lock_set_clear(&table->rows);
	lock_evidence_clear(&table->evidence);
}

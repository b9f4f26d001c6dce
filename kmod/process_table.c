// SPDX-License-Identifier: GPL-2.0
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "clock.h"
#include "commands.h"
#include "compat.h"
#include "process_table.h"
#include "quota.h"
#include "reader.h"
#include "run.h"

#define CHUNK_SIZE (KHPROF_CHUNK_ROWS * sizeof(struct khprof_life))
/* A run of no more processes than this never grows. */
#define FEW_PROCESSES 32
/* A table that grows keeps this many rows spare, for the births before the work item's next turn. */
#define SPARE_ROWS 2048
#define PROGRAMS 256
#define PROGRAMS_SIZE (PROGRAMS * sizeof(struct khprof_program))

static_assert(KHPROF_CHUNKS * KHPROF_CHUNK_ROWS <= KHPROF_NO_ROW);

/* The sum of the dropped rows of one name. The last takes the names that do not fit. */
struct khprof_program {
	struct khprof_usage usage;
	u64 count;
	u64 wall_ns;
};

static unsigned int count_spare(const struct khprof_process_table *table)
{
	return table->capacity - table->used + table->dropped;
}

static unsigned int spare_rows(const struct khprof_process_table *table)
{
	unsigned int spare;

	raw_spin_lock_irq(&table->run->lock);
	spare = count_spare(table);
	raw_spin_unlock_irq(&table->run->lock);
	return spare;
}

/* Returns the index of a spare row, or KHPROF_NO_ROW. Call with the run's lock held. */
unsigned int khprof_process_table_take(struct khprof_process_table *table)
{
	unsigned int index = KHPROF_NO_ROW;

	if (table->dropped) {
		index = table->first_free;
		table->first_free = khprof_life_at(table, index)->next_free;
		table->dropped--;
	} else if (table->used < table->capacity) {
		index = table->used++;
	} else {
		table->rowless_count++;
	}
	return index;
}

static bool grow(struct khprof_process_table *table)
{
	const unsigned int index = table->capacity / KHPROF_CHUNK_ROWS;
	struct khprof_run *run = table->run;
	struct khprof_life *chunk;

	if (index == KHPROF_CHUNKS || !khprof_commands_grow(run, index))
		return false;
	chunk = khprof_quota_alloc(run->user, CHUNK_SIZE);
	if (!chunk)
		return false;
	run->charged += CHUNK_SIZE;
	raw_spin_lock_irq(&run->lock);
	table->chunks[index] = chunk;
	table->capacity += KHPROF_CHUNK_ROWS;
	raw_spin_unlock_irq(&run->lock);
	return true;
}

/* The sums are charged even past the quota, since they are what lets the table stay small. */
static bool have_programs(struct khprof_process_table *table)
{
	if (table->programs)
		return true;
	table->programs = __vmalloc(PROGRAMS_SIZE, KHPROF_GFP | __GFP_ZERO);
	if (!table->programs)
		return false;
	khprof_quota_overdraw(table->run->user, PROGRAMS_SIZE);
	table->run->charged += PROGRAMS_SIZE;
	return true;
}

static void add_to_program(struct khprof_program *programs, const struct khprof_life *life)
{
	struct khprof_program *program = programs, *last = &programs[PROGRAMS - 1];
	const char *name = life->usage.name;

	while (program < last && program->count && strcmp(program->usage.name, name))
		program++;
	if (program < last)
		memcpy(program->usage.name, name, TASK_COMM_LEN);
	program->count++;
	program->wall_ns += life->end_ns - life->start_ns;
	program->usage.peak = max(program->usage.peak, life->usage.peak);
	khprof_add_fields(program->usage.sum, life->usage.sum);
}

/*
 * Returns the binary logarithm of the length of a process whose row may be dropped, or else -1. The
 * newest rows stay, so that a reader who comes by now and then misses none.
 */
static int drop_rank(struct khprof_process_table *table, unsigned int index)
{
	const struct khprof_life *life = khprof_life_at(table, index);
	int rank = -1;

	raw_spin_lock_irq(&table->run->lock);
	if (life->number && !life->threads && life->number + table->capacity / 2 <= table->born)
		rank = ilog2((life->end_ns - life->start_ns) | 1);
	raw_spin_unlock_irq(&table->run->lock);
	return rank;
}

static void drop(struct khprof_process_table *table, unsigned int index)
{
	struct khprof_life *life = khprof_life_at(table, index);

	/* No probe changes the row of a process that has no threads. */
	add_to_program(table->programs, life);
	raw_spin_lock_irq(&table->run->lock);
	life->number = 0;
	life->next_free = table->first_free;
	table->first_free = index;
	table->dropped++;
	raw_spin_unlock_irq(&table->run->lock);
}

/* Drops up to @wanted rows. Those of short processes go first, since they explain the least. */
static void drop_shortest(struct khprof_process_table *table, unsigned int wanted)
{
	unsigned int by_rank[BITS_PER_TYPE(u64)] = {};
	unsigned int i, shorter = 0;
	int rank, last_rank = 0;

	for (i = KHPROF_FIRST_ROW + 1; i < table->capacity; i++) {
		rank = drop_rank(table, i);
		if (rank >= 0)
			by_rank[rank]++;
	}
	while (last_rank < ARRAY_SIZE(by_rank) - 1 && shorter + by_rank[last_rank] < wanted)
		shorter += by_rank[last_rank++];
	/* Of the last rank, only as many go as are still wanted. */
	wanted -= shorter;
	for (i = KHPROF_FIRST_ROW + 1; i < table->capacity; i++) {
		rank = drop_rank(table, i);
		if (rank < 0 || rank > last_rank || (rank == last_rank && !wanted))
			continue;
		wanted -= rank == last_rank;
		drop(table, i);
		cond_resched();
	}
}

/* Rows are dropped only under the run's mutex, so a report sees each process exactly once. */
static void make_room(struct work_struct *work)
{
	struct khprof_process_table *table = container_of(work, typeof(*table), make_room);
	struct khprof_run *run = table->run;
	struct mem_cgroup *old_memcg = set_active_memcg(run->memcg);

	mutex_lock(&run->mutex);
	if (run->phase != KHPROF_LIVE)
		goto out;
	while (spare_rows(table) < SPARE_ROWS && grow(table))
		;
	if (spare_rows(table) < min_t(unsigned int, SPARE_ROWS, table->capacity / 2) &&
	    have_programs(table))
		drop_shortest(table, table->capacity / 8);
	raw_spin_lock_irq(&run->lock);
	table->low_water = count_spare(table) / 2;
	raw_spin_unlock_irq(&run->lock);
out:
	mutex_unlock(&run->mutex);
	set_active_memcg(old_memcg);
}

/* Queues the work that makes room, if few rows are spare. That can wake a task: hold no lock. */
void khprof_process_table_check(struct khprof_process_table *table)
{
	/* A stale count only moves the work to another birth. */
	if (data_race(count_spare(table) <= table->low_water))
		queue_work(khprof_workqueue, &table->make_room);
}

size_t khprof_process_table_cost(void)
{
	return sizeof(struct khprof_process_table) + CHUNK_SIZE;
}

int khprof_process_table_create(struct khprof_run *run)
{
	struct khprof_process_table *table = kzalloc(sizeof(*table), KHPROF_GFP);

	if (!table)
		return -ENOMEM;
	run->processes = table;
	table->run = run;
	INIT_WORK(&table->make_room, make_room);
	table->used = KHPROF_FIRST_ROW + 1;
	table->capacity = KHPROF_CHUNK_ROWS;
	table->low_water = KHPROF_CHUNK_ROWS - FEW_PROCESSES - 1;
	table->chunks[0] = __vmalloc(CHUNK_SIZE, KHPROF_GFP | __GFP_ZERO);
	return table->chunks[0] ? 0 : -ENOMEM;
}

/*
 * Frees the rows that were never used, and returns the bytes freed. Call with the run's mutex held,
 * once no probe can see the run's tasks.
 */
size_t khprof_process_table_shrink(struct khprof_run *run)
{
	struct khprof_process_table *table = run->processes;
	const unsigned int last = (table->used - 1) / KHPROF_CHUNK_ROWS;
	const size_t size = (table->used - last * KHPROF_CHUNK_ROWS) * sizeof(struct khprof_life);
	struct khprof_life *rows = kvmalloc(size, KHPROF_GFP);
	size_t spare = 0;
	unsigned int i;

	for (i = last + 1; i < KHPROF_CHUNKS && table->chunks[i]; i++) {
		kvfree(table->chunks[i]);
		table->chunks[i] = NULL;
		spare += CHUNK_SIZE;
	}
	if (!rows)
		return spare;
	memcpy(rows, table->chunks[last], size);
	kvfree(table->chunks[last]);
	table->chunks[last] = rows;
	return spare + CHUNK_SIZE - size;
}

void khprof_process_table_free(struct khprof_run *run)
{
	struct khprof_process_table *table = run->processes;
	unsigned int i;

	if (!table)
		return;
	for (i = 0; i < KHPROF_CHUNKS; i++)
		kvfree(table->chunks[i]);
	kvfree(table->programs);
	kfree(table);
}

static void describe_usage(const struct khprof_usage *usage, struct khprof_life_report *row)
{
	memcpy(row->name, usage->name, sizeof(row->name));
	row->peak_resident_bytes = (u64)usage->peak << PAGE_SHIFT;
	memcpy(row->field, usage->sum, sizeof(usage->sum));
}

static void describe_life(const struct khprof_run *run, const struct khprof_life *life,
			  const struct khprof_reader *reader, struct khprof_life_report *row)
{
	describe_usage(&life->usage, row);
	khprof_ids_translate(&life->ids, reader, NULL, &row->pid);
	khprof_ids_translate(&life->parent_ids, reader, NULL, &row->parent_pid);
	row->flags = life->flags | (life->threads ? KHPROF_LIFE_ALIVE : 0);
	row->wait_status = life->wait_status;
	row->count = 1;
	row->number = life->number;
	row->parent_number = life->parent_number;
	row->waker_number = life->waker_number;
	row->start_ns = life->start_ns - run->start_ns;
	row->wall_ns = max(life->threads ? khprof_now(run) : life->end_ns, life->start_ns) -
		       life->start_ns;
	row->exit_ns = life->flags & KHPROF_LIFE_EXITED ? life->exit_ns - run->start_ns : 0;
}

/* The rows of a report, of which the first @room are stored in @rows. */
struct gathering {
	struct khprof_life_report *rows;
	unsigned int room;
	unsigned int count;
};

/* One spare row receives those that there is no room for, to count them. */
static struct khprof_life_report *next_row(struct gathering *to)
{
	return &to->rows[min(to->count++, to->room)];
}

/* Call with the run's mutex held. */
static void gather(struct khprof_run *run, struct gathering *to)
{
	struct khprof_process_table *table = run->processes;
	struct khprof_life_report *row;
	struct khprof_reader reader;
	unsigned int i;

	khprof_reader_init(&reader);
	for (i = 0; table->programs && i < PROGRAMS && table->programs[i].count; i++) {
		row = next_row(to);
		describe_usage(&table->programs[i].usage, row);
		row->flags = KHPROF_LIFE_DROPPED;
		row->count = table->programs[i].count;
		row->wall_ns = table->programs[i].wall_ns;
	}
	raw_spin_lock_irq(&run->lock);
	for (i = 0; i < table->used; i++) {
		if (khprof_life_at(table, i)->number)
			describe_life(run, khprof_life_at(table, i), &reader, next_row(to));
		raw_spin_unlock_irq(&run->lock);
		cond_resched();
		raw_spin_lock_irq(&run->lock);
	}
	if (table->rowless_count) {
		row = next_row(to);
		describe_usage(&table->rowless.usage, row);
		row->flags = KHPROF_LIFE_ROWLESS;
		row->count = table->rowless_count;
	}
	raw_spin_unlock_irq(&run->lock);
}

/*
 * Handles KHPROF_IOC_PROCESSES. The rows are gathered in kernel memory first, since a fault on the
 * caller's memory must not hold up the run.
 */
int khprof_process_table_report(struct khprof_run *run, struct khprof_buffer *buffer)
{
	const unsigned int most = KHPROF_CHUNKS * KHPROF_CHUNK_ROWS + PROGRAMS + 1;
	struct gathering rows = { .room = min(buffer->count, most) };
	unsigned int i;
	int err = 0;

	if (buffer->stride > PAGE_SIZE)
		return -EINVAL;
	rows.rows = kvcalloc(rows.room + 1, sizeof(*rows.rows), KHPROF_GFP);
	if (!rows.rows)
		return -ENOMEM;
	khprof_run_await_end(run);
	mutex_lock(&run->mutex);
	if (run->phase == KHPROF_NEW)
		err = -ESRCH;
	else
		gather(run, &rows);
	mutex_unlock(&run->mutex);
	for (i = 0; !err && i < min(rows.count, rows.room); i++)
		err = khprof_copy_row(buffer, i, &rows.rows[i], sizeof(*rows.rows));
	buffer->count = rows.count;
	kvfree(rows.rows);
	return err;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rows of a run's processes. Probes cannot allocate, so a work item keeps rows spare for them:
 * it adds chunks while it may, and then drops the rows of exited processes into sums by name.
 */
#ifndef KHPROF_PROCESS_TABLE_H
#define KHPROF_PROCESS_TABLE_H

#include <linux/sched.h>
#include <linux/workqueue.h>

#include "fields.h"
#include "ids.h"
#include "khprof_uapi.h"

#define KHPROF_CHUNK_ROWS 256
#define KHPROF_CHUNKS 64
/* The row of the process that the run began with. It is never dropped. */
#define KHPROF_FIRST_ROW 0
/* The index of khprof_process_table.rowless. */
#define KHPROF_NO_ROW U16_MAX

struct khprof_run;

/* What is added up over the processes of one name. Sizes are in pages. */
struct khprof_usage {
	char name[TASK_COMM_LEN];
	u32 peak;
	u64 sum[KHPROF_FIELDS];
};

/**
 * struct khprof_life - one process; see struct khprof_life_report for the members not listed
 * @usage: its name, its peak and the settled figures of its threads
 * @threads: how many of its threads are counted
 * @next_free: in a row that is not in use, whose @number is 0, the next such row
 * @last_past: the number of the past (path.h) of the thread that ended it, or 0
 * @is_fork: it still runs the program that its parent made it with
 * @parent_cpu_ns: the CPU time that the thread which made it had used by then
 * @end_ns: when the last of its threads was let go
 */
struct khprof_life {
	struct khprof_usage usage;
	u64 number;
	u64 parent_number;
	u64 waker_number;
	struct khprof_ids ids;
	struct khprof_ids parent_ids;
	u32 threads;
	u32 flags;
	int wait_status;
	u16 next_free;
	u16 last_past;
	bool is_fork;
	u64 parent_cpu_ns;
	u64 start_ns;
	u64 exit_ns;
	u64 end_ns;
};

/**
 * struct khprof_process_table - a run's processes
 * @run: the run, whose lock covers the rows and the members from @born to @rowless
 * @make_room: keeps rows spare
 * @programs: the sums of dropped rows, or NULL before the first; under the run's mutex
 * @born: how many processes there have been
 * @used: how many rows have ever been used
 * @capacity: how many rows @chunks has; a change also takes the run's mutex
 * @dropped: how many of the used rows are free again
 * @first_free: the head of the list of those
 * @low_water: with no more spare rows than this, a birth queues @make_room
 * @rowless_count: how many processes found no spare row
 * @rowless: the row that those share, of which only the figures and the peak are reported
 * @chunks: the rows
 */
struct khprof_process_table {
	struct khprof_run *run;
	struct work_struct make_room;
	struct khprof_program *programs;

	u64 born;
	unsigned int used;
	unsigned int capacity;
	unsigned int dropped;
	unsigned int first_free;
	unsigned int low_water;
	u64 rowless_count;
	struct khprof_life rowless;
	struct khprof_life *chunks[KHPROF_CHUNKS];
};

size_t khprof_process_table_cost(void);
int khprof_process_table_create(struct khprof_run *run);
size_t khprof_process_table_shrink(struct khprof_run *run);
void khprof_process_table_free(struct khprof_run *run);
unsigned int khprof_process_table_take(struct khprof_process_table *table);
void khprof_process_table_check(struct khprof_process_table *table);
int khprof_process_table_report(struct khprof_run *run, struct khprof_buffer *buffer);

static inline struct khprof_life *khprof_life_at(struct khprof_process_table *table,
						 unsigned int index)
{
	if (index == KHPROF_NO_ROW)
		return &table->rowless;
	return &table->chunks[index / KHPROF_CHUNK_ROWS][index % KHPROF_CHUNK_ROWS];
}

#endif /* KHPROF_PROCESS_TABLE_H */

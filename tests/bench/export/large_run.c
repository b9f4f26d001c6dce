// SPDX-License-Identifier: GPL-2.0
/* A small real run, given many tasks and a long timeline. The tasks take turns, a row each. */
#include <string.h>

#include "export.h"
#include "lib/snapshot/snapshot.h"

#define FIRST_TID 100000
#define ROW_NS UINT64_C(10007)
#define TURN_NS (TASKS * ROW_NS)

#define resize(table, rows)                                             \
	do {                                                            \
		free((table).row);                                      \
		(table).count = (table).room = (rows);                  \
		(table).row = calloc((rows) + 1, sizeof(*(table).row)); \
		must((table).row, "allocate a table");                  \
	} while (0)

/* KeyHog's formats leave out the stages that it does not know, which would be less work. */
static const char *const stages[] = { "source-read", "source-queue-wait", "decode" };

static const char *stage_of(size_t row)
{
	return stages[row % ARRAY_SIZE(stages)];
}

static uint64_t tid_of(size_t row)
{
	return FIRST_TID + row % TASKS;
}

static struct khprof_snapshot *small_run(void)
{
	struct khprof_run *run = start_run(KHPROF_NO_MODULE | KHPROF_TIMELINE, KHPROF_DETAIL_BASIC);

	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		khprof_span_end(khprof_span_begin(khprof_stage_define(stages[i])));
	return finish_run(run);
}

static void add_tasks(struct khprof_snapshot *snapshot, uint64_t wall_ns)
{
	struct khprof_task_row task = snapshot->tasks.row[0];

	task.pid = FIRST_TID;
	task.start_ns = 0;
	task.wall_ns = wall_ns;
	task.alive = false;
	resize(snapshot->tasks, TASKS);
	for (size_t i = 0; i < TASKS; i++) {
		task.tid = tid_of(i);
		snapshot->tasks.row[i] = task;
	}
	snapshot->run.row->task_count = TASKS;
	snapshot->run.row->wall_ns = wall_ns;
}

/* Every other turn's spans are inside those of the turn before. */
static struct khprof_span_row span_at(size_t i)
{
	const bool inner = i / TASKS % 2;

	return (struct khprof_span_row){
		.stage = stage_of(i),
		.id = i + 1,
		.parent = inner ? i + 1 - TASKS : KHPROF_UNKNOWN,
		.start_ns = i * ROW_NS,
		.duration_ns = inner ? TURN_NS / 4 : 3 * TURN_NS / 2,
		.tid = tid_of(i),
		.pid = FIRST_TID,
		.job = KHPROF_UNKNOWN,
	};
}

/* The kind that makes the most of a trace: a sleep that another task ends. */
static struct khprof_switch_row switch_at(size_t i)
{
	return (struct khprof_switch_row){
		.stage = stage_of(i),
		.waker_stage = stage_of(i + 1),
		.tid = tid_of(i),
		.pid = FIRST_TID,
		.waker_tid = tid_of(i + TASKS / 4),
		.cpu = i % 64,
		.left_ns = i * ROW_NS,
		.woken_ns = i * ROW_NS + TURN_NS / 5,
		.back_ns = i * ROW_NS + TURN_NS / 3,
		.cause = KHPROF_CAUSE_TASK,
		.flags = KHPROF_WAIT_SLEPT,
	};
}

static struct khprof_link_row link_at(size_t i)
{
	return (struct khprof_link_row){
		.queue = i % 2 ? "chunks" : "matches",
		.item = i,
		.enqueue_ns = i * ROW_NS,
		.dequeue_ns = i * ROW_NS + TURN_NS / 3,
		.producer_tid = tid_of(i),
		.consumer_tid = tid_of(i + 1),
	};
}

static struct khprof_event_row event_at(size_t i)
{
	return (struct khprof_event_row){
		.name = i % 2 ? "queue-depth" : "backend-recovered",
		.annotation = i % 2,
		.sequence = i,
		.time_ns = i * ROW_NS,
		.value = i % 1000,
		.tid = tid_of(i),
		.pid = FIRST_TID,
		.job = KHPROF_UNKNOWN,
	};
}

#define fill_ring(ring, row_at)                                               \
	do {                                                                  \
		resize(snapshot->ring, rows / 10 * mix->ring);                \
		snapshot->summary.row->ring##_emitted = snapshot->ring.count; \
		for (size_t i = 0; i < snapshot->ring.count; i++)             \
			snapshot->ring.row[i] = row_at(i);                    \
	} while (0)

void save_large_run(const char *path, const struct mix *mix, size_t rows)
{
	struct khprof_snapshot *snapshot = small_run();

	snapshot->run.row->mode = KHPROF_MODE_MODULE;
	snapshot->summary.row->ended = true;
	snapshot->summary.row->state = KHPROF_STATE_COMPLETED;
	add_tasks(snapshot, rows * ROW_NS + 2 * TURN_NS);
	fill_ring(spans, span_at);
	fill_ring(switches, switch_at);
	fill_ring(links, link_at);
	fill_ring(events, event_at);
	must_be_zero(khprof_save(snapshot, path), "save a snapshot");
	khprof_snapshot_free(snapshot);
}

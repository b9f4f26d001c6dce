// SPDX-License-Identifier: MIT
/* Turns the library's flat tables into a record. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "record.h"
#include "snapshot.h"

#define NS_PER_S 1000000000U

#define make_room(record, list, rows) ((list).row = record_alloc(record, rows, sizeof(*(list).row)))

/*
 * Gives each owner's list room for the rows of @table that name it as @index,
 * and leaves the lists empty.
 */
#define make_room_by_owner(record, owners, list, table, index)                               \
	do {                                                                                 \
		for_each_row(child, table)                                                   \
			(owners).row[child->index].list.count++;                             \
		for (size_t i = 0; i < (owners).count; i++) {                                \
			make_room(record, (owners).row[i].list, (owners).row[i].list.count); \
			(owners).row[i].list.count = 0;                                      \
		}                                                                            \
	} while (0)

#define append(list) (&(list).row[(list).count++])

static const char *format_id(struct record *record, uint64_t id)
{
	char text[32];

	snprintf(text, sizeof(text), "%0*" PRIx64, RUN_ID_DIGITS, id);
	return record_text(record, text);
}

static const char *format_time(struct record *record, uint64_t realtime_ns)
{
	time_t seconds = (time_t)(realtime_ns / NS_PER_S);
	struct tm utc = { 0 };
	char text[64];
	size_t length;

	gmtime_r(&seconds, &utc);
	length = strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &utc);
	/* Microseconds are the finest that the usual date parsers take. */
	snprintf(text + length, sizeof(text) - length, ".%06" PRIu64 "Z",
		 realtime_ns % NS_PER_S / 1000);
	return record_text(record, text);
}

static void copy_run(struct record *record, const struct khprof_snapshot *snapshot)
{
	const struct khprof_summary_row *summary = snapshot->summary.row;
	const struct khprof_run_stats *run = snapshot->run.row;

	record->id = format_id(record, run->id);
	record->started_at = format_time(record, summary->realtime_ns);
	record->mode = (enum khprof_mode)run->mode;
	record->detail = (enum khprof_detail)run->detail;
	if (!summary->ended)
		record->status = STATUS_RUNNING;
	else if (summary->state == KHPROF_STATE_FAILED)
		record->status = STATUS_FAILED;
	else
		record->status = STATUS_COMPLETED;
	record->exit = (struct ending){ summary->exit_code, summary->exit_signal };
	record->pid = summary->pid;
	record->interval_start_ns = summary->start_ns;
	record->wall_ns = run->wall_ns;
	record->task_count = run->task_count;
	record->peak_resident_bytes = run->peak_resident_bytes;
	record->totals = run->totals;
	record->outside = run->outside;
	record->unattributed = run->unattributed;
	record->job_count = summary->job_count;

	make_room(record, record->identity, snapshot->identity.count);
	for_each_row(from, snapshot->identity)
		*append(record->identity) = (struct identity){
			.key = record_name(record, from->key),
			.value = record_text(record, from->value),
		};

	make_room(record, record->cpus, snapshot->cpus.count);
	for_each_row(from, snapshot->cpus)
		*append(record->cpus) = (struct cpu){ from->cpu, from->kernel };

	make_room(record, record->gaps, snapshot->gaps.count);
	for_each_row(from, snapshot->gaps)
		*append(record->gaps) = (struct gap){
			.what = record_text(record, from->what),
			.reason = record_text(record, from->reason),
			.count = from->count,
		};
}

static void add_bucket(struct histogram *histogram, const struct khprof_bucket_row *from)
{
	*append(*histogram) = (struct bucket){ from->low, from->high, from->count };
}

static void copy_stages(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->stages, snapshot->stages.count);
	for_each_row(from, snapshot->stages)
		*append(record->stages) = (struct stage){
			.name = record_name(record, from->name),
			.calls = from->calls,
			.total_ns = from->total_ns,
			.self_ns = from->self_ns,
			.duration_ns = from->duration_ns,
			.kernel = from->kernel,
		};

	make_room_by_owner(record, record->stages, histogram, snapshot->stage_buckets, owner);
	for_each_row(from, snapshot->stage_buckets)
		add_bucket(&record->stages.row[from->owner].histogram, from);
}

static void copy_metrics(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->metrics, snapshot->metrics.count);
	for_each_row(from, snapshot->metrics)
		*append(record->metrics) = (struct metric){
			.name = record_name(record, from->name),
			.kind = (enum khprof_kind)from->kind,
			.unit = (enum khprof_unit)from->unit,
			.value = from->value,
			.count = from->count,
			.sum = from->value,
			.spread = from->spread,
		};

	make_room_by_owner(record, record->metrics, histogram, snapshot->metric_buckets, owner);
	for_each_row(from, snapshot->metric_buckets)
		add_bucket(&record->metrics.row[from->owner].histogram, from);
}

static void copy_states(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->states, snapshot->states.count);
	for_each_row(from, snapshot->states)
		*append(record->states) = (struct state){
			.state = (enum khprof_state)from->state,
			.pid = from->pid,
			.start_ns = from->start_ns,
			.wall_ns = from->wall_ns,
			.kernel = from->kernel,
		};

	make_room(record, record->state_totals, snapshot->state_totals.count);
	for_each_row(from, snapshot->state_totals)
		*append(record->state_totals) = (struct state_total){
			.state = (enum khprof_state)from->state,
			.count = from->count,
			.wall_ns = from->wall_ns,
			.kernel = from->kernel,
		};

	record->state = record_last_state(record);
}

static void copy_tasks(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->tasks, snapshot->tasks.count);
	for_each_row(from, snapshot->tasks)
		*append(record->tasks) = (struct task){
			.name = record_text(record, from->name),
			.tid = from->tid,
			.pid = from->pid,
			.start_ns = from->start_ns,
			.wall_ns = from->wall_ns,
			.alive = from->alive,
			.folded = from->folded,
			.kernel = from->kernel,
		};

	make_room_by_owner(record, record->tasks, open_spans, snapshot->open_spans, task);
	for_each_row(from, snapshot->open_spans)
		*append(record->tasks.row[from->task].open_spans) = (struct open_span){
			.stage = record_name(record, from->stage),
			.start_ns = from->start_ns,
		};
}

static void copy_jobs(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->jobs, snapshot->jobs.count);
	for_each_row(from, snapshot->jobs)
		*append(record->jobs) = (struct job){
			.id = from->id,
			.open = from->open,
			.start_ns = from->start_ns,
			.wall_ns = from->wall_ns,
			.kernel = from->kernel,
		};

	make_room_by_owner(record, record->jobs, stages, snapshot->job_stages, job);
	for_each_row(from, snapshot->job_stages)
		*append(record->jobs.row[from->job].stages) = (struct job_stage){
			.name = record_name(record, from->name),
			.calls = from->calls,
			.total_ns = from->total_ns,
			.self_ns = from->self_ns,
		};

	make_room_by_owner(record, record->jobs, counters, snapshot->job_counters, job);
	for_each_row(from, snapshot->job_counters)
		*append(record->jobs.row[from->job].counters) = (struct job_counter){
			.name = record_name(record, from->name),
			.value = from->value,
		};
}

struct record *record_from_snapshot(const struct khprof_snapshot *snapshot)
{
	struct record *record = record_new();

	copy_run(record, snapshot);
	copy_stages(record, snapshot);
	copy_metrics(record, snapshot);
	copy_states(record, snapshot);
	copy_tasks(record, snapshot);
	copy_jobs(record, snapshot);
	return record;
}

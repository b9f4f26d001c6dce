// SPDX-License-Identifier: MIT
#include "input/from_snapshot.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/syscall_names.h"
#include "findings/findings.h"
#include "model/fields.h"
#include "model/lists.h"
#include "model/process_chain.h"

#define NS_PER_S 1000000000U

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

static const char *name_or_null(struct record *record, const char *name)
{
	return *name ? record_name(record, name) : NULL;
}

/* A call that another processor made, or that this tool does not know, keeps its number. */
static const char *name_call(const char *call)
{
	const size_t length = strlen(KHPROF_CALL_PREFIX);

	if (strncmp(call, KHPROF_CALL_PREFIX, length) != 0)
		return call;
	return syscall_name(strtoull(call + length, NULL, 10), false) ?: call;
}

/* Makes a member of a row that was copied from the snapshot keep the record's promises. */
static void adopt_member(struct record *record, const struct field *field, char *row)
{
	const char **text = (void *)(row + field->offset);

	/* An older file lacks the column. */
	if (field->optional && (field->type == FIELD_FLAG || field->type == FIELD_CHOICE) &&
	    !known(field_number(field, row)))
		field_set_number(field, row, 0);
	else if (field->type == FIELD_FLAG)
		field_set_number(field, row, field_number(field, row) != 0);
	else if (field->type == FIELD_TEXT_OR_NULL && !**text)
		*text = NULL;
	else if (field->call)
		*text = record_name(record, name_call(*text));
	else if (field->type == FIELD_TEXT || field->type == FIELD_TEXT_OR_NULL)
		*text = field->prose ? record_text(record, *text) : record_name(record, *text);
}

/* Fills @list, a member of @record, from the snapshot's @table, which has the same row type. */
static void copy_table(struct record *record, void *list, const void *table)
{
	const struct field *description = field_of_list(record, list);
	struct any_list from, to;

	memcpy(&from, table, sizeof(from));
	to = (struct any_list){ record_alloc(record, from.count, description->row_size),
				from.count };
	for (size_t i = 0; i < to.count; i++) {
		const size_t offset = i * description->row_size;
		void *row = memcpy(to.row + offset, from.row + offset, description->row_size);

		if (description->type == FIELD_MAP)
			*(const char **)row = record_name(record, *(const char **)row);
		for (const struct field *field = description->fields; field->key; field++)
			adopt_member(record, field, row);
	}
	memcpy(list, &to, sizeof(to));
}

/* Copies the lists that fields.c describes with SNAPSHOT_ROWS(). */
static void copy_shared_tables(struct record *record, const struct khprof_snapshot *snapshot)
{
	for (const struct field *list = record_fields; list->key; list++) {
		if (list->snapshot_offset)
			copy_table(record, (char *)record + list->offset,
				   (const char *)snapshot + list->snapshot_offset);
	}
}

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
	record->source = summary->source < KHPROF_SOURCES ? source_names[summary->source] : NULL;
	record->detail = (enum khprof_detail)run->detail;
	if (!summary->ended)
		record->status = STATUS_RUNNING;
	else if (summary->state == KHPROF_STATE_FAILED)
		record->status = STATUS_FAILED;
	else
		record->status = STATUS_COMPLETED;
	record->exit = (struct khprof_ending){ summary->exit_code, summary->exit_signal };
	record->pid = summary->pid;
	record->interval_start_ns = summary->start_ns;
	record->wall_ns = run->wall_ns;
	record->task_count = run->task_count;
	record->peak_resident_bytes = run->peak_resident_bytes;
	record->peak_total_resident_bytes = run->peak_total_resident_bytes;
	record->machine_suspended_ns = run->machine_suspended_ns;
	record->steal_ns = run->steal_ns;
	record->interrupt_ns = run->interrupt_ns;
	record->experiment_ns = summary->experiment_ns;
	record->totals = run->totals;
	record->outside = run->outside;
	record->unattributed = run->unattributed;
	record->job_count = summary->job_count;
	record->heap = run->heap;
	record->outside_heap = run->outside_heap;
	record->verbosity = summary->verbosity;
	record->revealed = (struct revealed){ summary->reveals_commands == 1,
					      summary->reveals_files == 1,
					      summary->reveals_peers == 1 };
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
			.macro_stage = macro_stage_of(from->name),
			.suspended_ns = from->suspended_ns,
			.blocked_calls = from->blocked_calls,
			.blocked_ns = from->blocked_ns,
			.serial_calls = from->serial_calls,
			.serial_ns = from->serial_ns,
			.derived_ns = from->derived_ns,
			.bytes = from->bytes,
			.first_start_ns = from->first_start_ns,
			.last_end_ns = from->last_end_ns,
			.thread_count = from->thread_count,
			.busiest_thread_ns = from->busiest_thread_ns,
			.so_far = NOTHING_SO_FAR,
			.heap = from->heap,
		};

	make_room_by_owner(record, record->stages, histogram, snapshot->stage_buckets, owner);
	for_each_row(from, snapshot->stage_buckets)
		add_bucket(&record->stages.row[from->owner].histogram, from);
}

/* @names has each row's stage. A file or a scribbled region may have a cycle. */
static struct call_path path_of(struct record *record, const struct khprof_snapshot *snapshot,
				const char *const *names, uint64_t index)
{
	const char *upward[KHPROF_MAX_PATHS + 1];
	bool seen[KHPROF_MAX_PATHS] = { false };
	struct call_path path = { NULL };

	for (; known(index) && !seen[index]; index = snapshot->paths.row[index].parent) {
		seen[index] = true;
		upward[path.count++] = names[index];
		if (!snapshot->paths.row[index].merged)
			continue;
		if (strcmp(names[index], KHPROF_OVERFLOW_STAGE) != 0)
			upward[path.count++] = KHPROF_OVERFLOW_STAGE;
		break;
	}
	path.row = record_alloc(record, path.count, sizeof(*path.row));
	for (size_t i = 0; i < path.count; i++)
		path.row[i] = upward[path.count - 1 - i];
	return path;
}

static void copy_tree(struct record *record, const struct khprof_snapshot *snapshot)
{
	const char **names = record_alloc(record, snapshot->paths.count, sizeof(*names));

	make_room(record, record->stage_tree, snapshot->paths.count);
	for_each_row(from, snapshot->paths)
		names[from - snapshot->paths.row] = record_name(record, from->stage);
	for_each_row(from, snapshot->paths)
		*append(record->stage_tree) = (struct stage_path){
			.path = path_of(record, snapshot, names, from - snapshot->paths.row),
			.calls = from->calls,
			.total_ns = from->total_ns,
			.self_ns = from->self_ns,
			.total_ns_so_far = KHPROF_UNKNOWN,
			.kernel = from->kernel,
		};
}

/* An interval has all the stages and paths of the whole, in the same order. */
void record_add_so_far(struct record *record, const struct khprof_snapshot *whole)
{
	const struct khprof_stage_stats *from = whole->stages.row;

	for_each_mutable(stage, record->stages) {
		stage->so_far = (struct stage_so_far){ from->total_ns, from->first_start_ns,
						       from->thread_count,
						       from->busiest_thread_ns };
		from++;
	}
	/* Earlier intervals may have a merged row, and those under it, by another path. */
	for (size_t i = 0; i < record->stage_tree.count; i++) {
		if (strcmp(*record->stage_tree.row[i].path.row, KHPROF_OVERFLOW_STAGE) != 0)
			record->stage_tree.row[i].total_ns_so_far = whole->paths.row[i].total_ns;
	}
	if (whole->summary.row->ended)
		copy_table(record, &record->run_critical_path.samples, &whole->samples);
}

static void copy_labelled(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->labelled_stages, snapshot->labelled.count);
	for_each_row(from, snapshot->labelled)
		*append(record->labelled_stages) = (struct labelled_stage){
			.stage = record_name(record, from->stage),
			.calls = from->calls,
			.total_ns = from->total_ns,
		};

	make_room_by_owner(record, record->labelled_stages, labels, snapshot->labels, owner);
	for_each_row(from, snapshot->labels)
		*append(record->labelled_stages.row[from->owner].labels) = (struct label){
			.key = record_name(record, from->key),
			.value = record_name(record, from->value),
		};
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
			.span_calls = from->span_calls,
			.busy_ns = from->busy_ns,
			.blocked_ns = from->blocked_ns,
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
			.name = *from->name ? record_name(record, from->name) : NULL,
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

static void copy_queues(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->queues, snapshot->queues.count);
	for_each_row(from, snapshot->queues)
		*append(record->queues) = (struct queue){
			.name = record_name(record, from->name),
			.depth = from->depth,
			.high_water = from->high_water,
			.enqueues = from->enqueues,
			.dequeues = from->dequeues,
			.links = from->links,
			.unmatched = from->unmatched,
			.wait_ns = from->wait_ns,
			.latency_ns = from->latency_ns,
		};

	make_room_by_owner(record, record->queues, histogram, snapshot->queue_buckets, owner);
	for_each_row(from, snapshot->queue_buckets)
		add_bucket(&record->queues.row[from->owner].histogram, from);
}

static void copy_indexed_counters(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->indexed_counters, snapshot->indexed.count);
	for_each_row(from, snapshot->indexed) {
		struct indexed_counter *counter = append(record->indexed_counters);

		counter->name = record_name(record, from->name);
		counter->unit = (enum khprof_unit)from->unit;
		counter->out_of_range = from->out_of_range;
		make_room(record, counter->slots, KHPROF_INDEXED_SLOTS);
		for (size_t i = 0; i < KHPROF_INDEXED_SLOTS; i++)
			*append(counter->slots) = from->slot[i];
	}
}

static void copy_spans(struct record *record, const struct khprof_snapshot *snapshot)
{
	struct timeline *timeline = &record->timeline;

	make_room(record, timeline->spans.kept, snapshot->spans.count);
	for_each_row(from, snapshot->spans)
		*append(timeline->spans.kept) = (struct span){
			.stage = record_name(record, from->stage),
			.id = from->id,
			.parent = from->parent,
			.start_ns = from->start_ns,
			.duration_ns = from->duration_ns,
			.suspended_ns = from->suspended_ns,
			.tid = from->tid,
			.pid = from->pid,
			.job = from->job,
			.origin = (enum khprof_origin)from->origin,
			.blocked = from->flags & KHPROF_SPAN_BLOCKED,
			.serial = from->flags & KHPROF_SPAN_SERIAL,
		};
}

static void copy_switches(struct record *record, const struct khprof_snapshot *snapshot)
{
	struct timeline *timeline = &record->timeline;

	make_room(record, timeline->switches.kept, snapshot->switches.count);
	for_each_row(from, snapshot->switches)
		*append(timeline->switches.kept) = (struct task_switch){
			.tid = from->tid,
			.pid = from->pid,
			.stage = name_or_null(record, from->stage),
			.left_ns = from->left_ns,
			.woken_ns = from->woken_ns,
			.back_ns = from->back_ns,
			.cpu = from->cpu,
			.slept = from->flags & KHPROF_WAIT_SLEPT,
			.lock = from->flags & KHPROF_WAIT_LOCK,
			.unfinished = from->flags & KHPROF_WAIT_UNFINISHED,
			.waker = (enum khprof_cause)from->cause,
			.waker_tid = from->waker_tid,
			.waker_stage = name_or_null(record, from->waker_stage),
		};
}

static uint64_t dropped(uint64_t emitted, size_t kept)
{
	return known(emitted) && emitted >= kept ? emitted - kept : KHPROF_UNKNOWN;
}

#define count_ring(ring, total) \
	((ring).emitted = (total), (ring).dropped = dropped(total, (ring).kept.count))

static void copy_timeline(struct record *record, const struct khprof_snapshot *snapshot)
{
	const struct khprof_summary_row *summary = snapshot->summary.row;
	struct timeline *timeline = &record->timeline;

	copy_table(record, &timeline->events.kept, &snapshot->events);
	copy_table(record, &timeline->routes.kept, &snapshot->routes);
	copy_table(record, &timeline->links.kept, &snapshot->links);
	copy_spans(record, snapshot);
	copy_switches(record, snapshot);
	count_ring(timeline->events, summary->events_emitted);
	count_ring(timeline->routes, summary->routes_emitted);
	count_ring(timeline->links, summary->links_emitted);
	count_ring(timeline->spans, summary->spans_emitted);
	count_ring(timeline->switches, summary->switches_emitted);
}

static void copy_collectors(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->collectors, snapshot->collectors.count);
	for_each_row(from, snapshot->collectors)
		*append(record->collectors) = (struct collector){
			.name = record_name(record, from->name),
			.availability = (enum khprof_availability)from->availability,
			.detail = *from->detail ? record_text(record, from->detail) : NULL,
		};

	make_room_by_owner(record, record->collectors, readings, snapshot->readings, collector);
	for_each_row(from, snapshot->readings)
		*append(record->collectors.row[from->collector].readings) = (struct reading){
			.key = record_name(record, from->key),
			.value = from->value,
		};
}

struct record *record_from_snapshot(const struct khprof_snapshot *snapshot)
{
	struct record *record = record_new();

	copy_run(record, snapshot);
	copy_shared_tables(record, snapshot);
	copy_table(record, &record->critical_path.samples, &snapshot->samples);
	copy_stages(record, snapshot);
	copy_tree(record, snapshot);
	copy_labelled(record, snapshot);
	copy_metrics(record, snapshot);
	copy_tasks(record, snapshot);
	copy_jobs(record, snapshot);
	copy_queues(record, snapshot);
	copy_indexed_counters(record, snapshot);
	copy_timeline(record, snapshot);
	copy_collectors(record, snapshot);
	if (or_zero(record->experiment_ns))
		record_set_gap(
			record, GAP_EXPERIMENT, KHPROF_UNKNOWN,
			"Experiments of predict paused this run's threads, so its times are not the program's own.");
	record->state = record_last_state(record);
	record_chain_processes(record);
	record_sort_maps(record);
	record_diagnose(record);
	return record;
}

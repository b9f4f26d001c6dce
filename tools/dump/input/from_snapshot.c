// SPDX-License-Identifier: MIT
/* Turns the library's flat tables into a record. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "findings/findings.h"
#include "input/from_snapshot.h"
#include "lib/snapshot/snapshot.h"

#define NS_PER_S 1000000000U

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
	record->peak_total_resident_bytes = run->peak_total_resident_bytes;
	record->machine_suspended_ns = run->machine_suspended_ns;
	record->steal_ns = run->steal_ns;
	record->interrupt_ns = run->interrupt_ns;
	record->totals = run->totals;
	record->outside = run->outside;
	record->unattributed = run->unattributed;
	record->job_count = summary->job_count;
	record->heap = run->heap;
	record->outside_heap = run->outside_heap;
	record->verbosity = summary->verbosity;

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

/* An interval has all the stages of the whole, in the same order. */
void record_add_so_far(struct record *record, const struct khprof_snapshot *whole)
{
	const struct khprof_stage_stats *from = whole->stages.row;

	for_each_mutable(stage, record->stages) {
		stage->so_far = (struct stage_so_far){ from->total_ns, from->first_start_ns,
						       from->thread_count,
						       from->busiest_thread_ns };
		from++;
	}
	if (whole->summary.row->ended)
		record_copy_path(record, &record->run_critical_path, whole);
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
			.at_start = from->at_start,
			.at_end = from->at_end,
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

static void copy_tallies(struct record *record, const struct khprof_snapshot *snapshot)
{
	make_room(record, record->caches, snapshot->caches.count);
	for_each_row(from, snapshot->caches)
		*append(record->caches) = (struct cache){
			.name = record_name(record, from->name),
			.hits = from->hits,
			.misses = from->misses,
		};

	make_room(record, record->retries, snapshot->retries.count);
	for_each_row(from, snapshot->retries)
		*append(record->retries) = (struct retry){
			.cause = record_name(record, from->cause),
			.attempts = from->attempts,
		};

	make_room(record, record->event_totals, snapshot->event_totals.count);
	for_each_row(from, snapshot->event_totals)
		*append(record->event_totals) = (struct event_total){
			.name = record_name(record, from->name),
			.annotation = from->annotation,
			.count = from->count,
			.sampled_out = from->sampled_out,
		};

	make_room(record, record->backends, snapshot->backends.count);
	for_each_row(from, snapshot->backends)
		*append(record->backends) = (struct backend){
			.name = record_name(record, from->name),
			.batches = from->batches,
			.recovered = from->recovered,
		};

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

static void copy_events(struct record *record, const struct khprof_snapshot *snapshot)
{
	struct timeline *timeline = &record->timeline;

	make_room(record, timeline->events.kept, snapshot->events.count);
	for_each_row(from, snapshot->events)
		*append(timeline->events.kept) = (struct event){
			.name = record_name(record, from->name),
			.annotation = from->annotation,
			.sequence = from->sequence,
			.time_ns = from->time_ns,
			.value = from->value,
			.tid = from->tid,
			.pid = from->pid,
			.job = from->job,
		};
	count_ring(timeline->events, snapshot->summary.row->events_emitted);

	make_room(record, timeline->routes.kept, snapshot->routes.count);
	for_each_row(from, snapshot->routes)
		*append(timeline->routes.kept) = (struct route){
			.sequence = from->sequence,
			.workload = record_name(record, from->workload),
			.requested = record_name(record, from->requested),
			.selected = record_name(record, from->selected),
			.completed = record_name(record, from->completed),
			.recovered_from = *from->recovered_from ?
						  record_name(record, from->recovered_from) :
						  NULL,
		};
	count_ring(timeline->routes, snapshot->summary.row->routes_emitted);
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
	count_ring(timeline->spans, snapshot->summary.row->spans_emitted);

	make_room(record, timeline->links.kept, snapshot->links.count);
	for_each_row(from, snapshot->links)
		*append(timeline->links.kept) = (struct link){
			.queue = record_name(record, from->queue),
			.item = from->item,
			.enqueue_ns = from->enqueue_ns,
			.dequeue_ns = from->dequeue_ns,
			.producer_tid = from->producer_tid,
			.consumer_tid = from->consumer_tid,
		};
	count_ring(timeline->links, snapshot->summary.row->links_emitted);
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
	copy_stages(record, snapshot);
	copy_labelled(record, snapshot);
	copy_metrics(record, snapshot);
	copy_states(record, snapshot);
	copy_tasks(record, snapshot);
	copy_jobs(record, snapshot);
	copy_queues(record, snapshot);
	copy_tallies(record, snapshot);
	copy_events(record, snapshot);
	copy_spans(record, snapshot);
	copy_collectors(record, snapshot);
	record_sort_maps(record);
	record_copy_waits(record, snapshot);
	record_diagnose(record);
	return record;
}

// SPDX-License-Identifier: MIT
/*
 * khprof_snapshot_subtract() gives what happened in the interval between two snapshots of a run.
 * This file handles the run, stages, metrics, tasks, states, jobs and gaps.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "region/region.h"
#include "base/forward.h"
#include "snapshot/processes.h"
#include "snapshot/subtract.h"

static uint64_t end_of(const struct khprof_snapshot *snapshot)
{
	return khprof_plus(snapshot->summary.row->start_ns, snapshot->run.row->wall_ns);
}

void khprof_apply_buckets(uint64_t *buckets, const struct khprof_bucket_row *rows, size_t count,
			  size_t owner, int sign)
{
	size_t i;

	for (i = 0; i < count; i++) {
		uint64_t *bucket = &buckets[khprof_bucket_of(rows[i].low)];

		if (rows[i].owner == owner)
			*bucket = sign > 0 ? rows[i].count : khprof_minus(*bucket, rows[i].count);
	}
}

void khprof_subtract_extremes(struct khprof_spread *later, const struct khprof_spread *earlier)
{
	if (later->min == earlier->min)
		later->min = KHPROF_UNKNOWN;
	if (later->max == earlier->max)
		later->max = KHPROF_UNKNOWN;
}

/* The live bytes and their peak stay as they were at the interval's end. */
static void subtract_heap(struct khprof_heap *heap, const struct khprof_heap *old)
{
	/* At the earlier snapshot, no allocator had called the hooks yet. */
	if (old->allocations == KHPROF_UNKNOWN)
		return;
	heap->allocations = khprof_minus(heap->allocations, old->allocations);
	heap->frees = khprof_minus(heap->frees, old->frees);
	heap->allocated_bytes = khprof_minus(heap->allocated_bytes, old->allocated_bytes);
	heap->freed_bytes = khprof_minus(heap->freed_bytes, old->freed_bytes);
}

static void subtract_extras(struct khprof_stage_stats *stage, const struct khprof_stage_stats *old)
{
	stage->suspended_ns = khprof_minus(stage->suspended_ns, old->suspended_ns);
	stage->blocked_calls = khprof_minus(stage->blocked_calls, old->blocked_calls);
	stage->blocked_ns = khprof_minus(stage->blocked_ns, old->blocked_ns);
	stage->serial_calls = khprof_minus(stage->serial_calls, old->serial_calls);
	stage->serial_ns = khprof_minus(stage->serial_ns, old->serial_ns);
	stage->derived_ns = khprof_minus(stage->derived_ns, old->derived_ns);
	stage->bytes = khprof_minus(stage->bytes, old->bytes);
	subtract_heap(&stage->heap, &old->heap);
	if (!old->thread_count)
		return;
	stage->first_start_ns = stage->thread_count = stage->busiest_thread_ns = KHPROF_UNKNOWN;
	if (stage->last_end_ns == old->last_end_ns)
		stage->last_end_ns = KHPROF_UNKNOWN;
}

static void subtract_stage(const struct khprof_pair *pair, size_t index)
{
	const struct khprof_snapshot *later = pair->later, *earlier = pair->earlier;
	struct khprof_stage_stats stage = later->stages.row[index];
	const struct khprof_stage_stats *old = khprof_snapshot_find_stage(earlier, stage.name);
	uint64_t buckets[KHPROF_BUCKETS] = { 0 };

	khprof_apply_buckets(buckets, later->stage_buckets.row, later->stage_buckets.count, index,
			     1);
	if (old) {
		khprof_apply_buckets(buckets, earlier->stage_buckets.row,
				     earlier->stage_buckets.count,
				     (size_t)(old - earlier->stages.row), -1);
		stage.calls = khprof_minus(stage.calls, old->calls);
		stage.self_ns = khprof_minus(stage.self_ns, old->self_ns);
		stage.total_ns = khprof_minus(stage.total_ns, old->total_ns);
		if (stage.total_ns < stage.self_ns)
			stage.total_ns = stage.self_ns;
		khprof_kernel_subtract(&stage.kernel, &old->kernel);
		subtract_extras(&stage, old);
		khprof_subtract_extremes(&stage.duration_ns, &old->duration_ns);
	}
	khprof_add_histogram(pair->to, KHPROF_KIND_STAGE, buckets, &stage.duration_ns);
	khprof_append_copy(pair->to, stages, stage);
}

/* Every row stays, so the parents' indexes still hold. */
static void subtract_path(const struct khprof_pair *pair, size_t index)
{
	struct khprof_path_row path = pair->later->paths.row[index];
	size_t i;

	for (i = 0; i < pair->earlier->paths.count; i++) {
		const struct khprof_path_row *old = &pair->earlier->paths.row[i];

		if (old->number != path.number)
			continue;
		path.calls = khprof_minus(path.calls, old->calls);
		path.self_ns = khprof_minus(path.self_ns, old->self_ns);
		path.total_ns = khprof_minus(path.total_ns, old->total_ns);
		if (path.total_ns < path.self_ns)
			path.total_ns = path.self_ns;
		khprof_kernel_subtract(&path.kernel, &old->kernel);
	}
	khprof_append_copy(pair->to, paths, path);
}

static void subtract_metric(const struct khprof_pair *pair, size_t index)
{
	const struct khprof_snapshot *later = pair->later, *earlier = pair->earlier;
	struct khprof_metric_stats metric = later->metrics.row[index];
	const struct khprof_metric_stats *old = khprof_snapshot_find_metric(earlier, metric.name);
	uint64_t buckets[KHPROF_BUCKETS] = { 0 };

	khprof_apply_buckets(buckets, later->metric_buckets.row, later->metric_buckets.count, index,
			     1);
	if (old) {
		khprof_apply_buckets(buckets, earlier->metric_buckets.row,
				     earlier->metric_buckets.count,
				     (size_t)(old - earlier->metrics.row), -1);
		/* Sums wrap, so their differences do too. */
		if (metric.kind != KHPROF_KIND_GAUGE)
			metric.value -= old->value;
		metric.count = khprof_minus(metric.count, old->count);
		khprof_subtract_extremes(&metric.spread, &old->spread);
	}
	khprof_add_histogram(pair->to, KHPROF_KIND_DISTRIBUTION, buckets, &metric.spread);
	khprof_append_copy(pair->to, metrics, metric);
}

static int by_birth(const void *a, const void *b)
{
	const struct khprof_task_row *left = a, *right = b;

	if (!left->folded != !right->folded)
		return left->folded ? -1 : 1;
	if (left->folded)
		return strcmp(left->name, right->name);
	if (left->start_ns != right->start_ns)
		return left->start_ns < right->start_ns ? -1 : 1;
	return (left->pid > right->pid) - (left->pid < right->pid);
}

static void subtract_task(struct khprof_task_row *task, const struct khprof_task_row *old)
{
	task->wall_ns = khprof_minus(task->wall_ns, old->wall_ns);
	khprof_kernel_subtract(&task->kernel, &old->kernel);
	task->span_calls = khprof_minus(task->span_calls, old->span_calls);
	task->busy_ns = khprof_minus(task->busy_ns, old->busy_ns);
	task->blocked_ns = khprof_minus(task->blocked_ns, old->blocked_ns);
}

/* The row that a task of this name was folded into: its own, or the one without a name. */
static struct khprof_task_row *find_fold(struct khprof_task_row *tasks, size_t count,
					 const char *name)
{
	struct khprof_task_row *nameless = NULL;
	size_t i;

	for (i = 0; i < count && tasks[i].folded; i++) {
		if (!strcmp(tasks[i].name, name))
			return &tasks[i];
		if (!*tasks[i].name)
			nameless = &tasks[i];
	}
	return nameless;
}

static struct khprof_task_row *copy_tasks(const struct khprof_snapshot *snapshot)
{
	struct khprof_task_row *copy = calloc(snapshot->tasks.count + 1, sizeof(*copy));

	if (copy && snapshot->tasks.count)
		memcpy(copy, snapshot->tasks.row, snapshot->tasks.count * sizeof(*copy));
	return copy;
}

static void append_task(const struct khprof_pair *pair, struct khprof_task_row task, size_t index)
{
	const struct khprof_snapshot *later = pair->later;
	size_t i;

	for (i = 0; i < later->open_spans.count; i++) {
		struct khprof_open_span_row span = later->open_spans.row[i];

		if (span.task != index)
			continue;
		span.task = pair->to->tasks.count;
		khprof_append_copy(pair->to, open_spans, span);
	}
	khprof_append_copy(pair->to, tasks, task);
}

/* A task is known by its start and process, since an exec can change its tid and name. */
static void subtract_tasks(const struct khprof_pair *pair, struct khprof_task_row *tasks,
			   struct khprof_task_row *old, bool *matched)
{
	const size_t count = pair->later->tasks.count, old_count = pair->earlier->tasks.count;
	size_t i;

	qsort(old, old_count, sizeof(*old), by_birth);
	for (i = 0; i < count; i++) {
		const struct khprof_task_row *same = bsearch(&tasks[i], old, old_count,
							     sizeof(*old), by_birth);

		if (!same)
			continue;
		matched[same - old] = true;
		subtract_task(&tasks[i], same);
		if (tasks[i].folded > same->folded)
			tasks[i].folded -= same->folded;
	}
	/* An earlier task that has no row now was folded since, and took its counts with it. */
	for (i = 0; i < old_count; i++) {
		struct khprof_task_row *fold = matched[i] ? NULL :
							    find_fold(tasks, count, old[i].name);

		if (!fold)
			continue;
		subtract_task(fold, &old[i]);
		if (!old[i].alive && fold->folded > 1)
			fold->folded--;
	}
	for (i = 0; i < count; i++) {
		if (tasks[i].alive || tasks[i].wall_ns)
			append_task(pair, tasks[i], i);
	}
}

static void subtract_all_tasks(const struct khprof_pair *pair)
{
	struct khprof_task_row *tasks = copy_tasks(pair->later), *old = copy_tasks(pair->earlier);
	bool *matched = calloc(pair->earlier->tasks.count + 1, sizeof(*matched));
	uint64_t *task_count = &pair->to->run.row->task_count;
	size_t i;

	if (tasks && old && matched)
		subtract_tasks(pair, tasks, old, matched);
	else
		pair->to->out_of_memory = true;
	/* The interval's tasks are those born in it, and those that were alive at its start. */
	*task_count = khprof_minus(*task_count, pair->earlier->run.row->task_count);
	for (i = 0; i < pair->earlier->tasks.count; i++)
		*task_count = khprof_plus(*task_count, pair->earlier->tasks.row[i].alive);
	free(matched);
	free(old);
	free(tasks);
}

static void subtract_states(const struct khprof_pair *pair)
{
	const struct khprof_snapshot *later = pair->later, *earlier = pair->earlier;
	size_t i, j;

	for (i = 0; i < later->states.count; i++) {
		struct khprof_state_row row = later->states.row[i];

		for (j = 0; j < earlier->states.count; j++) {
			const struct khprof_state_row *old = &earlier->states.row[j];

			if (old->pid != row.pid || old->start_ns != row.start_ns ||
			    old->state != row.state)
				continue;
			row.start_ns = pair->from_ns;
			row.at_start = old->at_end;
			row.wall_ns = khprof_minus(row.wall_ns, old->wall_ns);
			khprof_kernel_subtract(&row.kernel, &old->kernel);
			break;
		}
		if (row.start_ns >= pair->from_ns && (row.wall_ns || j == earlier->states.count))
			khprof_append(pair->to, states, row);
	}
	for (i = 0; i < later->state_totals.count; i++) {
		struct khprof_state_total_row total = later->state_totals.row[i];

		for (j = 0; j < earlier->state_totals.count; j++) {
			const struct khprof_state_total_row *old = &earlier->state_totals.row[j];

			if (old->state != total.state)
				continue;
			total.count = khprof_minus(total.count, old->count);
			total.wall_ns = khprof_minus(total.wall_ns, old->wall_ns);
			khprof_kernel_subtract(&total.kernel, &old->kernel);
		}
		if (total.count || total.wall_ns)
			khprof_append(pair->to, state_totals, total);
	}
}

/* A job is kept whole if any of it falls in the interval. */
static void copy_job(const struct khprof_pair *pair, size_t index)
{
	const struct khprof_snapshot *later = pair->later;
	const struct khprof_job_row *job = &later->jobs.row[index];
	size_t i;

	if (!job->open && khprof_plus(job->start_ns, job->wall_ns) <= pair->from_ns)
		return;
	for (i = 0; i < later->job_stages.count; i++) {
		struct khprof_job_stage_row row = later->job_stages.row[i];

		if (row.job != index)
			continue;
		row.job = pair->to->jobs.count;
		khprof_append_copy(pair->to, job_stages, row);
	}
	for (i = 0; i < later->job_counters.count; i++) {
		struct khprof_job_counter_row row = later->job_counters.row[i];

		if (row.job != index)
			continue;
		row.job = pair->to->jobs.count;
		khprof_append_copy(pair->to, job_counters, row);
	}
	khprof_append_copy(pair->to, jobs, *job);
}

static void subtract_gaps(const struct khprof_pair *pair)
{
	size_t i, j;

	for (i = 0; i < pair->later->gaps.count; i++) {
		const struct khprof_gap_row *gap = &pair->later->gaps.row[i];
		uint64_t count = gap->count;

		if (khprof_is_ring_gap(gap->what) || !strcmp(gap->what, KHPROF_GAP_PROCESS_ROWS))
			continue;
		for (j = 0; j < pair->earlier->gaps.count; j++) {
			if (!strcmp(pair->earlier->gaps.row[j].reason, gap->reason))
				count = khprof_minus(count, pair->earlier->gaps.row[j].count);
		}
		khprof_add_drop(pair->to, khprof_keep_text(pair->to, gap->what),
				khprof_keep_text(pair->to, gap->reason), count);
	}
	khprof_add_gap(pair->to, "extremes",
		       "an interval's minimum and maximum are known only where it set the run's; "
		       "its threads in a stage, only if the stage is new; peak memory, high water "
		       "and the choice of slowest jobs are the whole run's");
}

static void subtract_run(const struct khprof_pair *pair)
{
	const struct khprof_run_stats *old = pair->earlier->run.row;
	struct khprof_summary_row *summary = pair->to->summary.row;
	struct khprof_run_stats *run = pair->to->run.row;
	size_t i;

	*run = *pair->later->run.row;
	run->wall_ns = khprof_minus(run->wall_ns, old->wall_ns);
	run->machine_suspended_ns = khprof_minus(run->machine_suspended_ns,
						 old->machine_suspended_ns);
	run->steal_ns = khprof_minus(run->steal_ns, old->steal_ns);
	run->interrupt_ns = khprof_minus(run->interrupt_ns, old->interrupt_ns);
	khprof_kernel_subtract(&run->totals, &old->totals);
	khprof_kernel_subtract(&run->outside, &old->outside);
	khprof_kernel_subtract(&run->unattributed, &old->unattributed);
	subtract_heap(&run->heap, &old->heap);
	subtract_heap(&run->outside_heap, &old->outside_heap);
	*summary = *pair->later->summary.row;
	summary->start_ns = pair->from_ns;
	summary->experiment_ns = khprof_minus(summary->experiment_ns,
					      pair->earlier->summary.row->experiment_ns);
	summary->job_count = khprof_minus(summary->job_count,
					  pair->earlier->summary.row->job_count);
	for (i = 0; i < pair->later->identity.count; i++)
		khprof_append_copy(pair->to, identity, pair->later->identity.row[i]);
}

int khprof_snapshot_subtract(const struct khprof_snapshot *later,
			     const struct khprof_snapshot *earlier,
			     struct khprof_snapshot **difference)
{
	KHPROF_FORWARD(snapshot_subtract, later, earlier, difference);
	struct khprof_pair pair = { .later = later, .earlier = earlier };
	size_t i;

	if (!difference)
		return -EINVAL;
	*difference = NULL;
	if (!later || !earlier || later->run.row->id != earlier->run.row->id ||
	    later->summary.row->realtime_ns != earlier->summary.row->realtime_ns ||
	    later->summary.row->start_ns != earlier->summary.row->start_ns ||
	    end_of(later) < end_of(earlier))
		return -EINVAL;
	pair.from_ns = end_of(earlier);
	pair.to = khprof_snapshot_new();
	if (!pair.to)
		return -ENOMEM;
	subtract_run(&pair);
	for (i = 0; i < later->stages.count; i++)
		subtract_stage(&pair, i);
	for (i = 0; i < later->paths.count; i++)
		subtract_path(&pair, i);
	for (i = 0; i < later->metrics.count; i++)
		subtract_metric(&pair, i);
	subtract_all_tasks(&pair);
	khprof_subtract_processes(&pair);
	subtract_states(&pair);
	for (i = 0; i < later->jobs.count; i++)
		copy_job(&pair, i);
	khprof_subtract_work(&pair);
	khprof_subtract_labelled(&pair);
	khprof_subtract_rings(&pair);
	subtract_gaps(&pair);
	return khprof_snapshot_complete(pair.to, difference);
}

// SPDX-License-Identifier: MIT
/* Gives programs the rows of a snapshot. */
#include <string.h>

#include "base/forward.h"
#include "snapshot/snapshot.h"

const struct khprof_run_stats *khprof_snapshot_run(const struct khprof_snapshot *snapshot)
{
	KHPROF_FORWARD(snapshot_run, snapshot);
	return snapshot ? snapshot->run.row : NULL;
}

const struct khprof_summary_row *khprof_snapshot_summary(const struct khprof_snapshot *snapshot)
{
	KHPROF_FORWARD(snapshot_summary, snapshot);
	return snapshot ? snapshot->summary.row : NULL;
}

#define ACCESSOR(name, type, table)                                                                \
	const struct khprof_##type *khprof_snapshot_##name(const struct khprof_snapshot *snapshot, \
							   size_t index)                           \
	{                                                                                          \
		KHPROF_FORWARD(snapshot_##name, snapshot, index);                                  \
		return snapshot && index < snapshot->table.count ? &snapshot->table.row[index] :   \
								   NULL;                           \
	}

ACCESSOR(stage, stage_stats, stages)
ACCESSOR(metric, metric_stats, metrics)
ACCESSOR(identity, identity_row, identity)
ACCESSOR(gap, gap_row, gaps)
ACCESSOR(stage_bucket, bucket_row, stage_buckets)
ACCESSOR(metric_bucket, bucket_row, metric_buckets)
ACCESSOR(queue_bucket, bucket_row, queue_buckets)
ACCESSOR(path, path_row, paths)
ACCESSOR(span, span_row, spans)
ACCESSOR(link, link_row, links)
ACCESSOR(event, event_row, events)
ACCESSOR(event_total, event_total_row, event_totals)
ACCESSOR(route, route_row, routes)
ACCESSOR(backend, backend_row, backends)
ACCESSOR(queue, queue_row, queues)
ACCESSOR(cache, cache_row, caches)
ACCESSOR(retry, retry_row, retries)
ACCESSOR(indexed, indexed_row, indexed)
ACCESSOR(state, state_row, states)
ACCESSOR(state_total, state_total_row, state_totals)
ACCESSOR(task, task_row, tasks)
ACCESSOR(job, job_row, jobs)
ACCESSOR(job_stage, job_stage_row, job_stages)
ACCESSOR(job_counter, job_counter_row, job_counters)

const struct khprof_stage_stats *khprof_snapshot_find_stage(const struct khprof_snapshot *snapshot,
							    const char *name)
{
	KHPROF_FORWARD(snapshot_find_stage, snapshot, name);
	const struct khprof_stage_stats *stage = NULL;
	size_t i = 0;

	while (name && (stage = khprof_snapshot_stage(snapshot, i++)) &&
	       strcmp(stage->name, name) != 0)
		;
	return stage;
}

const struct khprof_metric_stats *
khprof_snapshot_find_metric(const struct khprof_snapshot *snapshot, const char *name)
{
	KHPROF_FORWARD(snapshot_find_metric, snapshot, name);
	const struct khprof_metric_stats *metric = NULL;
	size_t i = 0;

	while (name && (metric = khprof_snapshot_metric(snapshot, i++)) &&
	       strcmp(metric->name, name) != 0)
		;
	return metric;
}

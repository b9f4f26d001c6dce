// SPDX-License-Identifier: MIT
/* Decodes jobs: the open and the slowest for a run's snapshot, or one job for khprof_job_end(). */
#include <errno.h>
#include <stdlib.h>

#include "decode/decode.h"
#include "region/names.h"

struct candidate {
	uint64_t state;
	uint64_t start_ns;
	uint64_t wall_ns;
	uint32_t row;
};

static struct khprof_kernel job_kernel(const struct khprof_region *region, uint32_t row)
{
	struct khprof_kernel kernel = khprof_read_columns(region, khprof_job_row(region, row));

	khprof_forget_unattributable(&kernel, region);
	if (khprof_uses_perf(region))
		khprof_put_perf_figures(&kernel,
					khprof_job_part(region, row, KHPROF_TABLE_PERF_JOB, 0));
	return kernel;
}

static bool read_stage(const struct khprof_region *region, uint32_t job, uint32_t row,
		       struct khprof_job_stage *copy)
{
	const struct khprof_job_stage *stage = khprof_job_part(region, job, KHPROF_TABLE_JOB_STAGES,
							       row);

	*copy = (struct khprof_job_stage){ khprof_load(&stage->calls),
					   khprof_load(&stage->total_ns),
					   khprof_load(&stage->self_ns) };
	/*
	 * A span that was already open when its thread entered the job has self time, but no call.
	 */
	khprof_raise(&copy->total_ns, copy->self_ns);
	if (!copy->calls && !copy->total_ns)
		return false;
	copy->total_ns = khprof_wall_time(region, copy->total_ns);
	copy->self_ns = khprof_wall_time(region, copy->self_ns);
	return true;
}

static uint64_t read_counter(const struct khprof_region *region, uint32_t job, uint32_t row)
{
	return khprof_load(
		(const uint64_t *)khprof_job_part(region, job, KHPROF_TABLE_JOB_COUNTERS, row));
}

/* A job that has no name, or that is being named just now, gets an empty one. */
static const char *read_name(struct khprof_decoder *decoder, uint32_t job)
{
	const struct khprof_job_name *name;
	char text[sizeof(name->text)];
	uint64_t version;

	if (!khprof_rows(decoder->region, KHPROF_TABLE_JOB_NAME))
		return "";
	name = khprof_job_part(decoder->region, job, KHPROF_TABLE_JOB_NAME, 0);
	version = khprof_acquire(&name->version);
	khprof_text_read(text, name->text, sizeof(text));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!*text || version & 1 || khprof_load(&name->version) != version)
		return "";
	return khprof_keep_text(decoder->snapshot, text);
}

static void append_job(struct khprof_decoder *decoder, const struct candidate *candidate)
{
	const struct khprof_region *region = decoder->region;
	const struct khprof_job_head *head = khprof_job_head(region, candidate->row);
	struct khprof_snapshot *snapshot = decoder->snapshot;
	const size_t stages = snapshot->job_stages.count, counters = snapshot->job_counters.count;
	const struct khprof_job_row job = {
		.name = read_name(decoder, candidate->row),
		.id = khprof_load(&head->id),
		.open = !!(candidate->state & KHPROF_JOB_OPEN),
		.start_ns = khprof_minus(candidate->start_ns, decoder->start_ns),
		.wall_ns = candidate->wall_ns,
		.kernel = job_kernel(region, candidate->row),
	};
	struct khprof_job_stage stage;
	uint32_t row;

	for (row = 0; row < decoder->stage_rows; row++) {
		if (decoder->stage[row].name && read_stage(region, candidate->row, row, &stage))
			khprof_append(snapshot, job_stages,
				      (struct khprof_job_stage_row){
					      decoder->stage[row].name, snapshot->jobs.count,
					      stage.calls, stage.total_ns, stage.self_ns });
	}
	for (row = 0; row < khprof_rows(region, KHPROF_TABLE_JOB_COUNTERS); row++) {
		const struct khprof_job_counter_row counter = {
			decoder->counter_name[row], snapshot->jobs.count,
			read_counter(region, candidate->row, row)
		};

		if (counter.name && counter.value)
			khprof_append(snapshot, job_counters, counter);
	}
	/* If the row has gone to another job meanwhile, what was read is of neither. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if ((khprof_load(&head->state) ^ candidate->state) >> 32) {
		snapshot->job_stages.count = stages;
		snapshot->job_counters.count = counters;
		return;
	}
	khprof_append(snapshot, jobs, job);
}

static int longest_first(const void *a, const void *b)
{
	const struct candidate *left = a, *right = b;
	const int order = khprof_compare(right->wall_ns, left->wall_ns);

	return order ? order : khprof_compare(left->start_ns, right->start_ns);
}

void khprof_decode_jobs(struct khprof_decoder *decoder)
{
	const struct khprof_region *region = decoder->region;
	struct khprof_snapshot *snapshot = decoder->snapshot;
	const uint64_t now = decoder->start_ns + snapshot->run.row->wall_ns;
	struct candidate *candidates = calloc(region->layout.jobs.count, sizeof(*candidates));
	size_t count = 0, i;
	uint32_t row;

	if (!candidates) {
		snapshot->out_of_memory = true;
		return;
	}
	snapshot->summary.row->job_count = khprof_load(&khprof_control(region)->jobs_ended);
	for (row = 1; row < region->layout.jobs.count; row++) {
		const struct khprof_job_head *head = khprof_job_head(region, row);
		const uint64_t state = khprof_acquire(&head->state);
		const uint64_t start_ns = khprof_load(&head->start_ns);

		/* Rows are taken lowest first, so every row after an unused one is unused too. */
		if (!state)
			break;
		if (state & KHPROF_JOB_OPEN)
			candidates[count++] = (struct candidate){ state, start_ns,
								  khprof_minus(now, start_ns),
								  row };
		else if (state & KHPROF_JOB_KEPT)
			candidates[count++] = (struct candidate){ state, start_ns,
								  khprof_load(&head->wall_ns),
								  row };
	}
	qsort(candidates, count, sizeof(*candidates), longest_first);
	for (i = 0; i < count; i++)
		append_job(decoder, &candidates[i]);
	free(candidates);
}

/* Returns false if the histogram has no values. */
static bool read_histogram(const struct khprof_job_histogram *from, struct khprof_histogram *to)
{
	uint32_t i;

	*to = (struct khprof_histogram){ .spread = khprof_unknown_spread };
	if (!khprof_load(&from->inverted_min) && !khprof_load(&from->max))
		return false;
	for (i = 0; i < KHPROF_BUCKETS; i++) {
		to->bucket[i] = khprof_acquire(&from->bucket[i]);
		to->count += to->bucket[i];
	}
	to->sum = khprof_load(&from->sum);
	to->spread.min = ~khprof_load(&from->inverted_min);
	to->spread.max = khprof_load(&from->max);
	return to->count;
}

/* @durations may be NULL. Returns the snapshot's copy of the name. */
static const char *append_stage(struct khprof_snapshot *snapshot, const char *name,
				const struct khprof_job_stage *times,
				const struct khprof_job_histogram *durations)
{
	struct khprof_histogram histogram;
	struct khprof_stage_stats stage;

	khprof_set_unknown(&stage, sizeof(stage));
	stage.name = khprof_keep_text(snapshot, name);
	stage.calls = times->calls;
	stage.total_ns = times->total_ns;
	stage.self_ns = times->self_ns;
	if (durations && stage.total_ns != KHPROF_UNKNOWN &&
	    read_histogram(durations, &histogram)) {
		stage.duration_ns = histogram.spread;
		khprof_add_histogram(snapshot, KHPROF_KIND_STAGE, histogram.bucket,
				     &stage.duration_ns);
	}
	khprof_append(snapshot, stages, stage);
	return stage.name;
}

static void append_distributions(struct khprof_snapshot *snapshot,
				 const struct khprof_region *region,
				 const struct khprof_job_details *details)
{
	struct khprof_histogram histogram;
	struct khprof_name name;
	uint32_t row;

	for (row = 0; row < khprof_rows(region, KHPROF_TABLE_NAMES + KHPROF_KIND_DISTRIBUTION);
	     row++) {
		if (!khprof_read_name(region, KHPROF_KIND_DISTRIBUTION, row, &name) ||
		    name.unit > KHPROF_UNIT_MILLISECONDS ||
		    !read_histogram(&details->histogram[khprof_job_distribution(region, row)],
				    &histogram))
			continue;
		khprof_add_histogram(snapshot, KHPROF_KIND_DISTRIBUTION, histogram.bucket,
				     &histogram.spread);
		khprof_append(snapshot, metrics,
			      (struct khprof_metric_stats){ khprof_keep_text(snapshot, name.text),
							    KHPROF_KIND_DISTRIBUTION, name.unit,
							    histogram.sum, histogram.count,
							    histogram.spread });
	}
}

/* A job that has no details needs no decoder, which is large. */
static void append_stages(struct khprof_snapshot *snapshot, const struct khprof_region *region,
			  uint32_t job, struct khprof_job_details *details)
{
	struct khprof_decoder *decoder = details ? calloc(1, sizeof(*decoder)) : NULL;
	const uint32_t rows = khprof_stage_rows_used(region);
	struct khprof_job_stage stage;
	struct khprof_name name;
	uint32_t row;

	snapshot->out_of_memory |= details && !decoder;
	for (row = 0; row < rows; row++) {
		if (!read_stage(region, job, row, &stage) ||
		    !khprof_read_name(region, KHPROF_KIND_STAGE, row, &name))
			continue;
		if (decoder)
			decoder->stage[row].name = append_stage(snapshot, name.text, &stage,
								&details->histogram[row]);
		else
			append_stage(snapshot, name.text, &stage, NULL);
	}
	if (!decoder)
		return;
	decoder->snapshot = snapshot;
	decoder->region = region;
	decoder->start_ns = khprof_load(&khprof_job_head(region, job)->start_ns);
	khprof_decode_spans(decoder, khprof_job_spans(region, details));
	khprof_add_ring_gaps(snapshot);
	free(decoder);
}

int khprof_decode_job(const struct khprof_region *region, uint32_t job,
		      struct khprof_job_details *details, struct khprof_snapshot **numbers)
{
	struct khprof_snapshot *snapshot = khprof_snapshot_new();
	const int counter_names = KHPROF_TABLE_NAMES + KHPROF_KIND_COUNTER;
	struct khprof_name name;
	uint32_t row;

	if (!snapshot)
		return -ENOMEM;
	khprof_describe_run(snapshot, region);
	snapshot->run.row->wall_ns = khprof_load(&khprof_job_head(region, job)->wall_ns);
	snapshot->run.row->totals = job_kernel(region, job);
	snapshot->summary.row->ended = 1;
	snapshot->summary.row->state = KHPROF_STATE_COMPLETED;
	append_stages(snapshot, region, job, details);
	for (row = 0; row < khprof_rows(region, counter_names); row++) {
		const uint64_t value = read_counter(region, job, row);

		if (value && khprof_name_read(khprof_shared(region, counter_names, row), &name) &&
		    name.unit <= KHPROF_UNIT_MILLISECONDS)
			khprof_append(snapshot, metrics,
				      (struct khprof_metric_stats){
					      khprof_keep_text(snapshot, name.text),
					      KHPROF_KIND_COUNTER, name.unit, value, KHPROF_UNKNOWN,
					      khprof_unknown_spread });
	}
	if (details)
		append_distributions(snapshot, region, details);
	khprof_add_gap(
		snapshot, "job",
		details ?
			"these are one job's numbers: its wall time, totals, stages, spans, counters and distributions" :
			"these are one job's numbers: its wall time, totals, stage times and counters");
	khprof_add_column_gap(snapshot, region);
	return khprof_snapshot_complete(snapshot, numbers);
}

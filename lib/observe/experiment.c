// SPDX-License-Identifier: MIT
#include "observe/experiment.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "decode/decode.h"
#include "observe/live_run.h"
#include "region/names.h"
#include "region/rows.h"

bool khprof_observer_allows_experiments(const struct khprof_observer *observer)
{
	return khprof_observer_region(observer)->layout.pacing.count;
}

static int find_name(const struct khprof_region *region, int kind, const char *text)
{
	const uint32_t rows = kind == KHPROF_KIND_STAGE ?
				      khprof_stage_rows_used(region) :
				      khprof_rows(region, KHPROF_TABLE_NAMES + kind);
	struct khprof_name name;
	uint32_t row;

	for (row = khprof_first_row(kind); row < rows; row++) {
		if (khprof_read_name(region, kind, row, &name) && !strcmp(name.text, text))
			return (int)row;
	}
	return -ENOENT;
}

/* A program finds the rows that were claimed for its stages before it started. */
static int stage_row(const struct khprof_region *region, const char *stage, bool may_claim)
{
	if (!stage)
		return KHPROF_ROW_OUTSIDE;
	if (!may_claim || strlen(stage) > KHPROF_NAME_MAX)
		return find_name(region, KHPROF_KIND_STAGE, stage);
	return khprof_name_claim(region, KHPROF_TABLE_NAMES + KHPROF_KIND_STAGE,
				 khprof_first_row(KHPROF_KIND_STAGE), stage,
				 KHPROF_UNIT_NANOSECONDS, 0);
}

/* Returns the request's row for the plan's stage, or for that stage under the plan's callers. */
static int chosen_row(const struct khprof_region *region, const struct khprof_experiment_plan *plan,
		      bool may_claim)
{
	uint32_t row = KHPROF_ROW_OUTSIDE;
	size_t i;

	if (!plan->depth)
		return stage_row(region, plan->stage, may_claim);
	for (i = 0; i < plan->depth; i++) {
		const int home = stage_row(region, plan->path[i], may_claim);

		if (home < 0 || !khprof_has_paths(region))
			return -ENOENT;
		/* An observer may only read the region of a run that it did not make. */
		row = may_claim ?
			      khprof_path_claim(region, row, (uint32_t)home) :
			      khprof_index_find(khprof_path_words(region, KHPROF_TABLE_PATH_INDEX),
						khprof_path_key(row, (uint32_t)home));
		if (!row)
			return -ENOENT;
	}
	return (int)(row | KHPROF_ONE_ROW);
}

int khprof_observer_experiment(struct khprof_observer *observer,
			       const struct khprof_experiment_plan *plan)
{
	const struct khprof_region *region = khprof_observer_region(observer);
	const bool is_new = !khprof_observer_start_ns(observer);
	struct khprof_experiment request = { .size = sizeof(request),
					     .percent = plan->percent,
					     .limit_ns = plan->limit_ns };
	int row = plan->percent ? chosen_row(region, plan, is_new) : KHPROF_ROW_UNATTRIBUTED;
	size_t i;

	if (row < 0)
		return row;
	request.row = (uint32_t)row;
	snprintf(request.actor.program, sizeof(request.actor.program), "%s", plan->program ?: "");
	snprintf(request.actor.thread, sizeof(request.actor.thread), "%s", plan->thread ?: "");
	for (i = 0; i < plan->spinning_count; i++) {
		row = stage_row(region, plan->spinning[i], is_new);
		if (row >= 0)
			request.spinning[row / 64] |= 1ULL << row % 64;
	}
	return khprof_observer_call(observer, KHPROF_IOC_EXPERIMENT, &request);
}

int khprof_observer_outcome(struct khprof_observer *observer, bool end,
			    struct khprof_experiment_result *result)
{
	const struct khprof_region *region = khprof_observer_region(observer);
	const struct khprof_experiment_sums *sums = khprof_experiment_sums(region);
	/* A thread adds itself to the sums first, so this must be read first. */
	const uint64_t threads = khprof_acquire(&khprof_control(region)->threads);

	*result = (struct khprof_experiment_result){
		.outcome = { sizeof(result->outcome), end ? KHPROF_OUTCOME_END : 0 },
		.jobs = khprof_load(&sums->jobs),
		.job_ns = khprof_load(&sums->job_ns),
		.has_old_library = khprof_load(&sums->threads) < threads,
	};
	return khprof_observer_call(observer, KHPROF_IOC_OUTCOME, &result->outcome);
}

bool khprof_observer_progress(const struct khprof_observer *observer, const char *name,
			      uint64_t *value)
{
	const struct khprof_region *region = khprof_observer_region(observer);
	const int row = name ? find_name(region, KHPROF_KIND_COUNTER, name) : 0;

	if (row < 0)
		return false;
	*value = name ? khprof_sum_cells(region, KHPROF_TABLE_COUNTERS, (uint32_t)row, 0) :
			khprof_load(&khprof_control(region)->jobs_ended);
	return true;
}

// SPDX-License-Identifier: MIT
/* Says where a prediction may not hold, as far as the accounts and the controls can show that. */
#include <stdlib.h>

#include "base/containers.h"
#include "findings/analysis.h"
#include "predict/study.h"

#define CAUTION(to, ...) APPEND((to)->cautions, record_printf(prediction->memory, __VA_ARGS__))

static bool was_entered(const struct study *study, const struct inquiry *inquiry)
{
	for (size_t i = 0; i < study->speedup_count; i++) {
		for_each_row(trial, inquiry->sped_up[i]) {
			if (trial->stage_ns > 0)
				return true;
		}
	}
	return false;
}

/* A gain below 0 is shown as 0, and only its interval tells. */
static bool was_disturbed(const struct curve *curve)
{
	for_each_row(point, curve->points) {
		if (point->gain.high == 0 && point->gain.low < -200 * NOTABLE)
			return true;
	}
	return false;
}

void add_curve_cautions(struct prediction *prediction, struct curve *curve,
			const struct study *study, const struct inquiry *inquiry, bool limited)
{
	if (!was_entered(study, inquiry))
		CAUTION(curve, "No thread spent any time there during the experiments.");
	if (limited)
		CAUTION(curve,
			"When the run was held back, it waited less for %s. So something outside sets its pace, such as a rate limit, a schedule or a saturated disk. The gain shown allows for that.",
			inquiry->pacer);
	if (inquiry->spins_briefly)
		CAUTION(curve,
			"%s seems to spin for it, in spans that are too short to pause. The real gain may be larger.",
			inquiry->spins_briefly);
	if (was_disturbed(curve))
		CAUTION(curve,
			"Its experiments ran slower than the pauses explain, so pauses disturb this program, perhaps by tripping a time-out. The real gain may be larger.");
}

static bool paused_notably(const struct study *study)
{
	for (size_t place = 0; place < study->places.count; place++) {
		for (size_t i = 0; i < study->speedup_count; i++) {
			for_each_row(trial, study->inquiries[place].sped_up[i]) {
				if (trial->paused_ns > NOTABLE * trial->real_ns)
					return true;
			}
		}
	}
	return false;
}

/* The share of the critical path that waited for either cause, apart from in @but, or NULL. */
static double share_waiting(const struct record *record, const struct place *but,
			    enum khprof_cause one, enum khprof_cause other)
{
	const struct roots roots = find_roots(record);
	double wait_ns = 0;

	for_each_row(root, roots) {
		if ((root->cause == one || root->cause == other) &&
		    !(but && is_in_place(but, root->stage, root->program, root->thread)))
			wait_ns += amount(root->wall_ns);
	}
	free(roots.row);
	return ratio(wait_ns, amount(record->wall_ns));
}

void add_run_cautions(struct prediction *prediction, const struct study *study)
{
	const struct record *first = study->first;
	/* A wait that is itself sped up does not grow. */
	const struct place *only = study->places.count == 1 ? study->places.row : NULL;
	const double cpus = share_waiting(first, NULL, KHPROF_CAUSE_RUNQUEUE,
					  KHPROF_CAUSE_THROTTLED);
	const double storage = share_waiting(first, only, KHPROF_CAUSE_STORAGE,
					     KHPROF_CAUSE_MEMORY);
	const double outside = share_waiting(first, only, KHPROF_CAUSE_NETWORK,
					     KHPROF_CAUSE_OTHER_TASK);
	const bool paused = paused_notably(study);

	if (cpus > LARGE)
		CAUTION(prediction,
			"The run has too few CPUs: it waited for one for %.0f%% of its time. A pause frees a CPU or a quota, which a real speed-up does not, so gains may be smaller.",
			100 * cpus);
	if (storage > LARGE)
		CAUTION(prediction,
			"The run waited for storage or memory for %.0f%% of its time. If the disk is saturated, those waits grow as the rest gets faster, and gains will be smaller.",
			100 * storage);
	if (outside > LARGE)
		CAUTION(prediction,
			"The run waited for the network or for other programs for %.0f%% of its time. The gains hold only if those keep up, and have no rate limit.",
			100 * outside);
	if (paused && study->first_trial.edges_only)
		CAUTION(prediction,
			"This kernel does not export task_work_add, so threads were paused only at the edges of spans. Gains may be wrong if a thread has no spans, or spins.");
}

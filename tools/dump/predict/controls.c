// SPDX-License-Identifier: MIT
/*
 * When a stage is made slower, a stage that spins for it takes longer, and a wait for something
 * that keeps its own pace gets shorter. No account of a single run can tell either from work.
 */
#include <stdlib.h>

#include "base/containers.h"
#include "findings/analysis.h"
#include "predict/study.h"

/* A stage spins if it grows by this share of the delay, and of its own time. */
#define SPINNING_FROM 0.25
/* The module looks at a spinning thread four times in this long. */
#define BRIEF_SPIN_NS 1e6

/* Turns a figure of a trial's record into one for each unit of progress. */
static double per_unit(double figure, const struct record *record, const struct trial *trial)
{
	return figure * ratio(trial->real_ns, amount(record->wall_ns));
}

static double runnable_time(const struct khprof_kernel *kernel)
{
	return amount(kernel->cpu_ns) + amount(kernel->runqueue_ns);
}

static const struct stage *stage_named(const struct record *record, const char *name)
{
	for_each_row(stage, record->stages) {
		if (!strcmp(stage->name, name))
			return stage;
	}
	return NULL;
}

static bool has_grown(const struct study *study, const struct inquiry *inquiry, double before_ns,
		      double after_ns)
{
	const double delay_ns = fmax(inquiry->control.real_ns - study->first_trial.real_ns,
				     NOTABLE * study->first_trial.real_ns);

	return after_ns - before_ns > SPINNING_FROM * fmax(delay_ns, before_ns);
}

static void find_spinning(const struct study *study, struct inquiry *inquiry,
			  const struct record *record)
{
	const struct record *first = study->first;

	for_each_row(stage, record->stages) {
		const struct stage *plain = stage_named(first, stage->name);
		const double after_ns = per_unit(runnable_time(&stage->kernel), record,
						 &inquiry->control);
		double call_ns;

		if (!plain || same_name(stage->name, inquiry->place->stage))
			continue;
		/* Work in the background only has more calls, and pays at their edges. */
		call_ns = runnable_time(&plain->kernel) / fmax(amount(plain->calls), 1);
		if (!has_grown(study, inquiry,
			       per_unit(call_ns * fmax(amount(stage->calls), 1), record,
					&inquiry->control),
			       after_ns))
			continue;
		APPEND(inquiry->spinning, plain->name);
		if (call_ns < BRIEF_SPIN_NS &&
		    call_ns * amount(plain->calls) > LARGE * amount(first->wall_ns))
			inquiry->spins_briefly = plain->name;
	}
	if (has_grown(study, inquiry,
		      per_unit(runnable_time(&first->outside), first, &study->first_trial),
		      per_unit(runnable_time(&record->outside), record, &inquiry->control)))
		APPEND(inquiry->spinning, NULL);
}

/* Waits of one kind, for each unit of progress. */
struct waits {
	double count;
	double wait_ns;
};

/* Those outside the place that have the stage and the cause of @like. */
static struct waits waits_like(const struct khprof_wait_row *like, const struct place *place,
			       const struct record *record, const struct trial *trial)
{
	struct waits sum = { 0 };

	for_each_row(wait, record->waits) {
		if (wait->waker != like->waker || !same_name(wait->stage, like->stage) ||
		    same_name(wait->object, "pause") ||
		    is_in_place(place, wait->stage, wait->program, wait->thread))
			continue;
		sum.count += per_unit(amount(wait->count), record, trial);
		sum.wait_ns += per_unit(amount(wait->wait_ns), record, trial);
	}
	return sum;
}

/*
 * Looks for waits that something outside the run ended, and that swallowed the pauses of a trial.
 * Where the place was sped up, a thread that polls has fewer waits, so only shorter ones count.
 */
static void find_pacer(const struct study *study, struct inquiry *inquiry,
		       const struct record *record, const struct trial *trial)
{
	const bool is_control = trial == &inquiry->control;
	double most_ns = NOTABLE * study->first_trial.real_ns;

	for_each_row(like, study->first->waits) {
		struct waits before, after;
		double shrank_ns;

		if (like->waker == KHPROF_CAUSE_TASK || like->waker == KHPROF_CAUSE_UNKNOWN)
			continue;
		before = waits_like(like, inquiry->place, study->first, &study->first_trial);
		after = waits_like(like, inquiry->place, record, trial);
		shrank_ns = before.wait_ns - after.wait_ns;
		if (!is_control && after.count)
			shrank_ns = ratio(before.wait_ns, before.count) * after.count -
				    after.wait_ns;
		if (!(shrank_ns > most_ns) ||
		    (is_control && shrank_ns < fmin(before.wait_ns, trial->paused_ns) / 2))
			continue;
		most_ns = shrank_ns;
		inquiry->pacer = cause_in_words(like->waker);
		inquiry->pacer_shrank = is_control ? shrank_ns / before.wait_ns : 0;
	}
}

void learn_from_control(struct study *study, struct inquiry *inquiry, const struct record *record)
{
	find_spinning(study, inquiry, record);
	find_pacer(study, inquiry, record, &inquiry->control);
}

static bool is_spinning(const struct inquiry *inquiry, const char *stage)
{
	for_each_row(spinning, inquiry->spinning) {
		if (stage && same_name(*spinning, stage))
			return true;
	}
	return false;
}

/* Frees @roots. */
static void find_next(struct study *study, struct inquiry *inquiry, const struct record *record,
		      struct roots roots)
{
	double most_ns = NOTABLE * amount(record->wall_ns);

	for_each_row(root, roots) {
		if (amount(root->wall_ns) <= most_ns || is_spinning(inquiry, root->stage) ||
		    is_in_place(inquiry->place, root->stage, root->program, root->thread))
			continue;
		most_ns = amount(root->wall_ns);
		inquiry->takes_over = record_text(
			study->first,
			name_of_place(record, root->stage, root->program, root->thread).text);
	}
	free(roots.row);
}

void learn_from_fastest(struct study *study, struct inquiry *inquiry, const struct trial *trial,
			struct record *record)
{
	struct roots roots;

	if (!inquiry->pacer && inquiry->control.units)
		find_pacer(study, inquiry, record, trial);
	keep_rows_where(sample, record->critical_path.samples, !same_name(sample->object, "pause"));
	roots = find_roots(record);
	/* A short window of a long run has too few samples of the critical path. */
	find_next(study, inquiry, record, roots.row ? roots : own_times(record));
}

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

/* The waits outside the place, for each unit of progress, that @cause ended. */
static double waits_for(enum khprof_cause cause, const struct place *place,
			const struct record *record, const struct trial *trial)
{
	double wait_ns = 0;

	for_each_row(wait, record->waits) {
		if (wait->waker == cause && !same_name(wait->object, "pause") &&
		    !is_in_place(place, wait->stage, wait->program, wait->thread))
			wait_ns += amount(wait->wait_ns);
	}
	return per_unit(wait_ns, record, trial);
}

static void find_pacer(const struct study *study, struct inquiry *inquiry,
		       const struct record *record)
{
	static const enum khprof_cause causes[] = { KHPROF_CAUSE_TIMER,	     KHPROF_CAUSE_STORAGE,
						    KHPROF_CAUSE_NETWORK,    KHPROF_CAUSE_INTERRUPT,
						    KHPROF_CAUSE_OTHER_TASK, KHPROF_CAUSE_KERNEL };
	double most_ns = NOTABLE * study->first_trial.real_ns;

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		const double before_ns = waits_for(causes[i], inquiry->place, study->first,
						   &study->first_trial);
		const double shrank_ns = before_ns - waits_for(causes[i], inquiry->place, record,
							       &inquiry->control);

		if (shrank_ns > most_ns &&
		    shrank_ns > fmin(before_ns, inquiry->control.paused_ns) / 2) {
			most_ns = shrank_ns;
			inquiry->pacer = cause_in_words(causes[i]);
			inquiry->pacer_shrank = shrank_ns / before_ns;
		}
	}
}

void learn_from_control(struct study *study, struct inquiry *inquiry, const struct record *record)
{
	find_spinning(study, inquiry, record);
	find_pacer(study, inquiry, record);
}

static bool is_spinning(const struct inquiry *inquiry, const char *stage)
{
	for_each_row(spinning, inquiry->spinning) {
		if (stage && same_name(*spinning, stage))
			return true;
	}
	return false;
}

void learn_what_takes_over(struct study *study, struct inquiry *inquiry, struct record *record)
{
	double most_ns = NOTABLE * amount(record->wall_ns);
	struct roots roots;

	keep_rows_where(sample, record->critical_path.samples, !same_name(sample->object, "pause"));
	roots = find_roots(record);
	for_each_row(root, roots) {
		if (amount(root->wall_ns) <= most_ns || is_spinning(inquiry, root->stage) ||
		    is_in_place(inquiry->place, root->stage, root->program, root->thread))
			continue;
		most_ns = amount(root->wall_ns);
		inquiry->takes_over =
			record_text(study->first,
				    place_in_words(root->stage, root->program, root->thread).text);
	}
	free(roots.row);
}

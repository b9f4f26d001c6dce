// SPDX-License-Identifier: MIT
/*
 * Without the module a record says what only some of its waits were for, and nothing of jobs in its
 * waits and samples. The diagnosis works on a copy in which estimates stand for the rest. They stay
 * out of the record, and a finding gives them as "about" so much.
 */
#include <stdlib.h>

#include "base/containers.h"
#include "findings/analysis.h"
#include "lib/snapshot/builder.h"

/* More rows than khprof-dump writes. Comparing each with each would take too long beyond them. */
#define MOST_ROWS 4096

static bool was_seen(const struct khprof_wait_row *wait)
{
	return wait->call || wait->object || wait->waker == KHPROF_CAUSE_STORAGE;
}

static bool are_alike(const struct khprof_wait_row *a, const struct khprof_wait_row *b)
{
	return (a->waker == KHPROF_CAUSE_TASK) == (b->waker == KHPROF_CAUSE_TASK) &&
	       same_name(a->stage, b->stage) && same_name(a->program, b->program) &&
	       same_name(a->thread, b->thread);
}

/* The waits that no look found are taken to be for the same as those of their place that one did. */
static void explain_unseen(const struct record *record, struct record *estimate,
			   struct khprof_wait_row *unseen)
{
	struct khprof_wait_row *rows = estimate->waits.row;
	double seen_ns = 0, locked_ns = 0;

	for_each_row(wait, record->waits) {
		if (was_seen(wait) && are_alike(wait, unseen)) {
			seen_ns += amount(wait->wait_ns);
			locked_ns += wait->lock ? amount(wait->wait_ns) : 0;
		}
	}
	/* Those keep their rows, which say who ended them. */
	if (unseen->waker == KHPROF_CAUSE_TASK || seen_ns <= 0) {
		unseen->lock = locked_ns > seen_ns / 2;
		return;
	}
	for (size_t i = 0; i < record->waits.count; i++) {
		const struct khprof_wait_row *wait = &record->waits.row[i];
		const double share = amount(wait->wait_ns) / seen_ns;

		if (!was_seen(wait) || !are_alike(wait, unseen))
			continue;
		rows[i].wait_ns =
			as_figure(amount(rows[i].wait_ns) + share * amount(unseen->wait_ns));
		rows[i].count = as_figure(amount(rows[i].count) + share * amount(unseen->count));
	}
	unseen->wait_ns = unseen->count = 0;
}

/* With procfs alone no wait is timed, so each sample of a sleep stands for its share of the run. */
static void add_sampled_wait(struct record *estimate, const struct khprof_sample_row *sample)
{
	const struct khprof_wait_row row = {
		sample->stage,
		.program = sample->program,
		.thread = sample->thread,
		.call = sample->call,
		.object = sample->object,
		.waker = sample->cause,
		.lock = sample->lock,
		.wait_ns = or_zero(estimate->wall_ns) / estimate->critical_path.samples.count,
	};

	if (need_of(sample->cause, sample->object) < NEED_STORAGE)
		return;
	for_each_mutable(wait, estimate->waits) {
		if (are_alike(wait, &row) && wait->waker == row.waker &&
		    same_name(wait->call, row.call)) {
			wait->wait_ns += row.wait_ns;
			return;
		}
	}
	if (estimate->waits.count < MOST_ROWS)
		APPEND(estimate->waits, row);
}

/* A stage is taken to be in jobs if the jobs that the record keeps have it. */
static bool is_in_jobs(const struct record *record, const char *stage)
{
	for_each_row(job, record->jobs) {
		for_each_row(row, job->stages) {
			if (same_name(row->name, stage))
				return true;
		}
	}
	return false;
}

static void place_in_jobs(struct record *estimate)
{
	bool any = false;

	for_each_row(job, estimate->jobs)
		any |= job->stages.count > 0;
	if (!any)
		estimate->job_count = 0;
	for_each_mutable(sample, estimate->critical_path.samples)
		sample->in_job = is_in_jobs(estimate, sample->stage);
	for_each_mutable(wait, estimate->waits) {
		const bool in_jobs = is_in_jobs(estimate, wait->stage);

		wait->job_count = in_jobs ? wait->count : 0;
		wait->job_wait_ns = in_jobs ? wait->wait_ns : 0;
	}
}

struct record *estimate_new(const struct record *record)
{
	struct record *estimate = allocated(malloc(sizeof(*estimate)));

	*estimate = *record;
	estimate->waits.row = NULL;
	estimate->critical_path.samples.row = NULL;
	estimate->waits.count = estimate->critical_path.samples.count = 0;
	for_each_row(wait, record->waits)
		APPEND(estimate->waits, *wait);
	for_each_row(sample, record->critical_path.samples)
		APPEND(estimate->critical_path.samples, *sample);
	for_each_mutable(wait, estimate->waits) {
		if (record->waits.count <= MOST_ROWS && !was_seen(wait))
			explain_unseen(record, estimate, wait);
	}
	for_each_mutable(sample, estimate->critical_path.samples) {
		/* Only its object shows that a wait whose end is not known was for something to do. */
		if (!knows_wakers(record) && sample->cause == KHPROF_CAUSE_UNKNOWN &&
		    sample->program &&
		    need_of(KHPROF_CAUSE_INTERRUPT, sample->object) != NEED_REQUEST)
			sample->cause = KHPROF_CAUSE_TASK;
		if (!known(record->totals.blocked_ns))
			add_sampled_wait(estimate, sample);
	}
	place_in_jobs(estimate);
	return estimate;
}

void estimate_free(struct record *estimate)
{
	if (!estimate)
		return;
	free(estimate->waits.row);
	free(estimate->critical_path.samples.row);
	free(estimate);
}

void estimate_accounts(const struct analysis *analysis, struct part *part)
{
	struct khprof_kernel *kernel = &part->kernel;
	const double *held = part->held_ns;
	double asleep = 0;

	for (enum need need = NEED_STORAGE; need < NEEDS; need++) {
		asleep += held[need];
		if (!analysis->for_jobs && need < NEED_WAKE_UP)
			part->spent_ns[need] = fmin(fmax(part->spent_ns[need], held[need]),
						    (double)kernel->blocked_ns);
	}
	part->is_sampled = !known(kernel->cpu_ns);
	if (!known(kernel->cpu_ns))
		kernel->cpu_ns = as_figure(held[NEED_CPU]);
	kernel->runqueue_ns = khprof_ready_time(kernel);
	if (!known(kernel->runqueue_ns))
		kernel->runqueue_ns = as_figure(held[NEED_FREE_CPU]);
	/* Both are only limits, and all of the blocked time may have been either. */
	kernel->sleep_ns = known(kernel->blocked_ns) ? kernel->blocked_ns : as_figure(asleep);
	kernel->io_wait_ns = kernel->sleep_ns;
}

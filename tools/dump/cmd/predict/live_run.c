// SPDX-License-Identifier: MIT
/* The subject of predict --run. Each trial is a window of the run, which goes on throughout. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/waiting.h"
#include "cmd/predict/subject.h"
#include "cmd/record/child.h"
#include "input/from_snapshot.h"
#include "input/input.h"
#include "lib/observe/live_run.h"
#include "lib/snapshot/subtract.h"

#define POLL_NS (SECOND_NS / 2000)
#define SHORTEST_WINDOW_NS (SECOND_NS / 20)
/* The first part of a window is left out, since queues fill or drain then. */
#define SETTLING_PARTS 8

struct live_subject {
	struct subject subject;
	struct khprof_observer *observer;
	const char *counter; /* NULL for the jobs */
	int stop_fd;
	uint64_t end_ns; /* of all windows */
	uint64_t upkeep_ns; /* how far the last trial went past its window */
};

/* The run and the experiment at one moment. */
struct mark {
	uint64_t progress;
	struct khprof_experiment_result result;
};

/* Returns -EINTR if it is time to stop. */
static int wait_until(const struct live_subject *self, uint64_t time_ns)
{
	return poll_until(&(struct pollfd){ self->stop_fd, POLLIN }, 1, time_ns) > 0 ? -EINTR : 0;
}

static uint64_t progress_now(const struct live_subject *self)
{
	uint64_t value = 0;

	khprof_observer_progress(self->observer, self->counter, &value);
	return value;
}

/*
 * Takes a mark at the first step of progress after @from_ns, so that a window holds whole steps. It
 * waits for one no longer than @patience_ns.
 */
static int take_mark(const struct live_subject *self, uint64_t from_ns, uint64_t patience_ns,
		     struct mark *mark)
{
	int err = wait_until(self, from_ns);
	const uint64_t before = progress_now(self);

	while (!err && progress_now(self) == before && monotonic_ns() < from_ns + patience_ns)
		err = wait_until(self, monotonic_ns() + POLL_NS);
	mark->progress = progress_now(self);
	return err ?: khprof_observer_outcome(self->observer, false, &mark->result);
}

/* A window without progress says nothing, so its times are NAN. */
static struct trial trial_between(const struct mark *first, const struct mark *last)
{
	const struct khprof_outcome *from = &first->result.outcome, *to = &last->result.outcome;
	const double units = (double)(last->progress - first->progress),
		     each = units ? 1 / units : NAN;
	const double real_ns = (double)(to->elapsed_ns - from->elapsed_ns);
	const double jobs = (double)(last->result.jobs - first->result.jobs);

	return (struct trial){
		.units = units,
		.real_ns = real_ns * each,
		.virtual_ns = (real_ns - (double)(to->due_ns - from->due_ns)) * each,
		.paused_ns = (double)(to->paused_ns - from->paused_ns) * each,
		.stage_ns = (double)(to->stage_ns - from->stage_ns) * each,
		.job_ns = jobs ? (double)(last->result.job_ns - first->result.job_ns) / jobs : NAN,
		.edges_only = to->flags & KHPROF_OUTCOME_EDGES_ONLY,
	};
}

/* Returns 0 or -errno. The experiment has begun, and is still going afterwards. */
static int measure(struct live_subject *self, uint64_t window_ns, struct trial *trial)
{
	const uint64_t start_ns = monotonic_ns(), patience_ns = window_ns / 4;
	struct mark first, last;
	const int err =
		take_mark(self, start_ns + window_ns / SETTLING_PARTS, patience_ns, &first) ?:
			take_mark(self, start_ns + window_ns, patience_ns, &last);

	if (err)
		return err;
	*trial = trial_between(&first, &last);
	return last.result.has_old_library ? -ENOEXEC : 0;
}

/* Like measure(), and also gives the record of the window. */
static int measure_and_record(struct live_subject *self, uint64_t window_ns, struct trial *trial,
			      struct record **record)
{
	struct khprof_snapshot *before = NULL, *after = NULL, *interval = NULL;
	int err = khprof_observer_snapshot(self->observer, &before) ?:
								      measure(self, window_ns, trial);

	if (!err)
		err = khprof_observer_snapshot(self->observer, &after);
	if (!err)
		err = after->summary.row->ended ?
			      -ESRCH :
			      khprof_snapshot_subtract(after, before, &interval);
	if (!err)
		*record = record_from_snapshot(interval);
	khprof_snapshot_free(before);
	khprof_snapshot_free(after);
	khprof_snapshot_free(interval);
	return err;
}

static int explain(int err)
{
	if (err == -EINTR)
		return 128 + signals_interruption();
	if (err == -ENOEXEC)
		complain(OLD_LIBRARY_MESSAGE);
	else if (err == -ESRCH)
		complain("the run has ended");
	else if (err == -EBUSY)
		complain("another experiment is going on in that run");
	else if (err == -EPERM)
		complain(
			"only the run's owner may make experiments on it, since they pause its threads");
	else
		complain("cannot make an experiment: %s", strerror(-err));
	return EXIT_WRAPPER_FAILED;
}

static int try(struct subject *subject, const struct khprof_experiment_plan *wanted, size_t left,
	       struct trial *trial, struct record **record)
{
	struct live_subject *self = (struct live_subject *)subject;
	const uint64_t start_ns = monotonic_ns();
	const uint64_t share_ns = (MAX(self->end_ns, start_ns) - start_ns) / left;
	const uint64_t window_ns = MAX(share_ns - MIN(self->upkeep_ns, share_ns),
				       SHORTEST_WINDOW_NS);
	struct khprof_experiment_plan plan = *wanted;
	struct khprof_experiment_result unwanted;
	int err;

	/* If this process is stopped, the run is soon left alone. */
	plan.limit_ns = 2 * window_ns + SECOND_NS;
	err = khprof_observer_experiment(self->observer, &plan);
	if (err)
		return explain(err);
	err = record ? measure_and_record(self, window_ns, trial, record) :
		       measure(self, window_ns, trial);
	khprof_observer_outcome(self->observer, true, &unwanted);
	/* A window in which that happened says nothing. */
	if (!err && unwanted.outcome.elapsed_ns > plan.limit_ns)
		*trial = trial_between(&(struct mark){ 0 }, &(struct mark){ 0 });
	self->upkeep_ns = MIN(monotonic_ns() - start_ns - window_ns, window_ns);
	return err ? explain(err) : 0;
}

static void close_run(struct subject *subject)
{
	struct live_subject *self = (struct live_subject *)subject;

	khprof_observer_close(self->observer);
	close(self->stop_fd);
	free(self);
}

static bool is_fit(const struct live_subject *self)
{
	uint64_t progress = 0;

	if (!khprof_observer_is_mapped(self->observer))
		complain("the run has ended; to run a command again, use 'predict -- COMMAND'");
	else if (!khprof_observer_allows_experiments(self->observer))
		complain(
			"the run did not allow experiments at its start: start it with KHPROF_ALLOW_EXPERIMENTS=1");
	else if (!khprof_observer_progress(self->observer, self->counter, &progress))
		complain("the run has no counter '%s'", self->counter);
	else if (!self->counter && !progress)
		complain(
			"no job of the run has ended, so name a counter of its work with --progress");
	else
		return true;
	return false;
}

struct subject *subject_of_run(uint64_t id, const char *progress, uint64_t time_ns)
{
	struct live_subject self = {
		.subject = { "window", progress ?: "jobs", time_ns, .try = try,
			     .close = close_run },
		.counter = progress,
		.end_ns = monotonic_ns() + time_ns,
	};
	const int err = khprof_observer_open(id, &self.observer);

	if (err) {
		explain_open_error(err, id);
		return NULL;
	}
	khprof_observer_skip_rings(self.observer);
	self.stop_fd = is_fit(&self) ? stop_signals_catch() : -1;
	if (self.stop_fd >= 0)
		return memcpy(allocated(malloc(sizeof(self))), &self, sizeof(self));
	khprof_observer_close(self.observer);
	return NULL;
}

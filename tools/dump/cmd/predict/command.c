// SPDX-License-Identifier: MIT
/* The subject of predict -- COMMAND. Each trial is a whole run. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "capture/options.h"
#include "cmd/predict/subject.h"
#include "cmd/record/child.h"
#include "cmd/record/reruns.h"
#include "input/input.h"

static const struct khprof_options options = {
	.size = sizeof(options),
	.flags = KHPROF_REQUIRE_MODULE | KHPROF_ALLOW_EXPERIMENTS,
};

struct command_subject {
	struct subject subject;
	char **argv;
	struct same_input input;
	struct ending ending;
};

static struct trial trial_of(const struct record *record,
			     const struct khprof_experiment_result *result)
{
	struct trial trial = {
		.units = 1,
		.real_ns = (double)record->wall_ns,
		.virtual_ns = (double)record->wall_ns - (double)result->outcome.saved_ns,
		.paused_ns = (double)result->outcome.paused_ns,
		.stage_ns = (double)result->outcome.stage_ns,
		.job_ns = result->jobs ? (double)result->job_ns / (double)result->jobs : NAN,
		.edges_only = result->outcome.flags & KHPROF_OUTCOME_EDGES_ONLY,
	};

	for_each_row(cpu, record->cpus)
		trial.cpus += or_zero(cpu->kernel.cpu_ns) > 0;
	if (trial.cpus)
		trial.busy_ns = (double)or_zero(record->totals.cpu_ns) / trial.cpus;
	return trial;
}

static int check_run(struct command_subject *self, const struct record *record,
		     const struct outcome *outcome)
{
	const int interruption = signals_interruption();

	if (!outcome->executed)
		return outcome->status;
	if (interruption)
		return 128 + interruption;
	if (outcome->result.has_old_library) {
		complain(OLD_LIBRARY_MESSAGE);
		return EXIT_WRAPPER_FAILED;
	}
	return check_ending(&self->ending, *self->argv, record, outcome->status);
}

static int try(struct subject *subject, const struct khprof_experiment_plan *plan, size_t left,
	       struct trial *trial, struct record **wanted)
{
	struct command_subject *self = (struct command_subject *)subject;
	const struct profile_options no_profiles = profile_defaults();
	struct outcome outcome;
	struct record *record;
	int stop = signals_interruption();

	if (stop)
		return 128 + stop;
	prepare_rerun(&self->input);
	record = child_record(&options, &no_profiles, self->argv, plan, &outcome);
	if (!record)
		return EXIT_WRAPPER_FAILED;
	stop = check_run(self, record, &outcome);
	*trial = trial_of(record, &outcome.result);
	subject->status = self->ending.status;
	if (wanted && !stop)
		*wanted = record;
	else
		record_free(record);
	return stop;
}

static void close_command(struct subject *subject)
{
	struct command_subject *self = (struct command_subject *)subject;

	same_input_end(&self->input);
	signals_release();
	free(self);
}

/* Finds out before the command has run whether experiments can be made. */
static bool has_module(void)
{
	struct khprof_observer *observer;
	const int err = khprof_observer_wrap(&options, &observer);
	const bool ok = !err && khprof_observer_allows_experiments(observer);

	khprof_observer_close(observer);
	if (err == -ENODEV || err == -EACCES) {
		complain(
			"predict needs the module: only it sees who wakes whom, and can pause the other threads");
		explain_open_error(err, 0);
	} else if (err == -EBUSY) {
		complain("predict cannot be used inside a run, since a process is in only one");
	} else if (err) {
		complain("cannot start a run: %s", strerror(-err));
	} else if (!ok) {
		complain(
			"the loaded module makes no experiments: it is older than this khprof-dump, or allow_io is 0");
	}
	return ok;
}

struct subject *subject_of_command(char **argv)
{
	struct command_subject self = { { "run", .try = try, .close = close_command }, argv };

	if (!has_module() || !same_input_begin(&self.input))
		return NULL;
	return memcpy(allocated(malloc(sizeof(self))), &self, sizeof(self));
}

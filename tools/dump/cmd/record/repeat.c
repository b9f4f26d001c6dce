// SPDX-License-Identifier: MIT
#include "cmd/record/repeat.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/record/child.h"
#include "cmd/record/reruns.h"
#include "lib/base/clock.h"
#include "compare/compare.h"
#include "formats/output.h"
#include "model/quantity.h"
#include "compare/statistics.h"

/* The record of an interrupted run has a hidden name, since compare skips hidden files. */
#define INTERRUPTED_NAME ".interrupted.json"

struct batch {
	const struct repeat_plan *plan;
	const struct khprof_options *options;
	const struct profile_options *profiles;
	DIR *directories[MAX_COMMANDS]; /* held open for their locks */
	struct ending endings[MAX_COMMANDS]; /* of the recorded runs */
	size_t saved[MAX_COMMANDS];
	struct same_input input;
	size_t done; /* runs, warm-ups included */
	uint64_t start_ns;
};

static int make_directories(const char *path)
{
	char *prefix = allocated(strdup(path));

	/* If a parent cannot be made, the last mkdir() fails and says why. */
	for (char *slash = prefix; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(prefix, 0777);
		*slash = '/';
	}
	free(prefix);
	return mkdir(path, 0777) && errno != EEXIST ? -1 : 0;
}

static bool name_file(char path[PATH_MAX], const char *directory, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX)
		return true;
	complain("cannot write to %s: %s", directory, strerror(ENAMETOOLONG));
	return false;
}

/*
 * Makes and locks the directory. One that has records is refused, since they may be of another
 * build and must be neither replaced nor added to.
 */
static bool claim_directory(const char *path, DIR **directory)
{
	const struct dirent *entry;
	char file[PATH_MAX];

	if (make_directories(path) || !(*directory = opendir(path))) {
		complain("cannot use %s as a directory: %s", path, strerror(errno));
		return false;
	}
	if (flock(dirfd(*directory), LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		complain("%s is being recorded into already: each command needs its own directory",
			 path);
		return false;
	}
	while ((entry = readdir(*directory))) {
		if (entry->d_name[0] != '.' || !strcmp(entry->d_name, INTERRUPTED_NAME)) {
			complain("%s already holds %s: give a new or empty directory", path,
				 entry->d_name);
			return false;
		}
	}
	return name_file(file, path, INTERRUPTED_NAME) && output_check(file);
}

/* Progress is printed in whole lines, since the command may be writing to the same terminal. */
static void show_progress(const struct batch *batch, size_t round, size_t which)
{
	const struct repeat_plan *plan = batch->plan;
	const size_t left = (plan->warmups + plan->repeats) * plan->count - batch->done;
	const bool warming = round < plan->warmups;
	char estimate[64] = "";

	if (!isatty(STDERR_FILENO))
		return;
	if (batch->done)
		snprintf(estimate, sizeof(estimate), ", %s %s left",
			 plan->automatic ? "at most" : "about",
			 as_duration((khprof_clock_ns(CLOCK_MONOTONIC) - batch->start_ns) /
				     batch->done * left)
				 .text);
	complain("%s: %s %zu of %s%zu%s", plan->directories[which], warming ? "warm-up" : "run",
		 round + 1 - (warming ? 0 : plan->warmups),
		 plan->automatic && !warming ? "at most " : "",
		 warming ? plan->warmups : plan->repeats, estimate);
}

static bool save(struct batch *batch, size_t which, const struct record *record, bool interrupted)
{
	char name[32] = INTERRUPTED_NAME, path[PATH_MAX];

	if (!interrupted)
		snprintf(name, sizeof(name), "%04zu.json", batch->saved[which] + 1);
	if (!name_file(path, batch->plan->directories[which], name) || !output_record(path, record))
		return false;
	if (interrupted)
		complain("the interrupted run is in %s, where compare does not look", path);
	else
		batch->saved[which]++;
	return true;
}

/* Marks a record of --repeat auto, so that compare allows for the repeated looks at the gates. */
static void mark_as_automatic(struct record *record)
{
	struct khprof_identity_row *rows = record_alloc(record, record->identity.count + 1,
							sizeof(*rows));
	size_t count = 0;

	for_each_row(identity, record->identity) {
		if (strcmp(identity->key, REPEAT_KEY) != 0)
			rows[count++] = *identity;
	}
	rows[count++] = (struct khprof_identity_row){ REPEAT_KEY, REPEAT_AUTO };
	record->identity.row = rows;
	record->identity.count = count;
	record_sort_maps(record);
}

static bool all_decided(const struct comparison *comparison)
{
	for_each_row(gate, comparison->gates) {
		if (gate->result == GATE_INCONCLUSIVE)
			return false;
	}
	return true;
}

static bool judge(const struct repeat_plan *plan, struct comparison *comparison, size_t repeats,
		  int *status)
{
	if (comparison->verdict == VERDICT_NOT_COMPARABLE) {
		complain("%s", comparison->summary);
		*status = EXIT_NOT_COMPARABLE;
		return true;
	}
	if (!gates_apply(comparison, plan->rules, plan->rule_count)) {
		*status = EXIT_WRAPPER_FAILED;
		return true;
	}
	if (repeats < plan->repeats && !(is_look(repeats) && all_decided(comparison)))
		return false;
	complain("stopped after %zu run%s of each%s", repeats, repeats == 1 ? "" : "s",
		 all_decided(comparison) ? "" : ", the limit of --max-repeats");
	for_each_row(gate, comparison->gates)
		gate_report(gate);
	*status = gates_status(comparison);
	return true;
}

/*
 * For --repeat auto, once each command has @repeats records. If those are to be the last, says why
 * on stderr, and returns true with the exit status of the gates, or of an error, in *@status.
 */
static bool has_enough_repeats(const struct repeat_plan *plan, size_t repeats, int *status)
{
	struct comparison *comparison;
	bool done = true;

	/* The first pair decides no gate, but shows whether the rest would be in vain. */
	if (repeats > 1 && repeats < plan->repeats && !is_look(repeats))
		return false;
	comparison = comparison_make((char *const *)plan->directories, DEFAULT_MARGIN_PERCENT);
	if (comparison)
		done = judge(plan, comparison, repeats, status);
	else
		*status = EXIT_WRAPPER_FAILED;
	comparison_free(comparison);
	return done;
}

/* Returns 0 to go on, or the status to stop with. */
static int run_once(struct batch *batch, size_t round, size_t which)
{
	struct outcome outcome;
	struct record *record;
	int stop, interruption;

	show_progress(batch, round, which);
	prepare_rerun(&batch->input);
	record = child_record(batch->options, batch->profiles, batch->plan->commands[which], NULL,
			      &outcome);
	if (!record)
		return EXIT_WRAPPER_FAILED;
	if (batch->plan->automatic)
		mark_as_automatic(record);
	batch->done++;
	interruption = signals_interruption();
	if (!outcome.executed)
		stop = outcome.status;
	else if (round >= batch->plan->warmups && !save(batch, which, record, interruption))
		stop = EXIT_WRAPPER_FAILED;
	else if (interruption)
		stop = 128 + interruption;
	else
		stop = check_ending(&batch->endings[which], batch->plan->commands[which][0], record,
				    outcome.status);
	/* A warm-up may end as it likes. */
	batch->endings[which].is_set &= batch->saved[which] > 0;
	record_free(record);
	return stop;
}

/* Two commands go A B, B A, A B: neither is always first, and a steady drift favours neither. */
static int run_round(struct batch *batch, size_t round)
{
	int stop = 0;

	for (size_t turn = 0; turn < batch->plan->count && !stop; turn++) {
		const int interruption = signals_interruption();

		stop = interruption ? 128 + interruption :
				      run_once(batch, round, (turn + round) % batch->plan->count);
	}
	return stop;
}

static int final_status(const struct batch *batch, int judged)
{
	const int commands = batch->endings[0].status ?: batch->endings[1].status;

	if (batch->plan->gates_given || judged == EXIT_NOT_COMPARABLE ||
	    judged == EXIT_WRAPPER_FAILED)
		return judged;
	return commands;
}

static int run_all(struct batch *batch)
{
	const struct repeat_plan *plan = batch->plan;
	int stop = 0, judged = 0;

	batch->start_ns = khprof_clock_ns(CLOCK_MONOTONIC);
	for (size_t round = 0; round < plan->warmups + plan->repeats && !stop; round++) {
		stop = run_round(batch, round);
		if (!stop && plan->automatic && round >= plan->warmups &&
		    has_enough_repeats(plan, batch->saved[0], &judged))
			return final_status(batch, judged);
	}
	for (size_t i = 0; i < plan->count && (stop || isatty(STDERR_FILENO)); i++)
		complain("%s holds %zu of %zu records", plan->directories[i], batch->saved[i],
			 plan->repeats);
	return stop ?: final_status(batch, judged);
}

int repeat_run(const struct repeat_plan *plan, const struct khprof_options *options,
	       const struct profile_options *profiles)
{
	struct batch batch = { plan, options, profiles };
	int status = EXIT_WRAPPER_FAILED;
	bool ready = true;

	for (size_t i = 0; i < plan->count && ready; i++)
		ready = claim_directory(plan->directories[i], &batch.directories[i]);
	if (ready && same_input_begin(&batch.input)) {
		status = run_all(&batch);
		same_input_end(&batch.input);
	}
	for (size_t i = 0; i < plan->count; i++) {
		if (batch.directories[i])
			closedir(batch.directories[i]);
	}
	return status;
}

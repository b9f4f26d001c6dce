// SPDX-License-Identifier: MIT
/* Completes the parts of a snapshot that are alike for both backends: exit, states and gaps. */
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "decode/decode.h"

static const struct {
	const char *what;
	const char *reason;
} drops[KHPROF_DROPS] = {
	[KHPROF_DROP_NAMES] = { "names", "definitions were refused: the name was empty, too long "
					 "or of another kind, or there was no room left" },
	[KHPROF_DROP_NAMELESS] = { "nameless-calls",
				   "spans and values were recorded under names that had been refused" },
	[KHPROF_DROP_DEEP_SPANS] = { "deep-spans",
				     "spans nested more than 64 deep have their calls and durations, "
				     "but their self time stays with the enclosing stage" },
	[KHPROF_DROP_INTERRUPTING] = { "interrupting-spans",
				       "spans in signal handlers that interrupted the library have "
				       "their calls and durations, but no self time" },
	[KHPROF_DROP_UNBALANCED] = { "unbalanced-spans",
				     "spans were ended twice, on another thread, or before the "
				     "spans inside them" },
	[KHPROF_DROP_UNRECORDED] = { "unrecorded-calls",
				     "calls were made on threads that could not be set up to record" },
	[KHPROF_DROP_JOBS] = { "jobs", "jobs were begun while every job row was in use; their work "
				       "counts toward the run only" },
	[KHPROF_DROP_JOB_VISITS] = { "job-visits",
				     "jobs were entered after their end, more than 64 deep, or from a "
				     "signal handler that interrupted the library" },
	[KHPROF_DROP_JOB_NAMES] = { "job-names",
				    "names of jobs were cut to 255 bytes, given by two threads at "
				    "once, or given in a run of an earlier version" },
	[KHPROF_DROP_BUSY_JOBS] = { "busy-jobs",
				    "jobs were ended while a thread was still in them, "
				    "so their numbers were not final" },
	[KHPROF_DROP_TASKS] = { "tasks",
				"threads found every task slot in use, so they have no row "
				"and their spans have no self time" },
	[KHPROF_DROP_TRANSITIONS] = { "transitions",
				      "too many processes were in a state of their own at once" },
	[KHPROF_DROP_LINKS] = { "queue-links",
				"too many items were in queues at once, so their waits are left out "
				"and their dequeues are unmatched; raise max_events" },
	[KHPROF_DROP_ROUTES] = { "refused-routes",
				 "batch routes had a missing or overlong text, or named more "
				 "backends than there is room for" },
	[KHPROF_DROP_LABEL_KEYS] = { "label-keys",
				     "label keys are not recorded: too long, more than 8, or named "
				     "on joining a run that was started with none" },
	[KHPROF_DROP_LABEL_VALUES] = { "label-values",
				       "labels had a value that was too long, or was past the first "
				       "100 of its key, and have the value (overflow)" },
	[KHPROF_DROP_LABEL_SETS] = { "label-sets",
				     "spans had a combination of labels that there was no room "
				     "for, and have the label khprof_overflow instead" },
	[KHPROF_DROP_LOST_SLOTS] = { "lost-slots",
				     "threads had their stage changed by something else, such as a "
				     "copy of libkhprof that this one cannot reach, so their later "
				     "spans have no self time" },
};

struct khprof_ending khprof_ending_from(int wait_status)
{
	if (WIFSIGNALED(wait_status))
		return (struct khprof_ending){ KHPROF_UNKNOWN, (uint64_t)WTERMSIG(wait_status) };
	return (struct khprof_ending){ (uint64_t)WEXITSTATUS(wait_status), KHPROF_UNKNOWN };
}

void khprof_decode_exit(struct khprof_snapshot *snapshot, int wait_status)
{
	const struct khprof_ending ending = khprof_ending_from(wait_status);

	snapshot->summary.row->exit_code = ending.code;
	snapshot->summary.row->exit_signal = ending.signal;
}

static void add_to_total(struct khprof_snapshot *snapshot, const struct khprof_state_row *row)
{
	size_t i;

	for (i = 0; i < snapshot->state_totals.count; i++) {
		struct khprof_state_total_row *total = &snapshot->state_totals.row[i];

		if (total->state == row->state) {
			total->count++;
			total->wall_ns = khprof_plus(total->wall_ns, row->wall_ns);
			khprof_kernel_add(&total->kernel, &row->kernel);
			return;
		}
	}
	khprof_append(snapshot, state_totals,
		      (struct khprof_state_total_row){ row->state, 1, row->wall_ns, row->kernel });
}

static int by_state(const void *a, const void *b)
{
	const struct khprof_state_total_row *left = a, *right = b;

	return khprof_compare(left->state, right->state);
}

void khprof_decode_states(struct khprof_snapshot *snapshot, size_t first_open)
{
	struct khprof_state_row *rows = snapshot->states.row;
	uint64_t entered = 0;
	size_t i, j;

	for (i = first_open; i < snapshot->states.count; i++)
		add_to_total(snapshot, &rows[i]);
	/*
	 * An insertion sort: the rows are nearly in order, and those that start together keep
	 * theirs.
	 */
	for (i = 1; i < snapshot->states.count; i++) {
		const struct khprof_state_row row = rows[i];

		for (j = i; j && rows[j - 1].start_ns > row.start_ns; j--)
			rows[j] = rows[j - 1];
		rows[j] = row;
	}
	if (snapshot->state_totals.count)
		qsort(snapshot->state_totals.row, snapshot->state_totals.count,
		      sizeof(*snapshot->state_totals.row), by_state);
	for (i = 0; i < snapshot->state_totals.count; i++)
		entered += snapshot->state_totals.row[i].count;
	khprof_add_drop(snapshot, "state-rows",
			"the oldest rows have left the state log; state_totals still has them",
			khprof_minus(entered, snapshot->states.count));
}

static const char *why_no_module(uint32_t error)
{
	switch (error) {
	case ENODEV:
		return "the khprof module is not loaded (modprobe khprof)";
	case EACCES:
		return "the khprof module's device is closed to this user (join the group khprof)";
	case ECANCELED:
		return "the khprof module was not used, as asked";
	case EBUSY:
		return "the khprof module was already counting this process, in another run";
	case EPERM:
		return "the khprof module refused: the process is in another user's run, or "
		       "/dev/khprof is forbidden to it";
	case EMFILE:
		return "the khprof module's max_runs, or the limit on open files, was reached";
	case EDQUOT:
		return "the khprof module's max_memory_mb was reached";
	case ENOMEM:
		return "the khprof module had no memory for the run";
	case EPROTO:
		return "the khprof module's run has a layout that this library cannot use";
	default:
		return "the khprof module failed to start the run";
	}
}

/* These are for a program's own run. khprof-dump record measures more, and replaces them. */
static void add_source_gaps(struct khprof_snapshot *snapshot, const struct khprof_region *region)
{
	const bool has_perf = snapshot->summary.row->source == KHPROF_SOURCE_PERF;

	khprof_add_gap(snapshot, "source",
		       has_perf ?
			       "khprof-dump record would add processes, and what held the run up" :
			       "KHPROF_PERF_EVENTS=1, or khprof-dump record, would add times, "
			       "switches and faults by stage");
	khprof_add_gap(snapshot, "waits",
		       "time asleep, waiting for a CPU or for I/O, migrations and figures "
		       "per CPU need the module");
	khprof_add_gap(snapshot, "processes",
		       "figures by process and by program, and their chain, need the module or "
		       "khprof-dump record");
	if (has_perf)
		khprof_add_gap(snapshot, "stage-kernel",
			       "I/O by stage, and faults in kernel mode, need the module");
	else if (khprof_has_cpu_clock(region))
		khprof_add_gap(snapshot, "stage-kernel",
			       "without the module, stages and jobs have CPU time only");
	else
		khprof_add_gap(snapshot, "stage-kernel",
			       "kernel figures per stage and job need the module or perf; the "
			       "CPU-clock option gives their CPU time without them");
}

static void add_mode_gaps(struct khprof_snapshot *snapshot, const struct khprof_region *region)
{
	if (!region->module) {
		khprof_add_gap(snapshot, "module", why_no_module(region->app.module_error));
		add_source_gaps(snapshot, region);
	} else if (!(region->layout.flags & KHPROF_RUN_IO)) {
		khprof_add_gap(
			snapshot, "stage-io",
			region->app.flags & KHPROF_APP_WANTED_IO ?
				"detail io was refused (the module's allow_io is off, or the "
				"kernel has no system-call tracepoint), so I/O is unattributed" :
				"I/O per stage needs detail io; at basic it is unattributed");
	}
}

#define NOT_A_SWITCH " was ignored: it takes 1, true, yes or on, and 0, false, no or off"

static void add_variable_gaps(struct khprof_snapshot *snapshot, uint32_t flags)
{
	static const struct {
		uint32_t flag;
		const char *reason;
	} variables[] = {
		{ KHPROF_BAD_TIMELINE, "KHPROF_TIMELINE" NOT_A_SWITCH },
		{ KHPROF_BAD_HARDWARE_COUNTERS, "KHPROF_HARDWARE_COUNTERS" NOT_A_SWITCH },
		{ KHPROF_BAD_STAGE_LOG, "KHPROF_STAGE_LOG" NOT_A_SWITCH },
		{ KHPROF_BAD_ALLOW_EXPERIMENTS, "KHPROF_ALLOW_EXPERIMENTS" NOT_A_SWITCH },
		{ KHPROF_BAD_PERF_EVENTS, "KHPROF_PERF_EVENTS" NOT_A_SWITCH },
		{ KHPROF_BAD_VERBOSITY, "KHPROF_VERBOSITY was ignored: it takes a whole number" },
	};
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(variables); i++) {
		if (flags & variables[i].flag)
			khprof_add_gap(snapshot, "environment", variables[i].reason);
	}
}

static void add_measure_gaps(struct khprof_snapshot *snapshot, uint32_t flags)
{
	if (flags & KHPROF_APP_BAD_MEASURE)
		khprof_add_gap(snapshot, "measure",
			       "KHPROF_MEASURE was ignored: it takes calls, wall-time, cpu-time, "
			       "allocations, heap and all, with commas between");
	if (flags & KHPROF_APP_NO_WALL_TIME)
		khprof_add_gap(snapshot, "wall-time",
			       "wall time was switched off, so stages have no durations");
	if (flags & KHPROF_APP_NO_CPU_TIME)
		khprof_add_gap(
			snapshot, "cpu-time",
			"CPU time was switched off for stages and jobs, and is unattributed");
	if (flags & KHPROF_APP_NO_ALLOCATIONS)
		khprof_add_gap(snapshot, "allocations", "counting allocations was switched off");
	else if (flags & KHPROF_APP_NO_HEAP)
		khprof_add_gap(
			snapshot, "heap-tracking",
			"allocations are counted, but frees and live bytes were switched off");
}

void khprof_decode_gaps(struct khprof_snapshot *snapshot, const struct khprof_region *region)
{
	const struct khprof_summary_row *summary = snapshot->summary.row;
	const int64_t suspended = (int64_t)khprof_sum_cells(region, KHPROF_TABLE_SUSPENDED, 0, 0);
	size_t i;

	snapshot->summary.row->verbosity =
		(uint32_t)khprof_load(&khprof_control(region)->verbosity);
	add_mode_gaps(snapshot, region);
	khprof_add_perf_gaps(snapshot, region);
	khprof_add_column_gap(snapshot, region);
	add_variable_gaps(snapshot, region->app.flags);
	add_measure_gaps(snapshot, region->app.flags);
	if (summary->ended && summary->exit_code == KHPROF_UNKNOWN &&
	    summary->exit_signal == KHPROF_UNKNOWN)
		khprof_add_gap(snapshot, "exit", "the run ended before its process did");
	if (summary->ended)
		khprof_add_drop(snapshot, "open-spans",
				"spans never ended; their time is counted, but not as calls",
				snapshot->open_spans.count);
	if (summary->ended && suspended > 0)
		khprof_add_drop(
			snapshot, "suspended-spans",
			"spans were never resumed; their self time is counted, but not as calls",
			(uint64_t)suspended);
	for (i = 0; i < KHPROF_DROPS; i++)
		khprof_add_drop(snapshot, drops[i].what, drops[i].reason,
				khprof_load(&khprof_control(region)->drop[i]));
}

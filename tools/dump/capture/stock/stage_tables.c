// SPDX-License-Identifier: MIT
/* The tables that are by stage: the kernel figures, the waits and the ticks. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/stock/tables.h"
#include "lib/base/compiler.h"
#include "lib/snapshot/builder.h"

static struct khprof_stage_stats *stage_named(const struct khprof_snapshot *snapshot,
					      const char *name)
{
	for_each_mutable(stage, snapshot->stages) {
		if (!strcmp(stage->name, name))
			return stage;
	}
	return NULL;
}

void tables_name_stages(struct filling *filling)
{
	for (uint32_t row = 0; row < STAGE_ROWS; row++) {
		char name[KHPROF_NAME_MAX + 1];
		const struct khprof_stage_stats *stage =
			khprof_observer_stage_name(filling->family->observer, row, name) ?
				stage_named(filling->snapshot, name) :
				NULL;

		filling->stages[row] = stage ? stage->name : NULL;
	}
}

static bool has_gap(const struct khprof_snapshot *snapshot, const char *what)
{
	for_each_row(gap, snapshot->gaps) {
		if (!strcmp(gap->what, what))
			return true;
	}
	return false;
}

/* Whether the stages' self times have all the time that threads spent in spans. */
static bool has_all_self_time(const struct khprof_snapshot *snapshot)
{
	for_each_row(span, snapshot->open_spans) {
		if (!known(snapshot->tasks.row[span->task].wall_ns))
			return false;
	}
	return !has_gap(snapshot, "tasks") && !has_gap(snapshot, "lost-slots");
}

static struct khprof_kernel figures_of(const struct accounts *accounts,
				       const struct khprof_kernel *counted)
{
	struct khprof_kernel kernel = family_no_usage(accounts->family);

	khprof_kernel_add(&kernel, counted);
	return kernel;
}

/*
 * The log leaves out short spans, so a path's time on a CPU is not added up. It is the self time,
 * less the time off a CPU, and less any such time that might have been in the path.
 */
static void add_stage_figures(const struct filling *filling, const struct accounts *accounts)
{
	const uint64_t doubtful_ns = accounts->stages[KHPROF_ROW_UNATTRIBUTED].off_cpu_ns;
	struct khprof_snapshot *snapshot = filling->snapshot;
	struct khprof_run_stats *run = snapshot->run.row;
	const bool clocked = known(run->outside.cpu_ns) || has_gap(snapshot, "cpu-time");
	uint64_t staged_ns = 0, outside_ns = run->outside.cpu_ns;

	for_each_mutable(stage, snapshot->stages)
		stage->kernel = family_no_usage(accounts->family);
	for_each_mutable(path, snapshot->paths) {
		const struct stage_account *account = &accounts->stages[path->number];
		const uint64_t cpu_ns = clocked ? path->kernel.cpu_ns :
						  khprof_minus(path->self_ns,
							       account->off_cpu_ns + doubtful_ns);

		path->kernel = figures_of(accounts, &account->kernel);
		path->kernel.cpu_ns = cpu_ns;
		khprof_kernel_add(&stage_named(snapshot, path->stage)->kernel, &path->kernel);
		staged_ns = khprof_plus(staged_ns, cpu_ns);
	}
	if (!clocked && known(staged_ns))
		outside_ns = doubtful_ns || !has_all_self_time(snapshot) ?
				     accounts->unstaged_cpu_ns :
				     khprof_minus(accounts->totals.cpu_ns, staged_ns);
	run->outside = figures_of(accounts, &accounts->stages[KHPROF_ROW_OUTSIDE].kernel);
	run->outside.cpu_ns = outside_ns;
	khprof_raise(&run->totals.cpu_ns, or_zero(khprof_plus(staged_ns, outside_ns)));
}

/* The kernel's own totals have what perf cannot see. They leave steal out, so may be the less. */
static void add_totals(struct khprof_snapshot *snapshot, const struct accounts *accounts)
{
	const struct khprof_kernel counted = figures_of(accounts, &accounts->totals);
	struct khprof_kernel *totals = &snapshot->run.row->totals;

	kernel_complete(totals, &counted);
	for (size_t i = 0; i < KHPROF_KERNEL_WORDS; i++)
		khprof_raise(&khprof_fields(totals)[i], or_zero(khprof_field(&counted, i)));
}

static const char *stage_of(const struct filling *filling, const struct spot *spot)
{
	return spot->row == KHPROF_ROW_OUTSIDE ? "" : filling->stages[spot->row];
}

static int add_wait(void **slot, void *arg)
{
	const struct filling *filling = arg;
	const struct wait_sum *sum = *slot;
	const struct spot *spot = sum->spot, *waker = sum->waker;
	const struct khprof_wait_row row = {
		.stage = stage_of(filling, spot),
		.waker_stage = waker ? stage_of(filling, waker) ?: "" : "",
		.program = spot->program,
		.thread = spot->thread,
		.waker_program = waker ? waker->program : "",
		.waker_thread = waker ? waker->thread : "",
		.call = call_in_snapshot(filling->snapshot, &sum->sight),
		.object = sum->sight.object ?: "",
		.filesystem = "",
		.waker = sum->cause,
		.lock = sum->sight.lock,
		.count = sum->count,
		.wait_ns = sum->wait_ns,
		.job_count = KHPROF_UNKNOWN,
		.job_wait_ns = KHPROF_UNKNOWN,
	};

	if (row.stage)
		khprof_append_copy(filling->snapshot, waits, row);
	return true;
}

static int add_ticks(void **slot, void *arg)
{
	const struct filling *filling = arg;
	const struct spot *spot = *slot;
	struct khprof_tick_row row = spot->ticks;

	row.stage = stage_of(filling, spot);
	row.program = spot->program;
	row.thread = spot->thread;
	row.call = "";
	row.reclaim = row.in_jobs = KHPROF_UNKNOWN;
	if (row.stage && row.user + row.syscall + row.fault)
		khprof_append_copy(filling->snapshot, ticks, row);
	return true;
}

static int longest_first(const void *left, const void *right)
{
	const struct khprof_wait_row *a = left, *b = right;

	return khprof_compare(b->wait_ns, a->wait_ns);
}

void tables_add_accounts(const struct filling *filling, const struct accounts *accounts)
{
	struct khprof_snapshot *snapshot = filling->snapshot;
	struct filling visited = *filling;

	/* Spans that read no clock are in no log. */
	if (!has_gap(snapshot, "wall-time"))
		add_stage_figures(filling, accounts);
	add_totals(snapshot, accounts);
	khprof_balance(snapshot);
	htab_traverse_noresize(accounts->waits, add_wait, &visited);
	htab_traverse_noresize(filling->family->spots, add_ticks, &visited);
	if (snapshot->waits.count)
		qsort(snapshot->waits.row, snapshot->waits.count, sizeof(*snapshot->waits.row),
		      longest_first);
	khprof_add_drop(snapshot, "wait-rows",
			"the table of who waited for whom had no room for these waits; their "
			"stages still have their time",
			accounts->unlisted_waits);
}

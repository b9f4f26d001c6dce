// SPDX-License-Identifier: MIT
#include "input/runs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "lib/observe/kept_run.h"
#include "lib/observe/live_run.h"
#include "lib/snapshot/builder.h"

/* With an @id of 0, this finds the run that started or ended last. */
static bool find_kept(uint64_t id, struct khprof_kept_run *found)
{
	struct khprof_kept_run runs[KHPROF_MAX_KEPT_RUNS];
	const size_t count = khprof_kept_runs(runs);

	*found = (struct khprof_kept_run){ 0 };
	for (size_t i = 0; i < count; i++) {
		if (id ? runs[i].id == id : runs[i].latest_ns >= found->latest_ns)
			*found = runs[i];
	}
	return found->id;
}

static struct netlink_row row_of(const struct khprof_kept_run *kept,
				 const struct khprof_snapshot *snapshot)
{
	const struct khprof_summary_row *summary = snapshot->summary.row;
	const struct khprof_run_stats *run = snapshot->run.row;
	struct netlink_row row = {
		.id = kept->id,
		.pid = (uint32_t)summary->pid,
		.flags = summary->ended ? KHPROF_REPORT_ENDED : 0,
		.task_count = run->task_count,
		.kernel = run->totals,
		.owner = geteuid(),
		.state = (uint32_t)summary->state,
		.realtime_ns = summary->realtime_ns,
		.wall_ns = run->wall_ns,
		.peak_resident_bytes = run->peak_resident_bytes,
	};

	snprintf(row.name, sizeof(row.name), "%s", kept->program);
	/* Only procfs has the name of a wrapped command that is still going. */
	for_each_row(entry, snapshot->identity) {
		if (!*row.name && !strcmp(entry->key, "program"))
			snprintf(row.name, sizeof(row.name), "%s", entry->value);
	}
	if (known(summary->exit_code) || known(summary->exit_signal)) {
		row.flags |= KHPROF_REPORT_EXITED;
		row.wait_status = (uint32_t)W_EXITCODE(or_zero(summary->exit_code) & 0xff,
						       or_zero(summary->exit_signal) & 0x7f);
	}
	return row;
}

/* A run that cannot be read has just gone, or was overwritten by its program. */
static void add_kept(struct netlink_list *runs)
{
	struct khprof_kept_run kept[KHPROF_MAX_KEPT_RUNS];
	const size_t count = khprof_kept_runs(kept);

	for (size_t i = 0; i < count; i++) {
		struct khprof_snapshot *snapshot;
		struct netlink_row row;
		size_t at = runs->count;

		if (khprof_kept_snapshot(&kept[i], true, &snapshot))
			continue;
		row = row_of(&kept[i], snapshot);
		khprof_snapshot_free(snapshot);
		APPEND(*runs, row);
		for (; at && runs->row[at - 1].realtime_ns > row.realtime_ns; at--)
			runs->row[at] = runs->row[at - 1];
		runs->row[at] = row;
	}
}

int runs_list(struct netlink_list *runs)
{
	const int err = netlink_runs(runs);

	/* A sandbox that has no device may have no netlink either. */
	if (err && err != -ENODEV && !access("/dev/khprof", F_OK))
		return err;
	add_kept(runs);
	return 0;
}

int runs_tasks(uint64_t id, struct netlink_list *tasks)
{
	struct khprof_snapshot *snapshot;
	struct khprof_kept_run kept;
	int err;

	if (!find_kept(id, &kept)) {
		err = netlink_tasks(id, tasks);
		return err == -ENODEV ? -ENOENT : err;
	}
	*tasks = (struct netlink_list){ 0 };
	err = khprof_kept_snapshot(&kept, true, &snapshot);
	if (err)
		return err;
	for_each_row(task, snapshot->tasks) {
		struct netlink_row row = {
			.id = id,
			.pid = (uint32_t)task->pid,
			.flags = (task->alive ? KHPROF_TASK_ALIVE : 0) |
				 (task->folded ? KHPROF_TASK_FOLDED : 0),
			.task_count = task->folded,
			.kernel = task->kernel,
			.tid = (uint32_t)task->tid,
			.start_ns = task->start_ns,
			.wall_ns = task->wall_ns,
		};

		snprintf(row.name, sizeof(row.name), "%s", task->name);
		APPEND(*tasks, row);
	}
	khprof_snapshot_free(snapshot);
	return 0;
}

/* The real time at which a run of the module started or ended, whichever is later. */
static uint64_t latest_ns_of(uint64_t id)
{
	struct netlink_list runs;
	uint64_t ns = UINT64_MAX;

	netlink_runs(&runs);
	for_each_row(run, runs) {
		if (run->id == id)
			ns = run->realtime_ns +
			     (run->flags & KHPROF_REPORT_ENDED ? run->wall_ns : 0);
	}
	free(runs.row);
	return ns;
}

int runs_open(uint64_t id, struct khprof_observer **observer)
{
	const int err = khprof_observer_open(id, observer);
	struct khprof_kept_run kept;

	if ((!err && id) || !find_kept(id, &kept))
		return err == -ENODEV ? -ENOENT : err;
	if (!err && latest_ns_of(khprof_observer_run_id(*observer)) > kept.latest_ns)
		return 0;
	khprof_observer_close(*observer);
	return khprof_observer_open_kept(&kept, observer);
}

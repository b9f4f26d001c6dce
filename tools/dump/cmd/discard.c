// SPDX-License-Identifier: MIT
/* khprof-dump discard: forgets ended runs. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/cli.h"
#include "input/input.h"
#include "input/runs.h"
#include "lib/observe/kept_run.h"

static const struct option options[] = {
	{ "all", no_argument, NULL, UCHAR_MAX + 1 },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static bool discard(uint64_t id, bool may_be_gone)
{
	struct khprof_observer *observer;
	int err = runs_open(id, &observer);
	const bool opened = !err;

	if (opened)
		err = khprof_observer_discard(observer);
	khprof_observer_close(observer);
	if (!err || (err == -ENOENT && may_be_gone))
		return true;
	if (err == -EBUSY)
		complain("run %0*" PRIx64 " is still going; only an ended run can be discarded",
			 RUN_ID_DIGITS, id);
	else if (err == -EPERM && opened)
		complain("run %0*" PRIx64 " is another user's; only its owner can discard it",
			 RUN_ID_DIGITS, id);
	else if (err == -ENOENT)
		complain("no run %0*" PRIx64 ": it is another user's, or no longer kept",
			 RUN_ID_DIGITS, id);
	else
		explain_open_error(err, id);
	return false;
}

static bool discard_all(void)
{
	struct khprof_kept_run kept[KHPROF_MAX_KEPT_RUNS];
	struct netlink_list runs;
	const int err = runs_list(&runs);
	bool ok = !err;

	if (err)
		netlink_complain(err);
	for_each_row(run, runs) {
		if (run->flags & KHPROF_REPORT_ENDED && run->owner == geteuid())
			ok = discard(run->id, true) && ok;
	}
	free(runs.row);
	/* The list lacks the runs that their programs have overwritten. */
	for (size_t i = khprof_kept_runs(kept); i--;) {
		if (kept[i].ended)
			ok = discard(kept[i].id, true) && ok;
	}
	return ok;
}

static int run(int argc, char **argv)
{
	bool all = false, ok = true;

	while (next_option(argc, argv, ":h", options) != -1)
		all = true;
	if (all == (optind < argc))
		usage_error(all ? "give ids or --all, not both" : "give the ids of runs, or --all");
	/* Check every id first, so that a typing mistake does not leave the job half done. */
	for (int i = optind; i < argc; i++)
		parse_run_id(argv[i]);
	for (int i = optind; i < argc; i++)
		ok = discard(parse_run_id(argv[i]), false) && ok;
	return (all ? discard_all() : ok) ? EXIT_SUCCESS : EXIT_TROUBLE;
}

const struct command discard_command = {
	.name = "discard",
	.summary = "forget ended runs",
	.failure_status = EXIT_TROUBLE,
	.run = run,
};

// SPDX-License-Identifier: MIT
/* khprof-dump top: chooses the run, and shows it on the screen or as plain lines. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cmd/cli.h"
#include "input/input.h"
#include "input/runs.h"
#include "cmd/top/top.h"

enum {
	OPTION_RUN = UCHAR_MAX + 1,
	OPTION_INTERVAL,
	OPTION_COUNT
};

static const struct option options[] = {
	{ "run", required_argument, NULL, OPTION_RUN },
	{ "interval", required_argument, NULL, OPTION_INTERVAL },
	{ "count", required_argument, NULL, OPTION_COUNT },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

/* Complains and returns 0 if there is none. */
static uint64_t newest_live_run(void)
{
	struct netlink_list runs;
	const int err = runs_list(&runs);
	bool others = false;
	uint64_t id = 0;

	if (err) {
		netlink_complain(err);
		return 0;
	}
	for_each_row(run, runs) {
		if (run->flags & KHPROF_REPORT_ENDED)
			continue;
		if (run->owner == geteuid())
			id = run->id;
		else
			others = true;
	}
	free(runs.row);
	if (!id) {
		complain("you have no live run");
		complain("%s", others ? "other users have: 'khprof-dump list' gives ids for --run" :
					"start a program that calls khprof_start(), or use "
					"'khprof-dump record -- COMMAND'");
	}
	return id;
}

static void print_update(const struct top_run *run, const struct record *shown)
{
	top_print_summary(stdout, run, shown);
	for (int subject = 0; subject < TOP_SUBJECTS; subject++) {
		struct top_table table = top_table_new(subject);

		top_table_fill(&table, shown);
		top_table_fit(&table, SIZE_MAX);
		putchar('\n');
		top_print_headings(stdout, &table);
		for (size_t i = 0; i < table.count; i++)
			top_print_row(stdout, &table, i);
		top_table_free(&table);
	}
	putchar('\n');
	if (fflush(stdout) || ferror(stdout))
		exit_after_printing();
}

static int follow_in_lines(struct top_run *run, uint64_t count)
{
	if (!run->observer)
		print_update(run, run->whole);
	for (; count && run->observer; count--) {
		struct timespec wait = top_run_wait(run);
		int err;

		while (nanosleep(&wait, &wait) && errno == EINTR)
			;
		err = top_run_update(run);
		if (err)
			return err;
		print_update(run, run->interval);
	}
	return 0;
}

static int follow(struct top_run *run, uint64_t count)
{
	const int err = top_run_update(run);

	if (err)
		return err;
	if (!count && isatty(STDOUT_FILENO) && top_screen_open())
		return top_screen_follow(run);
	return follow_in_lines(run, count ? count : UINT64_MAX);
}

static int run(int argc, char **argv)
{
	struct top_run top = { .period_ns = SECOND_NS };
	uint64_t id = 0, count = 0;
	int option, err;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (option == OPTION_RUN)
			id = parse_run_id(optarg);
		else if (option == OPTION_INTERVAL)
			top.period_ns = parse_time("--interval", optarg);
		else
			count = parse_positive("--count", optarg, UINT32_MAX);
	}
	if (optind < argc)
		usage_error("top takes no arguments, but got '%s'; name a run with --run",
			    argv[optind]);

	id = id ? id : newest_live_run();
	if (!id)
		return EXIT_TROUBLE;
	err = runs_open(id, &top.observer);
	if (err) {
		explain_open_error(err, id);
		return EXIT_TROUBLE;
	}
	err = follow(&top, count);
	top_run_close(&top);
	if (err)
		complain("cannot take a snapshot of the run: %s", strerror(-err));
	return err ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command top_command = {
	.name = "top",
	.summary = "show a live run's rates on the whole screen",
	.failure_status = EXIT_TROUBLE,
	.run = run,
};

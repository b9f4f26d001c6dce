// SPDX-License-Identifier: GPL-2.0
/* Which of a program's runs gets which series in the file that watch keeps for Prometheus. */
#include "watching.h"

#define COUNTED "app_added_total{program=\"daemon\",name=\"input-units\"}"

static void await_slot(const struct child_run *run, int slot)
{
	const char *labels = text_of("{program=\"daemon\",slot=\"%d\",id=\"" ID "\"", slot,
				     run->id);

	AWAIT(!access("k.prom", F_OK) && strstr(file_read("k.prom", NULL), labels));
}

static struct child_run start_daemon(void)
{
	const struct child_run run = child_run_start(ALICE, wait_in_stage);

	gate_wait(run.gate);
	return run;
}

TEST(a_run_keeps_its_slot_and_a_new_one_takes_the_lowest_free)
{
	struct child_run first, second, third, fourth;
	struct command watch;
	const char *text;

	begin_afresh("");
	name_task("daemon");
	first = start_daemon();
	second = start_daemon();
	command_start(&watch,
		      "exec khprof-dump watch --format prometheus -o k.prom --interval 100ms");
	await_slot(&first, 0);
	await_slot(&second, 1);

	/* The latest run to end stays in the file, until another ends. */
	child_run_end(&first);
	third = start_daemon();
	await_slot(&third, 2);
	child_run_release(&third);
	AWAIT(!strstr(file_read("k.prom", NULL), text_of(ID, first.id)));
	fourth = start_daemon();
	await_slot(&fourth, 0);
	await_slot(&second, 1);

	/* The file may have been written after the fourth run started, but before it counted. */
	AWAIT(series_value(COUNTED) >= 20);

	/* The id is in one series a run, and a family is announced once for all runs. */
	text = file_read("k.prom", NULL);
	EXPECT_EQ(1, occurrences(text, text_of(ID, second.id)));
	EXPECT_EQ(1, occurrences(text, "# TYPE khprof_run_info gauge\n"));
	EXPECT_EQ(3, occurrences(text, "\nkhprof_run_info{"));
	/* The first and the third have left their slots, but not the total. */
	EXPECT_EQ(4 * 5, series_value(COUNTED));
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	child_run_release(&second);
	child_run_release(&fourth);
}

TEST_HARNESS_MAIN

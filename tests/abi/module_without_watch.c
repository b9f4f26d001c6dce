// SPDX-License-Identifier: GPL-2.0
/*
 * khprof-dump watch on a module that lacks the netlink commands WATCH, RELEASE and GET_MISSED, as
 * the first release's does. guests_test.sh builds one, and names its file in $MODULE.
 */
#include "../module/watching.h"

#define WARNING "runs can be lost in a burst until the module is reloaded"

static void load_old_module(const char *parameters)
{
	output_of(text_of("reload-module --unload && insmod \"$MODULE\" %s && "
			  "chgrp khprof /dev/khprof",
			  parameters));
}

TEST(lines_follow_a_run_to_its_end)
{
	struct child_run child;
	struct command watch;
	char first;

	load_old_module("");
	child = child_run_start(ALICE, wait_in_stage);
	command_start(&watch, "exec khprof-dump watch --interval 100ms --run " ID, child.id);
	ASSERT_EQ(1, read(watch.output, &first, 1));
	child_run_release(&child);
	EXPECT_EQ(0, command_wait(&watch));
	EXPECT_HAS(watch.out, "\"completed\"");
	EXPECT_EQ(1, occurrences(watch.err, WARNING));
	EXPECT_EQ(1, occurrences(watch.err, "\n"));
}

TEST(runs_that_were_heard_of_outlast_the_modules_memory_of_them)
{
	struct child_run children[6];
	struct command watch;

	load_old_module("retained_runs=1");
	enter_scratch_directory();
	watch_directory(&watch, "");
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		children[i] = child_run_start(ALICE, wait_in_stage);
	/* Events come in order, so watch has heard of the others once it has written this run. */
	written_run(run_briefly());
	freeze(&watch);
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		child_run_end(&children[i]);
	EXPECT_EQ(-ENOENT, run_open_error(children[0].id));
	thaw(&watch);
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		EXPECT_TRUE(is_written(children[i].id));
	EXPECT_LACKS(watch.err, "lost run");
}

TEST(warning_comes_once_and_a_reload_ends_the_losses)
{
	struct command watch;
	uint64_t ids[6];

	load_old_module("");
	enter_scratch_directory();
	watch_directory(&watch, "");
	load_old_module("");
	written_run(run_briefly());
	output_of("reload-module retained_runs=1");
	written_run(run_briefly());
	freeze(&watch);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		ids[i] = run_briefly();
	thaw(&watch);
	EXPECT_EQ(0, command_stop(&watch, SIGTERM));
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		EXPECT_TRUE(is_written(ids[i]));
	EXPECT_EQ(1, occurrences(watch.err, WARNING));
}

TEST_HARNESS_MAIN

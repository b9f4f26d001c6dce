// SPDX-License-Identifier: GPL-2.0
/* Samples know their program and their thread, and so a profile needs no spans. */
#include "sampler.h"

TEST(each_sample_of_a_pipeline_has_its_program)
{
	const char *all, *one;

	enter_scratch_directory();
	output_of(RECORD " -- sh -c 'head -c 2000000 /dev/urandom | gzip | wc -c' 2>&1");
	all = folded("wall");
	one = folded("wall --program gzip");
	EXPECT_LT(0, weight_of(all, "wc", NULL));
	EXPECT_LT(0, weight_of(folded("cpu"), "gzip", NULL));
	EXPECT_EQ(weight_of(all, "gzip", NULL), weight_of(one, NULL, NULL));
}

TEST(attached_process_is_named_too)
{
	struct command sleeper;

	enter_scratch_directory();
	command_start(&sleeper, "exec gzip");
	while (strcmp(output_of(text_of("cat /proc/%d/comm", sleeper.pid)), "gzip\n") != 0)
		;
	wait_until_asleep(sleeper.pid);
	output_of(text_of("khprof-dump attach --duration 100ms " SAMPLING " %d", sleeper.pid));
	EXPECT_LT(0, weight_of(folded("offcpu --program gzip --thread gzip"), "gzip", NULL));
	kill(sleeper.pid, SIGKILL);
	command_wait(&sleeper);
}

TEST_HARNESS_MAIN

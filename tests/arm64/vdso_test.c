// SPDX-License-Identifier: GPL-2.0
/* Stacks through arm64's vDSO, which has no call frame information. */
#include "../profile/sampler.h"

TEST(a_handler_leads_through_the_vdso_to_what_was_interrupted)
{
	const char *stacks;

	enter_scratch_directory();
	output_of(RECORD " -- stacks_subject 5 fault 2>&1");
	stacks = output_of("khprof-dump show --format folded --view cpu run.json | grep ';arrive'");
	EXPECT_LT(0, weight_of(stacks, NULL, "handle_fault;arrive"));
	EXPECT_EQ(weight_of(stacks, NULL, "handle_fault;arrive"),
		  weight_of(stacks, NULL, "main;fault_in_vdso;__kernel_gettimeofday"))
	TH_LOG("%s", stacks);
}

TEST_HARNESS_MAIN

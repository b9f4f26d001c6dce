// SPDX-License-Identifier: GPL-2.0
/* Tests that go wrong in each way, to show that the runner notices. */
#include <signal.h>
#include <sys/prctl.h>

#include "kselftest_harness.h"

TEST(passes)
{
	ASSERT_EQ(0, access(getenv("TMPDIR"), W_OK));
}

TEST(fails)
{
	ASSERT_EQ(1, 2);
}

TEST(skips)
{
	SKIP(return, "planted");
}

static pid_t harness;

static __attribute__((constructor)) void note_harness(void)
{
	harness = getpid();
}

/* Outlives the runner's limit, and then goes with the harness. */
TEST(hangs)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() == harness)
		pause();
}

TEST_HARNESS_MAIN

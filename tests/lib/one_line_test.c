// SPDX-License-Identifier: GPL-2.0
/* Spans that need no handle. */
#include <sys/syscall.h>

#include "harness.h"
#include "machine.h"

#define TEN "0123456789"
#define TOO_LONG TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN "!"

static void parse_twice(void)
{
	KHPROF_FUNCTION();

	for (int i = 0; i < 2; i++) {
		KHPROF_SCOPE_NAMED("parse");
	}
}

TEST(sites_of_one_name_and_its_handle_share_a_stage_in_every_run)
{
	parse_twice();
	for (int i = 0; i < 2; i++) {
		struct khprof_run *run = run_start();
		const struct khprof_snapshot *s;

		parse_twice();
		{
			KHPROF_SCOPE_NAMED("parse");
			KHPROF_SCOPE_NAMED("decode");
		}
		khprof_span_end(khprof_span_begin(khprof_stage_define("parse")));
		khprof_span_end(khprof_span_begin(KHPROF_STAGE_DECODE));
		s = run_finish(run);

		EXPECT_EQ(1, stage_of(s, "parse_twice")->calls);
		EXPECT_EQ(4, stage_of(s, "parse")->calls);
		EXPECT_EQ(2, stage_of(s, "decode")->calls);
		EXPECT_EQ(0, dropped_in(s));
	}
}

static void *parse_on_thread(void *unused)
{
	parse_twice();
	return NULL;
}

TEST(threads_that_meet_at_a_new_site_lose_no_call)
{
	struct khprof_run *run = run_start();

	threads_run(8, parse_on_thread);
	EXPECT_EQ(16, stage_of(run_finish(run), "parse")->calls);
}

TEST(refused_name_is_counted_once_and_leaves_errno_alone)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	errno = EDOM;
	for (int i = 0; i < 3; i++) {
		KHPROF_SCOPE_NAMED(TOO_LONG);
	}
	EXPECT_EQ(EDOM, errno);
	s = run_finish(run);

	EXPECT_EQ(1, gap_of(s, "names")->count);
	EXPECT_EQ(3, gap_of(s, "nameless-calls")->count);
}

static void parse_without_system_calls(void)
{
	parse_twice();
	allow_only_exit();
	parse_twice();
	syscall(SYS_exit_group, 0);
}

TEST(site_makes_no_system_call_after_its_first_span)
{
	struct khprof_run *run = run_start();
	const pid_t child = child_fork();

	if (!child)
		parse_without_system_calls();
	EXPECT_EQ(0, child_wait(child));
	EXPECT_EQ(4, stage_of(run_finish(run), "parse")->calls);
}

TEST_HARNESS_MAIN

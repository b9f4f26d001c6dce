// SPDX-License-Identifier: GPL-2.0
/* The command lines of list, discard, watch and attach: what is refused before any run is read. */
#include "../dump/sample.h"

TEST(each_command_has_help)
{
	EXPECT_HAS(output_of("khprof-dump list --help"), "--run ID");
	EXPECT_HAS(output_of("khprof-dump discard --help"), "--all");
	EXPECT_HAS(output_of("khprof-dump watch --help"),
		   "1 to 4294967295. The default is 1000.\n  --max-age");
	EXPECT_HAS(output_of("khprof-dump attach --help"), "--duration TIME");
	EXPECT_GE(100, widest_line(output_of("khprof-dump watch --help")));
}

TEST(mistakes_are_named)
{
	static const char *const cases[][2] = {
		{ "list --format xml", "use text or json" },
		{ "list 0123456789ab", "use --run ID" },
		{ "discard", "give the ids of runs, or --all" },
		{ "discard --all 0123456789ab", "not both" },
		{ "attach", "give its pid" },
		{ "attach 1 2", "'2' is a second" },
		{ "attach sshd", "a pid must be a whole number" },
		{ "attach 0", "a pid must be a whole number" },
		{ "attach 4294967297", "a pid must be a whole number" },
		{ "attach --detail all 1", "unknown detail level 'all'" },
		{ "attach --duration 5x 1", "--duration must be a time such as" },
		{ "attach -o /dev/null/x 1", "cannot write to /dev/null/x" },
		{ "watch --interval ''", "--interval must be a time such as" },
		{ "watch --interval -1", "--interval must be a time such as" },
		{ "watch --interval 1e3", "--interval must be a time such as" },
		{ "watch --interval 1.2.3s", "--interval must be a time such as" },
		{ "watch --interval nan", "--interval must be a time such as" },
		{ "watch --interval 0", "--interval must be from 10ms" },
		{ "watch --interval 99999999999999999999d", "--interval must be from 10ms" },
		{ "watch --count 0", "--count must be a whole number" },
		{ "watch --count 18446744073709551617", "--count must be a whole number" },
		{ "watch --dir d --keep -1", "--keep must be a whole number" },
		{ "watch --every 1h", "need --dir" },
		{ "watch --dir d --count 1", "do not go with --dir" },
		{ "watch --dir d --format prometheus", "--dir takes JSON records" },
		{ "watch --dir /dev/null/d",
		  "cannot keep records in /dev/null/d: Not a directory" },
		{ "watch --format text", "use json or prometheus" },
		{ "watch --format prometheus", "needs a file" },
		{ "watch --format prometheus -o /dev/null/x", "cannot write to /dev/null/x" },
		{ "watch -o lines", "-o is for --format prometheus" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char line[128];

		snprintf(line, sizeof(line), "khprof-dump %s", cases[i][0]);
		EXPECT_TRUE(fails_with(line, 2, cases[i][1]));
	}
}

TEST_HARNESS_MAIN

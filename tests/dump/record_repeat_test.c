// SPDX-License-Identifier: GPL-2.0
/* khprof-dump record --repeat: the order of runs, their input, and what is left when one goes wrong. */
#include <fcntl.h>
#include <signal.h>

#include "sample.h"

#define REPEAT "khprof-dump record --repeat "

static const char *listing(void)
{
	return output_of("echo $(find . -name '*.json' | LC_ALL=C sort)");
}

TEST(two_commands_take_turns_and_compare_pairs_them)
{
	struct command command;

	enter_scratch_directory();
	EXPECT_EQ(0, command_run(&command, REPEAT
				 "2 --warmup 1 -o x/a -o x/b -- printf A --versus printf B"));
	EXPECT_STREQ("ABBAAB", command.out);
	EXPECT_STREQ("", command.err);
	EXPECT_STREQ("./x/a/0001.json ./x/a/0002.json ./x/b/0001.json ./x/b/0002.json\n",
		     listing());
	EXPECT_STRNE(record_string(record_read("x/a/0001.json"), "id"),
		     record_string(record_read("x/a/0002.json"), "id"));
	EXPECT_HAS(output_of("khprof-dump compare x/a x/b"), "interleaved with A's");
}

TEST(each_record_holds_one_run)
{
	enter_scratch_directory();
	output_of(REPEAT "2 -o a staged work");
	EXPECT_LT(0, record_sum(record_read("a/0001.json"), "stages", "calls"));
	EXPECT_EQ(record_sum(record_read("a/0001.json"), "stages", "calls"),
		  record_sum(record_read("a/0002.json"), "stages", "calls"));
}

TEST(every_run_gets_the_same_input)
{
	struct command command;

	enter_scratch_directory();
	file_write("in", "1\n2\n", 4);
	EXPECT_STREQ("2\n2\n", output_of("{ read -r first; " REPEAT "2 -o a cat; } <in"));
	/* The pipe is full before record starts. */
	command_start(&command, "read -r first; " REPEAT "1 -o b cat");
	ASSERT_EQ(4, write(command.input, "1\n2\n", 4));
	EXPECT_EQ(0, command_wait(&command));
	EXPECT_STREQ("", command.out);
	EXPECT_HAS(command.err, "a pipe cannot be repeated");
}

TEST(steady_exit_code_is_passed_on_and_a_new_one_stops_the_runs)
{
	enter_scratch_directory();
	EXPECT_TRUE(fails_with(REPEAT "2 -o a false", 1, ""));
	EXPECT_TRUE(fails_with(REPEAT "3 -o b sh -c '[ ! -e ran ] || exit 7; : >ran'", 7,
			       "exited with 7, but with 0 in its earlier runs"));
	EXPECT_TRUE(fails_with(REPEAT "3 -o c sh -c 'kill -KILL $$'", 128 + SIGKILL,
			       "c holds 1 of 3 records"));
	EXPECT_TRUE(fails_with(REPEAT "3 -o d no-such-command", 127, "command not found"));
	EXPECT_STREQ("./a/0001.json ./a/0002.json ./b/0001.json ./b/0002.json ./c/0001.json\n",
		     listing());
	EXPECT_STREQ("failed", record_string(record_read("c/0001.json"), "status"));
}

TEST(interruption_stops_the_runs_though_the_command_survives_it)
{
	struct command command;

	enter_scratch_directory();
	command_start(&command,
		      "exec " REPEAT "5 -o a sh -c '[ ! -e ran ] || exec signal_log; : >ran'");
	ASSERT_STREQ("ready", command_read_line(&command));
	ASSERT_EQ(0, kill(command.pid, SIGTERM));
	EXPECT_EQ(128 + SIGTERM, command_wait(&command));
	EXPECT_HAS(command.err, "a holds 1 of 5 records");
	EXPECT_STREQ("./a/.interrupted.json ./a/0001.json\n", listing());
}

TEST(ignored_hangup_is_no_interruption)
{
	enter_scratch_directory();
	output_of("trap '' HUP; " REPEAT "2 -o a sh -c 'kill -HUP $PPID'");
	EXPECT_STREQ("./a/0001.json ./a/0002.json\n", listing());
}

TEST(terminal_gets_progress)
{
	const int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	char text[512] = "";
	struct command command;
	size_t length = 0;

	enter_scratch_directory();
	ASSERT_TRUE(master >= 0 && !grantpt(master) && !unlockpt(master));
	/* Hold the terminal open, so that what was written outlasts the command. */
	ASSERT_LE(0, open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC));
	ASSERT_EQ(0, command_run(&command, "{ " REPEAT "2 -o a true && echo END >&2; } 2>%s",
				 ptsname(master)));
	while (!strstr(text, "END")) {
		const ssize_t got = read(master, text + length, sizeof(text) - 1 - length);

		ASSERT_LT(0, got);
		length += got;
	}
	EXPECT_HAS(text, "a: run 1 of 2\r\n");
	EXPECT_HAS(text, "a: run 2 of 2, about ");
	EXPECT_HAS(text, "a holds 2 of 2 records");
}

#define AUTO REPEAT "auto -o a -o b "

static int records_in(const char *directory)
{
	struct command command;

	command_run(&command, "ls %s | wc -l", directory);
	return (int)strtol(command.out, NULL, 10);
}

TEST(auto_stops_at_the_first_look_that_decides_and_compare_agrees)
{
	enter_scratch_directory();
	EXPECT_TRUE(fails_with(
		AUTO "--warmup 1 --fail-above write_chars=50 echo 1 --versus echo 1234 >out", 1,
		"gate failed: write_chars=50"));
	EXPECT_EQ(6, records_in("a"));
	EXPECT_EQ(6, records_in("b"));
	EXPECT_TRUE(fails_with("khprof-dump compare -o out --fail-above write_chars=50 a b", 1,
			       "gate failed"));
	EXPECT_HAS(file_read("out", NULL), "until their gates were decided");
	/* The gates give the status, in place of the commands. */
	EXPECT_TRUE(fails_with("rm -r a b; " AUTO "--fail-above write_chars=0 false --versus false",
			       0, "gate passed"));
}

TEST(auto_goes_on_to_its_limit_while_a_gate_is_undecided)
{
	enter_scratch_directory();
	/* B writes 2 and 4 bytes by turns, against A's 3. */
	EXPECT_TRUE(fails_with(
		AUTO "--max-repeats 8 --fail-above write_syscalls=1000 "
		     "--fail-above write_chars=0 echo 12 --versus sh -c "
		     "'if [ -e turn ]; then rm turn; echo 123; else : >turn; echo 1; fi' >out",
		4, "stopped after 8 runs of each, the limit"));
	EXPECT_EQ(8, records_in("b"));
}

TEST(auto_without_a_gate_has_one_on_wall_time_and_the_commands_status)
{
	enter_scratch_directory();
	EXPECT_TRUE(fails_with(AUTO "--max-repeats 2 sh -c 'exit 7' --versus sh -c 'exit 7'", 7,
			       "wall_ns=5"));
}

TEST(auto_stops_after_one_pair_if_more_would_be_in_vain)
{
	enter_scratch_directory();
	EXPECT_TRUE(fails_with(AUTO "true --versus false", 3, "exit.code is 0 in A, but 1 in B"));
	EXPECT_EQ(1, records_in("b"));
	EXPECT_TRUE(fails_with("rm -r a b; " AUTO "--fail-above x:calls=0 true --versus true", 125,
			       "no record has a stage named 'x'"));
	EXPECT_EQ(1, records_in("b"));
}

TEST(mistakes_are_refused_before_anything_runs)
{
	static const char *const cases[][2] = {
		{ REPEAT "0 -o a echo ran", "--repeat must be a whole number from 1 to 9999" },
		{ REPEAT "often -o a echo ran", "or auto" },
		{ REPEAT "auto -o a echo ran", "compares two commands" },
		{ AUTO "--fail-above speed=5 echo ran --versus true", "unknown field" },
		{ REPEAT "2 -o a --fail-above wall_ns=5 echo ran", "needs --repeat auto" },
		{ REPEAT "2 -o a --max-repeats 5 echo ran", "needs --repeat auto" },
		{ REPEAT "2 echo ran", "needs -o DIRECTORY" },
		{ REPEAT "2 -o - echo ran", "not to standard output" },
		{ REPEAT "2 -o a --format json echo ran", "takes no --format" },
		{ REPEAT "2 -o a -o b echo ran", "one -o DIRECTORY for each command" },
		{ REPEAT "2 -o a echo ran --versus true", "one -o DIRECTORY for each command" },
		{ REPEAT "2 -o a -o b echo ran --versus", "a command on each side" },
		{ REPEAT "2 -o a -o ./a echo ran --versus true", "its own directory" },
		{ REPEAT "2 -o full echo ran", "full already holds 0001.json" },
		{ REPEAT "2 -o full/0001.json echo ran", "Not a directory" },
		{ "khprof-dump record --warmup 1 echo ran", "--warmup needs --repeat" },
	};

	enter_scratch_directory();
	output_of("mkdir full && echo mine >full/0001.json");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_TRUE(fails_with(cases[i][0], 125, cases[i][1]));
	EXPECT_STREQ("mine\n", file_read("full/0001.json", NULL));
}

TEST_HARNESS_MAIN

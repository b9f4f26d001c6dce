// SPDX-License-Identifier: GPL-2.0
/* Every writer, at a closed pipe or cut off midway. tests/module has a file system that is full. */
#include <fcntl.h>
#include <sys/resource.h>

#include "../dump/writers.h"

static void close_pipe_at_9(void)
{
	int ends[2];

	REQUIRE_EQ(0, pipe(ends));
	REQUIRE_EQ(0, close(ends[0]));
	REQUIRE_EQ(9, dup2(ends[1], 9));
	REQUIRE(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
}

static void require_no_other_file(void)
{
	REQUIRE(!strcmp("out\n", output_of("ls -A")));
}

static void require_earlier_file(void)
{
	REQUIRE(!strcmp("earlier", file_read("out", NULL)));
	require_no_other_file();
}

static void begin_with_a_file(void)
{
	enter_scratch_directory();
	file_write("out", "earlier", 7);
}

TEST(show_and_compare_report_a_closed_pipe)
{
	begin_with_a_file();
	close_pipe_at_9();
	require_writers_fail(">&9", "cannot write to standard output: Broken pipe",
			     require_no_other_file);
}

TEST(show_and_compare_keep_the_earlier_file_when_cut_off)
{
	/* A file size below any format's output, but enough for the file of messages. */
	const struct rlimit limit = { 180, 180 };
	pid_t child;

	begin_with_a_file();
	child = child_fork();
	if (!child) {
		REQUIRE_EQ(0, setrlimit(RLIMIT_FSIZE, &limit));
		require_writers_fail("-o out", "cannot write to out: File too large",
				     require_earlier_file);
		_exit(0);
	}
	EXPECT_EQ(0, child_wait(child));
}

TEST(record_reports_a_closed_pipe_and_still_saves_its_file)
{
	begin_with_a_file();
	close_pipe_at_9();
	EXPECT_TRUE(fails_with("khprof-dump record -o out --format json true >&9", 125,
			       "cannot write to standard output: Broken pipe"));
	EXPECT_STREQ("completed", record_string(record_read("out"), "status"));
	EXPECT_TRUE(fails_with("khprof-dump record -o - true >&9", 125, "Broken pipe"));
	EXPECT_TRUE(fails_with("khprof-dump record -o out true 2>&9", 125, ""));
	EXPECT_STREQ("completed", record_string(record_read("out"), "status"));
}

/*
 * Opening a pipe that has no reader would wait for one, so a reader comes and leaves after a byte.
 */
TEST(library_returns_epipe_and_raises_no_signal)
{
	struct khprof_run *run = run_start_with(KHPROF_NO_MODULE | KHPROF_TIMELINE, 0);
	struct command reader;
	char path[32];

	ASSERT_NE(SIG_ERR, signal(SIGPIPE, SIG_DFL));
	command_start(&reader, "exec head -c 1");
	ASSERT_LT(0, fcntl(reader.input, F_SETPIPE_SZ, PAGE_BYTES));
	for (int i = 0; i < 20000; i++)
		khprof_span_end(khprof_span_begin(KHPROF_STAGE_DECODE));
	snprintf(path, sizeof(path), "/dev/fd/%d", reader.input);
	ASSERT_EQ(0, setenv("KHPROF_OUTPUT", path, 1));
	EXPECT_EQ(-EPIPE, khprof_finish(run, KHPROF_STATE_COMPLETED));
	EXPECT_EQ(0, command_wait(&reader));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* The program comes first: what the library must not do to it, and must put up with. */
#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness.h"
#include "machine.h"

static void record_everything(void)
{
	KHPROF_SCOPE(KHPROF_STAGE_PREPROCESS);
	KHPROF_SCOPE(KHPROF_STAGE_DECODE);

	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	khprof_set(KHPROF_GAUGE_PROCESS_THREADS, 3);
	khprof_observe(KHPROF_DISTRIBUTION_ML_BATCH_SIZE, 9);
}

static void first_span(void)
{
	khprof_span_end(khprof_span_begin(KHPROF_STAGE_TEARDOWN));
}

static void first_add(void)
{
	khprof_add(KHPROF_COUNTER_INPUT_BYTES, 1);
}

static void first_set(void)
{
	khprof_set(KHPROF_GAUGE_RESIDENT_MEMORY, 1);
}

static void first_observe(void)
{
	khprof_observe(KHPROF_DISTRIBUTION_FS_OPEN_LATENCY_NS, 1);
}

FIXTURE_OF_VARIANTS(first_call);

FIXTURE_VARIANT(first_call) {
	void (*call)(void);
};

FIXTURE_VARIANT_ADD(first_call, span){ first_span };
FIXTURE_VARIANT_ADD(first_call, add){ first_add };
FIXTURE_VARIANT_ADD(first_call, set){ first_set };
FIXTURE_VARIANT_ADD(first_call, observe){ first_observe };

static void *record_without_system_calls(void *variant)
{
	const khprof_stage_t own = khprof_stage_define("own");
	size_t allocated;

	((const FIXTURE_VARIANT(first_call) *)variant)->call();
	allocated = mallinfo2().uordblks;
	allow_only_exit();
	for (int i = 0; i < 10000; i++) {
		KHPROF_SCOPE(own);

		record_everything();
	}
	/* Not _exit(), before which AddressSanitizer makes a call of its own. */
	syscall(SYS_exit_group, mallinfo2().uordblks != allocated);
	return NULL;
}

TEST_F(first_call, is_the_last_to_make_a_system_call_or_allocate)
{
	struct khprof_run *run = run_start();
	const pid_t child = child_fork();

	if (!child)
		thread_join(thread_start(record_without_system_calls, (void *)variant));
	EXPECT_EQ(0, child_wait(child));
	EXPECT_EQ(10000, stage_of(run_finish(run), "own")->calls);
}

static void *keep_errno(void *variant)
{
	errno = EDOM;
	((const FIXTURE_VARIANT(first_call) *)variant)->call();
	record_everything();
	REQUIRE_EQ(EDOM, errno);
	return NULL;
}

TEST_F(first_call, leaves_errno_alone_even_if_it_fails)
{
	struct khprof_run *run = run_start();
	pid_t child;

	thread_join(thread_start(keep_errno, (void *)variant));
	EXPECT_EQ(1, value_of(run_snapshot(run), "input-units"));
	child = child_fork();
	if (!child) {
		REQUIRE_EQ(0, close_range(3, ~0U, 0));
		REQUIRE_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 }));
		keep_errno((void *)variant);
		_exit(0);
	}
	EXPECT_EQ(0, child_wait(child));
}

static void *start_in_a_handler(void *unused)
{
	REQUIRE_EQ(0, raise(SIGUSR1));
	record_everything();
	return NULL;
}

static void record_in_handler(int signal)
{
	record_everything();
}

TEST(first_call_can_be_in_a_signal_handler)
{
	struct khprof_run *run = run_start();

	on_signal(SIGUSR1, record_in_handler);
	thread_join(thread_start(start_in_a_handler, NULL));
	EXPECT_EQ(2, stage_of(run_finish(run), "decode")->calls);
}

static int entries_in(const char *path)
{
	DIR *directory = opendir(path);
	int count = 0;

	REQUIRE(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static uint64_t handled_signals(void)
{
	const char *line = strstr(setting_read("/proc/self/status"), "SigCgt:");

	REQUIRE(line);
	return strtoull(line + strlen("SigCgt:"), NULL, 16);
}

TEST(run_starts_no_thread_and_installs_no_handler)
{
	const int threads = entries_in("/proc/self/task");
	const uint64_t handled = handled_signals();
	struct khprof_run *run = run_start();

	record_everything();
	run_snapshot(run);
	EXPECT_EQ(threads, entries_in("/proc/self/task"));
	EXPECT_EQ(handled, handled_signals());
}

TEST(finish_gives_back_descriptors_and_memory)
{
	const pid_t child = child_fork();

	if (!child) {
		const int descriptors = entries_in("/proc/self/fd");
		char *maps;

		for (int i = 0; i < 10; i++) {
			struct khprof_run *run = run_start();

			record_everything();
			khprof_snapshot_free(run_finish(run));
		}
		REQUIRE_EQ(descriptors, entries_in("/proc/self/fd"));
		maps = file_read("/proc/self/maps", NULL);
		REQUIRE(!strstr(maps, "/dev/khprof") && !strstr(maps, "memfd:khprof"));
		REQUIRE(!strstr(maps, KEPT_MAPPING));
		free(maps);
		/* Unlike _exit(), this runs LeakSanitizer. */
		exit(0);
	}
	EXPECT_EQ(0, child_wait(child));
}

static void *record_once(void *unused)
{
	record_everything();
	return NULL;
}

TEST(program_can_close_the_descriptors_of_the_library_and_reuse_their_numbers)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	struct stat file;
	int fds[16];

	record_everything();
	ASSERT_EQ(0, close_range(3, ~0U, 0));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = memfd_create("own", MFD_CLOEXEC);
	record_everything();
	thread_join(thread_start(record_once, NULL));
	EXPECT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	s = run_finish(run);

	EXPECT_EQ(3, value_of(s, "input-units"));
	EXPECT_EQ(3, stage_of(s, "decode")->calls);
	EXPECT_EQ(2, s->states.count);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		ASSERT_EQ(0, fstat(fds[i], &file));
		EXPECT_EQ(0, file.st_size);
	}
}

TEST(closed_standard_descriptors_are_not_taken_for_the_run)
{
	struct khprof_run *run;

	ASSERT_EQ(0, close(STDIN_FILENO));
	run = run_start();
	record_everything();
	EXPECT_ERRNO(EBADF, fcntl(STDIN_FILENO, F_GETFD));
	EXPECT_EQ(1, value_of(run_finish(run), "input-units"));
}

TEST(overwritten_region_harms_neither_the_program_nor_the_tool)
{
	static const uint64_t masks[] = { UINT64_MAX, 0x000000070000003f, 0 };

	enter_scratch_directory();
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		struct khprof_run *run = run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
		const struct khprof_span span = khprof_span_begin(KHPROF_STAGE_ENTROPY);
		struct command command;

		record_everything();
		run_scribble(i + 1, masks[i]);
		record_everything();
		thread_join(thread_start(record_once, NULL));
		khprof_span_end(span);
		khprof_transition(run, KHPROF_STATE_SCANNING);
		ASSERT_EQ(0, khprof_save(run_finish(run), "saved"));
		EXPECT_EQ(0, command_run(&command, "khprof-dump show --all saved"));
		command_free(&command);
		json_object_put(record_from("khprof-dump show --format json saved"));
	}
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* KHPROF_OUTPUT and the option: where a run is saved, by whom, and what is never overwritten. */
#include <glob.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness.h"
#include "machine.h"

FIXTURE(output) {
};

FIXTURE_SETUP(output)
{
	enter_scratch_directory();
	ASSERT_EQ(0, setenv("KHPROF_OUTPUT", "run.khprof", 1));
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
}

FIXTURE_TEARDOWN(output)
{
}

static struct khprof_run *start_and_count(uint64_t units)
{
	struct khprof_run *run = run_start();

	IN_STAGE("serve", khprof_add(KHPROF_COUNTER_INPUT_UNITS, units));
	return run;
}

static void finish(struct khprof_run *run)
{
	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
}

/* The only file that matches, or NULL if none does. */
static const char *only(const char *pattern)
{
	static glob_t found;

	globfree(&found);
	if (glob(pattern, GLOB_PERIOD, NULL, &found))
		return NULL;
	REQUIRE_EQ(1, found.gl_pathc);
	return found.gl_pathv[0];
}

/* The input units in the only file that matches, whose run must have completed. */
static uint64_t units_in(const char *pattern)
{
	const struct khprof_snapshot *s;

	REQUIRE(only(pattern));
	s = snapshot_load(only(pattern));
	REQUIRE(s->summary.row->ended);
	REQUIRE_EQ(KHPROF_STATE_COMPLETED, s->summary.row->state);
	return value_of(s, "input-units");
}

/* Runs the statements in a process of their own, and gives how that ended. */
#define PROGRAM(...)                           \
	({                                     \
		const pid_t it = child_fork(); \
                                               \
		if (!it) {                     \
			__VA_ARGS__;           \
			_exit(0);              \
		}                              \
		child_wait(it);                \
	})

static void wait_for_orphans(void)
{
	int status;

	while (wait(&status) > 0)
		REQUIRE_EQ(0, status);
}

TEST_F(output, relative_path_is_of_the_directory_at_the_start)
{
	struct khprof_run *run = start_and_count(1);

	ASSERT_EQ(0, mkdir("elsewhere", 0700));
	ASSERT_EQ(0, chdir("elsewhere"));
	ASSERT_EQ(0, clearenv());
	finish(run);
	EXPECT_EQ(NULL, only("r*"));
	EXPECT_EQ(1, units_in("../r*"));
}

TEST_F(output, exit_without_a_finish_saves_the_run_and_its_code)
{
	const struct khprof_snapshot *s;

	ASSERT_EQ(13,
		  PROGRAM(start_and_count(10); khprof_span_begin(KHPROF_STAGE_DECODE); exit(13)));
	EXPECT_EQ(10, units_in("r*"));
	s = snapshot_load("run.khprof");
	EXPECT_EQ(13, s->summary.row->exit_code);
	EXPECT_EQ(1, s->open_spans.count);
	if (in_guest()) {
		EXPECT_TRUE(adds_up(s));
		EXPECT_EQ(13, run_read(s->run.row->id)->summary.row->exit_code);
	}
}

static void *stay(void *gate)
{
	gate_stop(gate);
	return NULL;
}

TEST_F(output, threads_that_exit_with_the_process_do_not_outlive_the_run)
{
	struct gate *gate = gate_new();

	ASSERT_EQ(0,
		  PROGRAM(start_and_count(1); thread_start(stay, gate); gate_wait(gate); exit(0)));
	EXPECT_EQ(0, dropped_in(snapshot_load("run.khprof")));
}

TEST_F(output, exit_under_a_later_seccomp_filter_is_not_made_a_crash)
{
	EXPECT_EQ(0, PROGRAM(start_and_count(1); forbid_system_call(SYS_ioctl);
			     forbid_system_call(SYS_fsync); exit(0)));
}

TEST_F(output, forks_never_replace_their_parents_record)
{
	struct khprof_run *run = start_and_count(1);
	struct gate *gate = gate_new();
	const pid_t late = child_fork();

	if (!late) {
		khprof_add(KHPROF_COUNTER_INPUT_UNITS, 20);
		gate_stop(gate);
		khprof_add(KHPROF_COUNTER_INPUT_UNITS, 300);
		finish(run);
		finish(start_and_count(7));
		exit(0);
	}
	gate_wait(gate);
	ASSERT_EQ(0, PROGRAM(finish(run)));
	ASSERT_EQ(0, PROGRAM(exit(0)));
	finish(run);
	gate_open(gate);
	ASSERT_EQ(0, child_wait(late));

	EXPECT_EQ(21, units_in("run.khprof"));
	EXPECT_EQ(7, units_in("run.*.*"));
}

TEST_F(output, program_that_a_run_starts_does_not_take_its_file)
{
	struct khprof_run *run = start_and_count(1);
	struct command command;

	ASSERT_EQ(0, command_run(&command, "use_names theirs"));
	command_free(&command);
	finish(run);

	EXPECT_EQ(1, units_in("run.khprof"));
	ASSERT_NE(NULL, only("run.*.*"));
	EXPECT_EQ(1, value_of(snapshot_load(only("run.*.*")), "theirs"));
}

TEST_F(output, second_run_is_saved_beside_the_first)
{
	struct khprof_run *run;
	char second[64];

	finish(start_and_count(1));
	run = start_and_count(2);
	snprintf(second, sizeof(second), "run.%012" PRIx64 ".khprof", run_id(run));
	finish(run);

	EXPECT_EQ(1, units_in("run.khprof"));
	EXPECT_EQ(2, units_in(second));
	EXPECT_EQ(NULL, only("*.partial"));
}

TEST_F(output, may_name_a_directory_that_is_there_or_ends_in_a_slash)
{
	ASSERT_EQ(0, mkdir("old", 0700));
	ASSERT_EQ(0, setenv("KHPROF_OUTPUT", "old", 1));
	finish(start_and_count(1));
	ASSERT_EQ(0, setenv("KHPROF_OUTPUT", "new/", 1));
	finish(start_and_count(2));

	EXPECT_EQ(1, units_in("old/output_test-*"));
	EXPECT_EQ(2, units_in("new/output_test-????????????.khprof"));
}

TEST_F(output, may_hold_the_pid)
{
	char expected[64];

	ASSERT_EQ(0, setenv("KHPROF_OUTPUT", "%p-100%%p-%s-%", 1));
	finish(start_and_count(1));
	snprintf(expected, sizeof(expected), "%d-100%%p-%%s-%%", getpid());
	EXPECT_EQ(1, units_in(expected));
}

TEST_F(output, killed_run_leaves_no_earlier_record_in_its_place)
{
	ASSERT_EQ(0, PROGRAM(finish(start_and_count(1))));
	ASSERT_EQ(-SIGKILL, PROGRAM(start_and_count(2); raise(SIGKILL)));
	EXPECT_EQ(NULL, only("run.khprof"));
	ASSERT_EQ(0, PROGRAM(finish(start_and_count(3))));
	EXPECT_EQ(3, units_in("r*"));
}

TEST_F(output, earlier_files_mode_owner_and_links_are_kept)
{
	const uid_t owner = geteuid() ?: ALICE;
	struct stat status;

	file_write("target", "earlier", 7);
	ASSERT_EQ(0, chmod("target", 0640));
	ASSERT_EQ(0, chown("target", owner, -1));
	ASSERT_EQ(0, link("target", "backup"));
	ASSERT_EQ(0, symlink("target", "run.khprof"));
	finish(start_and_count(1));

	EXPECT_EQ(1, units_in("target"));
	ASSERT_EQ(0, stat("run.khprof", &status));
	EXPECT_EQ(0640, status.st_mode & 0777);
	EXPECT_EQ(owner, status.st_uid);
	ASSERT_EQ(0, stat("backup", &status));
	EXPECT_EQ(7, status.st_size);
}

TEST_F(output, is_saved_after_the_program_closed_its_descriptors)
{
	struct khprof_run *run = start_and_count(1);

	ASSERT_EQ(0, close_range(3, ~0U, 0));
	finish(run);
	EXPECT_EQ(1, units_in("r*"));
}

static void finish_in_a_jail(struct khprof_run *run)
{
	REQUIRE_EQ(0, mkdir("jail", 0700));
	REQUIRE(!geteuid() || !unshare(CLONE_NEWUSER));
	REQUIRE_EQ(0, chroot("jail"));
	REQUIRE_EQ(-ENOENT, khprof_finish(run, KHPROF_STATE_COMPLETED));
}

TEST_F(output, that_is_out_of_reach_stays_under_its_partial_name)
{
	ASSERT_EQ(0, PROGRAM(finish_in_a_jail(start_and_count(1))));
	EXPECT_EQ(1, units_in("run.khprof.partial"));
}

FIXTURE_OF_VARIANTS(daemon)
{
	int forks;
	bool parent_runs_handlers;
	bool finishes;
};

FIXTURE_VARIANT_ADD(daemon, as_libc_does){ 1, false, true };
FIXTURE_VARIANT_ADD(daemon, by_two_forks_and_exit){ 2, true, true };
FIXTURE_VARIANT_ADD(daemon, that_never_finishes){ 1, false, false };

static void become_daemon(const FIXTURE_VARIANT(daemon) * variant, struct gate *gate)
{
	struct khprof_run *run = start_and_count(10);

	for (int i = 0; i < variant->forks; i++) {
		if (fork())
			(variant->parent_runs_handlers ? exit : _exit)(0);
	}
	gate_stop(gate);
	IN_STAGE("serve", khprof_add(KHPROF_COUNTER_INPUT_UNITS, 10));
	if (variant->finishes)
		finish(run);
	exit(0);
}

TEST_F(daemon, goes_on_with_the_run_and_saves_it)
{
	struct gate *gate = gate_new();
	const struct khprof_snapshot *s;

	enter_scratch_directory();
	ASSERT_EQ(0, setenv("KHPROF_OUTPUT", "run", 1));
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	ASSERT_EQ(0, PROGRAM(become_daemon(variant, gate)));
	for (int i = 1; i < variant->forks; i++)
		ASSERT_LT(0, wait(NULL));
	gate_wait(gate);
	gate_open(gate);
	wait_for_orphans();

	EXPECT_EQ(20, units_in("r*"));
	s = snapshot_load("run");
	EXPECT_EQ(2, stage_of(s, "serve")->calls);
	EXPECT_FALSE(has_gap(s, "outliving-tasks"));
}

static struct khprof_run *start_saving_to(const char *path, uint64_t units)
{
	const struct khprof_options options = { .size = sizeof(options), .output = path };
	struct khprof_run *run;

	REQUIRE_EQ(0, khprof_start(&options, &run));
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, units);
	return run;
}

TEST_F(output, option_takes_the_place_of_the_variable)
{
	finish(start_saving_to("named.khprof", 2));
	EXPECT_EQ(0, PROGRAM(start_saving_to("exited-%p", 3), exit(0)));
	EXPECT_EQ(2, units_in("named*"));
	EXPECT_EQ(3, value_of(snapshot_load(only("exited-*")), "input-units"));
	EXPECT_EQ(NULL, only("run*"));

	finish(start_and_count(4));
	EXPECT_EQ(4, units_in("run*"));
}

TEST_F(output, fork_that_joins_names_its_own_file_and_gets_the_run_so_far)
{
	struct khprof_run *run = start_and_count(1);
	struct khprof_snapshot *last;

	EXPECT_EQ(0, PROGRAM({
			  run = start_saving_to("child", 20);
			  REQUIRE_EQ(0, khprof_finish_with_snapshot(run, KHPROF_STATE_COMPLETED,
								    &last));
			  REQUIRE(!last->summary.row->ended);
			  REQUIRE_EQ(21, value_of(last, "input-units"));
		  }));
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 300);
	finish(run);
	EXPECT_EQ(21, value_of(snapshot_load(only("child*")), "input-units"));
	EXPECT_EQ(321, units_in("run*"));
}

TEST_F(output, failure_to_save_gives_no_snapshot)
{
	struct khprof_run *run = start_saving_to("missing/run.khprof", 1);
	struct khprof_snapshot *last;

	EXPECT_EQ(-ENOENT, khprof_finish_with_snapshot(run, KHPROF_STATE_COMPLETED, &last));
	EXPECT_EQ(NULL, last);
	EXPECT_FALSE(khprof_enabled());
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Who can see, read and write a run. */
#include <inttypes.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "device.h"
#include "harness.h"

FIXTURE(alices_run) {
	struct child_run child;
};

FIXTURE_SETUP(alices_run)
{
	self->child = child_run_start(ALICE, wait_in_stage);
	gate_wait(self->child.gate);
}

FIXTURE_TEARDOWN(alices_run)
{
	gate_open(self->child.gate);
}

static void find_nothing(void *arg)
{
	const struct child_run *alices = arg;
	struct command command;
	int fd;

	REQUIRE_EQ(-ENOENT, device_bind(0, alices->id));
	REQUIRE_EQ(-ENOENT, run_open_error(alices->id));
	REQUIRE_EQ(-ENOENT, device_bind(KHPROF_OPEN_JOIN, 0));
	fd = device_bind(KHPROF_OPEN_LATEST, 0);
	REQUIRE(fd == -ENOENT || device_report(fd).owner == BOB);
	REQUIRE(command_run(&command, "khprof-dump show --run %012" PRIx64, alices->id) > 0);
	REQUIRE(!*command.out);
	command_free(&command);
}

TEST_F(alices_run, is_not_there_for_bob_live_or_ended)
{
	as_user(BOB, find_nothing, &self->child);
	child_run_release(&self->child);
	as_user(BOB, find_nothing, &self->child);
	EXPECT_EQ(ALICE, device_report(device_bind(0, self->child.id)).owner);
}

TEST_F(alices_run, can_be_read_by_another_process_of_hers)
{
	become_user(ALICE);
	EXPECT_EQ(5, value_of(run_read(self->child.id), "input-units"));
	EXPECT_EQ(self->child.id, run_read(0)->run.row->id);
}

TEST_F(alices_run, cannot_be_joined_by_a_process_of_hers_outside_it)
{
	become_user(ALICE);
	EXPECT_EQ(-ENOENT, device_bind(KHPROF_OPEN_JOIN, 0));
	EXPECT_NE(self->child.id, run_briefly());
}

static void become_bob_with_perfmon(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };

	sets[CAP_TO_INDEX(CAP_PERFMON)].effective = CAP_TO_MASK(CAP_PERFMON);
	sets[CAP_TO_INDEX(CAP_PERFMON)].permitted = CAP_TO_MASK(CAP_PERFMON);
	REQUIRE_EQ(0, prctl(PR_SET_KEEPCAPS, 1));
	become_user(BOB);
	REQUIRE_EQ(0, syscall(SYS_capset, &header, sets));
}

TEST_F(alices_run, can_be_read_but_not_changed_with_cap_perfmon)
{
	int fd;

	become_bob_with_perfmon();
	EXPECT_EQ(5, value_of(run_read(self->child.id), "input-units"));
	fd = device_bind(0, self->child.id);
	EXPECT_EQ(-EPERM, device_map(fd, PROT_READ | PROT_WRITE, NULL));
	child_run_release(&self->child);
	EXPECT_EQ(-EPERM, device_call(fd, KHPROF_IOC_DISCARD, NULL));
}

TEST_F(alices_run, stays_hidden_from_capabilities_in_a_user_namespace)
{
	become_user(BOB);
	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	EXPECT_EQ(-ENOENT, device_bind(0, self->child.id));
}

TEST_F(alices_run, is_closed_to_writing_by_her_own_reader)
{
	void *region;
	int fd;

	become_user(ALICE);
	fd = device_bind(0, self->child.id);
	EXPECT_EQ(-EPERM, device_map(fd, PROT_READ | PROT_WRITE, NULL));
	ASSERT_EQ(0, device_map(fd, PROT_READ, &region));
	EXPECT_ERRNO(EACCES, mprotect(region, PAGE_BYTES, PROT_READ | PROT_WRITE));
	EXPECT_EQ(-EPERM, DEVICE_CALL(fd, KHPROF_IOC_THREAD, khprof_thread));
	EXPECT_EQ(-EPERM, DEVICE_CALL(fd, KHPROF_IOC_TRANSITION, khprof_transition, .state = 2));
	EXPECT_EQ(-EPERM, DEVICE_CALL(fd, KHPROF_IOC_FINISH, khprof_transition,
				      .state = KHPROF_RUN_FAILED));
}

TEST_F(alices_run, is_not_readable_through_a_descriptor_that_bob_inherits)
{
	const int fd = device_bind(0, self->child.id);
	const pid_t bob = child_fork();

	if (!bob) {
		become_user(BOB);
		REQUIRE_EQ(-EPERM, DEVICE_CALL(fd, KHPROF_IOC_REPORT, khprof_report));
		_exit(0);
	}
	EXPECT_EQ(0, child_wait(bob));
}

TEST_F(alices_run, has_no_pids_for_a_reader_in_another_pid_namespace)
{
	pid_t reader;

	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	reader = child_fork();
	if (!reader) {
		const struct khprof_snapshot *s = run_read(self->child.id);

		REQUIRE(s->tasks.count && s->states.count);
		REQUIRE_EQ(0, s->summary.row->pid);
		REQUIRE_EQ(0, s->tasks.row->pid);
		REQUIRE_EQ(0, s->tasks.row->tid);
		REQUIRE_EQ(0, s->states.row->pid);
		_exit(0);
	}
	EXPECT_EQ(0, child_wait(reader));
}

static void be_pid_1(struct khprof_run *run, struct gate *gate)
{
	const struct khprof_snapshot *s = run_snapshot(run);

	REQUIRE_EQ(1, s->summary.row->pid);
	REQUIRE_EQ(1, s->tasks.row->tid);
}

TEST(pids_are_as_each_reader_sees_them)
{
	const struct khprof_snapshot *s;
	struct child_run child;

	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	child = child_run_start(0, be_pid_1);
	ASSERT_EQ(0, child_wait(child.pid));
	s = run_read(child.id);
	EXPECT_EQ(child.pid, s->summary.row->pid);
	EXPECT_EQ(child.pid, s->tasks.row->tid);
	EXPECT_EQ(child.pid, s->states.row->pid);
}

TEST(owner_is_the_effective_uid)
{
	ASSERT_EQ(0, setegid(900));
	ASSERT_EQ(0, setresuid(BOB, ALICE, BOB));
	EXPECT_EQ(ALICE, device_report(device_bind(0, run_briefly())).owner);
}

static void run_program(void *line)
{
	struct command command;

	REQUIRE_EQ(0, command_run(&command, "%s", (const char *)line));
	command_free(&command);
}

TEST(program_started_under_another_uid_is_counted_as_refused)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	as_user(BOB, run_program, (void *)"exec use_names secret");
	as_user(CAROL, run_program, (void *)"exec use_names secret");
	run_program((void *)"exec use_names own");
	s = run_finish(run);

	EXPECT_EQ(1, stage_of(s, "own")->calls);
	EXPECT_EQ(NULL, khprof_snapshot_find_stage(s, "secret"));
	EXPECT_EQ(2, gap_of(s, "refused-processes")->count);
	EXPECT_TRUE(adds_up(s));
}

static void run_in_new_mounts(void *line)
{
	REQUIRE_EQ(0, unshare(CLONE_NEWNS));
	REQUIRE_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	run_program(line);
}

static void run_without_the_device(void *line)
{
	run_in_new_mounts((void *)"exec use_names own");
	REQUIRE_EQ(0, mount("/dev/null", "/dev/khprof", NULL, MS_BIND, NULL));
	run_program(line);
}

TEST(program_that_cannot_find_the_device_is_counted_as_refused)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	as_user(0, run_without_the_device, (void *)"exec use_names lost");
	s = run_finish(run);

	EXPECT_EQ(1, stage_of(s, "own")->calls);
	EXPECT_EQ(NULL, khprof_snapshot_find_stage(s, "lost"));
	EXPECT_EQ(1, gap_of(s, "refused-processes")->count);
}

static void drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };

	REQUIRE_EQ(0, syscall(SYS_capset, &header, sets));
}

static void join_as_bob(struct gate *gate)
{
	gate_stop(gate);
	become_user(BOB);
	REQUIRE_EQ(-EPERM, device_bind(KHPROF_OPEN_JOIN, 0));
}

TEST(attached_run_needs_cap_perfmon_even_of_its_owner)
{
	struct gate *gate = gate_new();
	const pid_t target = child_fork();
	struct khprof_observer *observer;
	struct khprof_snapshot *s;
	struct command list;

	if (!target) {
		join_as_bob(gate);
		_exit(0);
	}
	gate_wait(gate);
	become_bob_with_perfmon();
	ASSERT_EQ(0, khprof_observer_attach(target, NULL, &observer));
	ASSERT_EQ(0, khprof_observer_snapshot(observer, &s));
	EXPECT_EQ(0, run_open_error(s->run.row->id));

	drop_capabilities();
	EXPECT_EQ(-ENOENT, run_open_error(s->run.row->id));
	gate_open(gate);
	EXPECT_EQ(0, child_wait(target));
	EXPECT_EQ(-ENOENT, run_open_error(s->run.row->id));
	ASSERT_EQ(0, command_run(&list, "khprof-dump list --format json"));
	EXPECT_EQ(NULL, strstr(list.out, "\"attached\": true"));
	EXPECT_NE(NULL, strstr(list.out, "\"runs\""));
	khprof_observer_close(observer);
}

TEST(user_outside_the_group_gets_userspace_mode)
{
	const struct khprof_options options = { sizeof(options), KHPROF_REQUIRE_MODULE };
	struct khprof_run *run;

	become_user(CAROL);
	EXPECT_EQ(-EACCES, run_open_error(0));
	EXPECT_EQ(-EACCES, khprof_start(&options, &run));
	EXPECT_FALSE(khprof_enabled());
	ASSERT_EQ(0, khprof_start(NULL, &run));
	EXPECT_EQ(KHPROF_MODE_USERSPACE, run_finish(run)->run.row->mode);
}

TEST(process_that_makes_itself_non_dumpable_stays_counted)
{
	struct khprof_run *run;

	become_user(ALICE);
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 0));
	run = run_start();
	IN_STAGE("read", read_zeros(3, 10));
	EXPECT_EQ(30, kernel_of(run_finish(run), "read")->read_chars);
}

FIXTURE(guarded_program) {
};

FIXTURE_VARIANT(guarded_program) {
	mode_t mode;
};

FIXTURE_VARIANT_ADD(guarded_program, set_uid){ 04755 };
FIXTURE_VARIANT_ADD(guarded_program, set_gid){ 02755 };
FIXTURE_VARIANT_ADD(guarded_program, unreadable){ 0711 };

FIXTURE_SETUP(guarded_program)
{
	struct command command;

	ASSERT_EQ(0, command_run(&command, "cp \"$(command -v use_names)\" /disk/guarded"));
	command_free(&command);
	ASSERT_EQ(0, chown("/disk/guarded", BOB, BOB));
	ASSERT_EQ(0, chmod("/disk/guarded", variant->mode));
}

FIXTURE_TEARDOWN_PARENT(guarded_program)
{
	unlink("/disk/guarded");
}

TEST_F(guarded_program, is_let_go_at_its_exec)
{
	const struct khprof_snapshot *s;
	struct command command;
	struct khprof_run *run;

	become_user(ALICE);
	run = run_start();
	ASSERT_EQ(0, command_run(&command, "exec /disk/guarded secret"));
	s = run_finish(run);

	EXPECT_STRNE("", command.out);
	EXPECT_EQ(0, s->run.row->totals.write_chars);
	EXPECT_EQ(NULL, khprof_snapshot_find_stage(s, "secret"));
	EXPECT_EQ(1, gap_of(s, "secure-execs")->count);
	EXPECT_TRUE(adds_up(s));
	command_free(&command);
}

TEST_HARNESS_MAIN

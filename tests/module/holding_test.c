// SPDX-License-Identifier: GPL-2.0
/* Which ended runs the module keeps: failed ones, and those that a watcher has yet to release. */
#include <sys/syscall.h>

#include "family.h"
#include "machine.h"
#include "lib/region/region.h"

#define RETAINED 8

static void exit_1(struct khprof_run *run, struct gate *gate)
{
	_exit(1);
}

static void be_killed(struct khprof_run *run, struct gate *gate)
{
	raise(SIGKILL);
}

static void finish_as_failed(struct khprof_run *run, struct gate *gate)
{
	REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_FAILED));
}

static uint64_t ended_run(uid_t uid, void (*body)(struct khprof_run *, struct gate *))
{
	const struct child_run child = child_run_start(uid, body);

	child_wait(child.pid);
	REQUIRE_EQ(0, run_open_error(child.id));
	return child.id;
}

TEST(a_failed_run_gives_way_only_to_failed_ones)
{
	uint64_t failed[3], succeeded[RETAINED + 1];

	begin_afresh("");
	failed[0] = ended_run(0, exit_1);
	failed[1] = ended_run(0, be_killed);
	failed[2] = ended_run(0, finish_as_failed);
	for (size_t i = 0; i < ARRAY_SIZE(succeeded); i++)
		succeeded[i] = run_briefly();
	for (size_t i = 0; i < ARRAY_SIZE(failed); i++)
		EXPECT_EQ(0, run_open_error(failed[i]));
	EXPECT_EQ(-ENOENT, run_open_error(succeeded[0]));

	for (size_t i = ARRAY_SIZE(failed); i <= RETAINED; i++)
		ended_run(0, exit_1);
	EXPECT_EQ(-ENOENT, run_open_error(failed[0]));
	EXPECT_EQ(0, run_open_error(failed[1]));
	EXPECT_EQ(0, run_open_error(succeeded[1]));
}

static struct client *watcher_open(void)
{
	struct client *client = client_open();

	REQUIRE_EQ(0, client_ask(client, KHPROF_CMD_WATCH, 0, 0, NULL, 0));
	return client;
}

static int release(struct client *client, uint64_t id)
{
	return client_ask(client, KHPROF_CMD_RELEASE, 0, KHPROF_A_RUN_ID, &id, sizeof(id));
}

static struct row missed_by(struct client *client)
{
	struct row row;
	int result;

	do {
		result = client_next(client, &row, MSG_DONTWAIT);
	} while (result != -EAGAIN);
	client_send(client, KHPROF_CMD_GET_MISSED, 0, 0, NULL, 0);
	row = next_event(client);
	REQUIRE_EQ(KHPROF_CMD_GET_MISSED, row.command);
	return row;
}

TEST(a_run_stays_until_each_watcher_has_released_it_or_gone)
{
	struct client *one, *other;
	uint64_t ids[4];

	begin_afresh("retained_runs=1");
	ids[0] = run_briefly();
	one = watcher_open();
	other = watcher_open();
	for (size_t i = 1; i < ARRAY_SIZE(ids); i++)
		ids[i] = run_briefly();
	EXPECT_EQ(0, release(one, ids[0]));
	EXPECT_EQ(0, release(one, ids[0]));
	EXPECT_EQ(0, run_open_error(ids[0]));
	EXPECT_EQ(0, release(other, ids[0]));
	EXPECT_EQ(-ENOENT, run_open_error(ids[0]));

	EXPECT_EQ(0, release(one, ids[1]));
	client_close(other);
	EXPECT_EQ(-ENOENT, run_open_error(ids[1]));
	EXPECT_EQ(0, run_open_error(ids[2]));
	EXPECT_EQ(0, OF(missed_by(one), FORGOTTEN));
	output_of(text_of("khprof-dump discard " ID, ids[2]));
	EXPECT_EQ(1, OF(missed_by(one), FORGOTTEN));
	client_close(one);
	EXPECT_EQ(0, run_open_error(ids[3]));
}

TEST(only_a_watcher_releases_and_only_a_run)
{
	struct client *subscriber = subscriber_open();

	EXPECT_EQ(-ENOTCONN, release(subscriber, run_briefly()));
	EXPECT_EQ(-ENOTCONN, client_ask(subscriber, KHPROF_CMD_GET_MISSED, 0, 0, NULL, 0));
	EXPECT_EQ(-EALREADY, client_ask(subscriber, KHPROF_CMD_WATCH, 0, 0, NULL, 0));
	EXPECT_EQ(-EINVAL, client_ask(watcher_open(), KHPROF_CMD_RELEASE, 0, 0, NULL, 0));
}

static int try_to_start(void)
{
	const struct khprof_options options = { sizeof(options), KHPROF_REQUIRE_MODULE };
	struct khprof_run *run;

	return khprof_start(&options, &run);
}

TEST(a_watcher_neither_holds_nor_hears_of_runs_that_it_may_not_read)
{
	struct gate *gate = gate_new();
	pid_t bob;

	begin_afresh("retained_runs=0");
	bob = child_fork();
	if (!bob) {
		struct client *client;

		become_user(BOB);
		client = watcher_open();
		gate_stop(gate);
		REQUIRE_EQ(0, OF(missed_by(client), FORGOTTEN));
		REQUIRE_EQ(0, OF(missed_by(client), REFUSED));
		_exit(0);
	}
	gate_wait(gate);
	EXPECT_EQ(-ENOENT, run_open_error(run_briefly()));
	setting_write(MODULE_PARAMETER("max_runs"), "0");
	EXPECT_EQ(-EMFILE, try_to_start());
	gate_open(gate);
	EXPECT_EQ(0, child_wait(bob));
}

TEST(a_start_gives_up_on_a_run_that_stays_and_is_counted)
{
	struct client *watcher;
	struct child_run daemon;

	begin_afresh("max_runs=1 max_wait_s=1");
	watcher = watcher_open();
	daemon = child_run_start(0, wait_in_stage);
	name_task("latecomer");
	EXPECT_EQ(-EMFILE, try_to_start());
	EXPECT_EQ(1, OF(missed_by(watcher), REFUSED));
	EXPECT_STREQ("latecomer", missed_by(watcher).name);
	child_run_release(&daemon);
}

TEST(a_start_that_waits_can_be_stopped_and_goes_on_afterwards)
{
	struct khprof_create request;
	struct client *watcher;
	int unstarted, status;
	pid_t waiter;

	begin_afresh("max_runs=1 max_wait_s=3600");
	watcher = watcher_open();
	khprof_region_plan(&request, &(struct khprof_options){ sizeof(struct khprof_options) }, 0);
	unstarted = device_open();
	ASSERT_EQ(0, device_call(unstarted, KHPROF_IOC_CREATE, &request));
	waiter = child_fork();
	if (!waiter) {
		close(unstarted);
		_exit(-device_call(device_open(), KHPROF_IOC_CREATE, &request));
	}
	AWAIT(strtol(setting_read("/proc/%d/syscall", waiter), NULL, 10) == SYS_ioctl);
	ASSERT_EQ(0, kill(waiter, SIGSTOP));
	ASSERT_EQ(waiter, waitpid(waiter, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	ASSERT_EQ(0, kill(waiter, SIGCONT));
	close(unstarted);
	EXPECT_EQ(0, child_wait(waiter));
	EXPECT_EQ(0, OF(missed_by(watcher), REFUSED));
}

static void write_three_mib(struct khprof_run *run, struct gate *gate)
{
	size_t size;

	memset(run_region(&size), 0xa5, 3 << 20);
}

/* Each run keeps over 3 MiB, so the last could not start if all the earlier ones were kept. */
static void outrun_a_stuck_watcher(struct client *watcher)
{
	uint64_t kept = 0, ids[16];
	const int count = ARRAY_SIZE(ids);

	for (int i = 0; i < count; i++) {
		const struct child_run child = child_run_start(ALICE, write_three_mib);

		REQUIRE_EQ(0, child_wait(child.pid));
		ids[i] = child.id;
	}
	for (int i = count; i--;)
		kept += !run_open_error(ids[i]);
	REQUIRE(kept >= 2 && kept < count);
	REQUIRE_EQ(count - kept, OF(missed_by(watcher), FORGOTTEN));
}

TEST(held_runs_give_way_at_the_quota_and_are_counted)
{
	begin_afresh("retained_runs=0 max_memory_mb=24");
	outrun_a_stuck_watcher(watcher_open());
}

TEST(held_runs_leave_room_in_their_cgroup)
{
	begin_afresh("retained_runs=0");
	cgroup_enter("watched", "48M");
	outrun_a_stuck_watcher(watcher_open());
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family: dumps, policies, events, namespaces and privacy. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "family.h"

#define MANY_RUNS 48
#define MANY_THREADS 80
#define SUBSCRIPTIONS 64

static uint64_t ids[MANY_RUNS];
static size_t churned;

static void discard(uint64_t id)
{
	struct khprof_observer *observer;

	REQUIRE_EQ(0, khprof_observer_open(id, &observer));
	REQUIRE_EQ(0, khprof_observer_discard(observer));
	khprof_observer_close(observer);
}

/* Discards one run behind the dump's position and one ahead of it, and makes a new one. */
static void churn_runs(void)
{
	if (churned == 3)
		return;
	discard(ids[churned]);
	discard(ids[MANY_RUNS - 1 - churned]);
	run_briefly();
	churned++;
}

TEST(dump_of_runs_resumes_while_runs_come_and_go)
{
	const struct rows *rows;
	unsigned int reads;

	begin_afresh("retained_runs=100");
	for (size_t i = 0; i < MANY_RUNS; i++)
		ids[i] = run_briefly();
	rows = dump_with(0, NULL, &reads);
	EXPECT_LE(3, reads);
	ASSERT_EQ(MANY_RUNS, rows->count);
	for (size_t i = 0; i < MANY_RUNS; i++)
		EXPECT_EQ(ids[i], OF(rows->row[i], RUN_ID));
	EXPECT_EQ(MANY_RUNS, record_length(json_from("khprof-dump list --format json"), "runs"));

	rows = dump_with(0, churn_runs, NULL);
	EXPECT_EQ(3, churned);
	for (size_t i = churned; i < MANY_RUNS - churned; i++)
		EXPECT_EQ(1, rows_with(rows, KHPROF_A_RUN_ID, ids[i]));
	for (size_t i = 0; i < rows->count; i++)
		EXPECT_EQ(1, rows_with(rows, KHPROF_A_RUN_ID, OF(rows->row[i], RUN_ID)));
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static void churn_threads(void)
{
	threads_run(2, do_nothing);
}

TEST(dump_of_tasks_resumes_while_threads_come_and_go)
{
	struct gate *gate = gate_new();
	pid_t tids[MANY_THREADS];
	const struct rows *rows;
	unsigned int reads;
	uint64_t id;

	begin_afresh("");
	id = run_id(run_start());
	for (size_t i = 0; i < MANY_THREADS; i++) {
		thread_start(park, gate);
		tids[i] = gate_wait(gate);
	}
	EXPECT_EQ(MANY_THREADS + 1, dump(id)->count);
	rows = dump_with(id, churn_threads, &reads);
	EXPECT_LE(3, reads);
	for (size_t i = 0; i < MANY_THREADS; i++)
		EXPECT_EQ(1, rows_with(rows, KHPROF_A_TID, tids[i]));
	for (size_t i = 0; i < rows->count; i++)
		EXPECT_EQ(1, rows_with(rows, KHPROF_A_TID, OF(rows->row[i], TID)));
	EXPECT_EQ(rows->count, rows_with(rows, KHPROF_A_PID, getpid()));
}

TEST(dumps_agree_with_the_record)
{
	const struct khprof_snapshot *snapshot;
	struct khprof_run *run;
	struct row row;

	begin_afresh("");
	name_task("agreeing");
	run = run_start();
	mixed_work();
	snapshot = run_finish(run);
	row = dump(0)->row[0];
	EXPECT_STREQ("agreeing", row.name);
	EXPECT_EQ(getpid(), OF(row, PID));
	EXPECT_EQ(KHPROF_REPORT_ENDED, OF(row, FLAGS));
	EXPECT_EQ(snapshot->run.row->wall_ns, OF(row, WALL_NS));
	EXPECT_EQ(snapshot->summary.row->realtime_ns, OF(row, REALTIME_NS));
	EXPECT_TRUE(figures_match(&snapshot->run.row->totals, &row.kernel, ALL_FIELDS));
	row = dump(snapshot->run.row->id)->row[0];
	EXPECT_TRUE(figures_match(&task_of(snapshot, "agreeing")->kernel, &row.kernel, ALL_FIELDS));
}

TEST(policies_are_strict)
{
	const uint64_t id[2] = { run_briefly() }, absent = id[0] ^ 1;
	const uint8_t runs = KHPROF_CMD_GET_RUN, tasks = KHPROF_CMD_GET_TASK;
	struct client *client = client_open();
	const int all = NLM_F_DUMP;

	EXPECT_EQ(0, client_ask(client, tasks, all, KHPROF_A_RUN_ID, id, 8));
	EXPECT_EQ(-ENOENT, client_ask(client, tasks, all, KHPROF_A_RUN_ID, &absent, 8));
	EXPECT_EQ(-ENOENT, client_ask(client, tasks, all, KHPROF_A_RUN_ID, &id[1], 8));

	/* Attributes that are missing, of the wrong length, and unknown. */
	EXPECT_EQ(-EINVAL, client_ask(client, tasks, all, 0, NULL, 0));
	EXPECT_EQ(-EINVAL, client_ask(client, tasks, all, KHPROF_A_RUN_ID, id, 4));
	EXPECT_EQ(-EINVAL, client_ask(client, tasks, all, KHPROF_A_RUN_ID, id, 12));
	EXPECT_EQ(-EINVAL, client_ask(client, tasks, all, KHPROF_A_PID, id, 4));
	EXPECT_EQ(-EINVAL, client_ask(client, tasks, all, 1000, id, 8));
	EXPECT_EQ(-EINVAL, client_ask(client, runs, all, KHPROF_A_RUN_ID, id, 8));
	EXPECT_EQ(-EINVAL, client_ask(client, KHPROF_CMD_SUBSCRIBE, 0, KHPROF_A_RUN_ID, id, 8));

	/* The wrong method, and commands that are not requests. */
	EXPECT_EQ(-EOPNOTSUPP, client_ask(client, runs, 0, 0, NULL, 0));
	EXPECT_EQ(-EOPNOTSUPP, client_ask(client, tasks, 0, KHPROF_A_RUN_ID, id, 8));
	EXPECT_EQ(-EOPNOTSUPP, client_ask(client, KHPROF_CMD_SUBSCRIBE, all, 0, NULL, 0));
	EXPECT_EQ(-EOPNOTSUPP, client_ask(client, KHPROF_CMD_RUN_ENDED, 0, 0, NULL, 0));
	EXPECT_EQ(-EOPNOTSUPP, client_ask(client, 200, 0, 0, NULL, 0));

	EXPECT_EQ(0, client_subscribe(client));
	EXPECT_EQ(-EALREADY, client_subscribe(client));
}

static void scan_and_exit_3(struct khprof_run *run, struct gate *gate)
{
	REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	_exit(3);
}

TEST(events_tell_of_start_state_and_end)
{
	static const uint64_t expected[][2] = {
		{ KHPROF_CMD_RUN_STARTED, KHPROF_STATE_CREATED },
		{ KHPROF_CMD_STATE_CHANGED, KHPROF_STATE_SCANNING },
		{ KHPROF_CMD_RUN_ENDED, KHPROF_STATE_COMPLETED },
	};
	struct child_run child;
	struct client *client;
	struct row event;

	begin_afresh("");
	client = subscriber_open();
	child = child_run_start(ALICE, scan_and_exit_3);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		event = next_event(client);
		EXPECT_EQ(expected[i][0], event.command);
		EXPECT_EQ(expected[i][1], OF(event, STATE));
		EXPECT_EQ(i + 1, OF(event, SEQUENCE));
		EXPECT_EQ(child.id, OF(event, RUN_ID));
		EXPECT_EQ(child.pid, OF(event, PID));
		EXPECT_EQ(ALICE, OF(event, OWNER));
	}
	EXPECT_EQ(KHPROF_REPORT_ENDED | KHPROF_REPORT_EXITED, OF(event, FLAGS));
	EXPECT_EQ(W_EXITCODE(3, 0), OF(event, WAIT_STATUS));
	EXPECT_EQ(3, child_wait(child.pid));
}

TEST(reader_that_falls_behind_learns_it)
{
	struct client *client = client_open();
	const int size = 4096, changes = 200;
	struct khprof_run *run = run_start();
	uint64_t received = 0;
	struct row event;

	ASSERT_EQ(0, setsockopt(client->fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)));
	ASSERT_EQ(0, client_subscribe(client));
	for (int i = 0; i < changes; i++)
		ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING + i % 2));
	EXPECT_EQ(-ENOBUFS, client_next(client, &event, MSG_DONTWAIT));
	while (client_next(client, &event, MSG_DONTWAIT) > 0)
		EXPECT_EQ(++received, OF(event, SEQUENCE));
	EXPECT_BETWEEN(1, received, changes - 1);

	ASSERT_EQ(0, khprof_transition(run, KHPROF_STATE_REPORTING));
	event = next_event(client);
	EXPECT_EQ(changes + 1, OF(event, SEQUENCE));
	EXPECT_EQ(KHPROF_STATE_REPORTING, OF(event, STATE));
}

TEST(subscriptions_end_with_their_socket)
{
	struct client *clients[SUBSCRIPTIONS], *extra = client_open();

	for (size_t i = 0; i < SUBSCRIPTIONS; i++)
		clients[i] = subscriber_open();
	EXPECT_EQ(-EMFILE, client_subscribe(extra));
	close(clients[0]->fd);
	EXPECT_EQ(0, client_subscribe(extra));
}

TEST(module_unloads_under_a_subscription)
{
	struct client *old = subscriber_open();
	struct row event;

	begin_afresh("");
	run_briefly();
	EXPECT_EQ(-EAGAIN, client_next(old, &event, MSG_DONTWAIT));
	EXPECT_EQ(-ENOENT, client_subscribe(old));
	old->family = client_open()->family;
	EXPECT_EQ(0, client_subscribe(old));
	EXPECT_EQ(run_briefly(), OF(next_event(old), RUN_ID));
}

/* Becomes bob, with no capability but perhaps this one. */
static void become_bob(bool perfmon)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };

	sets[1].permitted = perfmon ? CAP_TO_MASK(CAP_PERFMON) : 0;
	sets[1].effective = sets[1].permitted;
	REQUIRE_EQ(0, prctl(PR_SET_KEEPCAPS, 1));
	become_user(BOB);
	REQUIRE_EQ(0, syscall(SYS_capset, &header, sets));
}

static void look_as_bob(bool perfmon, struct gate *gate, const uint64_t *alices)
{
	struct client *client;
	uint64_t own;

	become_bob(perfmon);
	client = subscriber_open();
	gate_stop(gate);
	own = run_briefly();
	for (int i = 0; perfmon && i < 3; i++)
		REQUIRE_EQ(*alices, OF(next_event(client), RUN_ID));
	/* Not even a hole in the sequence tells of the other user's events. */
	REQUIRE_EQ(perfmon ? 4 : 1, OF(next_event(client), SEQUENCE));
	REQUIRE_EQ(own, OF(next_event(client), RUN_ID));
	REQUIRE_EQ(perfmon, rows_with(dump(0), KHPROF_A_RUN_ID, *alices));
	REQUIRE_EQ(1, rows_with(dump(0), KHPROF_A_RUN_ID, own));
	REQUIRE_EQ(perfmon ? 0 : -ENOENT,
		   client_ask(client, KHPROF_CMD_GET_TASK, NLM_F_DUMP, KHPROF_A_RUN_ID, alices, 8));
	REQUIRE_EQ(0, unshare(CLONE_NEWUSER));
	/* All the capabilities in a user namespace of Bob's own are no help to him. */
	REQUIRE_EQ(0, rows_with(dump(0), KHPROF_A_RUN_ID, *alices));
}

TEST(only_perfmon_sees_another_users_runs)
{
	uint64_t *alices = shared_memory(sizeof(*alices));

	begin_afresh("");
	for (int perfmon = 0; perfmon < 2; perfmon++) {
		struct gate *gate = gate_new();
		const pid_t bob = child_fork();
		struct child_run alice;

		if (!bob) {
			look_as_bob(perfmon, gate, alices);
			_exit(0);
		}
		gate_wait(gate);
		alice = child_run_start(ALICE, scan_and_exit_3);
		*alices = alice.id;
		ASSERT_EQ(3, child_wait(alice.pid));
		ASSERT_TRUE(run_read(alice.id)->summary.row->ended);
		gate_open(gate);
		EXPECT_EQ(0, child_wait(bob));
	}
}

TEST(socket_lends_its_opener_no_rights_and_borrows_none)
{
	struct client *roots = client_open();

	become_user(BOB);
	EXPECT_EQ(-EPERM, client_ask(roots, KHPROF_CMD_GET_RUN, NLM_F_DUMP, 0, NULL, 0));
	EXPECT_EQ(-EPERM, client_subscribe(roots));
}

static void look_from_inside(uint64_t outer)
{
	struct client *client = subscriber_open();
	const uint64_t own = run_id(run_start());
	const struct rows *rows = dump(0);

	REQUIRE_EQ(1, getpid());
	REQUIRE_EQ(1, OF(next_event(client), PID));
	REQUIRE_EQ(2, rows->count);
	REQUIRE_EQ(outer, OF(rows->row[0], RUN_ID));
	REQUIRE_EQ(0, OF(rows->row[0], PID));
	REQUIRE_EQ(1, OF(rows->row[1], PID));
	REQUIRE_EQ(0, OF(dump(outer)->row[0], TID));
	REQUIRE_EQ(1, OF(dump(own)->row[0], TID));
}

TEST(works_in_network_and_pid_namespaces)
{
	struct client *outside;
	uint64_t outer;
	pid_t child;

	begin_afresh("");
	outer = run_briefly();
	outside = subscriber_open();
	ASSERT_EQ(0, unshare(CLONE_NEWNET | CLONE_NEWPID));
	child = fork();
	ASSERT_LE(0, child);
	if (!child) {
		look_from_inside(outer);
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	EXPECT_EQ(child, OF(next_event(outside), PID));
}

TEST(two_jobs_that_are_both_pid_1_stay_apart)
{
	struct command jobs[2];
	json_object *list;

	begin_afresh("");
	for (size_t i = 0; i < 2; i++) {
		command_start(
			&jobs[i],
			"exec unshare -npf exec_in_run sh -c 'echo $$; read go; exec khprof-dump list --format json'");
		ASSERT_STREQ("1", command_read_line(&jobs[i]));
	}
	list = json_from("khprof-dump list --format json");
	ASSERT_EQ(2, record_length(list, "runs"));
	for (size_t i = 0; i < 2; i++) {
		const uint64_t pid = record_number(record_row(list, "runs", i), "pid");
		const char *status = setting_read("/proc/%d/status", (int)pid);
		json_object *inside;

		EXPECT_HAS(status, text_of("PPid:\t%d\n", jobs[i].pid));
		ASSERT_EQ(0, command_wait(&jobs[i]));
		inside = json_tokener_parse(jobs[i].out);
		EXPECT_EQ(1, record_number(record_row(inside, "runs", i), "pid"));
		EXPECT_EQ(0, record_number(record_row(inside, "runs", 1 - i), "pid"));
	}
}

TEST_HARNESS_MAIN

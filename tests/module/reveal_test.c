// SPDX-License-Identifier: GPL-2.0
/* --reveal commands, files and peers: what each adds, and who may read it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "live.h"
#include "machine.h"
#include "recording.h"

#define RECORD "khprof-dump record --format json "
#define SYNC_A_SECRET "dd if=/dev/zero of=/disk/secret count=1 conv=fsync status=none"

static bool names_descriptors(void)
{
	return !on_realtime_kernel();
}

TEST(record_has_no_arguments_or_paths_by_default)
{
	const char *text = output_of(RECORD SYNC_A_SECRET);

	EXPECT_LACKS(text, "secret");
	EXPECT_FALSE(record_flag(record_parse(text), "revealed.commands"));
	EXPECT_FALSE(record_flag(record_parse(text), "revealed.files"));
}

TEST(each_word_reveals_its_own_kind)
{
	json_object *record = record_from(RECORD "--reveal commands,peers " SYNC_A_SECRET);

	EXPECT_STREQ(SYNC_A_SECRET, record_string(record, "processes.0.command"));
	EXPECT_TRUE(record_flag(record, "revealed.commands"));
	EXPECT_FALSE(record_flag(record, "revealed.files"));
	EXPECT_EQ(0, record_length(record, "wait_targets"));

	record = record_from(RECORD "--detail basic --reveal sources,files " SYNC_A_SECRET);
	EXPECT_TRUE(record_is_null(record, "processes.0.command"));
	EXPECT_EQ(names_descriptors(), record_flag(record, "revealed.files"));
	EXPECT_EQ(names_descriptors(), !record_find(record, "gaps", "what", "reveal"));
	EXPECT_EQ(names_descriptors(),
		  !!record_find(record, "wait_targets", "name", "/disk/secret"));
	EXPECT_TRUE(fails_with(RECORD "--reveal files, true", 125, "cannot reveal ''"));
}

TEST(what_is_refused_has_a_gap)
{
	json_object *record = record_from(RECORD "--no-module --reveal commands true");

	EXPECT_FALSE(record_flag(record, "revealed.commands"));
	EXPECT_NE(NULL, record_find(record, "gaps", "what", "reveal"));
	EXPECT_NE(NULL, record_find(record, "gaps", "what", "processes"));

	setting_write(MODULE_PARAMETER("allow_io"), "N");
	record = record_from(RECORD "--reveal commands,files true");
	setting_write(MODULE_PARAMETER("allow_io"), "Y");
	EXPECT_TRUE(record_flag(record, "revealed.commands"));
	EXPECT_FALSE(record_flag(record, "revealed.files"));
	EXPECT_NE(NULL, record_find(record, "gaps", "what", "reveal"));
}

TEST(fork_has_its_parents_command_and_a_long_one_is_cut)
{
	json_object *record = record_from(RECORD "--reveal commands sh -c "
						 "'(:); env true \"\" %05000d; :'",
					  7);
	const char *cut = record_string(record, "processes.2.command");

	EXPECT_STREQ(record_string(record, "processes.0.command"),
		     record_string(record, "processes.1.command"));
	EXPECT_STREQ(text_of("true  %01002d...", 0), cut);
}

TEST(commands_follow_the_table_as_it_grows)
{
	json_object *record = record_from(
		RECORD "--reveal commands sh -c "
		       "'i=0; while [ $((i += 1)) -lt 300 ]; do (:); done; sleep 0; :'");

	EXPECT_STREQ("sleep 0", record_string(record, "processes.300.command"));
}

TEST(attach_has_the_command_from_before_the_run)
{
	struct command sleeper;
	json_object *record;

	command_start(&sleeper, "exec sleep 1000");
	AWAIT(!strcmp(setting_read("/proc/%d/comm", sleeper.pid), "sleep"));
	wait_until_asleep(sleeper.pid);
	record = record_from("khprof-dump attach --format json --duration 100ms "
			     "--reveal commands %d",
			     sleeper.pid);
	command_stop(&sleeper, SIGKILL);
	EXPECT_STREQ("sleep 1000", record_string(record, "processes.0.command"));
}

TEST(nothing_is_learnt_of_a_privileged_exec)
{
	json_object *record;

	output_of("mkdir /disk/setuid && cp /bin/busybox /disk/setuid/true && "
		  "chown bob /disk/setuid/true && chmod 4755 /disk/setuid/true");
	record = record_from(RECORD "--reveal commands sh -c '/disk/setuid/true secret; :'");
	EXPECT_TRUE(record_is_null(record, "processes.1.command"));
	EXPECT_TRUE(record_is_null(record, "processes.1.exit.code"));
	EXPECT_TRUE(record_is_null(record, "processes.1.peak_resident_bytes"));
}

TEST(only_the_creator_reads_them)
{
	json_object *record = record_from(RECORD "--reveal commands,files " SYNC_A_SECRET);
	const int fd = device_bind(0, strtoull(record_string(record, "id"), NULL, 16));

	EXPECT_EQ(-EPERM, DEVICE_CALL(fd, KHPROF_IOC_COMMANDS, khprof_profile));
	EXPECT_EQ(-EPERM, DEVICE_CALL(fd, KHPROF_IOC_TARGETS, khprof_profile));
	EXPECT_LACKS(output_of(text_of("khprof-dump show --format json --run %s",
				       record_string(record, "id"))),
		     "secret");
}

/* A child that is wrapped with files and peers revealed, and that joins the run. */
static struct khprof_observer *observer;
static struct gate *gate;
static pid_t child;

static bool become_wrapped_child(void)
{
	const struct khprof_options options = { sizeof(options), .flags = KHPROF_OBSERVE_REVEAL };

	REQUIRE_EQ(0, khprof_observer_wrap(&options, &observer));
	gate = gate_new();
	child = child_fork();
	if (child)
		return false;
	REQUIRE_EQ(0, khprof_observer_enter(observer));
	run_start();
	return true;
}

/* The child's next call can only sleep, until the parent has done its part. */
static void announce_sleep(void)
{
	event_post(&gate->reached);
}

static void await_sleep(void)
{
	event_wait(&gate->reached);
	wait_until_asleep(child);
}

static const struct khprof_snapshot *end_child(void)
{
	struct khprof_snapshot *s;
	int status;

	REQUIRE_EQ(0, khprof_observer_reap(observer, child, &status));
	REQUIRE_EQ(0, status);
	REQUIRE_EQ(0, khprof_observer_snapshot(observer, &s));
	return s;
}

static void require_target(const struct khprof_snapshot *s, const char *stage, int call,
			   const char *name, bool peer)
{
	const struct khprof_target_row *row;

	if (!names_descriptors()) {
		REQUIRE(!s->targets.count && has_gap(s, "reveal"));
		return;
	}
	row = ROW_OF(s, targets, stage);
	REQUIRE(occurs(row->name, name, true) && strlen(row->name) == strlen(name));
	REQUIRE(!strcmp(text_of(KHPROF_CALL_PREFIX "%d", call), row->call));
	REQUIRE(!strcmp(s->processes.row->name, row->program));
	REQUIRE_EQ(peer, row->peer);
	REQUIRE_EQ(1, row->count);
	REQUIRE(row->wait_ns &&
		row->wait_ns <= kernel_of(s, stage)->sleep_ns + kernel_of(s, stage)->io_wait_ns);
}

TEST(file_is_named_only_after_a_sleep_and_a_pipe_never)
{
	const char *directory = text_of("/disk/%0200d", 1);
	const char *path = text_of("%s/%0100d", directory, 2);
	const struct khprof_snapshot *s;
	int holder, ends[2];

	ASSERT_EQ(0, mkdir(directory, 0700) ?: pipe(ends));
	holder = open(path, O_RDWR | O_CREAT, 0600);
	ASSERT_EQ(0, flock(holder, LOCK_EX));
	if (become_wrapped_child()) {
		const int fd = open(path, O_RDONLY);

		IN_STAGE("zeros", read_zeros(5, 10));
		IN_STAGE("lock", announce_sleep(); flock(fd, LOCK_EX));
		IN_STAGE("pipe", announce_sleep(); REQUIRE_EQ(1, read(ends[0], &holder, 1)));
		_exit(0);
	}
	await_sleep();
	ASSERT_EQ(0, flock(holder, LOCK_UN));
	await_sleep();
	ASSERT_EQ(1, write(ends[1], "", 1));
	s = end_child();

	require_target(s, "lock", SYS_flock, text_of("...%s", path + strlen(path) - 256), false);
	for (size_t i = 0; i < s->targets.count; i++)
		EXPECT_TRUE(strcmp(s->targets.row[i].stage, "zeros") &&
			    strcmp(s->targets.row[i].stage, "pipe"));
}

FIXTURE_OF_VARIANTS(peer)
{
	union {
		struct sockaddr any;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_un un;
	} address;
	socklen_t size;
	const char *name;
};

/* The port has two equal bytes, so it needs no swapping. */
FIXTURE_VARIANT_ADD(peer, ipv4){ { .in = { AF_INET, 0x2020, { 0x0100007f } } },
				 sizeof(struct sockaddr_in),
				 "127.0.0.1:8224" };
FIXTURE_VARIANT_ADD(peer, ipv6){ { .in6 = { AF_INET6, 0x2020, 0, IN6ADDR_LOOPBACK_INIT } },
				 sizeof(struct sockaddr_in6),
				 "[::1]:8224" };
FIXTURE_VARIANT_ADD(peer, path){ { .un = { AF_UNIX, "/disk/socket" } },
				 sizeof(struct sockaddr_un),
				 "/disk/socket" };
FIXTURE_VARIANT_ADD(peer, abstract){ { .un = { AF_UNIX, "\0name" } }, 7, "@name" };

TEST_F(peer, is_named_after_a_receive_or_a_poll)
{
	const int listener = socket(variant->address.any.sa_family, SOCK_STREAM, 0);
	const struct khprof_snapshot *s;
	int server;

	/* The debug kernel is built without IP. */
	if (listener < 0 && errno == EAFNOSUPPORT && on_debug_kernel())
		return;
	ASSERT_EQ(0, bind(listener, &variant->address.any, variant->size) ?: listen(listener, 1));
	if (become_wrapped_child()) {
		const int client = socket(variant->address.any.sa_family, SOCK_STREAM, 0);
		struct pollfd fds[] = { { listener, 0 }, { client, POLLIN } };

		REQUIRE_EQ(0, connect(client, &variant->address.any, variant->size));
		IN_STAGE("receive", announce_sleep(); recv(client, &server, 1, 0));
		IN_STAGE("poll", announce_sleep(); ppoll(fds, 2, NULL, NULL));
		_exit(0);
	}
	server = accept(listener, NULL, NULL);
	for (int i = 0; i < 2; i++) {
		await_sleep();
		ASSERT_EQ(1, write(server, "", 1));
	}
	s = end_child();

	require_target(s, "receive", SYS_recvfrom, variant->name, true);
	require_target(s, "poll", SYS_ppoll, variant->name, true);
}

TEST(calls_that_find_no_row_are_counted)
{
	const struct khprof_snapshot *s;
	uint64_t named = 0;
	const int files = 4200;

	ASSERT_EQ(0, mkfifo("/disk/fifo", 0600));
	if (become_wrapped_child()) {
		const int fd = open("/disk/fifo", O_RDWR);
		const char *name = "/disk/fifo";

		for (int i = 0; i < files; i++) {
			const char *next = text_of("/disk/fifo%d", i);

			REQUIRE_EQ(0, rename(name, next));
			name = next;
			poll(&(struct pollfd){ fd, POLLIN }, 1, 1);
		}
		_exit(0);
	}
	s = end_child();
	for (size_t i = 0; i < s->targets.count; i++)
		named += s->targets.row[i].count;
	EXPECT_LE(s->targets.count, 4096);
	EXPECT_EQ(names_descriptors(), has_gap(s, "wait-targets"));
	EXPECT_LE(named + lost_to(s, "wait-targets"), files + 1);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* What a wait was in and on, and who waited. Networks are in planted/sockets_test.c. */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "machine.h"
#include "sleeper.h"

static int ends[2];

static void read_a_byte(void)
{
	REQUIRE_EQ(1, read(ends[0], &(char){ 0 }, 1));
}

static void write_a_byte(void)
{
	REQUIRE_EQ(1, write(ends[1], "", 1));
}

TEST(pipe_wait_names_the_call_and_both_threads)
{
	struct khprof_wait_row wait;

	ASSERT_EQ(0, pipe(ends));
	wait = wait_between(SYS_read, read_a_byte, write_a_byte);
	EXPECT_STREQ("pipe", wait.object);
	EXPECT_STREQ("sleeps_test", wait.program);
	EXPECT_STREQ("sleeper", wait.thread);
	EXPECT_STREQ("sleeps_test", wait.waker_thread);
	EXPECT_FALSE(wait.lock);
}

static void poll_one(void)
{
	REQUIRE_EQ(1, ppoll(&(struct pollfd){ ends[0], POLLIN }, 1, NULL, NULL));
}

TEST(poll_of_one_descriptor_is_a_wait_on_that)
{
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	EXPECT_STREQ("unix", wait_between(SYS_ppoll, poll_one, write_a_byte).object);
}

static void await_event(void)
{
	struct epoll_event event = { EPOLLIN };
	const int epoll = epoll_create1(0);

	REQUIRE_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event));
	REQUIRE_EQ(1, epoll_pwait(epoll, &event, 1, -1, NULL));
}

static void write_once_sampled(void)
{
	const size_t count = run_snapshot(sleepers_run)->samples.count;

	while (run_snapshot(sleepers_run)->samples.count < count + 2)
		sleep_for(MILLISECOND);
	write_a_byte();
}

TEST(event_loop_is_a_servers_only_beside_a_listening_socket)
{
	const int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(0, bind(listener, &(struct sockaddr){ AF_UNIX }, sizeof(sa_family_t)));
	ASSERT_EQ(0, listen(listener, 1));
	EXPECT_STREQ("server-loop",
		     wait_between(SYS_epoll_pwait, await_event, write_once_sampled).object);
	close(listener);
	read_a_byte();
	EXPECT_STREQ("descriptors",
		     wait_between(SYS_epoll_pwait, await_event, write_once_sampled).object);
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void lock_to_read(void)
{
	pthread_rwlock_rdlock(&rwlock);
}

static void unlock(void)
{
	pthread_rwlock_unlock(&rwlock);
}

TEST(read_write_lock_is_a_lock)
{
	struct khprof_wait_row wait;

	pthread_rwlock_wrlock(&rwlock);
	wait = wait_between(SYS_futex, lock_to_read, unlock);
	EXPECT_STREQ("rwlock", wait.object);
	EXPECT_TRUE(wait.lock);
}

static sem_t semaphore;

static void take_semaphore(void)
{
	sem_wait(&semaphore);
}

static void post_semaphore(void)
{
	sem_post(&semaphore);
}

TEST(semaphore_that_only_signals_is_no_lock)
{
	struct khprof_wait_row wait;

	sem_init(&semaphore, 0, 0);
	wait = wait_between(SYS_futex, take_semaphore, post_semaphore);
	EXPECT_STREQ("semaphore", wait.object);
	EXPECT_FALSE(wait.lock);
}

static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static void await_condition(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	pthread_cond_wait(&condition, &mutex);
}

static void signal_condition(void)
{
	pthread_cond_signal(&condition);
}

TEST(condition_variable_is_no_semaphore)
{
	struct khprof_wait_row wait = wait_between(SYS_futex, await_condition, signal_condition);

	EXPECT_STREQ("futex", wait.object);
	EXPECT_FALSE(wait.lock);
}

static void lock_file(void)
{
	REQUIRE_EQ(0, flock(ends[0], LOCK_EX));
}

static void unlock_file(void)
{
	REQUIRE_EQ(0, flock(ends[1], LOCK_UN));
}

TEST(files_lock_is_a_lock)
{
	struct khprof_wait_row wait;

	ends[0] = open("/dev/null", O_RDONLY);
	ends[1] = open("/dev/null", O_RDONLY);
	ASSERT_EQ(0, flock(ends[1], LOCK_EX));
	wait = wait_between(SYS_flock, lock_file, unlock_file);
	EXPECT_STREQ("file-lock", wait.object);
	EXPECT_TRUE(wait.lock);
}

/* Repeats @work until the stage "waiting" has a wait on @object, and returns that row. */
static struct khprof_wait_row repeat_until_on(const char *object, void (*work)(void))
{
	struct khprof_run *run = run_start();

	for (;;) {
		const struct khprof_snapshot *s;

		IN_STAGE("waiting", work());
		s = run_snapshot(run);
		for (size_t i = 0; i < s->waits.count; i++) {
			if (!strcmp(s->waits.row[i].stage, "waiting") &&
			    !strcmp(s->waits.row[i].object, object))
				return s->waits.row[i];
		}
	}
}

static void write_and_sync(void)
{
	write_a_byte();
	REQUIRE_EQ(0, fdatasync(ends[1]));
}

TEST(sync_names_the_file_system)
{
	struct khprof_wait_row wait;

	enter_scratch_directory();
	ends[1] = open(".", O_TMPFILE | O_WRONLY, 0600);
	wait = repeat_until_on("file", write_and_sync);
	EXPECT_STREQ("ext4", wait.filesystem);
	EXPECT_EQ(KHPROF_CAUSE_STORAGE, wait.waker);
}

static void overwrite_file(void)
{
	static char block[1 << 20];

	REQUIRE(pwrite(ends[1], block, sizeof(block), 0) > 0);
}

static void overwrite_and_cut(void)
{
	overwrite_file();
	REQUIRE_EQ(0, ftruncate(ends[1], 0));
}

static void overwrite_beside_others(void)
{
	static struct crowd *crowd;

	crowd = crowd ?: crowd_start(2, overwrite_and_cut);
	overwrite_file();
}

TEST(writers_of_one_file_wait_for_a_kernel_lock)
{
	enter_scratch_directory();
	ends[1] = open(".", O_TMPFILE | O_WRONLY, 0600);
	/* Older kernels do not tell, and the record has a gap instead. */
	if (kernel_is_before(5, 19)) {
		EXPECT_FALSE(repeat_until_on("file", overwrite_beside_others).lock);
	} else {
		EXPECT_TRUE(repeat_until_on("kernel-lock", overwrite_beside_others).lock);
	}
}

TEST(kernel_that_does_not_tell_of_its_locks_gives_a_gap)
{
	EXPECT_EQ(kernel_is_before(5, 19), has_gap(run_snapshot(run_start()), "kernel-locks"));
}

static void grow(void)
{
	hold_memory(256 << 10);
}

TEST(throttling_at_memory_high_is_no_timer)
{
	cgroup_enter("throttled", "max");
	setting_write("/sys/fs/cgroup/throttled/memory.high", "24M");
	EXPECT_EQ(KHPROF_CAUSE_MEMORY, repeat_until_on("memory", grow).waker);
}

TEST(ring_that_reads_a_pipe_has_no_io_wait)
{
	json_object *record =
		record_from("khprof-dump record --format json hindrance ring-on-a-pipe");
	json_object *wait = record_find(record, "waits", "call", "io_uring_enter");

	EXPECT_EQ(0, record_number(record_stage(record, "consume"), "kernel.io_wait_ns"));
	EXPECT_STREQ("task", record_string(wait, "waker"));
}

TEST(native_aio_waits_for_storage)
{
	json_object *record;

	enter_scratch_directory();
	record = record_from("khprof-dump record --format json hindrance native-aio");
	EXPECT_STREQ("storage",
		     record_string(record_find(record, "waits", "call", "io_getevents"), "waker"));
}

TEST(shell_waits_for_a_child_and_the_child_for_a_timer)
{
	json_object *record =
		record_from("khprof-dump record --format json sh -c '/usr/bin/sleep 0.2; :'");
	json_object *child = record_find(record, "waits", "call", "wait4");

	EXPECT_STREQ("child", record_string(child, "object"));
	EXPECT_STREQ("sh", record_string(child, "program"));
	EXPECT_STREQ("sleep", record_string(child, "waker_program"));
	EXPECT_STREQ("timer", record_string(record_find(record, "waits", "call", "clock_nanosleep"),
					    "object"));
}

TEST_HARNESS_MAIN

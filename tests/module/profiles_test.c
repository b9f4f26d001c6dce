// SPDX-License-Identifier: GPL-2.0
/* The module's table of system calls and its log of futex waits. */
#include <limits.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "device.h"
#include "harness.h"
#include "machine.h"

#define PROFILES (KHPROF_RUN_SYSCALLS | KHPROF_RUN_FUTEXES)
#define SMALL_RUN .stage_count = 4, .job_count = 1, .task_count = 8, .slot_size = 64
#define CREATE(fd, with) DEVICE_CALL(fd, KHPROF_IOC_CREATE, khprof_create, SMALL_RUN, .flags = with)
#define START(fd, ...) DEVICE_CALL(fd, KHPROF_IOC_START, khprof_start, __VA_ARGS__)
#define FINISH(fd) \
	DEVICE_CALL(fd, KHPROF_IOC_FINISH, khprof_transition, .state = KHPROF_RUN_COMPLETED)
#define ASK(fd, request, ...) DEVICE_CALL(fd, request, khprof_profile, __VA_ARGS__)

#define SYSCALL_ROWS 2048
#define GETPID_32 20
#define FUTEX_CALL_32 240
#define FUTEX_TIME64_CALL_32 422
#define LOW_ADDRESS ((void *)0x40000000)
#define UNUSED_NUMBER 100000

static struct khprof_syscall_report calls[SYSCALL_ROWS + 1];
static struct khprof_futex_report waits[64];

static int created(uint32_t flags)
{
	const int fd = device_open();

	REQUIRE_EQ(0, CREATE(fd, flags));
	return fd;
}

static int started(uint32_t flags)
{
	const int fd = created(flags);

	REQUIRE_EQ(0, START(fd));
	return fd;
}

static void enter_row(int fd, uint32_t row)
{
	const struct khprof_table slots = device_layout(fd).slots;
	struct khprof_thread thread = { .size = sizeof(thread) };
	struct khprof_slot *slot;
	void *region;

	REQUIRE_EQ(0, device_map(fd, PROT_READ | PROT_WRITE, &region));
	REQUIRE_EQ(0, device_call(fd, KHPROF_IOC_THREAD, &thread));
	slot = region + slots.offset + (size_t)thread.slot * slots.stride;
	__atomic_store_n(&slot->word, row | KHPROF_WORD_ACTIVE, __ATOMIC_RELAXED);
}

static struct khprof_profile fetch(int fd, unsigned long request, void *rows, uint32_t stride,
				   uint32_t room)
{
	struct khprof_profile profile = { sizeof(profile), 0, { (uintptr_t)rows, stride, room } };

	REQUIRE_EQ(0, device_call(fd, request, &profile));
	return profile;
}

static uint32_t fetch_calls(int fd)
{
	return fetch(fd, KHPROF_IOC_SYSCALLS, calls, sizeof(*calls), SYSCALL_ROWS + 1).rows.count;
}

/* A row of the table as it is now, or an empty one. */
static struct khprof_syscall_report call_of(int fd, uint32_t number, uint16_t row, uint16_t flags)
{
	for (uint32_t i = fetch_calls(fd); i--;) {
		if (calls[i].number == number && calls[i].row == row && calls[i].flags == flags)
			return calls[i];
	}
	return (struct khprof_syscall_report){ .count = 0 };
}

static uint64_t timed(struct khprof_syscall_report call)
{
	uint64_t sum = 0;

	for (int i = 0; i < KHPROF_SYSCALL_BUCKETS; i++)
		sum += call.buckets[i];
	return sum;
}

/* Empties the log. The one wait on @address that was in it, which must have been there. */
static struct khprof_futex_report wait_on(int fd, const void *address)
{
	const struct khprof_futex_report *found = NULL;
	const uint32_t count =
		fetch(fd, KHPROF_IOC_FUTEXES, waits, sizeof(*waits), ARRAY_SIZE(waits)).rows.count;

	REQUIRE(count <= ARRAY_SIZE(waits));
	for (uint32_t i = 0; i < count; i++) {
		if (waits[i].address == (uintptr_t)address) {
			REQUIRE(!found);
			found = &waits[i];
		}
	}
	REQUIRE(found);
	return *found;
}

static long futex(uint32_t *word, int operation, uint32_t value)
{
	return syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
}

TEST(calls_are_filed_by_number_and_stage)
{
	const int fd = started(KHPROF_RUN_SYSCALLS);
	struct khprof_syscall_report call;

	enter_row(fd, 2);
	for (int i = 0; i < 100; i++)
		getppid();
	for (int i = 0; i < 7; i++)
		close(-1);
	close(dup(0));
	enter_row(fd, 3);
	getppid();
	/* The module does not trust a row in the stage word that is out of range. */
	enter_row(fd, 1000);
	getppid();

	call = call_of(fd, SYS_getppid, 2, 0);
	EXPECT_EQ(100, call.count);
	EXPECT_EQ(100, timed(call));
	EXPECT_EQ(0, call.errors);
	EXPECT_BETWEEN(100 * call.min_ns, call.total_ns, 100 * call.max_ns);
	EXPECT_EQ(8, call_of(fd, SYS_close, 2, 0).count);
	EXPECT_EQ(7, call_of(fd, SYS_close, 2, 0).errors);
	EXPECT_EQ(1, call_of(fd, SYS_getppid, 3, 0).count);
	EXPECT_EQ(1, call_of(fd, SYS_getppid, KHPROF_ROW_UNATTRIBUTED, 0).count);
}

TEST(latency_goes_to_the_bucket_of_its_power_of_two)
{
	const int fd = started(KHPROF_RUN_SYSCALLS);
	const struct timespec brief = { 0, 3 * MILLISECOND }, past_the_last = { 1, 100000000 };
	struct khprof_syscall_report call;

	syscall(SYS_nanosleep, &brief, NULL);
	call = call_of(fd, SYS_nanosleep, 0, 0);
	ASSERT_GE(call.total_ns, 3 * MILLISECOND);
	EXPECT_EQ(call.total_ns, call.min_ns);
	EXPECT_EQ(call.total_ns, call.max_ns);
	EXPECT_EQ(1, call.buckets[call.total_ns >> 29 ? 29 : 63 - __builtin_clzll(call.total_ns)]);
	syscall(SYS_nanosleep, &past_the_last, NULL);
	EXPECT_EQ(call.buckets[29] + 1, call_of(fd, SYS_nanosleep, 0, 0).buckets[29]);
}

TEST(exit_without_an_entry_is_counted_but_not_timed)
{
	struct sock_filter refuse_getsid[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getsid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const int fd = started(KHPROF_RUN_SYSCALLS);
	struct khprof_syscall_report call = call_of(fd, SYS_ioctl, 0, 0);

	/* The one ioctl so far is the call that started the run. */
	EXPECT_EQ(1, call.count);
	EXPECT_EQ(0, timed(call));
	EXPECT_EQ(0, call.total_ns);

	ASSERT_EQ(0, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			   &(struct sock_fprog){ ARRAY_SIZE(refuse_getsid), refuse_getsid }));
	EXPECT_ERRNO(EPERM, getsid(0));
	call = call_of(fd, SYS_getsid, 0, 0);
	EXPECT_EQ(1, call.count);
	EXPECT_EQ(1, call.errors);
	EXPECT_EQ(0, timed(call));
	EXPECT_EQ(0, call.max_ns);
}

/* There are more children than slots, so each slot is used again after a call that never ended. */
TEST(only_calls_that_return_to_their_caller_count)
{
	const int fd = started(KHPROF_RUN_SYSCALLS);

	for (int i = 0; i < 20; i++) {
		const pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

		if (!child && i % 2)
			_exit(0);
		if (!child)
			kill(getpid(), SIGKILL);
		ASSERT_EQ(i % 2 ? 0 : -SIGKILL, child_wait(child));
	}
	EXPECT_EQ(20, call_of(fd, SYS_clone, 0, 0).count);
	EXPECT_EQ(0, call_of(fd, SYS_exit_group, 0, 0).count);
	EXPECT_EQ(0, call_of(fd, SYS_kill, 0, 0).count);
}

TEST(call_that_raises_a_fatal_signal_counts)
{
	const int fd = started(KHPROF_RUN_SYSCALLS);
	const pid_t child = child_fork();
	int ends[2];

	if (!child) {
		signal(SIGPIPE, SIG_DFL);
		_exit(pipe(ends) || close(ends[0]) || write(ends[1], "", 1));
	}
	ASSERT_EQ(-SIGPIPE, child_wait(child));
	EXPECT_EQ(1, call_of(fd, SYS_write, 0, 0).errors);
}

/* On arm64 it takes a 32-bit program: see tests/arm64/aarch32_test.c. */
#ifdef __x86_64__
TEST(calls_of_32_bits_have_rows_of_their_own)
{
	const int fd = started(KHPROF_RUN_SYSCALLS);
	long result = GETPID_32;

	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	ASSERT_EQ(getpid(), result);
	EXPECT_EQ(1, call_of(fd, GETPID_32, 0, KHPROF_SYSCALL_COMPAT).count);
	EXPECT_EQ(0, call_of(fd, GETPID_32, 0, 0).count);
}
#endif

TEST(full_table_keeps_the_rest_in_an_overflow_row)
{
	const int fd = started(KHPROF_RUN_SYSCALLS);
	uint64_t errors = 0;

	for (int i = 0; i < 2 * SYSCALL_ROWS; i++)
		syscall(UNUSED_NUMBER + i);
	for (uint32_t i = fetch_calls(fd); i--;)
		errors += calls[i].errors;
	EXPECT_EQ(2 * SYSCALL_ROWS, errors);
	EXPECT_GE(call_of(fd, 0, KHPROF_ROW_UNATTRIBUTED, KHPROF_SYSCALL_OVERFLOW).errors,
		  SYSCALL_ROWS);
}

static void *call_often(void *unused)
{
	for (int i = 0; i < 2000; i++)
		getppid();
	return NULL;
}

TEST(threads_that_share_a_row_lose_nothing)
{
	const int fd = started(KHPROF_RUN_SYSCALLS | KHPROF_RUN_IO);

	threads_run(6, call_often);
	EXPECT_EQ(6 * 2000, timed(call_of(fd, SYS_getppid, 0, 0)));
}

struct sleeper {
	int fd;
	uint32_t word;
	pid_t tid;
};

static void *sleep_on_word(void *arg)
{
	struct sleeper *sleeper = arg;

	if (sleeper->fd >= 0)
		enter_row(sleeper->fd, 2);
	__atomic_store_n(&sleeper->tid, gettid(), __ATOMIC_RELEASE);
	futex(&sleeper->word, FUTEX_WAIT_PRIVATE, sleeper->word);
	return NULL;
}

/* Moving a waiter to the futex that it is on says whether there is one, and leaves it there. */
static void await_waiter(uint32_t *word, int requeue)
{
	while (syscall(SYS_futex, word, requeue, 0, 1, word) != 1)
		sleep_for(MILLISECOND);
}

static pthread_t put_to_sleep(struct sleeper *sleeper)
{
	const pthread_t thread = thread_start(sleep_on_word, sleeper);

	await_waiter(&sleeper->word, FUTEX_REQUEUE_PRIVATE);
	wait_until_asleep(sleeper->tid);
	return thread;
}

/* A word that holds 2, is shared with children, and has an address that 32-bit code can give. */
static uint32_t *low_word(void)
{
	uint32_t *word = mmap(LOW_ADDRESS, sizeof(*word), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	REQUIRE(word != MAP_FAILED);
	*word = 2;
	return word;
}

static pid_t child_waiting(long (*wait)(uint32_t *word), uint32_t *word)
{
	const pid_t child = child_fork();

	if (!child)
		_exit(wait(word) != 0);
	await_waiter(word, FUTEX_REQUEUE);
	wait_until_asleep(child);
	return child;
}

static void release_child(pid_t child, uint32_t *word)
{
	REQUIRE_EQ(1, futex(word, FUTEX_WAKE, 1));
	REQUIRE_EQ(0, child_wait(child));
}

#ifdef __x86_64__
/* The kernel ignores the upper half of the address. */
static long wait_by_number(long number, uint32_t *word)
{
	long result = number;

	__asm__ volatile("int $0x80"
			 : "+a"(result)
			 : "b"((uintptr_t)word | 1UL << 40), "c"(FUTEX_WAIT), "d"(2), "S"(0)
			 : "r8", "r9", "r10", "r11", "memory");
	return result;
}

/* A kernel without CONFIG_COMPAT_32BIT_TIME has only the newer call. */
static long wait_in_32_bits(uint32_t *word)
{
	const long result = wait_by_number(FUTEX_CALL_32, word);

	return result == -ENOSYS ? wait_by_number(FUTEX_TIME64_CALL_32, word) : result;
}

TEST(wait_of_32_bits_is_logged)
{
	const int fd = started(KHPROF_RUN_FUTEXES);
	uint32_t *word = low_word();
	const pid_t child = child_waiting(wait_in_32_bits, word);
	struct khprof_futex_report wait;

	release_child(child, word);
	wait = wait_on(fd, word);
	EXPECT_EQ(child, wait.pid);
	EXPECT_EQ(KHPROF_WAIT_LOCK | KHPROF_WAIT_RELEASED, wait.flags);
}
#endif

static long wait_on_a_list(uint32_t *word)
{
	const struct futex_waitv list = { .val = 2, .uaddr = (uintptr_t)word, .flags = FUTEX_32 };

	return syscall(SYS_futex_waitv, &list, 1, 0, NULL, 0);
}

TEST(wait_on_a_list_has_no_address)
{
	const int fd = started(KHPROF_RUN_FUTEXES);
	uint32_t *word = low_word();

	if (kernel_is_before(5, 16)) {
		EXPECT_ERRNO(ENOSYS, wait_on_a_list(word));
		return;
	}
	release_child(child_waiting(wait_on_a_list, word), word);
	EXPECT_EQ(KHPROF_WAIT_RELEASED, wait_on(fd, NULL).flags);
}

static long wait_for_an_hour(uint32_t *word)
{
	return syscall(SYS_futex, word, FUTEX_WAIT, 2, &(struct timespec){ 3600 });
}

TEST(timed_wait_is_still_logged_after_a_stop)
{
	const int fd = started(KHPROF_RUN_FUTEXES);
	uint32_t *word = low_word();
	const pid_t child = child_waiting(wait_for_an_hour, word);

	ASSERT_EQ(0, kill(child, SIGSTOP));
	ASSERT_EQ(child, waitpid(child, NULL, WUNTRACED));
	EXPECT_EQ(KHPROF_WAIT_LOCK, wait_on(fd, word).flags);
	ASSERT_EQ(0, kill(child, SIGCONT));
	await_waiter(word, FUTEX_REQUEUE);
	wait_until_asleep(child);
	release_child(child, word);
	EXPECT_EQ(KHPROF_WAIT_LOCK | KHPROF_WAIT_RELEASED, wait_on(fd, word).flags);
}

TEST(wait_is_logged_with_the_stage_that_released_it)
{
	static struct sleeper sleeper = { .word = 2 };
	const int fd = sleeper.fd = started(KHPROF_RUN_FUTEXES);
	const pthread_t thread = put_to_sleep(&sleeper);
	const uint64_t asleep_ns = now_ns();
	struct khprof_futex_report wait;
	uint64_t waking_ns;

	/* A wait that finds another value in the word does not sleep. */
	EXPECT_ERRNO(EAGAIN, futex(&sleeper.word, FUTEX_WAIT_PRIVATE, 9));
	enter_row(fd, 3);
	waking_ns = now_ns();
	ASSERT_EQ(1, futex(&sleeper.word, FUTEX_WAKE_PRIVATE, 1));
	thread_join(thread);

	wait = wait_on(fd, &sleeper.word);
	EXPECT_EQ(KHPROF_WAIT_LOCK | KHPROF_WAIT_RELEASED, wait.flags);
	EXPECT_EQ(2, wait.value);
	EXPECT_EQ(getpid(), wait.pid);
	EXPECT_EQ(sleeper.tid, wait.tid);
	EXPECT_EQ(2, wait.row);
	EXPECT_EQ(3, wait.waker_row);
	EXPECT_EQ(1, wait.slot);
	EXPECT_EQ(0, wait.waker_slot);
	EXPECT_LE(wait.left_ns, asleep_ns);
	EXPECT_BETWEEN(waking_ns, wait.back_ns, now_ns());
	EXPECT_EQ(0, fetch(fd, KHPROF_IOC_FUTEXES, NULL, 0, 0).rows.count);
}

static void do_nothing(int signal)
{
}

TEST(signal_releases_nobody)
{
	static struct sleeper sleeper = { .fd = -1 };
	const int fd = started(KHPROF_RUN_FUTEXES);
	const pthread_t thread = put_to_sleep(&sleeper);

	ASSERT_EQ(0, sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = do_nothing }, NULL));
	ASSERT_EQ(0, pthread_kill(thread, SIGUSR1));
	thread_join(thread);
	EXPECT_EQ(0, wait_on(fd, &sleeper.word).flags);
}

TEST(wait_that_spans_the_whole_run_is_logged)
{
	static struct sleeper sleeper = { .fd = -1, .word = 2 };
	struct khprof_futex_report wait;
	int fd;

	put_to_sleep(&sleeper);
	fd = started(KHPROF_RUN_FUTEXES);
	sleep_for(10 * MILLISECOND);
	ASSERT_EQ(0, FINISH(fd));
	wait = wait_on(fd, &sleeper.word);
	EXPECT_EQ(KHPROF_WAIT_LOCK | KHPROF_WAIT_UNFINISHED, wait.flags);
	EXPECT_GE(wait.back_ns - wait.left_ns, 10 * MILLISECOND);
	EXPECT_EQ(KHPROF_REPORT_ENDED, fetch(fd, KHPROF_IOC_FUTEXES, NULL, 0, 0).flags);
}

TEST(rows_stay_in_the_log_until_they_have_been_stored)
{
	static struct sleeper sleepers[2] = { { .fd = -1 }, { .fd = -1 } };
	int fd;

	put_to_sleep(&sleepers[0]);
	put_to_sleep(&sleepers[1]);
	fd = started(KHPROF_RUN_FUTEXES);
	ASSERT_EQ(0, FINISH(fd));
	EXPECT_EQ(-EFAULT, ASK(fd, KHPROF_IOC_FUTEXES, .rows = { 8, sizeof(*waits), 2 }));
	EXPECT_EQ(2, fetch(fd, KHPROF_IOC_FUTEXES, waits, sizeof(*waits), 1).rows.count);
	EXPECT_EQ((uintptr_t)&sleepers[0].word, waits[0].address);
	EXPECT_EQ(sleepers[1].tid, wait_on(fd, &sleepers[1].word).tid);
}

static void ask_as_another_process(void *fd)
{
	REQUIRE_EQ(-EPERM, ASK(*(int *)fd, KHPROF_IOC_FUTEXES));
	REQUIRE_EQ(-EPERM, ASK(*(int *)fd, KHPROF_IOC_SYSCALLS));
}

TEST(only_the_creator_may_ask)
{
	int fd = started(PROFILES);
	const int reader = device_bind(0, device_layout(fd).id);
	const int member = device_bind(KHPROF_OPEN_JOIN, 0);

	EXPECT_EQ(0, ASK(fd, KHPROF_IOC_FUTEXES));
	EXPECT_EQ(-EPERM, ASK(reader, KHPROF_IOC_FUTEXES));
	EXPECT_EQ(-EPERM, ASK(reader, KHPROF_IOC_SYSCALLS));
	EXPECT_EQ(-EPERM, ASK(member, KHPROF_IOC_FUTEXES));
	as_user(0, ask_as_another_process, &fd);
}

TEST(bad_requests_name_their_cause)
{
	const int fd = created(KHPROF_RUN_SYSCALLS);

	EXPECT_EQ(-ENOTCONN, ASK(device_open(), KHPROF_IOC_SYSCALLS));
	EXPECT_EQ(-ENODATA, ASK(created(0), KHPROF_IOC_SYSCALLS));
	EXPECT_EQ(-ENODATA, ASK(fd, KHPROF_IOC_FUTEXES));
	EXPECT_EQ(-ESRCH, ASK(fd, KHPROF_IOC_SYSCALLS));
	ASSERT_EQ(0, START(fd));
	EXPECT_EQ(-EINVAL, ASK(fd, KHPROF_IOC_SYSCALLS, .rows.stride = INT_MAX));
	EXPECT_EQ(-EFAULT, ASK(fd, KHPROF_IOC_SYSCALLS, .rows = { 8, sizeof(*calls), 1 }));
}

TEST(run_goes_on_without_its_creator)
{
	const int fd = started(PROFILES);
	const int member = device_bind(KHPROF_OPEN_JOIN, 0);

	close(fd);
	threads_run(2, call_often);
	EXPECT_EQ(3, device_report(member).task_count);
	EXPECT_EQ(0, FINISH(member));
}

FIXTURE(parameters) {
};

FIXTURE_SETUP(parameters)
{
}

FIXTURE_TEARDOWN_PARENT(parameters)
{
	setting_write(MODULE_PARAMETER("allow_io"), "Y");
	setting_write(MODULE_PARAMETER("max_memory_mb"), "1024");
}

TEST_F(parameters, allow_io_forbids_system_calls_but_not_futexes)
{
	setting_write(MODULE_PARAMETER("allow_io"), "N");
	EXPECT_EQ(KHPROF_RUN_FUTEXES, device_layout(created(PROFILES)).flags);
}

static void fill_the_quota(void *unused)
{
	const int first = created(KHPROF_RUN_FUTEXES);

	REQUIRE_EQ(-EDQUOT, CREATE(device_open(), KHPROF_RUN_FUTEXES));
	created(0);
	close(first);
	created(KHPROF_RUN_FUTEXES);
}

TEST_F(parameters, tables_count_against_the_quota)
{
	setting_write(MODULE_PARAMETER("max_memory_mb"), "6");
	as_user(BOB, fill_the_quota, NULL);
}

TEST_HARNESS_MAIN

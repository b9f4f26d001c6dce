// SPDX-License-Identifier: GPL-2.0
/*
 * This guest has no PMU, so software events go through the code that hardware events do.
 * tests/arm64/pmu_test.c has one.
 */
#include <dirent.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "harness.h"
#include "machine.h"
#include "lib/collect/perf_counters.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define FULL 1000000
#define FAULTS 500
#define WORKERS 4
#define FD_LIMIT 64

enum {
	TASK_CLOCK,
	MINOR_FAULTS,
	LACKING,
	ALL_FAULTS,
	EVENTS
};

/* The second group loses its leader, a hardware event that the guest lacks. */
static const struct khprof_perf_event events[EVENTS] = {
	[TASK_CLOCK] = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, false },
	[MINOR_FAULTS] = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, true },
	[LACKING] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false },
	[ALL_FAULTS] = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, true },
};

#define OPEN_EVENTS (EVENTS - 1)

static struct khprof_perf_counters *open_for(pid_t pid, bool from_exec)
{
	const struct khprof_perf_target target = { pid, from_exec, events, EVENTS };

	return khprof_perf_open(&target);
}

static struct khprof_perf_sample sample_of(const struct khprof_perf_counters *counters)
{
	struct khprof_perf_sample sample;

	khprof_perf_sample(counters, &sample);
	return sample;
}

static void require_failure(const struct khprof_perf_counters *counters,
			    enum khprof_availability availability, const char *cause)
{
	const struct khprof_perf_sample sample = sample_of(counters);

	REQUIRE_EQ(availability, sample.availability);
	if (!strstr(sample.detail, cause))
		FAIL("\"%s\" does not name %s", sample.detail, cause);
	for (int i = 0; i < KHPROF_HARDWARE_EVENTS; i++)
		REQUIRE_EQ(KHPROF_UNKNOWN, sample.values[i]);
	REQUIRE_EQ(KHPROF_UNKNOWN, sample.time_coverage_ppm);
	REQUIRE_EQ(KHPROF_UNKNOWN, sample.thread_coverage_ppm);
}

/* No count of faults can grow by more than this total does, unless something is counted twice. */
static uint64_t faults_so_far(void)
{
	struct rusage self, children;

	REQUIRE_EQ(0, getrusage(RUSAGE_SELF, &self));
	REQUIRE_EQ(0, getrusage(RUSAGE_CHILDREN, &children));
	return self.ru_minflt + children.ru_minflt;
}

static void *fault_after_gate(void *gate)
{
	if (gate)
		gate_stop(gate);
	take_faults(FAULTS);
	return NULL;
}

struct team {
	struct gate *gate;
	int count;
	pthread_t threads[16];
};

static void team_add(struct team *team, int count)
{
	if (!team->gate)
		team->gate = gate_new();
	while (count--) {
		team->threads[team->count++] = thread_start(fault_after_gate, team->gate);
		gate_wait(team->gate);
	}
}

static void team_finish(const struct team *team)
{
	for (int i = 0; i < team->count; i++)
		gate_open(team->gate);
	for (int i = 0; i < team->count; i++)
		thread_join(team->threads[i]);
}

static int count_descriptors(int flags)
{
	int count = 0;

	for (int fd = 0; fd < FD_LIMIT; fd++)
		count += fcntl(fd, F_GETFD) == flags;
	return count;
}

static void limit_descriptors(void)
{
	REQUIRE_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ FD_LIMIT, FD_LIMIT }));
}

TEST(counts_present_threads_later_threads_and_children_once)
{
	struct khprof_perf_counters *counters;
	struct khprof_perf_sample sample;
	struct team team = { 0 };
	uint64_t before;
	pid_t child;

	team_add(&team, WORKERS);
	take_faults(FAULTS);
	before = faults_so_far();
	counters = open_for(0, false);
	team_add(&team, WORKERS);
	team_finish(&team);
	child = child_fork();
	if (!child) {
		khprof_perf_close(counters);
		threads_run(1, fault_after_gate);
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	take_faults(FAULTS);
	sample = sample_of(counters);

	ASSERT_EQ(KHPROF_AVAILABLE, sample.availability);
	EXPECT_BETWEEN((2 * WORKERS + 2) * FAULTS, sample.values[MINOR_FAULTS],
		       faults_so_far() - before);
	EXPECT_LE((2 * WORKERS + 2) * FAULTS, sample.values[ALL_FAULTS]);
	EXPECT_NE(KHPROF_UNKNOWN, sample.values[ALL_FAULTS]);
	EXPECT_BETWEEN(1, sample.values[TASK_CLOCK], KHPROF_UNKNOWN - 1);
	EXPECT_EQ(KHPROF_UNKNOWN, sample.values[LACKING]);
	EXPECT_EQ(FULL, sample.time_coverage_ppm);
	EXPECT_EQ(FULL, sample.thread_coverage_ppm);
	EXPECT_FALSE(sample.kernel_excluded);
}

static struct team latecomers;
static void (*before_listing)(void);

/* The library lists threads before and after it opens their events. */
DIR *opendir(const char *name)
{
	if (before_listing)
		before_listing();
	return fdopendir(open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static void add_latecomer(void)
{
	team_add(&latecomers, 1);
}

static void add_latecomer_at_second_listing(void)
{
	static int listings;

	if (++listings == 2)
		add_latecomer();
}

TEST(counts_a_thread_born_during_the_opening_once)
{
	const uint64_t before = faults_so_far();
	struct khprof_perf_counters *counters;
	struct khprof_perf_sample sample;

	before_listing = add_latecomer_at_second_listing;
	counters = open_for(0, false);
	ASSERT_EQ(1, latecomers.count);
	team_finish(&latecomers);
	sample = sample_of(counters);
	EXPECT_BETWEEN(FAULTS, sample.values[MINOR_FAULTS], faults_so_far() - before);
	EXPECT_EQ(FULL, sample.thread_coverage_ppm);
	EXPECT_EQ(2 * OPEN_EVENTS, sample.read_calls);
}

TEST(states_lower_coverage_if_births_never_stop)
{
	struct khprof_perf_sample sample;

	before_listing = add_latecomer;
	sample = sample_of(open_for(0, false));
	/* The counters cover this thread and every latecomer but the last. */
	EXPECT_EQ(FULL * latecomers.count / (latecomers.count + 1), sample.thread_coverage_ppm);
	team_finish(&latecomers);
}

TEST(counts_another_process_and_outlasts_it)
{
	struct gate *gate = gate_new();
	const pid_t child = child_fork();
	struct khprof_perf_counters *counters;
	uint64_t before;

	if (!child) {
		struct team team = { 0 };

		team_add(&team, WORKERS);
		gate_stop(gate);
		team_add(&team, 1);
		team_finish(&team);
		_exit(0);
	}
	gate_wait(gate);
	counters = open_for(child, false);
	take_faults(FAULTS);
	before = faults_so_far();
	gate_open(gate);
	ASSERT_EQ(0, child_wait(child));
	EXPECT_BETWEEN((WORKERS + 1) * FAULTS, sample_of(counters).values[MINOR_FAULTS],
		       faults_so_far() - before);
	require_failure(open_for(child, false), KHPROF_UNAVAILABLE, "exited");
}

TEST(counts_a_held_child_from_its_exec)
{
	struct gate *gate = gate_new();
	const pid_t child = child_fork();
	struct khprof_perf_counters *counters;
	uint64_t before;

	if (!child) {
		fault_after_gate(gate);
		gate_stop(gate);
		execlp("true", "true", NULL);
		_exit(1);
	}
	gate_wait(gate);
	counters = open_for(child, true);
	gate_open(gate);
	gate_wait(gate);
	EXPECT_EQ(0, sample_of(counters).values[MINOR_FAULTS]);
	before = faults_so_far();
	gate_open(gate);
	ASSERT_EQ(0, child_wait(child));
	EXPECT_BETWEEN(1, sample_of(counters).values[MINOR_FAULTS],
		       faults_so_far() - before - FAULTS);
}

static uint64_t io_figure(const char *text, const char *key)
{
	return strtoull(strstr(text, key) + strlen(key), NULL, 10);
}

TEST(owns_up_to_every_read)
{
	char *before = strdup(setting_read("/proc/thread-self/io"));
	const struct khprof_perf_sample sample = sample_of(open_for(0, false));
	const char *after = setting_read("/proc/thread-self/io");

	EXPECT_EQ(OPEN_EVENTS, sample.read_calls);
	/* The first look at the figures is a read too, with a newline. */
	EXPECT_EQ(io_figure(before, "syscr:") + 1 + sample.read_calls, io_figure(after, "syscr:"));
	EXPECT_EQ(io_figure(before, "rchar:") + strlen(before) + 1 + sample.read_bytes,
		  io_figure(after, "rchar:"));
	free(before);
}

TEST(scales_by_enabled_over_running)
{
	EXPECT_EQ(3000, khprof_perf_scale(1000, 30, 10));
	EXPECT_EQ(1000, khprof_perf_scale(1000, 30, 30));
	EXPECT_EQ(3ULL << 60, khprof_perf_scale(1ULL << 60, 3ULL << 50, 1ULL << 50));
	EXPECT_EQ(0, khprof_perf_scale(0, 0, 0));
	EXPECT_EQ(KHPROF_UNKNOWN, khprof_perf_scale(0, 30, 0));
	EXPECT_EQ(KHPROF_UNKNOWN, khprof_perf_scale(1ULL << 63, 4, 1));
}

TEST(takes_a_quarter_of_the_descriptors_at_most_and_gives_them_back)
{
	const int before = count_descriptors(FD_CLOEXEC);
	const int threads = FD_LIMIT / 4 / OPEN_EVENTS;
	struct khprof_perf_counters *counters;
	struct team team = { 0 };

	limit_descriptors();
	team_add(&team, 2 * threads - 1);
	close(STDIN_FILENO);
	counters = open_for(0, false);
	EXPECT_EQ(FULL / 2, sample_of(counters).thread_coverage_ppm);
	EXPECT_EQ(before + threads * OPEN_EVENTS, count_descriptors(FD_CLOEXEC));
	EXPECT_ERRNO(EBADF, fcntl(STDIN_FILENO, F_GETFD));
	khprof_perf_close(counters);
	EXPECT_EQ(before, count_descriptors(FD_CLOEXEC));
	team_finish(&team);
}

TEST(leaves_the_last_descriptors_to_the_program)
{
	limit_descriptors();
	while (count_descriptors(-1) > FD_LIMIT / 2)
		ASSERT_LE(0, dup(STDERR_FILENO));
	require_failure(open_for(0, false), KHPROF_UNAVAILABLE, "descriptors");
	EXPECT_EQ(FD_LIMIT / 2, count_descriptors(-1));
}

TEST(leaves_alone_an_eventfd_that_took_a_descriptor)
{
	const int first = dup(STDERR_FILENO);
	struct khprof_perf_counters *counters;
	eventfd_t value = 0;

	close(first);
	counters = open_for(0, false);
	ASSERT_EQ(0, close(first));
	ASSERT_EQ(first, eventfd(7, EFD_NONBLOCK));
	require_failure(counters, KHPROF_UNAVAILABLE, "closed");
	khprof_perf_close(counters);
	EXPECT_EQ(0, eventfd_read(first, &value));
	EXPECT_EQ(7, value);
}

TEST(says_that_there_is_no_pmu)
{
	const struct khprof_perf_target target = { .events = khprof_hardware_events,
						   .event_count = KHPROF_HARDWARE_EVENTS };

	require_failure(khprof_perf_open(&target), KHPROF_UNSUPPORTED, "PMU");
	require_failure(NULL, KHPROF_UNAVAILABLE, "memory");
}

static void count_user_space(void *unused)
{
	const struct khprof_perf_counters *counters = open_for(0, false);

	take_faults(FAULTS);
	REQUIRE_EQ(KHPROF_AVAILABLE, sample_of(counters).availability);
	REQUIRE(sample_of(counters).kernel_excluded);
	REQUIRE(sample_of(counters).values[MINOR_FAULTS] >= FAULTS);
	require_failure(open_for(getppid(), false), KHPROF_PERMISSION_DENIED, "paranoid");
}

TEST(counts_only_a_users_own_user_space_at_paranoia_2)
{
	char *before = strdup(setting_read(PARANOID));

	setting_write(PARANOID, "2");
	as_user(ALICE, count_user_space, NULL);
	setting_write(PARANOID, before);
	free(before);
}

TEST(does_not_risk_a_seccomp_filter_that_kills)
{
	const pid_t child = child_fork();

	if (!child) {
		forbid_system_call(SYS_perf_event_open);
		require_failure(open_for(0, false), KHPROF_PERMISSION_DENIED, "seccomp");
		_exit(0);
	}
	EXPECT_EQ(0, child_wait(child));
}

TEST_HARNESS_MAIN

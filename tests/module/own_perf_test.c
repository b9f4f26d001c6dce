// SPDX-License-Identifier: GPL-2.0
/* KHPROF_PERF_EVENTS for an ordinary user, against the module and at the kernel's limits. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "harness.h"
#include "recording.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define FAULTS 3000
#define SLEEPS 100
#define FILE_PAGES 64
#define WORK_NS (100 * MILLISECOND)
#define THREADS 60

static const char *const stages[] = { "faults", "sleeps", "cold", "compute" };

struct trial {
	uint32_t flags;
	int fd;
	uint64_t source;
	struct khprof_kernel kernel[ARRAY_SIZE(stages)];
	uint64_t self_ns[ARRAY_SIZE(stages)];
};

FIXTURE(user) {
	char paranoid[8];
	int fd;
};

FIXTURE_SETUP(user)
{
	static const char page[PAGE_BYTES];

	snprintf(self->paranoid, sizeof(self->paranoid), "%s", setting_read(PARANOID));
	setting_write(PARANOID, "2");
	/* Without the module, a user's run is saved where that user can write. */
	unsetenv("TMPDIR");
	self->fd = open("/disk", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	for (int i = 0; i < FILE_PAGES; i++)
		ASSERT_EQ(sizeof(page), write(self->fd, page, sizeof(page)));
	ASSERT_EQ(0, fsync(self->fd));
}

FIXTURE_TEARDOWN(user)
{
	setting_write(PARANOID, self->paranoid);
	close(self->fd);
}

static void read_by_faults(int fd)
{
	const size_t size = FILE_PAGES * PAGE_BYTES;
	char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	REQUIRE(pages != MAP_FAILED);
	REQUIRE_EQ(0, madvise(pages, size, MADV_RANDOM));
	for (size_t at = 0; at < size; at += PAGE_BYTES)
		REQUIRE_EQ(0, pages[at]);
	munmap(pages, size);
}

static void run_trial(void *arg)
{
	struct trial *trial = arg;
	struct khprof_run *run = run_start_with(trial->flags, KHPROF_DETAIL_BASIC);
	const struct khprof_snapshot *snapshot;

	warm_up();
	IN_STAGE("faults", take_faults(FAULTS));
	IN_STAGE("sleeps", take_sleeps(SLEEPS));
	IN_STAGE("cold", read_by_faults(trial->fd));
	IN_STAGE("compute", compute_for(WORK_NS));
	snapshot = run_finish(run);
	trial->source = snapshot->summary.row->source;
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		trial->kernel[i] = *kernel_of(snapshot, stages[i]);
		trial->self_ns[i] = stage_of(snapshot, stages[i])->self_ns;
	}
}

static const struct trial *try_as_alice(int fd, uint32_t flags)
{
	struct trial *trial = shared_memory(sizeof(*trial));

	*trial = (struct trial){ .flags = flags | KHPROF_PERF_EVENTS, .fd = fd };
	evict_pages(fd, FILE_PAGES);
	as_user(ALICE, run_trial, trial);
	return trial;
}

/* The kernel's clock of a thread's CPU time leaves out interrupts, so the times have a margin. */
TEST_F(user, has_the_figures_that_the_module_gives)
{
	const struct trial *module = try_as_alice(self->fd, KHPROF_REQUIRE_MODULE);
	const struct trial *perf = try_as_alice(self->fd, KHPROF_NO_MODULE);

	EXPECT_EQ(KHPROF_UNKNOWN, module->source);
	ASSERT_EQ(KHPROF_SOURCE_PERF, perf->source);
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		const struct khprof_kernel *kernel = &perf->kernel[i];

		TH_LOG("%s: %llu ns running and %llu off a CPU; with the module %llu and %llu",
		       stages[i], (unsigned long long)kernel->cpu_ns,
		       (unsigned long long)(perf->self_ns[i] - kernel->cpu_ns),
		       (unsigned long long)module->kernel[i].cpu_ns,
		       (unsigned long long)(module->self_ns[i] - module->kernel[i].cpu_ns));
		EXPECT_EQ(KHPROF_UNKNOWN, module->kernel[i].blocked_ns);
		EXPECT_TRUE(figures_match(&module->kernel[i], kernel, FAULT_FIELDS));
		EXPECT_EQ(perf->self_ns[i],
			  kernel->cpu_ns + kernel->preempted_ns + kernel->blocked_ns);
	}
	EXPECT_EQ(FAULTS, perf->kernel[0].minor_faults);
	EXPECT_EQ(SLEEPS, perf->kernel[1].voluntary_switches);
	EXPECT_EQ(SLEEPS, module->kernel[1].voluntary_switches);
	EXPECT_GT(perf->kernel[1].blocked_ns, 0);
	EXPECT_EQ(FILE_PAGES, perf->kernel[2].major_faults);
	EXPECT_EQ(0, perf->kernel[3].blocked_ns);
	EXPECT_GE(perf->kernel[3].cpu_ns, WORK_NS - WORK_NS / 10);
}

static void require_refusal(void *unused)
{
	struct khprof_run *run = run_start_with(KHPROF_PERF_EVENTS | KHPROF_NO_MODULE,
						KHPROF_DETAIL_BASIC);
	const struct khprof_snapshot *snapshot;

	IN_STAGE("sleeps", take_sleeps(1));
	snapshot = run_finish(run);
	REQUIRE_EQ(KHPROF_SOURCE_PROCFS, snapshot->summary.row->source);
	REQUIRE(strstr(gap_of(snapshot, "perf")->reason, "perf_event_paranoid"));
	REQUIRE_EQ(1, stage_of(snapshot, "sleeps")->calls);
	REQUIRE_EQ(KHPROF_UNKNOWN, kernel_of(snapshot, "sleeps")->voluntary_switches);
}

/* The guests run Debian's kernels, which have this level. */
TEST_F(user, is_told_of_a_refusal)
{
	setting_write(PARANOID, "3");
	as_user(ALICE, require_refusal, NULL);
}

static void *sleep_and_stay(void *gate)
{
	IN_STAGE("sleeps", take_sleeps(1));
	gate_stop(gate);
	return NULL;
}

/* perf allows a user 516 KiB for each CPU beyond the limit, which is too little for these threads. */
static void exhaust_locked_memory(void *unused)
{
	const struct rlimit none = { 0, 0 };
	struct gate *gate = gate_new();
	const struct khprof_snapshot *snapshot;
	struct khprof_run *run;
	uint64_t refused;

	REQUIRE_EQ(0, setrlimit(RLIMIT_MEMLOCK, &none));
	run = run_start_with(KHPROF_PERF_EVENTS | KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
	for (int i = 0; i < THREADS; i++) {
		thread_start(sleep_and_stay, gate);
		gate_wait(gate);
	}
	snapshot = run_finish(run);
	refused = lost_to(snapshot, "perf-threads");
	REQUIRE(refused > 0 && refused < THREADS);
	REQUIRE(strstr(gap_of(snapshot, "perf-threads")->reason, "locked memory"));
	REQUIRE_EQ(THREADS, stage_of(snapshot, "sleeps")->calls);
	REQUIRE_EQ(THREADS - refused, kernel_of(snapshot, "sleeps")->voluntary_switches);
	REQUIRE(snapshot->run.row->unattributed.voluntary_switches >= refused);
}

TEST_F(user, has_threads_counted_that_find_no_locked_memory)
{
	as_user(ALICE, exhaust_locked_memory, NULL);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* KHPROF_PERF_EVENTS: kernel figures for stages in a program's own run, without the module. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"
#include "machine.h"
#include "recording.h"

#define FLAGS (KHPROF_PERF_EVENTS | KHPROF_NO_MODULE)
#define FAULTS 3000
#define SLEEPS 100
#define WORD(member) (offsetof(struct khprof_kernel, member) / sizeof(uint64_t))

static const size_t perf_words[] = {
	WORD(cpu_ns),
	WORD(preempted_ns),
	WORD(blocked_ns),
	WORD(voluntary_switches),
	WORD(involuntary_switches),
	WORD(minor_faults),
	WORD(major_faults),
};

static uint64_t word_of(const struct khprof_kernel *kernel, size_t word)
{
	return ((const uint64_t *)kernel)[word];
}

static uint64_t three_times(const struct khprof_kernel *kernel)
{
	return kernel->cpu_ns + kernel->preempted_ns + kernel->blocked_ns;
}

static void require_balance(const struct khprof_snapshot *snapshot)
{
	const struct khprof_run_stats *run = snapshot->run.row;

	for (size_t i = 0; i < ARRAY_SIZE(perf_words); i++) {
		const size_t word = perf_words[i];
		uint64_t sum = word_of(&run->outside, word) + word_of(&run->unattributed, word);

		for (size_t stage = 0; stage < snapshot->stages.count; stage++)
			sum += word_of(&snapshot->stages.row[stage].kernel, word);
		REQUIRE(word_of(&run->totals, word) != KHPROF_UNKNOWN);
		REQUIRE_EQ(word_of(&run->totals, word), sum);
	}
}

/* For a run in which perf missed nothing. */
static struct khprof_snapshot *finish_whole(struct khprof_run *run)
{
	struct khprof_snapshot *snapshot = run_finish(run);

	require_balance(snapshot);
	for (size_t i = 0; i < snapshot->stages.count; i++)
		REQUIRE_EQ(snapshot->stages.row[i].self_ns,
			   three_times(&snapshot->stages.row[i].kernel));
	REQUIRE(!has_gap(snapshot, "perf-switches") && !has_gap(snapshot, "perf-threads"));
	return snapshot;
}

static int rings_mapped(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];
	int count = 0;

	REQUIRE(maps);
	while (fgets(line, sizeof(line), maps))
		count += !!strstr(line, "[perf_event]");
	fclose(maps);
	return count;
}

/* clang-format off */
FIXTURE(watched) { struct khprof_run *run; };
FIXTURE_VARIANT(watched) { uint32_t flags; };
FIXTURE_VARIANT_ADD(watched, alone) { 0 };
FIXTURE_VARIANT_ADD(watched, mixed) { KHPROF_TIMELINE | KHPROF_STAGE_LOG | KHPROF_THREAD_CPU_CLOCK };
FIXTURE_TEARDOWN(watched) {}
/* clang-format on */

/* A host may refuse perf. The record must then say so, and the guests run the rest of the test. */
FIXTURE_SETUP(watched)
{
	const struct khprof_snapshot *snapshot;

	self->run = run_start_with(FLAGS | variant->flags, KHPROF_DETAIL_BASIC);
	snapshot = run_snapshot(self->run);
	if (snapshot->summary.row->source == KHPROF_SOURCE_PERF)
		return;
	ASSERT_FALSE(in_guest());
	TH_LOG("%s", gap_of(snapshot, "perf")->reason);
	_exit(0);
}

/* Newer sanitizers keep variables off the stack, in pages that take faults as calls go by. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "detect_stack_use_after_return=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The sanitizer's shadow memory would take faults of its own. */
static __attribute__((noinline, no_sanitize_address)) void touch(volatile char *pages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pages[i * PAGE_BYTES] = 1;
}

static char *fresh_pages(size_t count)
{
	char *pages = mmap(NULL, count * PAGE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(pages != MAP_FAILED);
	REQUIRE(!madvise(pages, count * PAGE_BYTES, MADV_NOHUGEPAGE) || errno == EINVAL);
	return pages;
}

/* Many short spans, so that the fast path has to notice what happened in them. */
static void take_turns(size_t turns)
{
	const khprof_stage_t faults = khprof_stage_define("faults");
	const khprof_stage_t sleeps = khprof_stage_define("sleeps");
	const khprof_stage_t quiet = khprof_stage_define("quiet");
	const size_t each = FAULTS / SLEEPS;
	char *pages = fresh_pages(turns * each);
	struct khprof_span span;

	for (size_t i = 0; i < turns; i++) {
		WITHIN(khprof_span_begin(faults), touch(pages + i * each * PAGE_BYTES, each));
		WITHIN(khprof_span_begin(quiet), spin_for(1000));
		span = khprof_span_begin(sleeps);
		take_sleeps(1);
		WITHIN(khprof_span_next(span, quiet), spin_for(1000));
	}
}

/* The timeline and the log take a fault for each page of their rings' first lap. */
static void page_in_region(void)
{
	size_t size;
	uint64_t *words = run_region(&size);

	for (size_t at = 0; at < size; at += PAGE_BYTES)
		__atomic_fetch_add(&words[at / sizeof(*words)], 0, __ATOMIC_RELAXED);
}

#define GROWTH(stage, figure) (kernel_of(after, stage)->figure - kernel_of(before, stage)->figure)

TEST_F(watched, future_has_the_sleeps_of_its_polls_only)
{
	struct khprof_suspended future =
		khprof_span_suspend(khprof_span_begin(khprof_stage_define("future")));

	for (int i = 0; i < SLEEPS; i++) {
		const struct khprof_span poll = khprof_span_resume(&future);

		take_sleeps(i % 2);
		future = khprof_span_suspend(poll);
		take_sleeps(i % 3);
	}
	khprof_span_end(khprof_span_resume(&future));
	EXPECT_EQ(SLEEPS / 2, kernel_of(finish_whole(self->run), "future")->voluntary_switches);
}

TEST_F(watched, faults_and_sleeps_are_in_their_own_stages)
{
	const struct khprof_snapshot *before, *after;

	pin_to_cpu(sched_getcpu());
	if (variant->flags)
		page_in_region();
	take_turns(2);
	before = run_snapshot(self->run);
	take_turns(SLEEPS);
	after = finish_whole(self->run);

	EXPECT_EQ(FAULTS, GROWTH("faults", minor_faults));
	EXPECT_EQ(0, GROWTH("sleeps", minor_faults) + GROWTH("quiet", minor_faults));
	EXPECT_EQ(SLEEPS, GROWTH("sleeps", voluntary_switches));
	EXPECT_EQ(0, GROWTH("quiet", voluntary_switches) + GROWTH("quiet", blocked_ns));
	EXPECT_GT(GROWTH("sleeps", blocked_ns), 0);
	EXPECT_EQ(KHPROF_UNKNOWN, kernel_of(after, "sleeps")->sleep_ns);
	EXPECT_EQ(KHPROF_UNKNOWN, kernel_of(after, "sleeps")->runqueue_ns);
	EXPECT_EQ(after->run.row->totals.blocked_ns, after->tasks.row[0].kernel.blocked_ns);
}

TEST_F(watched, one_span_can_take_any_number_of_faults)
{
	char *pages = fresh_pages(10UL * FAULTS);
	const uint64_t before = figures_from_rusage().minor_faults;
	uint64_t taken;

	IN_STAGE("faults", touch(pages, 10UL * FAULTS));
	taken = figures_from_rusage().minor_faults - before;
	EXPECT_BETWEEN(10 * FAULTS, kernel_of(finish_whole(self->run), "faults")->minor_faults,
		       taken);
}

TEST_F(watched, faults_in_kernel_mode_are_unattributed)
{
	const struct khprof_snapshot *snapshot;

	ASSERT_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	IN_STAGE("populate", populate_pages(FAULTS));
	snapshot = finish_whole(self->run);
	EXPECT_LT(kernel_of(snapshot, "populate")->minor_faults, FAULTS);
	EXPECT_GE(snapshot->run.row->unattributed.minor_faults, FAULTS);
	EXPECT_GE(lost_to(snapshot, "perf-faults"), FAULTS);
}

static void nothing(void)
{
}

TEST_F(watched, preemptions_are_told_from_sleeps)
{
	const struct khprof_kernel *kernel;
	struct crowd *rival;
	uint64_t until;

	pin_to_cpu(sched_getcpu());
	rival = crowd_start(1, nothing);
	crowd_await_rounds(rival, 1);
	IN_STAGE("starved", {
		until = figures_from_rusage().involuntary_switches + 5;
		while (figures_from_rusage().involuntary_switches < until)
			;
	});
	crowd_stop(rival);
	kernel = kernel_of(finish_whole(self->run), "starved");
	EXPECT_GE(kernel->involuntary_switches, 5);
	EXPECT_GT(kernel->preempted_ns, 0);
	EXPECT_EQ(0, kernel->voluntary_switches + kernel->blocked_ns);
}

static void nap(size_t count)
{
	const uint64_t until = figures_from_rusage().voluntary_switches + count;

	while (figures_from_rusage().voluntary_switches < until)
		usleep(100);
}

TEST_F(watched, switches_that_overflow_the_ring_are_unattributed)
{
	const struct khprof_snapshot *snapshot;
	const struct khprof_kernel *flood;

	IN_STAGE("flood", nap(5000));
	IN_STAGE("afterwards", take_sleeps(3));
	snapshot = run_finish(self->run);
	flood = kernel_of(snapshot, "flood");
	require_balance(snapshot);
	EXPECT_EQ(2000, flood->voluntary_switches + flood->involuntary_switches);
	EXPECT_GE(lost_to(snapshot, "perf-switches"), 3000);
	EXPECT_GE(snapshot->run.row->unattributed.voluntary_switches, 3000);
	EXPECT_LT(three_times(flood), stage_of(snapshot, "flood")->self_ns);
	EXPECT_EQ(3, kernel_of(snapshot, "afterwards")->voluntary_switches);
	EXPECT_EQ(stage_of(snapshot, "afterwards")->self_ns,
		  three_times(kernel_of(snapshot, "afterwards")));
}

static void *wait_in_a_span(void *gate)
{
	name_task("waiter");
	IN_STAGE("waiting", gate_stop(gate));
	IN_STAGE("too-late", take_sleeps(1));
	return NULL;
}

TEST_F(watched, a_thread_that_is_blocked_at_the_finish_is_charged_up_to_it)
{
	struct gate *gate = gate_new();
	const pthread_t thread = thread_start(wait_in_a_span, gate);
	const struct khprof_snapshot *live, *snapshot;

	wait_until_asleep(gate_wait(gate));
	sleep_for(50 * MILLISECOND);
	live = run_snapshot(self->run);
	snapshot = finish_whole(self->run);
	EXPECT_EQ(0, rings_mapped());
	gate_open(gate);
	thread_join(thread);

	EXPECT_GE(stage_of(live, "waiting")->self_ns, AT_LEAST(50 * MILLISECOND));
	EXPECT_EQ(0, kernel_of(live, "waiting")->cpu_ns);
	EXPECT_GE(kernel_of(snapshot, "waiting")->blocked_ns, AT_LEAST(50 * MILLISECOND));
	EXPECT_GE(task_of(snapshot, "waiter")->kernel.blocked_ns,
		  kernel_of(snapshot, "waiting")->blocked_ns);
}

static void sleep_in_a_span(void)
{
	IN_STAGE("sleeps", take_sleeps(5));
}

static void *sleep_unrecorded(void *gate)
{
	take_sleeps(20);
	gate_stop(gate);
	return NULL;
}

TEST_F(watched, an_exiting_thread_keeps_its_figures_and_frees_its_rings)
{
	const struct khprof_snapshot *snapshot;

	on_thread("sleeper", sleep_in_a_span);
	EXPECT_EQ(3, rings_mapped());
	snapshot = finish_whole(self->run);
	EXPECT_EQ(5, kernel_of(snapshot, "sleeps")->voluntary_switches);
	EXPECT_GE(task_of(snapshot, "sleeper")->kernel.blocked_ns,
		  kernel_of(snapshot, "sleeps")->blocked_ns);
	EXPECT_FALSE(has_gap(snapshot, "perf-unwatched"));
}

TEST_F(watched, a_thread_that_never_records_is_unattributed)
{
	struct gate *gate = gate_new();
	const struct khprof_snapshot *snapshot;

	pthread_detach(thread_start(sleep_unrecorded, gate));
	gate_wait(gate);
	snapshot = finish_whole(self->run);
	EXPECT_GE(snapshot->run.row->unattributed.voluntary_switches, 20);
	EXPECT_EQ(1, lost_to(snapshot, "perf-unwatched"));
}

TEST_F(watched, a_job_has_its_own_figures)
{
	const khprof_job_t job = khprof_job_begin(1);
	struct khprof_job_visit visit;
	struct khprof_snapshot *numbers;

	sleep_in_a_span();
	visit = khprof_job_enter(job);
	sleep_in_a_span();
	khprof_job_leave(visit);
	sleep_in_a_span();
	ASSERT_EQ(0, khprof_job_end(job, &numbers));
	EXPECT_EQ(5, numbers->run.row->totals.voluntary_switches);
	EXPECT_BETWEEN(stage_of(numbers, "sleeps")->self_ns, three_times(&numbers->run.row->totals),
		       numbers->run.row->wall_ns);
	EXPECT_EQ(numbers->run.row->totals.blocked_ns,
		  finish_whole(self->run)->jobs.row[0].kernel.blocked_ns);
}

TEST_F(watched, a_fork_opens_rings_of_its_own)
{
	const struct khprof_span span = khprof_span_begin(khprof_stage_define("parent"));
	const pid_t child = child_fork();

	if (!child) {
		REQUIRE_EQ(0, rings_mapped());
		sleep_in_a_span();
		REQUIRE_EQ(3, rings_mapped());
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	khprof_span_end(span);
	EXPECT_EQ(5, kernel_of(finish_whole(self->run), "sleeps")->voluntary_switches);
}

TEST_F(watched, a_second_run_starts_afresh)
{
	struct khprof_run *second;

	sleep_in_a_span();
	finish_whole(self->run);
	take_sleeps(3);
	second = run_start_with(FLAGS, KHPROF_DETAIL_BASIC);
	EXPECT_EQ(3, rings_mapped());
	sleep_in_a_span();
	EXPECT_EQ(5, kernel_of(finish_whole(second), "sleeps")->voluntary_switches);

	second = run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
	sleep_in_a_span();
	EXPECT_EQ(0, rings_mapped());
	EXPECT_EQ(KHPROF_UNKNOWN, kernel_of(run_finish(second), "sleeps")->blocked_ns);
}

static void require_no_fall(const struct khprof_kernel *then, const struct khprof_kernel *now)
{
	for (size_t i = 0; i < ARRAY_SIZE(perf_words); i++)
		REQUIRE(word_of(now, perf_words[i]) >= word_of(then, perf_words[i]));
}

static void work_and_sleep(void)
{
	IN_STAGE("work", take_faults(10); spin_for(MILLISECOND / 10); usleep(100));
}

TEST_F(watched, nothing_goes_down_in_a_live_run)
{
	struct crowd *crowd = crowd_start(3, work_and_sleep);
	struct khprof_snapshot *then, *now;

	crowd_await_rounds(crowd, 2);
	then = run_snapshot(self->run);
	for (int i = 0; i <= 200; i++, then = now) {
		if (i == 200)
			crowd_stop(crowd);
		now = i < 200 ? run_snapshot(self->run) : finish_whole(self->run);
		require_no_fall(&then->run.row->totals, &now->run.row->totals);
		require_no_fall(&then->run.row->outside, &now->run.row->outside);
		require_no_fall(&then->run.row->unattributed, &now->run.row->unattributed);
		require_no_fall(kernel_of(then, "work"), kernel_of(now, "work"));
		ASSERT_GE(stage_of(now, "work")->self_ns, stage_of(then, "work")->self_ns);
		khprof_snapshot_free(then);
	}
}

static void sleep_under_a_filter(void)
{
	forbid_system_call(SYS_perf_event_open);
	IN_STAGE("filtered", sleep_for(5 * MILLISECOND));
}

TEST_F(watched, a_filtered_thread_does_not_try_and_is_unattributed)
{
	const struct khprof_snapshot *snapshot;

	on_thread("filtered", sleep_under_a_filter);
	snapshot = run_finish(self->run);
	require_balance(snapshot);
	EXPECT_GE(stage_of(snapshot, "filtered")->self_ns, AT_LEAST(5 * MILLISECOND));
	EXPECT_EQ(0, three_times(kernel_of(snapshot, "filtered")));
	EXPECT_EQ(KHPROF_UNKNOWN, task_of(snapshot, "filtered")->kernel.blocked_ns);
	EXPECT_EQ(1, lost_to(snapshot, "perf-threads"));
	EXPECT_TRUE(strstr(gap_of(snapshot, "perf-threads")->reason, "seccomp"));
}

static void require_refusal(struct khprof_run *run, const char *why)
{
	const struct khprof_snapshot *snapshot;

	sleep_in_a_span();
	snapshot = run_finish(run);
	REQUIRE_EQ(KHPROF_SOURCE_PROCFS, snapshot->summary.row->source);
	REQUIRE(strstr(gap_of(snapshot, "perf")->reason, why));
	REQUIRE_EQ(1, stage_of(snapshot, "sleeps")->calls);
	REQUIRE_EQ(KHPROF_UNKNOWN, kernel_of(snapshot, "sleeps")->cpu_ns);
	REQUIRE_EQ(KHPROF_UNKNOWN, snapshot->run.row->totals.blocked_ns);
}

TEST(a_filtered_program_goes_on_without_perf)
{
	forbid_system_call(SYS_perf_event_open);
	setenv("KHPROF_PERF_EVENTS", "yes", 1);
	require_refusal(run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC), "seccomp");
}

TEST(an_untimed_run_goes_on_without_perf)
{
	setenv("KHPROF_MEASURE", "calls", 1);
	require_refusal(run_start_with(FLAGS, KHPROF_DETAIL_BASIC), "switched off");
}

TEST(a_process_in_a_wrappers_run_opens_nothing)
{
	const struct khprof_options options = { .size = sizeof(options), .flags = FLAGS };
	struct khprof_observer *observer;
	pid_t child;

	ASSERT_EQ(0, khprof_observer_wrap(&options, &observer));
	child = child_fork();
	if (!child) {
		struct khprof_run *run;

		REQUIRE_EQ(0, khprof_observer_enter(observer));
		run = run_start_with(FLAGS, KHPROF_DETAIL_BASIC);
		sleep_in_a_span();
		REQUIRE_EQ(0, rings_mapped());
		REQUIRE(!has_gap(run_snapshot(run), "perf"));
		_exit(0);
	}
	EXPECT_EQ(0, child_wait(child));
	khprof_observer_close(observer);
}

static void compute(void)
{
	IN_STAGE("compute", compute_for(50 * MILLISECOND));
}

TEST(user_and_system_time_need_no_option)
{
	struct khprof_run *run = run_start_with(KHPROF_NO_MODULE, KHPROF_DETAIL_BASIC);
	const struct khprof_kernel *totals, *thread;
	const struct khprof_snapshot *snapshot;

	on_thread("computer", compute);
	snapshot = run_finish(run);
	totals = &snapshot->run.row->totals;
	thread = &task_of(snapshot, "computer")->kernel;
	/* Each of a thread's two figures is the difference of two that were cut to 10 ms. */
	EXPECT_BETWEEN(20 * MILLISECOND, thread->user_ns + thread->system_ns,
		       thread->cpu_ns + 30 * MILLISECOND);
	EXPECT_BETWEEN(40 * MILLISECOND, totals->user_ns + totals->system_ns,
		       totals->cpu_ns + 20 * MILLISECOND);
	EXPECT_EQ(totals->user_ns, snapshot->states.row[0].kernel.user_ns);
	EXPECT_EQ(totals->system_ns, snapshot->state_totals.row[0].kernel.system_ns);
	EXPECT_EQ(totals->user_ns, snapshot->run.row->unattributed.user_ns);
	EXPECT_EQ(KHPROF_UNKNOWN, kernel_of(snapshot, "compute")->user_ns);
}

TEST_HARNESS_MAIN

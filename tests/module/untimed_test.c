// SPDX-License-Identifier: GPL-2.0
/* With wall time off, a span reads no clock and still gets its calls, faults, I/O and waits. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"
#include "recording.h"

#define ROUNDS 10
#define READ_A_CLOCK 42

static struct khprof_run *start_measuring(uint32_t measure)
{
	const struct khprof_options options = {
		.size = sizeof(options),
		.flags = KHPROF_REQUIRE_MODULE,
		.detail = KHPROF_DETAIL_IO,
		.label_keys = "tenant",
		.measure = measure,
	};
	struct khprof_run *run;

	REQUIRE_EQ(0, khprof_start(&options, &run));
	return run;
}

static void interleave(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		IN_STAGE("outer", {
			IN_STAGE("fault", take_faults(100));
			IN_STAGE("read", read_zeros(100, 512));
			IN_STAGE("sleep", take_sleeps(10));
		});
	}
}

TEST(stages_get_exactly_their_own_counts_and_waits)
{
	struct khprof_run *run = start_measuring(KHPROF_MEASURE_CALLS);
	const struct khprof_snapshot *s;

	warm_up();
	interleave();
	s = run_finish(run);

	EXPECT_TRUE(
		figures_match(FIGURES(.minor_faults = 1000), kernel_of(s, "fault"), WORK_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(.read_syscalls = 1000, .read_chars = 512000),
				  kernel_of(s, "read"), WORK_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(.voluntary_switches = 100), kernel_of(s, "sleep"),
				  WORK_FIELDS));
	EXPECT_TRUE(figures_match(FIGURES(0), kernel_of(s, "outer"), WORK_FIELDS));
	EXPECT_BETWEEN(1, kernel_of(s, "sleep")->sleep_ns, s->run.row->wall_ns);
	EXPECT_EQ(0, kernel_of(s, "read")->sleep_ns);
	EXPECT_EQ(FIELD(cpu_ns), unknown_fields(kernel_of(s, "sleep")));
	EXPECT_EQ(ROUNDS, stage_of(s, "sleep")->calls);
	EXPECT_EQ(KHPROF_UNKNOWN, stage_of(s, "sleep")->total_ns);
	EXPECT_EQ(KHPROF_UNKNOWN, stage_of(s, "sleep")->self_ns);
	EXPECT_EQ(s->run.row->totals.cpu_ns, s->run.row->unattributed.cpu_ns);
}

static void caught(int signal)
{
	_exit(READ_A_CLOCK);
}

/* The vDSO reads the cycle counter too, or else makes the system call. */
static void forbid_clocks(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	on_signal(SIGSEGV, caught);
	on_signal(SIGSYS, caught);
	REQUIRE_EQ(0, prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
	REQUIRE_EQ(0, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			    &(struct sock_fprog){ ARRAY_SIZE(rules), rules }));
}

static void nest(int depth)
{
	if (depth)
		IN_STAGE("deep", nest(depth - 1));
}

static void use_the_general_path(void)
{
	const struct khprof_label label = { "tenant", "blue" };
	const struct khprof_span span = khprof_span_begin_labelled(khprof_stage_define("serve"),
								   KHPROF_SPAN_BLOCKED, &label, 1);
	const struct khprof_context context = khprof_context_capture();
	const struct khprof_suspended suspended = khprof_span_suspend(span);

	WITHIN(khprof_context_enter(&context), nest(70));
	khprof_span_end(khprof_span_resume(&suspended));
}

/* Returns the exit status of a child that makes spans where it can read no clock. */
static int span_without_clocks(void)
{
	const pid_t child = child_fork();

	if (!child) {
		/* A thread's first call sets it up, and notes when. */
		IN_STAGE("first", );
		forbid_clocks();
		interleave();
		use_the_general_path();
		_exit(0);
	}
	return child_wait(child);
}

TEST(no_kind_of_span_reads_a_clock)
{
	struct khprof_run *run = start_measuring(KHPROF_MEASURE_HEAP);
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, span_without_clocks());
	s = run_finish(run);
	EXPECT_EQ(ROUNDS, stage_of(s, "read")->calls);
	EXPECT_EQ(512000, kernel_of(s, "read")->read_chars);
	EXPECT_EQ(70, stage_of(s, "deep")->calls);
	EXPECT_EQ(1, ROW_OF(s, labelled, "serve")->calls);
	EXPECT_EQ(KHPROF_UNKNOWN, ROW_OF(s, labelled, "serve")->total_ns);
}

TEST(with_wall_time_the_same_spans_are_caught_reading_one)
{
	start_measuring(KHPROF_MEASURE_WALL_TIME);
	EXPECT_EQ(READ_A_CLOCK, span_without_clocks());
}

TEST_HARNESS_MAIN

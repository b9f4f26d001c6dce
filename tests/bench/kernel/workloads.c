// SPDX-License-Identifier: GPL-2.0
/* The work that is measured. */
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel.h"

#define PAGE ((size_t)4096)

static int ping, pong, zero;
static volatile char *pages;
static khprof_stage_t stage, first_stage;
static khprof_counter_t counter;

/* The echoing process ends when this one does, at the end of its input. */
static void start_echo(void)
{
	int there[2], back[2];
	pid_t pid;
	char byte;

	must(!pipe2(there, O_CLOEXEC) && !pipe2(back, O_CLOEXEC), "make pipes");
	pid = fork();
	must(pid >= 0, "fork");
	if (!pid) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	close(there[0]);
	close(back[1]);
	ping = there[1];
	pong = back[0];
}

void workloads_init(void)
{
	const struct sched_param priority = { 0 };
	cpu_set_t one_cpu;
	void *memory;

	CPU_ZERO(&one_cpu);
	CPU_SET((size_t)sched_getcpu(), &one_cpu);
	must(!sched_setaffinity(0, sizeof(one_cpu), &one_cpu), "keep to one CPU");
	/*
	 * Whether a wake-up preempts depends on the tasks' past, and changes a round
	 * trip by more than khprof does. Under this policy none does.
	 */
	must(!sched_setscheduler(0, SCHED_BATCH, &priority), "set the scheduling policy");
	start_echo();
	zero = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	must(zero >= 0, "open /dev/zero");
	memory = mmap(NULL, BATCH * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		      0);
	must(memory != MAP_FAILED, "map memory");
	/* A kernel without huge pages refuses this, and does not need it. */
	madvise(memory, BATCH * PAGE, MADV_NOHUGEPAGE);
	pages = memory;
	stage = khprof_stage_define("stage");
	first_stage = khprof_stage_define("first");
	counter = khprof_counter_define("counter", KHPROF_UNIT_COUNT);
}

struct events workloads_recorded(const struct khprof_snapshot *snapshot)
{
	return (struct events){
		.spans = stage_stats(snapshot, "stage").calls,
		.adds = metric_stats(snapshot, "counter").value,
	};
}

void check_seen(const struct workload *workload, const char *what, uint64_t seen, uint64_t each)
{
	if (seen < each * BATCH || seen > each * BATCH + BATCH / 32)
		errx(EXIT_FAILURE, "%s: counted %" PRIu64 " %s, expected %" PRIu64, workload->name,
		     seen, what, each * BATCH);
}

static void pipe_batch(void)
{
	char byte = 0;

	REPEAT(BATCH, must(write(ping, &byte, 1) == 1 && read(pong, &byte, 1) == 1, "echo a byte"));
}

static void fault_prepare(void)
{
	must(!madvise((void *)pages, BATCH * PAGE, MADV_DONTNEED), "drop the pages");
}

static void fault_batch(void)
{
	REPEAT(BATCH, pages[i * PAGE] = 1);
}

static void syscall_batch(void)
{
	REPEAT(BATCH, syscall(SYS_getppid));
}

/* Unlike getppid, this gives the system-call probe something to record. */
static void read_batch(void)
{
	char byte;

	REPEAT(BATCH, must(read(zero, &byte, 1) == 1, "read /dev/zero"));
}

static void span_batch(void)
{
	REPEAT(BATCH, khprof_span_end(khprof_span_begin(stage)));
}

/* The opening span belongs to another stage. Its cost is a thousandth of the batch. */
static void next_batch(void)
{
	struct khprof_span span = khprof_span_begin(first_stage);

	REPEAT(BATCH, span = khprof_span_next(span, stage));
	khprof_span_end(span);
}

static void counter_batch(void)
{
	REPEAT(BATCH, khprof_add(counter, 1));
}

const struct workload workloads[WORKLOAD_COUNT] = {
	[WORK_PIPE] = { "pipe round trip", NULL, pipe_batch, { .switches = 1, .reads = 1 } },
	[WORK_FAULT] = { "minor fault", fault_prepare, fault_batch, { .minor_faults = 1 } },
	[WORK_SYSCALL] = { "system call: getppid", NULL, syscall_batch, { 0 } },
	[WORK_READ] = { "system call: read", NULL, read_batch, { .reads = 1 } },
	[WORK_SPAN] = { "span", NULL, span_batch, { .spans = 1 } },
	[WORK_NEXT] = { "next stage", NULL, next_batch, { .spans = 1 } },
	[WORK_COUNTER] = { "counter", NULL, counter_batch, { .adds = 1 } },
};

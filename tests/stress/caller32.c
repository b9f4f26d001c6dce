// SPDX-License-Identifier: GPL-2.0
/* A 32-bit x86 program that uses every ioctl. If a step fails, it exits with that line's number. */
#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/futex.h>
#include <linux/mman.h>

#include "caller32.h"

#define PAGE_BYTES 4096
#define CHECK(condition) ((condition) ? 0 : call(__NR_exit_group, __LINE__, 0, 0, 0))
#define ASK(fd, request, ...) \
	CHECK(!call(__NR_ioctl, fd, KHPROF_IOC_##request, (long)(__VA_ARGS__), 0))

_Static_assert(sizeof(long) == 4 && __NR_write == CALLER32_NR_WRITE, "built for i386");

void begin(void);

static struct caller32_findings found;

static long call(long number, long a, long b, long c, long d)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(d) : "memory");
	return number;
}

static char *map(long size, long flags, long fd)
{
	const long arguments[] = { 0, size, PROT_READ | PROT_WRITE, flags, fd, 0 };
	const unsigned long address = call(__NR_mmap, (long)arguments, 0, 0, 0);

	CHECK(address < -4095UL);
	return (char *)address;
}

static long open_file(const char *path)
{
	const long fd = call(__NR_open, (long)path, O_RDWR, 0, 0);

	CHECK(fd >= 0);
	return fd;
}

static void wait_briefly(void)
{
	static const __s64 moment[2] = { 0, 20000000 };
	const __u32 futex = 2;

	CHECK(call(__NR_futex_time64, (long)&futex, FUTEX_WAIT_PRIVATE, futex, (long)moment) ==
	      -ETIMEDOUT);
}

static void work_in_stage(volatile __u32 *word)
{
	volatile char *pages = map(CALLER32_FAULTS * PAGE_BYTES, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	const long sink = open_file("/dev/null");

	__atomic_fetch_or(word, CALLER32_ROW, __ATOMIC_SEQ_CST);
	for (int i = 0; i < CALLER32_FAULTS; i++)
		pages[i * PAGE_BYTES] = 1;
	for (int i = 0; i < CALLER32_WRITES; i++)
		CHECK(call(__NR_write, sink, (long)"abcd", 4, 0) == 4);
	__atomic_fetch_and(word, ~KHPROF_WORD_ROW_MASK, __ATOMIC_SEQ_CST);
}

static void sum_stage(const char *region, const struct khprof_layout *layout)
{
	for (__u32 cpu = 0; cpu < layout->stage_tables.count; cpu++) {
		const __u64 *row = (const __u64 *)(region + layout->stage_tables.offset +
						   cpu * layout->stage_tables.stride +
						   layout->stage_rows.offset +
						   CALLER32_ROW * layout->stage_rows.stride);

		for (__u32 i = 0; i < layout->field_count; i++)
			found.stage[i] += row[i];
	}
}

static void read_calls(long fd)
{
	static struct khprof_syscall_report rows[32];
	static struct khprof_profile profile = { sizeof(profile) };

	profile.rows = (struct khprof_buffer){ (unsigned long)rows, sizeof(*rows), 32 };
	ASK(fd, SYSCALLS, &profile);
	for (__u32 i = 0; i < profile.rows.count && i < 32; i++)
		if (rows[i].row == CALLER32_ROW)
			found.writes = rows[i];
}

/* A wait in a stage that is slowed is followed by a pause, which must not change its result. */
static void slow_down(long fd, const volatile struct khprof_pacing *pacing)
{
	static const struct khprof_experiment experiment = { sizeof(experiment), KHPROF_ROW_OUTSIDE,
							     CALLER32_PERCENT };

	ASK(fd, EXPERIMENT, &experiment);
	wait_briefly();
	found.percent = pacing->percent;
	found.outcome.size = sizeof(found.outcome);
	found.outcome.flags = KHPROF_OUTCOME_END;
	ASK(fd, OUTCOME, &found.outcome);
}

void begin(void)
{
	static struct khprof_create create = { sizeof(create),
					       KHPROF_RUN_IO | KHPROF_RUN_SYSCALLS |
						       KHPROF_RUN_FUTEXES | KHPROF_RUN_COMMANDS |
						       KHPROF_RUN_FILES | KHPROF_RUN_PEERS |
						       KHPROF_RUN_EXPERIMENTS,
					       .stage_count = 4,
					       .job_count = 1,
					       .task_count = 1,
					       .slot_size = sizeof(struct khprof_slot) };
	static struct khprof_profile waits = { sizeof(waits) };
	struct khprof_thread thread = { sizeof(thread) };
	const long fd = open_file("/dev/khprof"), reader = open_file("/dev/khprof");
	const struct khprof_open join = { sizeof(join), KHPROF_OPEN_JOIN };
	char *region;

	/* Under khprof-dump record it is in a run already, and only works. */
	if (!call(__NR_ioctl, reader, KHPROF_IOC_OPEN, (long)&join, 0)) {
		work_in_stage(&(__u32){ 0 });
		call(__NR_exit_group, 0, 0, 0, 0);
	}
	CHECK(call(__NR_ioctl, fd, KHPROF_IOC_CREATE, 0, 0) == -EFAULT);
	ASK(fd, CREATE, &create);
	found.layout.size = sizeof(found.layout);
	ASK(fd, LAYOUT, &found.layout);
	region = map(found.layout.region_size, MAP_SHARED, fd);
	ASK(fd, START, &(struct khprof_start){ sizeof(struct khprof_start) });
	ASK(fd, THREAD, &thread);
	ASK(fd, TRANSITION, &(struct khprof_transition){ sizeof(struct khprof_transition), 1 });
	/* A stalled CPU can outlast a wait, which then does not sleep. */
	waits.rows = (struct khprof_buffer){ (unsigned long)&found.wait, sizeof(found.wait), 0 };
	while (!waits.rows.count) {
		waits.rows.count = 1;
		wait_briefly();
		ASK(fd, FUTEXES, &waits);
	}
	slow_down(fd, (void *)(region + found.layout.slots.offset + found.layout.pacing.offset));
	work_in_stage((__u32 *)(region + found.layout.slots.offset));
	ASK(fd, FINISH,
	    &(struct khprof_transition){ sizeof(struct khprof_transition), KHPROF_RUN_COMPLETED });
	sum_stage(region, &found.layout);
	read_calls(fd);
	ASK(fd, COMMANDS, &(struct khprof_profile){ sizeof(struct khprof_profile) });
	ASK(fd, TARGETS, &(struct khprof_profile){ sizeof(struct khprof_profile) });

	ASK(reader, OPEN, &(struct khprof_open){ sizeof(struct khprof_open), 0, found.layout.id });
	found.report.size = sizeof(found.report);
	found.report.tasks = (struct khprof_buffer){ (unsigned long)&found.task, sizeof(found.task),
						     1 };
	ASK(reader, REPORT, &found.report);
	ASK(reader, PROCESSES, &(struct khprof_processes){ sizeof(struct khprof_processes) });
	ASK(reader, DISCARD, 0);
	CHECK(call(__NR_write, 1, (long)&found, sizeof(found), 0) == sizeof(found));
	call(__NR_exit_group, 0, 0, 0, 0);
}

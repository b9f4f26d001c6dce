// SPDX-License-Identifier: MIT
/* What getrusage(), the CPU clocks and /proc can tell without the module. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "userspace.h"

#define SECTOR_SIZE 512
/* Room for a status file with the CPU masks of a large machine. */
#define STATUS_SIZE 8192
/* In a stat file, counting from the field after the name. */
#define STAT_MINOR_FAULTS 7
#define STAT_MAJOR_FAULTS 9

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

struct khprof_kernel khprof_usage_from(const struct rusage *usage)
{
	struct khprof_kernel kernel = khprof_unknown_kernel;

	kernel.cpu_ns = nanoseconds(usage->ru_utime) + nanoseconds(usage->ru_stime);
	kernel.voluntary_switches = (uint64_t)usage->ru_nvcsw;
	kernel.involuntary_switches = (uint64_t)usage->ru_nivcsw;
	kernel.minor_faults = (uint64_t)usage->ru_minflt;
	kernel.major_faults = (uint64_t)usage->ru_majflt;
	kernel.read_bytes = (uint64_t)usage->ru_inblock * SECTOR_SIZE;
	kernel.write_bytes = (uint64_t)usage->ru_oublock * SECTOR_SIZE;
	return kernel;
}

static struct khprof_kernel usage_of(int who)
{
	struct rusage usage;

	return getrusage(who, &usage) ? khprof_unknown_kernel : khprof_usage_from(&usage);
}

/* The number after @label, which should begin with a newline unless it is on the first line. */
static uint64_t labelled(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : KHPROF_UNKNOWN;
}

/* The file is kept open, since a process that turns non-dumpable cannot open it again. */
size_t khprof_usage_add_io(struct khprof_kernel *kernel, struct khprof_file *io)
{
	char text[512];
	ssize_t length;

	if (!khprof_file_intact(io) &&
	    khprof_file_hold(io, open("/proc/self/io", O_RDONLY | O_CLOEXEC)))
		return 0;
	length = pread(io->fd, text, sizeof(text) - 1, 0);
	if (length <= 0)
		return 0;
	text[length] = '\0';
	kernel->read_chars = labelled(text, "rchar:");
	kernel->write_chars = labelled(text, "\nwchar:");
	kernel->read_syscalls = labelled(text, "\nsyscr:");
	kernel->write_syscalls = labelled(text, "\nsyscw:");
	kernel->cancelled_write_bytes = labelled(text, "\ncancelled_write_bytes:");
	return (size_t)length;
}

static void note_own_read(struct khprof_run *run, size_t length)
{
	struct khprof_ledger *ledger = khprof_ledger(&run->region);

	run->local->own_reads++;
	run->local->own_chars += length;
	khprof_fetch_add(&ledger->own_reads, 1);
	khprof_fetch_add(&ledger->own_chars, length);
}

static bool read_own(struct khprof_run *run, const char *path, char *text, size_t size)
{
	const ssize_t length = khprof_read_text(path, text, size);

	if (length >= 0)
		note_own_read(run, (size_t)length);
	return length > 0;
}

/* The process's, with that of the children it has waited for. */
struct khprof_kernel khprof_process_usage(struct khprof_run *run)
{
	const struct khprof_kernel children = usage_of(RUSAGE_CHILDREN);
	struct khprof_kernel kernel = usage_of(RUSAGE_SELF);
	size_t length;

	kernel.cpu_ns = khprof_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	khprof_kernel_add(&kernel, &children);
	length = khprof_usage_add_io(&kernel, &run->file);
	if (length) {
		/* A read is counted after it has produced its text. */
		kernel.read_chars = khprof_minus(kernel.read_chars, run->local->own_chars);
		kernel.read_syscalls = khprof_minus(kernel.read_syscalls, run->local->own_reads);
		note_own_read(run, length);
	}
	return kernel;
}

static bool read_task_file(struct khprof_run *run, pid_t tid, const char *file, char *text)
{
	char path[64];

	return snprintf(path, sizeof(path), "/proc/self/task/%d/%s", (int)tid, file) > 0 &&
	       read_own(run, path, text, STATUS_SIZE);
}

static void parse_stat(char *text, struct khprof_kernel *kernel, char name[16])
{
	char *first = strchr(text, '('), *field = strrchr(text, ')');
	int i;

	if (!first || !field || field < first || !field[1])
		return;
	*field++ = '\0';
	khprof_text_read(name, first + 1, 16);
	for (i = 0; field && i <= STAT_MAJOR_FAULTS; i++, field = strchr(field + 1, ' ')) {
		if (i == STAT_MINOR_FAULTS)
			kernel->minor_faults = strtoull(field, NULL, 10);
		else if (i == STAT_MAJOR_FAULTS)
			kernel->major_faults = strtoull(field, NULL, 10);
	}
}

static struct khprof_kernel other_thread_usage(struct khprof_run *run, pid_t tid, char name[16])
{
	/* The kernel's encoding of one thread's scheduler clock. */
	const clockid_t clock = (clockid_t)(~(unsigned int)tid << 3 | 6);
	struct khprof_kernel kernel = khprof_unknown_kernel;
	char text[STATUS_SIZE];

	kernel.cpu_ns = khprof_clock_ns(clock);
	if (read_task_file(run, tid, "stat", text))
		parse_stat(text, &kernel, name);
	if (read_task_file(run, tid, "status", text)) {
		kernel.voluntary_switches = labelled(text, "\nvoluntary_ctxt_switches:");
		kernel.involuntary_switches = labelled(text, "\nnonvoluntary_ctxt_switches:");
	}
	return kernel;
}

/* One thread of this process. @name is left alone if it cannot be had. */
struct khprof_kernel khprof_thread_usage(struct khprof_run *run, pid_t tid, char name[16])
{
	struct khprof_kernel kernel;

	if (tid != gettid())
		return other_thread_usage(run, tid, name);
	kernel = usage_of(RUSAGE_THREAD);
	kernel.cpu_ns = khprof_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	/* So that a thread's row has the same figures whoever measures it. */
	kernel.read_bytes = KHPROF_UNKNOWN;
	kernel.write_bytes = KHPROF_UNKNOWN;
	prctl(PR_GET_NAME, name);
	return kernel;
}

/* Not ru_maxrss, which remembers the program that launched this one. */
uint64_t khprof_process_peak(struct khprof_run *run)
{
	uint64_t kib = KHPROF_UNKNOWN;
	char text[STATUS_SIZE];

	if (read_own(run, "/proc/self/status", text, sizeof(text)))
		kib = labelled(text, "\nVmHWM:");
	if (kib == KHPROF_UNKNOWN)
		return kib;
	/* The kernel's mark comes from approximate counters, and can fall a little. */
	khprof_raise(&run->local->peak_bytes, kib * 1024);
	return run->local->peak_bytes;
}

// SPDX-License-Identifier: MIT
/* Measures processes and threads without the module, by getrusage(), the CPU clocks and procfs. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "backend/userspace.h"

#define SECTOR_SIZE 512
/* Room for a status file with the CPU masks of a large machine. */
#define STATUS_SIZE 8192
/* Positions in a stat file, where the field after the name is 0. */
#define STAT_MINOR_FAULTS 7
#define STAT_MAJOR_FAULTS 9
#define STAT_USER_TICKS 11
#define STAT_SYSTEM_TICKS 12
/* The unit of those two, USER_HZ, is the same on every machine that khprof runs on. */
#define STAT_TICK_NS 10000000

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

struct khprof_kernel khprof_usage_from(const struct rusage *usage)
{
	struct khprof_kernel kernel = khprof_unknown_kernel;

	kernel.user_ns = nanoseconds(usage->ru_utime);
	kernel.system_ns = nanoseconds(usage->ru_stime);
	kernel.cpu_ns = kernel.user_ns + kernel.system_ns;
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

/*
 * An inherited /proc/self file still describes the parent. It is closed on first use, and not when
 * the child connects, since connecting must make few system calls.
 */
static void close_inherited_files(struct khprof_run *run)
{
	if (run->local->has_own_files)
		return;
	run->local->has_own_files = true;
	khprof_file_close(&run->file);
	khprof_file_close(&run->status);
}

/* Reads @file from its start, opening @path if need be. Returns the length of the text, or 0. */
static size_t read_held(struct khprof_file *file, const char *path, char *text, size_t size)
{
	ssize_t length;

	if (!khprof_file_intact(file) && khprof_file_hold(file, open(path, O_RDONLY | O_CLOEXEC)))
		return 0;
	length = pread(file->fd, text, size - 1, 0);
	if (length <= 0)
		return 0;
	text[length] = '\0';
	return (size_t)length;
}

/* The file is kept open, since a process that turns non-dumpable cannot open it again. */
size_t khprof_usage_add_io(struct khprof_kernel *kernel, struct khprof_file *io)
{
	char text[512];
	const size_t length = read_held(io, "/proc/self/io", text, sizeof(text));

	if (!length)
		return 0;
	kernel->read_chars = khprof_labelled(text, "rchar");
	kernel->write_chars = khprof_labelled(text, "wchar");
	kernel->read_syscalls = khprof_labelled(text, "syscr");
	kernel->write_syscalls = khprof_labelled(text, "syscw");
	kernel->cancelled_write_bytes = khprof_labelled(text, "cancelled_write_bytes");
	return length;
}

void khprof_note_own_reads(struct khprof_run *run, struct khprof_reads reads)
{
	struct khprof_userspace_state *userspace = khprof_userspace_state(&run->region);

	run->local->own_reads += reads.calls;
	run->local->own_chars += reads.chars;
	khprof_fetch_add(&userspace->own_reads, reads.calls);
	khprof_fetch_add(&userspace->own_chars, reads.chars);
}

static bool read_own(struct khprof_run *run, const char *path, char *text, size_t size)
{
	struct khprof_reads reads = { 0 };
	const ssize_t length = khprof_read_counted(path, text, size, &reads);

	khprof_note_own_reads(run, reads);
	return length > 0;
}

/* The process's usage, with that of the children that it has waited for. */
struct khprof_kernel khprof_process_usage(struct khprof_run *run)
{
	struct khprof_kernel kernel = usage_of(RUSAGE_SELF), children;
	size_t length;

	close_inherited_files(run);
	khprof_children_update(&run->local->children);
	children = khprof_usage_from(&run->local->children.usage);
	khprof_kernel_add(&kernel, &children);
	/*
	 * /proc/self/io includes the children's I/O, so it is of no use once a child from before
	 * the run may have been waited for.
	 */
	length = run->local->children.mixed ? 0 : khprof_usage_add_io(&kernel, &run->file);
	if (length) {
		/* The kernel counts a read after producing its text, so this read is noted last. */
		kernel.read_chars = khprof_minus(kernel.read_chars, run->local->own_chars);
		kernel.read_syscalls = khprof_minus(kernel.read_syscalls, run->local->own_reads);
		khprof_note_own_reads(run, (struct khprof_reads){ 1, length });
	}
	/* CPU time is read last, so that it is close to the caller's reading of the time. */
	kernel.cpu_ns = khprof_plus(khprof_clock_ns(CLOCK_PROCESS_CPUTIME_ID), children.cpu_ns);
	return kernel;
}

struct khprof_kernel khprof_sandboxed_usage(const struct khprof_run *run)
{
	const struct khprof_children *known = &run->local->children;
	/* Telling a child from before the run from a later one would take waitid(). */
	const struct khprof_kernel children = known->earlier_count ?
						      khprof_usage_from(&known->usage) :
						      usage_of(RUSAGE_CHILDREN);
	struct khprof_kernel kernel = usage_of(RUSAGE_SELF);

	kernel.cpu_ns = khprof_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	khprof_kernel_add(&kernel, &children);
	return kernel;
}

bool khprof_read_task_file(struct khprof_run *run, pid_t tid, const char *file, char *text,
			   size_t size)
{
	char path[64];

	/* A thread can come here for itself in a signal handler, where snprintf() is not safe. */
	if (tid == gettid())
		stpcpy(stpcpy(path, "/proc/thread-self/"), file);
	else if (snprintf(path, sizeof(path), "/proc/self/task/%d/%s", (int)tid, file) < 0)
		return false;
	return read_own(run, path, text, size);
}

bool khprof_has_exited(struct khprof_run *run, pid_t pid)
{
	char path[32], text[STATUS_SIZE];

	if (kill(pid, 0) && errno == ESRCH)
		return true;
	/* A process whose first thread has exited shows as a zombie too. */
	return snprintf(path, sizeof(path), "/proc/%d/status", (int)pid) > 0 &&
	       read_own(run, path, text, sizeof(text)) && strstr(text, "\nState:\tZ") &&
	       khprof_labelled(text, "Threads") == 1;
}

static void parse_stat(char *text, struct khprof_kernel *kernel, char name[16])
{
	char *first = strchr(text, '('), *field = strrchr(text, ')');
	int i;

	if (!first || !field || field < first || !field[1])
		return;
	*field++ = '\0';
	khprof_text_read(name, first + 1, 16);
	for (i = 0; field && i <= STAT_SYSTEM_TICKS; i++, field = strchr(field + 1, ' ')) {
		if (i == STAT_MINOR_FAULTS)
			kernel->minor_faults = strtoull(field, NULL, 10);
		else if (i == STAT_MAJOR_FAULTS)
			kernel->major_faults = strtoull(field, NULL, 10);
		else if (i == STAT_USER_TICKS)
			kernel->user_ns = strtoull(field, NULL, 10) * STAT_TICK_NS;
		else if (i == STAT_SYSTEM_TICKS)
			kernel->system_ns = strtoull(field, NULL, 10) * STAT_TICK_NS;
	}
}

uint64_t khprof_thread_cpu_ns(pid_t tid)
{
	/* The kernel's encoding of one thread's scheduler clock. */
	return khprof_clock_ns((clockid_t)(~(unsigned int)tid << 3 | 6));
}

static struct khprof_kernel other_thread_usage(struct khprof_run *run, pid_t tid, char name[16])
{
	struct khprof_kernel kernel = khprof_unknown_kernel;
	char text[STATUS_SIZE];

	kernel.cpu_ns = khprof_thread_cpu_ns(tid);
	if (run->local->crowded)
		return kernel;
	if (khprof_read_task_file(run, tid, "stat", text, sizeof(text)))
		parse_stat(text, &kernel, name);
	if (khprof_read_task_file(run, tid, "status", text, sizeof(text))) {
		kernel.voluntary_switches = khprof_labelled(text, "voluntary_ctxt_switches");
		kernel.involuntary_switches = khprof_labelled(text, "nonvoluntary_ctxt_switches");
	}
	return kernel;
}

/* The usage of one thread of this process. @name is left alone if it cannot be read. */
struct khprof_kernel khprof_thread_usage(struct khprof_run *run, pid_t tid, char name[16])
{
	struct khprof_kernel kernel;

	if (tid != gettid())
		return other_thread_usage(run, tid, name);
	kernel = usage_of(RUSAGE_THREAD);
	kernel.cpu_ns = khprof_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	/*
	 * Other threads cannot measure this thread's bytes. They are left unknown here too, so that
	 * a row has the same figures whichever thread measures it.
	 */
	kernel.read_bytes = KHPROF_UNKNOWN;
	kernel.write_bytes = KHPROF_UNKNOWN;
	/* For the same reason these are cut to procfs's unit. */
	if (kernel.user_ns != KHPROF_UNKNOWN) {
		kernel.user_ns -= kernel.user_ns % STAT_TICK_NS;
		kernel.system_ns -= kernel.system_ns % STAT_TICK_NS;
	}
	prctl(PR_GET_NAME, name);
	return kernel;
}

static uint64_t bytes_in(const char *status, const char *label)
{
	const uint64_t kib = khprof_labelled(status, label);

	return kib < KHPROF_UNKNOWN / 1024 ? kib * 1024 : KHPROF_UNKNOWN;
}

/*
 * The kernel's high-water mark of memory counts from the process's start, so it is the run's peak
 * only once it has risen during the run.
 */
static uint64_t raise_peak(struct khprof_local *local, const struct khprof_resources *now)
{
	if (local->creator && !local->earlier_mark_bytes)
		local->earlier_mark_bytes = now->resident_high_water_bytes;
	if (now->resident_high_water_bytes > local->earlier_mark_bytes)
		khprof_raise(&local->peak_bytes, now->resident_high_water_bytes);
	else if (now->resident_bytes != KHPROF_UNKNOWN)
		khprof_raise(&local->peak_bytes, now->resident_bytes);
	return local->peak_bytes;
}

/* The peak is not taken from ru_maxrss, which remembers the program that launched this one. */
struct khprof_resources khprof_process_resources(struct khprof_run *run)
{
	struct khprof_resources resources;
	char text[STATUS_SIZE];
	size_t length;

	close_inherited_files(run);
	/* The file is kept open, since every transition reads it. */
	length = read_held(&run->status, "/proc/self/status", text, sizeof(text));
	khprof_note_own_reads(run, (struct khprof_reads){ !!length, length });
	/* /proc/self/status shows no memory once the process's first thread has exited. */
	if ((!length || !strstr(text, "\nVmRSS:")) &&
	    !read_own(run, "/proc/thread-self/status", text, sizeof(text)))
		return khprof_unknown_resources;
	resources = (struct khprof_resources){
		.resident_bytes = bytes_in(text, "VmRSS"),
		.virtual_bytes = bytes_in(text, "VmSize"),
		.resident_high_water_bytes = bytes_in(text, "VmHWM"),
		.swap_bytes = bytes_in(text, "VmSwap"),
		.thread_count = khprof_labelled(text, "Threads"),
	};
	if (resources.resident_high_water_bytes != KHPROF_UNKNOWN)
		resources.resident_high_water_bytes = raise_peak(run->local, &resources);
	return resources;
}

// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "observe/clean_exec.h"

#define MAX_SEGMENTS 128
/* The kernel's count of resident pages is only so exact. */
#define SLACK_BYTES (128 << 10)

/* The code and constants of the program and its libraries. */
struct segments {
	size_t count;
	uintptr_t start[MAX_SEGMENTS];
	size_t size[MAX_SEGMENTS];
};

static int add_segments(struct dl_phdr_info *object, size_t size, void *arg)
{
	const uintptr_t page = (uintptr_t)getpagesize();
	struct segments *segments = arg;
	int i;

	(void)size;
	for (i = 0; i < object->dlpi_phnum && segments->count < MAX_SEGMENTS; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
			continue;
		segments->start[segments->count] = start - start % page;
		segments->size[segments->count++] = segment->p_memsz + start % page;
	}
	return 0;
}

static void note_io(struct khprof_kernel *usage)
{
	struct khprof_file io = { .held = false };
	const size_t length = khprof_usage_add_io(usage, &io);

	khprof_file_close(&io);
	usage->read_chars += length;
	usage->read_syscalls += !!length;
}

/*
 * A peak cannot be subtracted. So the process drops the pages of its code, which makes it smaller
 * than nearly any program, and has the kernel reset the peak. From then on it calls only syscall(),
 * since every other function would bring pages back.
 */
void khprof_clean_exec(const char *path, char *const *argv, struct khprof_before_exec *before_exec)
{
	const int peak = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
	struct segments segments = { .count = 0 };
	char reset = '5';
	size_t i;

	before_exec->delay = khprof_process_delay(getpid());
	note_io(&before_exec->io);
	dl_iterate_phdr(add_segments, &segments);
	for (i = 0; i < segments.count; i++)
		syscall(SYS_madvise, segments.start[i], segments.size[i], MADV_DONTNEED);
	if (peak >= 0) {
		before_exec->io.write_chars += syscall(SYS_write, peak, &reset, 1) == 1;
		before_exec->io.write_syscalls++;
	}
	syscall(SYS_getrusage, RUSAGE_SELF, &before_exec->figures);
	syscall(SYS_execve, path, argv, environ);
}

struct khprof_kernel khprof_before_exec_usage(const struct khprof_before_exec *before_exec)
{
	const struct khprof_kernel counted = khprof_usage_from(&before_exec->figures);
	struct khprof_kernel usage = before_exec->io;

	usage.cpu_ns = counted.cpu_ns;
	usage.minor_faults = counted.minor_faults;
	usage.major_faults = counted.major_faults;
	usage.voluntary_switches = counted.voluntary_switches;
	usage.involuntary_switches = counted.involuntary_switches;
	return usage;
}

bool khprof_before_exec_masks(const struct khprof_before_exec *before_exec, uint64_t peak_bytes)
{
	return peak_bytes <= (uint64_t)before_exec->figures.ru_maxrss * 1024 + SLACK_BYTES;
}

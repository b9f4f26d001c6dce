// SPDX-License-Identifier: MIT
#include "capture/perf/access.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/files.h"
#include "base/waiting.h"

#define CALIBRATION_NS 1000000
#define HIGHEST_USABLE_PARANOIA 2

int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	const long fd = syscall(SYS_perf_event_open, attributes, tid, cpu, -1,
				PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

static bool is_filtered(void)
{
	return prctl(PR_GET_SECCOMP) > 0;
}

bool perf_is_fatal(void)
{
	const pid_t scout = is_filtered() ? fork() : -1;
	int status;

	if (!scout) {
		prctl(PR_SET_DUMPABLE, 0);
		perf_open(NULL, 0, -1);
		_exit(0);
	}
	return scout > 0 && waitpid(scout, &status, 0) == scout && WIFSIGNALED(status) &&
	       WTERMSIG(status) == SIGSYS;
}

uint64_t perf_cycle_rate(void)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	const int fd = perf_open(&attributes, 0, -1);
	const uint64_t end_ns = monotonic_ns() + CALIBRATION_NS;
	struct {
		uint64_t cycles;
		uint64_t ns;
	} reading;
	bool counted;

	if (fd < 0)
		return 0;
	/* Reading the clock may itself be a system call, whose cycles would not count. */
	while (monotonic_ns() < end_ns) {
		for (volatile int spin = 0; spin < 10000; spin++)
			;
	}
	counted = read(fd, &reading, sizeof(reading)) == sizeof(reading) && reading.ns;
	close(fd);
	return counted ? (uint64_t)((double)reading.cycles / (double)reading.ns * SECOND_NS) : 0;
}

static long paranoia(void)
{
	char text[16];

	return khprof_read_text("/proc/sys/kernel/perf_event_paranoid", text, sizeof(text)) > 0 ?
		       strtol(text, NULL, 10) :
		       0;
}

void perf_explain(int err, struct cause *cause)
{
	const bool denied = err == -EACCES || err == -EPERM;

	if (is_filtered() && (err == -EPERM || err == -ENOSYS))
		cause_set(cause,
			  "a seccomp filter forbids perf_event_open; allow that call, as Docker "
			  "does with --cap-add PERFMON and systemd with SystemCallFilter=@debug");
	else if (denied && paranoia() > HIGHEST_USABLE_PARANOIA)
		cause_set(cause,
			  "kernel.perf_event_paranoid is %ld, which closes perf to ordinary users; "
			  "run 'sudo sysctl kernel.perf_event_paranoid=1', or use sudo",
			  paranoia());
	else if (denied)
		cause_set(cause,
			  "perf may not watch this process; use sudo or CAP_PERFMON, and check "
			  "that no security module forbids perf_event_open");
	else if (err == -EMFILE)
		cause_set(cause, "perf needs descriptors for each thread on each CPU; "
				 "raise the limit on open files (ulimit -Hn)");
	else if (err == -ENOSYS)
		cause_set(cause, "this kernel has no perf; use one built with CONFIG_PERF_EVENTS");
	else
		cause_set(cause, "perf_event_open failed: %s", strerror(-err));
}

// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/collect.h"
#include "observe/process_status.h"
#include "observe/thread_usage.h"

/* Room for a status file with the CPU masks of a large machine. */
#define TEXT_SIZE 8192
#define PF_FORKNOEXEC 0x40

static uint64_t cpu_ns(pid_t pid, const uint64_t *field)
{
	uint64_t own_ns = KHPROF_UNKNOWN;
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		own_ns = khprof_clock_ns(clock);
	if (own_ns == KHPROF_UNKNOWN)
		own_ns = khprof_procfs_ticks_ns(field[KHPROF_STAT_USER_TICKS] +
						field[KHPROF_STAT_SYSTEM_TICKS]);
	return own_ns + khprof_procfs_ticks_ns(field[KHPROF_STAT_CHILDREN_USER_TICKS] +
					       field[KHPROF_STAT_CHILDREN_SYSTEM_TICKS]);
}

bool khprof_status_read(pid_t pid, struct khprof_process_status *status)
{
	struct khprof_procfs_stat stat;
	const uint64_t *field = stat.field;

	/* A process with no threads is being reaped. */
	if (!khprof_procfs_read_stat(pid, 0, &stat) || !field[KHPROF_STAT_THREADS])
		return false;
	*status = (struct khprof_process_status){
		.parent = (pid_t)field[KHPROF_STAT_PARENT],
		.live_tasks = field[KHPROF_STAT_THREADS] - (stat.state == 'Z'),
		.has_executed = !(field[KHPROF_STAT_FLAGS] & PF_FORKNOEXEC),
		.ignores_children = field[KHPROF_STAT_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1,
		.children_faults = field[KHPROF_STAT_CHILDREN_MINOR_FAULTS],
		.usage.cpu_ns = cpu_ns(pid, field),
		.usage.user_ns = khprof_procfs_ticks_ns(field[KHPROF_STAT_USER_TICKS] +
							field[KHPROF_STAT_CHILDREN_USER_TICKS]),
		.usage.system_ns = khprof_procfs_ticks_ns(field[KHPROF_STAT_SYSTEM_TICKS] +
							  field[KHPROF_STAT_CHILDREN_SYSTEM_TICKS]),
		.usage.minor_faults = field[KHPROF_STAT_MINOR_FAULTS] +
				      field[KHPROF_STAT_CHILDREN_MINOR_FAULTS],
		.usage.major_faults = field[KHPROF_STAT_MAJOR_FAULTS] +
				      field[KHPROF_STAT_CHILDREN_MAJOR_FAULTS],
		.real_user = geteuid(),
		.user = geteuid(),
	};
	return true;
}

static uint64_t number_in(const char *text, const char *label)
{
	const uint64_t number = khprof_labelled(text, label);

	return number == KHPROF_UNKNOWN ? 0 : number;
}

struct threads {
	pid_t pid;
	struct khprof_process_status *status;
};

static void add_status(const struct threads *threads, const char *file)
{
	struct khprof_process_status *status = threads->status;
	char text[TEXT_SIZE], *users;

	if (!khprof_procfs_read(threads->pid, file, text, sizeof(text)))
		return;
	status->usage.voluntary_switches += number_in(text, "voluntary_ctxt_switches");
	status->usage.involuntary_switches += number_in(text, "nonvoluntary_ctxt_switches");
	users = strstr(text, "\nUid:");
	if (users) {
		status->real_user = (uid_t)strtoul(users + strlen("\nUid:"), &users, 10);
		status->user = (uid_t)strtoul(users, NULL, 10);
	}
	if (!number_in(text, "VmSize"))
		return;
	status->virtual_bytes = number_in(text, "VmSize") * 1024;
	status->resident_bytes = number_in(text, "VmRSS") * 1024;
	status->resident_file_bytes = number_in(text, "RssFile") * 1024;
	status->peak_bytes = number_in(text, "VmHWM") * 1024;
}

static void add_thread(pid_t tid, void *arg)
{
	const struct threads *threads = arg;
	char file[32];

	snprintf(file, sizeof(file), "task/%d/status", (int)tid);
	if (tid != threads->pid)
		add_status(threads, file);
}

void khprof_status_add_memory(pid_t pid, struct khprof_process_status *status, bool all_threads)
{
	struct threads threads = { pid, status };

	add_status(&threads, "status");
	/* The process's status file shows no memory once its first thread has exited. */
	if (status->live_tasks && (all_threads || !status->virtual_bytes))
		khprof_procfs_each_thread(pid, add_thread, &threads);
}

bool khprof_status_add_io(pid_t pid, struct khprof_process_status *status)
{
	return khprof_io_usage_read(pid, "io", &status->usage);
}

struct khprof_delay khprof_process_delay(pid_t pid)
{
	struct khprof_delay delay = { 0 };
	char text[TEXT_SIZE], *rest;

	if (khprof_procfs_read(pid, "schedstat", text, sizeof(text))) {
		delay.cpu_ns = strtoull(text, &rest, 10);
		delay.ns = strtoull(rest, &rest, 10);
		delay.timeslices = strtoull(rest, NULL, 10);
	}
	return delay;
}

bool khprof_process_marker(pid_t pid, struct khprof_run_marker *marker)
{
	char text[TEXT_SIZE];

	return khprof_procfs_read(pid, "limits", text, sizeof(text)) &&
	       khprof_run_marker_decode(number_in(text, "Max file locks"), marker);
}

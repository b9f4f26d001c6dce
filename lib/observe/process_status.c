// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/collect.h"
#include "observe/process_status.h"

/* Room for a status file with the CPU masks of a large machine. */
#define TEXT_SIZE 8192
#define PF_FORKNOEXEC 0x40

/* The fields of a stat file, as proc(5) numbers them. */
enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS,
	STAT_CHILDREN_MINOR_FAULTS,
	STAT_MAJOR_FAULTS,
	STAT_CHILDREN_MAJOR_FAULTS,
	STAT_USER_TICKS,
	STAT_SYSTEM_TICKS,
	STAT_CHILDREN_USER_TICKS,
	STAT_CHILDREN_SYSTEM_TICKS,
	STAT_THREADS = 20,
	STAT_IGNORED_SIGNALS = 33,
	STAT_FIELDS
};

static bool read_file(pid_t pid, const char *file, char text[TEXT_SIZE])
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, file);
	return khprof_read_text(path, text, TEXT_SIZE) > 0;
}

static uint64_t cpu_ns(pid_t pid, const uint64_t *field)
{
	const uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
	uint64_t own_ns = KHPROF_UNKNOWN;
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		own_ns = khprof_clock_ns(clock);
	if (own_ns == KHPROF_UNKNOWN)
		own_ns = (field[STAT_USER_TICKS] + field[STAT_SYSTEM_TICKS]) * tick_ns;
	return own_ns +
	       (field[STAT_CHILDREN_USER_TICKS] + field[STAT_CHILDREN_SYSTEM_TICKS]) * tick_ns;
}

bool khprof_status_read(pid_t pid, struct khprof_process_status *status)
{
	char text[TEXT_SIZE], *rest = read_file(pid, "stat", text) ? strrchr(text, ')') : NULL;
	uint64_t field[STAT_FIELDS];
	bool zombie;
	int i;

	if (!rest || strlen(rest) < strlen(") Z "))
		return false;
	zombie = rest[2] == 'Z';
	rest += strlen(") Z");
	for (i = STAT_PARENT; i < STAT_FIELDS; i++)
		field[i] = strtoull(rest, &rest, 10);
	/* It is being reaped. */
	if (!field[STAT_THREADS])
		return false;
	*status = (struct khprof_process_status){
		.parent = (pid_t)field[STAT_PARENT],
		.live_tasks = field[STAT_THREADS] - zombie,
		.has_executed = !(field[STAT_FLAGS] & PF_FORKNOEXEC),
		.ignores_children = field[STAT_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1,
		.children_faults = field[STAT_CHILDREN_MINOR_FAULTS],
		.usage.cpu_ns = cpu_ns(pid, field),
		.usage.minor_faults = field[STAT_MINOR_FAULTS] + field[STAT_CHILDREN_MINOR_FAULTS],
		.usage.major_faults = field[STAT_MAJOR_FAULTS] + field[STAT_CHILDREN_MAJOR_FAULTS],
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

	if (!read_file(threads->pid, file, text))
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

static void add_thread(const char *name, void *arg)
{
	const struct threads *threads = arg;
	char file[32];

	if (*name != '.' && strtol(name, NULL, 10) != threads->pid &&
	    snprintf(file, sizeof(file), "task/%s/status", name) < (int)sizeof(file))
		add_status(threads, file);
}

void khprof_status_add_memory(pid_t pid, struct khprof_process_status *status, bool all_threads)
{
	struct threads threads = { pid, status };
	char path[32];

	add_status(&threads, "status");
	/* That file shows no memory once the process's first thread has exited. */
	if (status->live_tasks && (all_threads || !status->virtual_bytes)) {
		snprintf(path, sizeof(path), "/proc/%d/task", (int)pid);
		khprof_each_entry(path, add_thread, &threads);
	}
}

bool khprof_status_add_io(pid_t pid, struct khprof_process_status *status)
{
	struct khprof_kernel *usage = &status->usage;
	char text[TEXT_SIZE];

	if (!read_file(pid, "io", text))
		return false;
	usage->read_chars = number_in(text, "rchar");
	usage->write_chars = number_in(text, "wchar");
	usage->read_syscalls = number_in(text, "syscr");
	usage->write_syscalls = number_in(text, "syscw");
	usage->read_bytes = number_in(text, "read_bytes");
	usage->write_bytes = number_in(text, "write_bytes");
	usage->cancelled_write_bytes = number_in(text, "cancelled_write_bytes");
	return true;
}

struct khprof_delay khprof_process_delay(pid_t pid)
{
	struct khprof_delay delay = { 0 };
	char text[TEXT_SIZE], *rest;

	if (read_file(pid, "schedstat", text)) {
		delay.cpu_ns = strtoull(text, &rest, 10);
		delay.ns = strtoull(rest, &rest, 10);
		delay.timeslices = strtoull(rest, NULL, 10);
	}
	return delay;
}

bool khprof_process_marker(pid_t pid, struct khprof_run_marker *trail)
{
	char text[TEXT_SIZE];

	return read_file(pid, "limits", text) &&
	       khprof_run_marker_decode(number_in(text, "Max file locks"), trail);
}

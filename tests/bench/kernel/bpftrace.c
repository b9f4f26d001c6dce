// SPDX-License-Identifier: GPL-2.0
/*
 * A bpftrace program that keeps khprof's numbers for one task, but not by stage.
 * It reads the faults and the I/O from the task at each switch, which is cheapest.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel.h"

static const char program[] =
	"tracepoint:sched:sched_switch {"
	"	if (args->prev_pid == $1) {"
	"		$t = args->prev_pid; $now = nsecs;"
	"		if (@since[$t]) { @cpu_ns[$t] += $now - @since[$t]; }"
	"		@since[$t] = $now;"
	"		@counts[$t] = (curtask->nvcsw + curtask->nivcsw, curtask->min_flt,"
	"			curtask->nivcsw, curtask->maj_flt, curtask->se.nr_migrations,"
	"			curtask->ioac.rchar, curtask->ioac.wchar, curtask->ioac.syscr,"
	"			curtask->ioac.syscw, curtask->ioac.read_bytes, curtask->ioac.write_bytes);"
	"	}"
	"	if (args->next_pid == $1) {"
	"		$t = args->next_pid; $now = nsecs;"
	"		if (@since[$t]) { @runqueue_ns[$t] += $now - @since[$t]; }"
	"		@since[$t] = $now;"
	"	}"
	"}"
	"tracepoint:sched:sched_wakeup /args->pid == $1/ {"
	"	$t = args->pid; $now = nsecs;"
	"	if (@since[$t]) { @sleep_ns[$t] += $now - @since[$t]; }"
	"	@since[$t] = $now; @wakeups[$t]++;"
	"}"
	"interval:s:1 /!@ready/ { @ready = 1; printf(\"ready\\n\"); }";

static pid_t tracer;
static FILE *output;
static struct events expected;

bool bpftrace_enter(const struct condition *condition)
{
	char pid[16], line[256];
	char *const arguments[] = {
		(char *)"bpftrace", (char *)"-Bnone", (char *)"-e", (char *)program, pid, NULL
	};
	posix_spawn_file_actions_t actions;
	int ends[2], error;

	if (geteuid())
		return false;
	snprintf(pid, sizeof(pid), "%d", getpid());
	must(!pipe2(ends, O_CLOEXEC), "make a pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	error = posix_spawnp(&tracer, arguments[0], &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	must_be_zero(-error, "run bpftrace");
	close(ends[1]);
	output = fdopen(ends[0], "r");
	must(output, "read from bpftrace");
	while (fgets(line, sizeof(line), output)) {
		if (!strcmp(line, "ready\n"))
			return true;
	}
	errx(EXIT_FAILURE, "bpftrace did not attach its probes");
}

void bpftrace_expect(const struct workload *workload)
{
	expected.switches += workload->each.switches * BATCH;
	expected.minor_faults += workload->each.minor_faults * BATCH;
}

/* The number that follows @mark in a line that starts with @name, or else @otherwise. */
static uint64_t figure(const char *line, const char *name, char mark, uint64_t otherwise)
{
	const char *found = strchr(line, mark);

	return found && !strncmp(line, name, strlen(name)) ? strtoull(found + 1, NULL, 10) :
							     otherwise;
}

/* bpftrace prints its maps as it ends. They also count the batches that warmed up. */
void bpftrace_leave(void)
{
	struct events seen = { 0 };
	char line[512];
	int status;

	must(!kill(tracer, SIGINT), "stop bpftrace");
	while (fgets(line, sizeof(line), output)) {
		seen.switches = figure(line, "@wakeups[", ':', seen.switches);
		seen.minor_faults = figure(line, "@counts[", ',', seen.minor_faults);
	}
	fclose(output);
	must(waitpid(tracer, &status, 0) == tracer, "wait for bpftrace");
	if (status || seen.switches < expected.switches ||
	    seen.minor_faults < expected.minor_faults)
		errx(EXIT_FAILURE,
		     "bpftrace counted only %" PRIu64 " wake-ups and %" PRIu64 " faults",
		     seen.switches, seen.minor_faults);
}

// SPDX-License-Identifier: MIT
/* khprof-dump attach: makes a run of a process that is running already, and reports on it. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/waiting.h"
#include "capture/options.h"
#include "cmd/cli.h"
#include "cmd/overwrite.h"
#include "cmd/record/child.h"
#include "cmd/shared_options.h"
#include "formats/output.h"
#include "input/input.h"

#define DEFAULT_EVENTS 2048

struct request {
	struct khprof_options options;
	struct profile_options profiles;
	const struct format *format;
	struct selection selection;
	const char *output; /* or NULL */
	uint64_t duration_ns; /* or 0 */
	pid_t pid;
};

enum {
	OPTION_FORMAT = OPTION_FIRST_OWN,
	OPTION_DURATION
};

static const struct option options[] = {
	{ "duration", required_argument, NULL, OPTION_DURATION },
	RUN_OPTIONS,
	PROFILE_OPTIONS,
	{ "format", required_argument, NULL, OPTION_FORMAT },
	VIEW_OPTION,
	{ "output", required_argument, NULL, 'o' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static struct request parse_request(int argc, char **argv)
{
	struct request request = {
		.options.size = sizeof(request.options),
		.options.detail = KHPROF_DETAIL_BASIC,
		.options.max_events = DEFAULT_EVENTS,
		.profiles = profile_defaults(),
		.format = format_named("text"),
	};
	int option;

	while ((option = next_option(argc, argv, ":ho:", options)) != -1) {
		if (option == OPTION_DURATION)
			request.duration_ns = parse_time("--duration", optarg);
		else if (option == OPTION_FORMAT)
			request.format = format_named(optarg);
		else if (!run_options_take(&request.options, option) &&
			 !reveal_take(&request.options, &request.profiles, option) &&
			 !profile_options_take(&request.profiles, option) &&
			 !selection_take(&request.selection, option))
			request.output = optarg;
	}
	if (request.profiles.kinds & PROFILE_HEAP)
		usage_error("a heap profile must begin with the program: use 'khprof-dump record'");
	profile_options_check(&request.profiles);
	profile_prepare_run(&request.profiles, &request.options);
	if (optind == argc)
		usage_error("no process to attach to: give its pid");
	if (argc - optind > 1)
		usage_error("attach takes one pid, but '%s' is a second", argv[optind + 1]);
	request.pid = (pid_t)parse_positive("a pid", argv[optind], INT_MAX);
	format_check_selection(request.format, &request.selection);
	selection_check_profiles(&request.selection, request.profiles.kinds);
	return request;
}

static void explain_attach_error(int err, pid_t pid)
{
	if (err == -EPERM) {
		complain("attaching to a process needs CAP_PERFMON");
		complain("use sudo, or start the program with 'khprof-dump record -- COMMAND'");
	} else if (err == -ESRCH) {
		complain("no process %d, or it has exited or is a kernel thread", pid);
		complain("give the pid as 'ps' shows it here, in this pid namespace");
	} else if (err == -EBUSY) {
		complain("process %d is in a run already", pid);
		complain(
			"find it with 'khprof-dump list', and read it with 'khprof-dump show --run ID'");
	} else if (err == -EMFILE || err == -EDQUOT) {
		complain("your runs have reached the module's limit %s",
			 err == -EMFILE ? "max_runs" : "max_memory_mb");
		complain("end one, or raise the limit in /sys/module/khprof/parameters");
	} else if (err == -ENODEV || err == -EACCES) {
		explain_open_error(err, 0);
	} else {
		complain("cannot attach to process %d: %s", pid, strerror(-err));
	}
}

/*
 * Returns a descriptor that is readable once the process has exited, or complains and returns -1.
 */
static int open_process(pid_t pid)
{
	const int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	/* Given a thread's id, some kernels answer EINVAL and others ENOENT. */
	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		complain("%d is a thread: give its process, the Tgid in /proc/%d/status", pid, pid);
	else if (fd < 0 && errno == ESRCH)
		explain_attach_error(-ESRCH, pid);
	else if (fd < 0)
		complain("cannot wait for process %d: %s", pid, strerror(errno));
	return fd;
}

static void wait_for_end(const struct request *request, struct profiler *profiler, int stop_fd,
			 int process_fd)
{
	const uint64_t deadline_ns = request->duration_ns ? monotonic_ns() + request->duration_ns :
							    NEVER;
	struct pollfd fds[] = { { stop_fd, POLLIN },
				{ process_fd, POLLIN },
				{ profiler ? profiler_fd(profiler) : -1, POLLIN } };

	while (poll_until(fds, ARRAY_SIZE(fds), deadline_ns) && !fds[0].revents &&
	       !fds[1].revents && monotonic_ns() < deadline_ns)
		profiler_poll(profiler);
}

static struct record *capture(const struct request *request, int stop_fd, int process_fd)
{
	struct profiler *profiler = NULL;
	struct khprof_observer *observer;
	struct record *record = NULL;
	int err = khprof_observer_attach(request->pid, &request->options, &observer);

	if (err) {
		explain_attach_error(err, request->pid);
		return NULL;
	}
	if (request->profiles.kinds) {
		profiler = profiler_new(&request->profiles, observer);
		profiler_start(profiler, request->pid, true);
	}
	if (isatty(STDERR_FILENO))
		complain("attached to process %d; press Ctrl-C to let go", request->pid);
	wait_for_end(request, profiler, stop_fd, process_fd);
	err = khprof_observer_detach(observer);
	if (err)
		complain("cannot let go of process %d: %s", request->pid, strerror(-err));
	else
		record = input_from_observer(observer);
	if (record && profiler)
		profiler_collect(profiler, record);
	profiler_free(profiler);
	khprof_observer_close(observer);
	return record;
}

static bool deliver(const struct request *request, const struct record *record)
{
	const struct format *json = format_named("json");
	const bool saved = !request->output || output_record(request->output, record);

	/*
	 * Printing can wait for a reader for ever, so let signals end it. The record is saved by
	 * now.
	 */
	signals_release();
	/*
	 * With "-o -" the record has taken standard output, so the report goes to standard error.
	 */
	if (request->output && !strcmp(request->output, "-"))
		return (request->format == json ||
			output_selection(NULL, request->format, record, &request->selection)) &&
		       saved;
	if (output_selection("-", request->format, record, &request->selection))
		return saved;
	if (!request->output && errno != EPIPE)
		output_keep(record);
	return false;
}

static int run(int argc, char **argv)
{
	const struct request request = parse_request(argc, argv);
	struct record *record;
	int stop_fd, process_fd;
	bool ok;

	if (request.output &&
	    (!output_spares_process(request.output, request.pid) || !output_check(request.output)))
		return EXIT_TROUBLE;
	stop_fd = stop_signals_catch();
	process_fd = stop_fd < 0 ? -1 : open_process(request.pid);
	if (process_fd < 0)
		return EXIT_TROUBLE;
	record = capture(&request, stop_fd, process_fd);
	ok = record && deliver(&request, record);
	record_free(record);
	return ok ? EXIT_SUCCESS : EXIT_TROUBLE;
}

const struct command attach_command = {
	.name = "attach",
	.summary = "count a process that is running already",
	.failure_status = EXIT_TROUBLE,
	.run = run,
};

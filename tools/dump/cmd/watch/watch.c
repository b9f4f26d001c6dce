// SPDX-License-Identifier: MIT
/*
 * khprof-dump watch: its options and its main loop. The follower reads the runs, and
 * queues their snapshots in the spool, whose thread hands them to a sink. The pusher (push/) sends
 * their profiles to Pyroscope. A tick is the end of one of watch's intervals.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/cli.h"
#include "cmd/watch/follower.h"
#include "input/input.h"
#include "base/waiting.h"

#define DEFAULT_KEEP 1000
#define LINES_INTERVAL_NS SECOND_NS
#define PROMETHEUS_INTERVAL_NS (15 * SECOND_NS)
#define TIDY_INTERVAL_NS (60 * SECOND_NS)
#define RECONNECT_NS (SECOND_NS / 4)

/* An option that was not given is 0 or NULL, except in @push, which starts with its defaults. */
struct request {
	const char *directory;
	const char *output;
	bool prometheus;
	bool lines;
	uint64_t id;
	uint64_t interval_ns;
	uint64_t count;
	uint64_t every_ns;
	uint64_t keep;
	uint64_t max_age_ns;
	struct push_options push;
};

struct watch {
	struct request request;
	struct follower follower;
	int stop_fd;
	bool reader_left; /* standard output was closed at the other end */
	int trouble; /* why there is no subscription, as last reported */
	uint64_t ticks;
	uint64_t tick_ns; /* when the next tick is due */
	uint64_t reconnect_ns; /* when to try the module again */
};

enum {
	OPTION_COUNT = UCHAR_MAX + 1,
	OPTION_DIR,
	OPTION_EVERY,
	OPTION_FORMAT,
	OPTION_INTERVAL,
	OPTION_KEEP,
	OPTION_MAX_AGE,
	OPTION_RUN
};

static const struct option options[] = {
	{ "count", required_argument, NULL, OPTION_COUNT },
	{ "dir", required_argument, NULL, OPTION_DIR },
	{ "every", required_argument, NULL, OPTION_EVERY },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "interval", required_argument, NULL, OPTION_INTERVAL },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ "max-age", required_argument, NULL, OPTION_MAX_AGE },
	{ "output", required_argument, NULL, 'o' },
	{ "run", required_argument, NULL, OPTION_RUN },
	PUSH_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static bool only_pushes(const struct request *request)
{
	return !request->directory && !request->prometheus && !request->lines;
}

static void check_request(const struct request *request)
{
	if (!request->directory && (request->every_ns || request->keep || request->max_age_ns))
		usage_error("--every, --keep and --max-age need --dir");
	if (request->directory && (request->interval_ns || request->count))
		usage_error("--interval and --count do not go with --dir; it has --every");
	if (request->directory && (request->prometheus || request->output))
		usage_error("--dir takes JSON records; run a second watch for prometheus");
	if (request->prometheus && (!request->output || !strcmp(request->output, "-")))
		usage_error("--format prometheus needs a file: -o FILE");
	if (!request->prometheus && request->output)
		usage_error("-o is for --format prometheus; redirect the lines, or use --dir");
	push_options_check(&request->push);
	if (only_pushes(request) && (request->interval_ns || request->count))
		usage_error(
			"--interval and --count need --format here; a push has --push-interval");
}

static void set_format(struct request *request, const char *format)
{
	if (strcmp(format, "json") && strcmp(format, "prometheus"))
		usage_error("watch has no format '%s': use json or prometheus", format);
	request->lines = !strcmp(format, "json");
	request->prometheus = !request->lines;
}

static struct request parse_request(int argc, char **argv)
{
	struct request request = { .push = push_defaults() };
	int option;

	while ((option = next_option(argc, argv, ":ho:", options)) != -1) {
		if (option == OPTION_COUNT)
			request.count = parse_positive("--count", optarg, UINT32_MAX);
		else if (option == OPTION_DIR)
			request.directory = optarg;
		else if (option == OPTION_EVERY)
			request.every_ns = parse_time("--every", optarg);
		else if (option == OPTION_FORMAT)
			set_format(&request, optarg);
		else if (option == OPTION_INTERVAL)
			request.interval_ns = parse_time("--interval", optarg);
		else if (option == OPTION_KEEP)
			request.keep = parse_positive("--keep", optarg, UINT32_MAX);
		else if (option == OPTION_MAX_AGE)
			request.max_age_ns = parse_time("--max-age", optarg);
		else if (option == OPTION_RUN)
			request.id = parse_run_id(optarg);
		else if (!push_option_take(&request.push, option))
			request.output = optarg;
	}
	if (optind < argc)
		usage_error("unexpected argument '%s'; to follow one run, use --run ID",
			    argv[optind]);
	request.lines = !request.directory && !request.prometheus &&
			(request.lines || !request.push.url);
	check_request(&request);
	if (request.directory || only_pushes(&request))
		request.interval_ns = TIDY_INTERVAL_NS;
	else if (!request.interval_ns)
		request.interval_ns = request.prometheus ? PROMETHEUS_INTERVAL_NS :
							   LINES_INTERVAL_NS;
	return request;
}

static struct sink *open_sink(const struct request *request)
{
	if (request->directory)
		return sink_directory(request->directory, request->every_ns,
				      request->keep ? request->keep : DEFAULT_KEEP,
				      request->max_age_ns);
	if (request->prometheus)
		return sink_prometheus(request->output);
	return request->lines ? sink_lines() : sink_nothing();
}

/* Each live run that is pushed takes descriptors. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Look for the device first, since each request for a missing netlink family runs modprobe. */
static int connect_module(struct watch *watch, bool with_past)
{
	if (faccessat(AT_FDCWD, "/dev/khprof", R_OK | W_OK, AT_EACCESS))
		return errno == ENOENT ? -ENODEV : -errno;
	return follower_connect(&watch->follower, with_past);
}

static void explain(int err)
{
	if (err == -EACCES)
		explain_open_error(err, 0);
	else
		netlink_complain(err);
}

static void note_connection(struct watch *watch, int err)
{
	if (err == watch->trouble)
		return;
	watch->trouble = err;
	if (!err)
		complain("the khprof module is there; watching");
	else if (err == -ENODEV)
		complain(
			"the khprof module is not loaded; waiting for it, and meanwhile watching your runs in userspace mode");
	else
		explain(err);
}

/* Makes the first connection. Runs in userspace mode need none. */
static bool begin(struct watch *watch, bool with_past)
{
	const struct request *request = &watch->request;
	const int err = connect_module(watch, with_past || request->id);
	const uint64_t now = monotonic_ns();

	follower_poll(&watch->follower, with_past || request->id);
	if (err && err != -ENODEV && !follower_knows(&watch->follower, request->id)) {
		explain(err);
		return false;
	}
	if (request->id && !follower_knows(&watch->follower, request->id)) {
		explain_open_error(-ENOENT, request->id);
		return false;
	}
	if (request->id || request->count)
		watch->trouble = err;
	note_connection(watch, err);
	/*
	 * A file is written at once, but the first line waits until there is an interval to report.
	 */
	watch->tick_ns = with_past ? now : now + request->interval_ns;
	return true;
}

static void keep_connected(struct watch *watch, uint64_t now)
{
	if (!watch->follower.subscription && now >= watch->reconnect_ns) {
		watch->reconnect_ns = now + RECONNECT_NS;
		note_connection(watch, connect_module(watch, true));
	}
}

static void tick(struct watch *watch, uint64_t now)
{
	const uint64_t interval = watch->request.interval_ns;

	watch->tick_ns += ((now - watch->tick_ns) / interval + 1) * interval;
	/*
	 * While the output is held up, skip the tick, so that the interval grows and the queue does
	 * not.
	 */
	if (spool_owes_tick(watch->follower.spool))
		return;
	follower_tick(&watch->follower, watch->request.lines || watch->request.prometheus);
	watch->ticks++;
}

static bool is_over(const struct watch *watch)
{
	return watch->follower.only_is_over ||
	       (watch->request.count && watch->ticks >= watch->request.count);
}

/* Returns false if it is time to stop. */
static bool await_news(struct watch *watch, uint64_t deadline)
{
	struct follower *follower = &watch->follower;
	struct pollfd fds[] = {
		{ follower->subscription ? netlink_fd(follower->subscription) : -1, POLLIN },
		{ watch->stop_fd, POLLIN },
		{ spool_fd(follower->spool), POLLIN },
		/* A reader that leaves is noticed even while there is nothing to print. */
		{ watch->request.lines ? STDOUT_FILENO : -1, 0 },
		{ follower->pusher ? pusher_fd(follower->pusher) : -1, POLLIN },
	};

	if (!follower->subscription)
		deadline = MIN(deadline, watch->reconnect_ns);
	poll_until(fds, ARRAY_SIZE(fds), follower->unread ? 0 : deadline);
	if (fds[0].revents || follower->unread)
		note_connection(watch, follower_read_events(follower));
	watch->reader_left = fds[3].revents && !fds[1].revents;
	return !fds[1].revents && !fds[2].revents && !fds[3].revents;
}

static void follow(struct watch *watch)
{
	struct follower *follower = &watch->follower;
	uint64_t due;

	do {
		const uint64_t now = monotonic_ns();

		keep_connected(watch, now);
		if (now >= watch->tick_ns)
			tick(watch, now);
		due = follower_work(follower);
		if (follower->pusher) {
			const uint64_t push_due = pusher_work(follower->pusher);

			due = MIN(due, push_due);
		}
	} while (!is_over(watch) && await_news(watch, MIN(due, watch->tick_ns)));

	/* A run that ended before the stop must not be left out. */
	follower_drain(follower);
	if (watch->request.prometheus)
		follower_tick(follower, true);
}

static bool start_pusher(struct watch *watch)
{
	if (!watch->request.push.url)
		return true;
	watch->follower.pusher = pusher_start(&watch->request.push);
	return watch->follower.pusher;
}

static int run(int argc, char **argv)
{
	struct watch watch = { .request = parse_request(argc, argv) };
	struct sink *sink;
	bool with_past, ok;

	/* Block the signals before starting the threads, which inherit the mask. */
	watch.stop_fd = stop_signals_catch();
	sink = watch.stop_fd < 0 ? NULL : open_sink(&watch.request);
	if (!sink)
		return EXIT_TROUBLE;
	with_past = sink->wants_past;
	watch.follower = (struct follower){
		.spool = spool_start(sink),
		.wants_timeline = watch.request.directory,
		.only_id = watch.request.id,
		.every_ns = watch.request.every_ns,
	};
	if (!watch.follower.spool)
		return EXIT_TROUBLE;
	raise_descriptor_limit();

	ok = start_pusher(&watch) && begin(&watch, with_past);
	if (ok)
		follow(&watch);
	follower_close(&watch.follower);
	/* Finish the pusher first, since the spool can wait for a reader for ever. */
	if (watch.follower.pusher)
		ok = pusher_finish(watch.follower.pusher) && ok;
	ok = spool_finish(watch.follower.spool, watch.stop_fd) && ok;
	/* The reader left while there was nothing to print, so no failed write has reported it. */
	if (ok && watch.reader_left) {
		complain("cannot write to standard output: %s", strerror(EPIPE));
		ok = false;
	}
	return ok && !watch.follower.failed ? EXIT_SUCCESS : EXIT_TROUBLE;
}

const struct command watch_command = {
	.name = "watch",
	.summary = "follow runs: as JSON Lines or files, for Prometheus or Pyroscope",
	.failure_status = EXIT_TROUBLE,
	.run = run,
};

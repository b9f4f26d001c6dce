// SPDX-License-Identifier: MIT
#include "cmd/watch/push/pusher.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include "input/from_snapshot.h"
#include "lib/base/clock.h"
#include "cmd/watch/push/outbox.h"
#include "formats/pprof/pprof.h"
#include "views/shortfall.h"
#include "input/runs.h"
#include "lib/observe/live_run.h"
#include "cmd/watch/sink.h"
#include "base/waiting.h"

/* Each profiled run takes locked memory and descriptors on every CPU. */
#define MAX_PROFILED_RUNS 32
#define QUIET_NS (60 * SECOND_NS)

struct pushed_run {
	LIST_ENTRY(pushed_run) link;
	uint64_t id;
	uint64_t realtime_ns; /* when the run began */
	struct khprof_observer *observer;
	struct profiler *profiler; /* NULL if its stages' times are pushed instead */
	uint64_t due_ns;
};

struct pusher {
	const struct push_options *options;
	struct outbox *outbox;
	int epoll; /* watches the profilers' descriptors */
	uint64_t realtime_ns; /* when the pusher began */
	LIST_HEAD(, pushed_run) runs;
	size_t profiled;
	struct baselines baselines;
	uint64_t quiet_until_ns;
	uint64_t shortfalls_quiet_until_ns;
};

struct pusher *pusher_start(const struct push_options *options)
{
	struct pusher *pusher = allocated(malloc(sizeof(*pusher)));

	*pusher = (struct pusher){
		.options = options,
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.realtime_ns = khprof_clock_ns(CLOCK_REALTIME),
	};
	if (pusher->epoll < 0) {
		complain("cannot wait for samples: %s", strerror(errno));
	} else {
		pusher->outbox = outbox_start(options);
		if (pusher->outbox)
			return pusher;
		close(pusher->epoll);
	}
	free(pusher);
	return NULL;
}

/*
 * Limits a kind of message to one a minute. What troubles one run mostly troubles all, and there
 * can be many runs in a second.
 */
static bool may_tell(uint64_t *quiet_until_ns)
{
	const uint64_t now = monotonic_ns();

	if (now < *quiet_until_ns)
		return false;
	*quiet_until_ns = now + QUIET_NS;
	return true;
}

static void tell_unprofiled(struct pusher *pusher, const struct pushed_run *run, const char *reason)
{
	if (may_tell(&pusher->quiet_until_ns))
		complain("pushing the stages' times of run %0*" PRIx64
			 ", which cannot be profiled: %s",
			 RUN_ID_DIGITS, run->id, reason);
}

/*
 * Reports what a profile lacks. The profile's comments say so too, but Pyroscope does not show
 * them.
 */
static void tell_shortfall(struct pusher *pusher, const struct pushed_run *run, const char *reason)
{
	if (may_tell(&pusher->shortfalls_quiet_until_ns))
		complain("of run %0*" PRIx64 ", %s", RUN_ID_DIGITS, run->id, reason);
}

static void stop_profiling(struct pusher *pusher, struct pushed_run *run)
{
	if (!run->profiler)
		return;
	epoll_ctl(pusher->epoll, EPOLL_CTL_DEL, profiler_fd(run->profiler), NULL);
	profiler_free(run->profiler);
	run->profiler = NULL;
	pusher->profiled--;
}

static void start_profiling(struct pusher *pusher, struct pushed_run *run, pid_t pid, bool older)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = run };

	if (!pid || pusher->profiled == MAX_PROFILED_RUNS) {
		tell_unprofiled(pusher, run,
				pid ? "too many runs are being profiled" :
				      "it is outside this pid namespace");
		return;
	}
	run->profiler = profiler_new(&pusher->options->profile, run->observer);
	pusher->profiled++;
	if (older)
		profiler_skip_past(run->profiler);
	profiler_start(run->profiler, pid, true);
	if (epoll_ctl(pusher->epoll, EPOLL_CTL_ADD, profiler_fd(run->profiler), &event)) {
		tell_unprofiled(pusher, run, strerror(errno));
		stop_profiling(pusher, run);
	}
}

static bool succeeded(uint64_t id, int err)
{
	/* The follower tells of a run that has been forgotten. */
	if (err && err != -ENOENT && err != -ENODEV)
		complain("cannot read run %0*" PRIx64 " to push it: %s", RUN_ID_DIGITS, id,
			 strerror(-err));
	return !err;
}

static void forget(struct pusher *pusher, struct pushed_run *run)
{
	stop_profiling(pusher, run);
	khprof_observer_close(run->observer);
	LIST_REMOVE(run, link);
	free(run);
}

void pusher_follow(struct pusher *pusher, const struct netlink_row *row, bool chosen)
{
	const bool ended = row->flags & KHPROF_REPORT_ENDED;
	const bool older = row->realtime_ns < pusher->realtime_ns;
	struct khprof_observer *observer;
	struct khprof_snapshot *snapshot;
	struct pushed_run *run;

	if ((ended && older && !chosen) || !succeeded(row->id, runs_open(row->id, &observer)))
		return;
	khprof_observer_skip_rings(observer);
	run = allocated(malloc(sizeof(*run)));
	*run = (struct pushed_run){
		.id = row->id,
		.realtime_ns = row->realtime_ns,
		.observer = observer,
		.due_ns = monotonic_ns() + pusher->options->interval_ns,
	};
	LIST_INSERT_HEAD(&pusher->runs, run, link);
	/* The run may have ended since @row was made, and then its region is not mapped. */
	if (pusher->options->profile.kinds && !ended && khprof_observer_is_mapped(observer))
		start_profiling(pusher, run, (pid_t)row->pid, older);
	/*
	 * Take the baseline after starting the profiler, so that figures and profiles begin
	 * together.
	 */
	if (!older || ended)
		return;
	if (!succeeded(row->id, khprof_observer_snapshot(observer, &snapshot))) {
		forget(pusher, run);
		return;
	}
	if (snapshot_ended(snapshot) && !chosen)
		forget(pusher, run);
	baseline_set(&pusher->baselines, snapshot);
}

static bool has_weight(const struct record *record, enum view_kind kind)
{
	struct view *view = view_exists(record, kind) ? view_new(record, kind, UNNAMED_BY_ADDRESS) :
							NULL;
	bool weighty = view && view->total;

	/* With wall time off, stages have only their calls. */
	for (size_t i = 0; kind == VIEW_STAGES && i < record->stages.count; i++)
		weighty = weighty || or_zero(record->stages.row[i].calls);
	if (view)
		view_free(view);
	return weighty;
}

static void push_view(struct pusher *pusher, const struct pushed_run *run,
		      const struct record *record, enum view_kind kind)
{
	struct upload upload = { .from_ns = run->realtime_ns + or_zero(record->interval_start_ns) };
	FILE *out;

	if (!has_weight(record, kind))
		return;
	upload.until_ns = upload.from_ns + or_zero(record->wall_ns);
	upload.name = series_name(&pusher->options->series, record_identity(record, "program"));
	out = allocated(open_memstream(&upload.pprof, &upload.size));
	pprof_write(out, record, kind);
	if (ferror(out) || fclose(out))
		out_of_memory();
	outbox_add(pusher->outbox, upload);
}

static void collect(struct pusher *pusher, struct pushed_run *run, struct record *record)
{
	const size_t gaps = record->gaps.count;

	profiler_collect(run->profiler, record);
	for (size_t i = gaps; i < record->gaps.count; i++) {
		if (strstr(record->gaps.row[i].what, SHORTFALL_SUFFIX))
			tell_shortfall(pusher, run, record->gaps.row[i].reason);
	}
	if (was_taken(&record->profiles.cpu.extent) || was_taken(&record->profiles.offcpu.extent))
		return;
	if (record->gaps.count > gaps)
		tell_unprofiled(pusher, run, record->gaps.row[gaps].reason);
	stop_profiling(pusher, run);
}

static void flush(struct pusher *pusher, struct pushed_run *run)
{
	struct khprof_snapshot *snapshot, *interval;
	struct record *record;

	run->due_ns = monotonic_ns() + pusher->options->interval_ns;
	if (!succeeded(run->id, khprof_observer_snapshot(run->observer, &snapshot))) {
		/* Otherwise the waiting samples would make the run due again at once. */
		stop_profiling(pusher, run);
		return;
	}
	interval = baseline_subtract(&pusher->baselines, snapshot);
	record = record_from_snapshot(interval ?: snapshot);
	if (run->profiler)
		collect(pusher, run, record);
	series_mend_keys(record);
	if (or_zero(record->experiment_ns)) {
		/* Its pauses would pass for the program's own waits. */
	} else if (run->profiler) {
		push_view(pusher, run, record, VIEW_CPU);
		push_view(pusher, run, record, VIEW_OFFCPU);
	} else {
		push_view(pusher, run, record, VIEW_STAGES);
	}
	record_free(record);
	khprof_snapshot_free(interval);
	/* An ended run keeps no baseline, so another flush would push all of it again. */
	if (snapshot_ended(snapshot)) {
		stop_profiling(pusher, run);
		khprof_observer_close(run->observer);
		run->observer = NULL;
		run->due_ns = NEVER;
	}
	baseline_set(&pusher->baselines, snapshot);
}

static void let_go(struct pusher *pusher, struct pushed_run *run)
{
	if (run->observer)
		flush(pusher, run);
	forget(pusher, run);
}

void pusher_let_go(struct pusher *pusher, uint64_t id)
{
	struct pushed_run *run = LIST_FIRST(&pusher->runs);

	while (run && run->id != id)
		run = LIST_NEXT(run, link);
	if (run)
		let_go(pusher, run);
}

int pusher_fd(const struct pusher *pusher)
{
	return pusher->epoll;
}

static void poll_profilers(struct pusher *pusher)
{
	struct epoll_event events[MAX_PROFILED_RUNS];
	const int ready = epoll_wait(pusher->epoll, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < ready; i++) {
		const struct pushed_run *run = events[i].data.ptr;

		profiler_poll(run->profiler);
	}
}

static bool is_due(const struct pusher *pusher, const struct pushed_run *run, uint64_t now)
{
	return now >= run->due_ns ||
	       (run->profiler && profiler_pending(run->profiler) >= pusher->options->sample_limit);
}

uint64_t pusher_work(struct pusher *pusher)
{
	const uint64_t now = monotonic_ns();
	uint64_t next = NEVER;

	poll_profilers(pusher);
	for (struct pushed_run *run = LIST_FIRST(&pusher->runs); run; run = LIST_NEXT(run, link)) {
		if (is_due(pusher, run, now)) {
			flush(pusher, run);
			/*
			 * Naming frames takes time, in which the other runs' rings of samples fill.
			 */
			poll_profilers(pusher);
		}
		next = MIN(next, run->due_ns);
	}
	return next;
}

bool pusher_finish(struct pusher *pusher)
{
	bool complete;

	for (struct pushed_run *run = LIST_FIRST(&pusher->runs), *next; run; run = next) {
		next = LIST_NEXT(run, link);
		let_go(pusher, run);
	}
	baselines_trim(&pusher->baselines, NULL);
	complete = outbox_finish(pusher->outbox);
	close(pusher->epoll);
	free(pusher);
	return complete;
}

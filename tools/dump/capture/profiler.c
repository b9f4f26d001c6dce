// SPDX-License-Identifier: MIT
#include "capture/profiler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/errors.h"
#include "lib/base/clock.h"
#include "capture/pace.h"
#include "capture/source.h"
#include "findings/findings.h"
#include "views/shortfall.h"

#define MAX_SOURCES 4

struct profiler {
	struct profile_context context;
	int timer;
	uint64_t period_ns;
	int timer_error; /* the errno if there is no timer, and so no sources */
	int wakeups; /* an epoll of the timer, and of the rings that cannot wait for it */
	LIST(struct source *) sources;
	struct source *room[MAX_SOURCES];
};

#define for_each_source(item, profiler)                            \
	for (struct source *const *item = (profiler)->sources.row; \
	     (item) < (profiler)->sources.row + (profiler)->sources.count; (item)++)

void profile_prepare_run(const struct profile_options *options, struct khprof_options *run)
{
	if (options->kinds & PROFILES_WITH_PERF)
		run->flags |= KHPROF_STAGE_LOG | KHPROF_OBSERVE_MONOTONIC;
	if (options->kinds & PROFILE_LOCKS)
		run->flags |= KHPROF_OBSERVE_FUTEXES;
	if (options->kinds & PROFILE_SYSCALLS)
		run->flags |= KHPROF_OBSERVE_SYSCALLS;
}

static void add_source(struct profiler *profiler, struct source *source)
{
	profiler->sources.row[profiler->sources.count++] = source;
}

static bool set_period(struct profiler *profiler, uint64_t period_ns)
{
	const struct itimerspec period = { { 0, (long)period_ns }, { 0, (long)period_ns } };

	if (period_ns != profiler->period_ns && timerfd_settime(profiler->timer, 0, &period, NULL))
		return false;
	profiler->period_ns = period_ns;
	return true;
}

static bool start_timer(struct profiler *profiler)
{
	struct epoll_event readable = { .events = EPOLLIN };

	profiler->wakeups = epoll_create1(EPOLL_CLOEXEC);
	profiler->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	return profiler->wakeups >= 0 && profiler->timer >= 0 &&
	       set_period(profiler, SHORTEST_POLL_NS) &&
	       !epoll_ctl(profiler->wakeups, EPOLL_CTL_ADD, profiler->timer, &readable);
}

struct profiler *profiler_new(const struct profile_options *options,
			      struct khprof_observer *observer)
{
	struct profiler *profiler = allocated(calloc(1, sizeof(*profiler)));
	struct profile_context *context = &profiler->context;
	struct source *locks = NULL;

	context->options = *options;
	context->observer = observer;
	context->stacks = stack_table_new(options->max_stacks);
	stack_table_reveal(context->stacks, options->reveal);
	profiler->sources.row = profiler->room;
	if (!start_timer(profiler)) {
		profiler->timer_error = errno;
		return profiler;
	}
	if (options->kinds & PROFILE_LOCKS)
		locks = lock_source(context);
	/*
	 * The sampler comes first, so that the lock source has the waits' stacks when it is polled.
	 */
	if (options->kinds & PROFILES_WITH_PERF)
		add_source(profiler, sampler_source(context, profiler->wakeups, locks));
	if (locks)
		add_source(profiler, locks);
	if (options->kinds & PROFILE_SYSCALLS)
		add_source(profiler, syscall_source(context));
	if (options->kinds & PROFILE_HEAP)
		add_source(profiler, heap_source(context));
	return profiler;
}

void profiler_enter(struct profiler *profiler)
{
	for_each_source(source, profiler) {
		if ((*source)->enter)
			(*source)->enter(*source);
	}
}

/* A command's run begins only once the child has been let go. */
static bool run_has_begun(struct profile_context *context)
{
	if (!context->run_start_ns)
		context->run_start_ns = khprof_observer_start_ns(context->observer);
	return context->run_start_ns;
}

void profiler_skip_past(struct profiler *profiler)
{
	profiler->context.skips_past = true;
}

void profiler_start(struct profiler *profiler, pid_t pid, bool running)
{
	struct profile_context *context = &profiler->context;
	const struct khprof_clock clock = khprof_observer_clock(context->observer);

	if (running)
		run_has_begun(context);
	for_each_source(source, profiler) {
		if ((*source)->start)
			(*source)->start(*source, pid, running);
	}
	if (context->skips_past)
		context->since_ns = profile_time(context, khprof_now(&clock));
}

int profiler_fd(const struct profiler *profiler)
{
	return profiler->wakeups;
}

void profiler_poll(struct profiler *profiler)
{
	struct epoll_event events[16];
	uint64_t expiries, period_ns = LONGEST_POLL_NS;

	/* Every source is polled, so what woke us only has to be cleared. */
	while (read(profiler->timer, &expiries, sizeof(expiries)) < 0 && errno == EINTR)
		;
	epoll_wait(profiler->wakeups, events, ARRAY_SIZE(events), 0);
	if (!run_has_begun(&profiler->context))
		return;
	for_each_source(source, profiler) {
		if (!(*source)->poll)
			continue;
		(*source)->poll(*source);
		period_ns = MIN(period_ns, MAX((*source)->poll_ns, SHORTEST_POLL_NS));
	}
	set_period(profiler, period_ns);
}

uint64_t profiler_pending(const struct profiler *profiler)
{
	uint64_t pending = 0;

	for_each_source(source, profiler)
		pending += (*source)->pending;
	return pending;
}

void profiler_collect(struct profiler *profiler, struct record *record)
{
	struct profile_context *context = &profiler->context;
	const uint64_t end_ns = or_zero(record->interval_start_ns) + or_zero(record->wall_ns);
	uint64_t exits = 0;

	context->until_ns = end_ns > context->since_ns ? end_ns : context->since_ns;
	if (profiler->timer_error) {
		struct cause cause;

		cause_set(&cause, "none was taken, for want of a timer: %s",
			  strerror(profiler->timer_error));
		profile_add_gap(record, "profiles", cause.text, KHPROF_UNKNOWN);
	}
	profiler_poll(profiler);
	for_each_source(source, profiler)
		(*source)->collect(*source, record);
	stack_table_collect(context->stacks, record);
	for_each_source(source, profiler) {
		if ((*source)->collected)
			(*source)->collected(*source, record);
		exits += (*source)->exits;
		(*source)->exits = 0;
	}
	shortfalls_add(record, MAX(exits, or_zero(record->task_count)));
	/* The findings can now name functions. */
	record_diagnose(record);
	context->since_ns = context->until_ns;
}

void profiler_free(struct profiler *profiler)
{
	if (!profiler)
		return;
	for_each_source(source, profiler)
		(*source)->free(*source);
	stack_table_free(profiler->context.stacks);
	close(profiler->timer);
	close(profiler->wakeups);
	free(profiler);
}

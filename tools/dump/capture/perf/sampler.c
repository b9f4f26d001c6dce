// SPDX-License-Identifier: MIT
/*
 * The source of the CPU and off-CPU profiles. It merges the records of perf's rings in the order of
 * their times, hands them to the tracker, and collects the profiles and their gaps.
 */
#include "capture/source.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "capture/perf/attach.h"
#include "capture/perf/before_attach.h"
#include "capture/perf/disruptions.h"
#include "capture/pace.h"
#include "capture/perf/clock.h"
#include "capture/perf/events.h"
#include "capture/perf/access.h"
#include "capture/perf/tracker.h"
#include "input/from_snapshot.h"

/* A record can reach its ring long after its time, if the host stalls that CPU. */
#define STRAGGLER_NS SECOND_NS
/* Forgetting moves all that the stage log's index keeps, so it is not done at every poll. */
#define FORGET_STEP_NS (STRAGGLER_NS / 2)
#define RECORDS_PER_DRAIN 64
#define LONGEST_TICK_NS 10000000
#define FIRST_ROUNDS 4

struct sampler {
	struct source source;
	const struct profile_context *context;
	int wakeups;
	struct perf_clock clock;
	struct perf_events events; /* with no channels if perf was refused */
	struct cause refusal;
	struct tracker tracker;
	struct thread_scan scan;
	struct record *before_attach; /* the run before perf was attached, until it is collected */
	bool changed_rate; /* the last poll changed the tick rate */
	struct disruptions disruptions[STREAMS];
	struct perf_totals cycles; /* at the last collection */
	struct channel **due; /* for merge_rings(), with room for every channel */
	void *scratch;
	uint64_t forgotten_ns;
	struct pace pace;
	bool saw_tasks; /* this poll has had a record of STREAM_TASKS */
};

static struct sampler *sampler_of(struct source *source)
{
	return (struct sampler *)source;
}

static void listen_to(const struct sampler *sampler, const struct channel *channel, bool listen)
{
	/* Edge-triggered, since an event whose threads have exited stays readable for good. */
	struct epoll_event filling = { .events = EPOLLIN | EPOLLET };

	epoll_ctl(sampler->wakeups, listen ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
		  channel->handles.row[0].fd, &filling);
}

static void take_disruption(struct sampler *sampler, struct channel *channel,
			    const struct perf_record *record)
{
	struct disruptions *all = &sampler->disruptions[channel->stream];
	struct disruption one = {
		.kind = record->type == PERF_RECORD_THROTTLE ? DISRUPTION_THROTTLE :
							       DISRUPTION_UNTHROTTLE,
		.time_ns = profile_time(sampler->context, record->time_ns),
		.id = record->notice.id,
		.stream_id = record->notice.stream_id,
		.pid = (uint32_t)record->pid,
		.tid = (uint32_t)record->tid,
		.cpu = record->cpu,
		.lost = KHPROF_UNKNOWN,
	};

	/* The ids of other programs' tasks stay out of the record. */
	if (channel->whole_cpu && !thread_table_find(&sampler->tracker.threads, record->tid))
		one.pid = one.tid = KHPROF_UNKNOWN;
	if (record->type != PERF_RECORD_LOST) {
		disruptions_add_throttle(all, &one);
		return;
	}
	one.kind = DISRUPTION_LOST;
	one.lost = record->notice.lost;
	channel->lost += one.lost;
	channel->switched = 0;
	disruptions_add_loss(all, &one, profile_time(sampler->context, channel->last_ns));
}

static bool is_behind(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail >
	       ring->size / 4 * 3;
}

/* A thread that has two sets of events reports each switch twice in a row. */
static bool is_echo(struct channel *channel, const struct perf_record *record)
{
	const bool echo = record->type == PERF_RECORD_SWITCH && record->tid == channel->switched &&
			  record->misc == channel->switch_misc;

	channel->switched = record->type == PERF_RECORD_SWITCH ? record->tid : 0;
	channel->switch_misc = record->misc;
	return echo;
}

static void take_record(struct sampler *sampler, struct channel *channel)
{
	struct perf_record record;

	perf_ring_take(&channel->ring, sampler->scratch, &record);
	if (record.type == PERF_RECORD_MMAP2) {
		record.mapping.time_ns = record.time_ns + (uint64_t)sampler->clock.namespace_ns;
		record.mapping.clock = sampler->clock.id;
	}
	record.time_ns = perf_clock_convert(&sampler->clock, record.time_ns);
	if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_THROTTLE ||
	    record.type == PERF_RECORD_UNTHROTTLE)
		take_disruption(sampler, channel, &record);
	else if (channel->stream == STREAM_TASKS)
		tracker_take_task(&sampler->tracker, &record);
	else if (channel->stream == STREAM_CPU)
		tracker_take_cpu(&sampler->tracker, &record,
				 channel_handle(channel, record.event_id));
	else if (!is_echo(channel, &record))
		tracker_take_switch(&sampler->tracker, &record, is_behind(&channel->ring));
	sampler->source.exits += record.type == PERF_RECORD_EXIT;
	sampler->saw_tasks |= channel->stream == STREAM_TASKS;
	channel->last_ns = record.time_ns;
	perf_ring_release(&channel->ring);
}

static bool is_due(const struct sampler *sampler, struct channel *channel, uint64_t horizon_ns)
{
	return perf_ring_peek(&channel->ring, &channel->next_ns) &&
	       perf_clock_convert(&sampler->clock, channel->next_ns) <= horizon_ns;
}

/*
 * Takes the records up to @horizon_ns, which is past, in order. Whatever one of
 * them depends on (a mapping, a fork, the switch before) was in its ring before
 * that record's time, and so before the rings are looked at here.
 */
static void merge_rings(struct sampler *sampler, uint64_t horizon_ns)
{
	struct channel **due = sampler->due;
	size_t count = 0;

	for (size_t i = 0; i < sampler->events.channels.count; i++) {
		struct channel *channel = &sampler->events.channels.row[i];

		perf_ring_refresh(&channel->ring);
		if (is_due(sampler, channel, horizon_ns))
			due[count++] = channel;
	}
	for (size_t taken = 1; count; taken++) {
		size_t first = 0;

		for (size_t i = 1; i < count; i++) {
			if (due[i]->next_ns < due[first]->next_ns)
				first = i;
		}
		take_record(sampler, due[first]);
		if (!is_due(sampler, due[first], horizon_ns))
			due[first] = due[--count];
		/* The threads go on logging while a backlog is unwound. */
		if (!(taken % RECORDS_PER_DRAIN))
			khprof_stage_log_drain(sampler->tracker.log);
	}
}

/*
 * Sets the time of the next poll. A mapped file may soon be gone, so during any sleep but the
 * shortest the sampler also listens for mappings.
 */
static void keep_pace(struct sampler *sampler, uint64_t now_ns, uint64_t logged)
{
	const uint64_t poll_ns = pace_next(&sampler->pace, now_ns, logged, sampler->saw_tasks);
	const bool dozes = poll_ns > SHORTEST_POLL_NS;

	if (dozes != (sampler->source.poll_ns > SHORTEST_POLL_NS)) {
		for_each_row(channel, sampler->events.channels) {
			if (channel->stream == STREAM_TASKS)
				listen_to(sampler, channel, dozes);
		}
	}
	sampler->source.poll_ns = poll_ns;
	sampler->saw_tasks = false;
}

/* Takes the records up to now, and returns that time. */
static uint64_t catch_up(struct sampler *sampler, uint64_t *logged)
{
	const struct profile_context *context = sampler->context;
	uint64_t horizon_ns = perf_clock_now(&sampler->clock);

	/* A collection is under way, and what came after its end is the next one's. */
	if (context->until_ns > context->since_ns)
		horizon_ns = MIN(horizon_ns, context->run_start_ns + context->until_ns);
	*logged = khprof_stage_log_drain(sampler->tracker.log);
	merge_rings(sampler, horizon_ns);
	return horizon_ns;
}

static void scan_threads(struct sampler *sampler)
{
	uint64_t logged;

	thread_scan_list(&sampler->scan, sampler->context->observer);
	catch_up(sampler, &logged);
	thread_scan_follow(&sampler->scan, &sampler->tracker, &sampler->events, &sampler->clock);
}

static void attach(struct sampler *sampler)
{
	struct khprof_snapshot *snapshot;

	sampler->tracker.ticks_from_ns = NEVER;
	thread_scan_follow(&sampler->scan, &sampler->tracker, &sampler->events, &sampler->clock);
	for (int round = 1; round < FIRST_ROUNDS && sampler->tracker.in_doubt; round++)
		scan_threads(sampler);
	sampler->tracker.ticks_from_ns = perf_clock_now(&sampler->clock);
	if (sampler->context->skips_past ||
	    khprof_observer_snapshot(sampler->context->observer, &snapshot))
		return;
	sampler->before_attach = record_from_snapshot(snapshot);
	khprof_snapshot_free(snapshot);
}

static void sampler_start(struct source *source, pid_t pid, bool running)
{
	struct sampler *sampler = sampler_of(source);
	struct thread_scan *scan = &sampler->scan;
	const struct perf_request request = { &sampler->context->options, &sampler->tracker.rates,
					      running, sampler->clock.id };

	scan->pid = pid;
	/* A command enters the tracker's thread table at its exec. */
	if (running)
		thread_scan_list(scan, sampler->context->observer);
	else
		thread_table_get(&scan->listed, pid, pid);
	if (perf_events_open(&sampler->events, &request, &scan->listed, &sampler->refusal)) {
		sampler->due = allocated(calloc(sampler->events.channels.count, sizeof(void *)));
		for_each_row(channel, sampler->events.channels) {
			if (channel->stream != STREAM_TASKS || !sampler->events.prompt_tasks)
				listen_to(sampler, channel, true);
		}
		if (running)
			attach(sampler);
	}
	thread_table_clear(&scan->listed);
}

/* A task that is born during a change can keep the old tick rate, so each change is made twice. */
static void adjust_tick_rate(struct sampler *sampler)
{
	const unsigned int rate = tick_rates_choose(&sampler->tracker.rates, sampler->events.rate);
	const bool changes = rate != sampler->events.rate;

	if (changes || sampler->changed_rate)
		perf_events_use_rate(&sampler->events, rate);
	sampler->changed_rate = changes;
}

static void sampler_poll(struct source *source)
{
	struct sampler *sampler = sampler_of(source);
	uint64_t horizon_ns, logged;

	if (!sampler->events.channels.count)
		return;
	horizon_ns = catch_up(sampler, &logged);
	if (thread_scan_is_due(&sampler->scan, &sampler->tracker) &&
	    sampler->context->until_ns <= sampler->context->since_ns)
		scan_threads(sampler);
	adjust_tick_rate(sampler);
	if (sampler->events.prompt_tasks)
		keep_pace(sampler, horizon_ns, logged);
	if (horizon_ns > sampler->forgotten_ns + STRAGGLER_NS + FORGET_STEP_NS) {
		sampler->forgotten_ns = horizon_ns - STRAGGLER_NS;
		khprof_stage_log_forget(sampler->tracker.log, sampler->forgotten_ns);
		perf_events_revive(&sampler->events);
	}
	source->pending = sampler->tracker.cpu.samples + sampler->tracker.offcpu.samples;
}

/* The kernel tells of a loss only along with the ring's next record, and there may be none. */
static void add_last_loss(struct sampler *sampler, struct channel *channel)
{
	const uint64_t lost = channel_totals(channel).lost;
	struct disruption loss = {
		.kind = DISRUPTION_LOST,
		.time_ns = sampler->context->until_ns,
		.id = channel->handles.row[0].id,
		.stream_id = KHPROF_UNKNOWN,
		.pid = KHPROF_UNKNOWN,
		.tid = KHPROF_UNKNOWN,
		.cpu = (uint64_t)channel->cpu,
		.lost = lost - channel->lost,
	};

	if (lost <= channel->lost)
		return;
	channel->lost = lost;
	disruptions_add_loss(&sampler->disruptions[channel->stream], &loss,
			     profile_time(sampler->context, channel->last_ns));
}

/* A CPU's speed varies, so a period in cycles is worth what they took in this run. */
static uint64_t measure_period_ns(struct sampler *sampler, uint64_t period)
{
	const struct perf_totals before = sampler->cycles;
	struct perf_totals *now = &sampler->cycles;

	/* Without the kernel's cycles, the count and the time would not be of the same work. */
	if (sampler->events.cycles && !sampler->events.user_only) {
		*now = (struct perf_totals){ 0 };
		for_each_row(channel, sampler->events.channels) {
			if (channel->stream == STREAM_CPU) {
				const struct perf_totals totals = channel_totals(channel);

				now->count += totals.count;
				now->running_ns += totals.running_ns;
			}
		}
	}
	if (now->count <= before.count || now->running_ns <= before.running_ns)
		return sampler->tracker.rates.sample_ns;
	return (uint64_t)((double)period * (double)(now->running_ns - before.running_ns) /
			  (double)(now->count - before.count));
}

static void add_counted_gap(struct record *record, const char *what, const char *reason,
			    uint64_t count)
{
	if (count)
		profile_add_gap(record, what, reason, count);
}

static void collect_profile(struct sampler *sampler, struct record *record, enum stream stream,
			    struct sample_table *table, struct stack_profile *profile)
{
	sample_table_collect(table, sampler->context, record, profile);
	add_counted_gap(record, "profile-disruptions",
			"lost and throttle records after the first 4096 count in the profile's "
			"totals, but are not listed",
			disruptions_collect(&sampler->disruptions[stream], record, profile));
}

static void collect_cpu(struct sampler *sampler, struct record *record)
{
	struct stack_profile *profile = &record->profiles.cpu;

	collect_profile(sampler, record, STREAM_CPU, &sampler->tracker.cpu, profile);
	profile->event = sampler->events.cycles ? "cycles" : "cpu-clock";
	profile->period = sampler->events.per_second / sampler->context->options.frequency;
	profile->period_ns = measure_period_ns(sampler, profile->period);
	for (size_t i = 0; i < profile->samples.count; i++)
		profile->samples.row[i].weight_ns = profile->samples.row[i].count *
						    profile->period_ns;
	if (sampler->before_attach)
		before_attach_add_cpu(record, sampler->before_attach, &sampler->tracker.rates);
	if (sampler->events.user_only)
		profile_add_gap(record, "profile-cpu-kernel",
				"time in system calls and faults is left out of the CPU profile; "
				"run 'sudo sysctl kernel.perf_event_paranoid=1', or use sudo",
				KHPROF_UNKNOWN);
}

static void collect_offcpu(struct sampler *sampler, struct record *record)
{
	const struct profile_context *context = sampler->context;
	struct stack_profile *profile = &record->profiles.offcpu;

	tracker_count_waiting(&sampler->tracker, context->run_start_ns + context->until_ns);
	collect_profile(sampler, record, STREAM_SWITCHES, &sampler->tracker.offcpu, profile);
	profile->event = "context-switches";
	profile->period = 1;
	profile->period_ns = KHPROF_UNKNOWN;
	if (sampler->before_attach)
		before_attach_add_offcpu(record, sampler->before_attach);
}

/* Returns and clears the losses of a stream that has no profile to show them in. */
static uint64_t take_losses(struct sampler *sampler, enum stream stream)
{
	const uint64_t lost = sampler->disruptions[stream].lost_records;

	disruptions_clear(&sampler->disruptions[stream]);
	return lost;
}

static void collect_gaps(struct sampler *sampler, struct record *record, uint64_t malformed)
{
	const unsigned int kinds = sampler->context->options.kinds;

	if (sampler->events.user_only && kinds & (PROFILE_OFFCPU | PROFILE_LOCKS))
		profile_add_gap(record, "profile-wait-stacks",
				"waits have their stages and lengths, but no stacks; "
				"run 'sudo sysctl kernel.perf_event_paranoid=1', or use sudo",
				KHPROF_UNKNOWN);
	add_counted_gap(record, "profile-wait-stacks",
			"waits of under 1 ms came faster than they could be unwound, so they have "
			"their stages and lengths, but no stacks",
			sampler->tracker.skipped_unwinds);
	sampler->tracker.skipped_unwinds = 0;
	if (!(kinds & PROFILE_OFFCPU))
		add_counted_gap(record, "profile-wait-stacks",
				"perf lost records of switches, so some waits for locks have no "
				"stack; lower --stack-bytes",
				take_losses(sampler, STREAM_SWITCHES));
	add_counted_gap(record, "profile-mappings",
			"perf lost records of mappings, forks and exits, so some stacks may be cut "
			"short or wrongly named",
			take_losses(sampler, STREAM_TASKS));
	add_counted_gap(record, "profile-records", "records in perf's rings were malformed",
			malformed);
	if (sampler->scan.refused) {
		struct cause cause;

		perf_explain(sampler->scan.refusal, &cause);
		record_set_gap(record, "profile-threads", sampler->scan.refused,
			       "some threads could not be followed: %s", cause.text);
	}
}

static void collect_refusal(const struct sampler *sampler, struct record *record)
{
	const unsigned int kinds = sampler->context->options.kinds;

	if (kinds & PROFILE_CPU)
		profile_add_gap(record, "profile-cpu", sampler->refusal.text, KHPROF_UNKNOWN);
	if (kinds & PROFILE_OFFCPU)
		profile_add_gap(record, "profile-offcpu", sampler->refusal.text, KHPROF_UNKNOWN);
	if (kinds & PROFILE_LOCKS)
		profile_add_gap(record, "profile-wait-stacks", sampler->refusal.text,
				KHPROF_UNKNOWN);
}

static void sampler_collect(struct source *source, struct record *record)
{
	struct sampler *sampler = sampler_of(source);
	uint64_t malformed = 0;

	if (!sampler->events.channels.count) {
		collect_refusal(sampler, record);
		return;
	}
	for (size_t i = 0; i < sampler->events.channels.count; i++) {
		struct channel *channel = &sampler->events.channels.row[i];

		if (record->status != STATUS_RUNNING)
			add_last_loss(sampler, channel);
		malformed += channel->ring.malformed;
		channel->ring.malformed = 0;
	}
	if (sampler->context->options.kinds & PROFILE_CPU)
		collect_cpu(sampler, record);
	if (sampler->context->options.kinds & PROFILE_OFFCPU)
		collect_offcpu(sampler, record);
	collect_gaps(sampler, record, malformed);
	record_free(sampler->before_attach);
	sampler->before_attach = NULL;
	source->pending = 0;
}

static void sampler_free(struct source *source)
{
	struct sampler *sampler = sampler_of(source);

	perf_events_close(&sampler->events);
	tracker_clear(&sampler->tracker);
	for (enum stream stream = 0; stream < STREAMS; stream++)
		disruptions_clear(&sampler->disruptions[stream]);
	record_free(sampler->before_attach);
	stack_buffer_free(sampler->scratch);
	free(sampler->due);
	free(sampler);
}

static uint64_t kernel_tick_ns(void)
{
	struct timespec tick;

	return clock_getres(CLOCK_MONOTONIC_COARSE, &tick) ? LONGEST_TICK_NS :
							     (uint64_t)tick.tv_nsec;
}

struct source *sampler_source(const struct profile_context *context, int wakeups,
			      struct source *listener)
{
	struct sampler *sampler = allocated(calloc(1, sizeof(*sampler)));

	sampler->source = (struct source){ .start = sampler_start,
					   .poll = sampler_poll,
					   .collect = sampler_collect,
					   .free = sampler_free };
	sampler->context = context;
	sampler->wakeups = wakeups;
	sampler->clock = perf_clock_of(context->observer);
	sampler->scratch = stack_buffer_new();
	tracker_init(&sampler->tracker, context, listener);
	for (enum stream stream = 0; stream < STREAMS; stream++)
		sampler->disruptions[stream].tick_ns = kernel_tick_ns();
	return &sampler->source;
}

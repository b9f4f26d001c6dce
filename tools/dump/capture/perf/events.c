// SPDX-License-Identifier: MIT
#include "capture/perf/events.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/containers.h"
#include "lib/base/files.h"
#include "capture/perf/access.h"
#include "capture/perf/cpu_lists.h"

#define SPARE_DESCRIPTORS 256
#define TASK_RING_BYTES (256 << 10)
#define MAX_RING_BYTES (8 << 20)
#define MAX_STREAM_BYTES (128 << 20)
/* Enough halvings to bring the largest ring down to the smallest. */
#define MAX_HALVINGS 11
#define SAMPLE_OVERHEAD 1536
/* A ring holds the ticks of the finest rate for this fraction of a second. */
#define FINE_RING_PARTS 32
/* Events of whole CPUs interrupt other programs too, so all profiles together stay within this. */
#define MAX_WHOLE_CPU_HZ 1000

static uint64_t whole_cpu_hz;

static bool is_wanted(const struct profile_options *options, enum stream stream)
{
	if (stream == STREAM_CPU)
		return options->kinds & PROFILE_CPU;
	return stream == STREAM_TASKS || options->kinds & (PROFILE_OFFCPU | PROFILE_LOCKS);
}

static void add_present_cpus(struct perf_events *events)
{
	char text[CPU_LIST_ROOM], *list = cpu_list_present(text);

	for (long cpu, last; cpu_list_next(&list, &cpu, &last);) {
		for (; cpu <= last; cpu++) {
			for (enum stream stream = 0; stream < STREAMS; stream++) {
				if (is_wanted(events->request.options, stream))
					APPEND(events->channels,
					       (struct channel){ .stream = stream,
								 .cpu = (int)cpu });
			}
		}
	}
}

static struct perf_event_attr describe(const struct perf_events *events, enum stream stream)
{
	const struct perf_request *request = &events->request;
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = RING_SAMPLE_TYPE,
		.sample_id_all = 1,
		.sample_regs_user = stack_register_mask(),
		.sample_stack_user = (request->options->stack_bytes + 7) & ~7U,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING |
			       (events->old_kernel ? 0 : PERF_FORMAT_LOST),
		.inherit = 1,
		.disabled = !request->running,
		.enable_on_exec = !request->running,
		.exclude_kernel = events->user_only,
		.exclude_hv = events->user_only,
		.exclude_callchain_kernel = 1,
		.use_clockid = 1,
		.clockid = request->clock,
	};

	if (stream == STREAM_TASKS) {
		event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = 1;
		event.build_id = !events->old_kernel;
		event.watermark = event.wakeup_watermark = events->prompt_tasks;
	} else if (stream == STREAM_CPU) {
		event.type = events->cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
		event.config = events->cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_CPU_CLOCK;
	} else {
		event.context_switch = 1;
		if (!events->user_only) {
			event.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
			event.sample_period = 1;
		}
	}
	/* With no wake-up mark given, the kernel wakes the reader when a ring is half full. */
	return event;
}

static uint64_t period_of(const struct perf_events *events, unsigned int rate)
{
	const double tick_ns = (double)events->request.rates->tick_ns[rate];

	return (uint64_t)(tick_ns * ((double)events->per_second / SECOND_NS)) ?: 1;
}

static int share_ring(const struct channel *channel, const struct event_handle *handle)
{
	return ioctl(handle->fd, PERF_EVENT_IOC_SET_OUTPUT, channel->handles.row[0].fd) ? -errno :
											  0;
}

static int add_handle(struct channel *channel, struct perf_event_attr *event, pid_t tid,
		      struct event_handle handle)
{
	const int limit = getdtablesize();

	handle.fd = perf_open(event, tid, channel->cpu);
	if (handle.fd < 0)
		return handle.fd;
	/* Binaries must still be read, and the record written. */
	if (handle.fd >= limit - MIN(limit / 4, SPARE_DESCRIPTORS)) {
		close(handle.fd);
		return -EMFILE;
	}
	ioctl(handle.fd, PERF_EVENT_IOC_ID, &handle.id);
	APPEND(channel->handles, handle);
	return channel->ring.control ? share_ring(channel, &handle) : 0;
}

/* An event of a whole CPU runs on from task to task, so short tasks get their share of samples. */
static int open_on_cpu(const struct perf_events *events, struct channel *channel)
{
	struct perf_event_attr event = describe(events, STREAM_CPU);
	const size_t index = channel->handles.count;
	int err;

	event.inherit = event.disabled = event.enable_on_exec = 0;
	event.exclude_idle = !events->cycles;
	event.sample_period = period_of(events, 0);
	err = add_handle(channel, &event, -1, (struct event_handle){ 0 });
	if (!err) {
		channel->whole_handle = index;
		channel->whole_running_ns = NEVER;
	}
	return err;
}

/* An offline CPU gets no event of its own, nor does one that is isolated from interrupts. */
static int open_on_cpus(struct perf_events *events)
{
	char isolated[CPU_LIST_ROOM], tickless[CPU_LIST_ROOM];

	cpu_list_read("isolated", isolated);
	cpu_list_read("nohz_full", tickless);
	for (size_t i = 0; i < events->channels.count; i++) {
		struct channel *channel = &events->channels.row[i];
		int err;

		if (channel->stream != STREAM_CPU || cpu_list_has(isolated, channel->cpu) ||
		    cpu_list_has(tickless, channel->cpu))
			continue;
		err = open_on_cpu(events, channel);
		if (err && err != -ENODEV)
			return err;
		channel->whole_cpu = !err;
	}
	return 0;
}

static int open_on_thread(struct perf_events *events, struct channel *channel, pid_t tid)
{
	struct perf_event_attr event = describe(events, channel->stream);
	struct event_handle handle = { .origin = events->origins };
	int err = 0;

	/* If the whole CPU is sampled, the task's own cycles are only counted, to time a period. */
	if (channel->stream != STREAM_CPU || channel->whole_cpu)
		return channel->whole_cpu && !events->cycles ?
			       0 :
			       add_handle(channel, &event, tid, handle);
	for (; !err && handle.rate < events->request.rates->count; handle.rate++) {
		const bool in_use = handle.rate == events->rate;

		event.sample_period = period_of(events, handle.rate);
		event.disabled = !in_use || !events->request.running;
		event.enable_on_exec = in_use && !events->request.running;
		err = add_handle(channel, &event, tid, handle);
	}
	return err;
}

int perf_events_follow(struct perf_events *events, pid_t tid)
{
	int err = 0;

	if (tid == events->first_tid) {
		events->first_tid = 0;
		return 1;
	}
	events->origins++;
	for (size_t i = 0; !err && i < events->channels.count; i++)
		err = open_on_thread(events, &events->channels.row[i], tid);
	return err ?: (int)events->origins;
}

void perf_events_use_rate(struct perf_events *events, unsigned int rate)
{
	events->rate = rate;
	for_each_row(channel, events->channels) {
		if (channel->stream != STREAM_CPU || channel->whole_cpu)
			continue;
		for_each_row(handle, channel->handles)
			ioctl(handle->fd,
			      handle->rate == rate ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	}
}

static struct perf_totals handle_totals(const struct event_handle *handle)
{
	/* The members are in the order of the read format. */
	struct perf_totals totals = { 0 };

	return read(handle->fd, &totals, sizeof(totals)) > 0 ? totals : (struct perf_totals){ 0 };
}

void perf_events_revive(struct perf_events *events)
{
	for (size_t i = 0; i < events->channels.count; i++) {
		struct channel *channel = &events->channels.row[i];
		const size_t old = channel->whole_handle;
		uint64_t running_ns;

		if (!channel->whole_cpu)
			continue;
		running_ns = handle_totals(&channel->handles.row[old]).running_ns;
		if (running_ns != channel->whole_running_ns) {
			channel->whole_running_ns = running_ns;
		} else if (running_ns && !open_on_cpu(events, channel)) {
			/* The old event may resume, and would then double the samples. */
			ioctl(channel->handles.row[old].fd, PERF_EVENT_IOC_DISABLE, 0);
		}
	}
}

static void unmap_rings(struct perf_events *events)
{
	for (size_t i = 0; i < events->channels.count; i++) {
		struct perf_ring *ring = &events->channels.row[i].ring;

		if (ring->control)
			munmap(ring->control, (size_t)getpagesize() + ring->size);
		ring->control = NULL;
	}
}

static void close_descriptors(struct perf_events *events)
{
	for (size_t i = 0; i < events->channels.count; i++) {
		struct channel *channel = &events->channels.row[i];

		for_each_row(handle, channel->handles)
			close(handle->fd);
		free(channel->handles.row);
		*channel = (struct channel){ .stream = channel->stream, .cpu = channel->cpu };
	}
}

static int open_descriptors(struct perf_events *events, const struct thread_table *threads)
{
	int err = -ESRCH;

	for_each_row(thread, *threads) {
		err = events->whole_cpus ? open_on_cpus(events) : 0;
		events->origins = 0;
		err = err ?: perf_events_follow(events, thread->tid);
		if (err > 0) {
			events->first_tid = thread->tid;
			return 0;
		}
		close_descriptors(events);
		if (err != -ESRCH)
			break;
	}
	return err;
}

/* Asks for less until the kernel agrees, or there is nothing left to give up. */
static int negotiate(struct perf_events *events, const struct thread_table *threads)
{
	const struct profile_options *options = events->request.options;
	const uint64_t cycle_rate = is_wanted(options, STREAM_CPU) ? perf_cycle_rate() : 0;

	events->cycles = cycle_rate && cycle_rate >= options->frequency;
	events->whole_cpus = is_wanted(options, STREAM_CPU) &&
			     whole_cpu_hz + options->frequency <= MAX_WHOLE_CPU_HZ;
	for (;;) {
		bool denied;
		int err;

		events->per_second = events->cycles ? cycle_rate : SECOND_NS;
		err = open_descriptors(events, threads);
		if (!err)
			return 0;
		denied = err == -EACCES || err == -EPERM;
		if (denied && events->whole_cpus)
			events->whole_cpus = false;
		else if (denied && !events->user_only)
			events->user_only = true;
		else if (err == -EINVAL && !events->old_kernel)
			events->old_kernel = true;
		else if (events->cycles)
			events->cycles = events->old_kernel = false;
		else
			return err;
	}
}

static size_t ring_bytes(const struct perf_events *events, const struct channel *channel,
			 int halvings)
{
	const struct profile_options *options = events->request.options;
	const struct tick_rates *rates = events->request.rates;
	const enum stream stream = channel->stream;
	const size_t sample = options->stack_bytes + SAMPLE_OVERHEAD;
	const size_t cpus = events->channels.count / (1 + is_wanted(options, STREAM_CPU) +
						      is_wanted(options, STREAM_SWITCHES));
	size_t wanted = TASK_RING_BYTES, least = 4 * (size_t)getpagesize(), size;

	if (stream == STREAM_CPU || (stream == STREAM_SWITCHES && !events->user_only)) {
		/* A CPU ring holds half a second of samples, so the reader may be that late. */
		wanted = stream == STREAM_CPU ? sample * options->frequency / 2 : MAX_RING_BYTES;
		least = 2 * sample;
	}
	/* Other programs' samples take room too. */
	if (channel->whole_cpu)
		wanted *= 2;
	else if (stream == STREAM_CPU)
		wanted = MAX(wanted, sample * (SECOND_NS / rates->tick_ns[rates->count - 1]) /
					     FINE_RING_PARTS);
	/* The small rings of STREAM_TASKS are spared the first two halvings. */
	if (stream == STREAM_TASKS)
		halvings = MAX(halvings - 2, 0);
	for (size = (size_t)getpagesize();
	     size < wanted && size < MAX_RING_BYTES && 2 * size * cpus <= MAX_STREAM_BYTES;)
		size *= 2;
	for (size >>= halvings; size < least || size < (size_t)getpagesize();)
		size = size ? 2 * size : 1;
	return size;
}

static bool map_rings(struct perf_events *events, int halvings)
{
	const size_t page = (size_t)getpagesize();

	for (size_t i = 0; i < events->channels.count; i++) {
		struct channel *channel = &events->channels.row[i];
		const size_t size = ring_bytes(events, channel, halvings);
		void *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED,
				  channel->handles.row[0].fd, 0);

		if (base == MAP_FAILED) {
			unmap_rings(events);
			return false;
		}
		channel->ring = (struct perf_ring){
			.control = base,
			.data = (unsigned char *)base + page,
			.size = size,
			.registers = (size_t)__builtin_popcountll(stack_register_mask()),
		};
	}
	return true;
}

static int share_rings(const struct perf_events *events)
{
	int err = 0;

	for_each_row(channel, events->channels) {
		for (size_t i = 1; !err && i < channel->handles.count; i++)
			err = share_ring(channel, &channel->handles.row[i]);
	}
	return err;
}

static bool set_up(struct perf_events *events, const struct thread_table *threads,
		   struct cause *cause)
{
	int err = perf_is_fatal() ? -EPERM : negotiate(events, threads);

	if (events->whole_cpus)
		whole_cpu_hz += events->request.options->frequency;
	for (int halvings = 0; !err && !map_rings(events, halvings); halvings++) {
		if (halvings == MAX_HALVINGS) {
			cause_set(cause,
				  "no memory could be locked for perf's rings; raise ulimit -l "
				  "or kernel.perf_event_mlock_kb, or lower --stack-bytes");
			return false;
		}
	}
	if (!err)
		err = share_rings(events);
	if (err)
		perf_explain(err, cause);
	return !err;
}

bool perf_events_open(struct perf_events *events, const struct perf_request *request,
		      const struct thread_table *threads, struct cause *cause)
{
	*events = (struct perf_events){ .request = *request, .rate = request->rates->count - 1 };
	if (!getrlimit(RLIMIT_NOFILE, &events->descriptors))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ events->descriptors.rlim_max,
							   events->descriptors.rlim_max });
	events->prompt_tasks = !is_wanted(request->options, STREAM_SWITCHES);
	/* After an attach the limit stays raised, since other runs' events may still need it. */
	if (request->running)
		events->descriptors.rlim_max = 0;
	add_present_cpus(events);
	if (set_up(events, threads, cause))
		return true;
	perf_events_close(events);
	return false;
}

void perf_events_close(struct perf_events *events)
{
	unmap_rings(events);
	close_descriptors(events);
	free(events->channels.row);
	if (events->whole_cpus)
		whole_cpu_hz -= events->request.options->frequency;
	/* The next command of a series must get the limit that the first did. */
	if (events->descriptors.rlim_max)
		setrlimit(RLIMIT_NOFILE, &events->descriptors);
	*events = (struct perf_events){ 0 };
}

bool perf_events_try(const struct profile_options *options, bool *user_only, struct cause *cause)
{
	struct followed_thread self = { .tid = getpid(), .pid = getpid() };
	struct perf_events events;
	struct tick_rates rates;

	tick_rates_init(&rates, options->frequency, 0);
	if (!perf_events_open(&events,
			      &(struct perf_request){ options, &rates, false, CLOCK_MONOTONIC },
			      &(struct thread_table){ &self, 1 }, cause))
		return false;
	*user_only = events.user_only;
	perf_events_close(&events);
	return true;
}

static int by_id(const void *id, const void *handle)
{
	const uint64_t one = *(const uint64_t *)id,
		       other = ((const struct event_handle *)handle)->id;

	return (one > other) - (one < other);
}

const struct event_handle *channel_handle(const struct channel *channel, uint64_t id)
{
	return bsearch(&id, channel->handles.row, channel->handles.count,
		       sizeof(struct event_handle), by_id);
}

struct perf_totals channel_totals(const struct channel *channel)
{
	struct perf_totals sum = { 0 };

	for_each_row(handle, channel->handles) {
		const struct perf_totals one = handle_totals(handle);

		if (handle->origin) {
			sum.count += one.count;
			sum.running_ns += one.running_ns;
		}
		sum.lost += one.lost;
	}
	return sum;
}

// SPDX-License-Identifier: MIT
#include "perf_events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "files.h"
#include "perf_access.h"

#define TASK_RING_BYTES (256 << 10)
#define MAX_RING_BYTES (8 << 20)
#define MAX_STREAM_BYTES (128 << 20)
/* Enough halvings to bring the largest ring down to the smallest. */
#define MAX_HALVINGS 11
#define SAMPLE_OVERHEAD 512

static bool is_wanted(const struct profile_options *options, enum stream stream)
{
	if (stream == STREAM_CPU)
		return options->kinds & PROFILE_CPU;
	return stream == STREAM_TASKS || options->kinds & (PROFILE_OFFCPU | PROFILE_LOCKS);
}

static void add_channels(struct perf_events *events, const struct profile_options *options,
			 long first_cpu, long last_cpu)
{
	for (long cpu = first_cpu; cpu <= last_cpu; cpu++) {
		events->channels.row = allocated(reallocarray(events->channels.row,
							      events->channels.count + STREAMS,
							      sizeof(struct channel)));
		for (enum stream stream = 0; stream < STREAMS; stream++) {
			if (is_wanted(options, stream))
				events->channels.row[events->channels.count++] =
					(struct channel){ .stream = stream, .cpu = (int)cpu };
		}
	}
}

/* Those that are offline too: a task's events work on them once they are back. */
static void add_present_cpus(struct perf_events *events, const struct profile_options *options)
{
	char text[4096], *next = text;

	if (khprof_read_text("/sys/devices/system/cpu/present", text, sizeof(text)) <= 0) {
		add_channels(events, options, 0, sysconf(_SC_NPROCESSORS_CONF) - 1);
		return;
	}
	do {
		const long first = strtol(next, &next, 10);

		add_channels(events, options, first,
			     *next == '-' ? strtol(next + 1, &next, 10) : first);
	} while (*next++ == ',');
}

static struct perf_event_attr describe(const struct perf_events *events,
				       const struct perf_request *request, enum stream stream)
{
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
		event.sample_period = events->period;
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

		for_each_row(fd, channel->fds)
			close(*fd);
		free(channel->fds.row);
		channel->fds.row = NULL;
		channel->fds.count = 0;
	}
}

/* A thread at a time, so that what it starts meanwhile seldom inherits only some events. */
static int open_descriptors(struct perf_events *events, const struct perf_request *request)
{
	int err = -ESRCH;

	for (size_t thread = 0; thread < request->tid_count; thread++) {
		for (size_t i = 0; i < events->channels.count; i++) {
			struct channel *channel = &events->channels.row[i];
			struct perf_event_attr event = describe(events, request, channel->stream);
			const int fd = perf_open(&event, request->tids[thread], channel->cpu);

			if (fd == -ESRCH)
				break;
			if (fd < 0)
				return fd;
			if (!channel->fds.row)
				channel->fds.row =
					allocated(calloc(request->tid_count, sizeof(fd)));
			channel->fds.row[channel->fds.count++] = fd;
			if (i == events->channels.count - 1)
				err = 0;
		}
	}
	return err;
}

/* Asks for less until the kernel agrees, or there is nothing left to give up. */
static int negotiate(struct perf_events *events, const struct perf_request *request)
{
	const uint64_t frequency = request->options->frequency ?: 1;
	const uint64_t cycle_rate = is_wanted(request->options, STREAM_CPU) ? perf_cycle_rate() : 0;

	events->cycles = cycle_rate >= frequency;
	for (;;) {
		int err;

		events->period = (events->cycles ? cycle_rate : SECOND_NS) / frequency;
		err = open_descriptors(events, request);
		if (!err)
			return 0;
		close_descriptors(events);
		if ((err == -EACCES || err == -EPERM) && !events->user_only)
			events->user_only = true;
		else if (err == -EINVAL && !events->old_kernel)
			events->old_kernel = true;
		else if (events->cycles)
			events->cycles = events->old_kernel = false;
		else
			return err;
	}
}

static size_t ring_bytes(const struct perf_events *events, const struct profile_options *options,
			 enum stream stream, int halvings)
{
	const size_t sample = options->stack_bytes + SAMPLE_OVERHEAD;
	const size_t cpus = events->channels.count / (1 + is_wanted(options, STREAM_CPU) +
						      is_wanted(options, STREAM_SWITCHES));
	size_t wanted = TASK_RING_BYTES, least = 4 * (size_t)getpagesize(), size;

	if (stream == STREAM_CPU || (stream == STREAM_SWITCHES && !events->user_only)) {
		/* CPU samples can then wait half a second for the reader. */
		wanted = stream == STREAM_CPU ? sample * options->frequency / 2 : MAX_RING_BYTES;
		least = 2 * sample;
	}
	for (size = (size_t)getpagesize();
	     size < wanted && size < MAX_RING_BYTES && 2 * size * cpus <= MAX_STREAM_BYTES;)
		size *= 2;
	for (size >>= halvings; size < least || size < (size_t)getpagesize();)
		size = size ? 2 * size : 1;
	return size;
}

static bool map_rings(struct perf_events *events, const struct profile_options *options,
		      int halvings)
{
	const size_t page = (size_t)getpagesize();

	for (size_t i = 0; i < events->channels.count; i++) {
		struct channel *channel = &events->channels.row[i];
		const size_t size = ring_bytes(events, options, channel->stream, halvings);
		void *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED,
				  channel->fds.row[0], 0);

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
	for_each_row(channel, events->channels) {
		for (size_t i = 1; i < channel->fds.count; i++) {
			if (ioctl(channel->fds.row[i], PERF_EVENT_IOC_SET_OUTPUT,
				  channel->fds.row[0]))
				return -errno;
		}
	}
	return 0;
}

static bool set_up(struct perf_events *events, const struct perf_request *request,
		   struct cause *cause)
{
	int err = perf_is_fatal() ? -EPERM : negotiate(events, request);

	for (int halvings = 0; !err && !map_rings(events, request->options, halvings); halvings++) {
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
		      struct cause *cause)
{
	*events = (struct perf_events){ 0 };
	if (!getrlimit(RLIMIT_NOFILE, &events->descriptors))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ events->descriptors.rlim_max,
							   events->descriptors.rlim_max });
	events->prompt_tasks = !is_wanted(request->options, STREAM_SWITCHES);
	if (request->running)
		events->descriptors.rlim_max = 0;
	add_present_cpus(events, request->options);
	if (set_up(events, request, cause))
		return true;
	perf_events_close(events);
	return false;
}

void perf_events_close(struct perf_events *events)
{
	unmap_rings(events);
	close_descriptors(events);
	free(events->channels.row);
	/* The next command of a series must get the limit that the first did. */
	if (events->descriptors.rlim_max)
		setrlimit(RLIMIT_NOFILE, &events->descriptors);
	*events = (struct perf_events){ 0 };
}

struct perf_totals channel_totals(const struct channel *channel)
{
	struct perf_totals sum = { 0 };

	for_each_row(fd, channel->fds) {
		/* The members are in the order of the read format. */
		struct perf_totals one = { 0 };

		if (read(*fd, &one, sizeof(one)) <= 0)
			continue;
		sum.count += one.count;
		sum.running_ns += one.running_ns;
		sum.lost += one.lost;
	}
	return sum;
}

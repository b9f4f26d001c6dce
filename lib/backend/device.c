// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/device.h"
#include "base/clock.h"
#include "decode/decode.h"
#include "decode/processes.h"
#include "decode/waits.h"
#include "region/names.h"

#define FIRST_ROOM 64
#define MAX_ATTEMPTS 16

int khprof_device_call(const struct khprof_file *device, unsigned int command, void *argument)
{
	return ioctl(device->fd, command, argument) ? -errno : 0;
}

int khprof_device_rows(const struct khprof_file *device, unsigned int command, void *argument,
		       struct khprof_buffer *rows)
{
	int attempt, err = -EAGAIN;

	for (attempt = 0; attempt < MAX_ATTEMPTS && err == -EAGAIN; attempt++) {
		const uint32_t room = rows->count + rows->count / 4 + FIRST_ROOM;

		free(khprof_buffer_rows(rows));
		rows->count = room;
		rows->address = (uintptr_t)reallocarray(NULL, room, rows->stride);
		err = rows->address ? khprof_device_call(device, command, argument) : -ENOMEM;
		if (!err && rows->count > room)
			err = -EAGAIN;
	}
	return err;
}

uint32_t khprof_run_flags_for(uint32_t option_flags)
{
	return (option_flags & KHPROF_OBSERVE_SYSCALLS ? KHPROF_RUN_SYSCALLS : 0) |
	       (option_flags & KHPROF_OBSERVE_FUTEXES ? KHPROF_RUN_FUTEXES : 0) |
	       (option_flags & KHPROF_OBSERVE_COMMANDS ? KHPROF_RUN_COMMANDS : 0) |
	       (option_flags & KHPROF_OBSERVE_FILES ? KHPROF_RUN_FILES : 0) |
	       (option_flags & KHPROF_OBSERVE_PEERS ? KHPROF_RUN_PEERS : 0) |
	       (option_flags & KHPROF_ALLOW_EXPERIMENTS ? KHPROF_RUN_EXPERIMENTS : 0);
}

static int bind_device(struct khprof_file *device, struct khprof_region *region,
		       unsigned int command, void *argument)
{
	int err = khprof_file_hold(device, open("/dev/khprof", O_RDWR | O_CLOEXEC | O_NOCTTY));

	if (err)
		return err == -ENOENT || err == -ENXIO ? -ENODEV : err;
	memset(&region->layout, 0, sizeof(region->layout));
	region->layout.size = sizeof(region->layout);
	err = khprof_device_call(device, command, argument);
	if (!err)
		err = khprof_device_call(device, KHPROF_IOC_LAYOUT, &region->layout);
	if (!err)
		err = khprof_region_accept(region, true);
	if (err)
		khprof_file_close(device);
	return err == -ENOTTY ? -ENODEV : err;
}

static int create_as(struct khprof_file *device, struct khprof_region *region,
		     const struct khprof_options *options)
{
	struct khprof_create request;

	khprof_region_plan(&request, options, 0);
	request.flags |= khprof_run_flags_for(options->flags);
	if (!(options->flags & KHPROF_OBSERVE_MONOTONIC) && khprof_have_cycle_clock())
		request.flags |= KHPROF_RUN_CYCLES;
	return bind_device(device, region, KHPROF_IOC_CREATE, &request);
}

/* An older module refuses the members and the flags that it does not know. */
int khprof_device_create(struct khprof_file *device, struct khprof_region *region,
			 const struct khprof_options *options)
{
	const uint32_t newer = KHPROF_OBSERVE_REVEAL | KHPROF_ALLOW_EXPERIMENTS;
	struct khprof_options fewer = *options;
	int err = create_as(device, region, options);

	if (err == -E2BIG) {
		fewer.flags |= KHPROF_OPTION_FLAT;
		err = create_as(device, region, &fewer);
	}
	if (err != -EINVAL || !(options->flags & newer))
		return err;
	fewer.flags &= ~newer;
	return create_as(device, region, &fewer);
}

int khprof_device_open(struct khprof_file *device, struct khprof_region *region, uint32_t flags,
		       uint64_t id)
{
	struct khprof_open request = { sizeof(request), flags, id };

	return bind_device(device, region, KHPROF_IOC_OPEN, &request);
}

int khprof_device_start(const struct khprof_file *device, uint32_t flags, pid_t pid)
{
	struct khprof_start request = { sizeof(request), flags, pid, 0 };

	return khprof_device_call(device, KHPROF_IOC_START, &request);
}

int khprof_device_slot(const struct khprof_region *region, int64_t *clock_offset_ns)
{
	const uint32_t tid = (uint32_t)gettid();
	int attempt;

	if (!region->layout.running.count)
		return -ENOTSUP;
	/* A thread that is moved to another CPU meanwhile reads some other thread's row. */
	for (attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		const uint32_t cpu = (uint32_t)sched_getcpu();
		const struct khprof_running *running;
		uint64_t task;

		if (cpu >= region->layout.cpus.count)
			break;
		running = khprof_running_on(region, cpu);
		task = khprof_acquire(&running->task);
		*clock_offset_ns = khprof_acquire(&running->clock_offset_ns);
		if (task >> KHPROF_RUNNING_TID_SHIFT == tid && (uint32_t)sched_getcpu() == cpu &&
		    (uint32_t)task < region->layout.slots.count)
			return (int)(uint32_t)task;
	}
	return -ESRCH;
}

int khprof_device_change(const struct khprof_file *device, unsigned int command,
			 enum khprof_state state)
{
	struct khprof_transition request = { sizeof(request), state };

	return khprof_device_call(device, command, &request);
}

/* The module's report, with the rows of its buffers by their types. */
struct reply {
	struct khprof_report report;
	struct khprof_task_report *tasks;
	struct khprof_state_report *states;
	struct khprof_buffer processes;
};

#define BUFFERS(report)                                                                    \
	{                                                                                  \
		&(report)->tasks, &(report)->states, &(report)->waits, &(report)->samples, \
			&(report)->ticks                                                   \
	}

static void free_rows(struct khprof_report *report)
{
	struct khprof_buffer *const buffers[] = BUFFERS(report);
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(buffers); i++) {
		free(khprof_buffer_rows(buffers[i]));
		buffers[i]->address = 0;
	}
}

/*
 * Fetches the report, and asks again with more room for as long as its rows do not fit. If the run
 * has ended, the module copies its region to @frozen.
 */
static int fetch(const struct khprof_file *device, void *frozen, struct reply *reply)
{
	struct khprof_report *report = &reply->report;
	struct khprof_buffer *const buffers[] = BUFFERS(report);
	uint32_t room[KHPROF_COUNT_OF(buffers)];
	int attempt, err = -EAGAIN;
	size_t i;

	/* These counts are first guesses. Each attempt makes room for over twice the last count. */
	*report =
		(struct khprof_report){ .tasks.stride = sizeof(*reply->tasks),
					.states.stride = sizeof(*reply->states),
					.waits = { 0, sizeof(struct khprof_wait_report), 64 },
					.samples = { 0, sizeof(struct khprof_sample_report), 256 },
					.ticks = { 0, sizeof(struct khprof_tick_report), 64 },
					.frozen = (uintptr_t)frozen };
	for (attempt = 0; attempt < MAX_ATTEMPTS && err == -EAGAIN; attempt++) {
		free_rows(report);
		for (i = 0; i < KHPROF_COUNT_OF(buffers); i++) {
			buffers[i]->count = room[i] = 2 * buffers[i]->count + FIRST_ROOM;
			buffers[i]->address = (uintptr_t)reallocarray(NULL, room[i],
								      buffers[i]->stride);
			if (!buffers[i]->address)
				return -ENOMEM;
		}
		report->size = sizeof(*report);
		err = khprof_device_call(device, KHPROF_IOC_REPORT, report);
		for (i = 0; !err && i < KHPROF_COUNT_OF(buffers); i++)
			err = buffers[i]->count > room[i] ? -EAGAIN : 0;
	}
	reply->tasks = khprof_buffer_rows(&report->tasks);
	reply->states = khprof_buffer_rows(&report->states);
	return err;
}

/* Call after fetch(), which settles the figures. An older module leaves no rows and no address. */
static int fetch_processes(const struct khprof_file *device, struct reply *reply)
{
	struct khprof_processes request = { .size = sizeof(request),
					    .rows.stride = sizeof(struct khprof_life_report) };
	const int err = khprof_device_rows(device, KHPROF_IOC_PROCESSES, &request, &request.rows);

	if (err)
		free(khprof_buffer_rows(&request.rows));
	else
		reply->processes = request.rows;
	return err == -ENOTTY ? 0 : err;
}

static void add_tasks(struct khprof_decoder *decoder, const struct reply *reply)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;
	uint32_t i;

	for (i = 0; i < reply->report.tasks.count; i++) {
		const struct khprof_task_report *from = &reply->tasks[i];
		struct khprof_task_row task = {
			.name = khprof_keep_bytes(snapshot, from->name,
						  strnlen(from->name, sizeof(from->name))),
			.tid = (uint64_t)from->tid,
			.pid = (uint64_t)from->pid,
			.folded = from->flags & KHPROF_TASK_FOLDED ? from->count : 0,
			.alive = !!(from->flags & KHPROF_TASK_ALIVE),
			.start_ns = from->start_ns,
			.kernel = khprof_read_columns(decoder->region, from->field),
		};

		task.wall_ns = khprof_kernel_time(&task.kernel);
		khprof_decode_task(decoder, task, task.folded ? KHPROF_NO_SLOT : from->slot,
				   decoder->start_ns + (task.alive ? reply->report.wall_ns :
								     task.start_ns + task.wall_ns));
	}
}

static void add_states(struct khprof_decoder *decoder, const struct reply *reply)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;
	size_t closed = 0;
	uint32_t i;

	for (i = 0; i < reply->report.states.count; i++) {
		const struct khprof_state_report *from = &reply->states[i];
		const struct khprof_kernel kernel = khprof_read_columns(decoder->region,
									from->field);
		const uint64_t state = from->state % KHPROF_RUN_STATES;

		if (from->flags & KHPROF_STATE_ROW_TOTAL) {
			khprof_append(snapshot, state_totals,
				      (struct khprof_state_total_row){ state, from->count,
								       from->wall_ns, kernel });
			continue;
		}
		closed += !(from->flags & KHPROF_STATE_ROW_OPEN);
		khprof_append(snapshot, states,
			      (struct khprof_state_row){ state, (uint64_t)from->pid, from->start_ns,
							 from->wall_ns, kernel,
							 khprof_resources_from(&from->at_start),
							 khprof_resources_from(&from->at_end) });
	}
	khprof_decode_states(snapshot, closed);
}

/* A module that was loaded before an upgrade fills less of the report. */
static void add_later_figures(struct khprof_snapshot *snapshot, const struct khprof_report *report)
{
	struct khprof_run_stats *run = snapshot->run.row;

	if (report->size <
	    offsetof(struct khprof_report, unmeasured_processes) + sizeof(uint64_t)) {
		khprof_add_gap(
			snapshot, "module-version",
			"the loaded module is older than this library, and measures no total "
			"peak, suspends, steal or interrupts; reload it");
		return;
	}
	run->peak_total_resident_bytes = report->peak_total_resident_bytes;
	run->machine_suspended_ns = report->suspended_ns;
	run->steal_ns = report->steal_ns;
	run->interrupt_ns = report->interrupt_ns;
	khprof_add_drop(snapshot, "refused-processes",
			"processes ran a program under another uid than the run's owner, or under "
			"another root directory without joining the run; they are counted, but any "
			"spans and metrics of theirs are not here",
			report->refused_processes);
	khprof_add_drop(
		snapshot, "unmeasured-processes",
		"forks and execs came while too many processes were alive, so their memory is "
		"missing from the total peak",
		report->unmeasured_processes);
}

static void add_summary(struct khprof_decoder *decoder, const struct khprof_report *report)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;
	struct khprof_summary_row *summary = snapshot->summary.row;
	struct khprof_run_stats *run = snapshot->run.row;

	run->wall_ns = report->wall_ns;
	run->task_count = report->task_count;
	run->peak_resident_bytes = report->peak_resident_bytes;
	run->totals = khprof_read_columns(decoder->region, report->field);
	summary->realtime_ns = report->realtime_ns;
	summary->ended = !!(report->flags & KHPROF_REPORT_ENDED);
	summary->state = report->state % KHPROF_RUN_STATES;
	summary->pid = (uint64_t)report->pid;
	summary->experiment_ns = report->experiment_ns;
	if (report->flags & KHPROF_REPORT_EXITED)
		khprof_decode_exit(snapshot, report->wait_status);
	if (report->flags & KHPROF_REPORT_STARVED)
		khprof_add_gap(
			snapshot, "region-memory",
			"the user was past twice the module's max_memory_mb, so the run's later stages and jobs had no memory and cannot be trusted; totals, tasks and states can");
	if (report->flags & KHPROF_REPORT_UNFROZEN)
		khprof_add_gap(
			snapshot, "freeze",
			"there was no memory to copy the run at its end, so tasks that outlive it can still add to its metrics");
	if (report->flags & KHPROF_REPORT_BAD_CLOCK)
		khprof_add_gap(
			snapshot, "clock",
			"the CPU's cycle counter was reset, or found unstable, so times are wrong; counts are right");
	if (report->flags & KHPROF_REPORT_NO_KERNEL_LOCKS)
		khprof_add_gap(
			snapshot, "kernel-locks",
			"kernels before 5.19 do not tell of waits for their own locks, so such a wait in a call on a file counts as one for storage");
	khprof_add_drop(
		snapshot, "tasks",
		"tasks found every slot in use (max_tasks) or no memory for another, so neither "
		"they nor what they started are counted",
		report->dropped_tasks);
	khprof_add_drop(snapshot, "outliving-tasks",
			"tasks outlived the run, and are counted only up to its end",
			report->outliving_tasks);
	khprof_add_drop(snapshot, "secure-execs",
			"tracking ended at the exec of a setuid, privileged or unreadable program",
			report->secure_execs);
	khprof_add_drop(snapshot, "transitions",
			"too many processes were in a state of their own at once",
			report->dropped_transitions);
}

static int decode(const struct khprof_region *live, char *frozen, const struct reply *reply,
		  const struct khprof_sampler *sampler, struct khprof_snapshot **snapshot)
{
	const struct khprof_report *report = &reply->report;
	const struct khprof_kernel totals = khprof_read_columns(live, report->field);
	struct khprof_region region = *live;
	struct khprof_evidence evidence = {
		.region = &region,
		.sampler = sampler,
		.threads = { report->born_tasks, report->exited_tasks, totals.runqueue_ns,
			     totals.migrations },
	};
	struct khprof_decoder *decoder;
	char program[sizeof(reply->report.name)];

	if (reply->report.flags & KHPROF_REPORT_ENDED)
		region.base = frozen;
	if (!region.base)
		return -ENODATA;
	decoder = khprof_decode_begin(&region, reply->report.start_ns);
	if (!decoder)
		return -ENOMEM;
	add_summary(decoder, &reply->report);
	add_later_figures(decoder->snapshot, report);
	add_tasks(decoder, reply);
	khprof_decode_processes(decoder, &reply->processes);
	add_states(decoder, reply);
	khprof_decode_waits(decoder, report);
	khprof_text_read(program, reply->report.name, sizeof(program));
	return khprof_decode_end(decoder, program, snapshot) ?:
		       khprof_decode_collectors(&evidence, snapshot);
}

int khprof_device_snapshot(const struct khprof_file *device, const struct khprof_region *region,
			   const struct khprof_sampler *sampler, struct khprof_snapshot **snapshot)
{
	const size_t size = (size_t)region->layout.region_size;
	/* Only the pages that an ended run had written are ever touched. */
	char *frozen = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct reply reply = { .tasks = NULL };
	int err;

	if (frozen == MAP_FAILED)
		return -errno;
	/* The written pages lie far apart, and each could have a whole huge page cleared for it. */
	madvise(frozen, size, MADV_NOHUGEPAGE);
	err = fetch(device, frozen, &reply) ?: fetch_processes(device, &reply);
	if (!err)
		err = decode(region, frozen, &reply, sampler, snapshot);
	free(khprof_buffer_rows(&reply.processes));
	free_rows(&reply.report);
	munmap(frozen, size);
	return err;
}

// SPDX-License-Identifier: MIT
/* Reads the perf events that perf_counters.c opened, and sums them over the threads. */
#include <errno.h>
#include <unistd.h>

#include "collect/perf_state.h"

#define MILLION 1000000

/* What read() gives: the sums over a thread and all that inherited from it, dead or alive. */
struct reading {
	uint64_t value;
	uint64_t enabled;
	uint64_t running;
};

/* A few seconds of cycles times their nanoseconds already pass 64 bits. */
static uint64_t times_ratio(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	const unsigned __int128 result = (unsigned __int128)value * numerator / denominator;

	return result < KHPROF_UNKNOWN ? (uint64_t)result : KHPROF_UNKNOWN;
}

uint64_t khprof_perf_scale(uint64_t value, uint64_t enabled, uint64_t running)
{
	/* Both times stand still while the threads sleep, so 0 of 0 is a full count. */
	if (running >= enabled)
		return value;
	return running ? times_ratio(value, enabled, running) : KHPROF_UNKNOWN;
}

/* Adds all of a thread's events or none, so that ratios are of the same threads. */
static bool add_readings(const struct khprof_perf_counters *counters,
			 const struct perf_thread *thread, struct reading *sums,
			 struct khprof_perf_sample *sample)
{
	struct reading readings[KHPROF_HARDWARE_EVENTS] = { 0 };

	for (size_t i = 0; i < counters->target.event_count; i++) {
		ssize_t length;

		if (counters->lacking & 1U << i)
			continue;
		if (!khprof_perf_counter_intact(&thread->counters[i]))
			return false;
		length = read(thread->counters[i].file.fd, &readings[i], sizeof(readings[i]));
		sample->read_calls++;
		sample->read_bytes += length > 0 ? (uint64_t)length : 0;
		if (length != sizeof(readings[i]))
			return false;
	}
	for (size_t i = 0; i < KHPROF_HARDWARE_EVENTS; i++) {
		sums[i].value += readings[i].value;
		sums[i].enabled += readings[i].enabled;
		sums[i].running += readings[i].running;
	}
	return true;
}

static void explain_failure(const struct khprof_perf_counters *counters,
			    struct khprof_perf_sample *sample)
{
	static const struct {
		int error;
		enum khprof_availability availability;
		const char *detail;
	} causes[] = {
		{ ENOENT, KHPROF_UNSUPPORTED, "the CPU or the hypervisor offers no PMU" },
		{ ENOSYS, KHPROF_UNSUPPORTED, "the kernel has no perf events" },
		{ EACCES, KHPROF_PERMISSION_DENIED,
		  "kernel.perf_event_paranoid or the process's owner rules it out without CAP_PERFMON" },
		{ EPERM, KHPROF_PERMISSION_DENIED, "a security policy refuses perf_event_open" },
		{ EMFILE, KHPROF_UNAVAILABLE, "the process has no descriptors to spare" },
		{ ENFILE, KHPROF_UNAVAILABLE, "the system has no descriptors to spare" },
		{ ENOMEM, KHPROF_UNAVAILABLE, "there was no memory for the counters" },
		{ EBUSY, KHPROF_UNAVAILABLE, "another program has the PMU to itself" },
		{ ESRCH, KHPROF_UNAVAILABLE, "the process had exited" },
	};
	const int error = counters ? counters->error : ENOMEM;

	sample->availability = KHPROF_UNAVAILABLE;
	sample->detail = "perf_event_open failed";
	if (counters && counters->filtered) {
		sample->availability = KHPROF_PERMISSION_DENIED;
		sample->detail = "under a seccomp filter, perf_event_open could kill the program";
	} else if (counters && counters->counted) {
		sample->detail = "the program closed the counters' descriptors";
	} else {
		for (size_t i = 0; i < sizeof(causes) / sizeof(causes[0]); i++) {
			if (causes[i].error == error) {
				sample->availability = causes[i].availability;
				sample->detail = causes[i].detail;
			}
		}
	}
}

void khprof_perf_sample(const struct khprof_perf_counters *counters,
			struct khprof_perf_sample *sample)
{
	struct reading sums[KHPROF_HARDWARE_EVENTS] = { 0 };
	uint64_t threads = 0;

	*sample = (struct khprof_perf_sample){ .time_coverage_ppm = KHPROF_UNKNOWN,
					       .thread_coverage_ppm = KHPROF_UNKNOWN };
	for (size_t i = 0; i < KHPROF_HARDWARE_EVENTS; i++)
		sample->values[i] = KHPROF_UNKNOWN;
	for (size_t i = 0; counters && i < counters->list.count; i++)
		if (counters->list.threads[i].counted)
			threads += add_readings(counters, &counters->list.threads[i], sums, sample);
	if (!threads) {
		explain_failure(counters, sample);
		return;
	}
	sample->availability = KHPROF_AVAILABLE;
	sample->kernel_excluded = counters->kernel_excluded;
	sample->detail = counters->kernel_excluded ? "user space only" : "";
	if (counters->list.complete)
		sample->thread_coverage_ppm = threads * MILLION /
					      (counters->counted + counters->missed);
	sample->time_coverage_ppm = MILLION;
	for (size_t i = 0; i < counters->target.event_count; i++) {
		const struct reading *sum = &sums[i];

		if (counters->lacking & 1U << i)
			continue;
		sample->values[i] = khprof_perf_scale(sum->value, sum->enabled, sum->running);
		if (sum->running < sum->enabled) {
			const uint64_t coverage = times_ratio(MILLION, sum->running, sum->enabled);

			if (coverage < sample->time_coverage_ppm)
				sample->time_coverage_ppm = coverage;
		}
	}
}

/* SPDX-License-Identifier: MIT */
/* The state of the perf events, which perf_counters.c opens and perf_sample.c reads. */
#ifndef KHPROF_COLLECT_PERF_STATE_H
#define KHPROF_COLLECT_PERF_STATE_H

#include <sys/resource.h>

#include "base/files.h"
#include "collect/perf_counters.h"

struct perf_counter {
	struct khprof_file file;
	uint64_t id;
	bool leads;
};

struct perf_thread {
	pid_t tid;
	bool counted;
	struct perf_counter counters[KHPROF_HARDWARE_EVENTS];
};

struct perf_thread_list {
	struct perf_thread *threads;
	size_t count;
	bool complete;
};

struct khprof_perf_counters {
	struct khprof_perf_target target;
	struct perf_thread_list list;
	size_t counted;
	size_t missed;
	unsigned int lacking; /* a bit for each event that the PMU does not have */
	bool kernel_excluded;
	bool filtered;
	int error; /* the errno of the last thread whose events could not be opened */
	rlim_t descriptor_limit;
	size_t descriptors;
};

/* Whether the descriptor is still this counter's. */
bool khprof_perf_counter_intact(const struct perf_counter *counter);

#endif /* KHPROF_COLLECT_PERF_STATE_H */

/* SPDX-License-Identifier: MIT */
/* Estimates a run's steal and interrupt time in userspace mode, from the whole machine's. */
#ifndef KHPROF_COLLECT_TAKEN_TIME_H
#define KHPROF_COLLECT_TAKEN_TIME_H

#include <stdint.h>

struct khprof_sampler;

/* Times summed over all CPUs, since the machine booted. */
struct khprof_machine_time {
	uint64_t busy_ns; /* includes steal and interrupt time; 0 if it could not be read */
	uint64_t steal_ns;
	uint64_t interrupt_ns;
};

struct khprof_machine_time khprof_machine_time_read(struct khprof_sampler *sampler);

/*
 * The share of steal and interrupt time that falls to a run which used @cpu_ns between the two
 * readings. Both are unknown if a reading failed.
 */
struct khprof_machine_time khprof_machine_time_share(const struct khprof_machine_time *first,
						     const struct khprof_machine_time *last,
						     uint64_t cpu_ns);

#endif /* KHPROF_COLLECT_TAKEN_TIME_H */

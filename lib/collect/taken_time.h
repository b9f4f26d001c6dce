/* SPDX-License-Identifier: MIT */
/* Steal and interrupt time without the module, from the whole machine's shares of them. */
#ifndef KHPROF_COLLECT_TAKEN_TIME_H
#define KHPROF_COLLECT_TAKEN_TIME_H

#include <stdint.h>

struct khprof_sampler;

/* Over all CPUs, since the machine booted. */
struct khprof_machine_time {
	uint64_t busy_ns; /* the other two included; 0 if it could not be read */
	uint64_t steal_ns;
	uint64_t interrupt_ns;
};

struct khprof_machine_time khprof_machine_time_read(struct khprof_sampler *sampler);

/* A run's part of each, if it used @cpu_ns between the two readings. May be unknown. */
struct khprof_machine_time khprof_machine_time_share(const struct khprof_machine_time *first,
						     const struct khprof_machine_time *last,
						     uint64_t cpu_ns);

#endif /* KHPROF_COLLECT_TAKEN_TIME_H */

/* SPDX-License-Identifier: MIT */
/* Keeps perf's notices of lost records and of throttling, and adds up the time that they affect. */
#ifndef DUMP_CAPTURE_PERF_DISRUPTIONS_H
#define DUMP_CAPTURE_PERF_DISRUPTIONS_H

#include "model/record.h"

#define MAX_DISRUPTIONS 4096

struct time_interval {
	uint64_t start_ns;
	uint64_t end_ns;
};

/* The length of the union of some intervals, which arrive roughly in the order of their times. */
struct coverage {
	LIST(struct time_interval) recent;
	uint64_t settled_ns; /* covered before @floor_ns */
	uint64_t floor_ns;
};

/* A zeroed one is empty. Times count from the run's start. */
struct disruptions {
	uint64_t tick_ns; /* set by the owner: the kernel lifts a throttle at its next tick */
	LIST(struct disruption) kept;
	uint64_t unkept;
	uint64_t lost_records;
	struct coverage lost;
	struct coverage throttled;
	LIST(struct disruption) throttles; /* the one in force on each CPU, if any */
};

/* The loss began after @since_ns, the time of the last record that its ring took. */
void disruptions_add_loss(struct disruptions *all, const struct disruption *loss,
			  uint64_t since_ns);
/* @change is a throttle or an unthrottle. */
void disruptions_add_throttle(struct disruptions *all, const struct disruption *change);
/* Moves the disruptions to @profile, whose extent must be set. Returns how many were not kept. */
uint64_t disruptions_collect(struct disruptions *all, struct record *record,
			     struct stack_profile *profile);
void disruptions_clear(struct disruptions *all);

#endif /* DUMP_CAPTURE_PERF_DISRUPTIONS_H */

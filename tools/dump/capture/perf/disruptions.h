/* SPDX-License-Identifier: MIT */
/* Keeping perf's lost and throttle records, and how much of the run they cover. */
#ifndef DUMP_CAPTURE_PERF_DISRUPTIONS_H
#define DUMP_CAPTURE_PERF_DISRUPTIONS_H

#include "model/record.h"

#define MAX_DISRUPTIONS 4096

struct time_interval {
	uint64_t start_ns;
	uint64_t end_ns;
};

/* The time in at least one of some stretches, which come in roughly the order of their times. */
struct coverage {
	LIST(struct time_interval) recent;
	uint64_t settled_ns; /* covered before @floor_ns */
	uint64_t floor_ns;
};

/* All zero is empty. Times count from the run's start. */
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
/* Or an unthrottle. */
void disruptions_add_throttle(struct disruptions *all, const struct disruption *change);
/* Moves them to @profile, whose extent is set. Returns how many were only counted. */
uint64_t disruptions_collect(struct disruptions *all, struct record *record,
			     struct stack_profile *profile);
void disruptions_clear(struct disruptions *all);

#endif /* DUMP_CAPTURE_PERF_DISRUPTIONS_H */

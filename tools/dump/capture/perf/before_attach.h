/* SPDX-License-Identifier: MIT */
/* Fills in what a run did before perf was attached: rows without stacks, from its exact figures. */
#ifndef DUMP_CAPTURE_PERF_BEFORE_ATTACH_H
#define DUMP_CAPTURE_PERF_BEFORE_ATTACH_H

#include "capture/perf/tick_rate.h"
#include "model/record.h"

/* Each adds to a profile of @record, the run's first. @before has the figures up to the attach. */
void before_attach_add_cpu(struct record *record, const struct record *before,
			   struct tick_rates *rates);
void before_attach_add_offcpu(struct record *record, const struct record *before);

#endif /* DUMP_CAPTURE_PERF_BEFORE_ATTACH_H */

/* SPDX-License-Identifier: MIT */
/* Records labels: a run's keys, and the label sets of spans. region/labels.h has the tables. */
#ifndef KHPROF_RECORD_LABELS_H
#define KHPROF_RECORD_LABELS_H

#include "region/labels.h"

/* label_keys.c. Keys come from the options and from the environment. */
bool khprof_label_keys_named(const struct khprof_options *options);
void khprof_label_keys_add(const struct khprof_region *region,
			   const struct khprof_options *options);

struct khprof_thread_state;

/* labels.c. Returns the label set that results from applying @labels to the thread's. */
uint32_t khprof_labels_apply(struct khprof_thread_state *self, const struct khprof_label *labels,
			     size_t count);
void khprof_labels_count(struct khprof_thread_state *self, uint32_t row, uint32_t set,
			 uint64_t calls, uint64_t total_ns);

#endif /* KHPROF_RECORD_LABELS_H */

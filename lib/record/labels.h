/* SPDX-License-Identifier: MIT */
/* Recording labels: a run's keys, and the label sets of spans. See region/labels.h. */
#ifndef KHPROF_RECORD_LABELS_H
#define KHPROF_RECORD_LABELS_H

#include "region/labels.h"

/* label_keys.c. Keys come from the options and from the environment. */
bool khprof_label_keys_named(const struct khprof_options *options);
void khprof_label_keys_add(const struct khprof_region *region,
			   const struct khprof_options *options);

/* labels.c. The set that @labels make of @set. */
uint32_t khprof_labels_apply(const struct khprof_region *region, uint32_t set,
			     const struct khprof_label *labels, size_t count);
void khprof_labels_count(const struct khprof_region *region, uint32_t row, uint32_t set,
			 uint64_t calls, uint64_t total_ns);

#endif /* KHPROF_RECORD_LABELS_H */

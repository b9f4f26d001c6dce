/* SPDX-License-Identifier: MIT */
/* KeyHog's closed lists of names. Each is in KeyHog's order, and ends with NULL. */
#ifndef DUMP_KEYHOG_VOCABULARY_H
#define DUMP_KEYHOG_VOCABULARY_H

#include "model/record.h"

extern const char *const keyhog_stages[];
extern const char *const keyhog_metrics[];
extern const char *const keyhog_queues[];
extern const char *const keyhog_caches[];
extern const char *const keyhog_events[];
extern const char *const keyhog_annotations[];
extern const char *const keyhog_indexed[];
extern const char *const keyhog_retries[];
extern const char *const keyhog_collectors[];

/* Indexed by enum khprof_kind. */
extern const char *const keyhog_kinds[];

/* The kind of a counter or gauge of KeyHog's; -1 for any other name. */
int keyhog_scalar_kind(const char *metric);
/* The unit of a metric or indexed counter. A name that KeyHog does not have is a count. */
enum khprof_unit keyhog_unit(const char *name);

#endif /* DUMP_KEYHOG_VOCABULARY_H */

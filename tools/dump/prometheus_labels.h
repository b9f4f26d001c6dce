/* SPDX-License-Identifier: MIT */
/* Labels that keep any two series apart, whatever the names in the records. */
#ifndef DUMP_PROMETHEUS_LABELS_H
#define DUMP_PROMETHEUS_LABELS_H

#include "record.h"

/* A row of a record and its labels, as they go between the braces. */
struct labelled {
	const char *labels;
	const void *row;
	const struct khprof_kernel *kernel; /* NULL for a metric or a gap */
};

struct labelled_rows {
	struct labelled *row;
	size_t count;
};

/* The rows of all runs, by type. */
struct exposition {
	struct labelled_rows runs; /* struct record */
	struct labelled_rows stages; /* struct stage; NULL for outside and unattributed */
	struct labelled_rows states; /* struct state_total */
	struct labelled_rows metrics; /* struct metric */
	struct labelled_rows drops; /* uint64_t */
	struct record *memory; /* owns all of the above; the caller frees it */
};

void exposition_build(struct exposition *exposition, const struct record *const *records,
		      size_t count);

/* @text as it goes between the quotes. The result lasts as long as @memory. */
const char *label_value(struct record *memory, const char *text);

#endif /* DUMP_PROMETHEUS_LABELS_H */

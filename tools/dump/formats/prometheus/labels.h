/* SPDX-License-Identifier: MIT */
/* Labels that keep any two series apart, whatever the names in the records. */
#ifndef DUMP_FORMATS_PROMETHEUS_LABELS_H
#define DUMP_FORMATS_PROMETHEUS_LABELS_H

#include "base/errors.h"
#include "model/record.h"

/* A row of a record and its labels, as they go between the braces. */
struct labelled {
	const char *labels;
	const void *row;
	const struct khprof_kernel *kernel; /* NULL if the row has none */
};

struct labelled_rows {
	struct labelled *row;
	size_t count;
	size_t room;
};

/* The rows of all runs, by type. */
struct exposition {
	struct labelled_rows runs; /* struct record */
	struct labelled_rows stages; /* struct stage; NULL for outside and unattributed */
	struct labelled_rows states; /* struct state_total */
	struct labelled_rows metrics; /* struct metric */
	struct labelled_rows drops; /* uint64_t */
	struct labelled_rows run_heaps, stage_heaps; /* struct khprof_heap */
	struct labelled_rows queues; /* struct queue */
	struct labelled_rows caches; /* struct cache */
	struct labelled_rows retries; /* struct retry */
	struct labelled_rows indexed; /* struct indexed_counter */
	struct labelled_rows events, annotations; /* struct event_total */
	struct labelled_rows backends; /* struct backend */
	struct record *memory; /* owns all of the above; the caller frees it */
};

void exposition_by_slot(struct exposition *exposition, const struct record *const *records,
			size_t count);
void exposition_by_program(struct exposition *exposition, const struct record *record);

/* The results of these two last as long as @memory. */
const char *label_text(struct record *memory, const char *format, ...) PRINTF_LIKE(2);
/* @text as it goes between the quotes. */
const char *label_value(struct record *memory, const char *text);

#endif /* DUMP_FORMATS_PROMETHEUS_LABELS_H */

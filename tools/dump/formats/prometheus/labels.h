/* SPDX-License-Identifier: MIT */
/* Gives the rows of records labels that keep any two series apart, whatever names the rows have. */
#ifndef DUMP_FORMATS_PROMETHEUS_LABELS_H
#define DUMP_FORMATS_PROMETHEUS_LABELS_H

#include "base/errors.h"
#include "model/fields.h"

/* A row of a record and its labels, as they go between the braces. */
struct labelled {
	const char *labels;
	const void *row;
	const struct khprof_kernel *kernel; /* NULL if the row has none */
};

struct labelled_rows {
	struct labelled *row;
	size_t count;
};

/* The labelled rows of all the runs that one text covers. Each comment gives the rows' type. */
struct exposition {
	struct labelled_rows runs; /* struct record */
	struct labelled_rows stages; /* struct stage; NULL for outside and unattributed */
	struct labelled_rows stage_heaps; /* struct khprof_heap */
	struct labelled_rows states; /* struct khprof_state_total_row */
	struct labelled_rows drops; /* uint64_t, the sum of the counts of the gaps of one name */
	struct record *memory; /* owns the labels */
};

/* Labels each run with its program and slot. prometheus.h says how long a run keeps its slot. */
void exposition_by_slot(struct exposition *exposition, const struct record *const *records,
			size_t count);
/* Labels one run with its program alone. */
void exposition_by_program(struct exposition *exposition, const struct record *record);
void exposition_free(struct exposition *exposition);

/*
 * Returns the rows that @list, one of record_fields, has in all the runs. Each row begins with its
 * name, which becomes the value of @label. Unless @wanted is NULL, it chooses among the rows. The
 * caller frees the result's array.
 */
struct labelled_rows label_list(const struct exposition *exposition, const struct field *list,
				const char *label, bool (*wanted)(const void *row));

/* The results of these two last as long as @memory. */
const char *label_text(struct record *memory, const char *format, ...) PRINTF_LIKE(2);
/* @text as it goes between the quotes. */
const char *label_value(struct record *memory, const char *text);

#endif /* DUMP_FORMATS_PROMETHEUS_LABELS_H */

/* SPDX-License-Identifier: MIT */
/* Writes the samples of one family, which is all the series that share a name, HELP and TYPE. */
#ifndef DUMP_FORMATS_PROMETHEUS_FAMILY_H
#define DUMP_FORMATS_PROMETHEUS_FAMILY_H

#include <stdio.h>

#include "formats/prometheus/labels.h"

/*
 * How a unit is turned into Prometheus's base unit: the name's suffix, and by how many decimals
 * the point moves. A histogram's bounds are 4^n - 1, for n from @first_bound to @last_bound.
 */
struct scale {
	const char *suffix;
	int decimals;
	int first_bound, last_bound;
};

/* The scale of each enum khprof_unit, and short names for the two that are used most. */
extern const struct scale scales[];
extern const struct scale *const plain, *const nanoseconds;

/* Where each type of family goes. NULL leaves it out. */
struct streams {
	FILE *gauges;
	FILE *counters; /* and histograms */
};

struct family {
	FILE *out;
	char name[64];
	char help[160];
	const char *type;
	bool announced; /* HELP and TYPE come with the first sample, so an empty family has none */
};

struct family family_of(const struct streams *out, const char *name, const char *type,
			const char *help);

void put_number(struct family *family, const char *suffix, const char *labels,
		const char *more_labels, uint64_t number, const struct scale *scale);
/* An unknown figure has no sample. */
void put_figure(struct family *family, const char *labels, uint64_t figure,
		const struct scale *scale);
void put_histogram(struct family *family, const char *labels, const struct histogram *histogram,
		   uint64_t count, uint64_t sum, const struct scale *scale);

uint64_t figure_at(const void *row, size_t offset);
/* Writes the figure at @offset in each of the rows. */
void write_member(struct family family, const struct labelled_rows *rows, size_t offset,
		  const struct scale *scale);

/*
 * These write the family of one field, or of each of @fields that names a series. The struct that
 * the fields describe is at @offset in each row, and @prefix goes before the series' name.
 */
void write_field(const struct streams *out, const char *prefix, const struct field *field,
		 const struct labelled_rows *rows, size_t offset);
void write_fields(const struct streams *out, const char *prefix, const struct field *fields,
		  const struct labelled_rows *rows, size_t offset);

#endif /* DUMP_FORMATS_PROMETHEUS_FAMILY_H */

/* SPDX-License-Identifier: MIT */
/* Writing the samples of one family of series. */
#ifndef DUMP_FORMATS_PROMETHEUS_FAMILY_H
#define DUMP_FORMATS_PROMETHEUS_FAMILY_H

#include <stdio.h>

#include "formats/prometheus/labels.h"

/* Prometheus has base units only. A histogram's bounds are 4^n - 1, for n in a range. */
struct scale {
	const char *suffix;
	int decimals;
	int first_bound, last_bound;
};

/* By enum khprof_unit, and the two that are used most. */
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
	bool announced; /* with its first sample, so that an empty family leaves no trace */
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
/* One figure of each row. */
void write_member(struct family family, const struct labelled_rows *rows, size_t offset,
		  const struct scale *scale);

/* A family that is just that. */
struct member_family {
	const char *name, *type, *help;
	size_t offset;
	enum khprof_unit unit;
};

/* @families ends with one that has no name. */
void write_members(const struct streams *out, const struct member_family *families,
		   const struct labelled_rows *rows);

#endif /* DUMP_FORMATS_PROMETHEUS_FAMILY_H */

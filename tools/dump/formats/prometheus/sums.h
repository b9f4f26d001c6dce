/* SPDX-License-Identifier: MIT */
/*
 * Adds up lines of Prometheus's text format by series, with limits on how many series there
 * can be.
 */
#ifndef DUMP_FORMATS_PROMETHEUS_SUMS_H
#define DUMP_FORMATS_PROMETHEUS_SUMS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A sample's value in billionths, which holds every exported figure exactly. */
typedef unsigned __int128 amount_t;

/* Returns the end of the number, or NULL if @text begins with none. */
const char *amount_parse(const char *text, amount_t *amount);
void amount_write(FILE *out, amount_t amount);

/* A line of the form name{program labels} amount. */
struct sample {
	const char *name;
	const char *program; /* the whole label, or "" */
	const char *labels; /* the rest, up to and with the closing brace */
	amount_t amount;
};

/* The result points into @line, which has no newline and is changed. */
bool sample_parse(char *line, struct sample *sample);

struct sums;

struct sums *sums_new(void);
void sums_free(struct sums *sums);

/* Takes a line of HELP or TYPE, which applies to the samples that follow. */
bool sums_announce(struct sums *sums, const char *line);
/*
 * Returns false if @sample is not of the family that was announced last. @time_s,
 * since the epoch, counts as a use of its program. Programs and names past the
 * limits are added to "(other)".
 */
bool sums_add(struct sums *sums, const struct sample *sample, uint64_t time_s);
/* Reads sums_write()'s note of when a program was last used. Returns false for any other line. */
bool sums_resume_use(struct sums *sums, const char *line);

void sums_write(const struct sums *sums, FILE *out);

#endif /* DUMP_FORMATS_PROMETHEUS_SUMS_H */

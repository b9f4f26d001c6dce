/* SPDX-License-Identifier: GPL-2.0 */
/* What the host's and the guest's benchmarks share. */
#ifndef KHPROF_BENCH_H
#define KHPROF_BENCH_H

#include <err.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include <khprof.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* The barrier makes each call load its state afresh, as it would amid real work. */
#define REPEAT_STEP(statement)             \
	statement;                         \
	__asm__ volatile("" ::: "memory"); \
	i++

#define REPEAT_TWICE(statement) \
	statement;              \
	statement

/*
 * Runs @statement for each i below @count, a multiple of 8. Unrolling keeps the
 * loop's own cost from flattering a ratio.
 */
#define REPEAT(count, statement)                                                  \
	for (uint64_t i = 0; i < (count);) {                                      \
		REPEAT_TWICE(REPEAT_TWICE(REPEAT_TWICE(REPEAT_STEP(statement)))); \
	}

static inline uint64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* For a call that sets errno. */
static inline void must(bool succeeded, const char *action)
{
	if (!succeeded)
		err(EXIT_FAILURE, "cannot %s", action);
}

/* summary.c */

struct summary {
	double low; /* the first quartile */
	double median;
	double high; /* the third */
};

/* Sorts @values. */
struct summary summarize(double *values, size_t count);

#define NO_TARGET 0.0

/* Ends a row with the ratio, its spread, the most that it may be, and the verdict. */
void print_ratio(struct summary ratio, double target);
void print_ratio_heading(void);

/* check.c: each of these ends the program on failure. */

/* For a call that returns a negative errno. */
void must_be_zero(int result, const char *action);
void check_total(const char *what, uint64_t counted, uint64_t expected);
struct khprof_run *start_run(uint32_t flags, enum khprof_detail detail);
/* Finishes the run, and returns a snapshot from just before. The caller frees it. */
struct khprof_snapshot *finish_run(struct khprof_run *run);

/* Zeroes for a name that the snapshot lacks. */
struct khprof_stage_stats stage_stats(const struct khprof_snapshot *snapshot, const char *name);
struct khprof_metric_stats metric_stats(const struct khprof_snapshot *snapshot, const char *name);

#endif /* KHPROF_BENCH_H */

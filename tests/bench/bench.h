/* SPDX-License-Identifier: GPL-2.0 */
/* What the benchmarks share. */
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

/* A target is the most that a figure may be, unless it is NO_TARGET or made by AT_LEAST(). */
#define NO_TARGET 0.0
#define AT_LEAST(figure) (-(figure))

/* These two end a table's row with a figure, its spread, its target and the verdict. */
void print_ratio(struct summary ratio, double target);
void print_amount(struct summary amount, double target); /* in whole units */
void print_heading(const char *figure);

/* command.c: running other programs, whose standard output is discarded. */

#define COMMAND(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum silence {
	KEEP_ERRORS,
	DISCARD_ERRORS
};

struct outcome {
	double wall_ns;
	double cpu_ns;
	int status;
};

struct outcome run_command(const char *const *arguments, enum silence silence);
/* Ends the program if the command fails. */
struct outcome must_run(const char *const *arguments, enum silence silence);

/* guest.c */

/* Ends the program unless it is in the test guest, with a clock that counts instructions. */
void require_counting_guest(void);
/* Lets the kernel's deferred work finish. The counting guest skips idle time, so waits for free. */
void settle(void);

/* crowd.c: one crowd of sleeping threads at a time. */

void crowd_gather(size_t count);
/* Returns once every thread has called @each. */
void crowd_do(void (*each)(void));
void crowd_dismiss(void);

/* check.c: each of these ends the program on failure. */

/* Checks the result of a call that returns 0 or a negative errno. */
void must_be_zero(int result, const char *action);
void check_total(const char *what, uint64_t counted, uint64_t expected);
struct khprof_run *start_run(uint32_t flags, enum khprof_detail detail);
/* The caller need not set @options->size. */
struct khprof_run *start_run_with(const struct khprof_options *options);
/* Finishes the run, and returns a snapshot from just before. The caller frees it. */
struct khprof_snapshot *finish_run(struct khprof_run *run);

/* These return zeroes for a name that the snapshot lacks. */
struct khprof_stage_stats stage_stats(const struct khprof_snapshot *snapshot, const char *name);
struct khprof_metric_stats metric_stats(const struct khprof_snapshot *snapshot, const char *name);

#endif /* KHPROF_BENCH_H */

/* SPDX-License-Identifier: MIT */
/*
 * Functions that build a snapshot, and arithmetic on figures that may be unknown. Running out of
 * memory is noted in the snapshot and reported once, by khprof_snapshot_complete(), so that callers
 * need no checks.
 */
#ifndef KHPROF_SNAPSHOT_BUILDER_H
#define KHPROF_SNAPSHOT_BUILDER_H

#include <string.h>

#include "base/histogram.h"
#include "snapshot/snapshot.h"

/*
 * Returns a snapshot with only its run and summary rows, of unknown figures, or NULL without
 * memory.
 */
struct khprof_snapshot *khprof_snapshot_new(void);

/* Hands over the snapshot, or frees it and gives -ENOMEM. */
int khprof_snapshot_complete(struct khprof_snapshot *snapshot, struct khprof_snapshot **result);

/* These return a copy of the text that lives as long as the snapshot. */
const char *khprof_keep_bytes(struct khprof_snapshot *snapshot, const char *text, size_t length);
const char *khprof_keep_text(struct khprof_snapshot *snapshot, const char *text);

void *khprof_grow_table(struct khprof_snapshot *snapshot, void *rows, size_t *room, size_t size);

/* Appends a row, whose strings must last as long as the snapshot. */
#define khprof_append(snapshot, table, ...)                                          \
	do {                                                                         \
		__typeof__(&(snapshot)->table) to_ = &(snapshot)->table;             \
		if (to_->count == to_->room)                                         \
			to_->row = khprof_grow_table(snapshot, to_->row, &to_->room, \
						     sizeof(*to_->row));             \
		if (to_->count < to_->room)                                          \
			to_->row[to_->count++] = __VA_ARGS__;                        \
	} while (0)

#define KHPROF_STRINGS_IN(member, type, strings, key_words) KHPROF_STRINGS_IN_##member = (strings),
enum {
	KHPROF_SNAPSHOT_TABLES(KHPROF_STRINGS_IN)
};

/* Replaces the @count strings that @row begins with by copies that belong to the snapshot. */
void khprof_keep_strings(struct khprof_snapshot *snapshot, void *row, size_t count);

/* Appends a row of another snapshot, with copies of its strings. */
#define khprof_append_copy(snapshot, table, from)                                 \
	do {                                                                      \
		__typeof__(*(snapshot)->table.row) copy_ = (from);                \
                                                                                  \
		khprof_keep_strings(snapshot, &copy_, KHPROF_STRINGS_IN_##table); \
		khprof_append(snapshot, table, copy_);                            \
	} while (0)

/* @what and @reason must outlive the snapshot. A @count of 0 adds no gap. */
void khprof_add_gap(struct khprof_snapshot *snapshot, const char *what, const char *reason);
void khprof_add_drop(struct khprof_snapshot *snapshot, const char *what, const char *reason,
		     uint64_t count);

/*
 * Appends the histogram of the stage, distribution or queue that is about to be
 * appended, and fills in @spread's percentiles, held within its extremes.
 */
void khprof_add_histogram(struct khprof_snapshot *snapshot, int kind,
			  const uint64_t buckets[KHPROF_BUCKETS], struct khprof_spread *spread);

/* Adds the gaps that make the rows of each ring add up to what was emitted. */
void khprof_add_ring_gaps(struct khprof_snapshot *snapshot);
bool khprof_is_ring_gap(const char *what);

/* Numbers the spans from 1 in their order, and their parents to match. */
void khprof_renumber_spans(struct khprof_snapshot *snapshot);

/* Whether a collector's reading counts up over the run, rather than being a level at its end. */
bool khprof_reading_grows(const char *key);

/* Compares two numbers for qsort(), to put them in rising order. */
static inline int khprof_compare(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

/* Makes every figure of a struct unknown. */
static inline void khprof_set_unknown(void *figures, size_t size)
{
	memset(figures, 0xff, size);
}

extern const struct khprof_kernel khprof_unknown_kernel;
extern const struct khprof_spread khprof_unknown_spread;

/* The members of a struct khprof_kernel, by enum khprof_field. */
static inline uint64_t *khprof_fields(struct khprof_kernel *kernel)
{
	return (uint64_t *)kernel;
}

static inline uint64_t khprof_field(const struct khprof_kernel *kernel, size_t field)
{
	return ((const uint64_t *)kernel)[field];
}

/*
 * The result is unknown if either figure is. A difference stops at 0, and a sum short of
 * KHPROF_UNKNOWN.
 */
uint64_t khprof_plus(uint64_t a, uint64_t b);
uint64_t khprof_minus(uint64_t a, uint64_t b);
void khprof_kernel_add(struct khprof_kernel *to, const struct khprof_kernel *more);
void khprof_kernel_subtract(struct khprof_kernel *from, const struct khprof_kernel *less);

/* Reads a struct khprof_kernel that is in a region, and may be changing. */
struct khprof_kernel khprof_kernel_from(const void *row);

/*
 * A task is running, ready or blocked. These give the last two, from whichever figures the source
 * has for them, and the sum of all three.
 */
uint64_t khprof_ready_time(const struct khprof_kernel *kernel);
uint64_t khprof_blocked_time(const struct khprof_kernel *kernel);
uint64_t khprof_kernel_time(const struct khprof_kernel *kernel);

/*
 * Makes unattributed whatever is in the totals but in no row, such as the time of an edge that a
 * kill cut short. Returns false if the rows, with what was unattributed before, exceed the totals.
 */
bool khprof_balance(struct khprof_snapshot *snapshot);

#endif /* KHPROF_SNAPSHOT_BUILDER_H */

/* SPDX-License-Identifier: MIT */
/* Adds a run's intervals up again: the reverse of khprof_snapshot_subtract(). */
#ifndef DUMP_MODEL_SUM_H
#define DUMP_MODEL_SUM_H

#include "model/fields.h"

struct records {
	struct record **row;
	size_t count;
};

/*
 * @parts are intervals of one run, at least two, in order of time and without overlap.
 * The result takes them over. Its gaps say what it was made of, and what is missing. Its findings
 * are still the last interval's, so the caller must work them out again.
 */
struct record *record_sum(const struct records *parts);

/* The steps of record_sum(), which leave their result in the last part. */
void sum_lists(const struct records *parts);
/* Only intervals that are @unbroken, with none missing between them, give a chain. */
void sum_processes(const struct records *parts, bool unbroken);
void sum_timelines(const struct records *parts);

/*
 * Gives the last part's list at @offset the rows of all @parts' lists there, one after the
 * other.
 */
void join_rows(const struct records *parts, size_t offset, size_t row_size);
#define join_list(parts, member) \
	join_rows(parts, offsetof(struct record, member), sizeof(*(*(parts)->row)->member.row))

#define sort_list(list, compare) qsort((list).row, (list).count, sizeof(*(list).row), compare)

static inline struct record *last_part(const struct records *parts)
{
	return parts->row[parts->count - 1];
}

static inline int compare_figures(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Adds to the row @to those figures of the row @earlier that @fields mark as adding up. */
void add_figures(const struct field *fields, char *to, const char *earlier);

#endif /* DUMP_MODEL_SUM_H */

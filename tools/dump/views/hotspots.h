/* SPDX-License-Identifier: MIT */
/*
 * Sums a view by stage, or by lock, and within each such group by the location in the program's
 * code. The text report's profile tables are made from these sums.
 */
#ifndef DUMP_VIEWS_HOTSPOTS_H
#define DUMP_VIEWS_HOTSPOTS_H

#include "views/samples.h"

struct weights {
	uint64_t weight;
	uint64_t values[MAX_SAMPLE_VALUES];
	uint64_t blocked_ns; /* the part of the weight that was off the CPU, in the wall view */
	uint64_t longest_ns;
};

/* The samples of one location in one group. A string that does not apply is empty, never NULL. */
struct hotspot {
	const char *group;
	/*
	 * The innermost function outside the language's runtime, and the runtime function that it
	 * called.
	 */
	const char *function;
	const char *callee;
	/*
	 * Set only in a lock's group: the stage that waited, and the stage that released the lock.
	 */
	const char *stage;
	const char *releaser;
	/*
	 * "file:line", or an address. In the cpu and wall views a whole function is one hotspot,
	 * and this is its heaviest line.
	 */
	const char *location;
	struct weights sum;
};

struct hot_group {
	const char *name;
	struct weights sum;
	LIST(struct hotspot) spots; /* heaviest first */
};

struct hotspots {
	/* Heaviest first. */
	LIST(struct hot_group) groups;
	struct weights sum;
	/*
	 * The parts of the weight with a truncated stack, with no known stage, and in overflow
	 * rows.
	 */
	uint64_t truncated;
	uint64_t unattributed;
	uint64_t overflow;
	bool by_program; /* programs and threads stand in for the stages */
	struct record *memory;
};

/* The result points into @record. */
struct hotspots hotspots_find(const struct record *record, enum view_kind kind);
void hotspots_release(struct hotspots *hotspots);

/* The position of the innermost frame that is not of the language's runtime, or else 0. */
size_t own_frame(const struct profiles *profiles, const struct stack *stack);

/* A stage's name for people: the time outside any span and unattributed time are in brackets. */
const char *stage_in_words(const char *stage);

#endif /* DUMP_VIEWS_HOTSPOTS_H */

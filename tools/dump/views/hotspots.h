/* SPDX-License-Identifier: MIT */
/* A view's weight by stage, or by lock, and within each by the location in the program. */
#ifndef DUMP_VIEWS_HOTSPOTS_H
#define DUMP_VIEWS_HOTSPOTS_H

#include "views/samples.h"

struct weights {
	uint64_t weight;
	uint64_t values[MAX_SAMPLE_VALUES];
	uint64_t blocked_ns; /* of wall time */
	uint64_t longest_ns;
};

/* No string is NULL. */
struct hotspot {
	const char *group;
	/* The innermost that is not of the language's runtime, and what it called there. */
	const char *function;
	const char *callee;
	/* Only in a lock's group. */
	const char *stage;
	const char *releaser;
	/* For time on a CPU, a function is one hotspot and this its heaviest line. */
	const char *location;
	struct weights sum;
};

struct hot_group {
	const char *name;
	struct weights sum;
	LIST(struct hotspot) spots; /* heaviest first, like the groups */
};

struct hotspots {
	LIST(struct hot_group) groups;
	struct weights sum;
	uint64_t truncated;
	uint64_t unattributed;
	uint64_t overflow;
	struct record *memory;
};

/* It points into @record. */
struct hotspots hotspots_find(const struct record *record, enum view_kind kind);
void hotspots_release(struct hotspots *hotspots);

/* The position of the innermost frame that is not of the language's runtime, or else 0. */
size_t own_frame(const struct profiles *profiles, const struct stack *stack);

/* As the report spells it. */
const char *stage_in_words(const char *stage);

#endif /* DUMP_VIEWS_HOTSPOTS_H */

/* SPDX-License-Identifier: MIT */
/* The rows of a record that make up a view, in one form for all kinds. */
#ifndef DUMP_VIEWS_SAMPLES_H
#define DUMP_VIEWS_SAMPLES_H

#include "views/view.h"

#define MAX_SAMPLE_VALUES 4
#define STAGE_TOTAL_VALUE 1
#define TRUNCATED_NAME "[truncated]"
#define OVERFLOW_NAME "[overflow]"
#define NO_STACK_NAME "[no stack]"
#define OFF_CPU_NAME "[off-cpu]"
#define OUTSIDE_STAGE "outside"
#define FRAME_NAME_ROOM 300

struct value_type {
	const char *name;
	enum khprof_unit unit;
};

struct view_type {
	const char *title;
	/* What record's --profile needs for it, or NULL. */
	const char *profiles;
	/* As pprof's tools know them. Those that are not used have no name. */
	struct value_type values[MAX_SAMPLE_VALUES];
	size_t weight; /* which of them the view shows, as a rule */
};

extern const struct view_type view_types[VIEW_KINDS];

/* False for KeyHog's records, which have only each stage's total time. */
bool has_self_times(const struct record *record);
/* The index of the value that the view shows. Stages without self times show their totals. */
size_t view_weight(const struct record *record, enum view_kind kind);
struct extent view_extent(const struct record *record, enum view_kind kind);

/* It lasts only for the visit. */
struct sample {
	struct site site;
	const struct stack *stack; /* NULL if the site has none, or an empty one */
	const char *leaf; /* a name below the stack's innermost frame, or NULL */
	const char *thread; /* or NULL */
	const struct lock_wait *wait; /* or NULL */
	bool blocked;
	uint64_t values[MAX_SAMPLE_VALUES]; /* all known, like the next */
	uint64_t longest_ns;
};

typedef void sample_visitor(const struct sample *sample, void *context);

void visit_samples(const struct record *record, enum view_kind kind, sample_visitor *visitor,
		   void *context);

/* The last part of @path. */
const char *file_name(const char *path);
bool is_jit_code(const struct profiles *profiles, const struct frame *frame);
/* "module+0x1f00" */
const char *frame_address(const struct profiles *profiles, const struct frame *frame,
			  char room[FRAME_NAME_ROOM]);
/* The function, or without one that, or JIT_PATH. */
const char *frame_name(const struct profiles *profiles, const struct frame *frame,
		       char room[FRAME_NAME_ROOM]);

#endif /* DUMP_VIEWS_SAMPLES_H */

/* SPDX-License-Identifier: MIT */
/* The rows of a record that make up a view, in one form for all kinds. */
#ifndef DUMP_PROFILE_SAMPLES_H
#define DUMP_PROFILE_SAMPLES_H

#include "view.h"

#define MAX_SAMPLE_VALUES 4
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
	size_t weight; /* which of them the view shows */
};

extern const struct view_type view_types[VIEW_KINDS];

/* It lasts only for the visit. */
struct sample {
	struct site site;
	const struct stack *stack; /* NULL if the site has none, or an empty one */
	const char *leaf; /* a name below the stack's innermost frame, or NULL */
	const char *thread; /* or NULL */
	const struct lock_wait *wait; /* or NULL */
	uint64_t values[MAX_SAMPLE_VALUES]; /* all known */
};

typedef void sample_visitor(const struct sample *sample, void *context);

void visit_samples(const struct record *record, enum view_kind kind, sample_visitor *visitor,
		   void *context);

/* The function, or without one "module+0x1f00", which is written to @room. */
const char *frame_name(const struct profiles *profiles, const struct frame *frame,
		       char room[FRAME_NAME_ROOM]);
const char *syscall_label(const struct syscall_row *call, char room[FRAME_NAME_ROOM]);

#endif /* DUMP_PROFILE_SAMPLES_H */

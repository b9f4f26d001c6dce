/* SPDX-License-Identifier: MIT */
/*
 * Each kind of profile has its own kind of row in the record. This file presents the rows of any
 * view in one form, the sample, and names the frames of their stacks.
 */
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
	/* The value of --profile that records this view, or NULL if it needs none. */
	const char *profiles;
	/*
	 * The values of a sample, under the names that pprof's tools know. Unused ones have no
	 * name.
	 */
	struct value_type values[MAX_SAMPLE_VALUES];
	size_t weight; /* the index of the value that is shown; view_weight() has the exception */
};

extern const struct view_type view_types[VIEW_KINDS];

/* False for those of KeyHog's records that have only each stage's total time. */
bool has_self_times(const struct record *record);
/* The index of the value that the view shows. Stages without self times show their totals. */
size_t view_weight(const struct record *record, enum view_kind kind);
struct extent view_extent(const struct record *record, enum view_kind kind);

/* A sample, and any text that it points to, is valid only during the visitor's call. */
struct sample {
	struct site site;
	const struct stack *stack; /* NULL if the site has none, or an empty one */
	struct call_path callers; /* the stages above the site's, where the view has them */
	const char *leaf; /* a name below the stack's innermost frame, or NULL */
	const char *program; /* or NULL */
	const char *thread; /* or NULL */
	const struct lock_wait *wait; /* or NULL */
	bool blocked;
	uint64_t values[MAX_SAMPLE_VALUES]; /* never unknown: 0 stands in */
	/* The longest single wait or call, or 0 if that is unknown. */
	uint64_t longest_ns;
};

typedef void sample_visitor(const struct sample *sample, void *context);

void visit_samples(const struct record *record, enum view_kind kind, sample_visitor *visitor,
		   void *context);

/*
 * In a record without stages, the program and the thread that stand in for the sample's stage, as
 * in "gzip" or "java/GC Thread". Otherwise, or if they are not known, NULL.
 */
const char *sample_stand_in(const struct record *record, const struct sample *sample,
			    char room[FRAME_NAME_ROOM]);

/* The last part of @path. */
const char *file_name(const char *path);
bool is_jit_code(const struct profiles *profiles, const struct frame *frame);
/* Writes the frame's address into @room, as in "module+0x1f00". */
const char *frame_address(const struct profiles *profiles, const struct frame *frame,
			  char room[FRAME_NAME_ROOM]);
/* The function's name. All code of a module that has none is one function, as in "[libz.so.1]". */
const char *frame_function(const struct profiles *profiles, const struct frame *frame,
			   char room[FRAME_NAME_ROOM]);
/* The function's name. A frame without one is JIT_PATH if it is JIT code, or else its address. */
const char *frame_name(const struct profiles *profiles, const struct frame *frame,
		       char room[FRAME_NAME_ROOM]);

#endif /* DUMP_VIEWS_SAMPLES_H */

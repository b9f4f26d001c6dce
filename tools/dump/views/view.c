// SPDX-License-Identifier: MIT
#include "views/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/errors.h"
#include "views/hotspots.h"

const char *const view_names[] = {
	[VIEW_CPU] = "cpu",
	[VIEW_OFFCPU] = "offcpu",
	[VIEW_WALL] = "wall",
	[VIEW_LOCKS] = "locks",
	[VIEW_PARKED] = "parked",
	[VIEW_SYSCALLS] = "syscalls",
	[VIEW_ALLOCATED] = "allocated",
	[VIEW_LIVE] = "live",
	[VIEW_STAGES] = "stages",
	NULL,
};

/* A view, with the memory that it owns and what building it needs. */
struct owned_view {
	struct view view;
	size_t weight;
	const struct record *record;
	const struct profiles *profiles;
	enum unnamed_code unnamed;
	const char **frame_names; /* each made on first use */
	struct record *memory;
};

bool view_exists(const struct record *record, enum view_kind kind)
{
	const struct extent extent = view_extent(record, kind);

	return was_taken(&extent);
}

static const char *name_of_frame(struct owned_view *owned, uint64_t index)
{
	const struct frame *frame = &owned->profiles->frames.row[index];
	char room[FRAME_NAME_ROOM];

	if (frame->function)
		return frame->function;
	if (!owned->frame_names[index])
		owned->frame_names[index] = record_text(
			owned->memory, owned->unnamed == UNNAMED_BY_MODULE ?
					       frame_function(owned->profiles, frame, room) :
					       frame_name(owned->profiles, frame, room));
	return owned->frame_names[index];
}

static const char *name_of_root(struct owned_view *owned, const struct sample *sample)
{
	char room[FRAME_NAME_ROOM];

	return record_printf(owned->memory, "[%s]",
			     sample_stand_in(owned->record, sample, room) ?:
				     sample->site.stage			  ?:
									    OUTSIDE_STAGE);
}

/* The function at position @own in the stack is charged with the row's weight. */
static void add_frames(struct owned_view *owned, struct view_row *row, const struct stack *stack,
		       size_t own)
{
	const char *unnamed_caller = "";

	if (stack->truncated)
		row->names[row->depth++] = TRUNCATED_NAME;
	for (size_t i = stack->frames.count; i--;) {
		const uint64_t index = stack->frames.row[i];
		const char *name = name_of_frame(owned, index);

		if (owned->unnamed == UNNAMED_BY_ADDRESS || !*name ||
		    strcmp(name, unnamed_caller) != 0)
			row->names[row->depth++] = name;
		unnamed_caller = owned->profiles->frames.row[index].function ? "" : name;
		if (i == own)
			row->own_depth = row->depth;
	}
}

static void add_row(const struct sample *sample, void *context)
{
	struct owned_view *owned = context;
	struct view *view = &owned->view;
	const struct stack *stack = sample->stack;
	const bool running = view->kind == VIEW_WALL ? !sample->blocked : view->kind == VIEW_CPU;
	struct view_row row = { .weight = sample->values[owned->weight] };

	if (!row.weight)
		return;
	row.names = record_alloc(owned->memory,
				 (stack ? stack->frames.count : 0) + sample->callers.count + 3,
				 sizeof(*row.names));
	for_each_row(caller, sample->callers)
		row.names[row.depth++] = record_printf(owned->memory, "[%s]", *caller);
	row.names[row.depth++] = name_of_root(owned, sample);
	if (stack)
		add_frames(owned, &row, stack, running ? 0 : own_frame(owned->profiles, stack));
	if (sample->leaf)
		row.names[row.depth++] = record_text(owned->memory, sample->leaf);
	if (!stack)
		row.own_depth = row.depth;

	APPEND(view->rows, row);
	view->total = figure_add(view->total, row.weight);
}

static int by_names(const void *left, const void *right)
{
	const struct view_row *a = left, *b = right;

	for (size_t i = 0; i < a->depth && i < b->depth; i++) {
		const int order = a->names[i] == b->names[i] ? 0 : strcmp(a->names[i], b->names[i]);

		if (order)
			return order;
	}
	return (a->depth > b->depth) - (a->depth < b->depth);
}

static void add_weight(void *to, const void *from)
{
	struct view_row *sum = to;

	sum->weight = figure_add(sum->weight, ((const struct view_row *)from)->weight);
}

struct view *view_new(const struct record *record, enum view_kind kind, enum unnamed_code unnamed)
{
	const struct view_type *type = &view_types[kind];
	struct owned_view *owned = allocated(calloc(1, sizeof(*owned)));

	owned->view.kind = kind;
	owned->view.title = type->title;
	owned->view.unit = type->values[type->weight].unit;
	owned->weight = view_weight(record, kind);
	owned->record = record;
	owned->profiles = &record->profiles;
	owned->unnamed = unnamed;
	owned->memory = record_new();
	owned->frame_names = record_alloc(owned->memory, record->profiles.frames.count,
					  sizeof(*owned->frame_names));
	visit_samples(record, kind, add_row, owned);
	MERGE_ROWS(owned->view.rows, by_names, add_weight);
	return &owned->view;
}

void view_free(struct view *view)
{
	struct owned_view *owned = (struct owned_view *)view;

	if (!view)
		return;
	record_free(owned->memory);
	free(view->rows.row);
	free(owned);
}

// SPDX-License-Identifier: MIT
#include "views/view.h"

#include <stdio.h>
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
	const struct profiles *profiles;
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

	if (!owned->frame_names[index])
		owned->frame_names[index] =
			frame->function ?:
					  record_text(owned->memory,
						      frame_name(owned->profiles, frame, room));
	return owned->frame_names[index];
}

static const char *name_of_stage(struct owned_view *owned, const char *stage)
{
	const size_t size = strlen(stage) + sizeof("[]");
	char *name = record_alloc(owned->memory, size, 1);

	snprintf(name, size, "[%s]", stage);
	return name;
}

static void add_row(const struct sample *sample, void *context)
{
	struct owned_view *owned = context;
	struct view *view = &owned->view;
	const size_t frames = sample->stack ? sample->stack->frames.count : 0;
	struct view_row row = { .weight = sample->values[owned->weight] };

	if (!row.weight)
		return;
	row.names = record_alloc(owned->memory, frames + 3, sizeof(*row.names));
	row.names[row.depth++] = name_of_stage(owned, sample->site.stage ?: OUTSIDE_STAGE);
	if (sample->stack && sample->stack->truncated)
		row.names[row.depth++] = TRUNCATED_NAME;
	for (size_t i = frames; i--;)
		row.names[row.depth++] = name_of_frame(owned, sample->stack->frames.row[i]);
	row.own_depth = row.depth;
	if (sample->leaf)
		row.names[row.depth++] = record_text(owned->memory, sample->leaf);
	if (!sample->stack)
		row.own_depth = row.depth;
	else if (view->kind == VIEW_WALL ? sample->blocked : view->kind != VIEW_CPU)
		row.own_depth -= own_frame(owned->profiles, sample->stack);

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

struct view *view_new(const struct record *record, enum view_kind kind)
{
	const struct view_type *type = &view_types[kind];
	struct owned_view *owned = allocated(calloc(1, sizeof(*owned)));

	owned->view.kind = kind;
	owned->view.title = type->title;
	owned->view.unit = type->values[type->weight].unit;
	owned->weight = view_weight(record, kind);
	owned->profiles = &record->profiles;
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

// SPDX-License-Identifier: MIT
#include "stacks/describe.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "stacks/demangle.h"
#include "stacks/jit.h"
#include "stacks/paths.h"

/* A distinct point, and its frames: one, and one more for each inlined call. */
struct distinct_point {
	struct code_point point;
	size_t first_frame;
	size_t frame_count;
};

struct description {
	struct record *record;
	bool whole_paths;
	htab_t distinct_index;
	LIST(struct distinct_point *) points;
	LIST(struct code_module) modules;
	LIST(struct frame) frames;
	struct perf_map jit_names; /* those of the module that is being named */
};

static hashval_t hash_point(const void *point)
{
	return iterative_hash(point, sizeof(struct code_point), 0);
}

static int same_point(const void *left, const void *right)
{
	const struct code_point *a = left, *b = right;

	return a->module == b->module && a->offset == b->offset;
}

static void note_point(struct description *description, const struct code_point *point)
{
	void **slot = htab_find_slot(description->distinct_index, point, INSERT);
	struct distinct_point *distinct;

	if (*slot)
		return;
	*slot = distinct = allocated(calloc(1, sizeof(*distinct)));
	distinct->point = *point;
	description->points.row = room_for_another(description->points.row,
						   description->points.count, sizeof(void *));
	description->points.row[description->points.count++] = distinct;
}

static int compare_points(const void *left, const void *right)
{
	const struct code_point *a = &(*(struct distinct_point *const *)left)->point;
	const struct code_point *b = &(*(struct distinct_point *const *)right)->point;

	if (a->module == b->module)
		return (a->offset > b->offset) - (a->offset < b->offset);
	return !a->module || (b->module && a->module->serial < b->module->serial) ? -1 : 1;
}

static void add_module(struct description *description, const struct module *module)
{
	const struct build_id *id = module->binary ? binary_build_id(module->binary) : &module->id;
	const char *path = description->whole_paths ? module->path : basename(module->path);
	struct code_module row = { .path = record_text(description->record, path) };
	char text[BUILD_ID_TEXT_ROOM];

	build_id_format(id, text);
	if (id->size)
		row.build_id = record_text(description->record, text);
	APPEND(description->modules, row);
	perf_map_clear(&description->jit_names);
	if (module->jit)
		jit_read_names(module->jit, &description->jit_names);
}

static const char *function_of(const struct description *description,
			       const struct source_location *location)
{
	char name[FUNCTION_NAME_ROOM];

	if (!location->symbol || !*location->symbol)
		return NULL;
	if (location->verbatim)
		snprintf(name, sizeof(name), "%s", location->symbol);
	else if (location->unscoped)
		scoped_name(&location->function, name);
	else
		demangle(location->symbol, name);
	if (location->stub)
		snprintf(name + strlen(name), sizeof(name) - strlen(name), "@plt");
	if (!description->whole_paths)
		drop_directories(name);
	return record_text(description->record, name);
}

static const char *file_of(const struct description *description,
			   const struct source_location *location)
{
	char path[PATH_MAX];

	if (!location->file)
		return NULL;
	if (description->whole_paths)
		source_path_whole(location->directory, location->file, path);
	else
		source_path_shareable(location->directory, location->file, path);
	return record_text(description->record, path);
}

static void add_frames(struct description *description, struct distinct_point *distinct)
{
	const struct module *module = distinct->point.module;
	struct source_location locations[MAX_INLINE_DEPTH];
	const char *jit_name = perf_map_find(&description->jit_names, distinct->point.offset);
	struct frame frame = {
		.module = module ? description->modules.count - 1 : KHPROF_UNKNOWN,
		.address = distinct->point.offset,
	};

	locations[0] = (struct source_location){ .symbol = jit_name, .verbatim = true };
	distinct->first_frame = description->frames.count;
	distinct->frame_count = 1;
	if (module && module->binary &&
	    binary_address(module->binary, distinct->point.offset, &frame.address))
		distinct->frame_count =
			binary_locations(module->binary, frame.address, locations) ?: 1;
	for (size_t i = distinct->frame_count; i--;) {
		frame.function = function_of(description, &locations[i]);
		frame.file = file_of(description, &locations[i]);
		frame.line = locations[i].line ?: KHPROF_UNKNOWN;
		frame.inlined = i;
		APPEND(description->frames, frame);
	}
}

/* Goes module by module, so that each module's names are read once, however few fit in memory. */
static void name_points(struct description *description)
{
	const struct module *module = NULL;

	qsort(description->points.row, description->points.count, sizeof(void *), compare_points);
	for (size_t i = 0; i < description->points.count; i++) {
		struct distinct_point *distinct = description->points.row[i];

		if (distinct->point.module && distinct->point.module != module) {
			module = distinct->point.module;
			add_module(description, module);
		}
		add_frames(description, distinct);
	}
	perf_map_clear(&description->jit_names);
}

static struct stack stack_of(const struct description *description, const struct call_chain *chain)
{
	const struct distinct_point *points[MAX_STACK_DEPTH];
	struct stack stack = { .truncated = chain->truncated };
	size_t room = 0;

	for (size_t i = 0; i < chain->depth; i++) {
		points[i] = htab_find(description->distinct_index, &chain->points[i]);
		room += points[i]->frame_count;
	}
	stack.frames.row = record_alloc(description->record, room, sizeof(*stack.frames.row));
	for (size_t i = 0; i < chain->depth; i++) {
		for (size_t inlined = 0; inlined < points[i]->frame_count; inlined++)
			stack.frames.row[stack.frames.count++] = points[i]->first_frame + inlined;
	}
	return stack;
}

static void *move_rows(struct record *record, void *rows, size_t count, size_t size)
{
	void *kept = record_alloc(record, count, size);

	if (rows)
		memcpy(kept, rows, count * size);
	free(rows);
	return kept;
}

void describe_stacks(struct record *record, struct call_chain *const *chains, size_t count,
		     bool whole_paths)
{
	struct profiles *profiles = &record->profiles;
	struct description description = {
		.record = record,
		.whole_paths = whole_paths,
		.distinct_index = hash_table_new(hash_point, same_point, free),
	};

	for (size_t i = 0; i < count; i++) {
		for (size_t level = 0; level < chains[i]->depth; level++)
			note_point(&description, &chains[i]->points[level]);
	}
	if (description.points.count)
		name_points(&description);

	profiles->stacks.row = record_alloc(record, count, sizeof(struct stack));
	profiles->stacks.count = count;
	for (size_t i = 0; i < count; i++)
		profiles->stacks.row[i] = stack_of(&description, chains[i]);
	profiles->modules.count = description.modules.count;
	profiles->modules.row = move_rows(record, description.modules.row,
					  description.modules.count, sizeof(struct code_module));
	profiles->frames.count = description.frames.count;
	profiles->frames.row = move_rows(record, description.frames.row, description.frames.count,
					 sizeof(struct frame));
	free(description.points.row);
	htab_delete(description.distinct_index);
}

// SPDX-License-Identifier: MIT
#include "stacks/jit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/errors.h"
#include "stacks/procfs.h"
#include "stacks/retry.h"

#define MAX_GENERATIONS 8
#define MAX_COVERED 64
#define COMPARED_BYTES 64
#define PYTHON_PREFIX "py::"

/*
 * A file's code that anonymous code was mapped over. perf does not report unmapping, so only equal
 * bytes show that the new code is a copy, and that the file was not simply unloaded.
 */
struct covered {
	struct area area;
	bool compared;
	bool same;
};

struct jit {
	struct perf_map_author author;
	struct module *parent;
	unsigned int generation;
	LIST(struct covered) covered;
	uint64_t questions; /* calls of jit_is_python() that found no map */
	bool has_map;
	bool python;
};

static void add_covered(struct jit *jit, struct covered covered)
{
	if (jit->covered.count == MAX_COVERED)
		return;
	module_hold(covered.area.module);
	APPEND(jit->covered, covered);
}

struct jit *jit_new(pid_t pid, const struct mapping *mapping, struct module *parent)
{
	struct jit *jit = allocated(calloc(1, sizeof(*jit)));

	jit->author = perf_map_author_of(pid, mapping);
	if (!parent)
		return jit;
	jit->author.since = MIN(jit->author.since, parent->jit->author.since);
	for_each_row(covered, parent->jit->covered)
		add_covered(jit, *covered);
	jit->parent = parent->jit->generation < MAX_GENERATIONS ? parent : parent->jit->parent;
	jit->generation = jit->parent->jit->generation + 1;
	module_hold(jit->parent);
	return jit;
}

void jit_free(struct jit *jit)
{
	if (!jit)
		return;
	for_each_row(covered, jit->covered)
		module_put(covered->area.module);
	free(jit->covered.row);
	module_put(jit->parent);
	perf_map_author_clear(&jit->author);
	free(jit);
}

static bool overlaps(const struct area *area, const struct mapping *mapping)
{
	return area->start < mapping->start + mapping->size && mapping->start < area->end;
}

void jit_note_covered(struct jit *jit, const struct address_space *space,
		      const struct mapping *mapping)
{
	for (size_t i = 0; i < jit->covered.count; i++)
		jit->covered.row[i].compared &= !overlaps(&jit->covered.row[i].area, mapping);
	for_each_row(area, space->areas) {
		if (area->module->binary && overlaps(area, mapping))
			add_covered(jit, (struct covered){ *area });
	}
}

static bool holds_same_code(const struct jit *jit, uint64_t address, const struct code_point *point)
{
	const uint64_t slack = address % COMPARED_BYTES;
	unsigned char in_file[COMPARED_BYTES], in_memory[COMPARED_BYTES];

	return binary_read(point->module->binary, point->offset - slack, in_file,
			   sizeof(in_file)) &&
	       procfs_read_memory(jit->author.pid, address - slack, in_memory, sizeof(in_memory)) &&
	       !memcmp(in_file, in_memory, sizeof(in_file));
}

void jit_find_original(struct jit *jit, struct code_point *point)
{
	const uint64_t address = point->offset;

	for (size_t i = jit->covered.count; i--;) {
		struct covered *covered = &jit->covered.row[i];
		const struct area *area = &covered->area;
		const struct code_point original = { area->module,
						     address - area->start + area->file_offset };

		if (address < area->start || address >= area->end || !area->module->binary)
			continue;
		if (!covered->compared)
			covered->same = holds_same_code(jit, address, &original);
		covered->compared = true;
		if (covered->same) {
			*point = original;
			return;
		}
	}
}

bool jit_is_python(struct jit *jit)
{
	char name[sizeof(PYTHON_PREFIX)];

	if (!jit->has_map && is_time_to_retry(&jit->questions)) {
		jit->has_map = perf_map_peek(&jit->author, name, sizeof(name));
		jit->python = jit->has_map && !strcmp(name, PYTHON_PREFIX);
	}
	return jit->python || (jit->parent && jit_is_python(jit->parent->jit));
}

void jit_read_names(const struct jit *jit, struct perf_map *map)
{
	if (jit->parent)
		jit_read_names(jit->parent->jit, map);
	perf_map_read(map, &jit->author);
}

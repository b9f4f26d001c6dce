// SPDX-License-Identifier: MIT
#include "stacks/address_space.h"

#include <stdlib.h>
#include <string.h>

/* The index of the first area that ends after @address. */
static size_t first_beyond(const struct address_space *space, uint64_t address)
{
	size_t first = 0;

	for (size_t left = space->areas.count; left;) {
		const size_t half = left / 2;

		if (space->areas.row[first + half].end > address) {
			left = half;
		} else {
			first += half + 1;
			left -= half + 1;
		}
	}
	return first;
}

static void insert(struct address_space *space, size_t at, struct area area)
{
	APPEND(space->areas, area);
	memmove(&space->areas.row[at + 1], &space->areas.row[at],
		(space->areas.count - 1 - at) * sizeof(area));
	space->areas.row[at] = area;
}

static void remove_at(struct address_space *space, size_t at)
{
	struct area *area = &space->areas.row[at];

	module_put(area->module);
	memmove(area, area + 1, (--space->areas.count - at) * sizeof(*area));
}

/* Afterwards no area straddles @address. Returns the index of the first one from there on. */
static size_t split(struct address_space *space, uint64_t address)
{
	const size_t at = first_beyond(space, address);
	struct area upper;

	if (at == space->areas.count || space->areas.row[at].start >= address)
		return at;
	upper = space->areas.row[at];
	upper.file_offset += address - upper.start;
	upper.start = space->areas.row[at].end = address;
	module_hold(upper.module);
	insert(space, at + 1, upper);
	return at + 1;
}

/*
 * perf does not report unmapping, so a full space drops its oldest area. The earliest quarter is
 * spared, since the program and its libraries are mapped first.
 */
static void remove_stale(struct address_space *space)
{
	const struct area *rows = space->areas.row;
	size_t oldest = 0;
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < space->areas.count; i++) {
		if (rows[i].serial > MAX_AREAS / 4 && rows[i].serial < least) {
			least = rows[i].serial;
			oldest = i;
		}
	}
	remove_at(space, oldest);
}

void address_space_map(struct address_space *space, const struct mapping *mapping,
		       struct module *module)
{
	const uint64_t start = mapping->start, end = start + mapping->size;
	size_t first;

	if (end <= start) {
		module_put(module);
		return;
	}
	first = split(space, start);
	for (size_t beyond = split(space, end); beyond > first; beyond--)
		remove_at(space, beyond - 1);
	insert(space, first,
	       (struct area){ start, end, module->jit ? start : mapping->file_offset, module,
			      ++space->serial });
	while (space->areas.count > MAX_AREAS)
		remove_stale(space);
}

struct address_space address_space_copy(const struct address_space *space, struct module *jit)
{
	struct address_space copy = { .serial = space->serial };

	for_each_row(area, space->areas) {
		struct area same = *area;

		if (same.module->jit)
			same.module = jit;
		module_hold(same.module);
		APPEND(copy.areas, same);
	}
	return copy;
}

void address_space_clear(struct address_space *space)
{
	for_each_row(area, space->areas)
		module_put(area->module);
	free(space->areas.row);
	*space = (struct address_space){ 0 };
}

struct code_point address_space_find(const struct address_space *space, uint64_t address)
{
	const size_t at = first_beyond(space, address);
	const struct area *area;

	if (at == space->areas.count || space->areas.row[at].start > address)
		return (struct code_point){ NULL, address };
	area = &space->areas.row[at];
	return (struct code_point){ area->module, address - area->start + area->file_offset };
}

// SPDX-License-Identifier: MIT
#include "stacks/source_map.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/containers.h"
#include "base/errors.h"
#include "model/record.h"
#include "stacks/ranges.h"

#define MAX_NESTING 256

struct unit {
	Dwarf_Die die;
	bool indexed;
	struct ranges functions; /* the values are offsets of entries */
};

/* libdw's own search needs .debug_aranges, which clang leaves out, and scans a unit each time. */
struct source_map {
	Dwarf *dwarf;
	LIST(struct unit) units;
	struct ranges code; /* the values are indexes of units */
};

static void add_ranges(struct ranges *ranges, Dwarf_Die *die, uint64_t value)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* Linkers put the code that they discard at 0 or 1. */
		if (start > 1 && start < end)
			APPEND(*ranges, (struct range){ start, end, value });
	}
}

struct source_map *source_map_new(Dwarf *dwarf)
{
	struct source_map *map = allocated(calloc(1, sizeof(*map)));
	struct unit unit = { 0 };
	size_t header;

	map->dwarf = dwarf;
	for (Dwarf_Off at = 0, next;
	     !dwarf_nextcu(dwarf, at, &next, &header, NULL, NULL, NULL) && next > at; at = next) {
		if (!dwarf_offdie(dwarf, at + header, &unit.die))
			continue;
		add_ranges(&map->code, &unit.die, map->units.count);
		APPEND(map->units, unit);
	}
	ranges_sort(&map->code);
	return map;
}

void source_map_free(struct source_map *map)
{
	if (!map)
		return;
	for_each_row(unit, map->units)
		free(unit->functions.row);
	free(map->units.row);
	free(map->code.row);
	free(map);
}

/* Functions can lie within namespaces, types and other functions. */
static void index_functions(struct ranges *functions, Dwarf_Die *parent, unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(functions, &die, dwarf_dieoffset(&die));
		if (tag != DW_TAG_inlined_subroutine)
			index_functions(functions, &die, nesting + 1);
	} while (!dwarf_siblingof(&die, &die));
}

/* Moves @scope to the block or inlined call directly within it that holds @address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return false;
	do {
		if (dwarf_tag(&die) != DW_TAG_subprogram && dwarf_haspc(&die, address) > 0) {
			*scope = die;
			return true;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool is_cxx(Dwarf_Die *unit)
{
	const int language = dwarf_srclang(unit);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static void name_location(struct source_location *location, Dwarf_Die *unit, Dwarf_Die *function)
{
	const char *linked = text_of(function, DW_AT_linkage_name);

	if (!linked)
		linked = text_of(function, DW_AT_MIPS_linkage_name);
	/* Prefer the linkage name only if it is mangled. In C it would be an internal alias. */
	if (linked && linked[0] == '_' && (linked[1] == 'Z' || linked[1] == 'R')) {
		location->symbol = linked;
		return;
	}
	location->symbol = text_of(function, DW_AT_name) ?: linked;
	location->unscoped = !linked && is_cxx(unit);
	location->function = *function;
}

static void locate_call(struct source_location *location, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		location->file = dwarf_filesrc(files, number, NULL, NULL);
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number))
		location->line = number;
}

static void locate_address(struct source_location *location, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;

	if (!line)
		return;
	location->file = dwarf_linesrc(line, NULL, NULL);
	if (!dwarf_lineno(line, &number) && number > 0)
		location->line = (uint64_t)number;
}

size_t source_map_find(struct source_map *map, uint64_t address,
		       struct source_location locations[MAX_INLINE_DEPTH])
{
	const struct range *found = ranges_find(&map->code, address);
	struct source_location blank = { 0 };
	struct unit *unit;
	Dwarf_Die scope;
	size_t last = 0;

	if (!found)
		return 0;
	unit = &map->units.row[found->value];
	if (!unit->indexed) {
		index_functions(&unit->functions, &unit->die, 0);
		ranges_sort(&unit->functions);
		unit->indexed = true;
	}
	blank.directory = text_of(&unit->die, DW_AT_comp_dir);
	locations[0] = blank;
	found = ranges_find(&unit->functions, address);
	if (found && dwarf_offdie(map->dwarf, found->value, &scope)) {
		name_location(&locations[0], &unit->die, &scope);
		while (descend(&scope, address)) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
				continue;
			locate_call(&locations[last], &unit->die, &scope);
			if (last == MAX_INLINE_DEPTH - 1)
				return MAX_INLINE_DEPTH;
			locations[++last] = blank;
			name_location(&locations[last], &unit->die, &scope);
		}
	}
	locate_address(&locations[last], &unit->die, address);
	return last + 1;
}

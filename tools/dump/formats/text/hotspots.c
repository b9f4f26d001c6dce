// SPDX-License-Identifier: MIT
/*
 * A view's table: its heaviest stages or locks, and under each the heaviest locations in the code.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "formats/text/report.h"
#include "views/hotspots.h"
#include "views/shortfall.h"

/* A function's name longer than this loses its parameters and template arguments. */
#define LONG_NAME 32

#define CODE_HEADINGS "~stage and function", "~where", "~calling"

struct limits {
	size_t groups;
	size_t spots;
	/*
	 * A spot under one part in so many of the whole is left out, unless it is its group's
	 * first.
	 */
	uint64_t smallest_part;
};

static const struct limits brief_limits = { 6, 4, 100 };
static const struct limits full_limits = { 40, 25, 1000 };

static const struct {
	const char *title;
	const char *headings[TABLE_MAX_COLUMNS];
} layouts[VIEW_KINDS] = {
	[VIEW_CPU] = { "CPU profile", { CODE_HEADINGS, ">samples", ">time", ">share" } },
	[VIEW_OFFCPU] = { "Off-CPU profile", { CODE_HEADINGS, ">waits", ">time", ">share" } },
	[VIEW_WALL] = { "Wall time, on and off the CPU",
			{ CODE_HEADINGS, ">running", ">blocked", ">wall", ">share" } },
	[VIEW_LOCKS] = { "Contended locks",
			 { "~lock and waiter", "~where", "~stage", "~released in", ">waits",
			   ">time", ">longest" } },
	[VIEW_PARKED] = { "Parked: waiting for work or a signal, not for a lock",
			  { CODE_HEADINGS, ">waits", ">time", ">longest" } },
	[VIEW_SYSCALLS] = { "System calls",
			    { "~stage and call", ">calls", ">errors", ">time", ">mean", ">longest",
			      ">share" } },
	[VIEW_ALLOCATED] = { "Heap profile: allocated",
			     { CODE_HEADINGS, ">blocks", ">bytes", ">share" } },
	[VIEW_LIVE] = { "Heap profile: never freed",
			{ CODE_HEADINGS, ">blocks", ">bytes", ">share" } },
};

/* Returns the text after the bracket that closes the one at @at, or NULL. */
static const char *after_brackets(const char *at)
{
	const char open = *at, close = open == '<' ? '>' : ')';

	for (size_t depth = 0; *at; at++) {
		depth += *at == open;
		if (*at == close && at[-1] != '-' && !--depth)
			return at + 1;
	}
	return NULL;
}

/*
 * A table shortens a cell by cutting out its middle, which would leave little of a long C++ name
 * but its brackets. So the brackets go instead.
 */
void table_function(struct table *table, const char *indent, const char *name)
{
	char *plain = allocated(calloc(strlen(name) + 1, 1)), *end = plain;
	bool shorten = strlen(name) > LONG_NAME;

	while (*name) {
		const char *rest = NULL;

		if (shorten && strchr("<(", *name) && end > plain &&
		    (isalnum((unsigned char)end[-1]) || end[-1] == '_')) {
			rest = after_brackets(name);
			shorten = rest;
		}
		if (rest)
			name = rest;
		else
			*end++ = *name++;
	}
	table_printf(table, "%s%s", indent, plain);
	free(plain);
}

static void add_figures(struct table *table, enum view_kind kind, const struct weights *sum,
			uint64_t total)
{
	const bool bytes = kind == VIEW_ALLOCATED || kind == VIEW_LIVE;

	if (kind == VIEW_WALL) {
		table_figure(table, as_duration(sum->weight - sum->blocked_ns));
		table_figure(table, as_duration(sum->blocked_ns));
	} else {
		table_figure(table, as_count(sum->values[kind == VIEW_LIVE ? 2 : 0]));
	}
	if (kind == VIEW_SYSCALLS)
		table_figure(table, as_count(sum->values[1]));
	table_figure(table, bytes ? as_bytes(sum->weight) : as_duration(sum->weight));
	if (kind == VIEW_SYSCALLS)
		table_figure(table, as_mean(sum->weight, sum->values[0], KHPROF_UNIT_NANOSECONDS));
	if (kind == VIEW_SYSCALLS || kind == VIEW_LOCKS || kind == VIEW_PARKED)
		table_figure(table, as_duration(sum->longest_ns ?: KHPROF_UNKNOWN));
	if (kind != VIEW_LOCKS && kind != VIEW_PARKED)
		table_figure(table, as_percent(sum->weight, total));
}

static void add_spot(struct table *table, enum view_kind kind, const struct hotspot *spot)
{
	table_function(table, "  ", spot->function);
	if (kind == VIEW_SYSCALLS)
		return;
	table_text(table, spot->location);
	if (kind == VIEW_LOCKS) {
		table_text(table, spot->stage);
		table_text(table, spot->releaser);
	} else {
		table_function(table, "", spot->callee);
	}
}

/* Many quick calls are worth a row as well as a few slow ones. */
static bool is_notable(const struct weights *part, const struct weights *whole,
		       const struct limits *limits)
{
	return part->weight >= whole->weight / limits->smallest_part ||
	       part->values[0] > whole->values[0] / 10;
}

/* Returns how many of the group's spots got a row. */
static size_t add_group(struct table *table, enum view_kind kind, const struct hot_group *group,
			const struct hotspots *all, const struct limits *limits)
{
	size_t shown = 0;

	table_text(table, group->name);
	for (size_t column = 1; *table->headings[column] == '~'; column++)
		table_text(table, "");
	add_figures(table, kind, &group->sum, all->sum.weight);
	for_each_row(spot, group->spots) {
		if (strcmp(spot->function, OVERFLOW_NAME) != 0 && shown &&
		    (shown >= limits->spots || !is_notable(&spot->sum, &all->sum, limits)))
			continue;
		add_spot(table, kind, spot);
		add_figures(table, kind, &spot->sum, all->sum.weight);
		shown++;
	}
	return shown;
}

static void print_shares(const struct printer *printer, enum view_kind kind,
			 const struct hotspots *found, size_t hidden)
{
	struct clauses shares = { 0 }, rest = { 0 };

	if (kind != VIEW_SYSCALLS)
		clause(&shares, "", as_percent(found->truncated, found->sum.weight),
		       " in truncated stacks");
	clause(&shares, "", as_percent(found->unattributed, found->sum.weight), " unattributed");
	if (found->overflow)
		clause(&shares, "", as_percent(found->overflow, found->sum.weight),
		       " in " OVERFLOW_NAME ", for want of room");
	if (hidden)
		counted(&rest, hidden, " smaller row is left out.", " smaller rows are left out.");
	if (*shares.text)
		print_paragraph(printer, REPORT_INDENT, "%s.%s%s", shares.text, hidden ? " " : "",
				rest.text);
}

void report_hotspots(const struct printer *printer, const struct record *record,
		     enum view_kind kind, bool full)
{
	const struct limits *limits = full ? &full_limits : &brief_limits;
	struct hotspots found = hotspots_find(record, kind);
	char **caveats = view_caveats(record, kind);
	const char *headings[TABLE_MAX_COLUMNS];
	struct table table = { headings, .notes = caveats };
	size_t hidden = 0, groups = 0;

	memcpy(headings, layouts[kind].headings, sizeof(headings));
	if (found.by_program && kind == VIEW_LOCKS)
		headings[2] = "~program";
	else if (found.by_program)
		headings[0] = "~program and function";
	for_each_row(group, found.groups) {
		hidden += group->spots.count;
		if (groups++ < limits->groups &&
		    (full || is_notable(&group->sum, &found.sum, limits)))
			hidden -= add_group(&table, kind, group, &found, limits);
	}
	print_table(printer, &table, layouts[kind].title);
	if (found.groups.count) {
		print_shares(printer, kind, &found, hidden);
	} else if (full || (kind != VIEW_PARKED && kind != VIEW_LIVE && kind != VIEW_WALL)) {
		print_break(printer);
		print_paragraph(printer, 0, "%s: none", layouts[kind].title);
		for (char **caveat = caveats; *caveat; caveat++)
			print_paragraph(printer, REPORT_INDENT, "%s", *caveat);
	}
	free(caveats);
	hotspots_release(&found);
}

// SPDX-License-Identifier: MIT
#include "model/paths.h"

#include <string.h>

#include "model/sum.h"

/* The order of the first stages that differ, or 0 if one path begins with the other. */
static int compare_common(const struct call_path *a, const struct call_path *b)
{
	int order = 0;

	for (size_t i = 0; !order && i < a->count && i < b->count; i++)
		order = strcmp(a->row[i], b->row[i]);
	return order;
}

int compare_paths(const struct call_path *a, const struct call_path *b)
{
	return compare_common(a, b) ?: compare_figures(a->count, b->count);
}

bool is_under(const struct call_path *path, const struct call_path *above)
{
	return path->count > above->count && !compare_common(path, above);
}

const char *stage_of_path(const struct call_path *path)
{
	return path->count ? path->row[path->count - 1] : "";
}

const char *path_text(struct record *memory, const struct call_path *path)
{
	size_t size = 1;
	char *text, *end;

	for_each_row(stage, *path)
		size += strlen(*stage) + strlen(KHPROF_PATH_SEPARATOR);
	end = text = record_alloc(memory, size, 1);
	for_each_row(stage, *path)
		end = stpcpy(stpcpy(end, stage == path->row ? "" : KHPROF_PATH_SEPARATOR), *stage);
	return text;
}

size_t count_paths(const struct record *record, const char *stage)
{
	size_t count = 0;

	for_each_row(row, record->stage_tree)
		count += !strcmp(stage_of_path(&row->path), stage);
	return count;
}

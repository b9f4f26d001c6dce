/* SPDX-License-Identifier: GPL-2.0 */
/* For the tests of the lock and system-call profiles. */
#ifndef KHPROF_TESTS_MODULE_PROFILES_H
#define KHPROF_TESTS_MODULE_PROFILES_H

#include "harness.h"

/* A table of columns and rows, as an array of objects. */
static inline json_object *rows_of(json_object *record, const char *path)
{
	json_object *table = record_at(record, path), *rows = json_object_new_array();

	for (size_t i = 0; i < record_length(table, "rows"); i++) {
		json_object *row = json_object_new_object();

		for (size_t j = 0; j < record_length(table, "columns"); j++)
			json_object_object_add(
				row, json_object_get_string(record_row(table, "columns", j)),
				json_object_get(json_object_array_get_idx(
					record_row(table, "rows", i), j)));
		json_object_array_add(rows, row);
	}
	return rows;
}

/* Whether the member is this string, or for NULL whether it is null. */
static inline bool text_is(json_object *row, const char *key, const char *text)
{
	if (!text || record_is_null(row, key))
		return !text && record_is_null(row, key);
	return !strcmp(record_string(row, key), text);
}

static inline bool gap_says(json_object *record, const char *what, const char *words)
{
	json_object *gap = record_find(record, "gaps", "what", what);

	return gap && strstr(record_string(gap, "reason"), words);
}

#endif /* KHPROF_TESTS_MODULE_PROFILES_H */

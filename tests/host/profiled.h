/* SPDX-License-Identifier: GPL-2.0 */
/* The sample record with profiles whose figures are planted, and altered copies of it. */
#ifndef KHPROF_TESTS_PROFILED_H
#define KHPROF_TESTS_PROFILED_H

#include "../dump/sample.h"

/* A JSON string, with all that means something to a terminal or to folded stacks. */
#define HOSTILE_NAME "\"a;b\\n\\u001b[2J\\\"\\u202e<i>\""

/* Stores the planted record as "in.json" in a scratch directory, and returns it too. */
static inline json_object *planted_begin(void)
{
	json_object *planted, *record;
	struct json_object_iter entry;

	sample_begin();
	planted = json_tokener_parse(output_of("cat \"$KHPROF_FIXTURES/profiles-planted.json\""));
	REQUIRE(planted);
	record = sample_load();
	json_object_object_foreachC(planted, entry)
		json_object_object_add(record, entry.key, entry.val);
	sample_store(record);
	return record;
}

/* Replaces an element of the array at @path with the JSON @text, and stores the record. */
static inline void planted_set(json_object *record, const char *path, size_t index,
			       const char *text)
{
	REQUIRE(index < record_length(record, path));
	json_object_array_put_idx(record_at(record, path), index, json_tokener_parse(text));
	sample_store(record);
}

#endif /* KHPROF_TESTS_PROFILED_H */

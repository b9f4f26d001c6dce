/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of KeyHog's formats share. They work on "in.json". */
#ifndef KHPROF_TESTS_KEYHOG_H
#define KHPROF_TESTS_KEYHOG_H

#include "sample.h"

#define SHOW(format) "khprof-dump show --format " format " "
#define EXPECT_NUMBER(number, from, path) EXPECT_EQ(number, record_number(from, path))
#define EXPECT_TEXT(text, from, path) EXPECT_STREQ(text, record_string(from, path))

/* Reads a KeyHog document without leaving a copy for the check against khprof's schema. */
static inline json_object *document_from(const char *line)
{
	json_tokener *tokener = json_tokener_new_ex(100);
	json_object *document = json_tokener_parse_ex(tokener, output_of(line), -1);

	REQUIRE(document);
	return document;
}

static inline json_object *row_with(json_object *from, const char *path, const char *key,
				    const char *value)
{
	json_object *row = record_find(from, path, key, value);

	if (!row)
		FAIL("no row of \"%s\" has the %s \"%s\"", path, key, value);
	return row;
}

/* Whether "in.json" comes back the same as @format, both directly and through khprof's JSON. */
static inline bool survives(const char *format)
{
	json_object *original = document_from("cat in.json");
	char direct[64], indirect[128];

	snprintf(direct, sizeof(direct), SHOW("%s") "in.json", format);
	snprintf(indirect, sizeof(indirect), SHOW("json") "in.json | " SHOW("%s") "-", format);
	return json_object_equal(original, document_from(direct)) &&
	       json_object_equal(original, document_from(indirect));
}

/* Changes one key of "in.json", as sample_set() does. */
static inline void edit(const char *path, const char *key, const char *text)
{
	json_object *document = sample_load();

	sample_set(document, path, key, text);
	sample_store(document);
}

#endif /* KHPROF_TESTS_KEYHOG_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The sample record, altered copies of it, and checks on what khprof-dump prints. */
#ifndef KHPROF_TESTS_SAMPLE_H
#define KHPROF_TESTS_SAMPLE_H

#include <locale.h>
#include <wchar.h>

#include "harness.h"

/* Paths quoted for command lines. Both files hold the same run of "staged everything". */
#define SAMPLE_JSON "\"$KHPROF_FIXTURES/run-v1.json\""
#define SAMPLE_SNAPSHOT "\"$KHPROF_FIXTURES/run-v1.khprof\""

#define EXPECT_HAS(text, part) EXPECT_TRUE(occurs(text, part, true))
#define EXPECT_LACKS(text, part) EXPECT_TRUE(occurs(text, part, false))

static inline bool occurs(const char *text, const char *part, bool wanted)
{
	const bool found = strstr(text, part);

	if (found != wanted)
		fprintf(stderr, "# \"%s\" is %s:\n%s\n", part, found ? "in" : "not in", text);
	return found == wanted;
}

/* Enters a scratch directory and copies the sample there, as "in.json". */
static inline void sample_begin(void)
{
	struct command copy;

	enter_scratch_directory();
	REQUIRE_EQ(0, command_run(&copy, "cat " SAMPLE_JSON " >in.json"));
}

static inline json_object *sample_load(void)
{
	json_object *record = json_object_from_file("in.json");

	REQUIRE(record);
	return record;
}

static inline void sample_store(json_object *record)
{
	REQUIRE_EQ(0, json_object_to_file_ext("in.json", record, JSON_C_TO_STRING_PRETTY));
}

/* Sets a key of the object at @path to any text at all, or removes the key if the text is NULL. */
static inline void sample_set(json_object *record, const char *path, const char *key,
			      const char *text)
{
	json_object *object = record_at(record, path), *value;

	if (!text) {
		json_object_object_del(object, key);
		return;
	}
	value = json_object_new_object();
	json_object_set_serializer(value, json_object_userdata_to_json_string, strdup(text),
				   json_object_free_userdata);
	json_object_object_add(object, key, value);
}

/* Makes "in.json" the sample with one change. */
static inline void sample_with(const char *path, const char *key, const char *text)
{
	json_object *record;

	sample_begin();
	record = sample_load();
	sample_set(record, path, key, text);
	sample_store(record);
}

/* Cuts the columns and each row of @table to their first @width cells. */
static inline void keep_columns(json_object *table, size_t width)
{
	json_object *columns = record_at(table, "columns");
	const size_t count = json_object_array_length(columns);
	json_object *rows = json_object_object_get(table, "rows")	  ?:
				    json_object_object_get(table, "kept") ?:
				    record_at(table, "samples");

	if (count <= width)
		return;
	json_object_array_del_idx(columns, width, count - width);
	for (size_t i = 0; i < json_object_array_length(rows); i++)
		json_object_array_del_idx(record_row(rows, "", i), width, count - width);
}

/*
 * Whether @whole has all that @part has. Later versions may add keys, and columns at the end of a
 * table, but must keep the old. Added columns are taken out of @whole.
 */
static inline bool includes(json_object *whole, json_object *part)
{
	struct json_object_iter entry;
	json_object *value;

	if (json_object_is_type(part, json_type_array)) {
		for (size_t i = 0; i < record_length(part, ""); i++) {
			if (!includes(record_row(whole, "", i), record_row(part, "", i)))
				return false;
		}
		return record_length(whole, "") == record_length(part, "");
	}
	if (!json_object_is_type(part, json_type_object))
		return json_object_equal(whole, part);
	if (record_has(part, "columns"))
		keep_columns(whole, record_length(part, "columns"));
	json_object_object_foreachC(part, entry) {
		if (!json_object_object_get_ex(whole, entry.key, &value) ||
		    !includes(value, entry.val))
			return false;
	}
	return true;
}

/* The output of a command that must succeed. */
static inline char *output_of(const char *line)
{
	struct command command;

	if (command_run(&command, "%s", line))
		FAIL("\"%s\" ended with status %d: %s", line, command.status, command.err);
	return command.out;
}

/* Makes runs of spaces one, so that tests need not know the columns' widths. */
static inline char *squeezed(char *text)
{
	char *out = text;

	for (const char *at = text; *at; at++) {
		if (at[0] != ' ' || at[1] != ' ')
			*out++ = *at;
	}
	*out = '\0';
	return text;
}

static inline char *squeezed_report(void)
{
	return squeezed(output_of("khprof-dump show --all in.json"));
}

/* Whether @line ends with @status, prints nothing on stdout, and has @message on stderr. */
static inline bool fails_with(const char *line, int status, const char *message)
{
	struct command command;

	if (command_run(&command, "%s", line) == status && !*command.out &&
	    strstr(command.err, message))
		return true;
	fprintf(stderr, "# \"%s\": wanted status %d and \"%s\", got %d and: %.300s%s\n", line,
		status, message, command.status, command.out, command.err);
	return false;
}

/* Whether @text has none of the control characters that the tests put into names. */
static inline bool is_inert(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (*at == '\x7f' || (*at != '\n' && (unsigned char)*at < ' '))
			return false;
	}
	return !strstr(text, "\xc2\x9b") && !strstr(text, "\xe2\x80\xae") && !strchr(text, '\xff');
}

/* Without a UTF-8 locale, as in the guest, a report can hold only ASCII and U+FFFD. */
static inline size_t widest_line(const char *text)
{
	const bool utf8 = setlocale(LC_CTYPE, "C.UTF-8");
	size_t widest = 0, width = 0;
	wchar_t character;

	for (int length; *text; text += length) {
		if (!strncmp(text, "\xef\xbf\xbd", 3)) {
			length = 3;
			width++;
		} else {
			REQUIRE(utf8 || (unsigned char)*text < 0x80);
			length = mbtowc(&character, text, MB_CUR_MAX);
			REQUIRE(length > 0 && (character == '\n' || wcwidth(character) >= 0));
			width = character == '\n' ? 0 : width + wcwidth(character);
		}
		widest = width > widest ? width : widest;
	}
	return widest;
}

#endif /* KHPROF_TESTS_SAMPLE_H */

// SPDX-License-Identifier: MIT
/* Writes a record as JSON, by the descriptions in model/fields*.c. */
#include <json-c/json.h>
#include <string.h>

#include "base/contents.h"
#include "base/errors.h"
#include "base/memory.h"
#include "base/unicode.h"
#include "json/json.h"
#include "json/table.h"
#include "model/fields.h"
#include "model/quantity.h"
#include "model/trim.h"

#define INDENTED (JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED)

static json_object *build_value(const struct field *field, const char *row);

void document_add(json_object *object, const char *key, json_object *value)
{
	if (json_object_object_add(object, key, value))
		out_of_memory();
}

static json_object *build_number(uint64_t number)
{
	return allocated(json_object_new_uint64(number));
}

static json_object *build_text(const char *text)
{
	return text ? allocated(json_object_new_string(text)) : NULL;
}

static json_object *add_fields(json_object *object, const struct field *fields, const char *row)
{
	for (const struct field *field = fields; field->key; field++) {
		json_object *value;

		if (!field_applies(fields, field, row))
			continue;
		if (field->pooled)
			document_add(object, TABLE_STRINGS,
				     json_table_strings(field, row + field->offset));
		if (field->type == FIELD_TABLE)
			document_add(object, TABLE_COLUMNS,
				     json_table_columns(field, row + field->offset));
		value = build_value(field, row);
		if (value || !field->sparse)
			document_add(object, field->key, value);
	}
	return object;
}

static json_object *build_object(const struct field *fields, const char *row)
{
	return add_fields(allocated(json_object_new_object()), fields, row);
}

static json_object *build_list(const struct field *field, const void *member)
{
	const bool map = field->type == FIELD_MAP;
	json_object *rows = allocated(map ? json_object_new_object() : json_object_new_array());
	struct any_list list;

	memcpy(&list, member, sizeof(list));
	for (size_t i = 0; i < list.count; i++) {
		const char *row = list.row + i * field->row_size, *key;
		json_object *value = field->bare ? build_value(field->fields, row) :
						   build_object(field->fields, row);

		if (map) {
			memcpy(&key, row, sizeof(key));
			document_add(rows, key, value);
		} else if (json_object_array_add(rows, value)) {
			out_of_memory();
		}
	}
	return rows;
}

static json_object *build_counters(const struct record *record)
{
	json_object *counters = allocated(json_object_new_object());

	for_each_row(metric, record->metrics) {
		if (metric->kind == KHPROF_KIND_COUNTER)
			document_add(counters, metric->name, build_number(metric->value));
	}
	return counters;
}

/* NULL is JSON's null. */
static json_object *build_value(const struct field *field, const char *row)
{
	const void *member = row + field->offset;
	const uint64_t *number = member;

	switch (field->type) {
	case FIELD_NUMBER:
		return build_number(*number);
	case FIELD_FIGURE:
		return known(*number) ? build_number(*number) : NULL;
	case FIELD_DIGITS:
		return known(*number) || !field->nullable ? build_text(as_id(*number).text) : NULL;
	case FIELD_FLAG:
		return allocated(json_object_new_boolean(field_number(field, row)));
	case FIELD_TEXT:
	case FIELD_TEXT_OR_NULL:
	case FIELD_TIME:
		return build_text(*(const char *const *)member);
	case FIELD_CHOICE:
		return build_text(field->names[field_number(field, row)]);
	case FIELD_OBJECT:
		if (field->nullable && fields_are_blank(field->fields, member))
			return NULL;
		return build_object(field->fields, member);
	case FIELD_ARRAY:
	case FIELD_MAP:
		return build_list(field, member);
	case FIELD_TABLE:
		return json_table_rows(field, member);
	case FIELD_OPAQUE:
		return json_object_get(*(json_object *const *)member);
	case FIELD_COUNTERS:
		return build_counters(member);
	}
	return NULL;
}

/* JSON goes to terminals too, and json-c escapes only the characters below space. */
static const char *next_control(const char *text, uint32_t *code, size_t *length)
{
	for (; *text; text++) {
		if ((unsigned char)*text >= 0x7f && (*length = utf8_decode(text, code)) &&
		    unicode_is_control(*code))
			break;
	}
	return text;
}

static void print_escaped(FILE *out, const char *text)
{
	const char *control;
	size_t length = 0;
	uint32_t code = 0;

	for (; *(control = next_control(text, &code, &length)); text = control + length) {
		fwrite(text, 1, control - text, out);
		fprintf(out, "\\u%04x", code);
	}
	fwrite(text, 1, control - text, out);
	fputc('\n', out);
}

static size_t printed_size(const char *text)
{
	size_t size = strlen(text) + 1, length = 0;
	uint32_t code;

	for (; *(text = next_control(text, &code, &length)); text += length)
		size += strlen("\\u0000") - length;
	return size;
}

const char *document_text(json_object *value, int style)
{
	const bool former = require_memory(true);
	const char *text = json_object_to_json_string_ext(value, style);

	require_memory(former);
	return allocated((void *)text);
}

/* Releases @document. Returns its size, and prints it unless that is above @limit. */
static size_t print_within(FILE *out, json_object *document, int style, size_t limit)
{
	const char *text = document_text(document, style | JSON_C_TO_STRING_NOSLASHESCAPE);
	const size_t size = printed_size(text);

	if (size <= limit)
		print_escaped(out, text);
	json_object_put(document);
	return size;
}

json_object *document_new(const char *schema, unsigned int version)
{
	json_object *document = allocated(json_object_new_object());

	document_add(document, "schema", build_text(schema));
	document_add(document, "version", build_number(version));
	return document;
}

void document_add_keys(json_object *object, const struct record *record, const char *const *keys)
{
	for (const struct field *field = record_fields; field->key; field++) {
		if (name_index(keys, field->key) >= 0)
			document_add(object, field->key, build_value(field, (const char *)record));
	}
}

void document_print(FILE *out, json_object *document)
{
	print_within(out, document, INDENTED, SIZE_MAX);
}

json_object *record_to_json(const struct record *record)
{
	return add_fields(document_new(RECORD_SCHEMA, RECORD_VERSION), record_fields,
			  (const char *)record);
}

static size_t print_record(FILE *out, const struct record *record)
{
	return print_within(out, record_to_json(record), INDENTED, CONTENTS_MAX_SIZE);
}

/* Shortens the timeline if need be: a file too large to read again would lose its totals too. */
void write_json(FILE *out, const struct record *record)
{
	const size_t rows = timeline_rows(&record->timeline);
	size_t size = print_record(out, record), kept = rows;
	double share = 1;

	/*
	 * Rows differ in length, so each try leaves more room to spare. The last try keeps no
	 * row.
	 */
	for (unsigned int spare = 64; kept && size > CONTENTS_MAX_SIZE; spare /= 2) {
		struct record *trimmed;

		share *= (double)CONTENTS_MAX_SIZE / (double)size * (spare - 1) / spare;
		trimmed = record_trimmed(record, share);
		kept = timeline_rows(&trimmed->timeline);
		size = print_record(out, trimmed);
		record_free(trimmed);
	}
	if (size > CONTENTS_MAX_SIZE) {
		document_print(out, record_to_json(record));
		complain("the record is larger than the %d MiB that show reads", CONTENTS_MAX_MIB);
	} else if (kept < rows) {
		complain(
			"the record keeps the newest %zu of the timeline's %zu rows, to stay within "
			"the %d MiB that show reads",
			kept, rows, CONTENTS_MAX_MIB);
	}
}

void write_json_line(FILE *out, const struct record *record)
{
	print_within(out, record_to_json(record), JSON_C_TO_STRING_PLAIN, SIZE_MAX);
}

// SPDX-License-Identifier: MIT
/* Reads a record from a parsed JSON document, by the descriptions in model/fields*.c. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/fields.h"
#include "json/json.h"

#define NO_COLUMN SIZE_MAX

struct reader {
	struct record *record;
	json_object *document;
	struct cause *cause;
};

/* The keys and indexes that lead to a value, the innermost first. Only an error spells them out. */
struct path {
	const struct path *parent;
	const char *key; /* NULL in an array */
	size_t index;
};

static bool read_value(const struct reader *reader, const struct path *path, json_object *value,
		       const struct field *field, char *row);
static bool read_table(const struct reader *reader, const struct path *path, json_object *object,
		       const struct field *table, char *owner);

static void print_path(FILE *out, const struct path *path)
{
	if (path->parent)
		print_path(out, path->parent);
	if (path->key)
		fprintf(out, "%s%.120s", path->parent ? "." : "", path->key);
	else
		fprintf(out, "[%zu]", path->index);
}

static PRINTF_LIKE(3) bool refuse(const struct reader *reader, const struct path *path,
				  const char *format, ...)
{
	FILE *out = allocated(fmemopen(reader->cause->text, sizeof(reader->cause->text), "w"));
	va_list args;

	print_path(out, path);
	fputc(' ', out);
	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	fclose(out);
	return false;
}

static const char *describe(json_type type)
{
	static const char *const phrases[] = {
		[json_type_null] = "null",	  [json_type_boolean] = "a boolean",
		[json_type_double] = "a number",  [json_type_int] = "a number",
		[json_type_object] = "an object", [json_type_array] = "an array",
		[json_type_string] = "a string",
	};

	return phrases[type];
}

static bool expect(const struct reader *reader, const struct path *path, json_object *value,
		   json_type type)
{
	return json_object_is_type(value, type) ||
	       refuse(reader, path, "is %s, but must be %s", describe(json_object_get_type(value)),
		      describe(type));
}

/* Other programs may have rewritten 1000 as 1000.0 or 1e3. */
static bool read_double(const struct reader *reader, const struct path *path, double real,
			uint64_t *number)
{
	if (isnan(real))
		return refuse(reader, path, "is NaN, but must be a number");
	if (real < 0)
		return refuse(reader, path, "is negative");
	if (real >= 0x1p64)
		return refuse(reader, path, "is out of range: it does not fit in 64 bits");
	if (real >= 0x1p53)
		return refuse(reader, path,
			      "is out of range for a floating-point number, which loses digits");
	*number = (uint64_t)real;
	return (double)*number == real || refuse(reader, path, "is not a whole number");
}

static bool read_number(const struct reader *reader, const struct path *path, json_object *value,
			uint64_t *number)
{
	if (json_object_is_type(value, json_type_double))
		return read_double(reader, path, json_object_get_double(value), number);
	if (!expect(reader, path, value, json_type_int))
		return false;
	if (json_object_get_int64(value) < 0)
		return refuse(reader, path, "is negative");
	*number = json_object_get_uint64(value);
	return true;
}

static bool read_figure(const struct reader *reader, const struct path *path, json_object *value,
			uint64_t *figure)
{
	*figure = KHPROF_UNKNOWN;
	if (!value)
		return true;
	if (!read_number(reader, path, value, figure))
		return false;
	return known(*figure) || refuse(reader, path, "is out of range: the largest is 2^64 - 2");
}

static bool read_text(const struct reader *reader, const struct path *path, json_object *value,
		      const char **text)
{
	if (!expect(reader, path, value, json_type_string))
		return false;
	*text = record_text(reader->record, json_object_get_string(value));
	return true;
}

static bool parse_digits(json_object *value, uint64_t *number)
{
	const char *text = json_object_is_type(value, json_type_string) ?
				   json_object_get_string(value) :
				   "";
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

static const struct field *digits_of(const struct field *identifier)
{
	const struct field *field = identifier;

	while (field->type != FIELD_DIGITS || field->offset != identifier->offset)
		field++;
	return field;
}

/*
 * Gives an identifier back the digits that it lost as a double. If @digits do not round to the
 * number, the number wins, so a program that changes it need not know of the string.
 */
static bool restore_identifier(json_object *value, json_object *digits, const struct field *field,
			       char *row)
{
	uint64_t exact;

	if (!parse_digits(digits, &exact) || exact <= LARGEST_SAFE_NUMBER ||
	    json_object_is_type(value, json_type_string) ||
	    json_object_get_double(value) != (double)exact)
		return false;
	memcpy(row + field->offset, &exact, sizeof(exact));
	return true;
}

/* In @pattern, 0 stands for any digit. Returns the text after the match, or NULL. */
static const char *match(const char *text, const char *pattern)
{
	for (; *pattern; pattern++, text++) {
		if (*pattern == '0' ? !isdigit((unsigned char)*text) : *text != *pattern)
			return NULL;
	}
	return text;
}

static bool is_time(const char *text)
{
	text = match(text, "0000-00-00T00:00:00");
	if (!text)
		return false;
	if (match(text, ".0"))
		text += 1 + strspn(text + 1, "0123456789");
	text = match(text, *text == '+' ? "+00:00" : *text == '-' ? "-00:00" : "Z");
	return text && !*text;
}

static bool read_time(const struct reader *reader, const struct path *path, json_object *value,
		      const char **text)
{
	char time[64];

	if (!expect(reader, path, value, json_type_string))
		return false;
	if (snprintf(time, sizeof(time), "%s", json_object_get_string(value)) >= (int)sizeof(time))
		return refuse(reader, path, "is too long for a time");
	/* RFC 3339 lets a space stand for the T, and either letter be in lower case. */
	for (char *at = time; *at; at++)
		*at = *at == ' ' ? 'T' : (char)toupper((unsigned char)*at);
	*text = record_text(reader->record, time);
	return is_time(time) || refuse(reader, path, "is not a time like 2030-01-31T12:00:00Z");
}

static bool read_choice(const struct reader *reader, const struct path *path, json_object *value,
			const struct field *field, char *row)
{
	int index;

	if (!expect(reader, path, value, json_type_string))
		return false;
	index = name_index(field->names, json_object_get_string(value));
	if (index < 0)
		return refuse(reader, path, "has the unknown value \"%.60s\"",
			      json_object_get_string(value));
	field_set_number(field, row, index);
	return true;
}

static bool read_object(const struct reader *reader, const struct path *path, json_object *object,
			const struct field *fields, char *row)
{
	if (path && !expect(reader, path, object, json_type_object))
		return false;

	for (const struct field *field = fields; field->key; field++) {
		const struct path here = { .parent = path, .key = field->key };
		json_object *value = NULL;

		if (!field_applies(fields, field, row))
			continue;
		if (!json_object_object_get_ex(object, field->key, &value)) {
			if (!field->optional)
				return refuse(reader, &here, "is missing");
			/* An absent figure reads as null; anything else stays zero or empty. */
			if (field->type != FIELD_FIGURE && field->type != FIELD_OBJECT)
				continue;
		}
		if (field->type == FIELD_OBJECT && field->optional && !value) {
			fields_blank(field->fields, row + field->offset);
			continue;
		}
		if (field->identifier &&
		    restore_identifier(value, json_object_object_get(object, digits_of(field)->key),
				       field, row))
			continue;
		if (field->type == FIELD_TABLE ? !read_table(reader, path, object, field, row) :
						 !read_value(reader, &here, value, field, row))
			return false;
	}
	return true;
}

static bool read_row(const struct reader *reader, const struct path *path, json_object *value,
		     const struct field *list, char *row)
{
	return list->bare ? read_value(reader, path, value, list->fields, row) :
			    read_object(reader, path, value, list->fields, row);
}

static char *make_list(const struct reader *reader, const struct field *field, size_t count,
		       void *member)
{
	const struct any_list list = { record_alloc(reader->record, count, field->row_size),
				       count };

	memcpy(member, &list, sizeof(list));
	return list.row;
}

static bool read_array(const struct reader *reader, const struct path *path, json_object *array,
		       const struct field *field, void *member)
{
	struct path here = { .parent = path };
	bool ok = true;
	size_t count;
	char *row;

	if (!expect(reader, path, array, json_type_array))
		return false;
	count = array_length(array);
	row = make_list(reader, field, count, member);
	for (; ok && here.index < count; here.index++, row += field->row_size) {
		json_object *element = array_take(array, here.index);

		ok = read_row(reader, &here, element, field, row);
		json_object_put(element);
	}
	return ok;
}

static bool read_map(const struct reader *reader, const struct path *path, json_object *map,
		     const struct field *field, void *member)
{
	struct json_object_iter entry;
	char *row;

	if (!expect(reader, path, map, json_type_object))
		return false;
	row = make_list(reader, field, json_object_object_length(map), member);
	json_object_object_foreachC(map, entry) {
		const struct path here = { .parent = path, .key = entry.key };
		const char *name = record_text(reader->record, entry.key);

		memcpy(row, &name, sizeof(name));
		if (!read_row(reader, &here, entry.val, field, row))
			return false;
		row += field->row_size;
	}
	return true;
}

/* Returns the index of the column that holds each of @fields, or NULL on failure. */
static const size_t *find_columns(const struct reader *reader, const struct path *path,
				  json_object *columns, const struct field *fields)
{
	size_t count = 0, *indexes;

	if (!expect(reader, path, columns, json_type_array))
		return NULL;
	while (fields[count].key)
		count++;
	indexes = record_alloc(reader->record, count, sizeof(*indexes));
	for (size_t i = 0; i < count; i++) {
		const char *name;

		while ((name = json_object_get_string(
				json_object_array_get_idx(columns, indexes[i]))) &&
		       strcmp(name, fields[i].key) != 0)
			indexes[i]++;
		if (!name && fields[i].optional) {
			indexes[i] = NO_COLUMN;
		} else if (!name) {
			refuse(reader, path, "lacks \"%s\"", fields[i].key);
			return NULL;
		}
	}
	return indexes;
}

struct strings {
	const char **row;
	size_t count;
};

static bool read_strings(const struct reader *reader, const struct path *path, json_object *object,
			 struct strings *strings)
{
	static const struct field text = { .type = FIELD_TEXT };
	static const struct field list = { .bare = true,
					   .row_size = sizeof(*strings->row),
					   .fields = &text };

	return read_array(reader, &(struct path){ path, TABLE_STRINGS },
			  json_object_object_get(object, TABLE_STRINGS), &list, strings);
}

static bool read_cell(const struct reader *reader, const struct path *path, json_object *value,
		      const struct field *field, const struct strings *strings, char *row)
{
	uint64_t index = 0;

	if (!field->pooled || !value)
		return read_value(reader, path, value, field, row);
	if (!read_number(reader, path, value, &index))
		return false;
	if (index >= strings->count)
		return refuse(reader, path,
			      "is out of range: it has %" PRIu64 ", but there are %zu strings",
			      index, strings->count);
	memcpy(row + field->offset, &strings->row[index], sizeof(*strings->row));
	return true;
}

/* A column that the table lacks reads as null if it holds figures, or else stays zero or empty. */
static bool read_cells(const struct reader *reader, const struct path *path, json_object *cells,
		       const struct field *fields, const size_t *indexes,
		       const struct strings *strings, char *row)
{
	for (const struct field *field = fields; field->key; field++) {
		json_object *value = json_object_array_get_idx(cells, indexes[field - fields]);

		if (indexes[field - fields] == NO_COLUMN && field->type != FIELD_FIGURE)
			continue;
		if (field->identifier &&
		    restore_identifier(
			    value,
			    json_object_array_get_idx(cells, indexes[digits_of(field) - fields]),
			    field, row))
			continue;
		if (!read_cell(reader, &(struct path){ path, field->key }, value, field, strings,
			       row))
			return false;
	}
	return true;
}

/* @object holds the rows and the names of their columns. */
static bool read_table(const struct reader *reader, const struct path *path, json_object *object,
		       const struct field *table, char *owner)
{
	const struct path columns_path = { path, TABLE_COLUMNS }, rows_path = { path, table->key };
	json_object *columns = unfold(json_object_object_get(object, TABLE_COLUMNS));
	json_object *rows = json_object_object_get(object, table->key);
	const size_t *indexes = find_columns(reader, &columns_path, columns, table->fields);
	struct path here = { .parent = &rows_path };
	struct strings strings = { 0 };
	size_t count, width;
	bool ok = true;
	char *row;

	if (!indexes || !expect(reader, &rows_path, rows, json_type_array))
		return false;
	if (table->pooled && !read_strings(reader, path, object, &strings))
		return false;
	count = array_length(rows);
	width = json_object_array_length(columns);
	row = make_list(reader, table, count, owner + table->offset);
	for (; ok && here.index < count; here.index++, row += table->row_size) {
		json_object *cells = array_take(rows, here.index);

		ok = expect(reader, &here, cells, json_type_array) &&
		     (json_object_array_length(cells) == width ||
		      refuse(reader, &here, "has %zu cells for %zu columns",
			     json_object_array_length(cells), width)) &&
		     read_cells(reader, &here, cells, table->fields, indexes, &strings, row);
		json_object_put(cells);
	}
	return ok;
}

/* A counter that "metrics" does not describe gets the unit "count". */
static bool read_undescribed_counters(const struct reader *reader, const struct path *path,
				      json_object *counters)
{
	json_object *described = json_object_object_get(reader->document, "metrics");
	struct record *record = reader->record;
	size_t room = record->metrics.count + json_object_object_length(counters);
	struct metric *rows = record_alloc(record, room, sizeof(*rows));
	struct json_object_iter entry;

	record->metrics.row = memcpy(rows, record->metrics.row,
				     record->metrics.count * sizeof(*rows));
	json_object_object_foreachC(counters, entry) {
		const struct path here = { .parent = path, .key = entry.key };
		struct metric *metric = &rows[record->metrics.count];

		if (json_object_object_get(described, entry.key))
			continue;
		metric->name = record_text(record, entry.key);
		metric->kind = KHPROF_KIND_COUNTER;
		metric->unit = KHPROF_UNIT_COUNT;
		if (!read_number(reader, &here, entry.val, &metric->value))
			return false;
		record->metrics.count++;
	}
	return true;
}

static bool read_counters(const struct reader *reader, const struct path *path,
			  json_object *counters)
{
	if (!expect(reader, path, counters, json_type_object))
		return false;

	for (size_t i = 0; i < reader->record->metrics.count; i++) {
		struct metric *metric = &reader->record->metrics.row[i];
		const struct path here = { .parent = path, .key = metric->name };
		json_object *value;
		bool present = json_object_object_get_ex(counters, metric->name, &value);

		if (present != (metric->kind == KHPROF_KIND_COUNTER))
			return refuse(reader, &here, "is %s, but \"metrics\" calls it a %s",
				      present ? "there" : "missing", kind_names[metric->kind]);
		if (present && !read_number(reader, &here, value, &metric->value))
			return false;
	}
	return read_undescribed_counters(reader, path, counters);
}

static bool read_value(const struct reader *reader, const struct path *path, json_object *value,
		       const struct field *field, char *row)
{
	void *member = row + field->offset;

	switch (field->type) {
	case FIELD_NUMBER:
		return read_number(reader, path, value, member);
	case FIELD_FIGURE:
		return read_figure(reader, path, value, member);
	case FIELD_DIGITS: /* restore_identifier() has taken what it needs */
		return !value || parse_digits(value, &(uint64_t){ 0 }) ||
		       refuse(reader, path,
			      "is not a string of decimal digits that fit in 64 bits");
	case FIELD_FLAG:
		field_set_number(field, row, json_object_get_boolean(value));
		return expect(reader, path, value, json_type_boolean);
	case FIELD_TEXT:
		return read_text(reader, path, value, member);
	case FIELD_TEXT_OR_NULL:
		return !value || read_text(reader, path, value, member);
	case FIELD_TIME:
		return read_time(reader, path, value, member);
	case FIELD_CHOICE:
		return read_choice(reader, path, value, field, row);
	case FIELD_OBJECT:
		return read_object(reader, path, value, field->fields, member);
	case FIELD_ARRAY:
		return read_array(reader, path, value, field, member);
	case FIELD_MAP:
		return read_map(reader, path, value, field, member);
	case FIELD_OPAQUE:
		*(json_object **)member = json_object_get(unfold(value));
		return !value || expect(reader, path, value, json_type_object);
	case FIELD_COUNTERS:
		return read_counters(reader, path, value);
	case FIELD_TABLE: /* read_object() reads it, together with its columns */
		break;
	}
	return false;
}

static bool check_version(const struct reader *reader)
{
	const char *schema =
		json_object_get_string(json_object_object_get(reader->document, "schema"));
	const struct path path = { .key = "version" };
	uint64_t version = 0;
	json_object *value;

	if (!schema || strcmp(schema, RECORD_SCHEMA) != 0) {
		cause_set(reader->cause,
			  "not a khprof record: it is JSON without \"schema\": \"%s\"",
			  RECORD_SCHEMA);
		return false;
	}
	if (!json_object_object_get_ex(reader->document, path.key, &value))
		return refuse(reader, &path, "is missing");
	if (!read_number(reader, &path, value, &version))
		return false;
	if (version > RECORD_VERSION)
		return refuse(reader, &path,
			      "%" PRIu64 " is newer than this khprof-dump, which reads version %d",
			      version, RECORD_VERSION);
	return version || refuse(reader, &path, "is out of range: the first is 1");
}

bool record_json_check_version(json_object *document, struct cause *cause)
{
	return check_version(&(struct reader){ .document = document, .cause = cause });
}

struct record *record_from_json(json_object *document, struct cause *cause)
{
	struct record *record = record_new();
	const struct reader reader = { record, document, cause };

	if (!check_version(&reader) ||
	    !read_object(&reader, NULL, document, record_fields, (char *)record) ||
	    !profiles_check(&record->profiles, cause)) {
		record_free(record);
		return NULL;
	}
	if (!json_object_object_get(document, "state"))
		record->state = record_last_state(record);
	record_sort_maps(record);
	return record;
}

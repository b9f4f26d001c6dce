// SPDX-License-Identifier: MIT
/*
 * A table can have millions of rows, and json-c's tree would take ten times the
 * memory of their text. So the rows are printed straight from the model, one to a line.
 */
#include "json/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "model/quantity.h"
#include "base/string_pool.h"

struct rows {
	const struct field *table;
	struct any_list list;
};

static void put(struct printbuf *out, const char *text)
{
	if (printbuf_memappend(out, text, (int)strlen(text)) < 0)
		out_of_memory();
}

static void put_number(struct printbuf *out, uint64_t number)
{
	char digits[24] = { 0 }, *first = &digits[sizeof(digits) - 1];

	do {
		*--first = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	put(out, first);
}

static void put_text(struct printbuf *out, const char *text)
{
	const char *at = text;
	json_object *string;

	while ((unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
		at++;
	if (!*at) {
		put(out, "\"");
		put(out, text);
		put(out, "\"");
		return;
	}
	string = allocated(json_object_new_string(text));
	text = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
	put(out, allocated((void *)text));
	json_object_put(string);
}

static void put_digits(struct printbuf *out, const struct field *field, uint64_t number)
{
	if (known(number) || !field->nullable)
		put_text(out, as_id(number).text);
	else
		put(out, "null");
}

static void put_cell(struct printbuf *out, const struct field *field, const char *row);

static void put_key(struct printbuf *out, const char *key)
{
	put_text(out, key);
	put(out, ":");
}

static void put_object(struct printbuf *out, const struct field *fields, const char *row)
{
	for (const struct field *field = fields; field->key; field++) {
		put(out, field == fields ? "{" : ",");
		put_key(out, field->key);
		put_cell(out, field, row);
	}
	put(out, "}");
}

static void put_list(struct printbuf *out, const struct field *field, const void *member)
{
	const bool map = field->type == FIELD_MAP;
	struct any_list list;

	memcpy(&list, member, sizeof(list));
	put(out, map ? "{" : "[");
	for (size_t i = 0; i < list.count; i++) {
		const char *row = list.row + i * field->row_size;

		put(out, i ? "," : "");
		if (map)
			put_key(out, *(const char *const *)(const void *)row);
		if (field->bare)
			put_cell(out, field->fields, row);
		else
			put_object(out, field->fields, row);
	}
	put(out, map ? "}" : "]");
}

static void put_cell(struct printbuf *out, const struct field *field, const char *row)
{
	const void *member = row + field->offset;
	const char *const *text = member;
	const uint64_t *number = member;

	if (field->row_size)
		put_list(out, field, member);
	else if (field->type == FIELD_DIGITS)
		put_digits(out, field, *number);
	else if (field->type == FIELD_FLAG)
		put(out, field_number(field, row) ? "true" : "false");
	else if (field->type == FIELD_CHOICE)
		put_text(out, field->names[field_number(field, row)]);
	else if (field->type == FIELD_NUMBER || (field->type == FIELD_FIGURE && known(*number)))
		put_number(out, *number);
	else if (field->type != FIELD_FIGURE && *text)
		put_text(out, *text);
	else
		put(out, "null");
}

static const char *pooled_text(const struct field *field, const char *row)
{
	return field->pooled ? field_text(field, row) : NULL;
}

/* Returns NULL for a table that has no pool. */
static struct string_pool *pool_of(const struct rows *rows)
{
	struct string_pool *pool = rows->table->pooled ? string_pool_new() : NULL;

	for (size_t i = 0; pool && i < rows->list.count; i++) {
		const char *row = rows->list.row + i * rows->table->row_size;

		for (const struct field *field = rows->table->fields; field->key; field++) {
			if (pooled_text(field, row))
				string_pool_index(pool, pooled_text(field, row));
		}
	}
	return pool;
}

static bool has_large_identifier(const struct rows *rows, const struct field *digits)
{
	for (size_t i = 0; i < rows->list.count; i++) {
		uint64_t number;

		memcpy(&number, rows->list.row + i * rows->table->row_size + digits->offset,
		       sizeof(number));
		if (number > LARGEST_SAFE_NUMBER && (known(number) || !digits->nullable))
			return true;
	}
	return false;
}

/* The columns of digits would only lengthen a table in which no identifier needs them. */
static size_t width_of(const struct rows *rows)
{
	const struct field *fields = rows->table->fields;
	size_t all = 0, plain = 0;
	bool needed = false;

	for (; fields[all].key; all++) {
		if (fields[all].type == FIELD_DIGITS)
			needed = needed || has_large_identifier(rows, &fields[all]);
		else
			plain++;
	}
	return needed ? all : plain;
}

/* With a NULL @row, this prints the names of the columns. */
static void put_row(struct printbuf *out, const struct field *fields, size_t width, const char *row,
		    struct string_pool *pool)
{
	for (const struct field *field = fields; field < fields + width; field++) {
		put(out, field == fields ? "[" : ",");
		if (!row)
			put_text(out, field->key);
		else if (pooled_text(field, row))
			put_number(out, string_pool_index(pool, pooled_text(field, row)));
		else
			put_cell(out, field, row);
	}
	put(out, "]");
}

static void put_line_break(struct printbuf *out, int level, int flags)
{
	if (!(flags & JSON_C_TO_STRING_PRETTY))
		return;
	put(out, "\n");
	while (level--)
		put(out, "  ");
}

static int print_columns(json_object *value, struct printbuf *out, int level, int flags)
{
	const struct rows *rows = json_object_get_userdata(value);

	put_row(out, rows->table->fields, width_of(rows), NULL, NULL);
	return 0;
}

static int print_strings(json_object *value, struct printbuf *out, int level, int flags)
{
	struct string_pool *pool = pool_of(json_object_get_userdata(value));

	put(out, "[");
	for (size_t i = 0; i < pool->count; i++) {
		put(out, i ? "," : "");
		put_line_break(out, level + 1, flags);
		put_text(out, pool->strings[i]);
	}
	if (pool->count)
		put_line_break(out, level, flags);
	put(out, "]");
	string_pool_free(pool);
	return 0;
}

static int print_rows(json_object *value, struct printbuf *out, int level, int flags)
{
	const struct rows *rows = json_object_get_userdata(value);
	struct string_pool *pool = pool_of(rows);
	const size_t width = width_of(rows);

	put(out, "[");
	for (size_t i = 0; i < rows->list.count; i++) {
		put(out, i ? "," : "");
		put_line_break(out, level + 1, flags);
		put_row(out, rows->table->fields, width, rows->list.row + i * rows->table->row_size,
			pool);
	}
	if (rows->list.count)
		put_line_break(out, level, flags);
	put(out, "]");
	string_pool_free(pool);
	return 0;
}

static json_object *printed_by(json_object_to_json_string_fn *print, const struct field *table,
			       const void *list)
{
	json_object *value = allocated(json_object_new_array());
	struct rows *rows = allocated(malloc(sizeof(*rows)));

	rows->table = table;
	memcpy(&rows->list, list, sizeof(rows->list));
	json_object_set_serializer(value, print, rows, json_object_free_userdata);
	return value;
}

json_object *json_table_columns(const struct field *table, const void *list)
{
	return printed_by(print_columns, table, list);
}

json_object *json_table_strings(const struct field *table, const void *list)
{
	return printed_by(print_strings, table, list);
}

json_object *json_table_rows(const struct field *table, const void *list)
{
	return printed_by(print_rows, table, list);
}

// SPDX-License-Identifier: MIT
/*
 * A table can have millions of rows, and json-c's tree would take ten times the
 * memory of their text. So they are printed straight from the model, one to a line.
 */
#include "json_table.h"

#include <stdlib.h>
#include <string.h>

#include "cli.h"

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

static void put_cell(struct printbuf *out, const struct field *field, const void *member)
{
	const char *const *text = member;
	const uint64_t *number = member;

	if (field->type == FIELD_FLAG)
		put(out, *(const bool *)member ? "true" : "false");
	else if (field->type == FIELD_CHOICE)
		put_text(out, field->names[*(const unsigned int *)member]);
	else if (field->type == FIELD_NUMBER || (field->type == FIELD_FIGURE && known(*number)))
		put_number(out, *number);
	else if (field->type != FIELD_FIGURE && *text)
		put_text(out, *text);
	else
		put(out, "null");
}

/* With a NULL @row, the names of the columns. */
static void put_row(struct printbuf *out, const struct field *fields, const char *row)
{
	for (const struct field *field = fields; field->key; field++) {
		put(out, field == fields ? "[" : ",");
		if (row)
			put_cell(out, field, row + field->offset);
		else
			put_text(out, field->key);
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

	put_row(out, rows->table->fields, NULL);
	return 0;
}

static int print_rows(json_object *value, struct printbuf *out, int level, int flags)
{
	const struct rows *rows = json_object_get_userdata(value);

	put(out, "[");
	for (size_t i = 0; i < rows->list.count; i++) {
		put(out, i ? "," : "");
		put_line_break(out, level + 1, flags);
		put_row(out, rows->table->fields, rows->list.row + i * rows->table->row_size);
	}
	if (rows->list.count)
		put_line_break(out, level, flags);
	put(out, "]");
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

json_object *json_table_columns(const struct field *table)
{
	return printed_by(print_columns, table, &(struct any_list){ 0 });
}

json_object *json_table_rows(const struct field *table, const void *list)
{
	return printed_by(print_rows, table, list);
}

// SPDX-License-Identifier: MIT
/* Records and rows that know nothing yet, by the descriptions in fields.c. */
#include <assert.h>
#include <string.h>

#include "model/fields.h"

static bool is_list(const struct field *field)
{
	return field->row_size;
}

void fields_blank(const struct field *fields, char *row)
{
	for (const struct field *field = fields; field->key; field++) {
		void *member = row + field->offset;

		if (field->type == FIELD_FIGURE)
			*(uint64_t *)member = KHPROF_UNKNOWN;
		else if (field->type == FIELD_OBJECT)
			fields_blank(field->fields, member);
	}
}

bool fields_are_blank(const struct field *fields, const char *row)
{
	for (const struct field *field = fields; field->key; field++) {
		const void *member = row + field->offset;
		struct any_list list = { 0 };

		if (is_list(field))
			memcpy(&list, member, sizeof(list));
		if (list.count || (field->type == FIELD_FIGURE && known(*(const uint64_t *)member)))
			return false;
		if (field->type == FIELD_OBJECT && !fields_are_blank(field->fields, member))
			return false;
	}
	return true;
}

struct record *record_blank(void)
{
	struct record *record = record_new();

	fields_blank(record_fields, (char *)record);
	return record;
}

static const struct field *find_list(const struct field *fields, const char *row, const void *list)
{
	const struct field *found = NULL;

	for (const struct field *field = fields; field->key && !found; field++) {
		if (field->type == FIELD_OBJECT)
			found = find_list(field->fields, row + field->offset, list);
		else if (is_list(field) && row + field->offset == list)
			found = field;
	}
	return found;
}

void record_blank_rows(struct record *record, void *list, size_t room)
{
	const struct field *field = find_list(record_fields, (const char *)record, list);
	struct any_list rows = { 0 };

	assert(field);
	rows.row = record_alloc(record, room, field->row_size);
	for (size_t i = 0; i < room; i++)
		fields_blank(field->fields, rows.row + i * field->row_size);
	memcpy(list, &rows, sizeof(rows));
}

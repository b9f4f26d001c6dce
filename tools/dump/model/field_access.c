// SPDX-License-Identifier: MIT
/* Reads, writes and blanks the members of any row through their descriptions (see fields.h). */
#include <assert.h>
#include <string.h>

#include "model/fields.h"

const struct field *field_named(const struct field *fields, const char *key)
{
	while (fields->key && strcmp(fields->key, key) != 0)
		fields++;
	assert(fields->key);
	return fields;
}

static const struct field *find_list(const struct field *fields, const char *row, const void *list)
{
	const struct field *found = NULL;

	for (const struct field *field = fields; field->key && !found; field++) {
		if (field->type == FIELD_OBJECT)
			found = find_list(field->fields, row + field->offset, list);
		else if (field->row_size && row + field->offset == list)
			found = field;
	}
	return found;
}

const struct field *field_of_list(const struct record *record, const void *list)
{
	const struct field *field = find_list(record_fields, (const char *)record, list);

	assert(field);
	return field;
}

bool field_applies(const struct field *fields, const struct field *field, const char *row)
{
	return !field->only_for || field->only_for >> field_number(fields, row) & 1;
}

uint64_t field_number(const struct field *field, const char *row)
{
	const void *member = row + field->offset;

	if (field->size == sizeof(bool))
		return *(const bool *)member;
	if (field->size == sizeof(unsigned int))
		return *(const unsigned int *)member;
	return *(const uint64_t *)member;
}

void field_set_number(const struct field *field, char *row, uint64_t number)
{
	void *member = row + field->offset;

	if (field->size == sizeof(bool))
		*(bool *)member = number;
	else if (field->size == sizeof(unsigned int))
		*(unsigned int *)member = (unsigned int)number;
	else
		*(uint64_t *)member = number;
}

const char *field_text(const struct field *field, const char *row)
{
	return *(const char *const *)(const void *)(row + field->offset);
}

struct any_list field_list(const struct field *field, const char *row)
{
	struct any_list list;

	memcpy(&list, row + field->offset, sizeof(list));
	return list;
}

void fields_blank(const struct field *fields, char *row)
{
	for (const struct field *field = fields; field->key; field++) {
		if (field->type == FIELD_FIGURE)
			field_set_number(field, row, KHPROF_UNKNOWN);
		else if (field->type == FIELD_OBJECT)
			fields_blank(field->fields, row + field->offset);
	}
}

bool fields_are_blank(const struct field *fields, const char *row)
{
	for (const struct field *field = fields; field->key; field++) {
		if (field->row_size && field_list(field, row).count)
			return false;
		if (field->type == FIELD_FIGURE && known(field_number(field, row)))
			return false;
		if (field->type == FIELD_OBJECT &&
		    !fields_are_blank(field->fields, row + field->offset))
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

void record_blank_rows(struct record *record, void *list, size_t room)
{
	const struct field *field = field_of_list(record, list);
	const struct any_list rows = { record_alloc(record, room, field->row_size) };

	for (size_t i = 0; i < room; i++)
		fields_blank(field->fields, rows.row + i * field->row_size);
	memcpy(list, &rows, sizeof(rows));
}

/* SPDX-License-Identifier: MIT */
/*
 * khprof-reference writes the documents that follow from the record's description in
 * tools/dump/model/fields*.c. "make reference" runs it, and it is not installed.
 *
 * A shape is an array of fields or of an enum's spellings, under its C name without the last word:
 * stage_fields is the shape "stage".
 */
#ifndef REFERENCE_H
#define REFERENCE_H

#include <stdio.h>
#include <string.h>

#include "model/fields.h"

struct shape_name {
	char text[64];
};

static inline struct shape_name shape_of(const struct field *field)
{
	struct shape_name name;

	snprintf(name.text, sizeof(name.text), "%.*s",
		 (int)(strrchr(field->shape, '_') - field->shape), field->shape);
	return name;
}

/* Whether the value of a key can be null. A sparse key is left out instead. */
static inline bool can_be_null(const struct field *field)
{
	return !field->sparse && (field->type == FIELD_FIGURE ||
				  field->type == FIELD_TEXT_OR_NULL || field->nullable);
}

void write_schema(FILE *out);
/* Copies docs/record.md with its tables of keys written afresh. Complains if it returns false. */
bool write_page(FILE *out, FILE *in);

#endif /* REFERENCE_H */

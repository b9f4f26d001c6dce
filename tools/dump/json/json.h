/* SPDX-License-Identifier: MIT */
/* The record as JSON. */
#ifndef DUMP_JSON_H
#define DUMP_JSON_H

#include <json-c/json.h>
#include <stdio.h>

#include "base/errors.h"
#include "model/record.h"

#define JSON_SPACE " \t\r\n"

/*
 * A quick look at a text that documents_open() would take. Returns false, and sets
 * @cause, only if it is sure to be refused: cut, of another kind or of a later version.
 */
bool document_glance(const char *text, size_t size, struct cause *cause);

/* A text of one JSON object, or of several in a row as in JSON Lines. */
struct documents {
	const char *text;
	size_t size; /* without the space at its end */
	size_t valid; /* how much of that is UTF-8 */
	size_t last; /* where the last that was parsed begins */
	size_t next;
	bool cut; /* the next one failed for the end of the text */
};

/*
 * @text has a NUL after its @size bytes, and is overwritten. Here and in the next, a failure
 * sets @cause.
 */
bool documents_open(struct documents *documents, char *text, size_t size, struct cause *cause);
/* A whole number past 64 bits arrives as a double, and \u0000 as U+FFFD. NULL on failure. */
json_object *documents_next(struct documents *documents, struct cause *cause);
/* Where the last that was parsed begins, counted from 1. */
size_t documents_line(const struct documents *documents);

static inline bool documents_ended(const struct documents *documents)
{
	return documents->next >= documents->size;
}

/* Whether the document says that it is a record of a version that can be read. */
bool record_json_check_version(json_object *document, struct cause *cause);
/* Returns NULL and sets @cause on failure. */
struct record *record_from_json(json_object *document, struct cause *cause);
/* Its last step: whether every index is in range. Sets @cause if not. */
bool profiles_check(const struct profiles *profiles, struct cause *cause);

/* The rows of tables stay in @record until the result is printed, and cannot be looked up. */
json_object *record_to_json(const struct record *record);

/*
 * For documents that borrow some of the record's keys. @keys ends with NULL.
 * A NULL @value is null. document_print() releases the document.
 */
json_object *document_new(const char *schema, unsigned int version);
void document_add(json_object *object, const char *key, json_object *value);
void document_add_keys(json_object *object, const struct record *record, const char *const *keys);
void document_print(FILE *out, json_object *document);
/* Whole, or the program ends for want of memory. It lasts as long as @value. */
const char *document_text(json_object *value, int style);

void write_json(FILE *out, const struct record *record);
/* The record as write_json() has it, but on one line. */
void write_json_line(FILE *out, const struct record *record);

#endif /* DUMP_JSON_H */

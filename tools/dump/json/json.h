/* SPDX-License-Identifier: MIT */
/* Parses JSON text, reads a record from it, and writes a record or another document as JSON. */
#ifndef DUMP_JSON_H
#define DUMP_JSON_H

#include <json-c/json.h>
#include <stdio.h>

#include "base/errors.h"
#include "json/syntax.h"
#include "model/record.h"

/* A text of one JSON object, or of several in a row as in JSON Lines. */
struct documents {
	char *text;
	size_t size; /* without the space at its end */
	size_t last; /* where the document that was parsed last begins */
	size_t next;
	bool cut; /* the next document could not be parsed because the text ends inside it */
};

/*
 * @text has a NUL after its @size bytes, and is overwritten. Returns false and sets @cause if the
 * text cannot be JSON records.
 */
bool documents_open(struct documents *documents, char *text, size_t size, struct cause *cause);
/*
 * Parsing a large text can take seconds and ten times its size in memory. So for such a text
 * @heading gets only those keys of the first document that say what kind it is, by which the
 * caller can refuse it at once. It is NULL if the text is small or the keys are unclear. Returns
 * false and sets @cause if a large text ends inside its first document.
 */
bool documents_heading(const struct documents *documents, json_object **heading,
		       struct cause *cause);
/* Parses the next document, with its arrays folded, or returns NULL and sets @cause. */
json_object *documents_next(struct documents *documents, struct cause *cause);
/* The line, counted from 1, on which the document that was parsed last begins. */
size_t documents_line(const struct documents *documents);

static inline bool documents_ended(const struct documents *documents)
{
	return documents->next >= documents->size;
}

/* Whether the document says that it is a record of a version that can be read. */
bool record_json_check_version(json_object *document, struct cause *cause);
/* @document may have folded arrays. Returns NULL and sets @cause on failure. */
struct record *record_from_json(json_object *document, struct cause *cause);
/* The last step of record_from_json(): whether every index is in range. Sets @cause if not. */
bool profiles_check(const struct profiles *profiles, struct cause *cause);

/* The rows of tables stay in @record until the result is printed, and cannot be looked up. */
json_object *record_to_json(const struct record *record);

/*
 * These build documents that borrow some of the record's keys. @keys ends with NULL.
 * A NULL @value is null. document_print() releases the document.
 */
json_object *document_new(const char *schema, unsigned int version);
void document_add(json_object *object, const char *key, json_object *value);
void document_add_keys(json_object *object, const struct record *record, const char *const *keys);
void document_print(FILE *out, json_object *document);
/* Returns the whole text, which lasts as long as @value, or ends the program for want of memory. */
const char *document_text(json_object *value, int style);

void write_json(FILE *out, const struct record *record);
/* The record as write_json() has it, but on one line. */
void write_json_line(FILE *out, const struct record *record);

#endif /* DUMP_JSON_H */

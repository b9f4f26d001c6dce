/* SPDX-License-Identifier: MIT */
/* The record as JSON. */
#ifndef DUMP_JSON_RECORD_H
#define DUMP_JSON_RECORD_H

#include <json-c/json.h>
#include <stdio.h>

#include "cli.h"
#include "record.h"

#define JSON_SPACE " \t\r\n"

/*
 * A quick look at a text that document_parse() would take. Returns false, and sets
 * @cause, only if it is sure to be refused: cut, of another kind or of a later version.
 */
bool document_glance(const char *text, size_t size, struct cause *cause);

/*
 * Parses a document that must be one object. @text has a NUL after its @size
 * bytes, and is overwritten. A whole number past 64 bits arrives as a double,
 * and \u0000 as U+FFFD. Returns NULL and sets @cause on failure.
 */
json_object *document_parse(char *text, size_t size, struct cause *cause);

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

/* The record as write_json() has it, but on one line. */
void write_json_line(FILE *out, const struct record *record);

#endif /* DUMP_JSON_RECORD_H */

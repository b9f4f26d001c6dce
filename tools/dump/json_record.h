/* SPDX-License-Identifier: MIT */
/* The record as JSON. */
#ifndef DUMP_JSON_RECORD_H
#define DUMP_JSON_RECORD_H

#include <json-c/json.h>

#include "cli.h"
#include "record.h"

/*
 * Parses a document that must be one object. @text has a NUL after its @size
 * bytes, and is overwritten. A whole number past 64 bits arrives as a double,
 * and \u0000 as U+FFFD. Returns NULL and sets @cause on failure.
 */
json_object *document_parse(char *text, size_t size, struct cause *cause);

/* Returns NULL and sets @cause on failure. */
struct record *record_from_json(json_object *document, struct cause *cause);

#endif /* DUMP_JSON_RECORD_H */

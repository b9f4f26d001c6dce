/* SPDX-License-Identifier: MIT */
/* KeyHog's two record formats, as input and as output. docs/rust.md describes the mapping. */
#ifndef DUMP_KEYHOG_H
#define DUMP_KEYHOG_H

#include <json-c/json.h>
#include <stdio.h>

#include "base/errors.h"
#include "model/record.h"

/* Whether the document says that it is one of KeyHog's records, of any version. */
bool keyhog_recognises(json_object *document);

/* The caller still releases @document. Returns NULL and sets @cause on failure. */
struct record *record_from_keyhog(json_object *document, struct cause *cause);

void write_keyhog_v1(FILE *out, const struct record *record);
void write_keyhog_v2(FILE *out, const struct record *record);

#endif /* DUMP_KEYHOG_H */

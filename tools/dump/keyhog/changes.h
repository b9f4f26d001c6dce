/* SPDX-License-Identifier: MIT */
/*
 * The difference between two JSON objects, as an array of changes. Each has a
 * "path" of keys and indices, and the "value" to put there; without one, the
 * key is removed. A value too deep to nest in a record is its JSON "text".
 */
#ifndef DUMP_KEYHOG_CHANGES_H
#define DUMP_KEYHOG_CHANGES_H

#include <json-c/json.h>
#include <stdbool.h>

json_object *changes_between(json_object *from, json_object *to);

/* @changes may be anything. Returns false if one of them does not fit @document. */
bool changes_apply(json_object *document, json_object *changes);

#endif /* DUMP_KEYHOG_CHANGES_H */

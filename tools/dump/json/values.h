/* SPDX-License-Identifier: MIT */
/* Builds the values of a document that is not a record. Want of memory ends the program. */
#ifndef DUMP_JSON_VALUES_H
#define DUMP_JSON_VALUES_H

#include <json-c/json.h>

json_object *new_object(void);
/* These two return what they have added. */
json_object *add_array(json_object *object, const char *key);
json_object *push_value(json_object *array, json_object *value);
/* NULL is null. */
json_object *new_text(const char *value);
/* NAN is null. JSON has no infinity, so that is null too. */
json_object *new_number(double value);

#endif /* DUMP_JSON_VALUES_H */

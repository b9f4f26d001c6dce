/* SPDX-License-Identifier: MIT */
/*
 * Makes the three JSON arrays that a FIELD_TABLE is written as. They hold no elements and print
 * straight from the rows of @list, which must outlive them. They can only be printed and released.
 */
#ifndef DUMP_JSON_TABLE_H
#define DUMP_JSON_TABLE_H

#include <json-c/json.h>

#include "model/fields.h"

json_object *json_table_columns(const struct field *table, const void *list);
json_object *json_table_strings(const struct field *table, const void *list);
json_object *json_table_rows(const struct field *table, const void *list);

#endif /* DUMP_JSON_TABLE_H */

/* SPDX-License-Identifier: MIT */
/* Fills a list of a record whose greatest length is known beforehand. */
#ifndef DUMP_MODEL_LISTS_H
#define DUMP_MODEL_LISTS_H

#include "model/record.h"

#define make_room(record, list, rows) ((list).row = record_alloc(record, rows, sizeof(*(list).row)))
/* Returns the next row, for which make_room() must have made room. */
#define append(list) (&(list).row[(list).count++])

#endif /* DUMP_MODEL_LISTS_H */

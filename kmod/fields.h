/* SPDX-License-Identifier: GPL-2.0 */
/* A row of kernel figures: an array of u64 with one element, or field, for each khprof_field. */
#ifndef KHPROF_FIELDS_H
#define KHPROF_FIELDS_H

#include <linux/build_bug.h>
#include <linux/types.h>

#include "khprof_uapi.h"

#define KHPROF_FIELDS __KHPROF_FIELD_COUNT
#define KHPROF_ROW_SIZE (KHPROF_FIELDS * sizeof(u64))

/* The structs of the reports have a fixed room for fields, which is part of the ABI. */
static_assert(KHPROF_FIELDS <= KHPROF_FIELD_ROOM);

static inline void khprof_add_fields(u64 *to, const u64 *from)
{
	int i;

	for (i = 0; i < KHPROF_FIELDS; i++)
		to[i] += from[i];
}

#endif /* KHPROF_FIELDS_H */

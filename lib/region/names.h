/* SPDX-License-Identifier: MIT */
/* From names to handles, which are the process's, and to rows, which are a run's. */
#ifndef KHPROF_REGION_NAMES_H
#define KHPROF_REGION_NAMES_H

#include "base/text.h"
#include "region/region.h"

/*
 * Finds or claims the row for @text, from @first on, in a table whose rows
 * begin with a struct khprof_name. Returns it, or -ENOSPC.
 */
int khprof_name_claim(const struct khprof_region *region, int table, uint32_t first,
		      const char *text, uint32_t unit, uint32_t flags);

/* Whether the row has @text, whose hash is given, or was free and now has. */
bool khprof_name_take(struct khprof_name *name, uint64_t hash, const char *text, uint32_t unit,
		      uint32_t flags);

/* Copies a row's name, terminated. Returns false if it has none. */
bool khprof_name_read(const struct khprof_name *from, struct khprof_name *to);

int khprof_identity_set(const struct khprof_region *region, const char *key, const char *value);

/* What every record says of the machine and the library. */
void khprof_identity_begin(const struct khprof_region *region);

#endif /* KHPROF_REGION_NAMES_H */

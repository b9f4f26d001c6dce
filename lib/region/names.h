/* SPDX-License-Identifier: MIT */
/* The named rows of a region, which the processes of a run find and claim without a lock. */
#ifndef KHPROF_REGION_NAMES_H
#define KHPROF_REGION_NAMES_H

#include "base/text.h"
#include "region/region.h"

/*
 * Finds or claims the row for @text, from row @first on, in a table whose rows begin with a struct
 * khprof_name. Returns the row, or -ENOSPC.
 */
int khprof_name_claim(const struct khprof_region *region, int table, uint32_t first,
		      const char *text, uint32_t unit, uint32_t flags);

/* Returns true if @name holds @text, or was free and now holds it. @hash is that of @text. */
bool khprof_name_take(struct khprof_name *name, uint64_t hash, const char *text, uint32_t unit,
		      uint32_t flags);

/*
 * The first row from @first on that nobody has claimed. Rows are taken lowest first, and reading one
 * past those in use could give its page memory.
 */
KHPROF_INLINE uint32_t khprof_names_end(const struct khprof_region *region, int table,
					uint32_t first)
{
	for (; first < khprof_rows(region, table); first++) {
		const struct khprof_name *name = khprof_shared(region, table, first);

		if (!khprof_load(&name->hash))
			break;
	}
	return first;
}

/* Copies a row's name, terminated. Returns false if it has none. */
bool khprof_name_read(const struct khprof_name *from, struct khprof_name *to);

/* Sets a key of the run's identity, as khprof_identify() does. Returns 0 or -errno. */
int khprof_identity_set(const struct khprof_region *region, const char *key, const char *value);

/* Sets the keys that every record has, which describe the machine and the library. */
void khprof_identity_begin(const struct khprof_region *region);

#endif /* KHPROF_REGION_NAMES_H */

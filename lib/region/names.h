/* SPDX-License-Identifier: MIT */
/* From names to handles, which are the process's, and to rows, which are a run's. */
#ifndef KHPROF_REGION_NAMES_H
#define KHPROF_REGION_NAMES_H

#include "region/region.h"

/* Ids below this are kept for predefined handles, present and future. */
#define KHPROF_FIRST_OWN_ID 256
#define KHPROF_IDS                                                                               \
	(KHPROF_FIRST_OWN_ID + KHPROF_OWN_COUNTERS + KHPROF_OWN_GAUGES +                         \
	 KHPROF_OWN_DISTRIBUTIONS + KHPROF_OWN_STAGES + KHPROF_OWN_INDEXED + KHPROF_OWN_QUEUES + \
	 KHPROF_OWN_CACHES + KHPROF_OWN_EVENTS + KHPROF_OWN_ANNOTATIONS)

struct khprof_run;

/* How many names of a kind a process can have, and how many of those it can define itself. */
uint32_t khprof_name_room(int kind);
extern const uint32_t khprof_own_name_room[KHPROF_KINDS];

/* Gives every name defined so far its row in @run. Call with the lock held. */
void khprof_names_bind(struct khprof_run *run);

uint64_t khprof_hash(const void *data, size_t size);

/*
 * Finds or claims the row for @text, from @first on, in a table whose rows
 * begin with a struct khprof_name. Returns it, or -ENOSPC.
 */
int khprof_name_claim(const struct khprof_region *region, int table, uint32_t first,
		      const char *text, uint32_t unit, uint32_t flags);

/* Whether the row has @text, whose hash is given, or was free and now has. */
bool khprof_name_take(struct khprof_name *name, uint64_t hash, const char *text, uint32_t unit,
		      uint32_t flags);

/* The next item of a list with commas, without the spaces around it, or NULL. *@list may be. */
const char *khprof_next_item(const char **list, size_t *length);

/* Copies a row's name, terminated. Returns false if it has none. */
bool khprof_name_read(const struct khprof_name *from, struct khprof_name *to);

/* Copies text that may be changing and unterminated. */
void khprof_text_read(char *to, const char *from, size_t size);
void khprof_text_write(char *to, const char *from, size_t size);

int khprof_identity_set(const struct khprof_region *region, const char *key, const char *value);

/* What every record says of the machine and the library. */
void khprof_identity_begin(const struct khprof_region *region);

#endif /* KHPROF_REGION_NAMES_H */

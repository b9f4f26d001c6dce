// SPDX-License-Identifier: MIT
/* Gives a run the label keys that it records, from the options and from KHPROF_LABELS. */
#include <stdlib.h>
#include <string.h>

#include "record/labels.h"
#include "region/names.h"

#define KEYS_VARIABLE "KHPROF_LABELS"

static bool has_item(const char *list)
{
	size_t length;

	return khprof_next_item(&list, &length);
}

bool khprof_label_keys_named(const struct khprof_options *options)
{
	return has_item(options->label_keys) || has_item(secure_getenv(KEYS_VARIABLE));
}

static bool add_key(const struct khprof_region *region, const char *item, size_t length)
{
	char key[KHPROF_NAME_MAX + 1];

	if (length >= sizeof(key))
		return false;
	khprof_text_read(key, item, length + 1);
	return khprof_name_claim(region, KHPROF_TABLE_LABEL_KEYS, 0, key, 0, 0) >= 0;
}

static void add_keys(const struct khprof_region *region, const char *list)
{
	const char *item;
	size_t length;

	while ((item = khprof_next_item(&list, &length))) {
		if (!add_key(region, item, length))
			khprof_count_drop(region, KHPROF_DROP_LABEL_KEYS);
	}
}

void khprof_label_keys_add(const struct khprof_region *region, const struct khprof_options *options)
{
	add_keys(region, options->label_keys);
	add_keys(region, secure_getenv(KEYS_VARIABLE));
}

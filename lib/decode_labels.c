// SPDX-License-Identifier: MIT
/* Decoding sets of labels, and what each stage did under them. */
#include <stdlib.h>

#include "decode.h"
#include "labels.h"
#include "names.h"

static bool read_text(const struct khprof_name *from, char text[KHPROF_NAME_MAX + 1])
{
	struct khprof_name copy;

	if (!khprof_name_read(from, &copy))
		return false;
	khprof_text_read(text, copy.text, KHPROF_NAME_MAX + 1);
	return true;
}

static bool read_label(const struct khprof_region *region, uint32_t key, uint32_t byte,
		       struct khprof_label_text *label)
{
	*label = (struct khprof_label_text){ .value = KHPROF_OVERFLOW_VALUE };
	if (!byte || !read_text(khprof_shared(region, KHPROF_TABLE_LABEL_KEYS, key), label->key))
		return false;
	return byte > KHPROF_LABEL_VALUES ||
	       read_text(khprof_label_value(region, key, byte - 1), label->value);
}

static int by_key(const void *left, const void *right)
{
	const struct khprof_label_text *a = left, *b = right;

	return strcmp(a->key, b->key);
}

size_t khprof_labels_read(const struct khprof_region *region, uint32_t set,
			  struct khprof_label_text labels[KHPROF_MAX_LABEL_KEYS])
{
	const uint64_t *word;
	size_t count = 0;
	uint64_t bytes;
	uint32_t key;

	if (!set || set >= khprof_rows(region, KHPROF_TABLE_LABEL_SETS))
		return 0;
	if (set == KHPROF_OVERFLOW_SET) {
		labels[0] = (struct khprof_label_text){ "khprof_overflow", "true" };
		return 1;
	}
	word = khprof_shared(region, KHPROF_TABLE_LABEL_SETS, set);
	bytes = khprof_acquire(word);
	for (key = 0; key < khprof_rows(region, KHPROF_TABLE_LABEL_KEYS); key++)
		count += read_label(region, key, bytes >> 8 * key & 0xff, &labels[count]);
	qsort(labels, count, sizeof(*labels), by_key);
	return count;
}

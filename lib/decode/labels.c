// SPDX-License-Identifier: MIT
/* Decodes label sets, and what each stage did under them. */
#include <stdlib.h>

#include "decode/decode.h"
#include "region/labels.h"
#include "region/names.h"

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

static void append_labels(struct khprof_snapshot *snapshot, const struct khprof_region *region,
			  uint32_t set)
{
	struct khprof_label_text labels[KHPROF_MAX_LABEL_KEYS];
	const size_t count = khprof_labels_read(region, set, labels);
	size_t i;

	for (i = 0; i < count; i++)
		khprof_append(
			snapshot, labels,
			(struct khprof_label_row){ khprof_keep_text(snapshot, labels[i].key),
						   khprof_keep_text(snapshot, labels[i].value),
						   snapshot->labelled.count });
}

/* The rows are appended in the table's order, which stays the same as rows are added. */
void khprof_decode_labelled(struct khprof_decoder *decoder)
{
	const struct khprof_region *region = decoder->region;
	const uint32_t stages = khprof_rows(region, KHPROF_TABLE_STAGES);
	uint32_t row;

	if (!khprof_rows(region, KHPROF_TABLE_LABEL_KEYS) ||
	    !khprof_load((uint64_t *)khprof_shared(region, KHPROF_TABLE_LABEL_KEYS, 0)))
		return;
	for (row = 0; row < khprof_rows(region, KHPROF_TABLE_LABELLED); row++) {
		const struct khprof_labelled_cells *cells =
			khprof_shared(region, KHPROF_TABLE_LABELLED, row);
		const uint64_t stage_key = row < stages ?
						   KHPROF_OVERFLOW_SET << KHPROF_ROW_BITS | row :
						   khprof_acquire(&cells->stage_key);
		struct khprof_labelled_row labelled = {
			decoder->stage[stage_key & KHPROF_WORD_ROW_MASK].name,
			khprof_load(&cells->calls), khprof_load(&cells->total_ns)
		};

		if (!labelled.stage || !(labelled.calls || labelled.total_ns))
			continue;
		labelled.total_ns = khprof_wall_time(region, labelled.total_ns);
		append_labels(decoder->snapshot, region, (uint32_t)(stage_key >> KHPROF_ROW_BITS));
		khprof_append(decoder->snapshot, labelled, labelled);
	}
}

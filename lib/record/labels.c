// SPDX-License-Identifier: MIT
/* Turns a span's labels into a label set, and counts spans by set. */
#include "record/labels.h"
#include "record/thread.h"
#include "region/names.h"

/* Bounds what a span pays once a table is full. */
#define MAX_PROBES 128

/* strnlen(), up to KHPROF_NAME_MAX + 1. The C library's could fault its page in, within a stage. */
KHPROF_INLINE size_t length_of(const char *text)
{
	size_t length = 0;

	while (length <= KHPROF_NAME_MAX && text[length])
		length++;
	return length;
}

KHPROF_INLINE bool is_same(const char *kept, const char *text)
{
	size_t i;

	for (i = 0; i <= KHPROF_NAME_MAX && khprof_load(&kept[i]) == text[i]; i++) {
		if (!text[i])
			return true;
	}
	return false;
}

/*
 * Where the thread notes the row that it last found for @word, to spare itself the hashing. A hint
 * is always checked against its row, so a stale one, or another word's, does no harm. 0 is no hint.
 */
KHPROF_INLINE uint16_t *hint_for(uint16_t hints[KHPROF_LABEL_HINTS], uint64_t word)
{
	return &hints[word * 0x9e3779b97f4a7c15 >> (64 - KHPROF_LABEL_HINT_BITS)];
}

/* Returns a key's row, or KHPROF_MAX_LABEL_KEYS for a key that is not recorded. */
KHPROF_INLINE uint32_t find_key(const struct khprof_region *region, const char *text)
{
	uint32_t key;

	for (key = 0; text && key < khprof_rows(region, KHPROF_TABLE_LABEL_KEYS); key++) {
		const struct khprof_name *name = khprof_shared(region, KHPROF_TABLE_LABEL_KEYS,
							       key);

		if (khprof_acquire(&name->flags) & KHPROF_NAME_READY && is_same(name->text, text))
			return key;
	}
	return KHPROF_MAX_LABEL_KEYS;
}

/* Finds or claims a row for a key's value. Returns the value's byte in a label set. */
KHPROF_OUT_OF_LINE uint32_t claim_value(const struct khprof_region *region, uint32_t key,
					const char *text)
{
	const size_t length = text ? length_of(text) : 0;
	const uint64_t hash = khprof_hash(text, length);
	uint32_t i;

	if (!length)
		return 0;
	/*
	 * A value that reads like the overflow value is given its byte, so no two sets read the
	 * same.
	 */
	if (is_same(KHPROF_OVERFLOW_VALUE, text))
		return KHPROF_OVERFLOW_BYTE;
	for (i = 0; length <= KHPROF_NAME_MAX && i < KHPROF_LABEL_VALUES; i++) {
		const uint32_t row = (uint32_t)(hash % KHPROF_LABEL_VALUES + i) %
				     KHPROF_LABEL_VALUES;

		if (khprof_name_take(khprof_label_value(region, key, row), hash, text, 0, 0))
			return row + 1;
	}
	khprof_count_drop(region, KHPROF_DROP_LABEL_VALUES);
	return KHPROF_OVERFLOW_BYTE;
}

KHPROF_INLINE uint64_t find_value(struct khprof_thread_state *self, uint32_t key, const char *text)
{
	uint16_t *hint = hint_for(self->label_hints.values, (uintptr_t)text);
	uint32_t byte = khprof_load(hint);

	if (text && byte - 1 < KHPROF_LABEL_VALUES) {
		const struct khprof_name *name = khprof_label_value(&self->run->region, key,
								    byte - 1);

		if (khprof_acquire(&name->flags) & KHPROF_NAME_READY && is_same(name->text, text))
			return byte;
	}
	byte = claim_value(&self->run->region, key, text);
	khprof_store(hint, (uint16_t)byte);
	return byte;
}

/* Finds or claims the row, from @first on, that begins with @word. 0 if there is no room. */
KHPROF_OUT_OF_LINE uint32_t claim_row(const struct khprof_region *region, int table, uint32_t first,
				      uint64_t word)
{
	const uint32_t count = khprof_rows(region, table) - first;
	uint32_t at = (uint32_t)(khprof_hash(&word, sizeof(word)) >> 16) % count, probes;

	for (probes = 0; probes < MAX_PROBES; probes++) {
		uint64_t *cell = khprof_shared(region, table, first + at);
		uint64_t seen = khprof_acquire(cell);

		if ((!seen && khprof_swap_if(cell, &seen, word)) || seen == word)
			return first + at;
		at = at + 1 < count ? at + 1 : 0;
	}
	khprof_count_drop(region, KHPROF_DROP_LABEL_SETS);
	return 0;
}

KHPROF_INLINE uint32_t find_row(const struct khprof_region *region, int table, uint32_t first,
				uint64_t word, uint16_t hints[KHPROF_LABEL_HINTS])
{
	uint16_t *hint = hint_for(hints, word);
	uint32_t row = khprof_load(hint);

	if (row && khprof_load((uint64_t *)khprof_shared(region, table, row)) == word)
		return row;
	row = claim_row(region, table, first, word);
	khprof_store(hint, (uint16_t)row);
	return row;
}

KHPROF_RECORDING uint32_t khprof_labels_apply(struct khprof_thread_state *self,
					      const struct khprof_label *labels, size_t count)
{
	const struct khprof_region *region = &self->run->region;
	const uint32_t set = self->label_set;
	uint64_t bytes = 0;
	size_t i;

	/* The overflow set's labels are not known, so no new set can be made from it. */
	if (!labels || set == KHPROF_OVERFLOW_SET || !khprof_rows(region, KHPROF_TABLE_LABEL_KEYS))
		return set;
	if (set)
		bytes = khprof_load(
			(uint64_t *)khprof_shared(region, KHPROF_TABLE_LABEL_SETS, set));
	for (i = 0; i < count; i++) {
		const uint32_t key = find_key(region, labels[i].key);

		if (key < KHPROF_MAX_LABEL_KEYS)
			bytes = (bytes & ~(0xffULL << 8 * key)) |
				find_value(self, key, labels[i].value) << 8 * key;
	}
	if (!bytes)
		return 0;
	return find_row(region, KHPROF_TABLE_LABEL_SETS, KHPROF_FIRST_LABEL_SET, bytes, self->label_hints.sets) ?:
		       KHPROF_OVERFLOW_SET;
}

KHPROF_RECORDING void khprof_labels_count(struct khprof_thread_state *self, uint32_t row,
					  uint32_t set, uint64_t calls, uint64_t total_ns)
{
	const struct khprof_region *region = &self->run->region;
	struct khprof_labelled_cells *cells;
	uint32_t found = 0;

	if (set != KHPROF_OVERFLOW_SET)
		found = find_row(region, KHPROF_TABLE_LABELLED,
				 khprof_rows(region, KHPROF_TABLE_STAGES),
				 set << KHPROF_ROW_BITS | row, self->label_hints.cells);
	cells = khprof_shared(region, KHPROF_TABLE_LABELLED, found ?: row);
	khprof_fetch_add(&cells->calls, calls);
	khprof_fetch_add(&cells->total_ns, total_ns);
}

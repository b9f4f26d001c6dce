// SPDX-License-Identifier: MIT
#include "capture/perf/sample_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/errors.h"

struct sample_row {
	struct sample_key key;
	uint64_t count;
	uint64_t weight_ns;
};

static hashval_t hash_key(const void *key)
{
	return hash_bytes(key, sizeof(struct sample_key));
}

static int same_key(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct sample_key));
}

static struct sample_row *find_row(struct sample_table *table, const struct sample_key *key,
				   bool make)
{
	struct sample_row *row;

	if (!table->index)
		table->index = hash_table_new(hash_key, same_key, free);
	row = htab_find(table->index, key);
	if (row || !make)
		return row;
	row = allocated(malloc(sizeof(*row)));
	*row = (struct sample_row){ .key = *key };
	*htab_find_slot(table->index, row, INSERT) = row;
	APPEND(table->rows, row);
	return row;
}

void sample_table_add(struct sample_table *table, const struct sample_key *key, uint64_t count,
		      uint64_t weight_ns)
{
	const struct sample_key overflow = { .where.row = key->where.row, .stack = STACK_OVERFLOW };
	struct sample_row *row = find_row(table, key, table->rows.count < table->max_rows) ?:
					 find_row(table, &overflow, true);

	row->count += count;
	row->weight_ns += weight_ns;
	table->samples += count;
}

static const char *name_or_null(struct record *record, const char *name)
{
	return *name ? record_name(record, name) : NULL;
}

void sample_table_collect(struct sample_table *table, const struct profile_context *context,
			  struct record *record, struct stack_profile *profile)
{
	profile->extent = (struct extent){ context->since_ns, context->until_ns, table->samples };
	profile->samples.row = record_alloc(record, table->rows.count, sizeof(struct stack_sample));
	profile->samples.count = table->rows.count;
	for (size_t i = 0; i < table->rows.count; i++) {
		const struct sample_row *row = table->rows.row[i];
		const struct sample_key *key = &row->key;

		profile->samples.row[i] = (struct stack_sample){
			.site = profile_site(context, record, key->where.row, key->where.label_set,
					     key->stack),
			.program = name_or_null(record, key->names.program),
			.thread = name_or_null(record, key->names.thread),
			.count = row->count,
			.weight_ns = row->weight_ns,
		};
	}
	sample_table_clear(table);
}

void sample_table_clear(struct sample_table *table)
{
	if (table->index)
		htab_delete(table->index);
	free(table->rows.row);
	*table = (struct sample_table){ .max_rows = table->max_rows };
}

// SPDX-License-Identifier: MIT
#include "capture/perf/sample_table.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"

struct sample_row {
	struct sample_key key;
	uint64_t count;
	uint64_t weight_ns;
	struct sample_row *older;
};

static int by_key(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct sample_key));
}

static struct sample_row *find_row(struct sample_table *table, const struct sample_key *key,
				   bool make)
{
	struct sample_row *const *found = tfind(key, &table->tree, by_key);
	struct sample_row *row;

	if (found || !make)
		return found ? *found : NULL;
	row = allocated(malloc(sizeof(*row)));
	*row = (struct sample_row){ .key = *key, .older = table->newest };
	allocated(tsearch(row, &table->tree, by_key));
	table->newest = row;
	table->rows++;
	return row;
}

void sample_table_add(struct sample_table *table, const struct sample_key *key, uint64_t count,
		      uint64_t weight_ns)
{
	const struct sample_key overflow = { .where.row = key->where.row, .stack = STACK_OVERFLOW };
	struct sample_row *row = find_row(table, key, table->rows < table->max_rows) ?:
					 find_row(table, &overflow, true);

	row->count += count;
	row->weight_ns += weight_ns;
	table->samples += count;
}

void sample_table_collect(struct sample_table *table, const struct profile_context *context,
			  struct record *record, struct stack_profile *profile)
{
	struct stack_sample *next;

	profile->extent = (struct extent){ context->since_ns, context->until_ns, table->samples };
	profile->samples.row = record_alloc(record, table->rows, sizeof(*next));
	profile->samples.count = table->rows;
	next = profile->samples.row + table->rows;
	for (const struct sample_row *row = table->newest; row; row = row->older) {
		const struct sample_key *key = &row->key;

		*--next = (struct stack_sample){
			.site = profile_site(context, record, key->where.row, key->where.label_set,
					     key->stack),
			.thread = *key->thread ? record_text(record, key->thread) : NULL,
			.count = row->count,
			.weight_ns = row->weight_ns,
		};
	}
	sample_table_clear(table);
}

void sample_table_clear(struct sample_table *table)
{
	tdestroy(table->tree, free);
	*table = (struct sample_table){ .max_rows = table->max_rows };
}

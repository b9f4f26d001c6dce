// SPDX-License-Identifier: MIT
/*
 * Subtracts the tables of counts that the list in snapshot.h describes, and the queues, indexed
 * counters and collectors' readings, which need code of their own.
 */
#include "snapshot/readings.h"
#include "region/region.h"
#include "snapshot/subtract.h"

/* The rows of one table, and how many of their first strings and words say what a row is about. */
struct keyed_rows {
	const void *rows;
	size_t count;
	size_t row_size;
	size_t strings;
	size_t key_words;
};

#define EARLIER_ROWS(pair, table, key_words)                                                   \
	(&(const struct keyed_rows){ (pair)->earlier->table.row, (pair)->earlier->table.count, \
				     sizeof(*(pair)->earlier->table.row),                      \
				     KHPROF_STRINGS_IN_##table, key_words })

static bool have_one_key(const struct keyed_rows *table, const char *const *a, const char *const *b)
{
	size_t i;

	for (i = 0; i < table->strings; i++) {
		if (strcmp(a[i], b[i]) != 0)
			return false;
	}
	return !memcmp(a + i, b + i, table->key_words * sizeof(uint64_t));
}

/*
 * Returns the row that has @row's key, or NULL. Rows seldom move, so the search begins at
 * @index.
 */
static const void *find_row(const struct keyed_rows *table, const void *row, size_t index)
{
	size_t i;

	for (i = 0; i < table->count; i++) {
		const void *other = (const char *)table->rows +
				    (index + i) % table->count * table->row_size;

		if (have_one_key(table, row, other))
			return other;
	}
	return NULL;
}

static void subtract_counts(const struct keyed_rows *earlier, void *row, size_t index)
{
	const uint64_t *old = find_row(earlier, row, index);
	uint64_t *words = row;
	size_t i;

	_Static_assert(sizeof(char *) == sizeof(uint64_t), "a string takes one word of a row");
	for (i = earlier->strings + earlier->key_words;
	     old && i < earlier->row_size / sizeof(*words); i++)
		words[i] = khprof_minus(words[i], old[i]);
}

static void subtract_tables_of_counts(const struct khprof_pair *pair)
{
	size_t i;

#define SUBTRACT_TABLE(member, type, strings, key_words)                                   \
	for (i = 0; (key_words) >= 0 && i < pair->later->member.count; i++) {              \
		type row = pair->later->member.row[i];                                     \
                                                                                           \
		subtract_counts(EARLIER_ROWS(pair, member, (size_t)(key_words)), &row, i); \
		khprof_append_copy(pair->to, member, row);                                 \
	}
	KHPROF_SNAPSHOT_TABLES(SUBTRACT_TABLE)
}

/* An interval lists only the waits and ticks that it had. */
static void drop_idle_rows(struct khprof_snapshot *to)
{
	size_t kept, i;

	/* A live report can catch a wait's count without its time. */
	for (kept = i = 0; i < to->waits.count; i++) {
		if (to->waits.row[i].count || to->waits.row[i].wait_ns)
			to->waits.row[kept++] = to->waits.row[i];
	}
	to->waits.count = kept;
	for (kept = i = 0; i < to->ticks.count; i++) {
		if (to->ticks.row[i].user || to->ticks.row[i].syscall || to->ticks.row[i].fault ||
		    (to->ticks.row[i].reclaim && to->ticks.row[i].reclaim != KHPROF_UNKNOWN))
			to->ticks.row[kept++] = to->ticks.row[i];
	}
	to->ticks.count = kept;
}

static void subtract_queue(const struct khprof_pair *pair, size_t index)
{
	const struct khprof_snapshot *later = pair->later, *earlier = pair->earlier;
	struct khprof_queue_row row = later->queues.row[index];
	const struct khprof_queue_row *old = find_row(EARLIER_ROWS(pair, queues, 0), &row, index);
	uint64_t buckets[KHPROF_BUCKETS] = { 0 };

	khprof_apply_buckets(buckets, later->queue_buckets.row, later->queue_buckets.count, index,
			     1);
	if (old) {
		khprof_apply_buckets(buckets, earlier->queue_buckets.row,
				     earlier->queue_buckets.count,
				     (size_t)(old - earlier->queues.row), -1);
		row.enqueues -= old->enqueues;
		row.dequeues -= old->dequeues;
		row.links -= old->links;
		row.unmatched -= old->unmatched;
		row.wait_ns -= old->wait_ns;
		khprof_subtract_extremes(&row.latency_ns, &old->latency_ns);
	}
	khprof_add_histogram(pair->to, KHPROF_KIND_QUEUE, buckets, &row.latency_ns);
	khprof_append_copy(pair->to, queues, row);
}

/* The slots hold sums, which wrap, so their differences do too. */
static void subtract_indexed(const struct khprof_pair *pair, size_t index)
{
	struct khprof_indexed_row row = pair->later->indexed.row[index];
	const struct khprof_indexed_row *old = find_row(EARLIER_ROWS(pair, indexed, 0), &row,
							index);
	size_t i;

	for (i = 0; old && i < KHPROF_INDEXED_SLOTS; i++)
		row.slot[i] -= old->slot[i];
	row.out_of_range -= old ? old->out_of_range : 0;
	khprof_append_copy(pair->to, indexed, row);
}

bool khprof_reading_grows(const char *key)
{
	enum {
		LEVEL,
		GROWTH
	};
	static const struct {
		const char *key;
		int kind;
	} kinds[] = {
#define KIND_OF(collector, key, kind) { #key, kind },
		KHPROF_READING_LIST(KIND_OF)
	};
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(kinds); i++) {
		if (!strcmp(kinds[i].key, key))
			return kinds[i].kind == GROWTH;
	}
	return false;
}

static void subtract_collectors(const struct khprof_pair *pair)
{
	const struct khprof_snapshot *later = pair->later;
	size_t i;

	for (i = 0; i < later->collectors.count; i++)
		khprof_append_copy(pair->to, collectors, later->collectors.row[i]);
	for (i = 0; i < later->readings.count; i++) {
		struct khprof_reading_row row = later->readings.row[i];
		const struct khprof_reading_row *old = find_row(EARLIER_ROWS(pair, readings, 0),
								&row, i);

		if (khprof_reading_grows(row.key))
			row.value = khprof_minus(row.value, old ? old->value : KHPROF_UNKNOWN);
		khprof_append_copy(pair->to, readings, row);
	}
}

void khprof_subtract_work(const struct khprof_pair *pair)
{
	size_t i;

	subtract_tables_of_counts(pair);
	drop_idle_rows(pair->to);
	for (i = 0; i < pair->later->queues.count; i++)
		subtract_queue(pair, i);
	for (i = 0; i < pair->later->indexed.count; i++)
		subtract_indexed(pair, i);
	subtract_collectors(pair);
}

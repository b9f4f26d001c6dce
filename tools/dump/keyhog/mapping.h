/* SPDX-License-Identifier: MIT */
/*
 * Says which of KeyHog's keys are which members of the model, for both the reader and the writer,
 * and has the look-ups and arithmetic that both use.
 */
#ifndef DUMP_KEYHOG_MAPPING_H
#define DUMP_KEYHOG_MAPPING_H

#include "base/containers.h"
#include "keyhog/node.h"
#include "lib/snapshot/readings.h"

#define NS_PER_MS UINT64_C(1000000)

/*
 * Ties a key of KeyHog's to a member of a row. A list of bindings ends with one that has no path.
 */
struct binding {
	const char *path;
	size_t offset;
	bool text; /* a string, not a figure */
};

extern const struct binding stage_bindings[], latency_bindings[], concurrency_bindings[];
extern const struct binding blocked_bindings[], bucket_bindings[], heap_bindings[];
extern const struct binding snapshot_bindings[], state_bindings[], worker_bindings[];
extern const struct binding queue_bindings[], cache_bindings[], retry_bindings[];
extern const struct binding span_bindings[], event_bindings[], route_bindings[];

/* A member of @row whose key the document lacks is left as it was. */
void bindings_read(struct record *record, struct node from, const struct binding *bindings,
		   void *row);
void bindings_write(struct node to, const struct binding *bindings, const void *row);

/* In the order of keyhog_collectors. */
enum collector_index {
#define COLLECTOR_INDEX(symbol, name) COLLECTOR_##symbol,
	KHPROF_COLLECTOR_LIST(COLLECTOR_INDEX) COLLECTORS
};

/*
 * One figure of the whole run. The model may keep it as a member, a collector's reading or a
 * metric.
 */
struct run_figure {
	const char *path; /* in a v2 document */
	const char *metric; /* the typed metric that repeats it, or NULL */
	const char *source; /* KeyHog's name for where the figure came from */
	enum collector_index collector; /* COLLECTORS if it is the application's */
	bool one_thread; /* KeyHog measures it only for the thread that starts the run */
	const char *reading; /* or NULL */
	size_t member; /* an offset in struct record, or 0 */
};

/* Ends with one that has no path. */
extern const struct run_figure run_figures[];

/* The first row of a LIST whose rows begin with their name, or NULL. */
#define row_named(list, name) \
	((__typeof__((list).row))find_row((list).row, (list).count, sizeof(*(list).row), name))
void *find_row(void *rows, size_t count, size_t size, const char *name);

/* Each is NULL or KHPROF_UNKNOWN if the record has no such thing. */
struct collector *find_collector(const struct record *record, enum collector_index index);
uint64_t find_reading(const struct record *record, enum collector_index index, const char *key);
/* Finds a counter or a gauge, but not a distribution. */
const struct metric *find_scalar(const struct record *record, const char *name);

/* A table from ids to figures. htab_delete() frees it. */
htab_t id_table_new(void);
/* KHPROF_UNKNOWN for an id that was never set. */
uint64_t id_table_get(htab_t table, uint64_t id);
void id_table_set(htab_t table, uint64_t id, uint64_t figure);

/* floor(@scale * @a / @b). Unknown if either is, or if @b is 0. */
uint64_t scaled_ratio(uint64_t a, uint64_t b, uint64_t scale);
/* @a less @b, but at least 0. Unknown if either is. */
uint64_t figure_less(uint64_t a, uint64_t b);

static inline uint64_t first_known(uint64_t a, uint64_t b)
{
	return known(a) ? a : b;
}

/* The larger of those that are known. */
static inline uint64_t figure_max(uint64_t a, uint64_t b)
{
	return known(b) && (!known(a) || b > a) ? b : a;
}

#endif /* DUMP_KEYHOG_MAPPING_H */

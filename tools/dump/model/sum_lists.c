// SPDX-License-Identifier: MIT
/*
 * Adds up the lists of a run's intervals. Of the rows that are about one thing, the last is kept,
 * and the earlier ones are added to it. The descriptions in fields*.c say which members must match
 * and which add up, and rules[] has the exceptions. Any other member stays as it was at the end.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/snapshot/builder.h"
#include "base/errors.h"
#include "model/fields.h"
#include "model/paths.h"
#include "model/sum.h"

/* A sum keeps as many ended jobs as a run does. */
#define SLOWEST_JOBS 10

/* What a list needs beyond its description. Each member after @key may be left out. */
struct rule {
	const char *key;
	/* Returns 0 for two rows about one thing. It replaces the fields that must match. */
	int (*compare)(const void *left, const void *right);
	/* Joins the members that are not simply added up. */
	void (*join)(void *to, const void *earlier);
	/* The offsets of these members in a row that has a histogram. */
	size_t histogram;
	size_t spread;
	/* Each interval has its rows whole, so nothing is added. */
	bool whole;
};

/* A list of the record, and its rule. */
struct summed_list {
	const struct field *field;
	struct rule rule;
};

static uint64_t largest_known(uint64_t a, uint64_t b)
{
	return known(a) && known(b) ? MAX(a, b) : MIN(a, b);
}

/* NULL comes first. */
static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !b - !a;
}

/* Compares rows that begin with their names. */
static int by_name(const void *left, const void *right)
{
	return compare_texts(*(const char *const *)left, *(const char *const *)right);
}

static int compare_matching(const struct field *fields, const char *a, const char *b)
{
	int order = 0;

	for (const struct field *field = fields; field->key && !order; field++) {
		if (field->matches &&
		    (field->type == FIELD_TEXT || field->type == FIELD_TEXT_OR_NULL))
			order = compare_texts(field_text(field, a), field_text(field, b));
		else if (field->matches)
			order = compare_figures(field_number(field, a), field_number(field, b));
	}
	return order;
}

static void join_stage(void *row, const void *earlier)
{
	const struct stage *from = earlier;
	struct stage *to = row;

	to->first_start_ns = MIN(to->first_start_ns, from->first_start_ns);
	to->last_end_ns = largest_known(to->last_end_ns, from->last_end_ns);
}

static int by_path(const void *left, const void *right)
{
	const struct stage_path *a = left, *b = right;

	return compare_paths(&a->path, &b->path);
}

static void join_metric(void *row, const void *earlier)
{
	const struct metric *from = earlier;
	struct metric *to = row;

	/* Sums wrap, as they did in the run. */
	if (to->kind == KHPROF_KIND_COUNTER)
		to->value += from->value;
	to->sum = known(to->sum) && known(from->sum) ? to->sum + from->sum : KHPROF_UNKNOWN;
}

static int by_state_start(const void *left, const void *right)
{
	const struct khprof_state_row *a = left, *b = right;

	return compare_figures(a->start_ns, b->start_ns) ?:
		       compare_figures(a->pid, b->pid)	 ?:
							   compare_figures(a->state, b->state);
}

static void join_state(void *row, const void *earlier)
{
	const struct khprof_state_row *from = earlier;
	struct khprof_state_row *to = row;

	to->at_start = from->at_start;
}

static int by_state(const void *left, const void *right)
{
	const struct khprof_state_total_row *a = left, *b = right;

	return compare_figures(a->state, b->state);
}

static int by_birth(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	if (a->folded || b->folded)
		return !b->folded - !a->folded ?: strcmp(a->name, b->name);
	return compare_figures(a->start_ns, b->start_ns) ?:
		       compare_figures(a->pid, b->pid)	 ?:
							   compare_figures(a->tid, b->tid);
}

static int by_job(const void *left, const void *right)
{
	const struct job *a = left, *b = right;

	return compare_figures(a->start_ns, b->start_ns) ?: compare_figures(a->id, b->id);
}

static int by_job_length(const void *left, const void *right)
{
	const struct job *a = left, *b = right;

	return compare_figures(b->wall_ns, a->wall_ns) ?: by_job(a, b);
}

static void join_indexed_counter(void *row, const void *earlier)
{
	const struct indexed_counter *from = earlier;
	struct indexed_counter *to = row;

	for (size_t i = 0; i < MIN(to->slots.count, from->slots.count); i++)
		to->slots.row[i] += from->slots.row[i];
}

static int by_wait_length(const void *left, const void *right)
{
	const struct khprof_wait_row *a = left, *b = right;

	return compare_figures(b->wait_ns, a->wait_ns) ?:
							 compare_matching(wait_fields, left, right);
}

static int by_labels(const void *left, const void *right)
{
	const struct labelled_stage *a = left, *b = right;
	int order = strcmp(a->stage, b->stage) ?: compare_figures(a->labels.count, b->labels.count);

	for (size_t i = 0; !order && i < a->labels.count; i++)
		order = strcmp(a->labels.row[i].key, b->labels.row[i].key) ?:
				strcmp(a->labels.row[i].value, b->labels.row[i].value);
	return order;
}

#define HISTOGRAM(type, member) \
	.histogram = offsetof(struct type, histogram), .spread = offsetof(struct type, member)

static const struct rule rules[] = {
	{ "stages", .join = join_stage, HISTOGRAM(stage, duration_ns) },
	{ "stage_tree", by_path },
	{ "metrics", by_name, join_metric, HISTOGRAM(metric, spread) },
	{ "queues", HISTOGRAM(queue, latency_ns) },
	{ "states", by_state_start, join_state },
	{ "tasks", by_birth },
	{ "jobs", by_job, .whole = true },
	{ "indexed_counters", .join = join_indexed_counter },
	{ "labelled_stages", by_labels },
};

static struct rule rule_for(const struct field *list)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (!strcmp(rules[i].key, list->key))
			return rules[i];
	}
	return (struct rule){ list->key };
}

/* A list whose rows cannot be matched, such as the findings, stays the last interval's. */
static bool can_match_rows(const struct summed_list *list)
{
	for (const struct field *field = list->field->fields; field->key; field++) {
		if (field->matches)
			return true;
	}
	return list->rule.compare;
}

static int compare_rows(const struct summed_list *list, const char *a, const char *b)
{
	return list->rule.compare ? list->rule.compare(a, b) :
				    compare_matching(list->field->fields, a, b);
}

/*
 * Adds up the histograms of @rows. An interval knows its minimum or maximum only if that was a new
 * one for the run, so the sum takes the extremes of those that are known.
 */
static void add_histograms(struct record *sum, const struct rule *rule, char *const *rows,
			   size_t count)
{
	struct khprof_snapshot *scratch = allocated(khprof_snapshot_new());
	struct histogram *histogram = (void *)(rows[0] + rule->histogram);
	struct khprof_spread *spread = (void *)(rows[0] + rule->spread);
	uint64_t buckets[KHPROF_BUCKETS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct histogram *part = (void *)(rows[i] + rule->histogram);
		const struct khprof_spread *extremes = (void *)(rows[i] + rule->spread);

		for_each_row(bucket, *part)
			buckets[khprof_bucket_of(bucket->low)] += bucket->count;
		spread->min = MIN(spread->min, extremes->min);
		spread->max = largest_known(spread->max, extremes->max);
	}
	khprof_add_histogram(scratch, KHPROF_KIND_DISTRIBUTION, buckets, spread);
	if (scratch->out_of_memory)
		out_of_memory();
	*histogram = (struct histogram){ record_alloc(sum, scratch->metric_buckets.count,
						      sizeof(struct bucket)) };
	for_each_row(bucket, scratch->metric_buckets)
		histogram->row[histogram->count++] = (struct bucket){ bucket->low, bucket->high,
								      bucket->count };
	khprof_snapshot_free(scratch);
}

static int by_thing_and_latest_first(const void *left, const void *right, void *context)
{
	const char *a = *(char *const *)left, *b = *(char *const *)right;

	return compare_rows(context, a, b) ?: (a < b) - (a > b);
}

/* The rows that are kept stay in their order, which is that of the last interval. */
static void sum_list(const struct records *parts, const struct summed_list *summed)
{
	const struct field *field = summed->field;
	const struct rule *rule = &summed->rule;
	struct record *sum = last_part(parts);
	struct any_list list;
	size_t kept = 0;
	bool *merged;
	char **rows;

	join_rows(parts, field->offset, field->row_size);
	list = field_list(field, (char *)sum);
	rows = allocated(calloc(list.count + 1, sizeof(*rows)));
	merged = allocated(calloc(list.count + 1, sizeof(*merged)));
	for (size_t i = 0; i < list.count; i++)
		rows[i] = list.row + i * field->row_size;
	qsort_r(rows, list.count, sizeof(*rows), by_thing_and_latest_first, (void *)summed);

	for (size_t first = 0, next; first < list.count; first = next) {
		for (next = first + 1;
		     next < list.count && !compare_rows(summed, rows[first], rows[next]); next++) {
			merged[(size_t)(rows[next] - list.row) / field->row_size] = true;
			if (!rule->whole)
				add_figures(field->fields, rows[first], rows[next]);
			if (rule->join)
				rule->join(rows[first], rows[next]);
		}
		if (rule->histogram)
			add_histograms(sum, rule, rows + first, next - first);
	}
	for (size_t i = 0; i < list.count; i++) {
		if (!merged[i])
			memmove(list.row + kept++ * field->row_size, list.row + i * field->row_size,
				field->row_size);
	}
	list.count = kept;
	memcpy((char *)sum + field->offset, &list, sizeof(list));
	free(merged);
	free(rows);
}

/* Gives each state that goes on from @earlier its true start, by which its rows are matched. */
static void continue_states(const struct record *earlier, struct record *later)
{
	if (record_end_ns(earlier) != later->interval_start_ns)
		return;
	for_each_mutable(row, later->states) {
		const struct khprof_state_row *last = NULL;

		if (row->start_ns != later->interval_start_ns)
			continue;
		for_each_row(old, earlier->states)
			last = old->pid == row->pid ? old : last;
		if (last && last->state == row->state)
			row->start_ns = last->start_ns;
	}
}

/* Drops what held only at the end of @earlier. The next interval repeats whatever still holds. */
static void forget_the_moment(struct record *earlier)
{
	for_each_mutable(task, earlier->tasks) {
		task->alive = false;
		task->open_spans.count = 0;
	}
	for_each_mutable(process, earlier->processes)
		process->alive = false;
	keep_rows_where(job, earlier->jobs, !job->open);
	keep_rows_where(gap, earlier->gaps, known(gap->count));
}

void sum_lists(const struct records *parts)
{
	struct record *sum = last_part(parts);
	size_t ended = 0;

	for (size_t i = 0; i + 1 < parts->count; i++) {
		continue_states(parts->row[i], parts->row[i + 1]);
		forget_the_moment(parts->row[i]);
	}
	for (const struct field *field = record_fields; field->key; field++) {
		const struct summed_list list = { field, rule_for(field) };

		if (field->row_size && can_match_rows(&list))
			sum_list(parts, &list);
	}
	sort_list(sum->states, by_state_start);
	sort_list(sum->state_totals, by_state);
	sort_list(sum->tasks, by_birth);
	sort_list(sum->waits, by_wait_length);
	sort_list(sum->jobs, by_job_length);
	keep_rows_where(job, sum->jobs, job->open || ended++ < SLOWEST_JOBS);
}

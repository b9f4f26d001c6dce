// SPDX-License-Identifier: MIT
/*
 * The rows of a run's intervals. Of the rows for one thing, the last is kept, and the
 * earlier ones are added to it. So a member that no function here names stays as it was at the end.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/snapshot/builder.h"
#include "base/errors.h"
#include "model/fields.h"
#include "model/sum.h"

/* As many as a run keeps. */
#define SLOWEST_JOBS 10

struct rule {
	size_t offset;
	size_t row_size;
	/* 0 for two rows of one thing. */
	int (*compare)(const void *left, const void *right);
	/* May be NULL. */
	void (*add)(void *to, const void *earlier);
	/* The places of these in a row, if it has them. */
	size_t histogram;
	size_t spread;
};

#define ADD(member) (to->member = figure_add(to->member, from->member))
#define ADD_KERNEL() khprof_kernel_add(&to->kernel, &from->kernel)

static uint64_t largest_known(uint64_t a, uint64_t b)
{
	return known(a) && known(b) ? MAX(a, b) : MIN(a, b);
}

/* NULL comes first. */
static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !b - !a;
}

/* For the rows that begin with their name. */
static int by_name(const void *left, const void *right)
{
	return compare_texts(*(const char *const *)left, *(const char *const *)right);
}

static void add_stage(void *row, const void *earlier)
{
	const struct stage *from = earlier;
	struct stage *to = row;

	ADD(calls);
	ADD(total_ns);
	ADD(self_ns);
	ADD(suspended_ns);
	ADD(blocked_calls);
	ADD(blocked_ns);
	ADD(serial_calls);
	ADD(serial_ns);
	ADD(derived_ns);
	ADD(bytes);
	ADD_KERNEL();
	sum_heap(&to->heap, &from->heap);
	to->first_start_ns = MIN(to->first_start_ns, from->first_start_ns);
	to->last_end_ns = largest_known(to->last_end_ns, from->last_end_ns);
}

static void add_metric(void *row, const void *earlier)
{
	const struct metric *from = earlier;
	struct metric *to = row;

	/* Sums wrap, as they did in the run. */
	if (to->kind == KHPROF_KIND_COUNTER)
		to->value += from->value;
	to->sum = known(to->sum) && known(from->sum) ? to->sum + from->sum : KHPROF_UNKNOWN;
	ADD(count);
}

static int by_state_start(const void *left, const void *right)
{
	const struct state *a = left, *b = right;

	return compare_figures(a->start_ns, b->start_ns) ?:
		       compare_figures(a->pid, b->pid)	 ?:
							   compare_figures(a->state, b->state);
}

static void add_state(void *row, const void *earlier)
{
	const struct state *from = earlier;
	struct state *to = row;

	ADD(wall_ns);
	ADD_KERNEL();
	to->at_start = from->at_start;
}

static int by_state(const void *left, const void *right)
{
	const struct state_total *a = left, *b = right;

	return compare_figures(a->state, b->state);
}

static void add_state_total(void *row, const void *earlier)
{
	const struct state_total *from = earlier;
	struct state_total *to = row;

	ADD(count);
	ADD(wall_ns);
	ADD_KERNEL();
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

static void add_task(void *row, const void *earlier)
{
	const struct task *from = earlier;
	struct task *to = row;

	ADD(wall_ns);
	ADD(folded);
	ADD(span_calls);
	ADD(busy_ns);
	ADD(blocked_ns);
	ADD_KERNEL();
}

static int by_cpu(const void *left, const void *right)
{
	const struct cpu *a = left, *b = right;

	return compare_figures(a->cpu, b->cpu);
}

static void add_cpu(void *row, const void *earlier)
{
	const struct cpu *from = earlier;
	struct cpu *to = row;

	ADD_KERNEL();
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

static void add_queue(void *row, const void *earlier)
{
	const struct queue *from = earlier;
	struct queue *to = row;

	ADD(enqueues);
	ADD(dequeues);
	ADD(links);
	ADD(unmatched);
	ADD(wait_ns);
}

static void add_cache(void *row, const void *earlier)
{
	const struct cache *from = earlier;
	struct cache *to = row;

	ADD(hits);
	ADD(misses);
}

static void add_retry(void *row, const void *earlier)
{
	const struct retry *from = earlier;
	struct retry *to = row;

	ADD(attempts);
}

static void add_indexed_counter(void *row, const void *earlier)
{
	const struct indexed_counter *from = earlier;
	struct indexed_counter *to = row;

	ADD(out_of_range);
	for (size_t i = 0; i < MIN(to->slots.count, from->slots.count); i++)
		to->slots.row[i] += from->slots.row[i];
}

static int by_event(const void *left, const void *right)
{
	const struct event_total *a = left, *b = right;

	return by_name(a, b) ?: a->annotation - b->annotation;
}

static void add_event_total(void *row, const void *earlier)
{
	const struct event_total *from = earlier;
	struct event_total *to = row;

	ADD(count);
	ADD(sampled_out);
}

static void add_backend(void *row, const void *earlier)
{
	const struct backend *from = earlier;
	struct backend *to = row;

	ADD(batches);
	ADD(recovered);
}

static int by_waker(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return by_name(a, b)					     ?:
		       compare_figures(a->waker, b->waker)	     ?:
		       compare_texts(a->waker_stage, b->waker_stage) ?:
								       a->lock - b->lock;
}

static int by_wait_length(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return compare_figures(b->wait_ns, a->wait_ns) ?: by_waker(a, b);
}

static void add_wait(void *row, const void *earlier)
{
	const struct wait *from = earlier;
	struct wait *to = row;

	ADD(count);
	ADD(wait_ns);
}

static void add_ticks(void *row, const void *earlier)
{
	const struct cpu_ticks *from = earlier;
	struct cpu_ticks *to = row;

	ADD(user);
	ADD(syscall);
	ADD(fault);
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

static void add_labelled_stage(void *row, const void *earlier)
{
	const struct labelled_stage *from = earlier;
	struct labelled_stage *to = row;

	ADD(calls);
	ADD(total_ns);
}

static int by_reason(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	return by_name(a, b) ?: strcmp(a->reason, b->reason);
}

static void add_gap(void *row, const void *earlier)
{
	const struct gap *from = earlier;
	struct gap *to = row;

	ADD(count);
}

#define RULE(list) offsetof(struct record, list), sizeof(*((struct record *)0)->list.row)
#define HISTOGRAM(type, spread) offsetof(struct type, histogram), offsetof(struct type, spread)

static const struct rule rules[] = {
	{ RULE(stages), by_name, add_stage, HISTOGRAM(stage, duration_ns) },
	{ RULE(metrics), by_name, add_metric, HISTOGRAM(metric, spread) },
	{ RULE(queues), by_name, add_queue, HISTOGRAM(queue, latency_ns) },
	{ RULE(states), by_state_start, add_state },
	{ RULE(state_totals), by_state, add_state_total },
	{ RULE(tasks), by_birth, add_task },
	{ RULE(cpus), by_cpu, add_cpu },
	{ RULE(jobs), by_job }, /* each interval has its jobs whole */
	{ RULE(caches), by_name, add_cache },
	{ RULE(retries), by_name, add_retry },
	{ RULE(indexed_counters), by_name, add_indexed_counter },
	{ RULE(event_totals), by_event, add_event_total },
	{ RULE(backends), by_name, add_backend },
	{ RULE(waits), by_waker, add_wait },
	{ RULE(cpu_ticks), by_name, add_ticks },
	{ RULE(labelled_stages), by_labels, add_labelled_stage },
	{ RULE(gaps), by_reason, add_gap },
};

/* An interval knows an extreme only if it set the run's, so the known ones have the sum's. */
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
	const struct rule *rule = context;

	return rule->compare(a, b) ?: (a < b) - (a > b);
}

/* The rows that are kept stay in their order, which is that of the last interval. */
static void sum_list(const struct records *parts, const struct rule *rule)
{
	struct record *sum = last_part(parts);
	struct any_list list;
	size_t kept = 0;
	bool *merged;
	char **rows;

	join_rows(parts, rule->offset, rule->row_size);
	memcpy(&list, (char *)sum + rule->offset, sizeof(list));
	rows = allocated(calloc(list.count + 1, sizeof(*rows)));
	merged = allocated(calloc(list.count + 1, sizeof(*merged)));
	for (size_t i = 0; i < list.count; i++)
		rows[i] = list.row + i * rule->row_size;
	qsort_r(rows, list.count, sizeof(*rows), by_thing_and_latest_first, (void *)rule);

	for (size_t first = 0, next; first < list.count; first = next) {
		for (next = first + 1; next < list.count && !rule->compare(rows[first], rows[next]);
		     next++) {
			merged[(size_t)(rows[next] - list.row) / rule->row_size] = true;
			if (rule->add)
				rule->add(rows[first], rows[next]);
		}
		if (rule->histogram)
			add_histograms(sum, rule, rows + first, next - first);
	}
	for (size_t i = 0; i < list.count; i++) {
		if (!merged[i])
			memmove(list.row + kept++ * rule->row_size, list.row + i * rule->row_size,
				rule->row_size);
	}
	list.count = kept;
	memcpy((char *)sum + rule->offset, &list, sizeof(list));
	free(merged);
	free(rows);
}

/* Gives each state that goes on from @earlier its true start, by which its rows are matched. */
static void continue_states(const struct record *earlier, struct record *later)
{
	if (record_end_ns(earlier) != later->interval_start_ns)
		return;
	for_each_mutable(row, later->states) {
		const struct state *last = NULL;

		if (row->start_ns != later->interval_start_ns)
			continue;
		for_each_row(old, earlier->states)
			last = old->pid == row->pid ? old : last;
		if (last && last->state == row->state)
			row->start_ns = last->start_ns;
	}
}

/* What was only so at the end of @earlier is in the next interval again, if it is still so. */
static void forget_the_moment(struct record *earlier)
{
	for_each_mutable(task, earlier->tasks) {
		task->alive = false;
		task->open_spans.count = 0;
	}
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
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		sum_list(parts, &rules[i]);
	sort_list(sum->states, by_state_start);
	sort_list(sum->state_totals, by_state);
	sort_list(sum->tasks, by_birth);
	sort_list(sum->waits, by_wait_length);
	sort_list(sum->jobs, by_job_length);
	keep_rows_where(job, sum->jobs, job->open || ended++ < SLOWEST_JOBS);
}

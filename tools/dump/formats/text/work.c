// SPDX-License-Identifier: MIT
/*
 * The report's tables of the work that the program counted: queues, caches, retries, indexed
 * counters, events, backends, the timeline, metrics and jobs.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "formats/text/report.h"

#define JOBS_SHOWN 10

/* Leaves a zero's cell empty, so that a column with nothing but zeros is left out. */
static void add_unless_zero(struct table *table, uint64_t count)
{
	table_text(table, count ? as_count(count).text : "");
}

static void print_queues(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = {
		"~queue",    ">depth", ">high water", ">in",  ">out", ">unmatched",
		">wait p50", ">p90",   ">p99",	      ">max", NULL,
	};
	struct table table = { headings };

	for_each_row(queue, record->queues) {
		table_text(&table, queue->name);
		table_figure(&table, as_count(queue->depth));
		table_figure(&table, as_count(queue->high_water));
		table_figure(&table, as_count(queue->enqueues));
		table_figure(&table, as_count(queue->dequeues));
		add_unless_zero(&table, queue->unmatched);
		table_figure(&table, as_duration(queue->latency_ns.p50));
		table_figure(&table, as_duration(queue->latency_ns.p90));
		table_figure(&table, as_duration(queue->latency_ns.p99));
		table_figure(&table, as_duration(queue->latency_ns.max));
	}
	print_table(printer, &table, "Queues");
}

static void print_caches(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = { "~cache", ">hits", ">misses", ">hit rate", NULL };
	struct table table = { headings };

	for_each_row(cache, record->caches) {
		table_text(&table, cache->name);
		table_figure(&table, as_count(cache->hits));
		table_figure(&table, as_count(cache->misses));
		table_figure(&table,
			     as_percent(cache->hits, figure_add(cache->hits, cache->misses)));
	}
	print_table(printer, &table, "Caches");
}

static void print_retries(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = { "~cause", ">attempts", NULL };
	struct table table = { headings };

	for_each_row(retry, record->retries) {
		table_text(&table, retry->cause);
		table_figure(&table, as_count(retry->attempts));
	}
	print_table(printer, &table, "Retries");
}

static void print_indexed(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = { "~counter", ">slot", ">value", NULL };
	struct table table = { headings };

	for_each_row(counter, record->indexed_counters) {
		const char *name = counter->name;

		for (size_t i = 0; i < counter->slots.count; i++) {
			if (!counter->slots.row[i])
				continue;
			table_text(&table, name);
			table_figure(&table, as_id(i));
			table_figure(&table, as_value(counter->slots.row[i], counter->unit));
			name = "";
		}
		if (or_zero(counter->out_of_range)) {
			table_text(&table, name);
			table_text(&table, "out of range");
			table_printf(&table, "%s dropped", as_count(counter->out_of_range).text);
		}
	}
	print_table(printer, &table, "Indexed counters");
}

static void print_events(const struct printer *printer, const struct record *record,
			 bool annotations)
{
	const char *const headings[] = {
		annotations ? "~annotation" : "~event",
		">count",
		">sampled out",
		NULL,
	};
	struct table table = { headings };

	for_each_row(total, record->event_totals) {
		if (total->annotation != annotations)
			continue;
		table_text(&table, total->name);
		table_figure(&table, as_count(total->count));
		add_unless_zero(&table, total->sampled_out);
	}
	print_table(printer, &table, annotations ? "Annotations" : "Events");
}

static void print_backends(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = { "~backend", ">batches", ">recovered", NULL };
	struct table table = { headings };

	for_each_row(backend, record->backends) {
		table_text(&table, backend->name);
		table_figure(&table, as_count(backend->batches));
		table_figure(&table, as_count(backend->recovered));
	}
	print_table(printer, &table, "Batches by backend");
}

static void add_ring(struct table *table, const char *name, size_t kept, uint64_t dropped)
{
	if (!kept && !or_zero(dropped))
		return;
	table_text(table, name);
	table_figure(table, as_count(kept));
	table_figure(table, as_count(dropped));
}

static void print_timeline(const struct printer *printer, const struct timeline *timeline)
{
	static const char *const headings[] = { "<rows", ">kept", ">dropped", NULL };
	struct table table = { headings };

	add_ring(&table, "spans", timeline->spans.kept.count, timeline->spans.dropped);
	add_ring(&table, "queue links", timeline->links.kept.count, timeline->links.dropped);
	add_ring(&table, "events and annotations", timeline->events.kept.count,
		 timeline->events.dropped);
	add_ring(&table, "batch routes", timeline->routes.kept.count, timeline->routes.dropped);
	print_table(printer, &table, "Timeline, which --format json lists");
}

void report_work(const struct printer *printer, const struct record *record)
{
	print_indexed(printer, record);
	print_queues(printer, record);
	print_caches(printer, record);
	print_retries(printer, record);
	print_events(printer, record, false);
	print_events(printer, record, true);
	print_backends(printer, record);
	print_timeline(printer, &record->timeline);
}

static void add_counter(struct table *table, const struct record *record,
			const struct metric *metric)
{
	table_figure(table, as_exact(metric->value));
	if (metric->unit == KHPROF_UNIT_COUNT)
		table_text(table, "");
	else
		table_figure(table, as_value(metric->value, metric->unit));
	table_figure(table, as_rate(metric->value, metric->unit, record->wall_ns));
}

static void add_gauge(struct table *table, const struct record *record, const struct metric *metric)
{
	table_figure(table, as_value(metric->value, metric->unit));
	table_figure(table, as_unit(metric->spread.max, metric->unit));
}

static void add_distribution(struct table *table, const struct record *record,
			     const struct metric *metric)
{
	const struct khprof_spread *spread = &metric->spread;
	const uint64_t figures[] = { spread->min, spread->p50, spread->p90, spread->p99,
				     spread->max };

	table_figure(table, as_count(metric->count));
	table_figure(table, as_mean(metric->sum, metric->count, metric->unit));
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_figure(table, as_unit(figures[i], metric->unit));
}

static const struct {
	const char *title;
	const char *headings[TABLE_MAX_COLUMNS];
	void (*add)(struct table *table, const struct record *record, const struct metric *metric);
} metric_kinds[] = {
	[KHPROF_KIND_COUNTER] = { "Counters", { "~counter", ">value", ">", ">rate" }, add_counter },
	[KHPROF_KIND_GAUGE] = { "Gauges", { "~gauge", ">last", ">max" }, add_gauge },
	[KHPROF_KIND_DISTRIBUTION] = { "Distributions",
				       { "~distribution", ">count", ">mean", ">min", ">p50", ">p90",
					 ">p99", ">max" },
				       add_distribution },
};

void report_metrics(const struct printer *printer, const struct record *record)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(metric_kinds); kind++) {
		struct table table = { metric_kinds[kind].headings };

		for_each_row(metric, record->metrics) {
			if (metric->kind != kind)
				continue;
			table_text(&table, metric->name);
			metric_kinds[kind].add(&table, record, metric);
		}
		print_table(printer, &table, metric_kinds[kind].title);
	}
}

static uint64_t job_wall_time(const void *row)
{
	return ((const struct job *)row)->wall_ns;
}

static const char *longest_stage(const struct job *job)
{
	const struct job_stage *longest = NULL;

	for_each_row(stage, job->stages) {
		if (!longest || or_zero(stage->self_ns) > or_zero(longest->self_ns))
			longest = stage;
	}
	return longest ? longest->name : "";
}

void report_jobs(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = {
		">job", "~name", "<", ">wall", TIME_HEADINGS, ">read", "~longest stage", NULL,
	};
	const size_t shown = MIN(record->jobs.count, JOBS_SHOWN);
	struct ranked *ranking = rank(record->jobs, job_wall_time);
	struct table table = { headings };
	char title[80];

	for (size_t i = 0; i < shown; i++) {
		const struct job *job = ranking[i].row;

		table_figure(&table, as_id(job->id));
		table_text(&table, job->name ?: "");
		table_text(&table, job->open ? "open" : "");
		table_figure(&table, as_duration(job->wall_ns));
		add_times(&table, &job->kernel);
		table_figure(&table, as_bytes(job->kernel.read_chars));
		table_text(&table, longest_stage(job));
	}
	snprintf(title, sizeof(title), "Slowest jobs (%s ended)", as_count(record->job_count).text);
	print_table(printer, &table, title);
	free(ranking);
}

// SPDX-License-Identifier: MIT
/* Queues, caches, retries, indexed counters, events, backends and the timeline. */
#include "formats/text/report.h"

/* For a column that is worth its room only if something in it is not zero. */
static void add_unless_zero(struct table *table, uint64_t count)
{
	table_text(table, count ? as_count(count).text : "");
}

static void print_queues(FILE *out, const struct record *record)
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
	table_finish(&table, out, "Queues");
}

static void print_caches(FILE *out, const struct record *record)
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
	table_finish(&table, out, "Caches");
}

static void print_retries(FILE *out, const struct record *record)
{
	static const char *const headings[] = { "~cause", ">attempts", NULL };
	struct table table = { headings };

	for_each_row(retry, record->retries) {
		table_text(&table, retry->cause);
		table_figure(&table, as_count(retry->attempts));
	}
	table_finish(&table, out, "Retries");
}

static void print_indexed(FILE *out, const struct record *record)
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
	table_finish(&table, out, "Indexed counters");
}

static void print_events(FILE *out, const struct record *record, bool annotations)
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
	table_finish(&table, out, annotations ? "Annotations" : "Events");
}

static void print_backends(FILE *out, const struct record *record)
{
	static const char *const headings[] = { "~backend", ">batches", ">recovered", NULL };
	struct table table = { headings };

	for_each_row(backend, record->backends) {
		table_text(&table, backend->name);
		table_figure(&table, as_count(backend->batches));
		table_figure(&table, as_count(backend->recovered));
	}
	table_finish(&table, out, "Batches by backend");
}

static void add_ring(struct table *table, const char *name, size_t kept, uint64_t dropped)
{
	if (!kept && !or_zero(dropped))
		return;
	table_text(table, name);
	table_figure(table, as_count(kept));
	table_figure(table, as_count(dropped));
}

static void print_timeline(FILE *out, const struct timeline *timeline)
{
	static const char *const headings[] = { "<rows", ">kept", ">dropped", NULL };
	struct table table = { headings };

	add_ring(&table, "spans", timeline->spans.kept.count, timeline->spans.dropped);
	add_ring(&table, "queue links", timeline->links.kept.count, timeline->links.dropped);
	add_ring(&table, "events and annotations", timeline->events.kept.count,
		 timeline->events.dropped);
	add_ring(&table, "batch routes", timeline->routes.kept.count, timeline->routes.dropped);
	table_finish(&table, out, "Timeline, which --format json lists");
}

void report_work(FILE *out, const struct record *record)
{
	print_indexed(out, record);
	print_queues(out, record);
	print_caches(out, record);
	print_retries(out, record);
	print_events(out, record, false);
	print_events(out, record, true);
	print_backends(out, record);
	print_timeline(out, &record->timeline);
}

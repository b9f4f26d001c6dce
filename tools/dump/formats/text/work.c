// SPDX-License-Identifier: MIT
/* Queues, caches, retries, indexed counters, events, backends and the timeline. */
#include "formats/text/report.h"

/* For a column that is worth its room only if something in it is not zero. */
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

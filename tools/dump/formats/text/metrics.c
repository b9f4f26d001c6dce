// SPDX-License-Identifier: MIT
#include "formats/text/report.h"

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
} kinds[] = {
	[KHPROF_KIND_COUNTER] = { "Counters", { "~counter", ">value", ">", ">rate" }, add_counter },
	[KHPROF_KIND_GAUGE] = { "Gauges", { "~gauge", ">last", ">max" }, add_gauge },
	[KHPROF_KIND_DISTRIBUTION] = { "Distributions",
				       { "~distribution", ">count", ">mean", ">min", ">p50", ">p90",
					 ">p99", ">max" },
				       add_distribution },
};

void report_metrics(const struct printer *printer, const struct record *record)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		struct table table = { kinds[kind].headings };

		for_each_row(metric, record->metrics) {
			if (metric->kind != kind)
				continue;
			table_text(&table, metric->name);
			kinds[kind].add(&table, record, metric);
		}
		print_table(printer, &table, kinds[kind].title);
	}
}

// SPDX-License-Identifier: MIT
/*
 * Writes the families of runs, stages, states and metrics; work.c has the rest. Each family is
 * written whole, for all runs, as the format demands.
 */
#include "formats/prometheus/prometheus.h"

#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/timestamp.h"
#include "formats/prometheus/family.h"
#include "formats/prometheus/work.h"

#define PART(label, member)                                   \
	{                                                     \
		label, offsetof(struct khprof_kernel, member) \
	}

/* The families that join related kernel figures. Any other figure gets a family to itself. */
static const struct kernel_family {
	const char *name;
	const char *help;
	enum khprof_unit unit;
	struct {
		const char *label;
		size_t offset;
	} parts[4];
} kernel_families[] = {
	{ "thread_seconds_total",
	  "Time that threads spent running, ready to run, asleep and waiting for I/O",
	  KHPROF_UNIT_NANOSECONDS,
	  { PART(",activity=\"cpu\"", cpu_ns), PART(",activity=\"runqueue\"", runqueue_ns),
	    PART(",activity=\"sleep\"", sleep_ns), PART(",activity=\"io_wait\"", io_wait_ns) } },
	{ "context_switches_total",
	  "Times that threads left their CPU",
	  KHPROF_UNIT_COUNT,
	  { PART(",kind=\"voluntary\"", voluntary_switches),
	    PART(",kind=\"involuntary\"", involuntary_switches) } },
	{ "migrations_total", "Moves to another CPU", KHPROF_UNIT_COUNT, { PART("", migrations) } },
	{ "page_faults_total",
	  "Page faults",
	  KHPROF_UNIT_COUNT,
	  { PART(",kind=\"minor\"", minor_faults), PART(",kind=\"major\"", major_faults) } },
	{ "io_calls_total",
	  "System calls of the read and write kind",
	  KHPROF_UNIT_COUNT,
	  { PART(",direction=\"read\"", read_syscalls),
	    PART(",direction=\"write\"", write_syscalls) } },
	{ "io_bytes_total",
	  "Bytes through system calls",
	  KHPROF_UNIT_BYTES,
	  { PART(",direction=\"read\"", read_chars), PART(",direction=\"write\"", write_chars) } },
	{ "storage_bytes_total",
	  "Bytes fetched from storage or bound for it",
	  KHPROF_UNIT_BYTES,
	  { PART(",direction=\"read\"", read_bytes), PART(",direction=\"write\"", write_bytes) } },
};

static const struct kernel_figure {
	const char *key;
	const char *meaning;
	enum khprof_unit unit;
	size_t offset;
} kernel_figures[] = {
#define KERNEL_FIGURE(symbol, name, unit, detail, noise, slack, label, meaning) \
	{ #name, meaning, KHPROF_UNIT_##unit, offsetof(struct khprof_kernel, name) },
	KHPROF_KERNEL_FIGURES(KERNEL_FIGURE)
};

static void write_kernel_family(const struct streams *out, const char *scope,
				const struct kernel_family *kind, const struct labelled_rows *rows)
{
	struct family family = family_of(out, "", "counter", "");

	snprintf(family.name, sizeof(family.name), "khprof_%s_%s", scope, kind->name);
	snprintf(family.help, sizeof(family.help), "%s, by %s", kind->help, scope);
	for_each_row(item, *rows) {
		for (size_t i = 0; i < ARRAY_SIZE(kind->parts) && kind->parts[i].label; i++) {
			const uint64_t figure = figure_at(item->kernel, kind->parts[i].offset);

			if (known(figure))
				put_number(&family, "", item->labels, kind->parts[i].label, figure,
					   &scales[kind->unit]);
		}
	}
}

static bool is_in_a_family(const struct kernel_figure *figure)
{
	for (size_t i = 0; i < ARRAY_SIZE(kernel_families); i++) {
		const struct kernel_family *kind = &kernel_families[i];

		for (size_t j = 0; j < ARRAY_SIZE(kind->parts) && kind->parts[j].label; j++) {
			if (kind->parts[j].offset == figure->offset)
				return true;
		}
	}
	return false;
}

/* The family is named after the key, in Prometheus's unit: "lock_ns" gives "lock_seconds_total". */
static void write_kernel_figure(const struct streams *out, const char *scope,
				const struct kernel_figure *figure,
				const struct labelled_rows *rows)
{
	const char *suffix = scales[figure->unit].suffix;
	const char *old_suffix = figure->unit == KHPROF_UNIT_NANOSECONDS ? "_ns" : suffix;
	const char *last_word = strrchr(figure->key, '_');
	const bool has_suffix = last_word && !strcmp(last_word, old_suffix);
	const int stem = (int)(strlen(figure->key) - (has_suffix ? strlen(old_suffix) : 0));
	char name[48];
	const struct kernel_family kind = {
		name, figure->meaning, figure->unit, { { "", figure->offset } }
	};

	snprintf(name, sizeof(name), "%.*s%s_total", stem, figure->key, suffix);
	write_kernel_family(out, scope, &kind, rows);
}

static void write_kernel(const struct streams *out, const char *scope,
			 const struct labelled_rows *rows)
{
	for (size_t i = 0; i < ARRAY_SIZE(kernel_families); i++)
		write_kernel_family(out, scope, &kernel_families[i], rows);
	for (size_t i = 0; i < ARRAY_SIZE(kernel_figures); i++) {
		if (!is_in_a_family(&kernel_figures[i]))
			write_kernel_figure(out, scope, &kernel_figures[i], rows);
	}
}

/*
 * The labels that differ from one run to the next are all on this family, so they cost one
 * series a run.
 */
static void write_info(const struct streams *out, const struct exposition *exposition)
{
	struct family family = family_of(out, "run_info", "gauge", "The run that holds this slot");

	for_each_row(run, exposition->runs) {
		const struct record *record = run->row;
		const char *version = record_identity(record, "version");
		const char *labels = label_text(
			exposition->memory, ",id=\"%s\",mode=\"%s\",detail=\"%s\",status=\"%s\"",
			label_value(exposition->memory, record->id), mode_names[record->mode],
			detail_names[record->detail], status_names[record->status]);

		if (version)
			labels = label_text(exposition->memory, "%s,version=\"%s\"", labels,
					    label_value(exposition->memory, version));
		put_number(&family, "", run->labels, labels, 1, plain);
	}
}

static uint64_t start_time_ms(const struct record *record)
{
	const int64_t start_us = parse_time_us(record->started_at);

	return start_us < 0 ? KHPROF_UNKNOWN : (uint64_t)start_us / 1000;
}

static uint64_t threads_alive(const struct record *record)
{
	uint64_t alive = 0;

	for_each_row(task, record->tasks)
		alive += task->alive;
	/* Without the module, only threads that recorded have a row. */
	return record->mode == KHPROF_MODE_MODULE ? alive : KHPROF_UNKNOWN;
}

static void write_runs(const struct streams *out, const struct exposition *exposition)
{
	struct family start = family_of(out, "run_start_time_seconds", "gauge",
					"Start of the run, since the epoch");
	struct family alive = family_of(out, "run_threads", "gauge", "Threads alive now");

	write_info(out, exposition);
	for_each_row(run, exposition->runs)
		put_figure(&start, run->labels, start_time_ms(run->row),
			   &scales[KHPROF_UNIT_MILLISECONDS]);
	for_each_row(run, exposition->runs)
		put_figure(&alive, run->labels, threads_alive(run->row), plain);
	write_fields(out, "", record_fields, &exposition->runs, 0);
	write_fields(out, "", field_named(record_fields, "exit")->fields, &exposition->runs,
		     offsetof(struct record, exit));
	write_member(family_of(out, "run_dropped_total", "counter",
			       "What runs could not record, by the name of its gap"),
		     &exposition->drops, 0, plain);
	write_kernel(out, "run", &exposition->runs);
}

static void write_stages(const struct streams *out, const struct labelled_rows *stages)
{
	struct family durations = family_of(out, "stage_duration_seconds", "histogram",
					    "Length of ended spans, nested stages included");

	for_each_row(item, *stages) {
		const struct stage *stage = item->row;

		if (stage)
			put_histogram(&durations, item->labels, &stage->histogram, stage->calls,
				      stage->total_ns, nanoseconds);
	}
	write_field(out, "", field_named(field_named(record_fields, "stages")->fields, "self_ns"),
		    stages, 0);
	write_kernel(out, "stage", stages);
}

static void write_states(const struct streams *out, const struct exposition *exposition)
{
	struct family current = family_of(out, "state_current", "gauge",
					  "1 for the run's last working state, 0 for the others");

	for_each_row(run, exposition->runs) {
		const struct record *record = run->row;

		for (enum khprof_state state = 0; state < KHPROF_STATE_COMPLETED; state++) {
			const char *label = label_text(exposition->memory, ",state=\"%s\"",
						       state_names[state]);

			put_number(&current, "", run->labels, label, state == record->state, plain);
		}
	}
	write_fields(out, "", field_named(record_fields, "state_totals")->fields,
		     &exposition->states, 0);
	write_kernel(out, "state", &exposition->states);
}

static void put_value(struct family *family, const char *labels, const struct metric *metric)
{
	put_number(family, "", labels, "", metric->value, &scales[metric->unit]);
}

static void put_peak(struct family *family, const char *labels, const struct metric *metric)
{
	put_figure(family, labels, metric->spread.max, &scales[metric->unit]);
}

static void put_distribution(struct family *family, const char *labels, const struct metric *metric)
{
	put_histogram(family, labels, &metric->histogram, metric->count, metric->sum,
		      &scales[metric->unit]);
}

static const struct metric_family {
	enum khprof_kind kind;
	const char *stem, *ending, *type, *help;
	void (*put)(struct family *family, const char *labels, const struct metric *metric);
} metric_families[] = {
	{ KHPROF_KIND_COUNTER, "added", "_total", "counter", "The application's counters",
	  put_value },
	{ KHPROF_KIND_GAUGE, "level", "", "gauge", "Last values of the application's gauges",
	  put_value },
	{ KHPROF_KIND_GAUGE, "peak", "", "gauge", "Highest values of the application's gauges",
	  put_peak },
	{ KHPROF_KIND_DISTRIBUTION, "observed", "", "histogram", "The application's distributions",
	  put_distribution },
};

/* A metric's name is a label: as part of a family's name, "a.b" and "a_b" would collide. */
static void write_metrics(const struct streams *out, const struct labelled_rows *metrics,
			  const struct metric_family *kind, const char *unit_suffix)
{
	struct family family = family_of(out, "", kind->type, kind->help);

	snprintf(family.name, sizeof(family.name), "khprof_app_%s%s%s", kind->stem, unit_suffix,
		 kind->ending);
	for_each_row(item, *metrics) {
		const struct metric *metric = item->row;

		if (metric->kind == kind->kind && !strcmp(scales[metric->unit].suffix, unit_suffix))
			kind->put(&family, item->labels, metric);
	}
}

static void write_all(const struct streams *out, const struct exposition *exposition)
{
	const struct labelled_rows metrics =
		label_list(exposition, field_named(record_fields, "metrics"), "name", NULL);

	write_runs(out, exposition);
	write_stages(out, &exposition->stages);
	write_states(out, exposition);
	for (size_t i = 0; i < ARRAY_SIZE(metric_families); i++) {
		write_metrics(out, &metrics, &metric_families[i], "");
		write_metrics(out, &metrics, &metric_families[i], "_bytes");
		write_metrics(out, &metrics, &metric_families[i], "_seconds");
	}
	free(metrics.row);
	write_work(out, exposition);
}

static void write_by_slot(const struct streams *out, const struct record *const *records,
			  size_t count)
{
	struct exposition exposition;

	exposition_by_slot(&exposition, records, count);
	write_all(out, &exposition);
	exposition_free(&exposition);
}

void write_prometheus(FILE *out, const struct record *record)
{
	write_by_slot(&(struct streams){ out, out }, &record, 1);
}

void prometheus_write_gauges(FILE *out, const struct record *const *records, size_t count)
{
	write_by_slot(&(struct streams){ .gauges = out }, records, count);
}

static void write_outcome(const struct streams *out, const struct labelled *run)
{
	struct family family = family_of(
		out, "run_ends_total", "counter",
		"Runs that have ended; one has failed if it said so, was killed, or exited with a code other than 0");
	const struct record *record = run->row;
	const bool failed = record->status == STATUS_FAILED || or_zero(record->exit.code);

	put_number(&family, "", run->labels, ",outcome=\"succeeded\"",
		   record->status != STATUS_RUNNING && !failed, plain);
	put_number(&family, "", run->labels, ",outcome=\"failed\"", failed, plain);
}

void prometheus_write_counters(FILE *out, const struct record *record)
{
	const struct streams streams = { .counters = out };
	struct exposition exposition;

	exposition_by_program(&exposition, record);
	write_outcome(&streams, exposition.runs.row);
	write_all(&streams, &exposition);
	exposition_free(&exposition);
}

// SPDX-License-Identifier: MIT
/* The report's tables of threads: the busiest, those longest in spans, and their open spans. */
#include <stdlib.h>
#include <sys/param.h>

#include "formats/text/report.h"

#define THREADS_SHOWN 10
#define STACKS_SHOWN 16

static void add_thread(struct table *table, const struct task *task)
{
	if (task->folded) {
		table_text(table, *task->name ? task->name : "(others)");
		table_printf(table, "%s exited", as_value(task->folded, KHPROF_UNIT_COUNT).text);
	} else {
		table_text(table, task->name);
		table_figure(table, as_pid(task->tid));
	}
}

static uint64_t running_time(const void *row)
{
	return ((const struct task *)row)->kernel.cpu_ns;
}

static uint64_t time_in_spans(const void *row)
{
	const struct task *task = row;

	return figure_add(or_zero(task->busy_ns), or_zero(task->blocked_ns));
}

static void print_time_in_spans(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = {
		"~thread", ">tid", ">spans", ">busy", ">blocked", NULL,
	};
	const size_t shown = MIN(record->tasks.count, THREADS_SHOWN);
	struct ranked *ranking = rank(record->tasks, time_in_spans);
	struct table table = { headings };

	for (size_t i = 0; i < shown; i++) {
		const struct task *task = ranking[i].row;

		add_thread(&table, task);
		table_figure(&table, as_count(task->span_calls));
		table_figure(&table, as_duration(task->busy_ns));
		table_figure(&table, as_duration(task->blocked_ns));
	}
	print_table(printer, &table, "Threads longest in spans");
	note_more(printer, shown, record->tasks.count);
	free(ranking);
}

static void print_busiest(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = {
		"~thread", ">tid", ">lifetime", TIME_HEADINGS, "=", NULL,
	};
	const size_t shown = MIN(record->tasks.count, THREADS_SHOWN);
	struct ranked *ranking = rank(record->tasks, running_time);
	struct table table = { headings };
	uint64_t longest = 0;

	for (size_t i = 0; i < shown; i++)
		longest = MAX(longest, or_zero(((const struct task *)ranking[i].row)->wall_ns));
	for (size_t i = 0; i < shown; i++) {
		const struct task *task = ranking[i].row;

		add_thread(&table, task);
		table_figure(&table, as_duration(task->wall_ns));
		add_times(&table, &task->kernel);
		add_bar(&table, &task->kernel, task->wall_ns, longest);
	}
	/* A module that does not give CPU time leaves the threads in the record's order. */
	print_table(printer, &table,
		    record->mode == KHPROF_MODE_MODULE && !known(record->totals.cpu_ns) ?
			    "Threads" :
			    "Busiest threads");
	note_more(printer, shown, record->tasks.count);
	free(ranking);
}

void report_threads(const struct printer *printer, const struct record *record)
{
	bool timed = false, in_spans = false, blocked = false;

	for_each_row(task, record->tasks) {
		timed |= known(task->kernel.cpu_ns) || known(task->wall_ns);
		in_spans |= time_in_spans(task) > 0;
		blocked |= or_zero(task->blocked_ns) > 0;
	}
	if (timed || !in_spans)
		print_busiest(printer, record);
	/*
	 * Beside the kernel's times, this table adds something only if the program declares its
	 * waits.
	 */
	if (blocked || (in_spans && !timed))
		print_time_in_spans(printer, record);
}

/* How long a span had been open when its thread, or else the record, ended. */
static uint64_t time_open(const struct record *record, const struct task *task,
			  const struct open_span *span)
{
	uint64_t end = figure_add(record->interval_start_ns, record->wall_ns);

	if (!task->alive && !record->interval_start_ns)
		end = MIN(end, figure_add(task->start_ns, task->wall_ns));
	return known(end) && span->start_ns <= end ? end - span->start_ns : KHPROF_UNKNOWN;
}

/* Adds the innermost @most of the task's open spans. Returns how many that was. */
static size_t add_stack(struct table *table, const struct record *record, const struct task *task,
			size_t most)
{
	const size_t shown = MIN(task->open_spans.count, most);

	for (size_t depth = 0; depth < shown; depth++) {
		const struct open_span *span =
			&task->open_spans.row[task->open_spans.count - shown + depth];

		if (depth) {
			table_text(table, "");
			table_text(table, "");
		} else {
			add_thread(table, task);
		}
		table_printf(table, "%*s%s", (int)MIN(depth, 8) * REPORT_INDENT, "", span->stage);
		table_figure(table, as_duration(span->start_ns));
		table_figure(table, as_duration(time_open(record, task, span)));
	}
	return shown;
}

void report_innermost_spans(const struct printer *printer, const struct record *record, size_t most)
{
	static const char *const headings[] = {
		"~thread", ">tid", "~stage", ">opened at", ">open for", NULL,
	};
	struct table table = { headings };
	size_t stacks = 0, shown = 0;

	for_each_row(task, record->tasks) {
		if (task->open_spans.count && stacks++ < STACKS_SHOWN && most) {
			most -= add_stack(&table, record, task, most);
			shown++;
		}
	}
	print_table(printer, &table,
		    record->status == STATUS_RUNNING ? "Spans open now" :
						       "Spans still open at the end");
	note_more(printer, shown, stacks);
}

void report_open_spans(const struct printer *printer, const struct record *record)
{
	report_innermost_spans(printer, record, ALL_ROWS);
}

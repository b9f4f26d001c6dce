// SPDX-License-Identifier: MIT
/* The report's tables of who waited for whom, for what, and where those waits lead. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "findings/findings.h"
#include "formats/text/report.h"

#define WAITS_SHOWN 12
#define ROOTS_SHOWN 6
#define TARGETS_SHOWN 20
/* A root with under one part in so many of the wall time is within the samples' error. */
#define SMALLEST_ROOT 50

/* A row as it is printed. The record tells more rows apart, such as each thread's in a stage. */
struct line {
	struct words place;
	const char *cause;
	struct words call;
	struct words waker;
	uint64_t count;
	uint64_t ns;
};

struct lines {
	struct line *row;
	size_t count;
};

static int by_words(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return strcmp(a->place.text, b->place.text)	  ?:
		       strcmp(a->cause, b->cause)	  ?:
		       strcmp(a->call.text, b->call.text) ?:
							    strcmp(a->waker.text, b->waker.text);
}

static void add_line(void *to, const void *from)
{
	struct line *sum = to;
	const struct line *line = from;

	sum->count = figure_add(sum->count, line->count);
	sum->ns = figure_add(sum->ns, line->ns);
}

static uint64_t line_time(const void *row)
{
	return ((const struct line *)row)->ns;
}

static const char *place_heading(const struct record *record)
{
	return record->stages.count ? "~stage" : "~program/thread";
}

static struct line line_of(const struct khprof_wait_row *wait)
{
	struct line line = {
		place_in_words(wait->stage, wait->program, wait->thread),
		waker_in_words(wait),
		wait_in_words(wait),
		.count = wait->count,
		.ns = wait->wait_ns,
	};

	if (wait->waker != KHPROF_CAUSE_TASK)
		return line;
	if (wait->lock)
		line.cause = "a lock";
	line.waker = place_in_words(wait->waker_stage, wait->waker_program, wait->waker_thread);
	return line;
}

static void print_waits(const struct printer *printer, const struct record *record)
{
	const char *const headings[] = {
		place_heading(record), "<waited for", "~in", "~woken from", ">waits", ">time", NULL,
	};
	struct table table = { headings };
	struct lines lines = { 0 };
	struct ranked *ranking;

	for_each_row(wait, record->waits)
		APPEND(lines, line_of(wait));
	MERGE_ROWS(lines, by_words, add_line);
	ranking = rank(lines, line_time);
	for (size_t i = 0; i < MIN(lines.count, WAITS_SHOWN); i++) {
		const struct line *line = ranking[i].row;

		table_text(&table, line->place.text);
		table_text(&table, line->cause);
		table_text(&table, line->call.text);
		table_text(&table, line->waker.text);
		table_figure(&table, as_count(line->count));
		table_figure(&table, as_duration(line->ns));
	}
	print_table(printer, &table, "Who waited for whom");
	note_more(printer, WAITS_SHOWN, lines.count);
	free(ranking);
	free(lines.row);
}

static void print_roots(const struct printer *printer, const struct record *record)
{
	const char *const headings[] = { place_heading(record), "<held up by", ">wall", ">share",
					 NULL };
	const struct roots roots = find_roots(record);
	struct table table = { headings };
	struct lines lines = { 0 };
	struct ranked *ranking;

	for_each_row(root, roots)
		APPEND(lines,
		       (struct line){ place_in_words(root->stage, root->program, root->thread),
				      cause_in_words(root->cause), .ns = root->wall_ns });
	MERGE_ROWS(lines, by_words, add_line);
	ranking = rank(lines, line_time);
	for (size_t i = 0; i < MIN(lines.count, ROOTS_SHOWN); i++) {
		const struct line *line = ranking[i].row;

		if (line->ns < record->wall_ns / SMALLEST_ROOT)
			break;
		table_text(&table, line->place.text);
		table_text(&table, line->cause);
		table_figure(&table, as_duration(line->ns));
		table_figure(&table, as_percent(line->ns, record->wall_ns));
	}
	print_table(printer, &table, "Where those waits lead, followed to the root");
	free(ranking);
	free(lines.row);
	free(roots.row);
}

void report_waits(const struct printer *printer, const struct record *record)
{
	if (!record->waits.count)
		return;
	print_waits(printer, record);
	print_roots(printer, record);
}

static uint64_t target_time(const void *row)
{
	return ((const struct khprof_target_row *)row)->wait_ns;
}

void report_wait_targets(const struct printer *printer, const struct record *record, size_t most)
{
	const char *const headings[] = {
		record->stages.count ? "~stage" : "~program",
		"~in",
		"~file or peer",
		">waits",
		">time",
		NULL,
	};
	const size_t shown = MIN(record->wait_targets.count, MIN(most, TARGETS_SHOWN));
	struct ranked *ranking = rank(record->wait_targets, target_time);
	struct table table = { headings };

	for (size_t i = 0; i < shown; i++) {
		const struct khprof_target_row *target = ranking[i].row;

		table_text(&table, place_in_words(target->stage, target->program, NULL).text);
		table_text(&table, target->call ?: "");
		table_text(&table, target->name);
		table_figure(&table, as_count(target->count));
		table_figure(&table, as_duration(target->wait_ns));
	}
	print_table(printer, &table, "The files and peers that were waited for longest");
	if (most == ALL_ROWS)
		note_more(printer, shown, record->wait_targets.count);
	free(ranking);
}

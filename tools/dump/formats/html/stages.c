// SPDX-License-Identifier: MIT
/*
 * The page's section on time by stage: a stacked bar for each stage, and tables of its other
 * figures.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "findings/findings.h"
#include "formats/html/sections.h"

#define STAGES_SHOWN 16

/* A stage, or time that belongs to none. */
struct bar {
	const char *name;
	uint64_t ns;
	const struct khprof_kernel *kernel;
};

struct bars {
	struct bar *row;
	size_t count;
	struct ranked *ranking;
	bool self;
	uint64_t sum;
};

static uint64_t bar_time(const void *row)
{
	return ((const struct bar *)row)->ns;
}

static void add_bar_of(struct bars *bars, const char *name, uint64_t ns,
		       const struct khprof_kernel *kernel)
{
	bars->row[bars->count++] = (struct bar){ name, ns, kernel };
	bars->sum = figure_add(bars->sum, or_zero(ns));
}

static void add_remainder(struct bars *bars, const char *name, const struct khprof_kernel *kernel)
{
	if (or_zero(kernel_time(kernel)))
		add_bar_of(bars, name, kernel_time(kernel), kernel);
}

static struct bars collect_bars(const struct record *record)
{
	struct bars bars = { allocated(calloc(record->stages.count + 2, sizeof(*bars.row))) };

	bars.self = !record->stages.count || has_self_times(record);
	for_each_row(stage, record->stages)
		add_bar_of(&bars, stage->name, bars.self ? stage->self_ns : stage->total_ns,
			   &stage->kernel);
	if (module_lacks_a_time(record)) {
		/* Without the time outside any span, there is no whole to take a share of. */
		add_bar_of(&bars, OUTSIDE_NAME, KHPROF_UNKNOWN, &record->outside);
		add_bar_of(&bars, "(unattributed)", KHPROF_UNKNOWN, &record->unattributed);
		bars.sum = KHPROF_UNKNOWN;
	} else {
		add_remainder(&bars, OUTSIDE_NAME, &record->outside);
		add_remainder(&bars, "(unattributed)", &record->unattributed);
	}
	bars.ranking = rank(bars, bar_time);
	return bars;
}

static void print_legend(FILE *out, const struct record *record, const struct bars *bars)
{
	unsigned int used = 0;

	for_each_row(bar, *bars) {
		const struct split split = split_time(bar->kernel, bar->ns);

		if (or_zero(bar->ns))
			used |= split_fills(&split);
	}
	chart_legend(out, used);
	if (module_lacks_a_time(record))
		page_note(out, "The module did not measure how all of the time was spent.");
	else if (used & 1U << FILL_UNDIVIDED)
		page_note(out,
			  "Only the module or perf can tell running from each kind of waiting.");
}

static void print_bars(FILE *out, const struct bars *bars, size_t first, size_t end)
{
	const char *const headings[] = {
		"~stage", "*", bars->self ? ">self" : ">total", ">share", TIME_HEADINGS, NULL,
	};
	struct table table = { headings };

	for (size_t i = first; i < end; i++) {
		const struct bar *bar = bars->ranking[i].row;
		const struct split split = split_time(bar->kernel, bar->ns);
		struct cell cell;

		table_text(&table, bar->name);
		chart_bar(cell_begin(&cell), &split,
			  fraction((double)bars->ranking[i].weight, (double)bars->ranking->weight));
		cell_end(&cell, &table);
		table_figure(&table, as_duration(bar->ns));
		/*
		 * The totals of nested stages overlap, so their sum is no whole to take a share of.
		 */
		table_figure(&table, as_percent(bar->ns, bars->self ? bars->sum : 0));
		add_times(&table, bar->kernel);
	}
	page_bare_table(&table, out, "Time by stage");
}

static void print_io(FILE *out, const struct bars *bars)
{
	static const char *const headings[] = {
		"~stage", ">sleeps", ">preempted", IO_HEADINGS, NULL,
	};
	struct table table = { headings };

	for (size_t i = 0; i < bars->count; i++) {
		const struct bar *bar = bars->ranking[i].row;

		table_text(&table, bar->name);
		table_figure(&table, as_count(bar->kernel->voluntary_switches));
		table_figure(&table, as_count(bar->kernel->involuntary_switches));
		add_io(&table, bar->kernel, bar->ns);
	}
	page_table(&table, out, "Switches, faults and I/O");
}

/* The record has a row of ticks for each thread and system call. This is their sum for a place. */
struct ticks {
	struct words place;
	uint64_t user, syscall, fault, reclaim;
};

static int by_place(const void *left, const void *right)
{
	return strcmp(((const struct ticks *)left)->place.text,
		      ((const struct ticks *)right)->place.text);
}

static void add_ticks(void *to, const void *from)
{
	struct ticks *sum = to;
	const struct ticks *ticks = from;

	sum->user = figure_add(sum->user, ticks->user);
	sum->syscall = figure_add(sum->syscall, ticks->syscall);
	sum->fault = figure_add(sum->fault, ticks->fault);
	sum->reclaim = figure_add(sum->reclaim, ticks->reclaim);
}

/* The first release's module counts reclaim among the other three. */
static uint64_t all_ticks(const void *row)
{
	const struct ticks *ticks = row;

	return figure_add(figure_add(ticks->user, ticks->syscall),
			  figure_add(ticks->fault, or_zero(ticks->reclaim)));
}

static void print_ticks(FILE *out, const struct record *record)
{
	const char *const headings[] = {
		place_heading(record), ">samples",	  ">own code", ">system calls",
		">page faults",	       ">freeing memory", NULL,
	};
	struct table table = { headings };
	LIST(struct ticks) places = { 0 };
	struct ranked *ranking;

	for_each_row(row, record->cpu_ticks)
		APPEND(places,
		       (struct ticks){ place_in_words(row->stage, row->program, row->thread),
				       row->user, row->syscall, row->fault, row->reclaim });
	MERGE_ROWS(places, by_place, add_ticks);
	ranking = rank(places, all_ticks);
	for (size_t i = 0; i < places.count; i++) {
		const struct ticks *ticks = ranking[i].row;
		const uint64_t all = all_ticks(ticks);

		table_text(&table, ticks->place.text);
		table_figure(&table, as_count(all));
		table_figure(&table, as_percent(ticks->user, all));
		table_figure(&table, as_percent(ticks->syscall, all));
		table_figure(&table, as_percent(ticks->fault, all));
		table_figure(&table, as_percent(ticks->reclaim, all));
	}
	page_table(&table, out, "What the running time went to");
	free(ranking);
	free(places.row);
}

static void print_stages(FILE *out, const struct record *record, const struct bars *bars)
{
	page_note(out, "Summed over threads, %s the stages nested in each.",
		  bars->self ? "without" : "with");
	print_legend(out, record, bars);
	print_bars(out, bars, 0, MIN(bars->count, STAGES_SHOWN));
	if (bars->count > STAGES_SHOWN) {
		fold_begin(out, "Shorter stages (%zu)", bars->count - STAGES_SHOWN);
		print_bars(out, bars, STAGES_SHOWN, bars->count);
		fold_end(out);
	}
}

enum place_kind stand_in(const struct record *record)
{
	enum place_kind kind;
	struct places places;

	if (record->stages.count)
		return PLACE_KINDS;
	kind = stand_in_for_stages(record);
	places = find_places(record, kind);
	free(places.row);
	return places.count ? kind : PLACE_KINDS;
}

void draw_stages(FILE *out, const struct record *record)
{
	const struct bars bars = collect_bars(record);
	const enum place_kind kind = stand_in(record);

	if (!record->stages.count)
		page_note(out, "No stages: the program recorded no spans.");
	if (kind != PLACE_KINDS)
		draw_places(out, record, kind);
	else if (bars.count)
		print_stages(out, record, &bars);
	if (bars.count &&
	    (record->mode == KHPROF_MODE_MODULE || known(record->outside.blocked_ns))) {
		fold_begin(out, "Switches, faults, I/O and system calls");
		print_io(out, &bars);
		print_ticks(out, record);
		fold_end(out);
	}
	free(bars.ranking);
	free(bars.row);
}

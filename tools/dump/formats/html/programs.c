// SPDX-License-Identifier: MIT
/* The time by program or by thread, and the page's section on processes and their chain. */
#include <stdlib.h>
#include <sys/param.h>

#include "formats/html/name_sums.h"
#include "formats/html/sections.h"
#include "formats/html/strips.h"

#define PLACES_SHOWN 16
#define PLACES_LISTED 256
#define CHAIN_PROGRAMS 8

static uint64_t running_time(const void *row)
{
	return ((const struct place *)row)->kernel.cpu_ns;
}

static void print_places(FILE *out, enum place_kind kind, const struct ranked *ranking,
			 size_t count, uint64_t longest_ns)
{
	const bool programs = kind == PLACE_PROGRAM;
	const char *const headings[] = {
		programs ? "~program" : "~thread",
		"*",
		programs ? ">processes" : ">threads",
		TIME_HEADINGS,
		">peak memory",
		NULL,
	};
	struct table table = { headings };

	for (size_t i = 0; i < count; i++) {
		const struct place *place = ranking[i].row;
		const uint64_t ns = time_accounted(&place->kernel);
		const struct split split = split_time(&place->kernel, ns);
		struct cell cell;

		table_text(&table, place->name);
		chart_bar(cell_begin(&cell), &split, fraction((double)ns, (double)longest_ns));
		cell_end(&cell, &table);
		table_figure(&table, as_count(place->count));
		add_times(&table, &place->kernel);
		table_figure(&table, as_bytes(place->peak_resident_bytes));
	}
	page_bare_table(&table, out, programs ? "Time by program" : "Time by thread");
}

void draw_places(FILE *out, const struct record *record, enum place_kind kind)
{
	const struct places places = find_places(record, kind);
	const size_t listed = MIN(places.count, PLACES_LISTED);
	struct ranked *ranking = rank(places, running_time);
	uint64_t longest_ns = 0;
	unsigned int used = 0;

	for_each_row(place, places) {
		const uint64_t ns = time_accounted(&place->kernel);
		const struct split split = split_time(&place->kernel, ns);

		longest_ns = MAX(longest_ns, ns);
		used |= ns ? split_fills(&split) : 0;
	}
	page_note(out, "Summed over %s of one name, with the longest on a CPU first.",
		  kind == PLACE_PROGRAM ? "the threads of all processes" : "all threads");
	chart_legend(out, used);
	print_places(out, kind, ranking, MIN(listed, PLACES_SHOWN), longest_ns);
	if (listed > PLACES_SHOWN) {
		fold_begin(out, "%zu more, less busy", listed - PLACES_SHOWN);
		print_places(out, kind, ranking + PLACES_SHOWN, listed - PLACES_SHOWN, longest_ns);
		fold_end(out);
	}
	if (places.count > listed)
		page_note(out, "Left out: %s that were less busy.",
			  as_exact(places.count - listed).text);
	free(ranking);
	free(places.row);
}

static void add_link(struct strip *strip, const struct record *record,
		     const struct chain_link *link)
{
	const struct khprof_process_row *process = record_process(record, link->number);
	char *note = text_printf("pid %s, %s", as_id(link->pid).text,
				 process && process->command ? process->command : link->name);

	strip_add(strip, (double)link->start_ns,
		  (double)link->start_ns + (double)or_zero(link->wall_ns), FILL_PLAIN, note);
	free(note);
}

static void draw_chain(FILE *out, const struct record *record)
{
	const struct window window = record_window(record);
	struct strips *strips = strips_new(record, FEW_PIECES);
	struct strip *rows[CHAIN_PROGRAMS + 1]; /* the last is for all other programs */
	struct name_sums programs = { 0 };
	uint64_t rest_ns = 0;

	for (int row = 0; row <= CHAIN_PROGRAMS; row++)
		rows[row] = strip_new(strips);
	for_each_row(link, record->process_chain)
		name_sums_add(&programs, link->name, link->wall_ns);
	name_sums_sort(&programs);
	for_each_row(link, record->process_chain)
		add_link(rows[name_sums_index(&programs, link->name, CHAIN_PROGRAMS)], record,
			 link);

	fputs("<h3>The chain <small>which program held the run up, and when</small></h3>\n", out);
	strips_begin(out, strips, &window, "The chain of processes over time");
	for (size_t row = 0; row < programs.count; row++) {
		if (row < CHAIN_PROGRAMS)
			strip_row(out, programs.row[row].name, rows[row],
				  as_percent(programs.row[row].sum, record->wall_ns), "of the run");
		else
			rest_ns = figure_add(rest_ns, programs.row[row].sum);
	}
	if (programs.count > CHAIN_PROGRAMS)
		strip_row(out, "(the rest)", rows[CHAIN_PROGRAMS],
			  as_percent(rest_ns, record->wall_ns), "of the run");
	strips_end(out, strips);
	name_sums_free(&programs);
	strips_free(strips);
}

bool has_processes(const struct record *record)
{
	return record->processes.count > 1 || record->programs.count > 1;
}

void draw_processes(FILE *out, const struct record *record)
{
	struct printer printer;

	if (record->programs.count && stand_in(record) != PLACE_PROGRAM)
		draw_places(out, record, PLACE_PROGRAM);
	if (record->process_chain.count > 1)
		draw_chain(out, record);
	fold_begin(out, "The chain and the busiest processes as tables");
	printer = page_report_begin(out);
	report_chain(&printer, record, ALL_ROWS);
	report_processes(&printer, record);
	page_report_end(&printer);
	fold_end(out);
}

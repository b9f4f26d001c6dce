// SPDX-License-Identifier: MIT
/* A comparison as a report for people, in a terminal or as Markdown. */
#include <math.h>
#include <sys/param.h>

#include "compare/change.h"
#include "compare/functions.h"
#include "formats/text/length.h"

#define CHANGE_HEADINGS ">A", ">B", ">change", ">percent", ">95% interval", "<"

static void add_percentages(struct table *table, const struct change *change)
{
	table_text(table, as_change(change->percent.value).text);
	table_text(table, as_interval(change).text);
}

static void add_change(struct table *table, const struct part *part, enum measure measure)
{
	const struct change *change = &part->changes[measure];

	for (int side = 0; side < SIDES; side++)
		table_figure(table,
			     as_median(part->records[side] ? change->median[side] : NAN, measure));
	table_figure(table, as_delta(change->delta.value, measure));
	add_percentages(table, change);
	if (!part->records[SIDE_A] || !part->records[SIDE_B])
		table_text(table, part->records[SIDE_A] ? "only in A" : "only in B");
	else
		table_text(table, direction_names[change->direction]);
}

/* Whether either side has a figure that is neither null nor 0. */
static bool has_figures(const struct change *change)
{
	return change->median[SIDE_A] > 0 || change->median[SIDE_B] > 0;
}

static void print_verdict(const struct printer *printer, const struct comparison *comparison)
{
	const char *verdict = verdict_names[comparison->verdict];

	if (printer->is_terminal) {
		print_title(printer, "%s: %s", verdict, comparison->summary);
	} else {
		print_title(printer, "B against A: %s", verdict);
		print_paragraph(printer, 0, "%s", comparison->summary);
	}
	for (int side = 0; side < SIDES; side++) {
		const size_t count = comparison->sides[side].wall_ns.count;

		print_item(printer, side == SIDE_A ? "A" : "B", "%s, %zu record%s%s",
			   comparison->sides[side].name, count, count == 1 ? "" : "s",
			   side == SIDE_B && comparison->interleaved ? ", interleaved with A's" :
								       "");
	}
}

static void print_opening(const struct printer *printer, const struct comparison *comparison,
			  size_t most)
{
	print_verdict(printer, comparison);
	if (comparison->movers.count)
		print_heading(printer, "What moved");
	for (size_t i = 0; i < MIN(comparison->movers.count, most); i++)
		print_item(printer, NULL, "%s", comparison->movers.row[i].text);
	note_rest(printer, most, comparison->movers.count);
	if (comparison->gates.count)
		print_heading(printer, "Gates");
	for_each_row(gate, comparison->gates)
		print_item(printer, gate_result_names[gate->result], "%s. %s", gate->rule,
			   gate->text);
	if (comparison->notes.count)
		print_heading(printer, "Notes");
	for_each_row(note, comparison->notes)
		print_item(printer, NULL, "%s", *note);
}

static bool is_headline(enum measure measure)
{
	return measure == MEASURE_WALL_NS || measure == MEASURE_CPU_NS ||
	       measure == MEASURE_PEAK_RESIDENT_BYTES;
}

static void print_totals(const struct printer *printer, const struct comparison *comparison,
			 bool full)
{
	static const char *const headings[] = { "<", CHANGE_HEADINGS, NULL };
	struct table table = { headings };

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		const struct change *change = &comparison->totals.changes[measure];

		if (!has_figures(change) || !(full || is_headline(measure) || has_moved(change)))
			continue;
		table_text(&table, measures[measure].label);
		add_change(&table, &comparison->totals, measure);
	}
	print_table(printer, &table, "The whole run");
}

static const char *name_heading(const struct comparison *comparison)
{
	return record_printf(comparison->memory, "~%s", part_kind_names[comparison->kind]);
}

/* The stages, then the time outside them unless that is their sum, then NULL. */
static const struct part *nth_part(const struct comparison *comparison, size_t index)
{
	if (index < comparison->stages.count)
		return &comparison->stages.row[index];
	return index == comparison->stages.count && comparison->kind == PART_STAGE ?
		       &comparison->outside :
		       NULL;
}

static void print_times(const struct printer *printer, const struct comparison *comparison,
			enum measure time, const char *title, size_t most)
{
	const char *const headings[] = { name_heading(comparison), CHANGE_HEADINGS, NULL };
	struct table table = { headings };
	const struct part *part;
	size_t count = 0;

	for (size_t i = 0; (part = nth_part(comparison, i)); i++) {
		if (part->time != time || (!part->name && !has_figures(&part->changes[time])))
			continue;
		if (part->name && count++ >= most)
			continue;
		table_text(&table, part_label(comparison, part));
		add_change(&table, part, time);
	}
	print_table(printer, &table, title);
	note_rest(printer, most, count);
}

static void print_paths(const struct printer *printer, const struct comparison *comparison,
			size_t most)
{
	static const char *const headings[] = { "~path", CHANGE_HEADINGS, NULL };
	struct table table = { headings };

	for (size_t i = 0; i < MIN(comparison->paths.count, most); i++) {
		table_text(&table, comparison->paths.row[i].name);
		add_change(&table, &comparison->paths.row[i], MEASURE_SELF_NS);
	}
	print_table(printer, &table, "Self time by path, of the stages that have several callers");
	note_rest(printer, most, comparison->paths.count);
}

static void print_resources(const struct printer *printer, const struct comparison *comparison)
{
	const char *const headings[] = {
		name_heading(comparison), ">running", ">CPU wait", ">asleep", ">I/O wait", NULL
	};
	struct table table = { headings };
	const struct part *part;

	for (size_t i = 0; (part = nth_part(comparison, i)); i++) {
		table_text(&table, part_label(comparison, part));
		for (int measure = MEASURE_CPU_NS; measure <= MEASURE_IO_WAIT_NS; measure++)
			table_figure(&table, as_delta(part->changes[measure].delta.value, measure));
	}
	print_table(printer, &table, "Change in how the time was spent");
}

static void print_other_changes(const struct printer *printer, const struct comparison *comparison)
{
	const char *const headings[] = { name_heading(comparison), "<", ">A", ">B", ">percent",
					 ">95% interval",	   NULL };
	struct table table = { headings };
	const struct part *part;

	for (size_t i = 0; (part = nth_part(comparison, i)); i++) {
		for (enum measure measure = 0; measure < MEASURES; measure++) {
			const struct change *change = &part->changes[measure];

			/* A stage without nested ones would only repeat its self time. */
			if (measure == part->time || !has_moved(change) ||
			    (measure == MEASURE_TOTAL_NS &&
			     change->delta.value == part->changes[part->time].delta.value))
				continue;
			table_text(&table, part_label(comparison, part));
			table_text(&table, measures[measure].label);
			for (int side = 0; side < SIDES; side++)
				table_figure(&table, as_median(change->median[side], measure));
			add_percentages(&table, change);
		}
	}
	print_table(printer, &table,
		    record_printf(comparison->memory, "Other clear changes by %s",
				  part_kind_names[comparison->kind]));
}

static void print_key(const struct printer *printer, const struct comparison *comparison)
{
	if (isnan(comparison->totals.changes[MEASURE_WALL_NS].percent.low))
		return;
	print_break(printer);
	print_paragraph(
		printer, 0,
		"A and B are medians. Same means within %g%%. Higher and lower allow for testing many figures at once, so a figure can be inconclusive though its own interval leaves out 0.",
		comparison->margin_percent);
}

static void print_differences(const struct printer *printer, const struct comparison *comparison,
			      size_t most)
{
	if (comparison->differences.count)
		print_heading(printer, "Differences between A and B");
	for (size_t i = 0; i < MIN(comparison->differences.count, most); i++) {
		const struct difference *difference = &comparison->differences.row[i];

		print_item(printer, difference->what, "%s in A, %s in B%s",
			   difference->value[SIDE_A] ?: "not set",
			   difference->value[SIDE_B] ?: "not set",
			   difference->blocking ? " (must be equal)" : "");
	}
	note_rest(printer, most, comparison->differences.count);
}

static void print_sections(const struct printer *printer, const void *subject, size_t most)
{
	const struct comparison *comparison = subject;
	const bool full = most == ALL_ROWS;

	print_opening(printer, comparison, most);
	if (comparison->verdict != VERDICT_NOT_COMPARABLE) {
		print_totals(printer, comparison, full);
		print_times(printer, comparison, MEASURE_SELF_NS,
			    comparison->kind == PART_STAGE ?
				    "Self time by stage, summed over threads" :
			    comparison->kind == PART_PROGRAM ?
				    "Time by program, summed over threads" :
				    "Time by thread, summed over those of one name",
			    most);
		print_times(printer, comparison, MEASURE_TOTAL_NS,
			    "Total time by stage, summed over threads", most);
		print_paths(printer, comparison, most);
		if (full) {
			print_resources(printer, comparison);
			print_other_changes(printer, comparison);
			print_key(printer, comparison);
		}
		print_functions(printer, comparison, most);
	}
	print_differences(printer, comparison, most);
	if (!full)
		note_all(printer);
}

void write_comparison_text(FILE *out, const struct comparison *comparison)
{
	const struct printer printer = terminal_printer(out);

	print_sections(&printer, comparison, ALL_ROWS);
}

void write_comparison_markdown(FILE *out, const struct comparison *comparison)
{
	const struct printer printer = markdown_printer(out);

	print_sections(&printer, comparison, ALL_ROWS);
}

void write_comparison_short_markdown(FILE *out, const struct comparison *comparison)
{
	const struct printer printer = markdown_printer(out);

	print_sections(&printer, comparison, rows_that_fit(print_sections, comparison));
}

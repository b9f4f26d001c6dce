// SPDX-License-Identifier: MIT
/* A comparison as a report for people. */
#include <math.h>

#include "compare/change.h"
#include "compare/functions.h"
#include "formats/text/table.h"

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

static void heading(FILE *out, const char *title, size_t rows)
{
	if (rows)
		fprintf(out, "\n%s\n", title);
}

static void print_opening(FILE *out, const struct comparison *comparison)
{
	paragraph(out, 0, "%s: %s", verdict_names[comparison->verdict], comparison->summary);
	for (int side = 0; side < SIDES; side++) {
		const size_t count = comparison->sides[side].wall_ns.count;

		paragraph(out, REPORT_INDENT, "%c: %s, %zu record%s%s", 'A' + side,
			  comparison->sides[side].name, count, count == 1 ? "" : "s",
			  side == SIDE_B && comparison->interleaved ? ", interleaved with A's" :
								      "");
	}
	heading(out, "What moved", comparison->movers.count);
	for_each_row(mover, comparison->movers)
		paragraph(out, REPORT_INDENT, "%s", mover->text);
	heading(out, "Gates", comparison->gates.count);
	for_each_row(gate, comparison->gates)
		paragraph(out, REPORT_INDENT, "%s: %s. %s", gate_result_names[gate->result],
			  gate->rule, gate->text);
	heading(out, "Notes", comparison->notes.count);
	for (size_t i = 0; i < comparison->notes.count; i++)
		paragraph(out, REPORT_INDENT, "%s", comparison->notes.row[i]);
}

static void print_totals(FILE *out, const struct comparison *comparison)
{
	static const char *const headings[] = { "<", CHANGE_HEADINGS, NULL };
	struct table table = { headings };

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (!has_figures(&comparison->totals.changes[measure]))
			continue;
		table_text(&table, measures[measure].label);
		add_change(&table, &comparison->totals, measure);
	}
	table_finish(&table, out, "The whole run");
}

/* The stages, then the time outside them, then NULL. */
static const struct part *nth_part(const struct comparison *comparison, size_t index)
{
	if (index < comparison->stages.count)
		return &comparison->stages.row[index];
	return index == comparison->stages.count ? &comparison->outside : NULL;
}

static void print_times(FILE *out, const struct comparison *comparison, enum measure time,
			const char *title)
{
	static const char *const headings[] = { "~stage", CHANGE_HEADINGS, NULL };
	struct table table = { headings };
	const struct part *part;

	for (size_t i = 0; (part = nth_part(comparison, i)); i++) {
		if (part->time != time || (!part->name && !has_figures(&part->changes[time])))
			continue;
		table_text(&table, part_label(comparison, part));
		add_change(&table, part, time);
	}
	table_finish(&table, out, title);
}

static void print_resources(FILE *out, const struct comparison *comparison)
{
	static const char *const headings[] = { "~stage",  ">running",	">CPU wait",
						">asleep", ">I/O wait", NULL };
	struct table table = { headings };
	const struct part *part;

	for (size_t i = 0; (part = nth_part(comparison, i)); i++) {
		table_text(&table, part_label(comparison, part));
		for (int measure = MEASURE_CPU_NS; measure <= MEASURE_IO_WAIT_NS; measure++)
			table_figure(&table, as_delta(part->changes[measure].delta.value, measure));
	}
	table_finish(&table, out, "Change in how the time was spent");
}

static void print_other_changes(FILE *out, const struct comparison *comparison)
{
	static const char *const headings[] = { "~stage",	 "<", ">A", ">B", ">percent",
						">95% interval", NULL };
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
	table_finish(&table, out, "Other clear changes by stage");
}

static void print_key(FILE *out, const struct comparison *comparison)
{
	if (isnan(comparison->totals.changes[MEASURE_WALL_NS].percent.low))
		return;
	fputc('\n', out);
	paragraph(
		out, 0,
		"A and B are medians. Same means within %g%%. Higher and lower allow for testing many figures at once, so a figure can be inconclusive though its own interval leaves out 0.",
		comparison->margin_percent);
}

static void print_differences(FILE *out, const struct comparison *comparison)
{
	heading(out, "Differences between A and B", comparison->differences.count);
	for_each_row(difference, comparison->differences)
		paragraph(out, REPORT_INDENT, "%s: %s in A, %s in B%s", difference->what,
			  difference->value[SIDE_A] ?: "not set",
			  difference->value[SIDE_B] ?: "not set",
			  difference->blocking ? " (must be equal)" : "");
}

void write_comparison_text(FILE *out, const struct comparison *comparison)
{
	print_opening(out, comparison);
	if (comparison->verdict != VERDICT_NOT_COMPARABLE) {
		print_totals(out, comparison);
		print_times(out, comparison, MEASURE_SELF_NS,
			    "Self time by stage, summed over threads");
		print_times(out, comparison, MEASURE_TOTAL_NS,
			    "Total time by stage, summed over threads");
		print_resources(out, comparison);
		print_other_changes(out, comparison);
		print_key(out, comparison);
		print_functions(TEXT_PRINTER(out), comparison);
	}
	print_differences(out, comparison);
}

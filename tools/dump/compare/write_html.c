// SPDX-License-Identifier: MIT
/* Writes a comparison as an HTML page. */
#include "compare/comparison.h"

#include <math.h>
#include <sys/param.h>

#include "compare/functions.h"
#include "formats/html/chart.h"
#include "formats/html/flame.h"

#define PARTS_SHOWN 16
/* The most runs that are drawn for each side. Any more would only cover these. */
#define MAX_DOTS 1000
#define DOT_ROWS 3

static const char *const side_letters[SIDES] = { "A", "B" };

static const char *const direction_labels[] = {
	[DIRECTION_UNMEASURED] = "",
	[DIRECTION_SAME] = "= same",
	[DIRECTION_LOWER] = "\u25bc lower",
	[DIRECTION_HIGHER] = "\u25b2 higher",
	[DIRECTION_INCONCLUSIVE] = "? inconclusive",
};

static const struct change *time_of(const struct part *part)
{
	return &part->changes[part->time];
}

/* The stages, and last the time outside them if that was measured and is not their sum. */
static size_t part_count(const struct comparison *comparison)
{
	return comparison->stages.count +
	       (comparison->kind == PART_STAGE &&
		time_of(&comparison->outside)->direction != DIRECTION_UNMEASURED);
}

static const struct part *part_at(const struct comparison *comparison, size_t index)
{
	return index < comparison->stages.count ? &comparison->stages.row[index] :
						  &comparison->outside;
}

static void print_head(FILE *out, const struct comparison *comparison)
{
	const struct change *wall = &comparison->totals.changes[MEASURE_WALL_NS];
	struct clauses interval = { 0 };

	for (int side = 0; side < SIDES; side++) {
		const size_t runs = comparison->sides[side].wall_ns.count;

		markup(out, "<p class=note><b>%s:</b> <bdi>%s</bdi>, %zu run%s</p>\n",
		       side_letters[side], comparison->sides[side].name, runs,
		       runs == 1 ? "" : "s");
	}
	if (comparison->verdict == VERDICT_NOT_COMPARABLE)
		return;
	clause(&interval, "", as_interval(wall), "");
	fputs("<dl class=tiles>\n", out);
	page_tile(out, "Wall time of A", as_median(wall->median[SIDE_A], MEASURE_WALL_NS),
		  "median");
	page_tile(out, "Wall time of B", as_median(wall->median[SIDE_B], MEASURE_WALL_NS),
		  "median");
	page_tile(out, "Difference", as_delta(wall->delta.value, MEASURE_WALL_NS),
		  "of the medians");
	page_tile(out, "Change", as_change(wall->percent.value), interval.text);
	fputs("</dl>\n", out);
}

static void draw_verdict(FILE *out, const struct comparison *comparison)
{
	static const char *const gate_headings[] = { "~gate", "<result", "~why", NULL };
	struct table gates = { gate_headings };

	markup(out, "<p class=\"verdict %s\">%s</p>\n", verdict_names[comparison->verdict],
	       comparison->summary);
	if (comparison->movers.count) {
		fputs("<h3>What moved</h3>\n<ol class=findings>\n", out);
		for_each_row(mover, comparison->movers) {
			markup(out, "<li><div><h3><bdi>%s</bdi> <small>%s</small></h3><p>%s</div>",
			       stage_label(mover->part->name),
			       mover->resource ? mover->resource->label : "", mover->text);
			markup(out, "<div class=stake><b>%s</b> %s</div>\n",
			       as_delta(mover->delta_ns, mover->part->time).text,
			       as_change(mover->percent).text);
		}
		fputs("</ol>\n", out);
	}
	for_each_row(gate, comparison->gates) {
		table_text(&gates, gate->rule);
		table_text(&gates, gate_result_names[gate->result]);
		table_text(&gates, gate->text);
	}
	page_table(&gates, out, "Gates");
	for_each_row(note, comparison->notes)
		page_note(out, "%s", *note);
}

static void draw_dots(FILE *out, const struct comparison *comparison, int side,
		      const struct window *window)
{
	const struct side *runs = &comparison->sides[side];
	const double median = comparison->totals.changes[MEASURE_WALL_NS].median[side];

	markup(out, "<div class=row><span class=name><b>%s</b> <bdi>%s</bdi></span>",
	       side_letters[side], runs->name);
	markup(out, "<span class=\"track dots\"><b class=p50 style=\"left:%g%%\"></b>",
	       100 * fraction(median, window->length));
	for (size_t i = 0; i < MIN(runs->wall_ns.count, MAX_DOTS); i++)
		markup(out, "<u style=\"left:%g%%;top:%zu%%\" title=\"%s\"></u>",
		       100 * fraction(runs->wall_ns.row[i], window->length), 25 + i % DOT_ROWS * 25,
		       as_median(runs->wall_ns.row[i], MEASURE_WALL_NS).text);
	markup(out, "</span><span>%s</span></div>\n", as_median(median, MEASURE_WALL_NS).text);
}

static void draw_runs(FILE *out, const struct comparison *comparison)
{
	static const char *const headings[] = { ">run", ">A", ">B", NULL };
	struct table table = { headings };
	struct window window = { 0 };
	size_t runs = 0;

	for (int side = 0; side < SIDES; side++) {
		runs = MAX(runs, comparison->sides[side].wall_ns.count);
		for_each_row(wall_ns, comparison->sides[side].wall_ns)
			window.length = fmax(window.length, 1.05 * *wall_ns);
	}
	page_note(out, "A dot is where a run ended, and a line is the median.");
	plot_begin(out, &window, "median");
	for (int side = 0; side < SIDES; side++)
		draw_dots(out, comparison, side, &window);
	plot_end(out);
	for (size_t i = 0; i < runs; i++) {
		table_figure(&table, as_id(i + 1));
		for (const struct side *side = comparison->sides; side < comparison->sides + SIDES;
		     side++)
			table_figure(&table,
				     as_median(i < side->wall_ns.count ? side->wall_ns.row[i] : NAN,
					       MEASURE_WALL_NS));
	}
	fold_begin(out, "As a table");
	page_bare_table(&table, out, "Wall time of each run");
	fold_end(out);
}

static uint64_t whole_ns(double median)
{
	return isnan(median) ? KHPROF_UNKNOWN : to_figure(median);
}

static struct split split_of(const struct part *part, int side)
{
	const struct khprof_kernel kernel = {
		.cpu_ns = whole_ns(part->changes[MEASURE_CPU_NS].median[side]),
		.runqueue_ns = whole_ns(part->changes[MEASURE_RUNQUEUE_NS].median[side]),
		.sleep_ns = whole_ns(part->changes[MEASURE_SLEEP_NS].median[side]),
		.io_wait_ns = whole_ns(part->changes[MEASURE_IO_WAIT_NS].median[side]),
	};

	return split_time(&kernel, whole_ns(time_of(part)->median[side]));
}

/* What the charts of all stages are drawn against. */
struct scale {
	double longest;
	double largest_delta;
	unsigned int fills;
};

static struct scale find_scale(const struct comparison *comparison)
{
	struct scale scale = { 0 };

	for (size_t i = 0; i < part_count(comparison); i++) {
		const struct part *part = part_at(comparison, i);
		const struct estimate *delta = &time_of(part)->delta;
		const double reach[] = { delta->value, delta->low, delta->high };

		for (int side = 0; side < SIDES; side++) {
			const struct split split = split_of(part, side);

			if (time_of(part)->median[side] > 0)
				scale.fills |= split_fills(&split);
			scale.longest = fmax(scale.longest, time_of(part)->median[side]);
		}
		for (size_t j = 0; j < ARRAY_SIZE(reach); j++) {
			if (isfinite(reach[j]))
				scale.largest_delta = fmax(scale.largest_delta, fabs(reach[j]));
		}
	}
	return scale;
}

static void draw_pair(FILE *out, const struct part *part, const struct scale *scale)
{
	fputs("<span class=pair>", out);
	for (int side = 0; side < SIDES; side++) {
		const struct split split = split_of(part, side);

		markup(out, "<small>%s</small>", side_letters[side]);
		chart_bar(out, &split, fraction(time_of(part)->median[side], scale->longest));
	}
	fputs("</span>", out);
}

/* The position of @delta in percent of the chart's width, with no change in the middle. */
static double delta_position(double delta, const struct scale *scale)
{
	return 50 + copysign(48 * fraction(fabs(delta), scale->largest_delta), delta);
}

static void draw_interval(FILE *out, const struct change *time, const struct scale *scale)
{
	const struct estimate *delta = &time->delta;

	markup(out, "<span class=\"interval %s\">", direction_names[time->direction]);
	if (!isnan(delta->low) && !isnan(delta->high))
		markup(out, "<b style=\"left:%g%%;right:%g%%\"></b>",
		       delta_position(delta->low, scale), 100 - delta_position(delta->high, scale));
	if (!isnan(delta->value))
		markup(out, "<u style=\"left:%g%%\"></u>", delta_position(delta->value, scale));
	fputs("</span>", out);
}

#define CHANGE_HEADINGS ">A", ">B", ">difference", ">change", ">95% interval", "<"
_Static_assert(CONFIDENCE_PERCENT == 95, "the heading names it");

static void add_change(struct table *table, const struct change *change, enum measure measure)
{
	table_figure(table, as_median(change->median[SIDE_A], measure));
	table_figure(table, as_median(change->median[SIDE_B], measure));
	table_figure(table, as_delta(change->delta.value, measure));
	table_figure(table, as_change(change->percent.value));
	table_figure(table, as_interval(change));
	table_text(table, direction_labels[change->direction]);
}

static const char *parts_title(const struct comparison *comparison)
{
	return record_printf(comparison->memory, "Time by %s", part_kind_names[comparison->kind]);
}

static void print_parts(FILE *out, const struct comparison *comparison, const struct scale *scale,
			size_t first, size_t end)
{
	const char *const headings[] = {
		record_printf(comparison->memory, "~%s", part_kind_names[comparison->kind]),
		"*time",
		"*less in B | more in B",
		CHANGE_HEADINGS,
		NULL,
	};
	struct table table = { headings };

	for (size_t i = first; i < end; i++) {
		const struct part *part = part_at(comparison, i);
		struct cell cell;

		table_text(&table, stage_label(part->name));
		draw_pair(cell_begin(&cell), part, scale);
		cell_end(&cell, &table);
		draw_interval(cell_begin(&cell), time_of(part), scale);
		cell_end(&cell, &table);
		add_change(&table, time_of(part), part->time);
	}
	page_bare_table(&table, out, parts_title(comparison));
}

static void draw_parts(FILE *out, const struct comparison *comparison)
{
	const struct scale scale = find_scale(comparison);
	const size_t count = part_count(comparison);

	if (!count) {
		page_note(out, "No stages: the programs recorded no spans.");
		return;
	}
	page_note(out, "Medians, summed over threads, with the largest change first. A dot is the "
		       "difference in time, and its line the interval.");
	chart_legend(out, scale.fills);
	print_parts(out, comparison, &scale, 0, MIN(count, PARTS_SHOWN));
	if (count > PARTS_SHOWN) {
		fold_begin(out, "%zu more", count - PARTS_SHOWN);
		print_parts(out, comparison, &scale, PARTS_SHOWN, count);
		fold_end(out);
	}
}

static void print_measures(FILE *out, const struct part *part, const char *title)
{
	static const char *const headings[] = { "<measure", CHANGE_HEADINGS, NULL };
	struct table table = { headings };

	for (int measure = 0; measure < MEASURES; measure++) {
		if (part->changes[measure].direction == DIRECTION_UNMEASURED)
			continue;
		table_text(&table, measures[measure].label);
		add_change(&table, &part->changes[measure], measure);
	}
	page_bare_table(&table, out, title);
}

static void draw_measures(FILE *out, const struct comparison *comparison)
{
	fputs("<h3>Whole run</h3>\n", out);
	print_measures(out, &comparison->totals, "Whole run");
	for (size_t i = 0; i < part_count(comparison); i++) {
		const struct part *part = part_at(comparison, i);

		fold_begin(out, "%s", stage_label(part->name));
		print_measures(out, part, stage_label(part->name));
		fold_end(out);
	}
}

static void draw_differences(FILE *out, const struct comparison *comparison)
{
	static const char *const headings[] = { "~what", "~A", "~B", "<", NULL };
	struct table table = { headings };

	if (!comparison->differences.count)
		page_note(out, "The two sides agree in identity, input, mode and detail.");
	for_each_row(difference, comparison->differences) {
		table_text(&table, difference->what);
		for (int side = 0; side < SIDES; side++)
			table_text(&table, difference->value[side] ?: "(none)");
		table_text(&table, difference->blocking ? "not comparable" : "");
	}
	page_bare_table(&table, out, "Other differences");
}

static void draw_profiles(FILE *out, const struct comparison *comparison)
{
	struct printer printer;

	page_note(out,
		  "Means per run. A box is as wide as A and B together, so code that only one "
		  "has is there too. The stronger its colour, the larger the share that changed.");
	draw_differential_flames(out, comparison->trees);
	fold_begin(out, "The functions that changed most, in each profile");
	printer = page_report_begin(out);
	print_functions(&printer, comparison, ALL_ROWS);
	page_report_end(&printer);
	fold_end(out);
}

static bool is_comparable(const struct comparison *comparison)
{
	return comparison->verdict != VERDICT_NOT_COMPARABLE;
}

static bool has_profiles(const struct comparison *comparison)
{
	return comparison->profiles.count;
}

void write_comparison_html(FILE *out, const struct comparison *comparison)
{
	const struct {
		struct section section;
		void (*draw)(FILE *out, const struct comparison *comparison);
		bool (*applies)(const struct comparison *comparison); /* NULL for always */
	} parts[] = {
		{ { "verdict", "Verdict" }, draw_verdict },
		{ { "stages", parts_title(comparison) }, draw_parts, is_comparable },
		{ { "flames", "Flame graphs" }, draw_profiles, has_profiles },
		{ { "runs", "Each run" }, draw_runs, is_comparable },
		{ { "measures", "Every measure" }, draw_measures, is_comparable },
		{ { "differences", "Other differences" }, draw_differences },
	};
	const struct section *links[ARRAY_SIZE(parts) + 1] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i].applies || parts[i].applies(comparison))
			links[count++] = &parts[i].section;
	}
	page_begin(out, "B against A", verdict_names[comparison->verdict],
		   has_profiles(comparison) ? SCRIPT_FLAMES : 0);
	print_head(out, comparison);
	page_body(out, links);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i].applies && !parts[i].applies(comparison))
			continue;
		section_begin(out, &parts[i].section);
		parts[i].draw(out, comparison);
		section_end(out);
	}
	page_end(out);
}

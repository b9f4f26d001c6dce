// SPDX-License-Identifier: MIT
/* A comparison as JSON. A key added here also goes into docs/compare.md. */
#include <math.h>

#include "compare/comparison.h"
#include "json/json.h"
#include "json/values.h"

#define COMPARISON_SCHEMA "khprof-comparison"
#define COMPARISON_VERSION 1

static const char *const side_keys[SIDES] = { "a", "b" };

static json_object *interval(const struct estimate *estimate, double step)
{
	json_object *ends;

	if (isnan(estimate->low))
		return NULL;
	ends = allocated(json_object_new_array());
	push_value(ends, new_number(round(estimate->low / step) * step));
	push_value(ends, new_number(round(estimate->high / step) * step));
	return ends;
}

static void add_estimate(json_object *object, const char *key, const char *interval_key,
			 const struct estimate *estimate, double step)
{
	document_add(object, key, new_number(round(estimate->value / step) * step));
	document_add(object, interval_key, interval(estimate, step));
}

static json_object *build_change(const struct change *change)
{
	json_object *object = new_object();

	for (int side = 0; side < SIDES; side++)
		document_add(object, side_keys[side], new_number(change->median[side]));
	add_estimate(object, "delta", "delta_interval", &change->delta, 0.5);
	add_estimate(object, "percent", "percent_interval", &change->percent, 1e-6);
	document_add(object, "direction", new_text(direction_names[change->direction]));
	return object;
}

/* Adds the measures from @first to @last, and then the kernel's figures. */
static json_object *add_changes(json_object *object, const struct part *part, enum measure first,
				enum measure last)
{
	for (enum measure measure = first; measure < MEASURES; measure++) {
		if (measure <= last || measure >= MEASURE_CPU_NS)
			document_add(object, measures[measure].key,
				     build_change(&part->changes[measure]));
	}
	return object;
}

static void add_part(json_object *list, const struct part *part, enum measure first)
{
	json_object *row = push_value(list, new_object()), *records = new_object();

	document_add(row, "name", new_text(part->name));
	document_add(row, "records", records);
	for (int side = 0; side < SIDES; side++)
		document_add(records, side_keys[side], new_number((double)part->records[side]));
	add_changes(row, part, first, MEASURE_SELF_NS);
}

static void add_parts(json_object *document, const struct comparison *comparison)
{
	static const char *const lists[PART_KINDS] = { "stages", "programs", "threads" };
	const bool comparable = comparison->verdict != VERDICT_NOT_COMPARABLE;
	json_object *stages = NULL, *paths;

	document_add(document, "totals",
		     comparable ? add_changes(new_object(), &comparison->totals, MEASURE_WALL_NS,
					      MEASURE_CALLS - 1) :
				  NULL);
	document_add(document, "outside",
		     comparable ? add_changes(new_object(), &comparison->outside, MEASURE_SELF_NS,
					      MEASURE_SELF_NS) :
				  NULL);
	for (enum part_kind kind = 0; kind < PART_KINDS; kind++) {
		json_object *rows = add_array(document, lists[kind]);

		if (kind == comparison->kind)
			stages = rows;
	}
	for_each_row(stage, comparison->stages)
		add_part(stages, stage,
			 comparison->kind == PART_STAGE ? MEASURE_CALLS : MEASURE_SELF_NS);
	paths = add_array(document, "paths");
	for_each_row(path, comparison->paths)
		add_part(paths, path, MEASURE_CALLS);
}

static void add_sides(json_object *document, const struct comparison *comparison)
{
	for (int side = 0; side < SIDES; side++) {
		json_object *object = new_object(), *times;

		document_add(document, side_keys[side], object);
		document_add(object, "name", new_text(comparison->sides[side].name));
		times = add_array(object, "wall_ns");
		for_each_row(wall_ns, comparison->sides[side].wall_ns)
			push_value(times, new_number(*wall_ns));
	}
}

static void add_movers(json_object *rows, const struct comparison *comparison)
{
	for_each_row(mover, comparison->movers) {
		const struct part *part = mover->part;
		json_object *row = push_value(rows, new_object());

		for (enum part_kind kind = 0; kind < PART_KINDS; kind++)
			document_add(row, part_kind_names[kind],
				     new_text(kind == comparison->kind ? part->name : NULL));
		document_add(row, "resource",
			     new_text(mover->resource ? mover->resource->key : NULL));
		document_add(row, "delta_ns", new_number(round(mover->delta_ns)));
		document_add(row, "text", new_text(mover->text));
	}
}

static void add_gates(json_object *rows, const struct comparison *comparison)
{
	for_each_row(gate, comparison->gates) {
		json_object *row = push_value(rows, new_object());

		document_add(row, "rule", new_text(gate->rule));
		document_add(row, "result", new_text(gate_result_names[gate->result]));
		document_add(row, "text", new_text(gate->text));
	}
}

static void add_differences(json_object *rows, const struct comparison *comparison)
{
	for_each_row(difference, comparison->differences) {
		json_object *row = push_value(rows, new_object());

		document_add(row, "what", new_text(difference->what));
		for (int side = 0; side < SIDES; side++)
			document_add(row, side_keys[side], new_text(difference->value[side]));
		document_add(row, "blocking",
			     allocated(json_object_new_boolean(difference->blocking)));
	}
}

static json_object *build_means(double a, double b)
{
	json_object *object = new_object();

	document_add(object, side_keys[SIDE_A], new_number(round(a)));
	document_add(object, side_keys[SIDE_B], new_number(round(b)));
	document_add(object, "delta", new_number(round(b) - round(a)));
	return object;
}

static void add_functions(json_object *rows, const struct profile_change *profile)
{
	for_each_row(function, profile->functions) {
		json_object *row = push_value(rows, new_object());

		document_add(row, "name", new_text(function->name));
		document_add(row, "self",
			     build_means(function->self[SIDE_A], function->self[SIDE_B]));
		document_add(row, "total",
			     build_means(function->total[SIDE_A], function->total[SIDE_B]));
	}
}

static void add_profiles(json_object *rows, const struct comparison *comparison)
{
	for_each_row(profile, comparison->profiles) {
		json_object *row = push_value(rows, new_object()), *records = new_object();
		const struct call_tree *tree = profile->tree;
		const uint64_t *total = tree->calls.row->total;

		document_add(row, "view", new_text(view_names[profile->kind]));
		document_add(row, "unit", new_text(unit_names[tree->unit]));
		document_add(row, "records", records);
		for (int side = 0; side < SIDES; side++)
			document_add(records, side_keys[side],
				     new_number((double)tree->runs[side]));
		document_add(row, "total",
			     build_means(per_run(tree, total, SIDE_A),
					 per_run(tree, total, SIDE_B)));
		add_functions(add_array(row, "functions"), profile);
	}
}

void write_comparison_json(FILE *out, const struct comparison *comparison)
{
	json_object *document = document_new(COMPARISON_SCHEMA, COMPARISON_VERSION), *notes;

	document_add(document, "verdict", new_text(verdict_names[comparison->verdict]));
	document_add(document, "summary", new_text(comparison->summary));
	add_movers(add_array(document, "moved"), comparison);
	add_gates(add_array(document, "gates"), comparison);
	notes = add_array(document, "notes");
	for (size_t i = 0; i < comparison->notes.count; i++)
		push_value(notes, new_text(comparison->notes.row[i]));
	add_differences(add_array(document, "differences"), comparison);
	document_add(document, "paired",
		     allocated(json_object_new_boolean(comparison->interleaved)));
	document_add(document, "margin_percent", new_number(comparison->margin_percent));
	document_add(document, "confidence_percent", new_number(CONFIDENCE_PERCENT));
	add_sides(document, comparison);
	add_parts(document, comparison);
	add_profiles(add_array(document, "profiles"), comparison);
	document_print(out, document);
}

// SPDX-License-Identifier: MIT
/* A prediction as JSON. A key added here also goes into read_json.c and docs/predict.md. */
#include <math.h>

#include "input/input.h"
#include "json/json.h"
#include "json/values.h"
#include "predict/prediction.h"

static json_object *hundredths(double value)
{
	return new_number(round(value * 100) / 100);
}

static void add_gain(json_object *object, const char *key, const char *interval_key,
		     const struct gain *gain)
{
	json_object *ends;

	document_add(object, key, hundredths(gain->value));
	if (isnan(gain->low)) {
		document_add(object, interval_key, NULL);
		return;
	}
	ends = add_array(object, interval_key);
	push_value(ends, hundredths(gain->low));
	push_value(ends, hundredths(gain->high));
}

static void add_cautions(json_object *object, const struct texts *cautions)
{
	json_object *array = add_array(object, "cautions");

	for_each_row(caution, *cautions)
		push_value(array, new_text(*caution));
}

static void add_curve(json_object *points, json_object *stages, const struct curve *curve)
{
	json_object *row;

	for_each_row(point, curve->points) {
		row = push_value(points, new_object());
		document_add(row, "stage", new_text(curve->stage));
		document_add(row, "speedup_percent", new_number(point->speedup));
		add_gain(row, "gain_percent", "gain_interval", &point->gain);
		add_gain(row, "latency_gain_percent", "latency_gain_interval", &point->latency);
		document_add(row, "repeats", new_number(point->repeats));
	}
	row = push_value(stages, new_object());
	document_add(row, "stage", new_text(curve->stage));
	document_add(row, "levels_off_percent", new_number(round(curve->levels_off)));
	document_add(row, "takes_over", new_text(curve->takes_over));
	add_cautions(row, &curve->cautions);
}

void write_prediction_json(FILE *out, const void *what)
{
	const struct prediction *prediction = what;
	json_object *document = document_new(PREDICTION_SCHEMA, PREDICTION_VERSION);
	json_object *points, *stages;

	document_add(document, "program", new_text(prediction->program));
	document_add(document, "wall_ns", new_number(round(prediction->wall_ns)));
	document_add(document, "progress", new_text(prediction->progress));
	document_add(document, "progress_per_second", hundredths(prediction->per_second));
	document_add(document, "job_ns", new_number(round(prediction->job_ns)));
	document_add(document, "for_jobs",
		     allocated(json_object_new_boolean(prediction->for_jobs)));
	document_add(document, "plain_runs", new_number(prediction->plain_runs));
	points = add_array(document, "predictions");
	stages = add_array(document, "stages");
	for_each_row(curve, prediction->curves)
		add_curve(points, stages, curve);
	add_cautions(document, &prediction->cautions);
	document_print(out, document);
}

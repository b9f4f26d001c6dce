// SPDX-License-Identifier: MIT
/* Reads a prediction from JSON. The first flaw is the one that is reported. */
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "model/sum.h"
#include "predict/prediction.h"

/* No figure of a prediction comes near this, and up to it a double holds every whole number. */
#define LARGEST 0x1p53

struct reader {
	struct prediction *prediction;
	struct cause *cause;
	bool failed;
};

static void refuse(struct reader *reader, const char *key, const char *flaw)
{
	if (!reader->failed)
		cause_set(reader->cause, "\"%s\" %s", key, flaw);
	reader->failed = true;
}

/* Returns NULL for null, and for a value of another type, which is a flaw. */
static json_object *typed(struct reader *reader, json_object *value, const char *key,
			  json_type type)
{
	if (!value || json_object_is_type(value, type) ||
	    (type == json_type_double && json_object_is_type(value, json_type_int)))
		return value;
	refuse(reader, key, "has a value of the wrong type");
	return NULL;
}

static json_object *member(struct reader *reader, json_object *object, const char *key,
			   json_type type)
{
	return typed(reader, json_object_object_get(object, key), key, type);
}

static double number_in(struct reader *reader, json_object *value, const char *key, double least)
{
	const double number = typed(reader, value, key, json_type_double) ?
				      json_object_get_double(value) :
				      NAN;

	if (number < least || number > LARGEST)
		refuse(reader, key, "is out of range");
	return number;
}

static double number_of(struct reader *reader, json_object *object, const char *key)
{
	return number_in(reader, json_object_object_get(object, key), key, 0);
}

static const char *text_in(struct reader *reader, json_object *value, const char *key)
{
	if (!typed(reader, value, key, json_type_string))
		return NULL;
	return record_text(reader->prediction->memory, json_object_get_string(value));
}

static const char *text_of(struct reader *reader, json_object *object, const char *key)
{
	return text_in(reader, json_object_object_get(object, key), key);
}

static size_t length_of(json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static struct gain gain_of(struct reader *reader, json_object *row, const char *key,
			   const char *interval_key)
{
	json_object *ends = member(reader, row, interval_key, json_type_array);
	struct gain gain = { number_in(reader, json_object_object_get(row, key), key, -LARGEST),
			     NAN, NAN };

	if (length_of(ends) == 2) {
		gain.low = number_in(reader, json_object_array_get_idx(ends, 0), interval_key,
				     -LARGEST);
		gain.high = number_in(reader, json_object_array_get_idx(ends, 1), interval_key,
				      -LARGEST);
	}
	if (ends && !(gain.low <= gain.high))
		refuse(reader, interval_key, "is not two numbers, the lower first");
	return gain;
}

static void read_cautions(struct reader *reader, json_object *object, struct texts *cautions)
{
	json_object *array = member(reader, object, "cautions", json_type_array);

	for (size_t i = 0; i < length_of(array); i++) {
		const char *text = text_in(reader, json_object_array_get_idx(array, i), "cautions");

		if (text)
			APPEND(*cautions, text);
	}
}

/* The curve of the row's stage. NULL if there is none, and none @may_be_added. */
static struct curve *curve_of(struct reader *reader, json_object *row, bool may_be_added)
{
	struct prediction *prediction = reader->prediction;
	const char *stage = text_of(reader, row, "stage");

	if (!stage) {
		refuse(reader, "stage", "is missing");
		return NULL;
	}
	for_each_mutable(curve, prediction->curves) {
		if (!strcmp(curve->stage, stage))
			return curve;
	}
	if (may_be_added && prediction->curves.count == MOST_STAGES)
		refuse(reader, "predictions", "has too many stages");
	if (!may_be_added || reader->failed)
		return NULL;
	APPEND(prediction->curves, (struct curve){ stage, .levels_off = NAN });
	return &prediction->curves.row[prediction->curves.count - 1];
}

static void read_point(struct reader *reader, json_object *row)
{
	struct curve *curve = curve_of(reader, row, true);
	const struct point point = {
		.speedup = number_of(reader, row, "speedup_percent"),
		.repeats = number_of(reader, row, "repeats"),
		.gain = gain_of(reader, row, "gain_percent", "gain_interval"),
		.latency = gain_of(reader, row, "latency_gain_percent", "latency_gain_interval"),
	};

	if (!(point.speedup > 0 && point.speedup <= 100))
		refuse(reader, "speedup_percent", "must be above 0, and at most 100");
	if (!json_object_object_get_ex(row, "gain_percent", NULL))
		refuse(reader, "gain_percent", "is missing");
	if (curve && curve->points.count == MOST_SPEEDUPS)
		refuse(reader, "predictions", "has too many speed-ups of one stage");
	if (curve && !reader->failed)
		APPEND(curve->points, point);
}

static void read_stage(struct reader *reader, json_object *row)
{
	struct curve *curve = curve_of(reader, row, false);

	if (!curve)
		return;
	curve->levels_off = number_of(reader, row, "levels_off_percent");
	curve->takes_over = text_of(reader, row, "takes_over");
	read_cautions(reader, row, &curve->cautions);
}

static void read_rows(struct reader *reader, json_object *document, const char *key,
		      void (*read_row)(struct reader *reader, json_object *row))
{
	json_object *rows = member(reader, document, key, json_type_array);

	for (size_t i = 0; i < length_of(rows) && !reader->failed; i++)
		read_row(reader,
			 typed(reader, json_object_array_get_idx(rows, i), key, json_type_object));
}

static int by_speedup(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	return (a->speedup > b->speedup) - (a->speedup < b->speedup);
}

struct prediction *prediction_from_json(json_object *document, struct cause *cause)
{
	struct prediction *prediction = prediction_new();
	struct reader reader = { prediction, cause };
	const double version = number_of(&reader, document, "version");

	if (version != PREDICTION_VERSION)
		refuse(&reader, "version",
		       version > PREDICTION_VERSION ? "is newer than this khprof-dump reads" :
						      "is missing or out of range");
	prediction->program = text_of(&reader, document, "program");
	prediction->wall_ns = number_of(&reader, document, "wall_ns");
	prediction->progress = text_of(&reader, document, "progress");
	prediction->per_second = number_of(&reader, document, "progress_per_second");
	prediction->job_ns = number_of(&reader, document, "job_ns");
	prediction->for_jobs =
		json_object_get_boolean(member(&reader, document, "for_jobs", json_type_boolean));
	prediction->plain_runs = number_of(&reader, document, "plain_runs");
	read_rows(&reader, document, "predictions", read_point);
	if (!prediction->curves.count)
		refuse(&reader, "predictions", "is missing or empty");
	read_rows(&reader, document, "stages", read_stage);
	read_cautions(&reader, document, &prediction->cautions);
	json_object_put(document);
	if (reader.failed) {
		prediction_free(prediction);
		return NULL;
	}
	for_each_row(curve, prediction->curves)
		sort_list(curve->points, by_speedup);
	prediction_rank(prediction);
	return prediction;
}

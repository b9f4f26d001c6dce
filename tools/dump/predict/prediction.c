// SPDX-License-Identifier: MIT
#include "predict/prediction.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct prediction *prediction_new(void)
{
	struct prediction *prediction = allocated(calloc(1, sizeof(*prediction)));

	prediction->memory = record_new();
	prediction->wall_ns = prediction->per_second = NAN;
	prediction->job_ns = prediction->plain_runs = NAN;
	return prediction;
}

void prediction_free(struct prediction *prediction)
{
	if (!prediction)
		return;
	for_each_row(curve, prediction->curves) {
		free(curve->points.row);
		free(curve->cautions.row);
	}
	free(prediction->curves.row);
	free(prediction->cautions.row);
	record_free(prediction->memory);
	free(prediction);
}

const struct point *main_point(const struct curve *curve)
{
	const struct point *nearest = curve->points.row;

	for_each_row(point, curve->points) {
		if (fabs(point->speedup - 50) < fabs(nearest->speedup - 50))
			nearest = point;
	}
	return nearest;
}

const struct gain *main_gain(const struct prediction *prediction, const struct point *point)
{
	return prediction->for_jobs ? &point->latency : &point->gain;
}

static int by_gain(const void *left, const void *right, void *prediction)
{
	const struct curve *first = left, *second = right;
	/* An unknown gain counts as the least. */
	const double a = fmax(main_gain(prediction, main_point(first))->value, -INFINITY);
	const double b = fmax(main_gain(prediction, main_point(second))->value, -INFINITY);

	return (a < b) - (a > b) ?: strcmp(first->stage, second->stage);
}

void prediction_rank(struct prediction *prediction)
{
	if (prediction->curves.count)
		qsort_r(prediction->curves.row, prediction->curves.count, sizeof(struct curve),
			by_gain, prediction);
}

document_writer *prediction_writer(const char *format)
{
	static const char *const names[] = { "text", "markdown", "json", "html", NULL };
	static document_writer *const writers[] = { write_prediction_text,
						    write_prediction_markdown,
						    write_prediction_json, write_prediction_html };
	const int index = name_index(names, format);

	return index < 0 ? NULL : writers[index];
}

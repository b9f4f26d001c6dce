// SPDX-License-Identifier: MIT
#include "predict/wording.h"

#include <math.h>
#include <stdlib.h>

#include "findings/thresholds.h"

/* How many stages the answer names. The table has them all. */
#define IN_ANSWER 3
#define LATENCY_TITLE "Latency of the jobs saved"

/* Adding 0 turns a negative zero into a plain one. */
static double whole(double percent)
{
	return round(percent) + 0.0;
}

static struct quantity as_gain(const struct gain *gain)
{
	struct quantity words = { NOT_MEASURED };

	if (!isnan(gain->value))
		snprintf(words.text, sizeof(words.text),
			 isnan(gain->low) ? "%.6g%%" : "%.6g%% (%.6g to %.6g)", whole(gain->value),
			 whole(gain->low), whole(gain->high));
	return words;
}

static const char *duration(double ns, struct quantity *room)
{
	*room = as_duration(isnan(ns) ? KHPROF_UNKNOWN : (uint64_t)ns);
	return room->text;
}

static void say_change(FILE *out, const struct curve *curve, bool first)
{
	const double speedup = main_point(curve)->speedup;

	if (speedup == 50)
		fprintf(out, "%calving %s", first ? 'H' : 'h', curve->stage);
	else if (speedup == 100)
		fprintf(out, "%cemoving %s", first ? 'R' : 'r', curve->stage);
	else
		fprintf(out, "%caking %g%% off %s", first ? 'T' : 't', speedup, curve->stage);
}

static void say_gain(FILE *out, const struct prediction *prediction, const struct point *point)
{
	const bool of_jobs = !isnan(point->latency.value) &&
			     (prediction->for_jobs || prediction->progress);
	const bool of_run = !isnan(point->gain.value) &&
			    (!prediction->for_jobs || prediction->progress);

	if (of_run && prediction->progress)
		fprintf(out, " raises the throughput of %s by %s", prediction->progress,
			as_gain(&point->gain).text);
	else if (of_run)
		fprintf(out, " saves %s", as_gain(&point->gain).text);
	if (of_jobs)
		fprintf(out, "%s saves %s of the jobs' latency", of_run ? " and" : "",
			as_gain(&point->latency).text);
	if (!of_run && !of_jobs)
		fputs(" has a gain that could not be measured", out);
}

char *answer_in_words(const struct prediction *prediction)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = allocated(open_memstream(&text, &size));

	for (size_t i = 0; i < prediction->curves.count && i < IN_ANSWER; i++) {
		fputs(i ? "; " : "", out);
		say_change(out, &prediction->curves.row[i], !i);
		say_gain(out, prediction, main_point(&prediction->curves.row[i]));
	}
	fputc('.', out);
	if (ferror(out) || fclose(out))
		out_of_memory();
	return text;
}

char *curve_in_words(const struct prediction *prediction, const struct curve *curve)
{
	const struct point *last = &curve->points.row[curve->points.count - 1];
	const double most = whole(main_gain(prediction, last)->value);
	const char *next = curve->takes_over;

	if (isnan(most))
		return text_printf("Its gain could not be measured.");
	if (isnan(curve->levels_off) && main_gain(prediction, last)->low <= 0)
		return text_printf(
			"The runs vary too much to tell its gain. A larger --repeat would help.");
	if (isnan(curve->levels_off) && last->speedup == 100)
		return text_printf(
			"The gain shows no sign of levelling off, and is %g%% with all of its time gone.",
			most);
	if (isnan(curve->levels_off))
		return text_printf(
			"The gain shows no sign of levelling off, and is %g%% with %g%% of its time gone.",
			most, last->speedup);
	if (curve->levels_off == 0 || most < 100 * NOTABLE)
		return text_printf(
			"It gains %s%s%s%s.",
			curve->levels_off ? "little" : "nothing that can be told from noise",
			next ? ", since " : "", next ?: "", next ? " holds the run up" : "");
	return text_printf(
		"The gain levels off at %g%%, once about %g%% of its time is gone.%s%s%s", most,
		whole(curve->levels_off), next ? " There " : "", next ?: "",
		next ? " takes over." : "");
}

char *basis_in_words(const struct prediction *prediction)
{
	struct quantity wall, job;
	char *jobs = isnan(prediction->job_ns) ? text_printf("%s", "") :
						 text_printf(" A job took %s on average.",
							     duration(prediction->job_ns, &job));
	char *plain = prediction->progress ?
			      text_printf("Left alone, the run made %.4g %s a second.",
					  prediction->per_second, prediction->progress) :
			      text_printf("A plain run took %s.",
					  duration(prediction->wall_ns, &wall));
	char *text = text_printf(
		"%s%s The brackets are 95%% intervals for the noise between runs. Only a stage's own time is sped up: not the spans inside it, nor its waits for other threads.",
		plain, jobs);

	free(jobs);
	free(plain);
	return text;
}

static const char *gain_title(const struct prediction *prediction)
{
	return prediction->progress ? "Throughput added" : "Wall time saved";
}

const char *main_gain_title(const struct prediction *prediction)
{
	return prediction->for_jobs ? LATENCY_TITLE : gain_title(prediction);
}

static const struct point *point_at(const struct curve *curve, double speedup)
{
	for_each_row(point, curve->points) {
		if (point->speedup == speedup)
			return point;
	}
	return NULL;
}

/* Gives the speed-ups of all curves, from the least, as far as there are columns for them. */
static size_t list_speedups(const struct prediction *prediction, double speedups[MOST_SPEEDUPS])
{
	size_t count;

	for (count = 0; count < MOST_SPEEDUPS; count++) {
		speedups[count] = INFINITY;
		for_each_row(curve, prediction->curves) {
			for_each_row(point, curve->points) {
				if (!count || point->speedup > speedups[count - 1])
					speedups[count] = fmin(speedups[count], point->speedup);
			}
		}
		if (isinf(speedups[count]))
			break;
	}
	return count;
}

static void print_table_of(const struct printer *printer, const struct prediction *prediction,
			   bool latency)
{
	const char *headings[MOST_SPEEDUPS + 2] = { "~stage" };
	struct quantity labels[MOST_SPEEDUPS];
	double speedups[MOST_SPEEDUPS];
	const size_t count = list_speedups(prediction, speedups);
	struct table table = { headings };

	for (size_t i = 0; i < count; i++) {
		snprintf(labels[i].text, sizeof(labels[i].text), ">%g%% faster", speedups[i]);
		headings[i + 1] = labels[i].text;
	}
	for_each_row(curve, prediction->curves) {
		table_text(&table, curve->stage);
		for (size_t i = 0; i < count; i++) {
			const struct point *point = point_at(curve, speedups[i]);

			table_figure(&table,
				     point ? as_gain(latency ? &point->latency : &point->gain) :
					     (struct quantity){ NOT_MEASURED });
		}
	}
	print_table(printer, &table, latency ? LATENCY_TITLE : gain_title(prediction));
}

void print_gains(const struct printer *printer, const struct prediction *prediction)
{
	print_table_of(printer, prediction, prediction->for_jobs);
	if (!isnan(prediction->job_ns))
		print_table_of(printer, prediction, !prediction->for_jobs);
}

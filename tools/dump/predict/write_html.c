// SPDX-License-Identifier: MIT
/* A prediction as a page. Each stage's curve is a drawing of its own, and all have the same scale. */
#include <math.h>
#include <stdlib.h>

#include "formats/html/page.h"
#include "predict/wording.h"

/* The plot's box, in the drawing's units. The labels lie to its left and below it. */
#define LEFT 44.0
#define TOP 10.0
#define WIDTH 240.0
#define HEIGHT 140.0
#define GRID_LINES 4

static double x_of(double speedup)
{
	return LEFT + WIDTH * speedup / 100;
}

/* An end of an interval that is unknown or out of the box is drawn at its edge. */
static double y_of(double gain, double scale)
{
	return TOP + HEIGHT * (1 - fmin(fmax(gain / scale, 0), 1));
}

/* The gain at the top of the plots: a round figure that no curve exceeds. */
static double scale_of(const struct prediction *prediction)
{
	const double step = 5.0 * GRID_LINES;
	double most = step;

	for_each_row(curve, prediction->curves) {
		for_each_row(point, curve->points)
			most = fmax(most, main_gain(prediction, point)->value);
	}
	return ceil(most / step) * step;
}

static void draw_grid(FILE *out, double scale)
{
	for (int line = 0; line <= GRID_LINES; line++) {
		const double gain = scale * line / GRID_LINES, speedup = 100.0 * line / GRID_LINES;

		markup(out, "<path class=grid d=\"M%g %gh%g\"/>", LEFT, y_of(gain, scale), WIDTH);
		markup(out, "<text x=%g y=%g text-anchor=end>%g%%</text>", LEFT - 6,
		       y_of(gain, scale) + 4, gain);
		markup(out, "<text x=%g y=%g text-anchor=middle>%g%%</text>\n", x_of(speedup),
		       TOP + HEIGHT + 16, speedup);
	}
}

static void draw_line(FILE *out, const struct prediction *prediction, const struct curve *curve,
		      double scale)
{
	const double most =
		main_gain(prediction, &curve->points.row[curve->points.count - 1])->value;
	double before = 0;

	markup(out, "<path class=gain d=\"M%g %g", x_of(0), y_of(0, scale));
	for_each_row(point, curve->points) {
		const double gain = main_gain(prediction, point)->value;

		if (curve->levels_off > before && curve->levels_off < point->speedup)
			markup(out, "L%g %g", x_of(curve->levels_off),
			       y_of(fmin(most, gain), scale));
		if (!isnan(gain))
			markup(out, "L%g %g", x_of(point->speedup), y_of(gain, scale));
		before = point->speedup;
	}
	fputs("\"/>\n", out);
}

static void draw_points(FILE *out, const struct prediction *prediction, const struct curve *curve,
			double scale)
{
	for_each_row(point, curve->points) {
		const struct gain *gain = main_gain(prediction, point);

		if (isnan(gain->value))
			continue;
		if (!isnan(gain->low))
			markup(out, "<path class=range d=\"M%g %gV%g\"/>", x_of(point->speedup),
			       y_of(gain->low, scale), y_of(gain->high, scale));
		markup(out, "<circle cx=%g cy=%g r=3.5><title>%g%% faster: %g%%</title></circle>\n",
		       x_of(point->speedup), y_of(gain->value, scale), point->speedup, gain->value);
	}
}

static void draw_curves(FILE *out, const struct prediction *prediction)
{
	const double scale = scale_of(prediction);

	page_note(out,
		  "%s, against how much of the stage's time is taken off. The bars are intervals.",
		  main_gain_title(prediction));
	fputs("<div class=curves>\n", out);
	for_each_row(curve, prediction->curves) {
		char *text = curve_in_words(prediction, curve);

		markup(out,
		       "<figure><h3><bdi>%s</bdi></h3>\n"
		       "<svg role=img aria-label=\"%s\" viewBox=\"0 0 %g %g\">\n",
		       curve->stage, text, LEFT + WIDTH + 20, TOP + HEIGHT + 22);
		draw_grid(out, scale);
		draw_line(out, prediction, curve, scale);
		draw_points(out, prediction, curve, scale);
		markup(out, "</svg>\n<figcaption><p>%s</p>\n", text);
		for_each_row(caution, curve->cautions)
			page_note(out, "%s", *caution);
		fputs("</figcaption></figure>\n", out);
		free(text);
	}
	fputs("</div>\n", out);
}

static void draw_answer(FILE *out, const struct prediction *prediction)
{
	char *answer = answer_in_words(prediction), *basis = basis_in_words(prediction);

	markup(out, "<p class=\"verdict faster\">%s</p>\n", answer);
	page_note(out, "%s", basis);
	if (prediction->cautions.count)
		fputs("<h3>Where this may not hold</h3>\n", out);
	for_each_row(caution, prediction->cautions)
		markup(out, "<p>%s</p>\n", *caution);
	free(answer);
	free(basis);
}

void write_prediction_html(FILE *out, const void *what)
{
	static const struct section answer = { "answer", "Answer" },
				    curves = { "curves", "Curves" },
				    figures = { "figures", "Figures" };
	const struct prediction *prediction = what;
	struct printer printer;

	page_begin(out, prediction->program ?: "khprof", "prediction", 0);
	page_body(out, (const struct section *[]){ &answer, &curves, &figures, NULL });
	section_begin(out, &answer);
	draw_answer(out, prediction);
	section_end(out);
	section_begin(out, &curves);
	draw_curves(out, prediction);
	section_end(out);
	section_begin(out, &figures);
	printer = page_report_begin(out);
	print_gains(&printer, prediction);
	page_report_end(&printer);
	section_end(out);
	page_end(out);
}

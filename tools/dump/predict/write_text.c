// SPDX-License-Identifier: MIT
/* A prediction for a terminal, or as Markdown. */
#include <stdlib.h>

#include "predict/wording.h"

static void print_curve(const struct printer *printer, const struct prediction *prediction,
			const struct curve *curve)
{
	char *text = curve_in_words(prediction, curve);

	print_item(printer, curve->stage, "%s", text);
	free(text);
	for_each_row(caution, curve->cautions)
		print_paragraph(printer, ITEM_INDENT, "%s", *caution);
}

static void print_prediction(struct printer printer, const struct prediction *prediction)
{
	char *answer = answer_in_words(prediction), *basis = basis_in_words(prediction);

	print_paragraph(&printer, 0, "%s", answer);
	print_gains(&printer, prediction);
	print_heading(&printer, "How far each gain goes");
	for_each_row(curve, prediction->curves)
		print_curve(&printer, prediction, curve);
	if (prediction->cautions.count)
		print_heading(&printer, "Where this may not hold");
	for_each_row(caution, prediction->cautions)
		print_item(&printer, NULL, "%s", *caution);
	print_break(&printer);
	print_paragraph(&printer, 0, "%s", basis);
	free(answer);
	free(basis);
}

void write_prediction_text(FILE *out, const void *what)
{
	print_prediction(terminal_printer(out), what);
}

void write_prediction_markdown(FILE *out, const void *what)
{
	print_prediction(markdown_printer(out), what);
}

/* SPDX-License-Identifier: MIT */
/* The sentences and the table of a prediction, for every printer. The caller frees each text. */
#ifndef DUMP_PREDICT_WORDING_H
#define DUMP_PREDICT_WORDING_H

#include "formats/text/printer.h"
#include "predict/prediction.h"

/* Such as "Halving table-scan saves 34% (32 to 36); halving plan saves 4% (3 to 5)." */
char *answer_in_words(const struct prediction *prediction);
/* Where the gain levels off, and what takes over. */
char *curve_in_words(const struct prediction *prediction, const struct curve *curve);
/* What the gains are shares of. */
char *basis_in_words(const struct prediction *prediction);
/* What main_gain() is a gain in, as a title. */
const char *main_gain_title(const struct prediction *prediction);
void print_gains(const struct printer *printer, const struct prediction *prediction);

#endif /* DUMP_PREDICT_WORDING_H */

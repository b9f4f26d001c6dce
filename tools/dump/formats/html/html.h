/* SPDX-License-Identifier: MIT */
/* A record, or a comparison, as one page that needs no network and no script. */
#ifndef DUMP_FORMATS_HTML_H
#define DUMP_FORMATS_HTML_H

#include <stdio.h>

struct comparison;
struct record;

void write_html(FILE *out, const struct record *record);
void write_comparison_html(FILE *out, const struct comparison *comparison);

#endif /* DUMP_FORMATS_HTML_H */

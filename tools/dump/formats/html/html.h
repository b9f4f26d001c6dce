/* SPDX-License-Identifier: MIT */
/* A record as one page that needs no network and no script. */
#ifndef DUMP_FORMATS_HTML_H
#define DUMP_FORMATS_HTML_H

#include <stdio.h>

struct record;

void write_html(FILE *out, const struct record *record);

#endif /* DUMP_FORMATS_HTML_H */

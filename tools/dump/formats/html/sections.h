/* SPDX-License-Identifier: MIT */
/* What is under each heading of a record's page. One that has nothing to draw says why. */
#ifndef DUMP_FORMATS_HTML_SECTIONS_H
#define DUMP_FORMATS_HTML_SECTIONS_H

#include "formats/html/chart.h"

void draw_stages(FILE *out, const struct record *record);
void draw_course(FILE *out, const struct record *record);
void draw_lanes(FILE *out, const struct record *record);
void draw_waits(FILE *out, const struct record *record);
void draw_histograms(FILE *out, const struct record *record);

/* Parts of a section. These draw nothing without their profile. */
void draw_syscall_latency(FILE *out, const struct record *record);
void draw_heap_snapshots(FILE *out, const struct record *record);

#endif /* DUMP_FORMATS_HTML_SECTIONS_H */

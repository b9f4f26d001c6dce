/* SPDX-License-Identifier: MIT */
/*
 * The sections of a record's page that have pictures. A section that has nothing to draw says why.
 */
#ifndef DUMP_FORMATS_HTML_SECTIONS_H
#define DUMP_FORMATS_HTML_SECTIONS_H

#include "formats/html/chart.h"
#include "views/places.h"

void draw_findings(FILE *out, const struct record *record);
void draw_stages(FILE *out, const struct record *record);
void draw_course(FILE *out, const struct record *record);
void draw_lanes(FILE *out, const struct record *record);
void draw_waits(FILE *out, const struct record *record);
void draw_histograms(FILE *out, const struct record *record);

bool has_processes(const struct record *record);
void draw_processes(FILE *out, const struct record *record);

/* What draw_stages() shows in place of stages, or PLACE_KINDS if it shows stages. */
enum place_kind stand_in(const struct record *record);
void draw_places(FILE *out, const struct record *record, enum place_kind kind);

/* Parts of the section on profiles. Each draws nothing if its profile was not taken. */
void draw_syscall_latency(FILE *out, const struct record *record);
void draw_heap_snapshots(FILE *out, const struct record *record);

#endif /* DUMP_FORMATS_HTML_SECTIONS_H */

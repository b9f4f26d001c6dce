/* SPDX-License-Identifier: MIT */
/* A record as a timeline in the Trace Event format, which Perfetto opens. See docs/reports.md. */
#ifndef DUMP_FORMATS_TRACE_H
#define DUMP_FORMATS_TRACE_H

#include <stdio.h>

#include "model/record.h"

void write_trace(FILE *out, const struct record *record);

#endif /* DUMP_FORMATS_TRACE_H */

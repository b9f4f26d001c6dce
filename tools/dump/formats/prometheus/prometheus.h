/* SPDX-License-Identifier: MIT */
/* Writes records in Prometheus's text format. docs/live.md lists the series. */
#ifndef DUMP_FORMATS_PROMETHEUS_H
#define DUMP_FORMATS_PROMETHEUS_H

#include <stdio.h>

#include "model/record.h"

/* All the series of one run. */
void write_prometheus(FILE *out, const struct record *record);

/*
 * Writes the gauges of any number of runs. Runs of one program differ in the label
 * "slot". A run keeps its slot for as long as it is in every call.
 */
void prometheus_write_gauges(FILE *out, const struct record *const *records, size_t count);

/*
 * Writes one run's counters and histograms for adding up, labelled first by program, with no
 * slot.
 */
void prometheus_write_counters(FILE *out, const struct record *record);

#endif /* DUMP_FORMATS_PROMETHEUS_H */

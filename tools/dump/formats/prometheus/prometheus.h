/* SPDX-License-Identifier: MIT */
/* Records in Prometheus's text format. docs/prometheus.md lists the series. */
#ifndef DUMP_FORMATS_PROMETHEUS_H
#define DUMP_FORMATS_PROMETHEUS_H

#include <stdio.h>

#include "model/record.h"

/* All the series of one run. */
void write_prometheus(FILE *out, const struct record *record);

/*
 * The gauges of any number of runs. Runs of one program differ in the label
 * "slot". A run keeps its slot for as long as it is in every call.
 */
void prometheus_write_gauges(FILE *out, const struct record *const *records, size_t count);

/* One run's counters and histograms, for adding up. The first label is "program", with no slot. */
void prometheus_write_counters(FILE *out, const struct record *record);

#endif /* DUMP_FORMATS_PROMETHEUS_H */

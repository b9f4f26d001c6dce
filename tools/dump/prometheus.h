/* SPDX-License-Identifier: MIT */
/* Records in Prometheus's text format. docs/prometheus.md lists the series. */
#ifndef DUMP_PROMETHEUS_H
#define DUMP_PROMETHEUS_H

#include <stdio.h>

#include "record.h"

/*
 * Writes any number of runs as one file. Runs of one program differ in the label
 * "slot". A run keeps its slot for as long as it is in every call, so that its
 * counters stay in their series when other runs come and go.
 */
void prometheus_write(FILE *out, const struct record *const *records, size_t count);

#endif /* DUMP_PROMETHEUS_H */

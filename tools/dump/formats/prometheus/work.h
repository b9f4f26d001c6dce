/* SPDX-License-Identifier: MIT */
/*
 * Writes the families for what an application says of its work: the heap, the indexed counters,
 * and every list that model/fields.c gives a label, such as the queues, caches and events.
 */
#ifndef DUMP_FORMATS_PROMETHEUS_WORK_H
#define DUMP_FORMATS_PROMETHEUS_WORK_H

#include "formats/prometheus/family.h"

void write_work(const struct streams *out, const struct exposition *exposition);

#endif /* DUMP_FORMATS_PROMETHEUS_WORK_H */

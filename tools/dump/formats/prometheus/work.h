/* SPDX-License-Identifier: MIT */
/* The families for what an application says of its work: queues, caches, events and the heap. */
#ifndef DUMP_FORMATS_PROMETHEUS_WORK_H
#define DUMP_FORMATS_PROMETHEUS_WORK_H

#include "formats/prometheus/family.h"

void write_work(const struct streams *out, const struct exposition *exposition);

#endif /* DUMP_FORMATS_PROMETHEUS_WORK_H */

/* SPDX-License-Identifier: MIT */
/* The families for what an application says of its work: queues, caches, events and the heap. */
#ifndef DUMP_PROMETHEUS_WORK_H
#define DUMP_PROMETHEUS_WORK_H

#include <stdio.h>

#include "prometheus_labels.h"

void write_work(FILE *out, const struct exposition *exposition);

#endif /* DUMP_PROMETHEUS_WORK_H */

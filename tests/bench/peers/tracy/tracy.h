/* SPDX-License-Identifier: GPL-2.0 */
/* What needs Tracy's headers, which are C++ and which only this benchmark's build has. */
#ifndef KHPROF_BENCH_TRACY_H
#define KHPROF_BENCH_TRACY_H

#include "host/host.h"

/* zones.cc */
void zone_loop(uint64_t count);

/*
 * viewer.cc: a process that stands in for Tracy's viewer. The client only queues its zones until
 * one connects.
 */

void viewer_start(void);
/* Sleeps until the viewer has had @total zones in all. Ends the program if it gets any other number. */
void viewer_await(uint64_t total);
void viewer_stop(void);

#endif /* KHPROF_BENCH_TRACY_H */

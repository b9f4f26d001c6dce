/* SPDX-License-Identifier: GPL-2.0 */
/* The tools that a program could use instead. */
#ifndef KHPROF_BENCH_PEERS_H
#define KHPROF_BENCH_PEERS_H

#include "host/host.h"

extern const struct subject peer_mmv; /* mmv.c */
extern const struct subject peer_histogram; /* histogram.cc */
extern const struct subject peer_lttng_off, peer_lttng_pair; /* lttng.c */

/* off.c */
void measure_calls_while_off(void);

#endif /* KHPROF_BENCH_PEERS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The made-up runs on which the benchmark of khprof-dump's formats works. */
#ifndef KHPROF_BENCH_EXPORT_H
#define KHPROF_BENCH_EXPORT_H

#include "bench.h"

#define TASKS 4096

/* How many of every ten rows of a timeline are of each kind. */
struct mix {
	const char *name;
	unsigned int spans;
	unsigned int switches;
	unsigned int links;
	unsigned int events;
};

/* Saves a made-up snapshot with TASKS tasks and @rows rows in its timeline. */
void save_large_run(const char *path, const struct mix *mix, size_t rows);

#endif /* KHPROF_BENCH_EXPORT_H */

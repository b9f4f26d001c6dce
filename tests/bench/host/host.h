/* SPDX-License-Identifier: GPL-2.0 */
/* The benchmarks that take real time, on this machine. */
#ifndef KHPROF_BENCH_HOST_H
#define KHPROF_BENCH_HOST_H

#include "bench.h"

/* One thing to time: a call of the library's, or what it is compared with. */
struct subject {
	const char *name;
	/* Optional; called once the row's run is going. */
	void (*prepare)(void);
	void (*loop)(uint64_t count);
	/* Optional; called while the row's run is still going. */
	void (*conclude)(void);
	/* The operations that it recorded in this row, by its own account. */
	uint64_t (*total)(const struct khprof_snapshot *snapshot);
};

/* measure.c */

enum setting {
	RUNNING,
	NO_RUN,
	TWO_THREADS /* for the subject; the reference runs alone */
};

struct row {
	const struct subject *subject;
	enum setting setting;
	const struct subject *reference;
	double target;
};

/* Prints a table. */
void measure_rows(const char *title, const struct row *rows, size_t count);

/* calls.c */

extern const struct subject call_counter, call_predefined_counter, call_span, call_distribution,
	call_job;

void calls_define(void);

/* floors.c */

extern const struct subject floor_flag, floor_rseq_add, floor_rseq_loaded, floor_tsc_pair;

/* rival.c: a second thread that runs the same loop on another CPU. */

/* Pins the caller to one CPU. False if there is no second one for the rival. */
bool rival_init(void);
/* Returns once the rival is running @subject. */
void rival_start(const struct subject *subject);
/* The operations that it has done since. */
uint64_t rival_progress(void);
/* Returns its final progress. */
uint64_t rival_stop(void);

#endif /* KHPROF_BENCH_HOST_H */

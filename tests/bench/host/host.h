/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The benchmarks that take real time, on this machine. Each row of their tables times a subject
 * against a reference, which is another subject.
 */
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
	/* How many operations the subject itself says it recorded. Not needed for NO_RUN. */
	uint64_t (*total)(const struct khprof_snapshot *snapshot);
	/* Whether the subject's total may fall short with two threads. */
	bool loses_races;
	/* Set if the subject needs another kind of run than its reference; see twin.c. */
	const struct khprof_options *own_run;
};

#define SAMPLE_VALUE_BITS 20

/* Values that wander over a million, as sizes or latencies would. */
static inline uint32_t sample_value(uint64_t i)
{
	return (uint32_t)(i * 2654435761U) >> (32 - SAMPLE_VALUE_BITS);
}

/* Returns the nanoseconds that one operation takes. */
static inline double time_loop(const struct subject *subject, uint64_t count)
{
	const uint64_t start = now_ns();

	subject->loop(count);
	return (double)(now_ns() - start) / (double)count;
}

/* measure.c */

enum setting {
	RUNNING,
	NO_RUN,
	TWO_THREADS, /* for the subject; the reference runs alone */
	BOTH_IN_TWO_THREADS
};

struct row {
	const struct subject *subject;
	enum setting setting;
	const struct subject *reference;
	double target; /* AT_LEAST() turns the ratio over, to how many times faster */
};

/* Prints a table. */
void measure_rows(const char *title, const struct row *rows, size_t count);

/* calls.c */

extern const struct subject call_counter, call_predefined_counter, call_span, call_named_span,
	call_distribution, call_next_stage, call_untimed_span, call_timeline_span, call_logged_span,
	call_watched_span, call_job;

void calls_define(void);

/* floors.c */

extern const struct subject floor_rseq_add, floor_rseq_loaded, floor_tsc_pair;

/* lifecycle.c and sites.c. Each prints a table. */

void measure_lifecycle(void);
void print_call_sites(void);

/*
 * twin.c: a second process, for a subject with own_run. Start it while no run is going. Stopping it
 * checks the subject's total.
 */

void twin_start(const struct subject *subject);
double twin_time(uint64_t count);
void twin_stop(void);

/* rival.c: a second thread that runs the same loop on another CPU. */

/* Pins the caller to one CPU. False if there is no second one for the rival. */
bool rival_init(void);
/* Returns once the rival is running @subject. */
void rival_start(const struct subject *subject);
/* The operations that the rival has done since rival_start(). */
uint64_t rival_progress(void);
/* Returns the rival's final progress. */
uint64_t rival_stop(void);

#endif /* KHPROF_BENCH_HOST_H */

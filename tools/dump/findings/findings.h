/* SPDX-License-Identifier: MIT */
/* Works out why a run took as long as it did. docs/reports.md gives the rules. */
#ifndef DUMP_FINDINGS_H
#define DUMP_FINDINGS_H

#include "model/record.h"

/* Works record.findings out from the rest of the record. There is always at least one finding. */
void record_diagnose(struct record *record);

/* Whether the module made the record, and yet one of the kernel's four times is unknown. */
bool module_lacks_a_time(const struct record *record);

/* Wall time in which the run's waits, followed to their end, led to one stage and cause. */
struct root {
	const char *stage; /* NULL outside any span */
	const char *program; /* this and the thread may be NULL */
	const char *thread;
	enum khprof_cause cause;
	uint64_t wall_ns;
};

/*
 * The rows are in no order, and the caller frees them. There are none if the critical path has too
 * few samples, or if module_lacks_a_time().
 */
struct roots {
	struct root *row;
	size_t count;
};

struct roots find_roots(const struct record *record);

/* Words for what ended a wait, or for what a root needed, such as "a timer". */
const char *cause_in_words(enum khprof_cause cause);
const char *waker_in_words(const struct khprof_wait_row *wait);

/* Text by value, for the arguments of a format. It may hold control characters. */
struct words {
	char text[256];
};

/*
 * The stage, or outside any span the program and the thread that stand in for it, as in "gzip" or
 * "java/GC Thread". With none of the three it is "(outside)".
 */
struct words place_in_words(const char *stage, const char *program, const char *thread);
/* What a wait was on, as in "fdatasync on ext4" or "read on a pipe". It may be empty. */
struct words wait_in_words(const struct khprof_wait_row *wait);

#endif /* DUMP_FINDINGS_H */

/* SPDX-License-Identifier: MIT */
/* Adds up samples by stage, labels, stack, program and thread, in bounded memory. */
#ifndef DUMP_CAPTURE_PERF_SAMPLE_TABLE_H
#define DUMP_CAPTURE_PERF_SAMPLE_TABLE_H

#include "base/containers.h"
#include "capture/perf/thread_table.h"
#include "capture/source.h"
#include "lib/observe/stage_log_reader.h"

/* Keys are hashed and compared as bytes. */
struct sample_key {
	struct khprof_logged_stage where;
	uint64_t stack;
	struct thread_names names;
};

/* A zeroed table is empty. */
struct sample_table {
	size_t max_rows; /* set by the owner; each stage's overflow row comes on top */
	uint64_t samples;
	htab_t index;
	LIST(void *) rows; /* the entries of @index, in the order in which they were added */
};

void sample_table_add(struct sample_table *table, const struct sample_key *key, uint64_t count,
		      uint64_t weight_ns);
/* Moves the rows to @profile, and sets its extent. */
void sample_table_collect(struct sample_table *table, const struct profile_context *context,
			  struct record *record, struct stack_profile *profile);
void sample_table_clear(struct sample_table *table);

#endif /* DUMP_CAPTURE_PERF_SAMPLE_TABLE_H */

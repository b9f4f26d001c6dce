/* SPDX-License-Identifier: MIT */
/*
 * The parts of the reader and the writer. They deal in v2 documents alone: a
 * v1 document is converted before it is read, and after it is written.
 */
#ifndef DUMP_KEYHOG_PARTS_H
#define DUMP_KEYHOG_PARTS_H

#include "base/string_pool.h"
#include "keyhog/mapping.h"
#include "keyhog/vocabulary.h"

#define AGGREGATE_LAYER "legacy-aggregate"
#define LEGACY_REQUEST_MODE "legacy-v1"

/* The new document shares JSON values with the old one. */
struct node convert_to_v1(struct node v2);
struct node convert_to_v2(struct node v1);
/* A new v2 document with its envelope. All its evidence is a gap for @reason. */
struct node v2_new(const char *reason);
/* The strings of an array, with commas between. The caller frees the result. */
char *joined(struct node list);

/* The reader */

#define append_row(list) (&(list).row[(list).count++])

struct record *read_v2(struct node document);
void read_identity(struct record *record, struct node document);
void read_states(struct record *record, struct node document);
void read_timeline(struct record *record, struct node document);
/* Call this after read_timeline(). @stages numbers the stages' names as the record's rows are. */
void read_self_times(struct record *record, struct node document, const struct string_pool *stages);
/* read_v2() has made room for every gap that the reader adds. @what and @reason are not copied. */
void add_gap(struct record *record, const char *what, const char *reason, uint64_t count);

/* The writer */

struct writer {
	const struct record *record;
	struct node document;
	/* The record came from KeyHog, so it has KeyHog's ids, and only KeyHog's limits. */
	bool foreign;
	htab_t workers; /* KeyHog's worker id for each tid */
};

struct node write_v2(const struct record *record, bool foreign);
void write_identity(const struct writer *writer);
void write_workload_buckets(struct node workload);
void write_states(const struct writer *writer);
void write_stages(const struct writer *writer);
void write_workers(const struct writer *writer);
/* Call this after write_identity(), write_states() and write_workers(), whose results it reads. */
void write_evidence(const struct writer *writer);
void write_timeline(const struct writer *writer);

/* KeyHog's times count from the start of what the document covers. */
static inline uint64_t offset_of(const struct record *record, uint64_t time_ns)
{
	return figure_less(time_ns, record->interval_start_ns);
}

#endif /* DUMP_KEYHOG_PARTS_H */

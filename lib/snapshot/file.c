// SPDX-License-Identifier: MIT
/*
 * Saves a snapshot as a file, and reads such a file back. The file is laid out like this:
 *
 *	file:    | magic, 8 bytes | version | table count | table ... | checksum, 8 bytes |
 *	table:   | strings per row | words per row | row count | row ... |
 *	row:     | string ... | word + 1 ... |
 *	string:  | length | bytes |
 *
 * Every number but the checksum is unsigned LEB128. A word is stored plus one, so that an unknown
 * one takes a byte. The checksum is khprof_hash() of all before it, least significant byte first.
 *
 * Readers skip tables, strings and words that they do not know. Those that an
 * older file lacks are empty or unknown. So the version changes only if a reader
 * would misread a file.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/atomic_file.h"
#include "snapshot/builder.h"
#include "base/forward.h"
#include "region/names.h"

#define VERSION 1
#define CHECKSUM_SIZE 8
#define MAX_NAMED_ROWS (4 * KHPROF_MAX_ROWS)
#define MAX_COLUMNS 4096
#define MAX_GROWTH 4

/* A view of one of the snapshot's tables, whatever its row type. */
struct table {
	char *rows;
	size_t count;
	size_t row_size;
	size_t strings;
};

#define VIEW(snapshot, member, type, strings)                                                    \
	((struct table){ (char *)(snapshot)->member.row, (snapshot)->member.count, sizeof(type), \
			 strings })
#define COUNT_TABLE(member, ...) TABLE_##member,
enum {
	KHPROF_SNAPSHOT_TABLES(COUNT_TABLE) TABLE_COUNT
};

/* The words are at the end of a row, after any padding. */
static size_t word_count(const struct table *table)
{
	return (table->row_size - table->strings * sizeof(char *)) / sizeof(uint64_t);
}

static const char **strings_of(const struct table *table, size_t row)
{
	return (void *)(table->rows + row * table->row_size);
}

static uint64_t *words_of(const struct table *table, size_t row)
{
	return (uint64_t *)(void *)(table->rows + (row + 1) * table->row_size) - word_count(table);
}

/* The stream remembers an error, so the caller checks it once, at the end. */
static void put_number(FILE *stream, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		(void)putc((int)(number & 0x7f) | 0x80, stream);
	(void)putc((int)number, stream);
}

static void put_table(FILE *stream, struct table table)
{
	size_t row, i;

	put_number(stream, table.strings);
	put_number(stream, word_count(&table));
	put_number(stream, table.count);
	for (row = 0; row < table.count; row++) {
		for (i = 0; i < table.strings; i++) {
			put_number(stream, strlen(strings_of(&table, row)[i]));
			(void)fputs(strings_of(&table, row)[i], stream);
		}
		for (i = 0; i < word_count(&table); i++)
			put_number(stream, words_of(&table, row)[i] + 1);
	}
}

int khprof_snapshot_encode(const struct khprof_snapshot *snapshot, char **data, size_t *size)
{
	FILE *stream;
	bool failed;
	int i;

	*data = NULL;
	stream = open_memstream(data, size);
	if (!stream)
		return -ENOMEM;
	(void)fputs(KHPROF_FILE_MAGIC, stream);
	put_number(stream, VERSION);
	put_number(stream, TABLE_COUNT);
#define PUT_TABLE(member, type, strings, key_words) \
	put_table(stream, VIEW(snapshot, member, type, strings));
	KHPROF_SNAPSHOT_TABLES(PUT_TABLE)
	failed = fflush(stream);
	if (!failed) {
		const uint64_t checksum = khprof_hash(*data, *size);

		for (i = 0; i < CHECKSUM_SIZE; i++)
			(void)putc((int)(checksum >> 8 * i & 0xff), stream);
	}
	failed |= ferror(stream) != 0;
	failed |= fclose(stream) != 0;
	return failed ? -ENOMEM : 0;
}

int khprof_save(const struct khprof_snapshot *snapshot, const char *path)
{
	size_t size;
	char *data;
	int err;

	KHPROF_FORWARD(save, snapshot, path);
	if (!snapshot || !path)
		return -EINVAL;
	err = khprof_snapshot_encode(snapshot, &data, &size);
	if (!err)
		err = khprof_write_file(path, data, size);
	free(data);
	return err;
}

/* After the first fault every number reads as 0, which ends every loop. */
struct reader {
	const unsigned char *next;
	const unsigned char *end;
	const char *fault;
	struct khprof_snapshot *snapshot;
};

static const char cut_short[] = "the file is cut short";
static const char damaged[] = "the file is damaged";

static uint64_t fail(struct reader *reader, const char *fault)
{
	if (!reader->fault)
		reader->fault = fault;
	return 0;
}

static uint64_t get_number(struct reader *reader)
{
	uint64_t number = 0;
	unsigned int shift;

	for (shift = 0; shift < 64 && !reader->fault; shift += 7) {
		if (reader->next == reader->end)
			return fail(reader, cut_short);
		number |= (uint64_t)(*reader->next & 0x7f) << shift;
		if (!(*reader->next++ & 0x80))
			return number;
	}
	return fail(reader, damaged);
}

/* Reads a count of things that take at least @size bytes each, which must fit into the file. */
static size_t get_count(struct reader *reader, size_t size)
{
	const uint64_t count = get_number(reader);

	if (count > (size_t)(reader->end - reader->next) / size)
		return (size_t)fail(reader, cut_short);
	return (size_t)count;
}

static void get_row(struct reader *reader, const struct table *table, size_t row, size_t strings,
		    size_t words)
{
	size_t i;

	for (i = strings; i < table->strings; i++)
		strings_of(table, row)[i] = "";
	for (i = words; i < word_count(table); i++)
		words_of(table, row)[i] = KHPROF_UNKNOWN;
	for (i = 0; i < strings; i++) {
		const size_t length = get_count(reader, 1);

		if (i < table->strings)
			strings_of(table, row)[i] = khprof_keep_bytes(
				reader->snapshot, (const char *)reader->next, length);
		reader->next += length;
	}
	for (i = 0; i < words; i++) {
		const uint64_t word = get_number(reader) - 1;

		if (i < word_count(table))
			words_of(table, row)[i] = word;
	}
}

/* Returns the rows. A table that this version does not know has a row size of 0. */
static void *get_table(struct reader *reader, struct table table, size_t *count)
{
	const uint64_t strings = get_number(reader), words = get_number(reader);
	size_t row;

	*count = 0;
	/* The last test keeps a small file from asking for much memory. */
	if (strings > MAX_COLUMNS || words > MAX_COLUMNS || !(strings + words) ||
	    (strings + words) * MAX_GROWTH < table.strings + word_count(&table)) {
		fail(reader, damaged);
		return NULL;
	}
	table.count = get_count(reader, (size_t)(strings + words));
	table.rows = table.row_size ? calloc(table.count + 1, table.row_size) : NULL;
	if (table.row_size && !table.rows) {
		reader->snapshot->out_of_memory = true;
		fail(reader, damaged);
	}
	for (row = 0; row < table.count && !reader->fault; row++)
		get_row(reader, &table, row, (size_t)strings, (size_t)words);
	*count = row;
	return table.rows;
}

static void get_tables(struct reader *reader)
{
	struct khprof_snapshot *snapshot = reader->snapshot;
	const size_t tables = get_count(reader, 1);
	size_t skipped, i;

#define GET_TABLE(member, type, strings, key_words)                                             \
	if (tables > TABLE_##member)                                                            \
		snapshot->member.row = get_table(reader, VIEW(snapshot, member, type, strings), \
						 &snapshot->member.count);
	KHPROF_SNAPSHOT_TABLES(GET_TABLE)
	for (i = TABLE_COUNT; i < tables && !reader->fault; i++)
		free(get_table(reader, (struct table){ NULL, 0, 0, 0 }, &skipped));
}

static void check_sum(struct reader *reader, const unsigned char *start)
{
	uint64_t checksum = khprof_hash(start, (size_t)(reader->next - start));
	int i;

	if (reader->end - reader->next != CHECKSUM_SIZE) {
		fail(reader, reader->end - reader->next < CHECKSUM_SIZE ? cut_short : damaged);
		return;
	}
	for (i = 0; i < CHECKSUM_SIZE; i++, checksum >>= 8) {
		if (reader->next[i] != (checksum & 0xff))
			fail(reader, damaged);
	}
}

#define ALL_BELOW(table, member, limit)                       \
	do {                                                  \
		for (i = 0; i < (table).count; i++) {         \
			if ((table).row[i].member >= (limit)) \
				return false;                 \
		}                                             \
	} while (0)

/* Checks what snapshot.h promises of every snapshot, since a file can hold anything. */
static bool is_coherent(const struct khprof_snapshot *s)
{
	size_t i;

	if (s->run.count != 1 || s->summary.count != 1 ||
	    s->stages.count + s->metrics.count > MAX_NAMED_ROWS ||
	    s->paths.count > KHPROF_MAX_PATHS)
		return false;
	ALL_BELOW(s->run, mode, KHPROF_MODE_MODULE + 1);
	ALL_BELOW(s->run, detail, KHPROF_DETAIL_IO + 1);
	ALL_BELOW(s->summary, state, KHPROF_RUN_STATES);
	ALL_BELOW(s->stage_buckets, owner, s->stages.count);
	ALL_BELOW(s->paths, parent + 1, s->paths.count + 1);
	ALL_BELOW(s->metrics, kind, KHPROF_KIND_DISTRIBUTION + 1);
	ALL_BELOW(s->metrics, unit, KHPROF_UNIT_MILLISECONDS + 1);
	ALL_BELOW(s->metric_buckets, owner, s->metrics.count);
	ALL_BELOW(s->open_spans, task, s->tasks.count);
	ALL_BELOW(s->states, state, KHPROF_RUN_STATES);
	ALL_BELOW(s->state_totals, state, KHPROF_RUN_STATES);
	ALL_BELOW(s->job_stages, job, s->jobs.count);
	ALL_BELOW(s->job_counters, job, s->jobs.count);
	ALL_BELOW(s->queue_buckets, owner, s->queues.count);
	ALL_BELOW(s->indexed, unit, KHPROF_UNIT_MILLISECONDS + 1);
	ALL_BELOW(s->spans, origin, KHPROF_ORIGIN_RETRIED + 1);
	ALL_BELOW(s->collectors, availability, KHPROF_AVAILABILITIES);
	ALL_BELOW(s->waits, waker, __KHPROF_CAUSE_COUNT);
	ALL_BELOW(s->samples, cause, __KHPROF_CAUSE_COUNT);
	ALL_BELOW(s->samples, busiest_cause, __KHPROF_CAUSE_COUNT);
	/* The first release's files lack this column, and one more than "unknown" is 0. */
	ALL_BELOW(s->samples, rival_cause + 1, __KHPROF_CAUSE_COUNT + 1);
	ALL_BELOW(s->switches, cause, __KHPROF_CAUSE_COUNT);
	ALL_BELOW(s->labels, owner, s->labelled.count);
	ALL_BELOW(s->readings, collector, s->collectors.count);
	for (i = 0; i < s->stages.count; i++) {
		if (khprof_snapshot_find_stage(s, s->stages.row[i].name) != &s->stages.row[i])
			return false;
	}
	for (i = 0; i < s->metrics.count; i++) {
		if (khprof_snapshot_find_metric(s, s->metrics.row[i].name) != &s->metrics.row[i])
			return false;
	}
	return true;
}

int khprof_snapshot_parse(const void *data, size_t size, struct khprof_snapshot **snapshot,
			  const char **cause)
{
	const unsigned char *start = data;
	const size_t magic = size < KHPROF_FILE_MAGIC_SIZE ? size : KHPROF_FILE_MAGIC_SIZE;
	struct reader reader = { start + magic, start + size, NULL, NULL };
	uint64_t version;

	*snapshot = NULL;
	*cause = NULL;
	reader.snapshot = calloc(1, sizeof(*reader.snapshot));
	if (!reader.snapshot)
		return -ENOMEM;
	if (memcmp(data, KHPROF_FILE_MAGIC, magic) != 0)
		fail(&reader, "it is not a khprof snapshot");
	version = get_number(&reader);
	if (version != VERSION)
		fail(&reader, version ? "it was saved by a newer version of khprof" : damaged);
	get_tables(&reader);
	check_sum(&reader, start);
	if (!reader.fault && !is_coherent(reader.snapshot))
		fail(&reader, damaged);
	if (!reader.fault || reader.snapshot->out_of_memory)
		return khprof_snapshot_complete(reader.snapshot, snapshot);
	khprof_snapshot_free(reader.snapshot);
	*cause = reader.fault;
	return -EBADMSG;
}

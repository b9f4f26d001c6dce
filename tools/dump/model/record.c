// SPDX-License-Identifier: MIT
#include "model/record.h"

#include <json-c/json.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "lib/snapshot/processes.h"
#include "model/fields.h"
#include "base/unicode.h"

#define RECENT_BLOCKS 32

const char *const mode_names[] = {
	[KHPROF_MODE_USERSPACE] = "userspace",
	[KHPROF_MODE_MODULE] = "module",
	NULL,
};

const char *const source_names[] = {
	[KHPROF_SOURCE_PROCFS] = "procfs",
	[KHPROF_SOURCE_PERF] = "perf",
	[KHPROF_SOURCE_TRACEPOINTS] = "tracepoints",
	NULL,
};

const char *const detail_names[] = {
	[KHPROF_DETAIL_BASIC] = "basic",
	[KHPROF_DETAIL_IO] = "io",
	NULL,
};

const char *const status_names[] = {
	[STATUS_RUNNING] = "running",
	[STATUS_COMPLETED] = "completed",
	[STATUS_FAILED] = "failed",
	NULL,
};

const char *const state_names[] = {
	[KHPROF_STATE_CREATED] = "created",
	[KHPROF_STATE_ACQUIRING] = "acquiring",
	[KHPROF_STATE_SCANNING] = "scanning",
	[KHPROF_STATE_RESOLVING] = "resolving",
	[KHPROF_STATE_VERIFYING] = "verifying",
	[KHPROF_STATE_REPORTING] = "reporting",
	[KHPROF_STATE_COMPLETED] = "completed",
	[KHPROF_STATE_FAILED] = "failed",
	NULL,
};

const char *const kind_names[] = {
	[KHPROF_KIND_COUNTER] = "counter",
	[KHPROF_KIND_GAUGE] = "gauge",
	[KHPROF_KIND_DISTRIBUTION] = "distribution",
	NULL,
};

const char *const unit_names[] = {
	[KHPROF_UNIT_COUNT] = "count",
	[KHPROF_UNIT_BYTES] = "bytes",
	[KHPROF_UNIT_NANOSECONDS] = "nanoseconds",
	[KHPROF_UNIT_MILLISECONDS] = "milliseconds",
	NULL,
};

const char *const cause_names[] = {
	[KHPROF_CAUSE_UNKNOWN] = "unknown",
	[KHPROF_CAUSE_TASK] = "task",
	[KHPROF_CAUSE_TIMER] = "timer",
	[KHPROF_CAUSE_STORAGE] = "storage",
	[KHPROF_CAUSE_INTERRUPT] = "interrupt",
	[KHPROF_CAUSE_KERNEL] = "kernel",
	[KHPROF_CAUSE_OTHER_TASK] = "other-task",
	[KHPROF_CAUSE_CPU] = "cpu",
	[KHPROF_CAUSE_RUNQUEUE] = "runqueue",
	[KHPROF_CAUSE_THROTTLED] = "throttled",
	[KHPROF_CAUSE_NETWORK] = "network",
	[KHPROF_CAUSE_MEMORY] = "memory",
	NULL,
};

const char *const origin_names[] = {
	[KHPROF_ORIGIN_ROOT] = "root",
	[KHPROF_ORIGIN_DECODED] = "decoded",
	[KHPROF_ORIGIN_DERIVED] = "derived",
	[KHPROF_ORIGIN_RETRIED] = "retried",
	NULL,
};

const char *const availability_names[] = {
	[KHPROF_AVAILABLE] = "available",
	[KHPROF_DISABLED] = "disabled",
	[KHPROF_PERMISSION_DENIED] = "permission-denied",
	[KHPROF_UNAVAILABLE] = "unavailable",
	[KHPROF_UNSUPPORTED] = "unsupported",
	NULL,
};

const char *macro_stage_of(const char *stage)
{
	static const struct {
		const char *stage, *macro_stage;
	} predefined[] = {
#define KHPROF_PREDEFINED_STAGE(number, symbol, name, macro_stage) { name, macro_stage },
#include "khprof_predefined.h"
	};

	for (size_t i = 0; i < ARRAY_SIZE(predefined); i++) {
		if (!strcmp(predefined[i].stage, stage))
			return predefined[i].macro_stage;
	}
	return NULL;
}

int name_index(const char *const *names, const char *name)
{
	for (int i = 0; names[i]; i++) {
		if (!strcmp(names[i], name))
			return i;
	}
	return -1;
}

/* One allocation of record_alloc(). */
struct block {
	struct block *next;
	bool plain_text; /* it holds a string that needed no repair */
	uint64_t data[];
};

struct record *record_new(void)
{
	struct record *record = allocated(calloc(1, sizeof(*record)));

	fields_blank(profiles_fields, (char *)&record->profiles);
	return record;
}

void record_free(struct record *record)
{
	struct block *next;

	if (!record)
		return;
	for (struct block *block = record->blocks; block; block = next) {
		next = block->next;
		free(block);
	}
	json_object_put(record->keyhog);
	free(record);
}

void record_absorb(struct record *record, struct record *other)
{
	struct block **end = &other->blocks;

	while (*end)
		end = &(*end)->next;
	*end = record->blocks;
	record->blocks = other->blocks;
	other->blocks = NULL;
	record_free(other);
}

void *record_alloc(struct record *record, size_t count, size_t size)
{
	struct block *block = NULL;
	size_t bytes;

	if (!__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX)
		block = calloc(1, sizeof(*block) + bytes);
	block = allocated(block);
	block->next = record->blocks;
	record->blocks = block;
	return block->data;
}

/* Returns the length of the repaired string, and stores it unless @out is NULL. */
static size_t repair(const char *bytes, bool distinct, char *out)
{
	size_t length = 0;

	while (*bytes) {
		char stand_in[sizeof(UTF8_REPLACEMENT "ff")] = UTF8_REPLACEMENT;
		const char *piece = bytes;
		uint32_t code;
		size_t size = utf8_decode(bytes, &code);

		/* A real U+FFFD is spelled out too, or it could pass for a repaired byte. */
		if (!size || (distinct && code == UNICODE_REPLACEMENT)) {
			if (distinct)
				snprintf(stand_in, sizeof(stand_in), UTF8_REPLACEMENT "%02x",
					 (unsigned char)*bytes);
			piece = stand_in;
			size = strlen(stand_in);
			bytes++;
		} else {
			bytes += size;
		}
		if (out)
			memcpy(out + length, piece, size);
		length += size;
	}
	return length;
}

/* Finds a copy to share, because a timeline repeats a few names a million times. */
static const char *recent_copy(const struct record *record, const char *bytes)
{
	const struct block *block = record->blocks;

	for (int i = 0; block && i < RECENT_BLOCKS; i++, block = block->next) {
		if (block->plain_text && !strcmp((const char *)block->data, bytes))
			return (const char *)block->data;
	}
	return NULL;
}

static const char *repaired_copy(struct record *record, const char *bytes, bool distinct)
{
	const char *recent = recent_copy(record, bytes);
	char *copy;

	if (recent)
		return recent;
	copy = record_alloc(record, repair(bytes, distinct, NULL) + 1, 1);
	repair(bytes, distinct, copy);
	record->blocks->plain_text = !strstr(copy, UTF8_REPLACEMENT);
	return copy;
}

const char *record_text(struct record *record, const char *bytes)
{
	return repaired_copy(record, bytes, false);
}

const char *record_name(struct record *record, const char *bytes)
{
	return repaired_copy(record, bytes, true);
}

const char *record_printf(struct record *record, const char *format, ...)
{
	const char *kept;
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		out_of_memory();
	kept = record_text(record, text);
	free(text);
	return kept;
}

const char *record_identity(const struct record *record, const char *key)
{
	for_each_row(identity, record->identity) {
		if (!strcmp(identity->key, key))
			return identity->value;
	}
	return NULL;
}

const struct khprof_process_row *record_process(const struct record *record, uint64_t number)
{
	const struct khprof_process_row key = { .number = number };

	if (!record->processes.count)
		return NULL;
	return bsearch(&key, record->processes.row, record->processes.count, sizeof(key),
		       khprof_by_process_number);
}

void record_drop_gap(struct record *record, const char *what)
{
	keep_rows_where(gap, record->gaps, strcmp(gap->what, what) != 0);
}

void record_set_gap(struct record *record, const char *what, uint64_t count, const char *format,
		    ...)
{
	struct khprof_gap_row *gaps = record_alloc(record, record->gaps.count + 1, sizeof(*gaps)),
			      *next = gaps;
	va_list args;
	char *reason;

	va_start(args, format);
	if (vasprintf(&reason, format, args) < 0)
		out_of_memory();
	va_end(args);
	for_each_row(gap, record->gaps) {
		if (strcmp(gap->what, what) != 0)
			*next++ = *gap;
	}
	*next++ = (struct khprof_gap_row){ what, record_text(record, reason), count };
	record->gaps.row = gaps;
	record->gaps.count = next - gaps;
	free(reason);
}

bool gap_is_heading(const struct khprof_gap_row *gap)
{
	static const char *const headings[] = {
		GAP_OTHER_RUNS,	       GAP_UNREAD_FILES,  GAP_INTERVALS,
		GAP_MISSING_INTERVALS, GAP_CUT_LINE,	  GAP_EXPERIMENT,
		GAP_STAGE_OVERFLOW,    GAP_PATH_OVERFLOW, NULL,
	};

	return name_index(headings, gap->what) >= 0;
}

bool is_from(const struct record *record, enum khprof_stock_source source)
{
	return record->source && !strcmp(record->source, source_names[source]);
}

bool knows_wakers(const struct record *record)
{
	return record->mode == KHPROF_MODE_MODULE || is_from(record, KHPROF_SOURCE_TRACEPOINTS);
}

uint64_t record_end_ns(const struct record *record)
{
	return figure_add(record->interval_start_ns, or_zero(record->wall_ns));
}

enum khprof_state record_last_state(const struct record *record)
{
	enum khprof_state own = KHPROF_STATE_CREATED, any = KHPROF_STATE_CREATED;

	for_each_row(row, record->states) {
		if (row->state >= KHPROF_STATE_COMPLETED)
			continue;
		any = row->state;
		if (row->pid == record->pid)
			own = row->state;
	}
	/* A shell or launcher stays in the first state while its children do the work. */
	return own == KHPROF_STATE_CREATED ? any : own;
}

/* Compares two rows that begin with their keys. */
static int by_key(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void sort_rows(void *rows, size_t count, size_t size)
{
	if (count)
		qsort(rows, count, size, by_key);
}

#define sort_map(list) sort_rows((list).row, (list).count, sizeof(*(list).row))

void record_sort_maps(struct record *record)
{
	sort_map(record->identity);
	sort_map(record->metrics);
	for_each_row(job, record->jobs)
		sort_map(job->counters);
	for_each_row(collector, record->collectors)
		sort_map(collector->readings);
	for_each_row(row, record->labelled_stages)
		sort_map(row->labels);
	for_each_row(row, record->profiles.cpu.samples)
		sort_map(row->site.labels);
	for_each_row(row, record->profiles.offcpu.samples)
		sort_map(row->site.labels);
	for_each_row(row, record->profiles.locks.waits)
		sort_map(row->site.labels);
	for_each_row(row, record->profiles.heap.samples)
		sort_map(row->site.labels);
	for_each_row(row, record->profiles.heap.spans)
		sort_map(row->labels);
}

uint64_t figure_add(uint64_t a, uint64_t b)
{
	const uint64_t largest = KHPROF_UNKNOWN - 1;

	if (!known(a) || !known(b))
		return KHPROF_UNKNOWN;
	return a > largest - b ? largest : a + b;
}

uint64_t kernel_time(const struct khprof_kernel *kernel)
{
	return khprof_kernel_time(kernel);
}

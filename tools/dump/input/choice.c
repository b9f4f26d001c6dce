// SPDX-License-Identifier: MIT
/* Chooses one run among the records of a file or a directory, and adds up its intervals. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "base/errors.h"
#include "findings/findings.h"
#include "input/input.h"
#include "input/paths.h"
#include "base/memory.h"
#include "model/quantity.h"

#define RUNS_NAMED 8

/* A record of a run, or of an interval of it. */
struct piece {
	const char *path;
	struct record *record; /* NULL if it was freed to save memory, and must be read again */
	const char *id;
	const char *started_at;
	const char *program;
	uint64_t start_ns;
	uint64_t end_ns;
	bool ended;
	bool failed;
	bool cut; /* its file's last line is cut short */
};

/* The pieces of one run, beginning with the one that ends last. */
struct run {
	struct piece *row;
	size_t count;
};

/* Everything that was found in the input. */
struct stock {
	const char *name; /* for messages */
	bool is_directory;
	struct record *memory;
	LIST(struct piece) pieces;
	LIST(struct run) runs; /* in order of start */
	size_t unread_files;
	struct json_object **prediction; /* see input_records() */
};

static struct piece *add_piece(struct stock *stock, const char *path, struct record *record,
			       bool cut)
{
	const struct piece piece = {
		.path = path,
		.record = record,
		.id = record_text(stock->memory, record->id),
		.started_at = record_text(stock->memory, record->started_at),
		.program = record_text(stock->memory, record_identity(record, "program") ?: "?"),
		.start_ns = record->interval_start_ns,
		.end_ns = record_end_ns(record),
		.ended = record->status != STATUS_RUNNING,
		.failed = record->status == STATUS_FAILED || or_zero(record->exit.code),
		.cut = cut,
	};

	APPEND(stock->pieces, piece);
	return &stock->pieces.row[stock->pieces.count - 1];
}

static bool add_file(struct stock *stock, const char *path)
{
	struct records records;
	bool cut;

	if (!input_records(path, &records, &cut, stock->is_directory ? NULL : stock->prediction))
		return false;
	for_each_row(record, records) {
		struct piece *piece = add_piece(stock, path, *record, cut);

		/* A directory can hold more than memory does. */
		if (stock->is_directory && records.count == 1) {
			record_free(piece->record);
			piece->record = NULL;
		}
	}
	free(records.row);
	return stock->pieces.count;
}

static bool add_directory(struct stock *stock, const char *path)
{
	struct sources sources;

	stock->is_directory = true;
	if (!sources_list(&sources, path, stock->memory))
		return false;
	for_each_row(file, sources.paths)
		stock->unread_files += !add_file(stock, *file);
	return stock->pieces.count;
}

static int by_run(const struct piece *a, const struct piece *b)
{
	return strcmp(a->started_at, b->started_at) ?: strcmp(a->id, b->id);
}

static int by_run_and_end(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return by_run(a, b)					 ?:
		       compare_figures(b->end_ns, a->end_ns)	 ?:
		       b->ended - a->ended			 ?:
		       compare_figures(a->start_ns, b->start_ns) ?:
								   strcmp(a->path, b->path);
}

static void find_runs(struct stock *stock)
{
	sort_list(stock->pieces, by_run_and_end);
	stock->runs.row = record_alloc(stock->memory, stock->pieces.count, sizeof(struct run));
	for_each_mutable(piece, stock->pieces) {
		if (piece == stock->pieces.row || by_run(piece - 1, piece))
			stock->runs.row[stock->runs.count++].row = piece;
		stock->runs.row[stock->runs.count - 1].count++;
	}
}

/* Lists the runs other than @but for a message, the latest first. */
static const char *name_runs(const struct stock *stock, const struct run *but)
{
	const size_t count = stock->runs.count - !!but;
	char *text = record_alloc(stock->memory, RUNS_NAMED + 1, 128), *end = text;
	size_t named = 0;

	for (const struct run *run = stock->runs.row + stock->runs.count;
	     named < count && named < RUNS_NAMED;) {
		if (--run != but)
			end += sprintf(end, "%s%.40s (%.40s%s)", named++ ? ", " : "", run->row->id,
				       run->row->program, run->row->failed ? ", failed" : "");
	}
	if (named < count)
		sprintf(end, " and %s earlier", as_exact(count - named).text);
	return text;
}

static struct record *take_record(struct piece *piece)
{
	struct record *record = piece->record;
	struct records again;

	piece->record = NULL;
	if (record || !input_records(piece->path, &again, &(bool){ false }, NULL))
		return record;
	record = *again.row;
	if (again.count > 1 || strcmp(record->id, piece->id) != 0 ||
	    record->interval_start_ns != piece->start_ns ||
	    record_end_ns(record) != piece->end_ns) {
		complain("cannot read %s: it changed while it was being read", piece->path);
		record = NULL;
	}
	if (record)
		free(again.row);
	else
		records_free(&again);
	return record;
}

/*
 * Makes one record of the pieces that do not overlap, going back from the run's end. Pieces overlap
 * where a watch was started again, in a directory that has both the run and its intervals, and
 * where a file was copied.
 */
static struct record *assemble(const struct stock *stock, const struct run *run)
{
	struct record **room = record_alloc(stock->memory, run->count, sizeof(struct record *));
	struct records parts = { room + run->count };
	const struct piece *later = NULL;
	struct record *record;
	bool cut = false;

	for_each_mutable(piece, *run) {
		cut |= piece->cut;
		if (later &&
		    (piece->end_ns > later->start_ns || piece->start_ns == later->start_ns))
			continue;
		*--parts.row = take_record(piece);
		parts.count++;
		later = piece;
		if (*parts.row)
			continue;
		for_each_row(taken, parts)
			record_free(*taken);
		return NULL;
	}
	record = parts.count > 1 ? record_sum(&parts) : *parts.row;
	if (parts.count > 1)
		record_diagnose(record);
	if (cut)
		record_set_gap(record, GAP_CUT_LINE, KHPROF_UNKNOWN,
			       "The last line of the input is cut short, and is left out.");
	return record;
}

static bool holds_repeats(const struct stock *stock)
{
	for_each_row(run, stock->runs) {
		if (!run->row->ended || run->row->start_ns ||
		    strcmp(run->row->program, stock->pieces.row->program) != 0)
			return false;
	}
	return stock->is_directory;
}

static int by_wall_time(const void *left, const void *right)
{
	const struct piece *a = ((const struct run *)left)->row,
			   *b = ((const struct run *)right)->row;

	return compare_figures(a->end_ns, b->end_ns) ?: by_run(a, b);
}

/* With an even number of runs, this takes the faster of the two in the middle. */
static struct record *median_run(struct stock *stock)
{
	const size_t count = stock->runs.count;
	const struct run *runs = stock->runs.row, *median = &runs[(count - 1) / 2];
	struct record *record;
	char failures[128] = "";
	size_t failed = 0;

	sort_list(stock->runs, by_wall_time);
	for_each_row(run, stock->runs)
		failed += run->row->failed;
	if (failed)
		snprintf(failures, sizeof(failures),
			 " %s of them failed or had an exit code other than 0.",
			 as_exact(failed).text);
	record = assemble(stock, median);
	if (record)
		record_set_gap(
			record, GAP_OTHER_RUNS, count - 1,
			"This is %s, the median by wall time of %s repeats, which took from %s to %s.%s",
			source_name(median->row->path, stock->memory), as_exact(count).text,
			as_duration(runs[0].row->end_ns).text,
			as_duration(runs[count - 1].row->end_ns).text, failures);
	return record;
}

static struct record *latest_run(const struct stock *stock)
{
	const struct run *latest = &stock->runs.row[stock->runs.count - 1];
	struct record *record = assemble(stock, latest);

	if (record)
		record_set_gap(
			record, GAP_OTHER_RUNS, stock->runs.count - 1,
			"This is the latest of %s runs in the %s. --run ID shows another: %s.",
			as_exact(stock->runs.count).text,
			stock->is_directory ? "directory" : "file", name_runs(stock, latest));
	return record;
}

static struct record *run_with_id(const struct stock *stock, uint64_t id)
{
	char wanted[RUN_ID_DIGITS + 8];

	snprintf(wanted, sizeof(wanted), "%0*" PRIx64, RUN_ID_DIGITS, id);
	for_each_row(run, stock->runs) {
		if (!strcmp(run->row->id, wanted))
			return assemble(stock, run);
	}
	complain("no run %s in %s, which has %s", wanted, stock->name, name_runs(stock, NULL));
	return NULL;
}

static struct record *choose(struct stock *stock, uint64_t id, bool among_several)
{
	find_runs(stock);
	if (id)
		return run_with_id(stock, id);
	if (stock->runs.count == 1)
		return assemble(stock, stock->runs.row);
	if (among_several)
		return holds_repeats(stock) ? median_run(stock) : latest_run(stock);
	complain(
		"cannot read %s: it holds %zu runs; save one with 'show --run ID --format json': %s",
		stock->name, stock->runs.count, name_runs(stock, NULL));
	return NULL;
}

/* Only a caller that can take a prediction can also take one run of several. */
static struct record *read_input(const char *path, uint64_t id, struct json_object **prediction)
{
	const bool among_several = prediction;
	const bool former = require_memory(true), is_stdin = !strcmp(path, "-");
	struct stock stock = { .name = is_stdin ? "standard input" : path,
			       .memory = record_new(),
			       .prediction = prediction };
	struct record *record = NULL;
	struct stat status;

	if (among_several && !is_stdin && !stat(path, &status) && S_ISDIR(status.st_mode) ?
		    add_directory(&stock, path) :
		    add_file(&stock, path))
		record = choose(&stock, id, among_several);
	if (record && stock.unread_files)
		record_set_gap(record, GAP_UNREAD_FILES, stock.unread_files,
			       "%s of the directory's files could not be read, and %s left out.",
			       as_exact(stock.unread_files).text,
			       stock.unread_files > 1 ? "are" : "is");
	for_each_row(piece, stock.pieces)
		record_free(piece->record);
	free(stock.pieces.row);
	record_free(stock.memory);
	require_memory(former);
	return record;
}

struct record *input_from_file(const char *path)
{
	struct record *record = read_input(path, 0, NULL);

	if (!record)
		return NULL;
	for_each_row(gap, record->gaps) {
		if (!strcmp(gap->what, GAP_MISSING_INTERVALS) || !strcmp(gap->what, GAP_CUT_LINE))
			complain("%s: %s", path, gap->reason);
	}
	return record;
}

struct record *input_choice(const char *path, uint64_t id, struct json_object **prediction)
{
	return read_input(path, id, prediction);
}

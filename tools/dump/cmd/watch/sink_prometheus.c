// SPDX-License-Identifier: MIT
/*
 * The sink of watch --format prometheus, which keeps a file for node_exporter. The file has each
 * program's totals, and the gauges of the live runs and of each program's latest ended run.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "cmd/cli.h"
#include "formats/output.h"
#include "formats/prometheus/prometheus.h"
#include "cmd/watch/prometheus_totals.h"
#include "cmd/watch/sink.h"
#include "input/from_snapshot.h"

/*
 * The most ended runs shown. Programs name themselves, so without a limit the file could grow for
 * ever.
 */
#define MAX_ENDED 256

struct shown {
	struct record *record;
	uint64_t id;
	uint64_t end_ns; /* since the epoch; 0 while live */
};

struct exporter {
	struct sink sink;
	LIST(struct shown) runs;
	struct totals *totals;
};

static const char *program_of(const struct record *record)
{
	const char *program = record_identity(record, "program");

	return program ? program : "";
}

static void drop(struct exporter *exporter, size_t i)
{
	struct shown *row = exporter->runs.row;

	record_free(row[i].record);
	memmove(&row[i], &row[i + 1], (--exporter->runs.count - i) * sizeof(*row));
}

/*
 * Drops the run that ended first if more than @limit have ended: of @program, or with NULL of any.
 */
static void limit_ended(struct exporter *exporter, const char *program, size_t limit)
{
	const struct shown *oldest = NULL;
	size_t count = 0;

	for_each_row(run, exporter->runs) {
		if (!run->end_ns || (program && strcmp(program_of(run->record), program)))
			continue;
		count++;
		if (!oldest || run->end_ns < oldest->end_ns)
			oldest = run;
	}
	if (oldest && count > limit)
		drop(exporter, oldest - exporter->runs.row);
}

static int take(struct sink *sink, struct khprof_snapshot *snapshot)
{
	struct exporter *exporter = (struct exporter *)sink;
	struct shown run = { record_from_snapshot(snapshot), snapshot_id(snapshot) };
	size_t i = 0;

	if (snapshot_ended(snapshot))
		run.end_ns = snapshot->summary.row->realtime_ns + run.record->wall_ns;
	khprof_snapshot_free(snapshot);
	totals_add_run(exporter->totals, run.id, run.record);

	while (i < exporter->runs.count && exporter->runs.row[i].id != run.id)
		i++;
	if (i < exporter->runs.count) {
		record_free(exporter->runs.row[i].record);
		exporter->runs.row[i] = run;
	} else {
		APPEND(exporter->runs, run);
	}
	if (run.end_ns) {
		limit_ended(exporter, program_of(run.record), 1);
		limit_ended(exporter, NULL, MAX_ENDED);
	}
	return 0;
}

static int tick(struct sink *sink, const struct live_runs *live)
{
	struct exporter *exporter = (struct exporter *)sink;
	const struct record **records =
		allocated(calloc(exporter->runs.count + 1, sizeof(struct record *)));
	struct text text;

	/* A run whose end was lost must not stay live. */
	for (size_t i = exporter->runs.count; i--;) {
		if (!exporter->runs.row[i].end_ns &&
		    !live_runs_have(live, exporter->runs.row[i].id))
			drop(exporter, i);
	}
	for (size_t i = 0; i < exporter->runs.count; i++)
		records[i] = exporter->runs.row[i].record;
	text_open(&text);
	prometheus_write_gauges(text.out, records, exporter->runs.count);
	free(records);
	totals_update(exporter->totals, live);
	totals_write(exporter->totals, text.out);
	return text_deliver(&text, sink->destination);
}

static void close_exporter(struct sink *sink)
{
	struct exporter *exporter = (struct exporter *)sink;

	for_each_row(run, exporter->runs)
		record_free(run->record);
	free(exporter->runs.row);
	totals_free(exporter->totals);
	free(exporter);
}

/*
 * Loads the totals from an earlier file. If it cannot be read, watch must not go on: replacing the
 * file would make the totals drop.
 */
static bool resume(struct totals *totals, const char *path)
{
	struct stat status;
	size_t damaged;
	FILE *in;
	bool ok;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return true;
	in = fopen(path, "re");
	damaged = in ? totals_resume(totals, in) : 0;
	ok = in && feof(in);
	if (!ok)
		complain("cannot read the totals in %s: %s", path, strerror(errno));
	else if (damaged)
		complain("%s has %zu damaged lines, whose totals begin again", path, damaged);
	if (in)
		fclose(in);
	return ok;
}

struct sink *sink_prometheus(const char *path)
{
	struct exporter *exporter;

	if (!output_check(path))
		return NULL;
	/* node_exporter runs as a user of its own. */
	umask(S_IWGRP | S_IWOTH);
	exporter = allocated(calloc(1, sizeof(*exporter)));
	exporter->sink = (struct sink){
		.destination = path,
		.retries = true,
		.wants_past = true,
		.take = take,
		.tick = tick,
		.close = close_exporter,
	};
	exporter->totals = totals_new();
	if (resume(exporter->totals, path))
		return &exporter->sink;
	close_exporter(&exporter->sink);
	return NULL;
}

/* SPDX-License-Identifier: MIT */
/*
 * A sink is where watch's snapshots go: standard output, a directory or a file for Prometheus. Once
 * made, a sink is used only by the thread of the spool (spool.h).
 */
#ifndef DUMP_CMD_WATCH_SINK_H
#define DUMP_CMD_WATCH_SINK_H

#include <stdio.h>

#include "model/record.h"
#include "lib/snapshot/snapshot.h"

/* Counts of the runs that watch could not read. */
struct losses {
	uint64_t forgotten; /* before they were read */
	uint64_t refused; /* at their start */
	uint64_t unreadable;
};

/* The runs that are live or have only just ended. A sink may drop what it holds for any other. */
struct live_runs {
	struct losses losses; /* since watch began */
	size_t count;
	uint64_t id[];
};

bool live_runs_have(const struct live_runs *live, uint64_t id);

/* The functions return 0 or a negative errno. */
struct sink {
	const char *destination; /* for messages */
	/*
	 * Whether a snapshot or tick that failed is offered again later. If not, a failure ends
	 * watch.
	 */
	bool retries;
	/* Whether the sink also wants the runs that ended before watch began. */
	bool wants_past;

	/* A run's snapshots come in order. The sink owns one once it has returned 0. */
	int (*take)(struct sink *sink, struct khprof_snapshot *snapshot);
	/* Is called at the end of each interval. */
	int (*tick)(struct sink *sink, const struct live_runs *live);
	/* May be NULL. Called when nothing more is waiting, and after a failure. */
	void (*tidy)(struct sink *sink);
	void (*close)(struct sink *sink);
};

/* Each of these makes a sink, or complains and returns NULL. */

/* A line of JSON on standard output for each interval of each run. */
struct sink *sink_lines(void);
/* A file for each ended run and, with @intervals, for each snapshot. @max_age_ns may be 0. */
struct sink *sink_directory(const char *path, bool intervals, size_t keep, uint64_t max_age_ns);
/* One file of Prometheus metrics, replaced at each tick. */
struct sink *sink_prometheus(const char *path);
/* Keeps nothing, for a watch that only pushes profiles. */
struct sink *sink_nothing(void);

/* What the sinks share. */

static inline uint64_t snapshot_id(const struct khprof_snapshot *snapshot)
{
	return snapshot->run.row->id;
}

static inline bool snapshot_ended(const struct khprof_snapshot *snapshot)
{
	return snapshot->summary.row->ended;
}

/* Output is made in memory, and then delivered all at once. */
struct text {
	FILE *out;
	char *data;
	size_t size;
	bool memory_was_required;
};

void text_open(struct text *text);
/* Closes the stream, and leaves @text->data for the caller to free. */
void text_close(struct text *text);
/*
 * Closes @text and replaces @path by it, or with a NULL @path writes it to standard output. Frees
 * the data. Returns 0 or a negative errno, and does not complain.
 */
int text_deliver(struct text *text, const char *path);
/*
 * Formats the record of @snapshot, or of @interval if not NULL, and delivers it like
 * text_deliver().
 */
int snapshot_write(const char *path, void (*format)(FILE *out, const struct record *record),
		   const struct khprof_snapshot *snapshot, const struct khprof_snapshot *interval);

/* A live run's baseline is the snapshot at which its last interval ended. */
struct baselines {
	struct khprof_snapshot **row;
	size_t count;
};

/* NULL if the run has had no interval yet. */
const struct khprof_snapshot *baseline_of(const struct baselines *baselines, uint64_t id);
/*
 * Returns what happened since the run's baseline, for the caller to free. NULL means that the
 * interval is all of @snapshot.
 */
struct khprof_snapshot *baseline_subtract(const struct baselines *baselines,
					  struct khprof_snapshot *snapshot);
/* Makes @snapshot its run's baseline, and takes ownership of it. An ended run is left with none. */
void baseline_set(struct baselines *baselines, struct khprof_snapshot *snapshot);
/* Frees the baselines of the runs that are not in @live, or with NULL all of them. */
void baselines_trim(struct baselines *baselines, const struct live_runs *live);

#endif /* DUMP_CMD_WATCH_SINK_H */

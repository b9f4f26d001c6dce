/* SPDX-License-Identifier: MIT */
/* Where watch's snapshots go. Once made, a sink is used by the spool's thread alone. */
#ifndef DUMP_CMD_WATCH_SINK_H
#define DUMP_CMD_WATCH_SINK_H

#include <stdio.h>

#include "model/record.h"
#include "lib/snapshot/snapshot.h"

/* Runs that watch never had. */
struct losses {
	uint64_t forgotten; /* by the module, before they were read */
	uint64_t refused; /* by the module, at their start */
	uint64_t unreadable;
};

/* The runs that watch knows of. A sink may drop what it holds for any other. */
struct roster {
	struct losses losses; /* since watch began */
	size_t count;
	uint64_t id[];
};

bool roster_has(const struct roster *roster, uint64_t id);

/* Results are 0 or a negative errno. */
struct sink {
	const char *destination; /* for messages */
	/* A failure is not the end: the same snapshot comes again later. */
	bool retries;
	/* It also wants the runs that ended before watch began. */
	bool wants_past;

	/* A run's snapshots come in order. The sink owns one once it has returned 0. */
	int (*take)(struct sink *sink, struct khprof_snapshot *snapshot);
	/* Ends each interval. */
	int (*tick)(struct sink *sink, const struct roster *roster);
	/* May be NULL. Called when nothing more is waiting, and after a failure. */
	void (*tidy)(struct sink *sink);
	void (*close)(struct sink *sink);
};

/* Each complains and returns NULL on failure. */

/* A line of JSON on standard output for each interval of each run. */
struct sink *sink_lines(void);
/* A file for each ended run and, with @intervals, for each snapshot. @max_age_ns may be 0. */
struct sink *sink_directory(const char *path, bool intervals, size_t keep, uint64_t max_age_ns);
/* One file of Prometheus metrics, replaced at each tick. */
struct sink *sink_prometheus(const char *path);
/* Keeps nothing. */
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
/* Leaves the data for the caller to free. */
void text_close(struct text *text);
/* Replaces @path, or with NULL, writes to standard output. Reports no failure, and frees @text. */
int text_deliver(struct text *text, const char *path);
/* Both, for the record of @snapshot, or of its last @interval if that is not NULL. */
int snapshot_write(const char *path, void (*format)(FILE *out, const struct record *record),
		   const struct khprof_snapshot *snapshot, const struct khprof_snapshot *interval);

/* The snapshot at which each live run's last interval ended. */
struct baselines {
	struct khprof_snapshot **row;
	size_t count;
};

/* NULL if the run has had no interval yet. */
const struct khprof_snapshot *baseline_of(const struct baselines *baselines, uint64_t id);
/* What happened since the baseline, for the caller to free; NULL if that is all of @snapshot. */
struct khprof_snapshot *baseline_subtract(const struct baselines *baselines,
					  struct khprof_snapshot *snapshot);
/* Takes @snapshot over. That of an ended run leaves it no baseline. */
void baseline_set(struct baselines *baselines, struct khprof_snapshot *snapshot);
/* Frees those that are not on @roster; with NULL, all. */
void baselines_trim(struct baselines *baselines, const struct roster *roster);

#endif /* DUMP_CMD_WATCH_SINK_H */

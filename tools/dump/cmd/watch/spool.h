/* SPDX-License-Identifier: MIT */
/*
 * The spool is a queue of snapshots and ticks (ends of intervals) for watch's sink, with a thread
 * that empties it. A slow disk or reader then neither costs events nor keeps a run's memory pinned.
 */
#ifndef DUMP_CMD_WATCH_SPOOL_H
#define DUMP_CMD_WATCH_SPOOL_H

#include "cmd/watch/sink.h"

struct spool;

/* Takes ownership of @sink. Complains and returns NULL on failure. */
struct spool *spool_start(struct sink *sink);

/* Whether so much is queued that further ended runs had better wait in the module. */
bool spool_is_full(struct spool *spool);

/* Each queues its second argument, and takes ownership of it. */
void spool_snapshot(struct spool *spool, struct khprof_snapshot *snapshot);
void spool_tick(struct spool *spool, struct live_runs *live);

/* Whether an earlier tick, or a live run's snapshot, has yet to be written. */
bool spool_owes_tick(struct spool *spool);
bool spool_owes_run(struct spool *spool, uint64_t id);

/* Readable once the sink has failed for good. */
int spool_fd(const struct spool *spool);

/*
 * Writes what is queued, up to the first failure. Once @stop_fd is readable, a sink that is stuck
 * is not waited for. Returns false if it has complained of something unwritten. A reader of
 * standard output that is merely stuck at the stop is no error.
 */
bool spool_finish(struct spool *spool, int stop_fd);

#endif /* DUMP_CMD_WATCH_SPOOL_H */

/* SPDX-License-Identifier: MIT */
/*
 * A queue in front of a sink, with a thread that empties it. A slow disk or
 * reader then neither costs events nor keeps a run's memory pinned.
 */
#ifndef DUMP_CMD_WATCH_SPOOL_H
#define DUMP_CMD_WATCH_SPOOL_H

#include "cmd/watch/sink.h"

struct spool;

/* Takes @sink over. Complains and returns NULL on failure. */
struct spool *spool_start(struct sink *sink);

/* Whether so much is waiting that more had better stay in the module. */
bool spool_is_full(struct spool *spool);

/* Each takes its argument over. */
void spool_snapshot(struct spool *spool, struct khprof_snapshot *snapshot);
void spool_tick(struct spool *spool, struct roster *roster);

/* Whether an earlier tick, or a live run's snapshot, has yet to be written. */
bool spool_owes_tick(struct spool *spool);
bool spool_owes_run(struct spool *spool, uint64_t id);

/* Readable once the sink has failed for good. */
int spool_fd(const struct spool *spool);

/*
 * Writes what is waiting, up to the first failure. Once @stop_fd is readable, a
 * sink that is stuck is not waited for. Returns false if it has complained of
 * something unwritten; a reader that has left is no error.
 */
bool spool_finish(struct spool *spool, int stop_fd);

#endif /* DUMP_CMD_WATCH_SPOOL_H */

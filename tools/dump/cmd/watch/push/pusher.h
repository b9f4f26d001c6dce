/* SPDX-License-Identifier: MIT */
/*
 * The pusher profiles the runs that watch follows. It makes a pprof profile of each interval of
 * each run, and queues that in the outbox (outbox.h) for Pyroscope.
 */
#ifndef DUMP_CMD_WATCH_PUSH_PUSHER_H
#define DUMP_CMD_WATCH_PUSH_PUSHER_H

#include "input/netlink.h"
#include "cmd/watch/push/options.h"

struct pusher;

/* @options must outlast the pusher. Complains and returns NULL on failure. */
struct pusher *pusher_start(const struct push_options *options);

/*
 * Call it once for each run. What the run did before the pusher began is left out, since an earlier
 * watch may have pushed that. But an ended run that was @chosen with --run is pushed whole.
 */
void pusher_follow(struct pusher *pusher, const struct netlink_row *row, bool chosen);
/* Pushes the rest of the run, if it is followed, and lets go of it. */
void pusher_let_go(struct pusher *pusher, uint64_t id);

/* Readable when samples are waiting. */
int pusher_fd(const struct pusher *pusher);
/* Reads the waiting samples, and pushes what is due. Returns when to call it again, or NEVER. */
uint64_t pusher_work(struct pusher *pusher);

/* Pushes the rest of every run. Returns false if it has complained of a lost profile. */
bool pusher_finish(struct pusher *pusher);

#endif /* DUMP_CMD_WATCH_PUSH_PUSHER_H */

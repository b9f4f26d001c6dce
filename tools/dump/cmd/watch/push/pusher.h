/* SPDX-License-Identifier: MIT */
/* Profiles the runs that watch follows, and cuts each into intervals for the outbox. */
#ifndef DUMP_CMD_WATCH_PUSH_PUSHER_H
#define DUMP_CMD_WATCH_PUSH_PUSHER_H

#include "input/netlink.h"
#include "cmd/watch/push/options.h"

struct pusher;

/* @options must outlast it. Complains and returns NULL on failure. */
struct pusher *pusher_start(const struct push_options *options);

/*
 * Once for each run. What it did before the pusher began is left out, since an
 * earlier watch may have pushed that; but an ended run that is @chosen goes whole.
 */
void pusher_follow(struct pusher *pusher, const struct netlink_row *row, bool chosen);
/* Pushes the rest of the run, if it is followed, and lets go of it. */
void pusher_let_go(struct pusher *pusher, uint64_t id);

/* Readable when samples are waiting. */
int pusher_fd(const struct pusher *pusher);
/* Takes those in, and pushes what is due. Returns when it is next due, or NEVER. */
uint64_t pusher_work(struct pusher *pusher);

/* Pushes the rest of every run. Returns false if it has complained of a lost profile. */
bool pusher_finish(struct pusher *pusher);

#endif /* DUMP_CMD_WATCH_PUSH_PUSHER_H */

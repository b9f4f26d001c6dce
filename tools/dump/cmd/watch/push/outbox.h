/* SPDX-License-Identifier: MIT */
/*
 * The outbox is a bounded queue of profiles for Pyroscope, with a thread that sends them and
 * retries.
 */
#ifndef DUMP_CMD_WATCH_PUSH_OUTBOX_H
#define DUMP_CMD_WATCH_PUSH_OUTBOX_H

#include "cmd/watch/push/server.h"

struct outbox;

/* @options must outlast the outbox. Complains and returns NULL on failure. */
struct outbox *outbox_start(const struct push_options *options);
/* Takes ownership of the upload's name and profile, and never waits for the server. */
void outbox_add(struct outbox *outbox, struct upload upload);
/* Sends what is left, within a bounded time. Returns false if any profile was ever lost. */
bool outbox_finish(struct outbox *outbox);

#endif /* DUMP_CMD_WATCH_PUSH_OUTBOX_H */

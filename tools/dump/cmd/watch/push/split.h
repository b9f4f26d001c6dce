/* SPDX-License-Identifier: MIT */
/* Dividing a profile that is too large for the server into two that add up to it. */
#ifndef DUMP_CMD_WATCH_PUSH_SPLIT_H
#define DUMP_CMD_WATCH_PUSH_SPLIT_H

#include "cmd/watch/push/server.h"

/* As the server counts it, without compression. It is 0 for what is not gzipped. */
size_t upload_plain_size(const struct upload *upload);
/* Whether it has more bytes than @limit, or more samples than the server takes by default. */
bool upload_exceeds(const struct upload *upload, size_t limit);
/* Returns false if it cannot be divided further. @whole stays the caller's. */
bool upload_split(const struct upload *whole, struct upload halves[2]);

#endif /* DUMP_CMD_WATCH_PUSH_SPLIT_H */

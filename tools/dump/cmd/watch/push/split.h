/* SPDX-License-Identifier: MIT */
/* Divides a pprof profile that is too large for the server into two that add up to it. */
#ifndef DUMP_CMD_WATCH_PUSH_SPLIT_H
#define DUMP_CMD_WATCH_PUSH_SPLIT_H

#include "cmd/watch/push/server.h"

/*
 * The size without compression, which is what the server counts. It is 0 for what is not gzipped.
 */
size_t upload_plain_size(const struct upload *upload);
/*
 * Whether @upload unpacks to more than @limit bytes, or has more samples than the server's default.
 */
bool upload_exceeds(const struct upload *upload, size_t limit);
/* Returns false if it cannot be divided further. @whole stays the caller's. */
bool upload_split(const struct upload *whole, struct upload halves[2]);

#endif /* DUMP_CMD_WATCH_PUSH_SPLIT_H */

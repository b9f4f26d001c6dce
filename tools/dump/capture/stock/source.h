/* SPDX-License-Identifier: MIT */
/* Finds out which source of kernel figures this user may have, and what the next one would add. */
#ifndef DUMP_CAPTURE_STOCK_SOURCE_H
#define DUMP_CAPTURE_STOCK_SOURCE_H

#include "base/errors.h"
#include "lib/snapshot/snapshot.h"

struct tracepoints {
	uint64_t waking; /* the id of sched_waking */
	size_t woken_offset; /* of the sleeper's id, in that tracepoint's data */
	uint64_t loopback; /* the id of netif_rx, or 0 in a kernel without a network */
};

/* Reads the tracepoints from tracefs. On failure @cause says what is needed. */
bool tracepoints_find(struct tracepoints *tracepoints, struct cause *cause);

/* One line on what the source after @source would add. @obstacle says why it was not used. */
void source_describe_next(enum khprof_stock_source source, const char *obstacle,
			  struct cause *line);

#endif /* DUMP_CAPTURE_STOCK_SOURCE_H */

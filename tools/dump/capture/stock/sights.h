/* SPDX-License-Identifier: MIT */
/* Looks in procfs at a sleeping thread, to see what it waits for. */
#ifndef DUMP_CAPTURE_STOCK_SIGHTS_H
#define DUMP_CAPTURE_STOCK_SIGHTS_H

#include <sys/types.h>

#include "lib/snapshot/snapshot.h"

/* What a look found. All zeros is a sleep of which nothing is known. It has no padding. */
struct sight {
	const char *object; /* a name from the record's list, or NULL */
	uint32_t call; /* the system call's number plus 1, or 0 */
	uint16_t cause; /* enum khprof_cause, if the sleep itself tells it */
	uint8_t lock;
	uint8_t seen;
};

/*
 * Returns a sight that is not @seen if the thread is awake, or if procfs keeps it to itself. A wait
 * on a futex with a time limit, as for an interpreter's global lock, sets *@futex to its address.
 */
struct sight sight_take(pid_t pid, pid_t tid, uint64_t *futex);
/* Whether the process has a socket that accepts connections. */
bool process_listens(pid_t pid);

bool sight_is_of(const struct sight *sight, const char *object);

#endif /* DUMP_CAPTURE_STOCK_SIGHTS_H */

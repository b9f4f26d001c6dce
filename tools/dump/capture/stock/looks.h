/* SPDX-License-Identifier: MIT */
/* Looks at the family in procfs. With perf that only tells what sleeps are for; without, all. */
#ifndef DUMP_CAPTURE_STOCK_LOOKS_H
#define DUMP_CAPTURE_STOCK_LOOKS_H

#include "capture/stock/pasts.h"

struct looks {
	struct family *family;
	struct moments *moments;
	uint64_t rounds;
	size_t next_sleeper;
};

/* Gives a sight to threads that perf has seen go to sleep. */
void look_at_sleepers(struct looks *looks);
/* Brings the threads and their figures up to date, and makes a moment of what they are doing. */
void look_at_family(struct looks *looks);
/*
 * Call when the command has exited and has not been reaped. What procfs still has is final now.
 * Returns whether the command has waited for any child.
 */
bool look_at_end(struct looks *looks, pid_t command, uint64_t end_ns);

#endif /* DUMP_CAPTURE_STOCK_LOOKS_H */

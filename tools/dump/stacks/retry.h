/* SPDX-License-Identifier: MIT */
/* Backing off from a search that is slow and keeps failing. */
#ifndef DUMP_STACKS_RETRY_H
#define DUMP_STACKS_RETRY_H

#include <stdbool.h>
#include <stdint.h>

#define LONGEST_PAUSE 256

/* Counts a call in @calls. True at each power of two, and then once in LONGEST_PAUSE calls. */
static inline bool is_time_to_retry(uint64_t *calls)
{
	const uint64_t count = ++*calls;

	return !(count & (count - 1)) || !(count % LONGEST_PAUSE);
}

#endif /* DUMP_STACKS_RETRY_H */

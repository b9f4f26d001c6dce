/* SPDX-License-Identifier: MIT */
/*
 * Decides how long the sampler may sleep between two polls. Waking up is most of what a CPU profile
 * costs the tool, but the stage log's rings must be drained before they fill.
 */
#ifndef DUMP_CAPTURE_PACE_H
#define DUMP_CAPTURE_PACE_H

#include <stdbool.h>
#include <stdint.h>

#define SHORTEST_POLL_NS UINT64_C(10000000)
#define LONGEST_POLL_NS UINT64_C(100000000)

/* A zeroed one has seen no poll yet. */
struct pace {
	uint64_t polled_ns;
	uint64_t saw_tasks_ns; /* the last poll that heard of a task or a mapping */
	uint64_t peak_rate; /* entries a second, in one ring of the stage log */
};

/*
 * Returns the time until the next poll. The present poll found @logged new entries in the fullest
 * ring, and @saw_tasks if perf told it of a task or a mapping.
 */
uint64_t pace_next(struct pace *pace, uint64_t now_ns, uint64_t logged, bool saw_tasks);

#endif /* DUMP_CAPTURE_PACE_H */

// SPDX-License-Identifier: MIT
#include "capture/pace.h"

#include <sys/param.h>

#include "base/errors.h"
#include "lib/observe/stage_log_reader.h"

uint64_t pace_next(struct pace *pace, uint64_t now_ns, uint64_t logged, bool saw_tasks)
{
	const uint64_t elapsed_ns = MAX(now_ns - MIN(pace->polled_ns, now_ns), SHORTEST_POLL_NS);
	uint64_t half_full_ns;

	pace->polled_ns = now_ns;
	/* The rate never falls, since a burst that came once will come again. */
	pace->peak_rate = MAX(pace->peak_rate, MIN(logged, UINT32_MAX) * SECOND_NS / elapsed_ns);
	if (saw_tasks)
		pace->saw_tasks_ns = now_ns;
	/*
	 * Mappings come in bursts, and during a burst it takes fewer wake-ups to poll often than to
	 * be woken for each mapping.
	 */
	if (now_ns - pace->saw_tasks_ns < LONGEST_POLL_NS)
		return SHORTEST_POLL_NS;
	half_full_ns = khprof_stage_log_room() / 2 * SECOND_NS / MAX(pace->peak_rate, 1);
	return MAX(SHORTEST_POLL_NS, MIN(half_full_ns, LONGEST_POLL_NS));
}

// SPDX-License-Identifier: MIT
#include "observe/kept_hold.h"

#include <unistd.h>

#include "backend/hold.h"

struct khprof_hold *khprof_hold_open(void)
{
	const int id = khprof_segment_get((uint64_t)getpid(), sizeof(struct khprof_hold));
	struct khprof_hold *hold;

	if (id < 0)
		return NULL;
	hold = shmat(id, NULL, 0);
	if ((intptr_t)hold == -1) {
		shmctl(id, IPC_RMID, NULL);
		return NULL;
	}
	khprof_hold_caught_up(hold);
	return hold;
}

void khprof_hold_close(struct khprof_hold *hold)
{
	struct khprof_segment segments[KHPROF_MAX_SEGMENTS];

	khprof_store(&hold->closed, 1);
	shmdt(hold);
	khprof_segments_trim(segments, NULL);
}

bool khprof_hold_mark(struct khprof_hold *hold, const struct khprof_kept_run *run, bool done)
{
	const uint64_t entry = khprof_hold_entry(run->segment,
						 done ? KHPROF_HOLD_READ : KHPROF_HOLD_SEEN);

	return __atomic_exchange_n(&hold->marks[run->serial], entry, __ATOMIC_RELAXED) !=
	       khprof_hold_entry(run->segment, KHPROF_HOLD_LOST);
}

void khprof_hold_caught_up(struct khprof_hold *hold)
{
	union khprof_shm_status status;

	if (shmctl(0, SHM_INFO, &status.one) >= 0)
		khprof_store(&hold->calm_pages, khprof_pages_in_use(&status.all));
}

void khprof_hold_take_losses(struct khprof_hold *hold, uint64_t *forgotten, uint64_t *refused)
{
	*forgotten += __atomic_exchange_n(&hold->forgotten, 0, __ATOMIC_RELAXED);
	*refused += __atomic_exchange_n(&hold->refused, 0, __ATOMIC_RELAXED);
}

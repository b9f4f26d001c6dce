// SPDX-License-Identifier: MIT
#include "backend/hold.h"

#include <unistd.h>

/* A watch that is stuck must not cost its user all the keys, or the machine its memory. */
#define MAX_HELD_RUNS 768
#define MAX_HELD_BYTES (1U << 30)

void khprof_holds_add(struct khprof_holds *holds, int id, const struct shmid_ds *status)
{
	struct khprof_hold *hold;

	if (!status->shm_nattch) {
		shmctl(id, IPC_RMID, NULL);
		return;
	}
	if (holds->count == KHPROF_MAX_HOLDS)
		return;
	hold = shmat(id, NULL, 0);
	if ((intptr_t)hold == -1)
		return;
	if (khprof_load(&hold->closed)) {
		shmctl(id, IPC_RMID, NULL);
		shmdt(hold);
		return;
	}
	holds->scope[holds->count] = khprof_key_scope(status);
	holds->hold[holds->count++] = hold;
}

void khprof_holds_detach(const struct khprof_holds *holds)
{
	for (size_t i = 0; i < holds->count; i++)
		shmdt(holds->hold[i]);
}

/*
 * Most of a segment is never touched, and the kernel tells only how much of all segments together
 * is. So what counts against the limit is the growth of that since the watch fell behind.
 */
static bool is_held(const struct khprof_holds *holds, const struct khprof_segment *segment)
{
	const uint64_t max_pages = MAX_HELD_BYTES / (uint64_t)sysconf(_SC_PAGESIZE);
	const uint64_t was_read = khprof_hold_entry(segment->id, KHPROF_HOLD_READ);

	for (size_t i = 0; i < holds->count; i++) {
		const struct khprof_hold *hold = holds->hold[i];

		if (holds->scope[i] == segment->scope &&
		    khprof_load(&hold->marks[segment->serial]) != was_read &&
		    khprof_minus(holds->pages, khprof_load(&hold->calm_pages)) <= max_pages)
			return holds->held_runs < MAX_HELD_RUNS;
	}
	return false;
}

static void count_if_unseen(struct khprof_hold *hold, const struct khprof_segment *segment)
{
	uint64_t *entry = &hold->marks[segment->serial];
	uint64_t found = khprof_load(entry);

	if (found != khprof_hold_entry(segment->id, KHPROF_HOLD_SEEN) &&
	    found != khprof_hold_entry(segment->id, KHPROF_HOLD_READ) &&
	    khprof_swap_if(entry, &found, khprof_hold_entry(segment->id, KHPROF_HOLD_LOST)))
		khprof_fetch_add(&hold->forgotten, 1);
}

bool khprof_holds_evict(struct khprof_holds *holds, const struct khprof_segment *segment)
{
	if (holds->count && is_held(holds, segment)) {
		holds->held_runs++;
		return false;
	}
	/* If that fails, another process was first, and has done the counting. */
	if (khprof_segment_remove(segment))
		return true;
	for (size_t i = 0; i < holds->count; i++) {
		if (holds->scope[i] == segment->scope)
			count_if_unseen(holds->hold[i], segment);
	}
	return true;
}

void khprof_holds_count_refusal(const struct khprof_holds *holds, uint16_t scope)
{
	for (size_t i = 0; i < holds->count; i++) {
		if (holds->scope[i] == scope)
			khprof_fetch_add(&holds->hold[i]->refused, 1);
	}
}

// SPDX-License-Identifier: MIT
#include "backend/hold.h"

#include <unistd.h>

/* A watch that is stuck must not cost its user all the keys, or the machine its memory. */
#define MAX_HELD_RUNS 768
#define MAX_HELD_BYTES (1U << 30)

void khprof_holds_add(struct khprof_holds *holds, int id, const struct shmid_ds *status)
{
	void *hold;

	if (!status->shm_nattch) {
		shmctl(id, IPC_RMID, NULL);
		return;
	}
	if (holds->count == KHPROF_MAX_HOLDS)
		return;
	hold = shmat(id, NULL, 0);
	if ((intptr_t)hold == -1)
		return;
	holds->scope[holds->count] = khprof_key_scope(status);
	holds->hold[holds->count++] = hold;
}

void khprof_holds_detach(const struct khprof_holds *holds)
{
	for (size_t i = 0; i < holds->count; i++)
		shmdt(holds->hold[i]);
}

static bool has_mark(const struct khprof_hold *hold, const struct khprof_segment *segment,
		     enum khprof_hold_mark mark)
{
	return khprof_load(&hold->marks[segment->serial]) == khprof_hold_entry(segment->id, mark);
}

/*
 * Most of a segment is never touched, and the kernel tells only how much of all segments together
 * is. So what counts against the limit is the growth of that since the watch fell behind.
 */
static bool is_held(const struct khprof_holds *holds, const struct khprof_segment *segment)
{
	const uint64_t max_pages = MAX_HELD_BYTES / (uint64_t)sysconf(_SC_PAGESIZE);

	for (size_t i = 0; i < holds->count; i++) {
		const struct khprof_hold *hold = holds->hold[i];

		if (holds->scope[i] == segment->scope &&
		    !has_mark(hold, segment, KHPROF_HOLD_READ) &&
		    khprof_minus(holds->pages, khprof_load(&hold->calm_pages)) <= max_pages)
			return holds->held_runs < MAX_HELD_RUNS;
	}
	return false;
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
	/* A watch reports by name the loss of a run that it has seen. */
	for (size_t i = 0; i < holds->count; i++) {
		struct khprof_hold *hold = holds->hold[i];

		if (holds->scope[i] == segment->scope &&
		    !has_mark(hold, segment, KHPROF_HOLD_SEEN) &&
		    !has_mark(hold, segment, KHPROF_HOLD_READ))
			khprof_fetch_add(&hold->forgotten, 1);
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

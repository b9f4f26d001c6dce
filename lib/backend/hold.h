/* SPDX-License-Identifier: MIT */
/*
 * A hold keeps the ended runs of one scope past their limits until a watch has read them, as the
 * module does for its runs. It is a small segment that the watch makes and keeps attached. Whoever
 * trims the runs finds it among them, and asks it before removing one.
 */
#ifndef KHPROF_BACKEND_HOLD_H
#define KHPROF_BACKEND_HOLD_H

#include "backend/segment.h"

#define KHPROF_MAX_HOLDS 16

/* A run's loss is counted once: by the watch if that has marked it first, or else by the remover. */
enum khprof_hold_mark {
	KHPROF_HOLD_SEEN = 1,
	KHPROF_HOLD_READ,
	KHPROF_HOLD_LOST
};

/* Any process of the user may have written anything here. */
struct khprof_hold {
	uint64_t closed; /* the watch is gone, even if a trim still has the hold attached */
	uint64_t calm_pages; /* what all segments had in use when the watch last had nothing to read */
	uint64_t forgotten; /* runs that were removed before the watch had seen them */
	uint64_t refused; /* runs that were not kept, since too many were live */
	uint64_t marks[KHPROF_KEY_SERIALS]; /* by a run's serial, khprof_hold_entry() for it */
};

/* The holds that one survey of the segments has found, and attached. */
struct khprof_holds {
	uint64_t pages; /* what all segments have in use */
	size_t held_runs;
	size_t count;
	struct khprof_hold *hold[KHPROF_MAX_HOLDS];
	uint16_t scope[KHPROF_MAX_HOLDS];
};

/* A serial passes from run to run, so a mark also names the segment. */
static inline uint64_t khprof_hold_entry(int segment, enum khprof_hold_mark mark)
{
	return (uint64_t)segment << 2 | mark;
}

static inline uint64_t khprof_pages_in_use(const struct shm_info *all)
{
	return (uint64_t)all->shm_rss + all->shm_swp;
}

/* Takes in the hold in segment @id, or removes it if its watch is gone. */
void khprof_holds_add(struct khprof_holds *holds, int id, const struct shmid_ds *status);
void khprof_holds_detach(const struct khprof_holds *holds);

/* Removes a run that is past the limits, unless it is held. Returns whether it did. */
bool khprof_holds_evict(struct khprof_holds *holds, const struct khprof_segment *segment);
void khprof_holds_count_refusal(const struct khprof_holds *holds, uint16_t scope);

#endif /* KHPROF_BACKEND_HOLD_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory of a run's slots: the private half, the half in the region, and a past. Most runs have
 * few tasks, so a slot is *provided* with it only when a task needs one. The user's quota is charged
 * for all slots from the start.
 */
#ifndef KHPROF_SLOTS_H
#define KHPROF_SLOTS_H

#include <linux/sizes.h>

#include "run.h"
#include "task.h"

#define KHPROF_CHUNK_TASKS (SZ_4K / sizeof(struct khprof_task))

size_t khprof_slots_cost(const struct khprof_layout *layout);
int khprof_slots_create(struct khprof_run *run);
int khprof_slots_provide_first(struct khprof_run *run);
void khprof_slots_expect(struct khprof_run *run, unsigned int tasks);
void khprof_slots_make_room(struct khprof_run *run);
size_t khprof_slots_shrink(struct khprof_run *run);
void khprof_slots_free(struct khprof_run *run);

/* The slot must have been provided. */
static inline struct khprof_task *khprof_task_at(const struct khprof_run *run, unsigned int slot)
{
	/* Pairs with claim_slot(): whoever has seen the slot in use must see its memory. */
	smp_rmb();
	return &READ_ONCE(run->task_chunks[slot / KHPROF_CHUNK_TASKS])[slot % KHPROF_CHUNK_TASKS];
}

#endif /* KHPROF_SLOTS_H */

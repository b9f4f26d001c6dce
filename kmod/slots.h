/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory of the private halves of a run's slots. Most runs have few tasks, so at first only half
 * of the slots have it. A probe cannot allocate, so a work item adds the rest long before it is
 * needed. The user's quota is charged for all of it from the start.
 */
#ifndef KHPROF_SLOTS_H
#define KHPROF_SLOTS_H

#include "run.h"
#include "task.h"

size_t khprof_slots_cost(const struct khprof_layout *layout);
int khprof_slots_create(struct khprof_run *run);
void khprof_slots_expect(struct khprof_run *run, unsigned int tasks);
void khprof_slots_check(struct khprof_run *run);
size_t khprof_slots_shrink(struct khprof_run *run);
void khprof_slots_free(struct khprof_run *run);

/* How many slots can be used now. Call with the run's lock held. */
static inline unsigned int khprof_slots_room(const struct khprof_run *run)
{
	return run->later_tasks ? run->layout.slots.count : run->early_slots;
}

/* The slot must have been used, or be within khprof_slots_room(). */
static inline struct khprof_task *khprof_task_at(const struct khprof_run *run, unsigned int slot)
{
	if (slot < run->early_slots)
		return &run->early_tasks[slot];
	/* Pairs with claim_slot(): whoever has seen the slot in use must see its memory. */
	smp_rmb();
	return &READ_ONCE(run->later_tasks)[slot - run->early_slots];
}

#endif /* KHPROF_SLOTS_H */

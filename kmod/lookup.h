/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table that leads from a task_struct to its struct khprof_task, in whichever run. Probes read
 * it without a lock. The key is the task_struct's address, since an exec can change a tid.
 *
 * Each chain has a 32-bit filter, in which each of its tasks sets one bit. That lets a probe
 * dismiss most bystanders, the tasks of no run, with one load. A hash of the address picks both:
 *
 *    18                     5 4          0
 *   +------------------------+------------+
 *   |         chain          | filter bit |
 *   +------------------------+------------+
 */
#ifndef KHPROF_LOOKUP_H
#define KHPROF_LOOKUP_H

#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/rculist_nulls.h>

#include "task.h"

#define KHPROF_LOOKUP_BITS 14
#define KHPROF_FILTER_BITS 5

extern struct hlist_nulls_head khprof_lookup_table[1 << KHPROF_LOOKUP_BITS];
extern u32 khprof_lookup_filters[1 << KHPROF_LOOKUP_BITS];

void khprof_lookup_init(void);
bool khprof_lookup_insert(struct khprof_task *t, struct task_struct *task);
void khprof_lookup_remove(struct khprof_task *t);

static __always_inline unsigned long khprof_bucket(const struct task_struct *task)
{
	return hash_ptr(task, KHPROF_LOOKUP_BITS);
}

static __always_inline unsigned int khprof_filter_bit(const struct task_struct *task)
{
	return hash_ptr(task, KHPROF_LOOKUP_BITS + KHPROF_FILTER_BITS) % BIT(KHPROF_FILTER_BITS);
}

/*
 * True of every counted task, and of under 1 in 100 bystanders while 4,000 tasks are counted.
 * It needs neither a lock nor RCU.
 */
static __always_inline bool khprof_maybe_counted(const struct task_struct *task)
{
	const u32 filter = READ_ONCE(khprof_lookup_filters[khprof_bucket(task)]);

	return (filter >> khprof_filter_bit(task)) & 1;
}

/*
 * Call with interrupts off or under RCU. Slots are reused without a grace
 * period, so a walk can be carried into another chain; it then starts again.
 */
static __always_inline struct khprof_task *khprof_lookup(const struct task_struct *task)
{
	const unsigned long bucket = khprof_bucket(task);
	struct hlist_nulls_node *node;
	struct khprof_task *t;

	do {
		hlist_nulls_for_each_entry_rcu(t, node, &khprof_lookup_table[bucket], link) {
			/* Pairs with the release in khprof_lookup_insert(). */
			if (smp_load_acquire(&t->task) == task)
				return t;
		}
	} while (get_nulls_value(node) != bucket);
	return NULL;
}

/* khprof_lookup() for a task that is likely a bystander. It reads no other task's cache line. */
static __always_inline struct khprof_task *khprof_find(const struct task_struct *task)
{
	return khprof_maybe_counted(task) ? khprof_lookup(task) : NULL;
}

#endif /* KHPROF_LOOKUP_H */

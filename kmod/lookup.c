// SPDX-License-Identifier: GPL-2.0
/* Changes to the lookup table. The functions that read it are inline, in lookup.h. */
#include <linux/rculist.h>
#include <linux/rculist_nulls.h>
#include <linux/spinlock.h>

#include "lookup.h"
#include "task.h"

#define LOCKS 256

struct hlist_nulls_head khprof_lookup_table[1 << KHPROF_LOOKUP_BITS];
u32 khprof_lookup_filters[1 << KHPROF_LOOKUP_BITS];

static struct {
	/* Lock i covers changes to each chain whose number is i modulo LOCKS, and to its filter. */
	raw_spinlock_t lock;
} ____cacheline_aligned locks[LOCKS];

void __init khprof_lookup_init(void)
{
	unsigned long i;

	for (i = 0; i < ARRAY_SIZE(khprof_lookup_table); i++)
		INIT_HLIST_NULLS_HEAD(&khprof_lookup_table[i], i);
	for (i = 0; i < LOCKS; i++)
		raw_spin_lock_init(&locks[i].lock);
}

/*
 * Enters @t for @task and sets t->task. Returns false instead if the task already has a slot, in
 * any run. Call with t->lock held.
 */
bool khprof_lookup_insert(struct khprof_task *t, struct task_struct *task)
{
	const unsigned long bucket = khprof_bucket(task);
	raw_spinlock_t *lock = &locks[bucket % LOCKS].lock;
	bool absent;

	raw_spin_lock(lock);
	absent = !khprof_lookup(task);
	if (absent) {
		/* A lookup that strayed into this slot must not match it before it is ready. */
		smp_store_release(&t->task, task);
		hlist_nulls_add_head_rcu(&t->link, &khprof_lookup_table[bucket]);
		WRITE_ONCE(khprof_lookup_filters[bucket],
			   khprof_lookup_filters[bucket] | BIT(khprof_filter_bit(task)));
	}
	raw_spin_unlock(lock);
	return absent;
}

/* Call with t->lock held, before clearing t->task. */
void khprof_lookup_remove(struct khprof_task *t)
{
	const unsigned long bucket = khprof_bucket(t->task);
	raw_spinlock_t *lock = &locks[bucket % LOCKS].lock;
	const struct hlist_nulls_node *node;
	const struct khprof_task *other;
	u32 filter = 0;

	raw_spin_lock(lock);
	hlist_nulls_del_rcu(&t->link);
	hlist_nulls_for_each_entry(other, node, &khprof_lookup_table[bucket], link)
		filter |= BIT(khprof_filter_bit(other->task));
	WRITE_ONCE(khprof_lookup_filters[bucket], filter);
	raw_spin_unlock(lock);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* A run's region: the pages that the module shares with the program. */
#ifndef KHPROF_REGION_H
#define KHPROF_REGION_H

#include <linux/kref.h>
#include <linux/nospec.h>

#include "khprof_uapi.h"
#include "run.h"

struct page;
struct vm_area_struct;

/*
 * The pages of a region, for which @user is charged @charged bytes. A frozen region, which is the
 * copy made at a run's end, has no @address, and has NULL in @pages for each page of zeros.
 */
struct khprof_region {
	struct kref ref;
	struct khprof_user *user;
	size_t charged;
	void *address;
	unsigned long page_count;
	struct page *pages[];
};

int khprof_region_lay_out(struct khprof_layout *layout, const struct khprof_create *request);
size_t khprof_region_cost(const struct khprof_layout *layout);
int khprof_region_create(struct khprof_run *run);
void khprof_region_freeze(struct khprof_run *run);
int khprof_region_map(struct khprof_region *region, struct vm_area_struct *vma);
int khprof_region_copy_frozen(const struct khprof_region *frozen, void __user *to);
void khprof_region_put(struct khprof_region *region);

/* The stage row that a stage word's @context names. The program wrote it, so it is checked. */
static __always_inline u32 khprof_stage_row(const struct khprof_run *run, u32 context)
{
	u32 row = context & KHPROF_WORD_ROW_MASK;

	/* Every run has the first two rows. */
	if (__builtin_constant_p(row) && row <= KHPROF_ROW_UNATTRIBUTED)
		return row;
	if (unlikely(row >= run->layout.stage_rows.count))
		row = KHPROF_ROW_UNATTRIBUTED;
	return array_index_nospec(row, run->layout.stage_rows.count);
}

static __always_inline struct khprof_running *khprof_running_on(const struct khprof_run *run,
								unsigned int cpu)
{
	return run->running + (size_t)cpu * run->layout.cpus.stride;
}

#endif /* KHPROF_REGION_H */

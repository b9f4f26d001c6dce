/* SPDX-License-Identifier: GPL-2.0 */
/* A run's region: the pages that the module shares with the program. */
#ifndef KHPROF_REGION_H
#define KHPROF_REGION_H

#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/nospec.h>

#include "khprof_uapi.h"
#include "run.h"

/* A job's kernel figures are then in one page, with the first line of the application's part. */
#define KHPROF_JOB_ALIGN 256

/*
 * The pages of a region. The first @ready_count are at @address, and @user is charged @charged
 * bytes for those and this struct. The others are NULL until a fault sets them, once, and counts
 * them in @late_count. A frozen region, which is the copy made at a run's end, has no @address, and
 * has NULL in @pages for each page of zeros.
 */
struct khprof_region {
	struct kref ref;
	struct khprof_user *user;
	size_t charged;
	void *address;
	unsigned long page_count;
	unsigned long ready_count;
	atomic_t late_count;
	bool ended;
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

/* The kernel figures of job row @job, or NULL if there is no such row or nobody has touched it. */
static __always_inline atomic64_t *khprof_job_figures(const struct khprof_run *run, u32 job)
{
	const struct khprof_table *jobs = &run->layout.jobs;
	struct page *page;
	u32 offset;

	if (job >= jobs->count)
		return NULL;
	offset = array_index_nospec(job, jobs->count) * jobs->stride;
	page = READ_ONCE(run->job_pages[offset >> PAGE_SHIFT]);
	return page ? page_address(page) + offset_in_page(offset) : NULL;
}

static __always_inline struct khprof_running *khprof_running_on(const struct khprof_run *run,
								unsigned int cpu)
{
	return run->running + (size_t)cpu * run->layout.cpus.stride;
}

#endif /* KHPROF_REGION_H */

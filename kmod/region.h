/* SPDX-License-Identifier: GPL-2.0 */
/* A run's region: the pages that the module shares with the program. */
#ifndef KHPROF_REGION_H
#define KHPROF_REGION_H

#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/nospec.h>

#include "fields.h"
#include "khprof_uapi.h"
#include "run.h"

/* A job's kernel figures are then in one page, with the first line of the application's part. */
#define KHPROF_ROW_ALIGN 256
/* A power of two, so that no stage row lies in two pages. */
#define KHPROF_STAGE_STRIDE (KHPROF_ROW_SIZE <= 128 ? 128 : KHPROF_ROW_ALIGN)

/*
 * The pages of a region. Those before the first that can be late are at @address. A late page is
 * NULL until it is set, once, and none is set from @end on. @filled counts all the pages that are
 * set, and @late_count the late ones from @first_unpaid on; @user is charged @charged bytes for all
 * else. @spare stands in for every late page that is refused, and @starved says that one was. @cpus
 * and @stage_tables are the layout's. A frozen region, which is the copy made at a run's end, has
 * NULL for a page of zeros.
 */
struct khprof_region {
	struct kref ref;
	struct khprof_user *user;
	size_t charged;
	void *address;
	unsigned long page_count;
	unsigned long end;
	unsigned long first_unpaid;
	struct khprof_table cpus;
	struct khprof_table stage_tables;
	struct page *spare;
	atomic_t filled;
	atomic_t late_count;
	bool starved;
	struct page *pages[];
};

int khprof_region_lay_out(struct khprof_layout *layout, const struct khprof_create *request);
unsigned long *khprof_region_find_late(struct khprof_run *run, const struct khprof_create *request);
size_t khprof_region_cost(const struct khprof_run *run);
int khprof_region_create(struct khprof_run *run, const unsigned long *late);
bool khprof_region_provide_slot(struct khprof_run *run, unsigned int slot, gfp_t flags);
struct khprof_slot *khprof_region_slot(const struct khprof_run *run, unsigned int slot);
int khprof_region_prepare_join(struct khprof_region *region, const struct khprof_layout *layout);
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

/* The home of a checked @row; see struct khprof_layout. The program wrote that too. */
static __always_inline u32 khprof_home_of(const struct khprof_run *run, u32 row)
{
	return khprof_stage_row(run, READ_ONCE(run->homes[row]) ?: row);
}

/* The address of what is @offset bytes into @pages, or NULL if nobody has touched its late page. */
static __always_inline void *khprof_in_pages(struct page *const *pages, u32 offset)
{
	struct page *page = READ_ONCE(pages[offset >> PAGE_SHIFT]);

	return likely(page) ? page_address(page) + offset_in_page(offset) : NULL;
}

/* The kernel figures of a checked @row on @cpu. The row of what is unattributed is never late. */
static __always_inline u64 *khprof_stage_figures(const struct khprof_run *run, unsigned int cpu,
						 u32 row)
{
	const u32 table = cpu * run->layout.stage_tables.stride;

	return khprof_in_pages(run->stage_pages, table + row * KHPROF_STAGE_STRIDE) ?:
		       khprof_in_pages(run->stage_pages,
				       table + KHPROF_ROW_UNATTRIBUTED * KHPROF_STAGE_STRIDE);
}

/* The kernel figures of job row @job, or NULL if there is no such row or nobody has touched it. */
static __always_inline atomic64_t *khprof_job_figures(const struct khprof_run *run, u32 job)
{
	const struct khprof_table *jobs = &run->layout.jobs;

	if (job >= jobs->count)
		return NULL;
	return khprof_in_pages(run->job_pages, array_index_nospec(job, jobs->count) * jobs->stride);
}

static __always_inline struct khprof_running *khprof_running_on(const struct khprof_run *run,
								unsigned int cpu)
{
	return run->running + (size_t)cpu * run->layout.cpus.stride;
}

#endif /* KHPROF_REGION_H */

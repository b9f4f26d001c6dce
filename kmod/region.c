// SPDX-License-Identifier: GPL-2.0
/*
 * Lays out, allocates and maps a region, and copies it at the run's end.
 *
 * Most runs use few of their job rows. So the job rows come last, and all but the first of them are
 * in *late* pages, which are allocated when a process first touches them.
 */
#include <linux/highmem.h>
#include <linux/kref.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "fields.h"
#include "khprof_uapi.h"
#include "parameters.h"
#include "quota.h"
#include "region.h"
#include "run.h"

#define MAX_REGION_SIZE SZ_1G

/* Fixed, so that the layout is the same whatever the kernel takes a cache line to be. */
#define LINE_SIZE 64

#define READY_JOBS 64
/* A fault cannot be refused, so this is how far a live run can take its payer past the quota. */
#define MAX_LATE_SIZE SZ_8M

static_assert(LINE_SIZE + KHPROF_ROW_SIZE <= KHPROF_JOB_ALIGN);

/*
 * Describes a table that starts at @offset, and returns where it ends. If a size does not fit the
 * table's 32 bits, the end is one that makes the whole region too large.
 */
static u64 add_table(struct khprof_table *table, u64 offset, u64 stride, u32 count)
{
	table->offset = offset;
	table->stride = stride;
	table->count = count;
	if (offset > MAX_REGION_SIZE || stride > MAX_REGION_SIZE)
		return 2ULL * MAX_REGION_SIZE;
	return offset + stride * count;
}

static u64 in_lines(u64 size)
{
	return ALIGN(size, LINE_SIZE);
}

int khprof_region_lay_out(struct khprof_layout *layout, const struct khprof_create *request)
{
	const u32 max_rows = KHPROF_WORD_ROW_MASK + 1;
	u32 tasks = max(READ_ONCE(khprof_max_tasks), 1U);
	u64 page, stages, job, slot, end;

	if (request->stage_count <= KHPROF_ROW_UNATTRIBUTED || request->stage_count > max_rows ||
	    !request->job_count || request->job_count > max_rows ||
	    request->slot_size < sizeof(struct khprof_slot) || request->reserved)
		return -EINVAL;
	tasks = min_not_zero(tasks, request->task_count);

	/*
	 * charge.h steps through the totals and the stage rows by KHPROF_ROW_SIZE, which need not
	 * be whole cache lines. So the table that follows such rows is aligned anew.
	 */
	page = add_table(&layout->cpu_totals, 0, KHPROF_ROW_SIZE, 2);
	page = add_table(&layout->running, in_lines(page), in_lines(sizeof(struct khprof_running)),
			 1);
	page = add_table(&layout->cpu_app, page, in_lines(request->cpu_app_size), 1);
	stages = add_table(&layout->stage_rows, 0, KHPROF_ROW_SIZE, request->stage_count);
	stages = add_table(&layout->stage_app, in_lines(stages), in_lines(request->stage_app_size),
			   1);
	job = add_table(&layout->job_app, in_lines(KHPROF_ROW_SIZE),
			in_lines(request->job_app_size), 1);
	slot = in_lines(request->slot_size);
	if (layout->flags & KHPROF_RUN_EXPERIMENTS)
		slot = add_table(&layout->pacing, slot, in_lines(sizeof(struct khprof_pacing)), 1);

	end = add_table(&layout->shared, PAGE_SIZE, in_lines(request->shared_size), 1);
	end = add_table(&layout->cpus, PAGE_ALIGN(end), ALIGN(page, SZ_4K), nr_cpu_ids);
	end = add_table(&layout->stage_tables, end, stages, nr_cpu_ids);
	end = add_table(&layout->slots, end, slot, tasks);
	end = add_table(&layout->switches, end, sizeof(struct khprof_switch),
			request->switch_count);
	end = add_table(&layout->jobs, PAGE_ALIGN(end), ALIGN(job, KHPROF_JOB_ALIGN),
			request->job_count);
	if (end > MAX_REGION_SIZE)
		return -EINVAL;

	layout->size = sizeof(*layout);
	layout->magic = KHPROF_LAYOUT_MAGIC;
	layout->region_size = PAGE_ALIGN(end);
	layout->field_count = KHPROF_FIELDS;
	memcpy(layout->app, request->app, sizeof(layout->app));
	return 0;
}

static size_t header_size(unsigned long page_count)
{
	return sizeof(struct khprof_region) + page_count * sizeof(struct page *);
}

/* How many pages come before the late ones. */
static unsigned long ready_pages(const struct khprof_layout *layout)
{
	const struct khprof_table *jobs = &layout->jobs;
	const u32 rows = min_t(u32, jobs->count, READY_JOBS);
	const u64 late = layout->region_size - PAGE_ALIGN(jobs->offset + rows * jobs->stride);

	return (layout->region_size - min_t(u64, late, MAX_LATE_SIZE)) >> PAGE_SHIFT;
}

/* The bytes that khprof_region_create() allocates. */
size_t khprof_region_cost(const struct khprof_layout *layout)
{
	return (ready_pages(layout) << PAGE_SHIFT) +
	       2 * header_size(layout->region_size >> PAGE_SHIFT);
}

static void release(struct kref *ref)
{
	struct khprof_region *region = container_of(ref, struct khprof_region, ref);
	const size_t charged = region->charged + atomic_read(&region->late_count) * PAGE_SIZE;
	unsigned long i;

	vunmap(region->address);
	for (i = 0; i < region->page_count; i++) {
		/* A mapping holds its file, and that holds both the region and the run. */
		if (region->pages[i]) {
			khprof_page_end_mapping(region->pages[i]);
			put_page(region->pages[i]);
		}
		cond_resched();
	}
	if (charged)
		khprof_quota_uncharge(region->user, charged);
	kvfree(region);
}

void khprof_region_put(struct khprof_region *region)
{
	if (region)
		kref_put(&region->ref, release);
}

static struct khprof_region *alloc_empty(const struct khprof_run *run)
{
	const unsigned long page_count = run->layout.region_size >> PAGE_SHIFT;
	struct khprof_region *region = kvzalloc(header_size(page_count), KHPROF_GFP);

	if (region) {
		kref_init(&region->ref);
		region->user = run->user;
		region->page_count = page_count;
	}
	return region;
}

/*
 * Allocates the live region, and also the frozen copy's array of pages, so that ending the run
 * cannot fail. On success the two take over their part of the run's charge.
 */
int khprof_region_create(struct khprof_run *run)
{
	struct khprof_region *region = alloc_empty(run);
	unsigned long i;

	run->region = region;
	run->frozen = alloc_empty(run);
	if (!region || !run->frozen)
		return -ENOMEM;
	run->ready_pages = ready_pages(&run->layout);
	region->ready_count = run->ready_pages;
	for (i = 0; i < region->ready_count; i++) {
		region->pages[i] = alloc_page(KHPROF_GFP | __GFP_ZERO);
		if (!region->pages[i])
			return -ENOMEM;
		khprof_page_allow_mapping(region->pages[i]);
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	region->address = vmap(region->pages, region->ready_count, VM_MAP, PAGE_KERNEL);
	if (!region->address)
		return -ENOMEM;

	memcpy(region->address, &run->layout, sizeof(run->layout));
	run->cpu_totals = region->address + run->layout.cpus.offset + run->layout.cpu_totals.offset;
	run->running = region->address + run->layout.cpus.offset + run->layout.running.offset;
	run->stage_rows = region->address + run->layout.stage_tables.offset +
			  run->layout.stage_rows.offset;
	run->job_pages = &region->pages[run->layout.jobs.offset >> PAGE_SHIFT];
	run->switch_rows = region->address + run->layout.switches.offset;
	run->frozen->charged = header_size(region->page_count);
	region->charged = khprof_region_cost(&run->layout) - run->frozen->charged;
	run->charged -= khprof_region_cost(&run->layout);
	return 0;
}

/* Copies a page word by word, since threads that outlive the run may still be adding to it. */
static void copy_words(u64 *to, const u64 *from)
{
	unsigned int i;

	for (i = 0; i < PAGE_SIZE / sizeof(*to); i++)
		to[i] = READ_ONCE(from[i]);
}

/*
 * Copies the pages that are not all zeros into run->frozen. Most of a region is never written, so
 * the copy is small. Without memory for a page, the live page is kept instead: it may go on
 * changing, but is not lost.
 */
void khprof_region_freeze(struct khprof_run *run)
{
	struct khprof_region *live = run->region;
	struct khprof_region *frozen = run->frozen;
	size_t bytes = 0;
	unsigned long i;

	for (i = 0; i < live->page_count; i++) {
		struct page *page = READ_ONCE(live->pages[i]);

		cond_resched();
		if (!page || !memchr_inv(page_address(page), 0, PAGE_SIZE))
			continue;
		/*
		 * Each failed allocation costs rounds of reclaim, so none is tried after the first.
		 */
		frozen->pages[i] = run->error_flags & KHPROF_REPORT_UNFROZEN ?
					   NULL :
					   alloc_page(KHPROF_GFP);
		if (frozen->pages[i]) {
			copy_words(page_address(frozen->pages[i]), page_address(page));
		} else {
			frozen->pages[i] = page;
			get_page(page);
			run->error_flags |= KHPROF_REPORT_UNFROZEN;
		}
		bytes += PAGE_SIZE;
	}
	khprof_quota_overdraw(frozen->user, bytes);
	frozen->charged += bytes;
	WRITE_ONCE(live->ended, true);
}

/* Like any first touch of memory, this is charged to the caller's cgroup and may wake the OOM killer. */
static struct page *add_late_page(struct khprof_region *region, unsigned long index)
{
	struct page *page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	struct page *earlier;

	if (!page)
		return NULL;
	/* Publishes the zeros to those who load the pointer and then read through it. */
	earlier = cmpxchg(&region->pages[index], NULL, page);
	if (earlier) {
		put_page(page);
		return earlier;
	}
	atomic_inc(&region->late_count);
	khprof_quota_overdraw(region->user, PAGE_SIZE);
	return page;
}

static vm_fault_t fault(struct vm_fault *vmf)
{
	struct khprof_region *region = vmf->vma->vm_private_data;
	unsigned long index = vmf->pgoff;

	if (index >= region->page_count)
		return VM_FAULT_SIGBUS;
	index = array_index_nospec(index, region->page_count);
	/* max_runs does not bound ended runs. Nobody reads their regions, so one page will do. */
	if (READ_ONCE(region->ended) && !READ_ONCE(region->pages[index]))
		index = region->page_count - 1;
	vmf->page = READ_ONCE(region->pages[index]) ?: add_late_page(region, index);
	if (!vmf->page)
		return VM_FAULT_OOM;
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct operations = { .fault = fault };

/*
 * Maps all but the late pages at once, so that recording adds no fault to the stage that it
 * measures. The mapping holds the file, and the file holds @region.
 */
int khprof_region_map(struct khprof_region *region, struct vm_area_struct *vma)
{
	unsigned long count = region->ready_count;
	int err;

	if (vma->vm_pgoff || vma_pages(vma) != region->page_count)
		return -EINVAL;
	vma->vm_ops = &operations;
	vma->vm_private_data = region;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	err = vm_insert_pages(vma, vma->vm_start, region->pages, &count);
	/* The range is right, so EFAULT means that there was no memory for a page directory. */
	return err == -EFAULT ? -ENOMEM : err;
}

int khprof_region_copy_frozen(const struct khprof_region *frozen, void __user *to)
{
	unsigned long i;

	for (i = 0; i < frozen->page_count; i++) {
		if (frozen->pages[i] &&
		    copy_to_user(to + (i << PAGE_SHIFT), page_address(frozen->pages[i]), PAGE_SIZE))
			return -EFAULT;
		cond_resched();
	}
	return 0;
}

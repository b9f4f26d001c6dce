// SPDX-License-Identifier: GPL-2.0
/*
 * Lays out, allocates and maps a region, and copies it at the run's end.
 *
 * Most runs use few of their stage rows and job rows, so the creator can declare the others late.
 * The tables that can have late pages come last, and are reached through the array of pages. Only
 * those before them are mapped in the kernel.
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

static_assert(LINE_SIZE + KHPROF_ROW_SIZE <= KHPROF_ROW_ALIGN);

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

static bool has_sound_late_parts(const struct khprof_create *request)
{
	const u32 sizes[] = { [KHPROF_PART_SHARED] = request->shared_size,
			      [KHPROF_PART_STAGE_APP] = request->stage_app_size,
			      [KHPROF_PART_JOB_APP] = request->job_app_size };
	const struct khprof_range *range;

	for (range = request->late; range < request->late + KHPROF_LATE_RANGES; range++) {
		if (range->part >= ARRAY_SIZE(sizes) ||
		    (u64)range->offset + range->size >
			    sizes[array_index_nospec(range->part, ARRAY_SIZE(sizes))])
			return false;
	}
	return request->late_stages < request->stage_count - KHPROF_ROW_UNATTRIBUTED &&
	       request->late_jobs <= request->job_count;
}

int khprof_region_lay_out(struct khprof_layout *layout, const struct khprof_create *request)
{
	const u32 max_rows = KHPROF_WORD_ROW_MASK + 1;
	u32 tasks = max(READ_ONCE(khprof_max_tasks), 1U);
	u64 page, stages, job, slot, end;

	if (request->stage_count <= KHPROF_ROW_UNATTRIBUTED || request->stage_count > max_rows ||
	    !request->job_count || request->job_count > max_rows ||
	    request->slot_size < sizeof(struct khprof_slot) || request->reserved ||
	    !has_sound_late_parts(request))
		return -EINVAL;
	tasks = min_not_zero(tasks, request->task_count);

	/*
	 * charge.h steps through the totals by KHPROF_ROW_SIZE, which need not be whole cache
	 * lines. So the table that follows them is aligned anew.
	 */
	page = add_table(&layout->cpu_totals, 0, KHPROF_ROW_SIZE, 2);
	page = add_table(&layout->running, in_lines(page), in_lines(sizeof(struct khprof_running)),
			 1);
	page = add_table(&layout->cpu_app, page, in_lines(request->cpu_app_size), 1);
	stages = add_table(&layout->stage_rows, 0, KHPROF_STAGE_STRIDE, request->stage_count);
	stages = add_table(&layout->stage_app, in_lines(stages), in_lines(request->stage_app_size),
			   1);
	job = add_table(&layout->job_app, in_lines(KHPROF_ROW_SIZE),
			in_lines(request->job_app_size), 1);
	slot = in_lines(request->slot_size);
	if (layout->flags & KHPROF_RUN_EXPERIMENTS)
		slot = add_table(&layout->pacing, slot, in_lines(sizeof(struct khprof_pacing)), 1);

	end = add_table(&layout->cpus, PAGE_SIZE, ALIGN(page, SZ_4K), nr_cpu_ids);
	end = add_table(&layout->homes, end, sizeof(u16), request->stage_count);
	end = add_table(&layout->slots, in_lines(end), slot, tasks);
	end = add_table(&layout->switches, end, sizeof(struct khprof_switch),
			request->switch_count);
	end = add_table(&layout->shared, PAGE_ALIGN(end), in_lines(request->shared_size), 1);
	/* In a table that begins on a page, the rows that are not late take the fewest pages. */
	stages = ALIGN(stages, request->late_stages ? SZ_4K : KHPROF_STAGE_STRIDE);
	end = add_table(&layout->stage_tables, PAGE_ALIGN(end), stages, nr_cpu_ids);
	end = add_table(&layout->jobs, PAGE_ALIGN(end), ALIGN(job, KHPROF_ROW_ALIGN),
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

/* Whether the page at @offset is within the @size bytes at @start. */
static bool is_within(u32 offset, u32 start, u32 size)
{
	return offset >= start && offset + PAGE_SIZE <= start + size;
}

static bool is_in_late_range(const struct khprof_create *request, enum khprof_part part,
			     u32 part_offset, u32 offset)
{
	const struct khprof_range *range;

	for (range = request->late; range < request->late + KHPROF_LATE_RANGES; range++) {
		if (range->part == part &&
		    is_within(offset, part_offset + range->offset, range->size))
			return true;
	}
	return false;
}

static bool is_late(const struct khprof_layout *layout, const struct khprof_create *request,
		    unsigned long page)
{
	const struct khprof_table *jobs = &layout->jobs, *rows = &layout->stage_rows;
	u32 offset = page << PAGE_SHIFT;

	if (offset >= jobs->offset) {
		offset -= jobs->offset;
		return offset >= (jobs->count - request->late_jobs) * jobs->stride ||
		       is_in_late_range(request, KHPROF_PART_JOB_APP, layout->job_app.offset,
					offset % jobs->stride);
	}
	if (offset >= layout->stage_tables.offset) {
		offset = (offset - layout->stage_tables.offset) % layout->stage_tables.stride;
		return is_within(offset, (rows->count - request->late_stages) * rows->stride,
				 request->late_stages * rows->stride) ||
		       is_in_late_range(request, KHPROF_PART_STAGE_APP, layout->stage_app.offset,
					offset);
	}
	return is_in_late_range(request, KHPROF_PART_SHARED, layout->shared.offset, offset);
}

unsigned long khprof_region_count_ready(const struct khprof_layout *layout,
					const struct khprof_create *request)
{
	unsigned long i, count = 0;

	for (i = 0; i < layout->region_size >> PAGE_SHIFT; i++)
		count += !is_late(layout, request, i);
	return count;
}

/* The bytes that khprof_region_create() allocates: the ready pages, the spare one and two arrays. */
size_t khprof_region_cost(const struct khprof_run *run)
{
	return ((run->ready_pages + 1) << PAGE_SHIFT) +
	       2 * header_size(run->layout.region_size >> PAGE_SHIFT);
}

static struct page *alloc_mappable(gfp_t flags)
{
	struct page *page = alloc_page(flags | __GFP_ZERO);

	if (page)
		khprof_page_allow_mapping(page);
	return page;
}

/* Accepts NULL. No mapping may have the page any more. */
static void put_mappable(struct page *page)
{
	if (!page)
		return;
	khprof_page_end_mapping(page);
	put_page(page);
}

static void release(struct kref *ref)
{
	struct khprof_region *region = container_of(ref, struct khprof_region, ref);
	const size_t charged = region->charged + atomic_read(&region->late_count) * PAGE_SIZE;
	unsigned long i;

	vunmap(region->address);
	for (i = 0; i < region->page_count; i++) {
		/* A mapping holds its file, and that holds both the region and the run. */
		put_mappable(region->pages[i]);
		cond_resched();
	}
	put_mappable(region->spare);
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
int khprof_region_create(struct khprof_run *run, const struct khprof_create *request)
{
	struct khprof_region *region = alloc_empty(run);
	unsigned long i;

	run->region = region;
	run->frozen = alloc_empty(run);
	if (!region || !run->frozen)
		return -ENOMEM;
	region->spare = alloc_mappable(KHPROF_GFP);
	if (!region->spare)
		return -ENOMEM;
	for (i = 0; i < region->page_count; i++) {
		if (is_late(&run->layout, request, i))
			continue;
		region->pages[i] = alloc_mappable(KHPROF_GFP);
		if (!region->pages[i])
			return -ENOMEM;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	region->address = vmap(region->pages, run->layout.shared.offset >> PAGE_SHIFT, VM_MAP,
			       PAGE_KERNEL);
	if (!region->address)
		return -ENOMEM;

	memcpy(region->address, &run->layout, sizeof(run->layout));
	run->cpu_totals = region->address + run->layout.cpus.offset + run->layout.cpu_totals.offset;
	run->running = region->address + run->layout.cpus.offset + run->layout.running.offset;
	run->homes = region->address + run->layout.homes.offset;
	run->stage_pages = &region->pages[run->layout.stage_tables.offset >> PAGE_SHIFT];
	run->job_pages = &region->pages[run->layout.jobs.offset >> PAGE_SHIFT];
	run->switch_rows = region->address + run->layout.switches.offset;
	run->frozen->charged = header_size(region->page_count);
	region->charged = khprof_region_cost(run) - run->frozen->charged;
	run->charged -= khprof_region_cost(run);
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
	const struct khprof_region *live = run->region;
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
	if (READ_ONCE(live->starved))
		run->error_flags |= KHPROF_REPORT_STARVED;
}

/*
 * Like any first touch of memory, this is charged to the caller's cgroup and may wake the OOM
 * killer. A refused fault would kill the program, so it gets the spare page instead.
 */
static struct page *add_late_page(struct khprof_region *region, unsigned long index)
{
	struct page *page;

	if (!khprof_quota_stretch(region->user, PAGE_SIZE)) {
		WRITE_ONCE(region->starved, true);
		return region->spare;
	}
	page = alloc_mappable(GFP_KERNEL_ACCOUNT);
	/* Publishes the zeros to those who load the pointer and then read through it. */
	if (page && !cmpxchg(&region->pages[index], NULL, page)) {
		atomic_inc(&region->late_count);
		return page;
	}
	put_mappable(page);
	khprof_quota_uncharge(region->user, PAGE_SIZE);
	return READ_ONCE(region->pages[index]);
}

static vm_fault_t fault(struct vm_fault *vmf)
{
	struct khprof_region *region = vmf->vma->vm_private_data;
	unsigned long index = vmf->pgoff;

	if (index >= region->page_count)
		return VM_FAULT_SIGBUS;
	index = array_index_nospec(index, region->page_count);
	vmf->page = READ_ONCE(region->pages[index]) ?: add_late_page(region, index);
	if (!vmf->page)
		return VM_FAULT_OOM;
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct operations = { .fault = fault };

/*
 * Maps at once all the pages that exist, so that recording adds no fault to the stage that it
 * measures. The mapping holds the file, and the file holds @region.
 */
int khprof_region_map(struct khprof_region *region, struct vm_area_struct *vma)
{
	unsigned long first, end, count;
	int err = 0;

	if (vma->vm_pgoff || vma_pages(vma) != region->page_count)
		return -EINVAL;
	vma->vm_ops = &operations;
	vma->vm_private_data = region;
	/* Without VM_IO, mlockall() would touch every late page. */
	vm_flags_set(vma, VM_IO | VM_DONTEXPAND | VM_DONTDUMP);
	for (first = 0; !err && first < region->page_count; first = end + 1) {
		for (end = first; end < region->page_count && READ_ONCE(region->pages[end]); end++)
			;
		count = end - first;
		if (count)
			err = vm_insert_pages(vma, vma->vm_start + (first << PAGE_SHIFT),
					      &region->pages[first], &count);
	}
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

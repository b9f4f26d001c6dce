// SPDX-License-Identifier: GPL-2.0
/*
 * Lays out, allocates and maps a region, and copies it at the run's end.
 *
 * Most runs use little of their region, so the creator can declare the rest late. The tables that
 * can have late pages come last, and are reached through the array of pages. Only those before them
 * are mapped in the kernel.
 */
#include <linux/bitmap.h>
#include <linux/highmem.h>
#include <linux/kref.h>
#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/topology.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "account.h"
#include "compat.h"
#include "fields.h"
#include "khprof_uapi.h"
#include "memory.h"
#include "parameters.h"
#include "quota.h"
#include "region.h"
#include "run.h"

#define MAX_REGION_SIZE SZ_1G

/* The first release's library has this many stage rows, and touches none before it names it. */
#define UNTOUCHED_ROWS 164U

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
			      [KHPROF_PART_STAGE_APP] = request->stage_app_size };
	const struct khprof_range *range;

	for (range = request->late; range < request->late + KHPROF_LATE_RANGES; range++) {
		if (range->part >= ARRAY_SIZE(sizes) ||
		    (u64)range->offset + range->size >
			    sizes[array_index_nospec(range->part, ARRAY_SIZE(sizes))])
			return false;
	}
	return request->late_stages < request->stage_count - KHPROF_ROW_UNATTRIBUTED &&
	       request->late_jobs <= request->job_count && request->late_slots <= 1;
}

int khprof_region_lay_out(struct khprof_layout *layout, const struct khprof_create *request)
{
	const u32 max_rows = KHPROF_WORD_ROW_MASK + 1;
	u32 tasks = max(READ_ONCE(khprof_max_tasks), 1U);
	u64 page, stages, job, slot, end;

	if (request->stage_count <= KHPROF_ROW_UNATTRIBUTED || request->stage_count > max_rows ||
	    !request->job_count || request->job_count > max_rows ||
	    request->slot_size < sizeof(struct khprof_slot) || request->reserved ||
	    request->reserved2 || !has_sound_late_parts(request))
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
	/* The module and the thread then each need only one page to reach all of a slot. */
	if (request->late_slots && slot > SZ_4K)
		return -EINVAL;
	if (request->late_slots)
		slot = roundup_pow_of_two(slot);

	end = add_table(&layout->cpus, PAGE_SIZE, ALIGN(page, SZ_4K), nr_cpu_ids);
	end = add_table(&layout->homes, end, sizeof(u16), request->stage_count);
	end = add_table(&layout->switches, in_lines(end), sizeof(struct khprof_switch),
			request->switch_count);
	end = add_table(&layout->slots, PAGE_ALIGN(end), slot, tasks);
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

/* Marks the pages that lie wholly within the @size bytes at @start. */
static void mark_late(unsigned long *late, u32 start, u32 size)
{
	const u32 first = PFN_UP(start), end = PFN_DOWN(start + size);

	if (first < end)
		bitmap_set(late, first, end - first);
}

/* Marks the late ranges of the copy of @part that is at @start. */
static void mark_ranges(unsigned long *late, const struct khprof_create *request,
			enum khprof_part part, u32 start)
{
	const struct khprof_range *range;

	for (range = request->late; range < request->late + KHPROF_LATE_RANGES; range++) {
		if (range->part == part)
			mark_late(late, start + range->offset, range->size);
	}
}

static u32 row_offset(const struct khprof_table *table, u32 row)
{
	return table->offset + row * table->stride;
}

static u32 slot_pages(const struct khprof_layout *layout)
{
	return PFN_DOWN(layout->shared.offset - layout->slots.offset);
}

/*
 * Returns a bitmap of the late pages, or NULL, and sets run->ready_pages. The caller frees it with
 * bitmap_free().
 */
unsigned long *khprof_region_find_late(struct khprof_run *run, const struct khprof_create *request)
{
	const struct khprof_layout *layout = &run->layout;
	const struct khprof_table *jobs = &layout->jobs, *rows = &layout->stage_rows;
	const u32 page_count = PFN_DOWN(layout->region_size);
	const u32 late_jobs = row_offset(jobs, jobs->count - request->late_jobs);
	unsigned long *late = bitmap_zalloc(page_count, KHPROF_GFP);
	u32 i;

	if (!late)
		return NULL;
	run->late_slots = request->late_slots;
	if (run->late_slots)
		bitmap_set(late, PFN_DOWN(layout->slots.offset), slot_pages(layout));
	mark_ranges(late, request, KHPROF_PART_SHARED, layout->shared.offset);
	for (i = 0; i < layout->stage_tables.count; i++) {
		const u32 table = row_offset(&layout->stage_tables, i);

		mark_late(late, table + row_offset(rows, rows->count - request->late_stages),
			  request->late_stages * rows->stride);
		mark_ranges(late, request, KHPROF_PART_STAGE_APP, table + layout->stage_app.offset);
	}
	mark_late(late, late_jobs, layout->region_size - late_jobs);
	run->ready_pages = page_count - bitmap_weight(late, page_count);
	return late;
}

/*
 * The bytes that a new region is charged for: the ready pages, the spare one and two arrays. Late
 * slots are paid for too, since a probe cannot ask the quota.
 */
size_t khprof_region_cost(const struct khprof_run *run)
{
	const size_t pages = run->ready_pages + 1 +
			     (run->late_slots ? slot_pages(&run->layout) : 0);

	return (pages << PAGE_SHIFT) + 2 * header_size(run->layout.region_size >> PAGE_SHIFT);
}

/* The node of the CPU whose row of @table has page @index, if there is one. */
static int node_in(const struct khprof_table *table, unsigned long index)
{
	const u32 cpu = ((u32)(index << PAGE_SHIFT) - table->offset) / table->stride;

	return cpu < table->count && cpu_online(cpu) ? cpu_to_node(cpu) : NUMA_NO_NODE;
}

/* A page that belongs to one CPU comes from that CPU's node. */
static struct page *alloc_mappable(const struct khprof_region *region, unsigned long index,
				   gfp_t flags)
{
	const int node = max(node_in(&region->cpus, index), node_in(&region->stage_tables, index));
	struct page *page = node == NUMA_NO_NODE ? alloc_page(flags | __GFP_ZERO) :
						   alloc_pages_node(node, flags | __GFP_ZERO, 0);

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

/* Gives page @index memory, unless another thread is quicker. Returns whether this call did. */
static bool fill(struct khprof_region *region, unsigned long index, gfp_t flags)
{
	struct page *page = alloc_mappable(region, index, flags);
	unsigned long end = READ_ONCE(region->end);

	while (end <= index && !try_cmpxchg(&region->end, &end, index + 1))
		;
	/* Publishes the zeros to those who load the pointer and then read through it. */
	if (page && !cmpxchg(&region->pages[index], NULL, page)) {
		atomic_inc(&region->filled);
		return true;
	}
	put_mappable(page);
	return false;
}

static void release(struct kref *ref)
{
	struct khprof_region *region = container_of(ref, struct khprof_region, ref);
	const size_t charged = region->charged + atomic_read(&region->late_count) * PAGE_SIZE;
	unsigned long i;

	vunmap(region->address);
	for (i = 0; i < region->end; i++) {
		if (!region->pages[i])
			continue;
		/* A mapping holds its file, and that holds both the region and the run. */
		put_mappable(region->pages[i]);
		cond_resched();
	}
	put_mappable(region->spare);
	if (charged)
		khprof_quota_uncharge(region->user, charged);
	vfree(region);
}

void khprof_region_put(struct khprof_region *region)
{
	if (region)
		kref_put(&region->ref, release);
}

static struct khprof_region *alloc_empty(const struct khprof_run *run)
{
	const unsigned long page_count = run->layout.region_size >> PAGE_SHIFT;
	/* Unlike kvzalloc(), __vmalloc() does not round up to a power of two. */
	struct khprof_region *region = __vmalloc(header_size(page_count), KHPROF_GFP | __GFP_ZERO);

	if (region) {
		kref_init(&region->ref);
		region->user = run->user;
		region->page_count = page_count;
		region->cpus = run->layout.cpus;
		region->stage_tables = run->layout.stage_tables;
	}
	return region;
}

/*
 * Allocates the live region, and also the frozen copy's array of pages, so that ending the run
 * cannot fail. On success the two take over their part of the run's charge.
 */
int khprof_region_create(struct khprof_run *run, const unsigned long *late)
{
	const struct khprof_layout *layout = &run->layout;
	const u32 mapped = run->late_slots ? layout->slots.offset : layout->shared.offset;
	struct khprof_region *region = alloc_empty(run);
	unsigned long i;

	run->region = region;
	run->frozen = alloc_empty(run);
	if (!region || !run->frozen)
		return -ENOMEM;
	region->spare = alloc_mappable(region, 0, KHPROF_GFP);
	if (!region->spare)
		return -ENOMEM;
	for_each_clear_bit(i, late, region->page_count) {
		if (!fill(region, i, KHPROF_GFP))
			return -ENOMEM;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	region->address = vmap(region->pages, PFN_DOWN(mapped), VM_MAP, PAGE_KERNEL);
	if (!region->address)
		return -ENOMEM;

	memcpy(region->address, &run->layout, sizeof(run->layout));
	run->cpu_totals = region->address + run->layout.cpus.offset + run->layout.cpu_totals.offset;
	run->running = region->address + run->layout.cpus.offset + run->layout.running.offset;
	run->homes = region->address + run->layout.homes.offset;
	run->stage_pages = &region->pages[run->layout.stage_tables.offset >> PAGE_SHIFT];
	run->job_pages = &region->pages[run->layout.jobs.offset >> PAGE_SHIFT];
	run->switch_rows = region->address + run->layout.switches.offset;
	region->first_unpaid = PFN_DOWN(layout->shared.offset);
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

	frozen->end = READ_ONCE(live->end);
	for (i = 0; i < frozen->end; i++) {
		struct page *page = READ_ONCE(live->pages[i]);

		if (!page)
			continue;
		cond_resched();
		if (!memchr_inv(page_address(page), 0, PAGE_SIZE))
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
 * Returns page @index, after giving it memory if need be, or NULL. That is charged to the
 * caller's cgroup. A refused fault would kill the program, so past the quota it gets the spare page.
 */
static struct page *touch(struct khprof_region *region, unsigned long index, gfp_t flags)
{
	struct page *page = READ_ONCE(region->pages[index]);

	if (page)
		return page;
	if (index < region->first_unpaid) {
		fill(region, index, flags);
	} else if (!khprof_quota_stretch(region->user, PAGE_SIZE)) {
		WRITE_ONCE(region->starved, true);
		return region->spare;
	} else if (fill(region, index, flags)) {
		atomic_inc(&region->late_count);
	} else {
		khprof_quota_uncharge(region->user, PAGE_SIZE);
	}
	return READ_ONCE(region->pages[index]);
}

/* Makes sure that a slot has memory in the region, and returns whether it has. */
bool khprof_region_provide_slot(struct khprof_run *run, unsigned int slot, gfp_t flags)
{
	const unsigned long index = PFN_DOWN(row_offset(&run->layout.slots, slot));

	if (!READ_ONCE(run->region->pages[index]))
		fill(run->region, index, flags);
	return READ_ONCE(run->region->pages[index]);
}

/* The slot must have memory. */
struct khprof_slot *khprof_region_slot(const struct khprof_run *run, unsigned int slot)
{
	const u32 offset = row_offset(&run->layout.slots, slot);

	return run->late_slots ? khprof_in_pages(run->region->pages, offset) :
				 run->region->address + offset;
}

/* Gives memory to the stage rows that a process which joins might use without touching them. */
int khprof_region_prepare_join(struct khprof_region *region, const struct khprof_layout *layout)
{
	const u32 size = min(layout->stage_rows.count, UNTOUCHED_ROWS) * layout->stage_rows.stride;
	u32 cpu, index;

	for (cpu = 0; cpu < layout->stage_tables.count; cpu++) {
		const u32 table = row_offset(&layout->stage_tables, cpu);

		for (index = PFN_DOWN(table); index < PFN_UP(table + size); index++) {
			if (!touch(region, index, KHPROF_GFP))
				return -ENOMEM;
		}
		cond_resched();
	}
	return 0;
}

static vm_fault_t fault(struct vm_fault *vmf)
{
	struct khprof_region *region = vmf->vma->vm_private_data;
	unsigned long index = vmf->pgoff;

	if (index >= region->page_count)
		return VM_FAULT_SIGBUS;
	index = array_index_nospec(index, region->page_count);
	/* Like any first touch of memory, this may wake the OOM killer. */
	vmf->page = touch(region, index, GFP_KERNEL_ACCOUNT);
	if (!vmf->page)
		return VM_FAULT_OOM;
	get_page(vmf->page);
	khprof_account_own_fault();
	if (vmf->vma->vm_flags & VM_WRITE)
		khprof_memory_note_region_fault(region);
	return 0;
}

static const struct vm_operations_struct operations = { .fault = fault };

/*
 * Maps at once all the pages that exist, which costs far less than a fault for each. The mapping
 * holds the file, and the file holds @region.
 */
int khprof_region_map(struct khprof_region *region, struct vm_area_struct *vma)
{
	const unsigned long last = READ_ONCE(region->end);
	unsigned long first, end, count;
	int err = 0;

	if (vma->vm_pgoff || vma_pages(vma) != region->page_count)
		return -EINVAL;
	vma->vm_ops = &operations;
	vma->vm_private_data = region;
	/* Without VM_IO, mlockall() would touch every late page. */
	vm_flags_set(vma, VM_IO | VM_DONTEXPAND | VM_DONTDUMP);
	for (first = 0; !err && first < last; first = end + 1) {
		for (end = first; end < last && READ_ONCE(region->pages[end]); end++)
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

	for (i = 0; i < frozen->end; i++) {
		if (!frozen->pages[i])
			continue;
		if (copy_to_user(to + (i << PAGE_SHIFT), page_address(frozen->pages[i]), PAGE_SIZE))
			return -EFAULT;
		cond_resched();
	}
	return 0;
}

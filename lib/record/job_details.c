// SPDX-License-Identifier: MIT
/*
 * Maps and clears the details of jobs. A job row keeps its mapping for the rest of the run, since a
 * thread may still be in a job that has ended. That thread holds the row, so no later job has it.
 */
#include "record/job_details.h"

#include <errno.h>
#include <sys/mman.h>

static size_t size_for(const struct khprof_region *region)
{
	return sizeof(struct khprof_job_details) +
	       khprof_job_histograms(region) * sizeof(struct khprof_job_histogram) +
	       khprof_job_span_room(region) * KHPROF_RING_ROW_SIZE(struct khprof_span_entry);
}

/* The pages are unlocked before they are writable, or mlockall() would fill them all. */
static int map(struct khprof_run *run, uint32_t row)
{
	const size_t size = size_for(&run->region);
	void *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
			   0);

	if (pages == MAP_FAILED)
		return -ENOMEM;
	munlock(pages, size);
	madvise(pages, size, MADV_NOHUGEPAGE);
	if (mprotect(pages, size, PROT_READ | PROT_WRITE)) {
		munmap(pages, size);
		return -ENOMEM;
	}
	run->details_size = size;
	khprof_release(&run->details[row], pages);
	return 0;
}

int khprof_details_clear(const struct khprof_run *run, struct khprof_job_details *details)
{
	const size_t size = size_for(&run->region);

	khprof_store(&details->job, 0);
	munlock(details, size);
	return madvise(details, size, MADV_DONTNEED) ? -errno : 0;
}

int khprof_details_begin(struct khprof_run *run, uint32_t row, khprof_job_t job)
{
	struct khprof_lock lock;
	int err = 0;

	khprof_lock(&lock);
	if (!run->details[row])
		err = map(run, row);
	else if (khprof_load(&run->details[row]->job) != job.opaque)
		/* A thread may have written here since the last job was cleared. */
		err = khprof_details_clear(run, run->details[row]);
	if (!err)
		khprof_release(&run->details[row]->job, job.opaque);
	khprof_unlock(&lock);
	return err;
}

void khprof_details_unmap(struct khprof_run *run)
{
	size_t row;

	for (row = 0; run->details_size && row < KHPROF_COUNT_OF(run->details); row++) {
		if (run->details[row])
			munmap(run->details[row], run->details_size);
		run->details[row] = NULL;
	}
	run->details_size = 0;
}

/* SPDX-License-Identifier: MIT */
/* Keeps the histograms and spans of the jobs that ask for them; see region/job_details.h. */
#ifndef KHPROF_RECORD_JOB_DETAILS_H
#define KHPROF_RECORD_JOB_DETAILS_H

#include "record/thread.h"
#include "region/job_details.h"

/* Begins to keep the details of @job, whose @row the caller holds. Returns 0 or -errno. */
int khprof_details_begin(struct khprof_run *run, uint32_t row, khprof_job_t job);
/* Stops keeping them, and gives their memory back. Returns 0 or -errno. */
int khprof_details_clear(const struct khprof_run *run, struct khprof_job_details *details);
/* Unmaps the details of a run that no thread can still be recording into. */
void khprof_details_unmap(struct khprof_run *run);

/* job.c. The details of the job in a @row that the thread holds, or NULL if they are not kept. */
struct khprof_job_details *khprof_details_of(const struct khprof_thread_state *self, uint32_t row);

KHPROF_INLINE void khprof_details_count(struct khprof_job_histogram *histogram, uint64_t value)
{
	/* The extremes come first, so that no reader has a count without them. */
	khprof_raise(&histogram->inverted_min, ~value);
	khprof_raise(&histogram->max, value);
	khprof_fetch_add(&histogram->sum, value);
	khprof_fetch_add(&histogram->bucket[khprof_bucket_of(value)], 1);
}

#endif /* KHPROF_RECORD_JOB_DETAILS_H */

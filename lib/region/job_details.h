/* SPDX-License-Identifier: MIT */
/*
 * The histograms and spans of one job, after khprof_job_keep_details().
 *
 * They are too large for every job's row, and only the job's own process reads them. So they are in
 * private pages, of which only those in use take memory: this struct, a histogram for each stage
 * row and each distribution row, and a ring of spans.
 */
#ifndef KHPROF_REGION_JOB_DETAILS_H
#define KHPROF_REGION_JOB_DETAILS_H

#include "base/histogram.h"
#include "region/ring.h"

#define KHPROF_JOB_SPANS 65536U

/* Threads add to it atomically. */
struct khprof_job_histogram {
	uint64_t sum;
	uint64_t inverted_min;
	uint64_t max;
	uint64_t bucket[KHPROF_BUCKETS];
};

struct khprof_job_details {
	uint64_t job; /* the handle of the job that they are kept for, or 0 */
	uint64_t spans_emitted;
	struct khprof_job_histogram histogram[];
};

/* The index of a distribution's histogram. A stage's is its row. */
KHPROF_INLINE size_t khprof_job_distribution(const struct khprof_region *region, uint32_t row)
{
	return (size_t)khprof_rows(region, KHPROF_TABLE_STAGES) + row;
}

KHPROF_INLINE size_t khprof_job_histograms(const struct khprof_region *region)
{
	return khprof_job_distribution(region, khprof_rows(region, KHPROF_TABLE_DISTRIBUTIONS));
}

/* It is 0 in a run without a timeline. */
KHPROF_INLINE uint32_t khprof_job_span_room(const struct khprof_region *region)
{
	const uint32_t room = khprof_ring_room(region, KHPROF_RING_SPANS);

	return room < KHPROF_JOB_SPANS ? room : KHPROF_JOB_SPANS;
}

KHPROF_INLINE struct khprof_ring_view khprof_job_spans(const struct khprof_region *region,
						       struct khprof_job_details *details)
{
	return (struct khprof_ring_view){
		&details->spans_emitted, (char *)&details->histogram[khprof_job_histograms(region)],
		khprof_job_span_room(region), KHPROF_RING_ROW_SIZE(struct khprof_span_entry)
	};
}

#endif /* KHPROF_REGION_JOB_DETAILS_H */

/* SPDX-License-Identifier: MIT */
/*
 * Maps values to the buckets of a histogram. Values below 16 have a bucket each; above that, each
 * power of two has eight. A bucket's middle is then within 6.25% of any value in it.
 */
#ifndef KHPROF_BASE_HISTOGRAM_H
#define KHPROF_BASE_HISTOGRAM_H

#include "khprof.h"

#define KHPROF_BUCKETS 496

static inline uint32_t khprof_bucket_of(uint64_t value)
{
	const uint32_t shift = 60 - (uint32_t)__builtin_clzll(value | 8);

	return shift * 8 + (uint32_t)(value >> shift);
}

static inline uint64_t khprof_bucket_low(uint32_t bucket)
{
	return bucket < 16 ? bucket : (uint64_t)(8 + bucket % 8) << (bucket / 8 - 1);
}

static inline uint64_t khprof_bucket_high(uint32_t bucket)
{
	return bucket + 1 < KHPROF_BUCKETS ? khprof_bucket_low(bucket + 1) - 1 : UINT64_MAX;
}

#endif /* KHPROF_BASE_HISTOGRAM_H */

// SPDX-License-Identifier: GPL-2.0
/* A prometheus-cpp histogram, with a bucket for each power of two: an eighth as fine as khprof's. */
#include <prometheus/histogram.h>

extern "C" {
#include "peers.h"
}

static prometheus::Histogram *histogram;

static void prepare()
{
	prometheus::Histogram::BucketBoundaries bounds;

	for (int bit = 0; bit <= SAMPLE_VALUE_BITS; bit++)
		bounds.push_back(1 << bit);
	histogram = new prometheus::Histogram(bounds);
}

static void loop(uint64_t count)
{
	REPEAT(count, histogram->Observe(sample_value(i)));
}

static uint64_t total(const struct khprof_snapshot *)
{
	return histogram->Collect().histogram.sample_count;
}

const struct subject peer_histogram = {
	.name = "prometheus-cpp",
	.prepare = prepare,
	.loop = loop,
	.total = total,
};

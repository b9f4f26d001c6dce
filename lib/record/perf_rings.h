/* SPDX-License-Identifier: MIT */
/*
 * The three perf events with which a thread watches itself. Each has a ring that the kernel
 * overwrites as it goes round, and whose head counts every byte that was ever written. A fault's
 * record is a bare header, so the head alone counts faults, however many there are. Only the ring
 * of switches is read.
 */
#ifndef KHPROF_RECORD_PERF_RINGS_H
#define KHPROF_RECORD_PERF_RINGS_H

#include <linux/perf_event.h>

#include "region/perf_rows.h"

enum khprof_perf_ring {
	KHPROF_SWITCH_RING,
	KHPROF_MINOR_RING,
	KHPROF_MAJOR_RING,
	KHPROF_PERF_RINGS
};

/* This clock keeps a fixed ratio to the cycle counter, since nothing adjusts it. */
#define KHPROF_PERF_CLOCK CLOCK_MONOTONIC_RAW

/* A whole number of pages, of any size that Linux has on x86-64 and arm64. */
#define KHPROF_SWITCH_RING_SIZE 65536

struct khprof_switch_record {
	struct perf_event_header header;
	uint64_t time_ns;
};

struct khprof_perf_rings {
	struct perf_event_mmap_page *page[KHPROF_PERF_RINGS]; /* NULL if the ring is not mapped */
	const struct khprof_switch_record *switches;
};

/* Opens all of the calling thread's rings, or none. No descriptor stays open. */
enum khprof_perf_refusal khprof_perf_rings_open(struct khprof_perf_rings *rings);
/* Ends the events, but leaves blank pages in their place, since their thread may be reading. */
void khprof_perf_rings_blank(const struct khprof_perf_rings *rings);
/* A fork inherits no rings, and must not call this on a copy of its parent's. */
void khprof_perf_rings_close(struct khprof_perf_rings *rings);

KHPROF_INLINE uint64_t khprof_perf_head(const struct khprof_perf_rings *rings,
					enum khprof_perf_ring ring)
{
	return khprof_load(&rings->page[ring]->data_head);
}

#endif /* KHPROF_RECORD_PERF_RINGS_H */

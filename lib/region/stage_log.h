/* SPDX-License-Identifier: MIT */
/*
 * The layout of the stage log, which tells an observer what stage a thread was in at a given
 * moment. record/stage_log_writer.c writes it, and observe/stage_log_reader.c reads it.
 *
 * An interval is a thread's time from one edge to the next. The open interval is in the thread's
 * slot. An interval that ends goes to the thread's ring, but only if it was long enough to have
 * held an interrupt or a switch, since nobody asks about any other moment. That bounds what a CPU
 * can log, however fast the spans come.
 *
 * A thread may be killed at any point, so it leaves its last interval in the slot, and the slot's
 * next thread logs it.
 */
#ifndef KHPROF_REGION_STAGE_LOG_H
#define KHPROF_REGION_STAGE_LOG_H

#include "region/ring.h"

/* No interrupt that takes a sample is as short as this. */
#define KHPROF_SHORTEST_LOGGED_NS 600

/* Entries in each ring. */
#define KHPROF_LOG_ROOM 65536

/*
 * The word of an open interval. Its label set and stage row together are the stage key.
 *
 *   63                        20 19       10 9         0
 *  +----------------------------+-----------+-----------+
 *  | low bits of the start time | label set | stage row |
 *  +----------------------------+-----------+-----------+
 */
#define KHPROF_INTERVAL_SHIFT (2 * KHPROF_ROW_BITS)
#define KHPROF_STAGE_KEY_MASK ((1U << KHPROF_INTERVAL_SHIFT) - 1)

struct khprof_log_summary {
	/* No slot from this number on has had a thread that logs. */
	uint64_t slots_used;
	uint64_t joins; /* threads that have joined, each counted once its JOIN is in a ring */
	uint64_t pid_namespace; /* the inode of the creator's pid namespace */
	/*
	 * Threads in another pid namespace, which do not log, since their ids would mean nothing to
	 * the reader.
	 */
	uint64_t foreign_threads;
};

enum khprof_interval_kind {
	KHPROF_INTERVAL_ENDED,
	KHPROF_INTERVAL_JOIN, /* has no length; before it the thread was in no span */
	KHPROF_INTERVAL_LAST /* the thread's last; after it the thread was in no span, or gone */
};

/*
 * An entry of the stage log's rings. On a little-endian machine its third word is:
 *
 *   63  52 51       42 41       32 31  0
 *  +------+-----------+-----------+-----+
 *  | kind | label set | stage row | tid |
 *  +------+-----------+-----------+-----+
 */
struct khprof_interval_entry {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t tid;
	uint32_t stage_key : KHPROF_INTERVAL_SHIFT;
	uint32_t kind : 32 - KHPROF_INTERVAL_SHIFT;
};

static inline uint32_t khprof_interval_stage_key(uint64_t interval)
{
	return interval & KHPROF_STAGE_KEY_MASK;
}

/*
 * The start of an open interval that began no later than @until_ns. The word's time wraps in under
 * five hours; for an older interval, the result is a later moment within the same interval.
 */
static inline uint64_t khprof_interval_start(uint64_t interval, uint64_t until_ns)
{
	return until_ns - ((until_ns - (interval >> KHPROF_INTERVAL_SHIFT)) &
			   UINT64_MAX >> KHPROF_INTERVAL_SHIFT);
}

/* How many rings the stage log has: 0 in a run without one. */
static inline uint32_t khprof_log_rings(const struct khprof_region *region)
{
	return khprof_rows(region, KHPROF_TABLE_LOG_HEADS);
}

static inline struct khprof_log_summary *khprof_log_summary(const struct khprof_region *region)
{
	return khprof_shared(region, KHPROF_TABLE_LOG_SUMMARY, 0);
}

static inline uint64_t *khprof_log_head(const struct khprof_region *region, uint32_t ring)
{
	return khprof_shared(region, KHPROF_TABLE_LOG_HEADS, ring);
}

static inline uint64_t *khprof_log_row(const struct khprof_region *region, uint32_t ring,
				       uint64_t sequence)
{
	return khprof_shared(region, KHPROF_TABLE_LOG_INTERVALS,
			     (size_t)ring * KHPROF_LOG_ROOM + (size_t)(sequence % KHPROF_LOG_ROOM));
}

#endif /* KHPROF_REGION_STAGE_LOG_H */

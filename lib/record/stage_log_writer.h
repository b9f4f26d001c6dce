/* SPDX-License-Identifier: MIT */
/* Writes the stage log, whose layout is in region/stage_log.h. */
#ifndef KHPROF_RECORD_STAGE_LOG_WRITER_H
#define KHPROF_RECORD_STAGE_LOG_WRITER_H

#include "record/thread.h"
#include "region/stage_log.h"

/* The creator of a run calls this, whether or not the run has a stage log. */
void khprof_log_begin(const struct khprof_region *region);

/*
 * Each thread calls this before its first edge, at self->edge_ns, whether or not the run has a
 * stage log. @number is the thread's number in the run, which picks its ring.
 */
void khprof_log_join(struct khprof_thread_state *self, uint64_t number);

KHPROF_INLINE void khprof_log_push(const struct khprof_thread_state *self,
				   struct khprof_interval_entry entry)
{
	const struct khprof_ring_view *ring = &self->log_ring;
	const uint64_t sequence = khprof_fetch_add(ring->head, 1);

	khprof_entry_write((void *)(ring->rows + sequence % KHPROF_LOG_ROOM * ring->stride),
			   sequence, &entry, sizeof(entry));
}

/* The release ensures that a reader who sees the new interval finds the old one in its ring. */
KHPROF_INLINE void khprof_log_open(const struct khprof_thread_state *self, uint64_t stage_key,
				   uint64_t now)
{
	khprof_release(&self->position->interval, now << KHPROF_INTERVAL_SHIFT | stage_key);
}

/* Being cold keeps this out of line, so that a short interval saves few registers. */
static inline KHPROF_RECORDING __attribute__((cold)) void
khprof_log_interval(const struct khprof_thread_state *self, uint32_t stage_key, uint64_t now)
{
	khprof_log_push(self, (struct khprof_interval_entry){ self->edge_ns, now, self->tid,
							      stage_key, KHPROF_INTERVAL_ENDED });
}

/* A thread that logs calls this at each edge, as it goes from @left_row to @row at @now. */
KHPROF_INLINE void khprof_log_edge(struct khprof_thread_state *self, unsigned int extras,
				   uint32_t left_row, uint32_t row, uint64_t now)
{
	uint32_t left_key = left_row, key = row;

	if (extras & KHPROF_EXTRA_LABELS) {
		left_key |= self->logged_labels << KHPROF_ROW_BITS;
		key |= self->label_set << KHPROF_ROW_BITS;
		self->logged_labels = self->label_set;
	}
	if (unlikely(now - self->edge_ns >= KHPROF_SHORTEST_LOGGED_NS))
		khprof_log_interval(self, left_key, now);
	khprof_log_open(self, key, now);
}

#endif /* KHPROF_RECORD_STAGE_LOG_WRITER_H */

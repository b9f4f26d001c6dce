/* SPDX-License-Identifier: MIT */
/*
 * Checks from another thread or process whether a span is still open. It is inline because the
 * heap's preload library needs it too, and links nothing from this folder.
 */
#ifndef KHPROF_OBSERVE_OPEN_FRAME_H
#define KHPROF_OBSERVE_OPEN_FRAME_H

#include "region/region.h"

/*
 * Whether slot @number has @frame at @level on its stack of spans. If the thread exited inside the
 * span, this stays true until another thread takes the slot. Any arguments are safe.
 */
static inline bool khprof_frame_is_open(const struct khprof_region *region, uint32_t number,
					uint32_t level, uint64_t frame)
{
	struct khprof_slot *slot;

	if (number >= region->layout.slots.count ||
	    level >= khprof_rows(region, KHPROF_TABLE_FRAMES))
		return false;
	slot = khprof_slot(region, number);
	return level < khprof_acquire(&slot->depth) &&
	       khprof_load(khprof_slot_part(region, slot, KHPROF_TABLE_FRAMES, level)) == frame;
}

#endif /* KHPROF_OBSERVE_OPEN_FRAME_H */

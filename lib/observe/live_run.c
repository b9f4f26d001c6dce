// SPDX-License-Identifier: MIT
#include "observe/live_run.h"

#include "observe/open_frame.h"
#include "region/paths.h"
#include "region/rows.h"
#include "region/suspend.h"
#include "region/userspace_state.h"

bool khprof_observer_is_mapped(const struct khprof_observer *observer)
{
	return khprof_observer_region(observer)->base;
}

bool khprof_observer_uses_module(const struct khprof_observer *observer)
{
	return khprof_observer_region(observer)->module;
}

uint64_t khprof_observer_run_id(const struct khprof_observer *observer)
{
	return khprof_observer_region(observer)->layout.id;
}

struct khprof_clock khprof_observer_clock(const struct khprof_observer *observer)
{
	return khprof_clock_of(&khprof_observer_region(observer)->layout);
}

uint64_t khprof_observer_start_ns(struct khprof_observer *observer)
{
	const struct khprof_region *region = khprof_observer_region(observer);
	struct khprof_report report = { .size = sizeof(report) };

	if (!region->module)
		return khprof_load(&khprof_userspace_state(region)->start_ns);
	return khprof_observer_call(observer, KHPROF_IOC_REPORT, &report) ? 0 : report.start_ns;
}

uint64_t khprof_observer_now_ns(const struct khprof_observer *observer)
{
	return khprof_run_now(khprof_observer_region(observer));
}

uint64_t khprof_observer_paused_ns(const struct khprof_observer *observer)
{
	const struct khprof_clock clock = khprof_observer_clock(observer);

	return khprof_paused_ns(khprof_observer_region(observer), khprof_now(&clock));
}

uint64_t khprof_observer_live_bytes(const struct khprof_observer *observer, uint32_t row)
{
	const struct khprof_region *region = khprof_observer_region(observer);

	if (row >= khprof_stage_rows_used(region))
		return 0;
	return khprof_load(&khprof_stage_extras(region, row)->heap.live_bytes);
}

bool khprof_observer_frame_is_open(const struct khprof_observer *observer, uint32_t slot,
				   uint32_t level, uint64_t frame)
{
	return khprof_frame_is_open(khprof_observer_region(observer), slot, level, frame);
}

uint64_t khprof_observer_frame_start(const struct khprof_observer *observer, uint64_t frame,
				     uint64_t origin_ns)
{
	if (khprof_is_untimed(khprof_observer_region(observer)))
		return KHPROF_UNKNOWN;
	/* A frame has only the low bits of its time, so the difference must wrap as they do. */
	return ((frame >> KHPROF_ROW_BITS) - origin_ns) & UINT64_MAX >> KHPROF_ROW_BITS;
}

/* SPDX-License-Identifier: MIT */
/*
 * Single facts about an observed run, for callers that need them more often than they could take
 * a snapshot. These functions keep the region's layout out of khprof-dump.
 */
#ifndef KHPROF_OBSERVE_LIVE_RUN_H
#define KHPROF_OBSERVE_LIVE_RUN_H

#include "base/clock.h"
#include "observe/observer.h"

/* False if the run had already ended when the observer opened it. */
bool khprof_observer_is_mapped(const struct khprof_observer *observer);
/* False in userspace mode. */
bool khprof_observer_uses_module(const struct khprof_observer *observer);
uint64_t khprof_observer_run_id(const struct khprof_observer *observer);
struct khprof_clock khprof_observer_clock(const struct khprof_observer *observer);
/* When the run began, on its clock, or 0 if it has not begun yet. */
uint64_t khprof_observer_start_ns(struct khprof_observer *observer);

/* The functions below need a run that is mapped. */

/* The present time on the run's clock, without the time for which the machine was suspended. */
uint64_t khprof_observer_now_ns(const struct khprof_observer *observer);
/* That time, which the clock itself counts. */
uint64_t khprof_observer_paused_ns(const struct khprof_observer *observer);

/* The heap bytes that are live in a stage row, or 0 if the run has no such row. */
uint64_t khprof_observer_live_bytes(const struct khprof_observer *observer, uint32_t row);

/* Whether the thread in @slot still has @frame open, at @level on its stack of spans. */
bool khprof_observer_frame_is_open(const struct khprof_observer *observer, uint32_t slot,
				   uint32_t level, uint64_t frame);
/* How long after @origin_ns @frame was opened, or KHPROF_UNKNOWN if spans read no clock. */
uint64_t khprof_observer_frame_start(const struct khprof_observer *observer, uint64_t frame,
				     uint64_t origin_ns);

#endif /* KHPROF_OBSERVE_LIVE_RUN_H */

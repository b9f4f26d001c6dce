/* SPDX-License-Identifier: MIT */
/* A watch's side of a hold on the runs that userspace mode keeps; see backend/hold.h. */
#ifndef KHPROF_OBSERVE_KEPT_HOLD_H
#define KHPROF_OBSERVE_KEPT_HOLD_H

#include "observe/kept_run.h"

struct khprof_hold;

/* Holds the runs of the caller's scope. Returns NULL if no segment can be made. */
struct khprof_hold *khprof_hold_open(void);
/* Also removes the runs that only this hold has kept. */
void khprof_hold_close(struct khprof_hold *hold);

/*
 * Notes that the watch has seen @run, and whether it is @done with it. Returns false if the run has
 * just been removed, and counted as lost.
 */
bool khprof_hold_mark(struct khprof_hold *hold, const struct khprof_kept_run *run, bool done);
/* Says that no ended run is waiting to be read. */
void khprof_hold_caught_up(struct khprof_hold *hold);
/* Adds to both counts the runs that were lost since the last call. */
void khprof_hold_take_losses(struct khprof_hold *hold, uint64_t *forgotten, uint64_t *refused);

#endif /* KHPROF_OBSERVE_KEPT_HOLD_H */

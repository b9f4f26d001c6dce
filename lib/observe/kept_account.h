/* SPDX-License-Identifier: MIT */
/*
 * Takes the snapshot of a kept run from outside it. The figures that its own process would supply
 * come from procfs while it lives, and afterwards from what it left behind, if anything.
 */
#ifndef KHPROF_OBSERVE_KEPT_ACCOUNT_H
#define KHPROF_OBSERVE_KEPT_ACCOUNT_H

#include "backend/segment.h"

/* @creator made the segment. */
int khprof_kept_decode_live(const struct khprof_region *region, struct khprof_kept *kept,
			    pid_t creator, struct khprof_snapshot **snapshot);
int khprof_kept_decode_ended(const struct khprof_region *region, struct khprof_kept *kept,
			     struct khprof_snapshot **snapshot);

#endif /* KHPROF_OBSERVE_KEPT_ACCOUNT_H */

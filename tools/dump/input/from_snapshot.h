/* SPDX-License-Identifier: MIT */
/* Turns the flat tables of the library's snapshot into a record, and works out its findings. */
#ifndef DUMP_INPUT_FROM_SNAPSHOT_H
#define DUMP_INPUT_FROM_SNAPSHOT_H

#include "model/record.h"

struct record *record_from_snapshot(const struct khprof_snapshot *snapshot);

/*
 * Gives @record, which is of an interval that was subtracted from @whole, those figures since the
 * run's start that record_sum() could not get by adding intervals up.
 */
void record_add_so_far(struct record *record, const struct khprof_snapshot *whole);

#endif /* DUMP_INPUT_FROM_SNAPSHOT_H */

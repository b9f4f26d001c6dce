/* SPDX-License-Identifier: MIT */
/* --repeat auto: looking at the records so far, to see whether they are enough. */
#ifndef DUMP_CMD_RECORD_REPEAT_AUTO_H
#define DUMP_CMD_RECORD_REPEAT_AUTO_H

#include "cmd/record/repeat.h"

/* Tells compare that the repeats stopped on their result, so that it pays for the same looks. */
void repeat_auto_mark(struct record *record);

/*
 * Call it when each command has @repeats records. If those are to be the last, it
 * says why on stderr, and returns true with the status of the gates, or of an error.
 */
bool repeat_auto_is_done(const struct repeat_plan *plan, size_t repeats, int *status);

#endif /* DUMP_CMD_RECORD_REPEAT_AUTO_H */

/* SPDX-License-Identifier: MIT */
/* KHPROF_OUTPUT: which file a run is saved to, and which of its processes writes that. */
#ifndef KHPROF_RECORD_OUTPUT_H
#define KHPROF_RECORD_OUTPUT_H

#include <stdbool.h>

#include "khprof.h"

struct khprof_output;

/* The first three need the lock. The calling process has created or joined run @id. */
void khprof_output_begin(uint64_t id, bool creator);
/* The run could not start after all. */
void khprof_output_abandon(void);
/* The process is leaving run @id. Returns NULL if it has nothing to save. */
struct khprof_output *khprof_output_take(uint64_t id);

/* Frees @output. @snapshot is NULL if none could be had. Returns 0 or a negative errno. */
int khprof_output_save(struct khprof_output *output, const struct khprof_snapshot *snapshot);

/* Whether a process that exits without finishing should try to save. */
bool khprof_output_is_due_at_exit(void);

#endif /* KHPROF_RECORD_OUTPUT_H */

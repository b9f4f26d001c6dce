/* SPDX-License-Identifier: MIT */
/* Decides which file a run is saved to, and which of its processes writes it. */
#ifndef KHPROF_RECORD_OUTPUT_H
#define KHPROF_RECORD_OUTPUT_H

#include <stdbool.h>

#include "khprof.h"

struct khprof_output;

/*
 * The calling process has created or joined run @id. @option is the output that it named, or NULL
 * for KHPROF_OUTPUT. Needs the lock.
 */
void khprof_output_begin(uint64_t id, bool creator, const char *option);
/* The run could not start after all, or is to have another output. Needs the lock. */
void khprof_output_abandon(void);
/* The process is leaving run @id. Returns NULL if it has nothing to save. Needs the lock. */
struct khprof_output *khprof_output_take(uint64_t id);

/* Saves @snapshot, which is NULL if none could be taken, and frees @output. Returns 0 or -errno. */
int khprof_output_save(struct khprof_output *output, const struct khprof_snapshot *snapshot);

/* Whether a process that exits without finishing should try to save. */
bool khprof_output_is_due_at_exit(void);

#endif /* KHPROF_RECORD_OUTPUT_H */

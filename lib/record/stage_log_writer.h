/* SPDX-License-Identifier: MIT */
/* Writes the stage log, whose layout is in region/stage_log.h. */
#ifndef KHPROF_RECORD_STAGE_LOG_WRITER_H
#define KHPROF_RECORD_STAGE_LOG_WRITER_H

#include "region/stage_log.h"

struct khprof_thread_state;

/* The creator of a run calls this, whether or not the run has a stage log. */
void khprof_log_begin(const struct khprof_region *region);

/*
 * Each thread calls this before its first edge, at self->edge_ns, whether or not the run has a
 * stage log. @number is the thread's number in the run, which picks its ring.
 */
void khprof_log_join(struct khprof_thread_state *self, uint64_t number);

/* A thread that logs calls this at each edge, before it takes on @context at @now. */
void khprof_log_edge(struct khprof_thread_state *self, uint32_t context, uint64_t now);

#endif /* KHPROF_RECORD_STAGE_LOG_WRITER_H */

/* SPDX-License-Identifier: MIT */
/* Writing the stage log, whose layout is in region/stage_log.h. */
#ifndef KHPROF_RECORD_STAGE_LOG_WRITER_H
#define KHPROF_RECORD_STAGE_LOG_WRITER_H

#include "region/stage_log.h"

struct khprof_thread_state;

/* For the creator of any run. */
void khprof_log_begin(const struct khprof_region *region);

/* For thread @number of any run, before its first edge at self->edge_ns. */
void khprof_log_join(struct khprof_thread_state *self, uint64_t number);

/* For a thread that logs, before it takes on @context and its new labels at @now. */
void khprof_log_edge(struct khprof_thread_state *self, uint32_t context, uint64_t now);

#endif /* KHPROF_RECORD_STAGE_LOG_WRITER_H */

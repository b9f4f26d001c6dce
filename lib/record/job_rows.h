/* SPDX-License-Identifier: MIT */
/* Readies a job's row for its first job, and clears it for the next. */
#ifndef KHPROF_RECORD_JOB_ROWS_H
#define KHPROF_RECORD_JOB_ROWS_H

#include "record/thread.h"

/* A new row may have no memory yet, and the faults that give it some are not the job's. */
void khprof_job_row_touch(struct khprof_thread_state *self, uint32_t row);

/* Clears a row that nobody else holds, and then gives it the state word @free_state. */
void khprof_job_row_free(struct khprof_thread_state *self, uint32_t row, uint64_t free_state);

#endif /* KHPROF_RECORD_JOB_ROWS_H */

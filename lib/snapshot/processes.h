/* SPDX-License-Identifier: MIT */
/* Keeps a snapshot's programs in step with its processes, for the decoder and for subtraction. */
#ifndef KHPROF_SNAPSHOT_PROCESSES_H
#define KHPROF_SNAPSHOT_PROCESSES_H

#include "snapshot/builder.h"

#define KHPROF_GAP_PROCESS_ROWS "process-rows"

/* What one process adds to its program. */
struct khprof_program_row khprof_program_of(const struct khprof_process_row *process);
/* Both take rows of one name. A peak is the largest that is known, and stays in a difference. */
void khprof_program_add(struct khprof_program_row *to, const struct khprof_program_row *more);
void khprof_program_subtract(struct khprof_program_row *from,
			     const struct khprof_program_row *less);

/* Adds @more to the snapshot's program of its name, which is appended if it is new. */
void khprof_add_to_program(struct khprof_snapshot *snapshot, struct khprof_program_row more);

/* These are for qsort(), and give the orders of the two tables. */
int khprof_by_process_number(const void *left, const void *right);
int khprof_by_program_time(const void *left, const void *right);

/* Sorts both tables, and adds a gap if the programs count more than @rows new processes. */
void khprof_complete_processes(struct khprof_snapshot *snapshot, size_t rows);

#endif /* KHPROF_SNAPSHOT_PROCESSES_H */

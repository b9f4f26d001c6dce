/* SPDX-License-Identifier: MIT */
/* Turns the value of KHPROF_OUTPUT into a file's name. Both functions return 0 or -errno. */
#ifndef KHPROF_RECORD_OUTPUT_NAME_H
#define KHPROF_RECORD_OUTPUT_NAME_H

#include <limits.h>
#include <stdint.h>

/* Gives an absolute path that no earlier run of this process has had. Needs the lock. */
int khprof_output_name(const char *asked, uint64_t id, char path[PATH_MAX]);

/* Turns "run.khprof" into "run.ID.khprof", and "run" into "run.ID". */
int khprof_output_name_add_id(char path[PATH_MAX], uint64_t id);

#endif /* KHPROF_RECORD_OUTPUT_NAME_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* What a 32-bit program and its 64-bit test agree on. */
#ifndef KHPROF_TESTS_CALLER32_H
#define KHPROF_TESTS_CALLER32_H

#include "khprof_uapi.h"

#define CALLER32_ROW 3
#define CALLER32_FAULTS 16
#define CALLER32_WRITES 5
#define CALLER32_NR_WRITE 4
#define CALLER32_PERCENT (-50)

/* The program writes this to its stdout at the end. The members are as the module filled them. */
struct caller32_findings {
	struct khprof_layout layout;
	struct khprof_report report;
	struct khprof_task_report task;
	struct khprof_syscall_report writes;
	struct khprof_futex_report wait;
	struct khprof_outcome outcome;
	__s64 percent; /* of the experiment, as the program's slot had it */
	__u64 stage[KHPROF_FIELD_ROOM]; /* summed over the program's mapping of the region */
};

#endif /* KHPROF_TESTS_CALLER32_H */

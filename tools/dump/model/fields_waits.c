// SPDX-License-Identifier: MIT
/* Waits, ticks and the critical path. As in fields.c, the schema and the docs follow. */
#include "model/fields.h"

#define ROW struct wait
const struct field wait_fields[] = {
	{ IS(TEXT_OR_NULL, stage) },
	{ CHOICE(waker, cause_names) },
	{ IS(TEXT_OR_NULL, waker_stage) },
	{ IS(FLAG, lock) },
	{ IS(FIGURE, count) },
	{ IS(FIGURE, wait_ns) },
	{ 0 },
};
#undef ROW

#define ROW struct cpu_ticks
const struct field cpu_ticks_fields[] = {
	{ IS(TEXT_OR_NULL, stage) },
	{ IS(FIGURE, user) },
	{ IS(FIGURE, syscall) },
	{ IS(FIGURE, fault) },
	{ 0 },
};
#undef ROW

#define ROW struct path_sample
static const struct field sample_fields[] = {
	{ IS(FIGURE, time_ns) },
	{ IS(TEXT_OR_NULL, stage) },
	{ CHOICE(cause, cause_names) },
	{ IS(FLAG, lock) },
	{ IS(TEXT_OR_NULL, busiest_stage) },
	{ CHOICE(busiest_cause, cause_names) },
	{ IS(FIGURE, busiest_tasks) },
	{ IS(FIGURE, running) },
	{ IS(FIGURE, runnable) },
	{ IS(FIGURE, io_waiting) },
	{ IS(FIGURE, sleeping) },
	{ IS(FIGURE, lock_waiting) },
	{ 0 },
};
#undef ROW

#define ROW struct critical_path
const struct field critical_path_fields[] = {
	{ ROWS(TABLE, samples, sample_fields) },
	{ 0 },
};
#undef ROW

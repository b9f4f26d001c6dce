/* SPDX-License-Identifier: GPL-2.0 */
/* Runs without spans that are described by hand: their programs, threads and processes. */
#ifndef KHPROF_TESTS_BUILDS_H
#define KHPROF_TESTS_BUILDS_H

#include "model.h"

#define KERNEL(cpu_ms, sleep_ms) .kernel = { .cpu_ns = MS(cpu_ms), .sleep_ns = MS(sleep_ms) }

static inline void with_thread(const char *name, int cpu_ms, int sleep_ms)
{
	ADD(tasks, name, .wall_ns = MS(cpu_ms + sleep_ms), KERNEL(cpu_ms, sleep_ms));
	model->run.row->totals.cpu_ns += MS(cpu_ms);
	model->run.row->totals.sleep_ns += MS(sleep_ms);
	model->run.row->outside = model->run.row->totals;
}

/* A program whose one thread has its name. */
static inline void with_program(const char *name, int cpu_ms, int sleep_ms)
{
	ADD(programs, name, .count = 1, .wall_ns = MS(cpu_ms + sleep_ms),
	    .peak_resident_bytes = 1 << 20, KERNEL(cpu_ms, sleep_ms));
	with_thread(name, cpu_ms, sleep_ms);
}

static inline void model_to_json(void)
{
	REQUIRE_EQ(0, khprof_save(model, "saved"));
	output_of("khprof-dump show --format json -o in.json saved");
}

/* Sets a key of "in.json". */
static inline void set_key(const char *key, const char *text)
{
	json_object *record = sample_load();

	sample_set(record, "", key, text);
	sample_store(record);
}

#endif /* KHPROF_TESTS_BUILDS_H */

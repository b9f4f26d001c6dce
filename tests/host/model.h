/* SPDX-License-Identifier: GPL-2.0 */
/* Runs that are described by hand, and what khprof-dump finds in them. Times are in ms. */
#ifndef KHPROF_TESTS_MODEL_H
#define KHPROF_TESTS_MODEL_H

#include "../dump/sample.h"
#include "snapshot/builder.h"

#define MS(ms) ((uint64_t)(ms)*MILLISECOND)
#define MODEL_ROWS 128
#define OUTSIDE ""

static struct khprof_snapshot *model;

#define ADD(table, ...)                                                                         \
	(model->table.row[model->table.count] = (__typeof__(*model->table.row)){ __VA_ARGS__ }, \
	 fill_strings(&model->table.row[model->table.count++], KHPROF_STRINGS_IN_##table))

/* The strings that a row's initialiser leaves out are empty. */
static inline void fill_strings(void *row, int count)
{
	for (const char **text = row; count--; text++)
		*text = *text ?: "";
}

#define EMPTY_TABLE(table, type, strings, key_words)         \
	model->table.row = calloc(MODEL_ROWS, sizeof(type)); \
	model->table.count = 0;

/* A run of one second on four CPUs, with the module, in which nothing has happened yet. */
static inline void model_begin(void)
{
	static struct khprof_snapshot empty;

	enter_scratch_directory();
	model = &empty;
	KHPROF_SNAPSHOT_TABLES(EMPTY_TABLE)
	ADD(run, .mode = KHPROF_MODE_MODULE, .detail = KHPROF_DETAIL_IO, .wall_ns = MS(1000));
	ADD(summary, .ended = 1, .state = KHPROF_STATE_COMPLETED, .source = KHPROF_UNKNOWN);
	ADD(collectors, "cpu-topology", "");
	ADD(readings, "affinity_cpus", 0, 4);
}

static inline void in_state(enum khprof_state state, int from_ms, int until_ms)
{
	ADD(states, state, .start_ns = MS(from_ms), .wall_ns = MS(until_ms - from_ms));
	ADD(state_totals, state, 1, MS(until_ms - from_ms));
}

/* Members left at 0 mean one thread, the whole second, and an even share for each thread. */
struct stage_model {
	int threads, cpu, runqueue, sleep, io, busiest, from, until;
};

#define STAGE(name, ...) add_stage(name, (struct stage_model){ __VA_ARGS__ })

static inline struct khprof_stage_stats *add_stage(const char *name, struct stage_model stage)
{
	const uint64_t self_ns = MS(stage.cpu + stage.runqueue + stage.sleep + stage.io);
	const int threads = stage.threads ?: 1;

	ADD(stages, name, 100, self_ns, self_ns, .thread_count = threads,
	    .kernel = { MS(stage.cpu), MS(stage.runqueue), MS(stage.sleep), MS(stage.io) },
	    .busiest_thread_ns = MS(stage.busiest) ?: self_ns / threads,
	    .first_start_ns = MS(stage.from), .last_end_ns = MS(stage.until ?: 1000));
	return &model->stages.row[model->stages.count - 1];
}

/* A thread that lives for the whole second, all of it in spans. */
static inline void add_thread(int cpu_ms)
{
	ADD(tasks, "thread", .wall_ns = MS(1000), .busy_ns = MS(1000),
	    .kernel = { .cpu_ns = MS(cpu_ms), .sleep_ns = MS(1000 - cpu_ms) });
}

#define WAITS(stage, cause, waker_stage, count, ms, ...)                                    \
	ADD(waits, stage, waker_stage, .waker = KHPROF_CAUSE_##cause, false, count, MS(ms), \
	    __VA_ARGS__)
#define LOCK_WAITS(stage, waker_stage, count, ms, ...) \
	ADD(waits, stage, waker_stage, .waker = KHPROF_CAUSE_TASK, true, count, MS(ms), __VA_ARGS__)

/* A sample that names no program and thread is of one called "app". */
static inline void name_last_sample(void)
{
	struct khprof_sample_row *sample = &model->samples.row[model->samples.count - 1];

	if (!*sample->program)
		sample->program = "app";
	if (!*sample->thread)
		sample->thread = sample->program;
}

/* Continues the critical path for @ms, with a sample every 10 ms and @tasks running in @busiest. */
#define PATH(ms, stage, why, busiest, tasks, ...)                                        \
	do {                                                                             \
		for (int left = ms; left > 0; left -= 10) {                              \
			const uint64_t now = MS(10 * model->samples.count + 5);          \
                                                                                         \
			ADD(samples, stage, busiest, .time_ns = now, KHPROF_CAUSE_##why, \
			    .busiest_cause = KHPROF_CAUSE_CPU, .busiest_tasks = (tasks), \
			    .running = (tasks), __VA_ARGS__);                            \
			name_last_sample();                                              \
		}                                                                        \
	} while (0)

/* For PATH(): beside the path, a chain of work in @stage that ended at @end_ms. */
#define RIVAL(stage, why, end_ms) \
	.rival_stage = (stage), .rival_cause = KHPROF_CAUSE_##why, .rival_end_ns = MS(end_ms)
#define OF(name) .program = (name), .thread = (name)

/* Each finding of a file as "KIND STAGE STATE PERCENT; ", with "-" for null. */
static inline const char *findings_in(const char *file)
{
	json_object *record = record_from("khprof-dump show --format json %s", file);
	const uint64_t wall_ns = record_number(record, "wall_ns");
	uint64_t above = wall_ns;
	static char list[2048];
	char *end = list;

	for (size_t i = 0; i < record_length(record, "findings"); i++) {
		json_object *row = record_row(record, "findings", i);
		const uint64_t impact_ns = record_number(row, "impact_ns");

		REQUIRE(impact_ns <= above && *record_string(row, "text") &&
			*record_string(row, "advice"));
		above = impact_ns;
		end += sprintf(end, "%s %s %s %.0f; ", record_string(row, "kind"),
			       record_is_null(row, "stage") ? "-" : record_string(row, "stage"),
			       record_is_null(row, "state") ? "-" : record_string(row, "state"),
			       100.0 * (double)impact_ns / (double)wall_ns);
	}
	REQUIRE(end != list);
	return list;
}

/* The first finding of the run that findings() saved. */
static inline json_object *first_finding(void)
{
	return record_at(record_from("khprof-dump show --format json saved"), "findings.0");
}

static inline const char *first_text(void)
{
	return record_string(first_finding(), "text");
}

static inline const char *first_candidates(void)
{
	return json_object_to_json_string_ext(record_at(first_finding(), "candidates"),
					      JSON_C_TO_STRING_PLAIN);
}

/* Leaves the run in the file "saved". */
static inline const char *findings(void)
{
	REQUIRE_EQ(0, khprof_save(model, "saved"));
	return findings_in("saved");
}

#endif /* KHPROF_TESTS_MODEL_H */

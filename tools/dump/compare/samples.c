// SPDX-License-Identifier: MIT
#include "compare/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/errors.h"
#include "base/string_pool.h"
#include "input/input.h"
#include "model/paths.h"
#include "compare/machine.h"
#include "compare/sources.h"
#include "compare/stand_ins.h"

/* The stages, the programs or the threads of the records that were read so far. */
struct parts {
	struct series_list series;
	struct string_pool *names; /* a name's index is that of its series */
	size_t records; /* how many have any */
};

struct reader {
	struct samples *samples;
	struct record *memory;
	size_t size; /* the number of records */
	struct parts parts[PART_KINDS];
	struct parts paths;
	size_t best_by_thread; /* how many records' threads say more than their programs */
	/*
	 * What a stage counts as in a record that lacks it: 0, where it would have been
	 * measured.
	 */
	struct series absent;
	struct conditions *runs; /* in the order of reading */
	/*
	 * A side's only record is kept, because it may have come through a pipe that cannot be
	 * reread.
	 */
	struct record *only[SIDES];
};

static struct series new_series(struct reader *reader, const char *name)
{
	double *cells = record_alloc(reader->memory, reader->size, COLUMNS * sizeof(double));
	struct series series = {
		.name = name ? record_text(reader->memory, name) : NULL,
		.present = record_alloc(reader->memory, reader->size, sizeof(bool)),
	};

	for (size_t i = 0; i < COLUMN_WAITED * reader->size; i++)
		cells[i] = NAN;
	for (int column = 0; column < COLUMNS; column++)
		series.column[column] = cells + column * reader->size;
	return series;
}

static struct series *find_stage(const struct reader *reader, const char *name)
{
	const struct parts *stages = &reader->parts[PART_STAGE];
	const size_t index = string_pool_find(stages->names, name);

	return index == NOT_IN_POOL ? NULL : &stages->series.row[index];
}

/* Adds the series if it is new. */
static struct series *series_named(struct reader *reader, struct parts *parts, const char *name)
{
	const size_t index = string_pool_index(parts->names, name);

	if (index == parts->series.count)
		APPEND(parts->series, new_series(reader, name));
	return &parts->series.row[index];
}

static void put(struct series *series, int column, size_t number, uint64_t figure)
{
	series->column[column][number] = known(figure) ? (double)figure : NAN;
}

static void put_kernel(struct series *series, size_t number, const struct khprof_kernel *kernel)
{
	series->present[number] = true;
	put(series, COLUMN_UNDISTURBED, number, kernel->cpu_ns);
#define PUT_FIGURE(symbol, name, ...) put(series, MEASURE_##symbol, number, kernel->name);
	KHPROF_KERNEL_FIGURES(PUT_FIGURE)
}

static void note_measured(struct reader *reader, const struct series *series, size_t number)
{
	for (int column = 0; column < COLUMN_WAITED; column++) {
		if (!isnan(series->column[column][number]))
			put(&reader->absent, column, number, 0);
	}
}

/* A preemption lengthens a few spans by much, so the median span hardly shows it. */
static double typical_self_ns(const struct stage *stage)
{
	if (!known(stage->duration_ns.p50) || !known(stage->calls) || !known(stage->self_ns) ||
	    !or_zero(stage->total_ns))
		return NAN;
	return (double)stage->duration_ns.p50 * (double)stage->calls * (double)stage->self_ns /
	       (double)stage->total_ns;
}

static void take_stages(struct reader *reader, const struct record *record, size_t number)
{
	for (int measure = MEASURE_CALLS; !record->stages.count && measure <= MEASURE_SELF_NS;
	     measure++)
		put(&reader->absent, measure, number, 0);
	for_each_row(stage, record->stages) {
		struct series *series = series_named(reader, &reader->parts[PART_STAGE],
						     stage->name);

		/* If a record names a stage twice, the first row counts. */
		if (series->present[number])
			continue;
		put_kernel(series, number, &stage->kernel);
		put(series, MEASURE_CALLS, number, stage->calls);
		put(series, MEASURE_TOTAL_NS, number, stage->total_ns);
		put(series, MEASURE_SELF_NS, number, stage->self_ns);
		if (!known(stage->kernel.cpu_ns))
			series->column[COLUMN_UNDISTURBED][number] = typical_self_ns(stage);
		/* What the spans declare matters only where the kernel did not see the waits. */
		if (!record->waits.count || !knows_wakers(record))
			put(series, COLUMN_WAITED, number, or_zero(stage->blocked_ns));
		note_measured(reader, series, number);
	}
}

static void take_paths(struct reader *reader, const struct record *record, size_t number)
{
	struct record *texts = record_new();

	for_each_row(row, record->stage_tree) {
		struct series *series = series_named(reader, &reader->paths,
						     path_text(texts, &row->path));

		series->stage = series->stage ?:
					record_text(reader->memory, stage_of_path(&row->path));
		put_kernel(series, number, &row->kernel);
		put(series, MEASURE_CALLS, number, row->calls);
		put(series, MEASURE_TOTAL_NS, number, row->total_ns);
		put(series, MEASURE_SELF_NS, number, row->self_ns);
	}
	/* Which paths were merged differs from run to run. */
	for_each_row(gap, record->gaps)
		reader->paths.records -= !strcmp(gap->what, GAP_PATH_OVERFLOW);
	reader->paths.records += record->stage_tree.count > 0;
	record_free(texts);
}

/* Paths are compared only if every record has them all, and only where a stage has several. */
static void choose_paths(struct reader *reader)
{
	const struct series_list *all = &reader->paths.series;
	size_t *counts = allocated(calloc(all->count + 1, sizeof(*counts)));
	struct string_pool *stages = string_pool_new();

	for_each_row(series, *all)
		counts[string_pool_index(stages, series->stage)]++;
	for_each_row(series, *all) {
		if (reader->paths.records == reader->size &&
		    counts[string_pool_find(stages, series->stage)] > 1)
			APPEND(reader->samples->paths, *series);
	}
	string_pool_free(stages);
	free(counts);
}

static void take_waits(struct reader *reader, const struct record *record, size_t number)
{
	for_each_row(wait, record->waits) {
		struct series *series = &reader->samples->outside;

		if (wait->waker != KHPROF_CAUSE_TASK)
			continue;
		reader->samples->totals.column[COLUMN_WAITED][number] +=
			(double)or_zero(wait->wait_ns);
		if (wait->stage) {
			series = find_stage(reader, wait->stage);
			if (!series)
				continue;
		}
		series->column[COLUMN_WAITED][number] += (double)or_zero(wait->wait_ns);
	}
}

static void take_places(struct reader *reader, const struct record *record, size_t number,
			enum place_kind place_kind)
{
	const enum part_kind kind = place_kind == PLACE_PROGRAM ? PART_PROGRAM : PART_THREAD;
	const struct places places = find_places(record, place_kind);

	for_each_row(place, places) {
		struct series *series = series_named(reader, &reader->parts[kind], place->name);

		put_kernel(series, number, &place->kernel);
		put(series, MEASURE_SELF_NS, number, kernel_time(&place->kernel));
		put(series, COLUMN_WAITED, number, waited_for_tasks(record, place_kind, place));
		note_measured(reader, series, number);
	}
	reader->parts[kind].records += places.count > 0;
	free(places.row);
}

static void take_stand_ins(struct reader *reader, const struct record *record, size_t number)
{
	if (record->stages.count || !known(kernel_time(&record->totals)))
		return;
	take_places(reader, record, number, PLACE_PROGRAM);
	take_places(reader, record, number, PLACE_THREAD);
	reader->best_by_thread += stand_in_for_stages(record) == PLACE_THREAD;
}

/* A record with stages has no stand-ins, so those are chosen only if no record has a stage. */
static void choose_parts(struct reader *reader)
{
	struct samples *samples = reader->samples;
	const bool programs = reader->parts[PART_PROGRAM].records == reader->size;
	const bool threads = reader->parts[PART_THREAD].records == reader->size;

	if (threads && (!programs || reader->best_by_thread == reader->size))
		samples->kind = PART_THREAD;
	else if (programs)
		samples->kind = PART_PROGRAM;
	samples->stages = reader->parts[samples->kind].series;
	reader->parts[samples->kind].series = (struct series_list){ 0 };
	if (samples->kind != PART_STAGE)
		join_renamed(&samples->stages, &samples->design, reader->memory);
}

static void free_parts(struct reader *reader)
{
	for (struct parts *parts = reader->parts; parts < reader->parts + PART_KINDS; parts++) {
		free(parts->series.row);
		string_pool_free(parts->names);
	}
	free(reader->paths.series.row);
	string_pool_free(reader->paths.names);
}

static uint64_t reading_of(const struct record *record, const char *name, const char *key)
{
	for_each_row(collector, record->collectors) {
		for_each_row(reading, collector->readings) {
			if (!strcmp(collector->name, name) && !strcmp(reading->key, key))
				return reading->value;
		}
	}
	return KHPROF_UNKNOWN;
}

static struct conditions conditions_of(const struct record *record)
{
	const uint64_t delay_ns = known(record->totals.runqueue_ns) ?
					  record->totals.runqueue_ns :
					  reading_of(record, "scheduler-activity", "delay_ns");

	return (struct conditions){
		.seen_delay_ns = known(delay_ns) ? (double)delay_ns : NAN,
		.throttled_ns = (double)or_zero(reading_of(record, "cpu-topology", "throttled_ns")),
		.stolen_ns = (double)or_zero(record->steal_ns) +
			     (double)or_zero(record->interrupt_ns),
		.suspended = or_zero(record->machine_suspended_ns),
	};
}

static void take_record(struct reader *reader, const struct record *record, size_t number)
{
	struct series *totals = &reader->samples->totals, *outside = &reader->samples->outside;

	put_kernel(totals, number, &record->totals);
#define PUT_MEASURE(symbol, key, unit, noise, slack, label, figure) \
	put(totals, MEASURE_##symbol, number, figure);
	RUN_MEASURES(PUT_MEASURE)
	put_kernel(outside, number, &record->outside);
	put(outside, MEASURE_SELF_NS, number, kernel_time(&record->outside));
	note_measured(reader, outside, number);
	take_stages(reader, record, number);
	take_paths(reader, record, number);
	take_waits(reader, record, number);
	take_stand_ins(reader, record, number);
	reader->runs[number] = conditions_of(record);
}

static void take_profiles(struct samples *samples, const struct record *record, int side)
{
	struct record copy = *record;

	/* The two sides' programs may have different names, which would keep all their calls apart. */
	copy.profiles.by_stage = true;
	for (enum view_kind kind = 0; kind < VIEW_KINDS; kind++) {
		/* Stages are compared as parts, with confidence intervals, and not as a view. */
		if (kind != VIEW_STAGES)
			call_trees_add(samples->trees, &copy, kind, side);
	}
}

/* Puts the figures in the order of @starts, and fills in for the records that lack the part. */
static void arrange(const struct reader *reader, struct series *series, const struct start *starts)
{
	double *ordered = allocated(calloc(reader->size, sizeof(*ordered)));

	for (int column = 0; column < COLUMNS; column++) {
		for (size_t i = 0; i < reader->size; i++) {
			const size_t from = starts[i].record;

			ordered[i] = (series->present[from] ? series : &reader->absent)
					     ->column[column][from];
		}
		memcpy(series->column[column], ordered, reader->size * sizeof(*ordered));
	}
	free(ordered);
}

static void arrange_all(const struct reader *reader, const struct start *starts)
{
	struct samples *samples = reader->samples;

	arrange(reader, &samples->totals, starts);
	arrange(reader, &samples->outside, starts);
	for (size_t i = 0; i < samples->stages.count; i++)
		arrange(reader, &samples->stages.row[i], starts);
	for_each_mutable(series, samples->paths)
		arrange(reader, series, starts);
	samples->runs = record_alloc(reader->memory, reader->size, sizeof(*samples->runs));
	for (size_t i = 0; i < reader->size; i++)
		samples->runs[i] = reader->runs[starts[i].record];
}

static void begin_reading(struct reader *reader, const struct sources *sources)
{
	struct samples *samples = reader->samples;

	samples_free(samples);
	*samples = (struct samples){ .trees = call_trees_new() };
	for (int side = 0; side < SIDES; side++) {
		samples->names[side] = sources[side].name;
		samples->design.count[side] = sources[side].paths.count;
	}
	reader->size = design_size(&samples->design);
	free_parts(reader);
	for (int kind = 0; kind < PART_KINDS; kind++)
		reader->parts[kind] = (struct parts){ .names = string_pool_new() };
	reader->paths = (struct parts){ .names = string_pool_new() };
	reader->best_by_thread = 0;
	reader->runs = record_alloc(reader->memory, reader->size, sizeof(*reader->runs));
	reader->absent = new_series(reader, NULL);
	samples->totals = new_series(reader, NULL);
	samples->outside = new_series(reader, NULL);
}

/* Returns the records' starts, or NULL on failure. */
static struct start *read_records(struct reader *reader, const struct sources *sources)
{
	struct samples *samples = reader->samples;
	struct start *starts;
	size_t number = 0;

	begin_reading(reader, sources);
	starts = record_alloc(reader->memory, reader->size, sizeof(*starts));
	for (int side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < sources[side].paths.count; i++, number++) {
			const char *path = sources[side].paths.row[i];
			struct record *record = reader->only[side] ?: input_from_file(path);

			if (!record)
				return NULL;
			starts[number] = start_of(record, number);
			traits_take(&samples->traits, side, record,
				    source_name(path, reader->memory), reader->memory);
			take_record(reader, record, number);
			take_profiles(samples, record, side);
			if (sources[side].paths.count == 1)
				reader->only[side] = record;
			else
				record_free(record);
		}
	}
	choose_parts(reader);
	choose_paths(reader);
	sources_order(&samples->design, starts, reader->memory);
	arrange_all(reader, starts);
	return starts;
}

/*
 * Copies of a run are rare, and show only once all has been read. Then the others are read
 * again.
 */
static bool read_distinct_records(struct reader *reader, struct sources *sources)
{
	struct samples *samples = reader->samples;
	struct start *starts = read_records(reader, sources);
	struct copies copies;

	if (!starts || samples->traits.mixture)
		return starts;
	copies = sources_drop_copies(sources, starts);
	for (int side = 0; side < SIDES; side++) {
		if (sources[side].paths.count)
			continue;
		complain("cannot compare %s: experiments of predict paused every run there",
			 sources[side].name);
		return false;
	}
	if ((copies.within || copies.across || copies.experiments) &&
	    !read_records(reader, sources))
		return false;
	samples->copies = copies.within;
	samples->shared = copies.across;
	samples->experiments = copies.experiments;
	samples->same_runs = copies.same_runs;
	if (copies.same_runs)
		samples->design.paired = samples->design.interleaved = false;
	return true;
}

bool samples_read(struct samples *samples, char *const paths[SIDES], struct record *memory)
{
	struct reader reader = { .samples = samples, .memory = memory };
	struct design *design = &samples->design;
	struct sources sources[SIDES];
	bool ok;

	*samples = (struct samples){ 0 };
	ok = sources_list(&sources[SIDE_A], paths[SIDE_A], memory) &&
	     sources_list(&sources[SIDE_B], paths[SIDE_B], memory) &&
	     read_distinct_records(&reader, sources);
	free_parts(&reader);
	for (int side = 0; side < SIDES; side++)
		record_free(reader.only[side]);
	if (!ok)
		return false;
	samples->sequential = traits_shared(&samples->traits, "identity." REPEAT_KEY, REPEAT_AUTO);
	design->risk = samples->sequential ?
			       look_risk(MIN(design->count[SIDE_A], design->count[SIDE_B])) :
			       RISK;
	machine_assess(samples);
	return true;
}

void samples_free(struct samples *samples)
{
	traits_free(&samples->traits);
	free(samples->stages.row);
	free(samples->paths.row);
	call_trees_free(samples->trees);
}

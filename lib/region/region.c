// SPDX-License-Identifier: MIT
/* Chooses the layout of a new region, and checks a layout that another process chose. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "region/labels.h"
#include "region/names.h"
#include "region/paths.h"
#include "region/perf_rows.h"
#include "region/ring.h"
#include "region/stage_log.h"
#include "region/userspace_state.h"

#define APP_VERSION 1
#define LINE_SIZE 64
#define MAX_REGION_SIZE (1U << 30)
#define DEFAULT_TASKS 4096
#define OPEN_JOBS 1000 /* a job row takes no memory until it is used */
#define FEW_OPEN_JOBS 100
#define READY_STAGES 32
#define SLOWEST_JOBS 10
#define MAX_STRIPES 8
#define IDENTITY_KEYS (96 + 4) /* the program's keys, and the library's own */
#define BACKENDS 32
#define DEFAULT_EVENTS 2048
#define DEFAULT_ROUTES 256
#define DEFAULT_OPEN_LINKS 1024
#define DEFAULT_SPANS 65536
#define POOL_CHUNKS_PER_CPU 512
#define FEW_CHUNKS_PER_CPU 128
#define READY_CHUNKS 16
#define MAX_LOG_RINGS 16
/* A run may lack any column but the four times, whose sum is a stage's self time. */
#define LEAST_COLUMNS (KHPROF_FIELD_IO_WAIT_NS + 1)

_Static_assert(sizeof(struct khprof_app_layout) <= KHPROF_APP_LAYOUT_SIZE, "the layout fits");
_Static_assert(KHPROF_DROPS <= KHPROF_COUNT_OF(((struct khprof_control *)0)->drop), "drops fit");
_Static_assert(KHPROF_TABLE_LOG_SUMMARY == KHPROF_TABLE_RINGS + KHPROF_RINGS, "a table a ring");
_Static_assert(KHPROF_MAX_ROWS == 1 << KHPROF_ROW_BITS, "a row number has one width");

enum part {
	SHARED,
	CPU,
	STAGE,
	JOB,
	SLOT,
	PARTS
};

#define NAMES(kind)                          \
	[KHPROF_TABLE_NAMES + KHPROF_KIND_## \
		kind] = { SHARED, sizeof(struct khprof_name), KHPROF_MAX_ROWS }
#define RING(ring, entry)                    \
	[KHPROF_TABLE_RINGS + KHPROF_RING_## \
		ring] = { SHARED, KHPROF_RING_ROW_SIZE(struct entry), UINT32_MAX }

/*
 * For each table: its part, the least size of a row, and the most rows that this version handles.
 */
static const struct {
	enum part part;
	uint32_t size;
	uint32_t max_count;
} shapes[KHPROF_TABLES] = {
	[KHPROF_TABLE_CONTROL] = { SHARED, sizeof(struct khprof_control), 1 },
	NAMES(COUNTER),
	NAMES(GAUGE),
	NAMES(DISTRIBUTION),
	NAMES(STAGE),
	NAMES(INDEXED),
	NAMES(QUEUE),
	NAMES(CACHE),
	NAMES(EVENT),
	NAMES(ANNOTATION),
	[KHPROF_TABLE_IDENTITY] = { SHARED, sizeof(struct khprof_identity), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_GAUGES] = { SHARED, sizeof(struct khprof_gauge), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_COUNTER_STRIPES] = { SHARED, 0, KHPROF_MAX_ROWS },
	[KHPROF_TABLE_STRIPES] = { SHARED, 0, KHPROF_MAX_ROWS },
	[KHPROF_TABLE_POOL] = { SHARED, KHPROF_CHUNK_BUCKETS * sizeof(uint64_t), UINT16_MAX },
	[KHPROF_TABLE_SLOWEST_JOBS] = { SHARED, sizeof(uint64_t), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_COLLECTORS] = { SHARED, KHPROF_COLLECTORS_SIZE, 1 },
	[KHPROF_TABLE_UNBUCKETED] = { SHARED, sizeof(uint64_t), UINT32_MAX },
	[KHPROF_TABLE_STAGE_EXTRAS] = { SHARED, sizeof(struct khprof_stage_extras),
					KHPROF_MAX_ROWS },
	[KHPROF_TABLE_HEAP] = { SHARED, sizeof(struct khprof_run_heap), 1 },
	[KHPROF_TABLE_QUEUES] = { SHARED, sizeof(struct khprof_queue_cells), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_OPEN_LINKS] = { SHARED, sizeof(struct khprof_open_link), UINT32_MAX },
	[KHPROF_TABLE_RETRIES] = { SHARED, sizeof(uint64_t), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_EVENTS] = { SHARED, sizeof(struct khprof_event_cells), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_ANNOTATIONS] = { SHARED, sizeof(struct khprof_event_cells), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_BACKENDS] = { SHARED, sizeof(struct khprof_backend_cells), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_RING_HEADS] = { SHARED, LINE_SIZE, KHPROF_MAX_ROWS },
	RING(EVENTS, khprof_event_entry),
	RING(ROUTES, khprof_route_entry),
	RING(SPANS, khprof_span_entry),
	RING(LINKS, khprof_link_entry),
	[KHPROF_TABLE_LOG_SUMMARY] = { SHARED, sizeof(struct khprof_log_summary), 1 },
	[KHPROF_TABLE_LOG_HEADS] = { SHARED, LINE_SIZE, KHPROF_MAX_ROWS },
	[KHPROF_TABLE_LOG_INTERVALS] = { SHARED, KHPROF_RING_ROW_SIZE(struct khprof_interval_entry),
					 UINT32_MAX },
	[KHPROF_TABLE_LABEL_KEYS] = { SHARED, sizeof(struct khprof_name), KHPROF_MAX_LABEL_KEYS },
	[KHPROF_TABLE_LABEL_VALUES] = { SHARED, sizeof(struct khprof_name), UINT32_MAX },
	[KHPROF_TABLE_LABEL_SETS] = { SHARED, sizeof(uint64_t), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_LABELLED] = { SHARED, sizeof(struct khprof_labelled_cells), UINT16_MAX },
	[KHPROF_TABLE_POSITION] = { SLOT, sizeof(struct khprof_position), 1 },
	[KHPROF_TABLE_COUNTERS] = { CPU, sizeof(uint64_t), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_CACHES] = { CPU, sizeof(struct khprof_cache_cells), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_STAGES] = { STAGE, sizeof(struct khprof_cells), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_DISTRIBUTIONS] = { STAGE, sizeof(struct khprof_cells), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_STAGE_AMOUNTS] = { STAGE, sizeof(struct khprof_stage_amounts),
					 KHPROF_MAX_ROWS },
	[KHPROF_TABLE_INDEXED] = { STAGE, sizeof(struct khprof_indexed_cells), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_SUSPENDED] = { STAGE, sizeof(uint64_t), 1 },
	[KHPROF_TABLE_JOB_HEAD] = { JOB, sizeof(struct khprof_job_head), 1 },
	[KHPROF_TABLE_JOB_COUNTERS] = { JOB, sizeof(uint64_t), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_JOB_STAGES] = { JOB, sizeof(struct khprof_job_stage), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_EDGE] = { SLOT, sizeof(uint64_t), 1 },
	[KHPROF_TABLE_OCCUPANCY] = { SLOT, sizeof(struct khprof_occupancy), 1 },
	[KHPROF_TABLE_FRAMES] = { SLOT, sizeof(uint64_t), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_USERSPACE_STATE] = { SHARED, sizeof(struct khprof_userspace_state), 1 },
	[KHPROF_TABLE_THREADS] = { SHARED, sizeof(struct khprof_thread_row), UINT32_MAX },
	[KHPROF_TABLE_FOLDS] = { SHARED, sizeof(struct khprof_fold_row), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_PROCESS_STATES] = { SHARED, sizeof(struct khprof_process_state),
					  KHPROF_MAX_ROWS },
	[KHPROF_TABLE_STATE_LOG] = { SHARED, sizeof(struct khprof_state_log_row), UINT16_MAX },
	[KHPROF_TABLE_STATE_TOTALS] = { SHARED, sizeof(struct khprof_usage_sum),
					KHPROF_RUN_STATES },
	[KHPROF_TABLE_EXPERIMENTS] = { SHARED, sizeof(struct khprof_experiment_sums), 1 },
	[KHPROF_TABLE_JOB_PACE] = { JOB, sizeof(struct khprof_job_pace), 1 },
	[KHPROF_TABLE_PERF_SUMMARY] = { SHARED, sizeof(struct khprof_perf_summary), 1 },
	[KHPROF_TABLE_PERF_STAGES] = { STAGE, sizeof(struct khprof_perf_cells), KHPROF_MAX_ROWS },
	[KHPROF_TABLE_PERF_JOB] = { JOB, sizeof(struct khprof_perf_cells), 1 },
	[KHPROF_TABLE_PERF_THREAD] = { SLOT, sizeof(struct khprof_perf_thread), 1 },
	[KHPROF_TABLE_JOB_NAME] = { JOB, sizeof(struct khprof_job_name), 1 },
	[KHPROF_TABLE_PATHS] = { SHARED, KHPROF_MAX_ROWS * sizeof(uint32_t), 1 },
	[KHPROF_TABLE_PATH_INDEX] = { SHARED, KHPROF_INDEX_ENTRIES * sizeof(uint32_t), 1 },
};

/* Tables that are indexed by the rows of a kind's names. */
static const struct {
	int table;
	int kind;
} named_tables[] = {
	{ KHPROF_TABLE_COUNTERS, KHPROF_KIND_COUNTER },
	{ KHPROF_TABLE_JOB_COUNTERS, KHPROF_KIND_COUNTER },
	{ KHPROF_TABLE_GAUGES, KHPROF_KIND_GAUGE },
	{ KHPROF_TABLE_DISTRIBUTIONS, KHPROF_KIND_DISTRIBUTION },
	{ KHPROF_TABLE_STAGES, KHPROF_KIND_STAGE },
	{ KHPROF_TABLE_JOB_STAGES, KHPROF_KIND_STAGE },
	{ KHPROF_TABLE_STAGE_AMOUNTS, KHPROF_KIND_STAGE },
	{ KHPROF_TABLE_STAGE_EXTRAS, KHPROF_KIND_STAGE },
	{ KHPROF_TABLE_INDEXED, KHPROF_KIND_INDEXED },
	{ KHPROF_TABLE_QUEUES, KHPROF_KIND_QUEUE },
	{ KHPROF_TABLE_CACHES, KHPROF_KIND_CACHE },
	{ KHPROF_TABLE_EVENTS, KHPROF_KIND_EVENT },
	{ KHPROF_TABLE_ANNOTATIONS, KHPROF_KIND_ANNOTATION },
};

/* A stripe is as large as the part that it stands in for. */
static uint64_t row_size(size_t table, const uint64_t part_size[PARTS])
{
	if (table == KHPROF_TABLE_COUNTER_STRIPES)
		return part_size[CPU];
	return table == KHPROF_TABLE_STRIPES ? part_size[STAGE] : shapes[table].size;
}

static uint64_t round_up(uint64_t size, uint64_t unit)
{
	return (size + unit - 1) / unit * unit;
}

/* Fills in @table, and returns the offset of its end. */
static uint64_t put_table(struct khprof_table *table, uint64_t offset, uint64_t stride,
			  uint32_t count)
{
	*table = (struct khprof_table){ (uint32_t)offset, (uint32_t)stride, count, 0 };
	return offset + stride * count;
}

static uint32_t count_cpus(int which)
{
	const long count = sysconf(which);

	return count < 1 ? 1 : (uint32_t)count;
}

static uint32_t at_least(uint32_t least, uint32_t count)
{
	return count > least ? count : least;
}

static void choose_rings(uint32_t *count, const struct khprof_options *options)
{
	const uint32_t links = at_least(DEFAULT_OPEN_LINKS, options->max_events / 2);
	uint32_t *ring = &count[KHPROF_TABLE_RINGS];

	count[KHPROF_TABLE_RING_HEADS] = KHPROF_RINGS;
	ring[KHPROF_RING_EVENTS] = options->max_events ? options->max_events : DEFAULT_EVENTS;
	ring[KHPROF_RING_ROUTES] = at_least(DEFAULT_ROUTES, options->max_events / 2);
	/* A hash table needs room to spare. */
	count[KHPROF_TABLE_OPEN_LINKS] = links + links / 4;
	if (options->flags & KHPROF_TIMELINE) {
		ring[KHPROF_RING_SPANS] = options->max_spans ? options->max_spans : DEFAULT_SPANS;
		ring[KHPROF_RING_LINKS] = (ring[KHPROF_RING_SPANS] + 3) / 4;
	}
}

static void choose_log_and_labels(uint32_t *count, const struct khprof_options *options)
{
	if (options->flags & KHPROF_STAGE_LOG) {
		const uint32_t cpus = count_cpus(_SC_NPROCESSORS_ONLN);
		const uint32_t rings = cpus < MAX_LOG_RINGS ? cpus : MAX_LOG_RINGS;

		count[KHPROF_TABLE_LOG_SUMMARY] = 1;
		count[KHPROF_TABLE_LOG_HEADS] = rings;
		count[KHPROF_TABLE_LOG_INTERVALS] = rings * KHPROF_LOG_ROOM;
		count[KHPROF_TABLE_POSITION] = 1;
	}
	if (options->flags & KHPROF_OPTION_LABEL_ROOM) {
		count[KHPROF_TABLE_LABEL_KEYS] = KHPROF_MAX_LABEL_KEYS;
		count[KHPROF_TABLE_LABEL_VALUES] = KHPROF_MAX_LABEL_KEYS * KHPROF_LABEL_VALUES;
		count[KHPROF_TABLE_LABEL_SETS] = KHPROF_MAX_ROWS;
		count[KHPROF_TABLE_LABELLED] = count[KHPROF_TABLE_STAGES] + KHPROF_LABELLED_ROWS;
		count[KHPROF_TABLE_POSITION] = 1;
	}
}

static void choose_perf(uint32_t *count)
{
	count[KHPROF_TABLE_PERF_SUMMARY] = 1;
	count[KHPROF_TABLE_PERF_STAGES] = count[KHPROF_TABLE_STAGES];
	count[KHPROF_TABLE_PERF_JOB] = 1;
	count[KHPROF_TABLE_PERF_THREAD] = 1;
}

static uint32_t choose_flags(const struct khprof_options *options)
{
	const uint32_t off = options->measure ? ~options->measure : 0;

	return (options->detail == KHPROF_DETAIL_IO ? KHPROF_APP_WANTED_IO : 0) |
	       (options->flags & KHPROF_THREAD_CPU_CLOCK ? KHPROF_APP_CPU_CLOCK : 0) |
	       (options->flags & KHPROF_HARDWARE_COUNTERS ? KHPROF_APP_HARDWARE : 0) |
	       (options->flags & KHPROF_OPTION_BAD_MEASURE ? KHPROF_APP_BAD_MEASURE : 0) |
	       (options->flags & KHPROF_BAD_VARIABLES) |
	       (off & KHPROF_MEASURE_WALL_TIME ? KHPROF_APP_NO_WALL_TIME : 0) |
	       (off & KHPROF_MEASURE_CPU_TIME ? KHPROF_APP_NO_CPU_TIME : 0) |
	       (off & KHPROF_MEASURE_ALLOCATIONS ? KHPROF_APP_NO_ALLOCATIONS : 0) |
	       (off & KHPROF_MEASURE_HEAP ? KHPROF_APP_NO_HEAP : 0);
}

static void choose_counts(uint32_t *count, uint32_t tasks, bool module, bool small)
{
	const uint32_t chunks_per_cpu = small ? FEW_CHUNKS_PER_CPU : POOL_CHUNKS_PER_CPU;
	const uint32_t cpus = count_cpus(_SC_NPROCESSORS_ONLN);
	uint64_t chunks;
	size_t i;
	int kind;

	for (kind = 0; kind < KHPROF_KINDS; kind++)
		count[KHPROF_TABLE_NAMES + kind] = khprof_first_row(kind) + khprof_name_room(kind);
	count[KHPROF_TABLE_NAMES + KHPROF_KIND_STAGE] = small ? KHPROF_FEW_STAGES : KHPROF_MAX_ROWS;
	for (i = 0; i < KHPROF_COUNT_OF(named_tables); i++)
		count[named_tables[i].table] = count[KHPROF_TABLE_NAMES + named_tables[i].kind];
	/* The pool has enough for every histogram in the first stripe, and a share for each CPU. */
	count[KHPROF_TABLE_UNBUCKETED] = count[KHPROF_TABLE_STAGES] +
					 count[KHPROF_TABLE_DISTRIBUTIONS];
	chunks = (uint64_t)(count[KHPROF_TABLE_UNBUCKETED] + count[KHPROF_TABLE_QUEUES]) *
			 KHPROF_CHUNKS +
		 (uint64_t)(cpus + 2) * chunks_per_cpu;
	count[KHPROF_TABLE_POOL] = chunks < UINT16_MAX ? (uint32_t)chunks : UINT16_MAX;
	count[KHPROF_TABLE_CONTROL] = 1;
	count[KHPROF_TABLE_COLLECTORS] = 1;
	count[KHPROF_TABLE_IDENTITY] = IDENTITY_KEYS;
	count[KHPROF_TABLE_HEAP] = 1;
	count[KHPROF_TABLE_RETRIES] = KHPROF_RETRY_CAUSES;
	count[KHPROF_TABLE_BACKENDS] = BACKENDS;
	count[KHPROF_TABLE_SUSPENDED] = 1;
	/*
	 * A stripe for every two CPUs keeps a run within its memory. With rseq they are hardly
	 * used.
	 */
	count[KHPROF_TABLE_STRIPES] = cpus / 2 < MAX_STRIPES ? cpus / 2 + (cpus < 4) : MAX_STRIPES;
	count[KHPROF_TABLE_COUNTER_STRIPES] = count[KHPROF_TABLE_STRIPES];
	count[KHPROF_TABLE_SLOWEST_JOBS] = SLOWEST_JOBS;
	count[KHPROF_TABLE_JOB_HEAD] = 1;
	count[KHPROF_TABLE_JOB_NAME] = 1;
	count[KHPROF_TABLE_EDGE] = 1;
	count[KHPROF_TABLE_OCCUPANCY] = 1;
	count[KHPROF_TABLE_FRAMES] = KHPROF_FAST_DEPTH;
	if (module)
		return;
	count[KHPROF_TABLE_USERSPACE_STATE] = 1;
	count[KHPROF_TABLE_THREADS] = tasks;
	count[KHPROF_TABLE_FOLDS] = 64;
	count[KHPROF_TABLE_PROCESS_STATES] = 64;
	count[KHPROF_TABLE_STATE_LOG] = 256;
	count[KHPROF_TABLE_STATE_TOTALS] = KHPROF_RUN_STATES;
}

/* The bytes of table @id from row @first on. */
static struct khprof_range rows_from(const struct khprof_table *tables, int id, uint32_t first)
{
	const struct khprof_table *table = &tables[id];

	first = first < table->count ? first : table->count;
	return (struct khprof_range){ shapes[id].part == STAGE ? KHPROF_PART_STAGE_APP :
								 KHPROF_PART_SHARED,
				      table->offset + first * table->stride,
				      (table->count - first) * table->stride };
}

/*
 * Tells the module which rows few programs reach. The timeline and the stage log are not among
 * them, since a fault every few spans would show in the times. In userspace mode, all pages are late.
 */
static void choose_late(struct khprof_create *request, const struct khprof_table *table)
{
	static const struct {
		int table;
		uint32_t ready;
	} seldom[] = {
		{ KHPROF_TABLE_NAMES + KHPROF_KIND_STAGE, READY_STAGES },
		{ KHPROF_TABLE_STAGES, READY_STAGES },
		{ KHPROF_TABLE_STAGE_AMOUNTS, READY_STAGES },
		{ KHPROF_TABLE_STAGE_EXTRAS, READY_STAGES },
		{ KHPROF_TABLE_UNBUCKETED, READY_STAGES },
		{ KHPROF_TABLE_POOL, READY_CHUNKS },
		{ KHPROF_TABLE_IDENTITY, 0 },
		{ KHPROF_TABLE_STRIPES, 0 },
		{ KHPROF_TABLE_OPEN_LINKS, 0 },
		{ KHPROF_TABLE_RINGS + KHPROF_RING_EVENTS, 0 },
		{ KHPROF_TABLE_RINGS + KHPROF_RING_ROUTES, 0 },
		{ KHPROF_TABLE_PATH_INDEX, 0 },
	};
	struct khprof_range *late = request->late;
	size_t i;
	int kind;

	_Static_assert(KHPROF_COUNT_OF(seldom) + KHPROF_KINDS <= KHPROF_LATE_RANGES,
		       "the ranges fit");
	request->late_stages = request->stage_count - READY_STAGES;
	request->late_jobs = request->job_count;
	request->late_slots = 1;
	for (i = 0; i < KHPROF_COUNT_OF(seldom); i++)
		*late++ = rows_from(table, seldom[i].table, seldom[i].ready);
	for (kind = 0; kind < KHPROF_KINDS; kind++) {
		const int names = KHPROF_TABLE_NAMES + kind;

		if (kind != KHPROF_KIND_STAGE)
			*late++ = rows_from(table, names,
					    table[names].count - khprof_own_name_room[kind]);
	}
}

void khprof_region_plan(struct khprof_create *request, const struct khprof_options *options,
			int module_error)
{
	const uint32_t max_tasks = MAX_REGION_SIZE / 4 / sizeof(struct khprof_fast_slot);
	const bool flat = options->flags & KHPROF_OPTION_FLAT;
	const bool small = flat || options->flags & KHPROF_OPTION_SMALL;
	struct khprof_app_layout app = { APP_VERSION, 0, (uint32_t)module_error, 0, { { 0 } } };
	uint64_t end[PARTS] = { [SLOT] = sizeof(struct khprof_slot) };
	uint32_t count[KHPROF_TABLES] = { 0 };
	int part, i;

	memset(request, 0, sizeof(*request));
	request->task_count = options->max_tasks < max_tasks ? options->max_tasks : max_tasks;
	if (module_error && !request->task_count)
		request->task_count = DEFAULT_TASKS;
	choose_counts(count, request->task_count, !module_error, small);
	count[KHPROF_TABLE_PATHS] = count[KHPROF_TABLE_PATH_INDEX] = !flat;
	choose_rings(count, options);
	choose_log_and_labels(count, options);
	if (options->flags & KHPROF_ALLOW_EXPERIMENTS && !module_error)
		count[KHPROF_TABLE_EXPERIMENTS] = count[KHPROF_TABLE_JOB_PACE] = 1;
	if (options->flags & KHPROF_PERF_EVENTS && module_error)
		choose_perf(count);

	/* The shared part comes last, since the size of its stripes depends on the others. */
	for (part = PARTS - 1; part >= SHARED; part--) {
		for (i = 0; i < KHPROF_TABLES; i++) {
			if ((int)shapes[i].part != part)
				continue;
			if (part != SLOT)
				end[part] = round_up(end[part], LINE_SIZE);
			end[part] = put_table(&app.table[i], end[part], row_size((size_t)i, end),
					      count[i]);
		}
		end[part] = round_up(end[part], LINE_SIZE);
	}
	app.flags = choose_flags(options);
	if (options->detail == KHPROF_DETAIL_IO)
		request->flags = KHPROF_RUN_IO;
	request->size = sizeof(*request);
	request->stage_count = count[KHPROF_TABLE_STAGES];
	request->job_count = 1 + (small ? FEW_OPEN_JOBS : OPEN_JOBS) + SLOWEST_JOBS;
	request->shared_size = (uint32_t)end[SHARED];
	request->cpu_app_size = (uint32_t)end[CPU];
	request->stage_app_size = (uint32_t)end[STAGE];
	request->job_app_size = (uint32_t)end[JOB];
	request->switch_count = count[KHPROF_TABLE_RINGS + KHPROF_RING_SPANS];
	request->slot_size = (uint32_t)end[SLOT];
	memcpy(request->app, &app, sizeof(app));
	if (!flat)
		choose_late(request, app.table);
}

/* The layout is the one that the module would choose, less the kernel's rows for each CPU. */
int khprof_region_lay_out(struct khprof_layout *layout, const struct khprof_create *request)
{
	const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t job, end;

	memset(layout, 0, sizeof(*layout));
	put_table(&layout->cpu_app, 0, request->cpu_app_size, 1);
	put_table(&layout->stage_app, 0, request->stage_app_size, 1);
	job = put_table(&layout->job_app, __KHPROF_FIELD_COUNT * sizeof(uint64_t),
			request->job_app_size, 1);
	end = put_table(&layout->shared, round_up(sizeof(*layout), LINE_SIZE), request->shared_size,
			1);
	/* A CPU whose id is past the count uses the stripes. */
	end = put_table(&layout->cpus, round_up(end, page), round_up(request->cpu_app_size, 4096),
			count_cpus(_SC_NPROCESSORS_CONF));
	end = put_table(&layout->stage_tables, end, request->stage_app_size, layout->cpus.count);
	end = put_table(&layout->jobs, end, job, request->job_count);
	end = put_table(&layout->slots, end, request->slot_size, request->task_count);
	if (end > MAX_REGION_SIZE)
		return -EINVAL;
	layout->size = sizeof(*layout);
	layout->magic = KHPROF_LAYOUT_MAGIC;
	layout->region_size = round_up(end, page);
	layout->field_count = __KHPROF_FIELD_COUNT;
	memcpy(layout->app, request->app, sizeof(layout->app));
	return 0;
}

static bool fits(const struct khprof_table *table, uint64_t size, uint64_t room)
{
	return table->count && table->stride >= size &&
	       !((table->offset | table->stride) % sizeof(uint64_t)) &&
	       table->offset + (uint64_t)table->stride * table->count <= room;
}

static bool parts_fit(const struct khprof_layout *layout, bool module)
{
	const uint64_t row = (uint64_t)layout->field_count * sizeof(uint64_t);

	if (layout->magic != KHPROF_LAYOUT_MAGIC || layout->region_size > MAX_REGION_SIZE ||
	    layout->field_count < LEAST_COLUMNS || layout->clock_shift > 63)
		return false;
	if (module && !(fits(&layout->cpu_totals, row, layout->cpus.stride) &&
			fits(&layout->stage_rows, row, layout->stage_tables.stride)))
		return false;
	if (layout->running.count &&
	    !fits(&layout->running, sizeof(struct khprof_running), layout->cpus.stride))
		return false;
	if (layout->pacing.count &&
	    !fits(&layout->pacing, sizeof(struct khprof_pacing), layout->slots.stride))
		return false;
	if (layout->homes.count &&
	    (layout->homes.stride < sizeof(uint16_t) ||
	     (layout->homes.offset | layout->homes.stride) % sizeof(uint16_t) ||
	     layout->homes.offset + (uint64_t)layout->homes.stride * layout->homes.count >
		     layout->region_size))
		return false;
	if (layout->switches.count &&
	    !fits(&layout->switches, sizeof(struct khprof_switch), layout->region_size))
		return false;
	return fits(&layout->shared, 1, layout->region_size) &&
	       fits(&layout->cpus, 1, layout->region_size) &&
	       fits(&layout->cpu_app, 1, layout->cpus.stride) &&
	       fits(&layout->stage_tables, 1, layout->region_size) &&
	       layout->stage_tables.count == layout->cpus.count &&
	       fits(&layout->stage_app, 1, layout->stage_tables.stride) &&
	       fits(&layout->jobs, row, layout->region_size) &&
	       fits(&layout->job_app, 1, layout->jobs.stride) &&
	       fits(&layout->slots, sizeof(struct khprof_slot), layout->region_size) &&
	       layout->jobs.count <= KHPROF_MAX_ROWS;
}

static bool is_for_userspace_mode(size_t table)
{
	return table >= KHPROF_TABLE_USERSPACE_STATE && table <= KHPROF_TABLE_STATE_TOTALS;
}

static bool may_be_absent(const struct khprof_region *region, size_t table)
{
	if (table == KHPROF_TABLE_EXPERIMENTS || table == KHPROF_TABLE_JOB_PACE)
		return !region->layout.pacing.count;
	if (table == KHPROF_TABLE_PATHS || table == KHPROF_TABLE_PATH_INDEX)
		return !khprof_has_paths(region);
	if (table >= KHPROF_TABLE_PERF_SUMMARY && table <= KHPROF_TABLE_PERF_THREAD)
		return !khprof_rows(region, KHPROF_TABLE_PERF_SUMMARY);
	return table == KHPROF_TABLE_RINGS + KHPROF_RING_SPANS ||
	       table == KHPROF_TABLE_RINGS + KHPROF_RING_LINKS ||
	       (table >= KHPROF_TABLE_LOG_SUMMARY && table <= KHPROF_TABLE_LABELLED) ||
	       table == KHPROF_TABLE_POSITION || table == KHPROF_TABLE_JOB_NAME;
}

/* The stage log's tables come together or not at all, and so do the labels'. */
static bool log_and_labels_fit(const struct khprof_table *table)
{
	const uint32_t rings = table[KHPROF_TABLE_LOG_HEADS].count;
	const uint32_t keys = table[KHPROF_TABLE_LABEL_KEYS].count;

	if (rings && (!table[KHPROF_TABLE_LOG_SUMMARY].count ||
		      table[KHPROF_TABLE_LOG_INTERVALS].count < rings * KHPROF_LOG_ROOM))
		return false;
	if (keys && (table[KHPROF_TABLE_LABEL_VALUES].count < keys * KHPROF_LABEL_VALUES ||
		     table[KHPROF_TABLE_LABEL_SETS].count <= KHPROF_FIRST_LABEL_SET ||
		     table[KHPROF_TABLE_LABELLED].count <= table[KHPROF_TABLE_STAGES].count))
		return false;
	return !(rings || keys) || table[KHPROF_TABLE_POSITION].count;
}

static bool tables_fit(const struct khprof_region *region)
{
	const struct khprof_layout *layout = &region->layout;
	const struct khprof_table *table = region->app.table;
	const uint64_t room[PARTS] = { layout->shared.stride, layout->cpu_app.stride,
				       layout->stage_app.stride, layout->job_app.stride,
				       layout->slots.stride };
	size_t i;

	for (i = 0; i < KHPROF_TABLES; i++) {
		if ((region->module && is_for_userspace_mode(i)) ||
		    (!table[i].count && may_be_absent(region, i)))
			continue;
		if (!fits(&table[i], row_size(i, room), room[shapes[i].part]) ||
		    table[i].count > shapes[i].max_count)
			return false;
	}
	for (i = 0; i < KHPROF_COUNT_OF(named_tables); i++) {
		const int kind = named_tables[i].kind;
		const uint32_t count = table[named_tables[i].table].count;

		if (count != table[KHPROF_TABLE_NAMES + kind].count ||
		    count < khprof_first_row(kind))
			return false;
	}
	if (table[KHPROF_TABLE_STRIPES].count != table[KHPROF_TABLE_COUNTER_STRIPES].count ||
	    table[KHPROF_TABLE_RING_HEADS].count < KHPROF_RINGS || !log_and_labels_fit(table))
		return false;
	if (table[KHPROF_TABLE_PERF_SUMMARY].count &&
	    table[KHPROF_TABLE_PERF_STAGES].count != table[KHPROF_TABLE_STAGES].count)
		return false;
	if (region->module)
		return layout->stage_rows.count == table[KHPROF_TABLE_STAGES].count;
	return layout->slots.count == table[KHPROF_TABLE_THREADS].count &&
	       table[KHPROF_TABLE_STATE_TOTALS].count == KHPROF_RUN_STATES;
}

int khprof_region_accept(struct khprof_region *region, bool module)
{
	region->module = module;
	/*
	 * Only the module has these tables. A memfd's layout may be too short to hold even their
	 * description.
	 */
	if (!module)
		region->layout.running.count = region->layout.pacing.count =
			region->layout.homes.count = 0;
	memcpy(&region->app, region->layout.app, sizeof(region->app));
	if (region->app.version != APP_VERSION || !parts_fit(&region->layout, module) ||
	    !tables_fit(region))
		return -EPROTO;
	return 0;
}

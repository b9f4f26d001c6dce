// SPDX-License-Identifier: GPL-2.0
/*
 * Random programs, against a plain model of what they recorded. Each seed gives one program.
 * KHPROF_SEED is the first, and KHPROF_SEEDS how many.
 */
#include <inttypes.h>

#include "../dump/sample.h"
#include "recording.h"

#define NAMES 5 /* of each kind */
#define PHASES 3
#define MAX_STEPS 300
#define MAX_DEPTH 6

/* What has been recorded so far. */
struct model {
	uint64_t calls[NAMES];
	uint64_t counter[NAMES];
	size_t observed[NAMES];
};

static struct {
	uint64_t random;
	char name[3][NAMES][KHPROF_NAME_MAX + 1];
	uint64_t values[NAMES][PHASES * MAX_STEPS];
	struct model now;
	/* Before the first phase, and after each. */
	struct model model[PHASES + 1];
	struct khprof_snapshot *snapshot[PHASES + 1];
} program;

#define STAGE(i) program.name[0][i]
#define COUNTER(i) program.name[1][i]
#define DISTRIBUTION(i) program.name[2][i]

static uint64_t below(uint64_t limit)
{
	return next_random(&program.random) % limit;
}

/* A random value of any magnitude whose sums still fit, and often at the edge of a bucket. */
static uint64_t any_value(void)
{
	const uint64_t shift = below(50);

	return below(2) ? below(16ULL << shift) : ((1 + below(16)) << shift) - below(2);
}

/* Makes a random name, whose first two characters keep it distinct. */
static void choose_name(char *name, int kind, int number)
{
	static const char *const pieces[] = { "a",  "-",  " ",	      "\"",
					      "\\", "\n", "\t",	      "\033",
					      "<",  "%s", "\xc3\xa9", "\xf0\x9f\x94\x91" };

	name += sprintf(name, "%c%d", 'p' + kind, number);
	for (uint64_t count = below(24); count--;)
		name = stpcpy(name, pieces[below(ARRAY_SIZE(pieces))]);
}

static void take_steps(void)
{
	struct khprof_span open[MAX_DEPTH];
	size_t depth = 0;

	for (uint64_t steps = below(MAX_STEPS); steps--;) {
		const uint64_t i = below(NAMES), value = any_value(), step = below(8);

		if (step == 0 && depth < MAX_DEPTH) {
			open[depth++] = khprof_span_begin(khprof_stage_define(STAGE(i)));
			program.now.calls[i]++;
		} else if (step == 1 && depth) {
			khprof_span_end(open[--depth]);
		} else if (step == 2) {
			khprof_add(khprof_counter_define(COUNTER(i), KHPROF_UNIT_COUNT), value);
			program.now.counter[i] += value;
		} else if (step == 3 && !below(8)) {
			use_every_call();
		} else {
			khprof_observe(khprof_distribution_define(DISTRIBUTION(i),
								  KHPROF_UNIT_BYTES),
				       value);
			program.values[i][program.now.observed[i]++] = value;
		}
	}
	while (depth)
		khprof_span_end(open[--depth]);
}

static void run_program(uint64_t seed)
{
	struct khprof_run *run;

	memset(&program, 0, sizeof(program));
	program.random = seed * 0x9e3779b97f4a7c15 | 1;
	run = run_start_keeping(below(2) ? KHPROF_TIMELINE : 0, 16, 16);
	for (int i = 0; i < 3 * NAMES; i++)
		choose_name(program.name[i / NAMES][i % NAMES], i / NAMES, i % NAMES);
	program.snapshot[0] = run_snapshot(run);
	for (int phase = 1; phase <= PHASES; phase++) {
		if (below(2))
			on_thread("phase", take_steps);
		else
			take_steps();
		REQUIRE_EQ(0, khprof_transition(run, below(KHPROF_STATE_COMPLETED)));
		program.model[phase] = program.now;
		program.snapshot[phase] = phase < PHASES ? run_snapshot(run) : run_finish(run);
	}
}

static uint64_t number_from(const char *variable, uint64_t otherwise)
{
	const char *text = getenv(variable);

	return text ? strtoull(text, NULL, 10) : otherwise;
}

/* A process for each, since names cannot be undefined. */
static void for_programs(uint64_t count, void (*check)(void))
{
	const uint64_t first = number_from("KHPROF_SEED", 1);

	enter_scratch_directory();
	for (uint64_t seed = first; seed - first < number_from("KHPROF_SEEDS", count); seed++) {
		const pid_t child = child_fork();

		if (!child) {
			require_aborts_parent(0);
			run_program(seed);
			check();
			_exit(0);
		}
		if (child_wait(child))
			FAIL("it does not hold with KHPROF_SEED=%" PRIu64, seed);
	}
}

static int rising(const void *left, const void *right)
{
	const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* Checks the percentile @seen against the exact value of that rank, to within a sixteenth. */
static void require_percentile(const uint64_t *sorted, size_t count, size_t percent, uint64_t seen)
{
	const uint64_t exact = sorted[(count * percent + 99) / 100 - 1];

	REQUIRE((seen > exact ? seen - exact : exact - seen) <= exact / 16);
}

static void require_buckets(const struct khprof_snapshot *s, size_t owner, const uint64_t *sorted,
			    size_t count)
{
	size_t next = 0;

	for (size_t i = 0; i < s->metric_buckets.count; i++) {
		const struct khprof_bucket_row *bucket = &s->metric_buckets.row[i];
		const size_t first = next;

		if (bucket->owner != owner)
			continue;
		while (next < count && bucket->low <= sorted[next] && sorted[next] <= bucket->high)
			next++;
		REQUIRE(bucket->count && bucket->count == next - first);
	}
	REQUIRE_EQ(count, next);
}

/* @s covers the phases after @from, up to @to. */
static void require_histogram(const struct khprof_snapshot *s, int i, int from, int to)
{
	const struct khprof_metric_stats *metric = khprof_snapshot_find_metric(s, DISTRIBUTION(i));
	const size_t first = program.model[from].observed[i];
	const size_t count = program.model[to].observed[i] - first;
	uint64_t sorted[PHASES * MAX_STEPS], sum = 0;

	REQUIRE_EQ(count, metric ? metric->count : 0);
	if (!metric || !count)
		return;
	memcpy(sorted, &program.values[i][first], count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), rising);
	for (size_t n = 0; n < count; n++)
		sum += sorted[n];
	REQUIRE_EQ(sum, metric->value);
	REQUIRE(first ||
		(metric->spread.min == sorted[0] && metric->spread.max == sorted[count - 1]));
	require_percentile(sorted, count, 50, metric->spread.p50);
	require_percentile(sorted, count, 90, metric->spread.p90);
	require_percentile(sorted, count, 95, metric->spread.p95);
	require_percentile(sorted, count, 99, metric->spread.p99);
	require_buckets(s, metric - s->metrics.row, sorted, count);
}

static void require_phases(const struct khprof_snapshot *s, int from, int to)
{
	const struct model *before = &program.model[from], *after = &program.model[to];

	for (int i = 0; i < NAMES; i++) {
		const struct khprof_stage_stats *stage = khprof_snapshot_find_stage(s, STAGE(i));
		const struct khprof_metric_stats *counter = khprof_snapshot_find_metric(s,
											COUNTER(i));

		REQUIRE_EQ(after->calls[i] - before->calls[i], stage ? stage->calls : 0);
		REQUIRE(!stage || from || stage->self_ns <= stage->total_ns);
		REQUIRE_EQ(after->counter[i] - before->counter[i], counter ? counter->value : 0);
		require_histogram(s, i, from, to);
	}
	REQUIRE(rings_add_up(s));
}

static struct khprof_snapshot *difference(int from, int to)
{
	struct khprof_snapshot *s;

	REQUIRE_EQ(0, khprof_snapshot_subtract(program.snapshot[to], program.snapshot[from], &s));
	return s;
}

static void check_snapshots(void)
{
	for (int phase = 1; phase <= PHASES; phase++) {
		require_phases(program.snapshot[phase], 0, phase);
		REQUIRE(nothing_went_down(program.snapshot[phase - 1], program.snapshot[phase]));
	}
}

TEST(snapshots_and_their_histograms_match_the_model)
{
	for_programs(25, check_snapshots);
}

static uint64_t self_time(const struct khprof_snapshot *s)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < s->stages.count; i++)
		sum += s->stages.row[i].self_ns;
	return sum;
}

static void check_differences(void)
{
	uint64_t wall_ns = program.snapshot[0]->run.row->wall_ns, self_ns = 0;

	for (int to = 0; to <= PHASES; to++) {
		for (int from = 0; from <= to; from++)
			require_phases(difference(from, to), from, to);
	}
	for (int to = 1; to <= PHASES; to++) {
		wall_ns += difference(to - 1, to)->run.row->wall_ns;
		self_ns += self_time(difference(to - 1, to));
	}
	REQUIRE_EQ(program.snapshot[PHASES]->run.row->wall_ns, wall_ns);
	REQUIRE_EQ(self_time(program.snapshot[PHASES]), self_ns);
}

TEST(any_difference_matches_the_model_and_intervals_add_up)
{
	for_programs(25, check_differences);
}

static void check_saving(void)
{
	for (int phase = 1; phase <= PHASES; phase++) {
		const struct khprof_snapshot *s = phase % 2 ? program.snapshot[phase] :
							      difference(1, phase);

		REQUIRE_EQ(0, khprof_save(s, "saved"));
		REQUIRE(snapshots_match(s, snapshot_load("saved")));
	}
}

TEST(saved_snapshot_reads_back_the_same)
{
	for_programs(15, check_saving);
}

#define SHOW(format) "khprof-dump show --format " format " "

static void check_formats(void)
{
	const char *json;
	json_object *record;

	REQUIRE_EQ(0, khprof_save(program.snapshot[PHASES], "saved"));
	json = output_of(SHOW("json") "saved | tee record");
	record = record_parse(json);
	for (int i = 0; i < NAMES; i++) {
		json_object *stage = record_find(record, "stages", "name", STAGE(i));
		json_object *counter = json_object_object_get(record_at(record, "counters"),
							      COUNTER(i));

		REQUIRE_EQ(program.now.calls[i], stage ? record_number(stage, "calls") : 0);
		REQUIRE_EQ(program.now.counter[i], json_object_get_uint64(counter));
	}
	REQUIRE(!strcmp(json, output_of(SHOW("json") "record")));
	REQUIRE(!strcmp(json, output_of(SHOW("keyhog-v1") "record | " SHOW("json") "-")));
	REQUIRE(!strcmp(json, output_of(SHOW("keyhog-v2") "saved | " SHOW("json") "-")));
}

TEST(record_matches_the_model_and_survives_each_format_that_can_be_read)
{
	for_programs(8, check_formats);
}

TEST_HARNESS_MAIN

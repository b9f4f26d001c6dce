// SPDX-License-Identifier: GPL-2.0
/* The text report: what it says, and that it keeps its shape whatever the record holds. */
#include "sample.h"

#define REPORT "khprof-dump show --all in.json"

/* Sets numbers from a list such as "calls=1 self_ns=2". */
static void set_figures(json_object *row, const char *path, const char *list)
{
	char key[32], value[32];

	for (int used; sscanf(list, " %31[^=]=%31s%n", key, value, &used) == 2; list += used)
		sample_set(row, path, key, value);
}

#define KNOWN_KERNEL                                                                        \
	"cpu_ns=2200000000 runqueue_ns=550000000 sleep_ns=1100000000 io_wait_ns=550000000 " \
	"voluntary_switches=100 involuntary_switches=7 minor_faults=1234 major_faults=5 "   \
	"read_chars=34603008 write_chars=11534336 read_bytes=4096 write_bytes=0"
#define KNOWN_TIMES "2.20 s 550 ms 1.10 s 550 ms ########++....==\n"
#define KNOWN_IO "1,234 5 33.0 MiB 11.0 MiB 4.00 KiB 0 10.0 MiB/s\n"

TEST(stage_shows_its_four_times_faults_bytes_and_spans)
{
	json_object *record, *stage;
	const char *report;

	sample_begin();
	record = sample_load();
	stage = record_stage(record, "parse");
	set_figures(stage, "kernel", KNOWN_KERNEL);
	set_figures(stage, "",
		    "calls=2500000 total_ns=90000000000 self_ns=4400000000 p50_ns=999 "
		    "p90_ns=999500 p99_ns=12345678 max_ns=1000000000000");
	set_figures(record, "outside", "cpu_ns=4400000000 runqueue_ns=0 sleep_ns=0 io_wait_ns=0");
	sample_store(record);

	report = squeezed_report();
	EXPECT_HAS(report, " running CPU wait asleep I/O wait\n parse 4.40 s 50% " KNOWN_TIMES);
	EXPECT_HAS(report, " (outside) 4.40 s 50% 4.40 s 0 0 0 ################\n");
	EXPECT_HAS(report, " (unattributed) ");
	EXPECT_HAS(report, " parse " KNOWN_IO);
	EXPECT_HAS(report, " parse 2.50M 90.0 s 999 ns 1.00 ms 12.3 ms 16.7 min 100 7\n");
}

TEST(state_shows_its_four_times_faults_and_bytes)
{
	json_object *record, *state;
	const char *report;

	sample_begin();
	record = sample_load();
	state = record_find(record, "state_totals", "state", "scanning");
	set_figures(state, "kernel", KNOWN_KERNEL);
	set_figures(state, "", "wall_ns=4400000000");
	sample_store(record);

	report = squeezed_report();
	EXPECT_HAS(report, " scanning 1 4.40 s 0.50 " KNOWN_TIMES);
	EXPECT_HAS(report, " scanning " KNOWN_IO);
}

TEST(summary_shows_the_totals)
{
	json_object *record;
	const char *report;

	sample_begin();
	record = sample_load();
	set_figures(record, "totals", KNOWN_KERNEL " migrations=1 read_syscalls=33");
	set_figures(record, "", "wall_ns=1100000000");
	sample_store(record);

	report = squeezed_report();
	EXPECT_HAS(report, " 2.20 s 50% 2 CPUs busy on average\n");
	EXPECT_HAS(report, " 7 preemptions, 1 migration\n");
	EXPECT_HAS(report, " read 33.0 MiB 30.0 MiB/s, 33 calls, 4.00 KiB from disk\n");
}

TEST(busiest_thread_and_slowest_job_come_first)
{
	json_object *record;
	const char *report;

	sample_begin();
	record = sample_load();
	set_figures(record, "tasks.2", "name=\"pool\" tid=0 pid=0 folded=1500 wall_ns=4400000000");
	set_figures(record, "tasks.2.kernel", KNOWN_KERNEL);
	set_figures(record, "jobs.5", "id=18446744073709551615 open=true wall_ns=4400000000");
	sample_store(record);

	report = squeezed_report();
	EXPECT_HAS(report, "I/O wait\n pool 1,500 exited 4.40 s " KNOWN_TIMES);
	EXPECT_HAS(report, "longest stage\n 18446744073709551615 open 4.40 s ");
}

TEST(metrics_are_shown_in_their_units)
{
	const char *report;

	sample_with("", "wall_ns", "2000000000");
	report = squeezed_report();
	EXPECT_HAS(report, " input-bytes 24,576 24.0 KiB 12.0 KiB/s\n");
	EXPECT_HAS(report, " rows 21 10.5/s\n");
	EXPECT_HAS(report, " queue-depth 4 9\n");
	EXPECT_HAS(report, " row-size 6 350 B 100 B ");
}

TEST(gaps_are_shown_with_their_counts)
{
	sample_with("", "gaps",
		    "[{\"what\": \"tasks\", \"reason\": \"no room\", \"count\": 1200}]");
	EXPECT_HAS(output_of(REPORT), "  tasks (1,200): no room\n");
}

TEST(null_is_a_dash_and_not_zero)
{
	json_object *record;

	sample_begin();
	record = sample_load();
	set_figures(record_stage(record, "parse"), "kernel", KNOWN_KERNEL " read_chars=null");
	sample_store(record);
	EXPECT_HAS(squeezed_report(), " parse 1,234 5 - 11.0 MiB 4.00 KiB 0 -\n");
}

TEST(userspace_report_has_spans_and_says_what_is_missing)
{
	const char *report;

	enter_scratch_directory();
	output_of("khprof-dump record --no-module -o in.json staged work");
	report = squeezed_report();
	EXPECT_HAS(report, "userspace mode");
	EXPECT_HAS(report, "\n parse 6 ");
	EXPECT_HAS(report, "\nNot measured\n");
	EXPECT_HAS(report, record_string(record_read("in.json"), "gaps.0.what"));
	EXPECT_LACKS(report, "I/O wait");
}

TEST(long_names_keep_the_end_that_tells_them_apart)
{
	char name[128];

	snprintf(name, sizeof(name), "\"start-%080d-end\"", 0);
	sample_with("stages.0", "name", name);
	EXPECT_HAS(output_of(REPORT), "  start-00");
	EXPECT_HAS(output_of(REPORT), "00-end  ");
}

struct spoiler {
	uint64_t (*number)(uint64_t *state);
	uint64_t state;
	const char *name;
};

/* Replaces every figure and name in a record. */
static void spoil(json_object *node, struct spoiler *spoiler)
{
	struct json_object_iter entry;

	if (json_object_is_type(node, json_type_int))
		json_object_set_uint64(node, spoiler->number(&spoiler->state));
	if (json_object_is_type(node, json_type_array)) {
		for (size_t i = 0; i < record_length(node, ""); i++)
			spoil(record_row(node, "", i), spoiler);
	}
	if (!json_object_is_type(node, json_type_object))
		return;
	json_object_object_foreachC(node, entry) {
		if (strstr(" id name stage macro_stage cause what reason program workload ",
			   entry.key))
			json_object_set_string(entry.val, spoiler->name);
		if (strcmp(entry.key, "version") != 0)
			spoil(entry.val, spoiler);
	}
}

static const char *spoiled_report(struct spoiler *spoiler)
{
	json_object *record;

	sample_with("tasks.0", "open_spans",
		    "[{\"stage\": \"a\", \"start_ns\": 1}, {\"stage\": \"b\", \"start_ns\": 2}]");
	record = sample_load();
	json_object_object_add(
		record, "gaps",
		json_tokener_parse("[{\"what\": \"\", \"reason\": \"\", \"count\": 1}]"));
	json_object_object_add(record_at(record, "counters"), spoiler->name,
			       json_object_new_int(1));
	spoil(record, spoiler);
	sample_store(record);
	return output_of(REPORT);
}

static uint64_t constant(uint64_t *state)
{
	return *state;
}

static uint64_t any_magnitude(uint64_t *state)
{
	return (next_random(state) >> next_random(state) % 64) & ~1ULL;
}

static const char *repeated(const char *piece)
{
	static char name[2048];

	for (char *end = name; end + strlen(piece) < name + sizeof(name);)
		end = stpcpy(end, piece);
	return name;
}

TEST(report_fits_100_columns_whatever_the_names)
{
	static const char *const pieces[] = {
		"x",	   "\u6f22",  "\U0001f600",
		"e\u0301", "a word ", "\x1b[1m\t\n\xc2\x9b\xe2\x80\xae\xe2\x80\xac"
	};

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		const char *report = spoiled_report(
			&(struct spoiler){ constant, UINT64_MAX - 1, repeated(pieces[i]) });

		EXPECT_BETWEEN(99, widest_line(report), 100);
		EXPECT_TRUE(is_inert(report));
	}
}

TEST(report_fits_100_columns_whatever_the_figures)
{
	for (uint64_t seed = 1; seed <= 20; seed++)
		EXPECT_GE(100, widest_line(spoiled_report(
				       &(struct spoiler){ any_magnitude, seed, repeated("x") })));
}

TEST(all_zeros_divide_by_nothing)
{
	const char *report = spoiled_report(&(struct spoiler){ constant, 0, "x" });

	EXPECT_HAS(report, "Time by stage");
	EXPECT_LACKS(report, "nan");
	EXPECT_LACKS(report, "inf");
}

/* Randomises each row of @table, from the member @first to the row's end. */
#define SCRAMBLE(table, first, state)                                                \
	do {                                                                         \
		for (size_t i = 0; i < (table).count; i++)                           \
			scramble(&(table).row[i].first, &(table).row[i] + 1, state); \
	} while (0)

static void scramble(void *from, const void *end, uint64_t *state)
{
	for (uint64_t *word = from; (void *)word < end; word++) {
		const uint64_t choices[] = { 0, UINT64_MAX, UINT64_MAX - 1, next_random(state) };

		*word = choices[next_random(state) % ARRAY_SIZE(choices)];
	}
}

/* A program that writes over its region could leave such a snapshot. */
TEST(snapshot_of_nonsense_still_gives_a_report_and_a_valid_record)
{
	struct khprof_snapshot *snapshot;
	uint64_t state = 1;

	enter_scratch_directory();
	output_of("cat " SAMPLE_SNAPSHOT " >saved");
	snapshot = snapshot_load("saved");
	for (int round = 0; round < 10; round++) {
		SCRAMBLE(snapshot->run, wall_ns, &state);
		SCRAMBLE(snapshot->summary, exit_code, &state);
		SCRAMBLE(snapshot->stages, calls, &state);
		SCRAMBLE(snapshot->stage_buckets, low, &state);
		SCRAMBLE(snapshot->metrics, value, &state);
		SCRAMBLE(snapshot->tasks, tid, &state);
		SCRAMBLE(snapshot->states, pid, &state);
		SCRAMBLE(snapshot->state_totals, count, &state);
		SCRAMBLE(snapshot->jobs, id, &state);
		SCRAMBLE(snapshot->job_stages, calls, &state);
		SCRAMBLE(snapshot->queues, depth, &state);
		SCRAMBLE(snapshot->caches, hits, &state);
		SCRAMBLE(snapshot->indexed, out_of_range, &state);
		SCRAMBLE(snapshot->event_totals, count, &state);
		SCRAMBLE(snapshot->events, sequence, &state);
		SCRAMBLE(snapshot->links, item, &state);
		SCRAMBLE(snapshot->readings, value, &state);
		snapshot->summary.row->realtime_ns = next_random(&state);
		ASSERT_EQ(0, khprof_save(snapshot, "saved"));

		EXPECT_GE(100, widest_line(output_of("khprof-dump show --all saved")));
		record_from("khprof-dump show --format json saved");
	}
}

TEST_HARNESS_MAIN

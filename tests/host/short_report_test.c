// SPDX-License-Identifier: GPL-2.0
/* What the report keeps when it is short, and how it names programs, threads and processes. */
#include "builds.h"

#define SHORT_LINES 40
#define LAST_LINE "\n\nThis is the short report; --all prints the rest.\n"
#define PROCESSES 10000

static size_t lines_of(const char *text)
{
	size_t lines = 0;

	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}

static const char *short_report(void)
{
	char *text = output_of("khprof-dump show in.json");

	REQUIRE(lines_of(text) <= SHORT_LINES && !strcmp(strstr(text, "\n\nThis is"), LAST_LINE));
	return squeezed(text);
}

static const char *numbered(const char *prefix, int number)
{
	char *name;

	REQUIRE(asprintf(&name, "%s%d", prefix, number) > 0);
	return name;
}

/* @keys are further keys of the finding, each followed by a comma. */
static void with_finding(const char *keys)
{
	char text[256];

	snprintf(text, sizeof(text),
		 "[{\"kind\": \"cpu-bound\", %s \"impact_ns\": 500000000, \"text\": \"Busy.\"}]",
		 keys);
	set_key("findings", text);
}

TEST(default_has_findings_totals_and_stages_and_all_has_the_rest)
{
	static const char *const rest[] = { "Faults and I/O", "Busiest threads", "Counters",
					    "Slowest jobs",   "Time by state",	 "workload=sample" };
	const char *brief, *whole;

	sample_begin();
	brief = short_report();
	whole = squeezed_report();
	EXPECT_HAS(brief, "\n wall time ");
	EXPECT_HAS(brief, "\nTime by stage, summed over threads\n");
	for (size_t i = 0; i < ARRAY_SIZE(rest); i++) {
		EXPECT_LACKS(brief, rest[i]);
		EXPECT_HAS(whole, rest[i]);
	}
	EXPECT_LACKS(whole, "--all");
}

TEST(record_is_short_too_unless_given_all)
{
	EXPECT_HAS(output_of("khprof-dump record staged work 2>&1"), LAST_LINE);
	EXPECT_HAS(output_of("khprof-dump record --all staged work 2>&1"), "\nCounters\n");
}

TEST(many_stages_are_summed_except_the_one_at_fault)
{
	model_begin();
	for (int i = 1; i <= 100; i++)
		STAGE(numbered("stage", i), .cpu = i <= 20 ? 1000 : 10);
	model_to_json();
	with_finding("\"stage\": \"stage77\", \"state\": null,");
	EXPECT_HAS(short_report(),
		   "\n stage77 10.0 ms <1% 10.0 ms 0 0 0\n (87 more) 8.79 s 42% 8.79 s ");
	EXPECT_HAS(squeezed_report(), "\n stage100 10.0 ms ");
}

TEST(long_findings_take_rows_from_the_table)
{
	char findings[8192] = "", *end = findings;

	model_begin();
	for (int i = 1; i <= 100; i++)
		STAGE(numbered("stage", i), .cpu = 10);
	model_to_json();
	for (int i = 0; i < 20; i++)
		end += sprintf(
			end,
			"%c{\"kind\": \"k\", \"stage\": null, \"state\": null, \"impact_ns\": 0, "
			"\"text\": \"%0150d\", \"advice\": \"Less.\"}",
			i ? ',' : '[', i);
	stpcpy(end, "]");
	set_key("findings", findings);
	EXPECT_HAS(short_report(), " Try: Less.\n and 17 more\n");
	EXPECT_HAS(squeezed_report(), "0019\n");
}

TEST(only_gaps_that_bear_on_the_short_report_are_in_it)
{
	sample_with("", "gaps",
		    "[{\"what\": \"timeline-spans\", \"reason\": \"ring\"},"
		    " {\"what\": \"clock\", \"reason\": \"unstable\"},"
		    " {\"what\": \"profile-cpu\", \"reason\": \"refused\"},"
		    " {\"what\": \"from-a-later-version\", \"reason\": \"new\"}]");
	EXPECT_HAS(short_report(), "\nNot measured\n clock: unstable\n profile-cpu: refused\n"
				   " from-a-later-version: new\n\n");
	EXPECT_HAS(squeezed_report(), " timeline-spans: ring\n");
}

TEST(profile_that_was_taken_is_shown_without_all)
{
	const char *report =
		output_of("khprof-dump show \"$KHPROF_FIXTURES/formats/json-v1.json.gz\"");

	EXPECT_HAS(report, "\nCPU profile\n");
	EXPECT_HAS(report, LAST_LINE);
}

TEST(hardware_counters_that_were_asked_for_are_shown_without_all)
{
	model_begin();
	ADD(collectors, "hardware-counters", "");
	ADD(readings, "cycles", 1, 1234);
	model_to_json();
	EXPECT_HAS(short_report(), "\nMachine\n hardware counters: 1,234 cycles\n\n");
	model->readings.count--;
	model->collectors.row[1] = (struct khprof_collector_row){ "hardware-counters", "no PMU",
								  KHPROF_UNSUPPORTED };
	model_to_json();
	EXPECT_HAS(short_report(), " hardware-counters (unsupported): no PMU\n");
}

TEST(state_is_named_only_if_the_program_set_one)
{
	for (int set = 0; set < 2; set++) {
		model_begin();
		model->summary.row->state = KHPROF_STATE_FAILED;
		if (set)
			in_state(KHPROF_STATE_SCANNING, 0, 100);
		in_state(KHPROF_STATE_CREATED, 100, 1000);
		model_to_json();
		with_finding("\"stage\": null, \"state\": \"created\",");
		EXPECT_TRUE(occurs(squeezed_report(), "created", set));
		EXPECT_TRUE(occurs(squeezed_report(), "failed in state created", set));
		EXPECT_TRUE(occurs(squeezed_report(), "cpu-bound, state created (", set));
	}
}

TEST(finding_names_its_program_and_thread_where_that_helps)
{
	static const char *const cases[][4] = {
		{ "null", "gzip", "gzip", " cpu-bound in gzip (500 ms, 50% of the run): Busy." },
		{ "null", "java", "GC", " cpu-bound in java/GC (" },
		{ "\"parse\"", "cc", "cc", " cpu-bound in parse, program cc (" },
		{ "\"parse\"", "cc", "pool", " cpu-bound in parse, program cc, thread pool (" },
	};
	char keys[128];

	model_begin();
	with_program("cc", 10, 0);
	with_program("make", 10, 0);
	model_to_json();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(keys, sizeof(keys),
			 "\"state\": null, \"stage\": %s, \"program\": \"%s\", \"thread\": \"%s\",",
			 cases[i][0], cases[i][1], cases[i][2]);
		with_finding(keys);
		EXPECT_HAS(short_report(), cases[i][3]);
	}
	set_key("programs", "[]");
	EXPECT_HAS(short_report(), " cpu-bound in parse, thread pool (");
}

TEST(programs_stand_in_for_stages)
{
	model_begin();
	with_program("tar", 100, 900);
	with_program("gzip", 1000, 0);
	model_to_json();
	EXPECT_HAS(short_report(),
		   " program processes running CPU wait asleep I/O wait peak memory\n"
		   " gzip 1 1.00 s 0 0 0 1.00 MiB ################\n"
		   " tar 1 100 ms 0 900 ms 0 1.00 MiB ##..............\n");
}

TEST(threads_stand_in_where_one_program_has_it_all)
{
	model_begin();
	with_program("sh", 1, 999);
	with_program("server", 100, 900);
	for (int i = 0; i < 4; i++)
		with_thread("worker", 500, 500);
	model_to_json();
	EXPECT_HAS(short_report(), " thread threads running CPU wait asleep I/O wait\n"
				   " worker 4 2.00 s 0 2.00 s 0 ########........\n server 1 ");
	EXPECT_HAS(squeezed_report(), "\nTime by program");
}

TEST(waits_that_print_alike_are_summed)
{
	model_begin();
	STAGE("commit", .io = 500);
	for (int i = 0; i < 3; i++) {
		ADD(waits, "commit", .program = "db", .thread = numbered("t", i),
		    .call = "fdatasync", .object = "file", .filesystem = "ext4",
		    .waker = KHPROF_CAUSE_STORAGE, .count = 5, .wait_ns = MS(100));
	}
	ADD(waits, OUTSIDE, .program = "tar", .thread = "tar", .waker_program = "gzip",
	    .waker_thread = "deflate", .call = "write", .object = "pipe",
	    .waker = KHPROF_CAUSE_TASK, .count = 7, .wait_ns = MS(200));
	model_to_json();
	EXPECT_HAS(squeezed_report(),
		   "\n commit storage fdatasync on ext4 15 300 ms\n"
		   " tar another thread write on a pipe gzip/deflate 7 200 ms\n");
}

static void add_link(FILE *chain, const char *name, int number, int *us, int length_us)
{
	fprintf(chain,
		"%c{\"name\": \"%s\", \"number\": %d, \"pid\": %d, \"start_ns\": %d000, "
		"\"wall_ns\": %d000}",
		ftell(chain) ? ',' : '[', name, number, 100 + number, *us, length_us);
	*us += length_us;
}

/* make runs cc again and again for half of the second, and then ld once. */
static void large_build(const char *command)
{
	char *links;
	size_t size;
	FILE *chain = open_memstream(&links, &size);
	int us = 1;

	model_begin();
	model->processes.row = calloc(PROCESSES, sizeof(*model->processes.row));
	for (int i = 0; i < 100; i++)
		with_program(numbered("tool", i), 10, 0);
	for (int number = 1; number <= PROCESSES; number++) {
		const bool last = number == PROCESSES;
		const char *name = number == 1 ? "make" : last ? "ld" : "cc";

		ADD(processes, name, last ? command : "", .number = number, .pid = 100 + number,
		    .parent_pid = 101, .exit = { last, KHPROF_UNKNOWN }, .wall_ns = MS(500),
		    KERNEL(last ? 500 : 0, 0));
		add_link(chain, "make", 1, &us, 10);
		add_link(chain, name, number, &us, last ? 500000 : 40);
	}
	fputc(']', chain);
	fclose(chain);
	model_to_json();
	set_key("process_chain", links);
}

TEST(build_of_10000_processes_has_a_short_chain)
{
	large_build("");
	EXPECT_HAS(short_report(), " process pid from time share\n"
				   " make 101 1.00 us 100 ms 10%\n"
				   " cc (9,998 processes) 61.0 us 400 ms 40%\n"
				   " ld 10100 500 ms 500 ms 50%\n");
	EXPECT_HAS(squeezed_report(), " end\n ld 10100 101 0 500 ms 500 ms 0 exit 1\n");
	EXPECT_HAS(squeezed_report(), " and 9,980 more");
}

TEST(one_process_is_no_chain)
{
	sample_with(
		"", "process_chain",
		"[{\"name\": \"a\", \"number\": 1, \"pid\": 1, \"start_ns\": 0, \"wall_ns\": 9}]");
	EXPECT_LACKS(squeezed_report(), "chain");
}

TEST(what_was_revealed_is_shown)
{
	large_build("ld -o big a.o");
	set_key("wait_targets",
		"[{\"stage\": null, \"program\": \"ld\", \"call\": \"fsync\", \"name\": \"/o/big\","
		" \"peer\": false, \"count\": 2, \"wait_ns\": 3000000}]");
	with_finding("\"stage\": null, \"state\": null,");
	EXPECT_HAS(short_report(), "\n ld -o big a.o 10100 500 ms 500 ms 50%\n");
	EXPECT_HAS(short_report(), "\n ld fsync /o/big 2 3.00 ms\n");
}

TEST_HARNESS_MAIN

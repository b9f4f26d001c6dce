// SPDX-License-Identifier: GPL-2.0
/* The text report's sections on the profiles. */
#include "profiled.h"

static const char *report_with(const char *options)
{
	char line[256];

	snprintf(line, sizeof(line), "khprof-dump show %s in.json >out && tr -s ' ' <out", options);
	return output_of(line);
}

TEST(cpu_time_is_listed_by_stage_function_and_line)
{
	planted_begin();
	EXPECT_HAS(squeezed_report(), " parse 78 780 ms 78%\n"
				      " next_token token.h:12 40 400 ms 40%\n"
				      " parse parse.c:55 memchr 20 200 ms 20%\n"
				      " parse parse.c:55 15 150 ms 15%\n"
				      " [overflow] 3 30.0 ms 3%\n"
				      " (outside) 12 120 ms 12%\n"
				      " [plugin.so] +0x1f00 12 120 ms 12%\n"
				      " (unattributed) 10 100 ms 10%\n");
}

TEST(a_function_is_one_row_with_its_heaviest_line)
{
	json_object *record = planted_begin();

	/* Make the first stack next_token, and then the line of parse that has it inlined. */
	planted_set(record, "profiles.stacks.rows.0", 0, "[1,0]");
	EXPECT_HAS(squeezed_report(), " parse parse.c:40 55 550 ms 55%\n");
}

TEST(the_report_says_what_sampling_missed)
{
	const char *report;

	planted_begin();
	report = squeezed_report();
	EXPECT_HAS(report, "12% in truncated stacks, 10% unattributed, 3% in [overflow]");
	EXPECT_HAS(report, "100 samples, one for every 10.0 ms on a CPU, by cpu-clock.");
	EXPECT_HAS(report, "Records lost: 7, over 100 ms, which is 5% of the run.");
	EXPECT_HAS(report, "throttled sampling for 500 ms, which is 25% of the run.");
	EXPECT_LACKS(report_with("--view offcpu"), "of the run");
}

TEST(a_wait_is_placed_in_the_program_and_not_in_libc)
{
	const char *report;

	planted_begin();
	report = squeezed_report();
	EXPECT_HAS(report, " store main.c:71 pthread_mutex_lock 4 3.00 s 100%\n");
	EXPECT_HAS(report, " store main.c:71 0 3.00 s 3.00 s 75%\n");
	EXPECT_HAS(report, " parse parse.c:55 350 ms 0 350 ms 9%\n");
}

TEST(parked_threads_are_listed_after_the_contended_lock)
{
	const char *report, *lock;

	planted_begin();
	report = squeezed_report();
	lock = strstr(report, " 0x1000 40 80.0 ms 9.00 ms\n"
			      " store main.c:71 store parse 30 60.0 ms 9.00 ms\n");
	ASSERT_NE(NULL, lock);
	EXPECT_HAS(lock, " main main.c:9 pthread_cond_wait 8 16.0 s 2.00 s\n");
	EXPECT_LACKS(report_with("--view locks"), "pthread_cond_wait");
}

TEST(another_processs_lock_has_its_pid)
{
	planted_set(planted_begin(), "profiles.locks.waits.rows.1", 4, "207");
	EXPECT_HAS(squeezed_report(), " 0x1000 pid 207 30 60.0 ms 9.00 ms\n");
}

TEST(the_entry_point_does_not_answer_for_the_runtime)
{
	json_object *record = planted_begin();

	planted_set(record, "profiles.frames.strings", 0, "\"_start\"");
	EXPECT_HAS(report_with("--view parked"), " futex_wait ");
}

TEST(compare_places_waits_in_the_program_and_cpu_time_where_it_ran)
{
	json_object *record = planted_begin();
	const char *text;

	output_of("cp in.json old.json");
	planted_set(record, "profiles.offcpu.samples.rows.0", 6, "1000000000");
	planted_set(record, "profiles.cpu.samples.rows.3", 6, "500000000");
	text = output_of("khprof-dump compare old.json in.json | tr -s ' '");
	EXPECT_HAS(text, " store 3.00 s 1.00 s -2.00 s -2.00 s\n");
	EXPECT_HAS(text, " memchr 200 ms 500 ms +300 ms +300 ms\n");
	EXPECT_LACKS(text, "futex_wait");
}

TEST(system_calls_heap_and_labels_have_their_tables)
{
	const char *report;

	planted_begin();
	report = squeezed_report();
	EXPECT_HAS(report, " read 10 2 6.00 us 600 ns 1.00 us 60%\n");
	EXPECT_HAS(report, " next_token token.h:12 6 6.00 KiB 75%\n");
	EXPECT_HAS(report, " next_token token.h:12 1 1.00 KiB 100%\n");
	EXPECT_HAS(report, "4.00 KiB live, 1.00 MiB resident, at 1.00 s.");
	EXPECT_HAS(report, " parse tenant=acme 191 5.00 ms closed 6.00 KiB 1.00 KiB\n");
	EXPECT_HAS(report, " parse stage=beta tenant=zeta 1 1.00 us 1.00 us\n");
}

TEST(a_filtered_report_has_shares_of_what_was_selected)
{
	const char *report;

	planted_begin();
	report = report_with("--label tenant=acme");
	EXPECT_HAS(report, "Only with the label tenant=acme\n");
	EXPECT_HAS(report, " next_token token.h:12 30 300 ms 100%\n");
	EXPECT_LACKS(report, "zeta");
	EXPECT_LACKS(report, "System calls");
	EXPECT_LACKS(report_with("--stage store"), "next_token");
}

TEST(a_long_name_loses_its_brackets_first)
{
	json_object *record = planted_begin();

	planted_set(
		record, "profiles.frames.strings", 4,
		"\"lexer<std::vector<char, std::allocator<char> > >::next(std::string const&)\"");
	EXPECT_HAS(squeezed_report(), " lexer::next token.h:12 40 400 ms 40%\n");
}

TEST(names_stay_text_and_within_the_width)
{
	json_object *record = planted_begin();
	char wide[403] = "";
	const char *report;

	snprintf(wide, sizeof(wide), "\"%0400d\"", 0);
	planted_set(record, "profiles.frames.strings", 4, HOSTILE_NAME);
	planted_set(record, "profiles.frames.strings", 5, wide);
	planted_set(record, "profiles.frames.strings", 9, wide);
	planted_set(record, "profiles.locks.waits.rows.1", 0, wide);
	planted_set(record, "profiles.locks.waits.rows.1", 7, HOSTILE_NAME);
	planted_set(record, "profiles.heap.spans.rows.0", 1, "{" HOSTILE_NAME ":" HOSTILE_NAME "}");
	sample_set(record, "profiles.cpu", "event", HOSTILE_NAME);
	sample_store(record);
	report = output_of("khprof-dump show in.json");
	EXPECT_HAS(report, "a;b\\x0a\\x1b[2J");
	EXPECT_TRUE(is_inert(report));
	EXPECT_GE(100, widest_line(report));
}

TEST(a_record_without_profiles_has_no_such_sections)
{
	sample_begin();
	EXPECT_LACKS(squeezed_report(), " profile");
}

TEST_HARNESS_MAIN

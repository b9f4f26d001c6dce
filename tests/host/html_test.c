// SPDX-License-Identifier: GPL-2.0
/* The pictures of --format html show what the record says. */
#include "html.h"

/* An area of full height, between two places in percent. */
#define BLOCK(fill, from, to)                                                                \
	"<i class=" fill " style=\"clip-path:polygon(0 100%," from "% 100%," from "% 0%," to \
	"% 0%," to "% 100%)\">"

/* The result lasts as long as the test. */
static char *between(const char *text, const char *from, const char *to)
{
	static char copies[1 << 20];
	static size_t used;
	char *copy = copies + used;
	const char *start = strstr(text, from), *end = start ? strstr(start, to) : NULL;

	if (!end)
		FAIL("no \"%s\" and \"%s\" in: %s", from, to, text);
	used += end - start + 1;
	REQUIRE(used <= sizeof(copies));
	return memcpy(copy, start, end - start);
}

static char *section(const char *id)
{
	char start[64];

	snprintf(start, sizeof(start), "<section id=%s>", id);
	return between(output_of(SHOW_HTML), start, "</section>");
}

/* Puts a "|" in place of each run of tags. */
static char *without_tags(char *text)
{
	char *out = text;

	for (const char *at = text; *at; at++) {
		if (*at != '<') {
			*out++ = *at;
			continue;
		}
		at = strchr(at, '>');
		if (out == text || out[-1] != '|')
			*out++ = '|';
	}
	*out = '\0';
	return text;
}

static size_t occurrences(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

TEST(findings_come_first_with_their_stake_and_advice)
{
	const char *first;

	small_run_begin();
	first = between(output_of(SHOW_HTML), "<section", "</section>");
	EXPECT_HAS(first, "storage-bound <small>in</small> <bdi>parse</bdi>");
	EXPECT_HAS(first, "Read less.");
	EXPECT_HAS(first, "25% of the wall time");
}

TEST(bar_is_divided_as_the_four_times_are_or_says_that_they_are_unknown)
{
	const char *row;

	sample_begin();
	change("stages.0", "self_ns", "10000000000");
	change("stages.0.kernel", "cpu_ns", "1000000000");
	change("stages.0.kernel", "runqueue_ns", "2000000000");
	change("stages.0.kernel", "sleep_ns", "3000000000");
	change("stages.0.kernel", "io_wait_ns", "4000000000");
	change("stages.1", "self_ns", "5000000000");
	row = between(section("stages"), ">source-read<", "\n");
	EXPECT_HAS(row, "class=bar style=\"width:100%");
	EXPECT_HAS(row, "class=running style=\"width:10%");
	EXPECT_HAS(row, "class=runqueue style=\"width:20%");
	EXPECT_HAS(row, "class=asleep style=\"width:30%");
	EXPECT_HAS(row, "class=io style=\"width:40%");
	EXPECT_HAS(between(section("stages"), ">decode<", "\n"), "class=bar style=\"width:50%");
	EXPECT_LACKS(section("stages"), "undivided");

	change("stages.0.kernel", "runqueue_ns", "null");
	change("stages.0.kernel", "sleep_ns", "null");
	change("stages.0.kernel", "io_wait_ns", "null");
	row = between(section("stages"), ">source-read<", "\n");
	EXPECT_HAS(row, "class=running style=\"width:10%");
	EXPECT_HAS(row, "class=undivided style=\"width:90%");
}

TEST(critical_path_weighs_each_sample_by_the_time_nearest_to_it)
{
	const char *course;

	small_run_begin();
	course = section("course");
	EXPECT_HAS(between(course, ">decode<", "\n"),
		   BLOCK("running", "0", "25") "</i></span><span>25%");
	EXPECT_HAS(between(course, ">parse<", "\n"),
		   BLOCK("io", "25", "100") "</i></span><span>75%");
	EXPECT_HAS(course, "<span>3 <small>most seen<");
}

TEST(lane_follows_the_switches_and_the_spans)
{
	const char *threads, *lane;

	small_run_begin();
	threads = section("threads");
	lane = between(threads, "<bdi>staged<", "\n");
	/* Each of a lane's areas is painted over the one before. */
	EXPECT_HAS(lane, BLOCK("io", "0", "100"));
	EXPECT_HAS(lane, "runqueue style=\"clip-path:polygon(0 100%,0% 100%,0% 0%,25% 0%,25% 100%,"
			 "50% 100%,50% 0%,100% 0%,100% 100%)");
	EXPECT_HAS(lane, "running style=\"clip-path:polygon(0 100%,0% 100%,0% 0%,25% 0%,25% 100%,"
			 "75% 100%,75% 0%,100% 0%,100% 100%)");
	EXPECT_HAS(between(threads, ">parse<", "\n"), BLOCK("span", "10", "80"));
	EXPECT_HAS(between(threads, ">decode<", "\n"), BLOCK("span", "15", "20"));
}

TEST(each_figure_beside_a_lane_says_what_it_is)
{
	const char *threads;

	small_run_begin();
	change("tasks.0.kernel", "cpu_ns", "200");
	threads = section("threads");
	EXPECT_HAS(between(threads, "<bdi>staged<", "\n"), "<span>200 ns <small>running<");
	EXPECT_HAS(between(threads, ">parse<", "\n"), "<span>280 ns <small>in spans<");
	EXPECT_LACKS(between(threads, "row head", "\n"), "running");
}

TEST(page_does_not_grow_with_the_timeline)
{
	const char *page;
	double area = 0;

	make_crowded_record(600000);
	page = output_of(SHOW_HTML);
	EXPECT_LT(strlen(page), 2000000);
	EXPECT_HAS(page, "together are merged");
	/* Merging keeps the time in spans, but for the rounding of each height to two digits. */
	for (const char *at = strchr(strstr(strstr(page, "id=threads"), ">parse<"), '"') + 1, *end;
	     *at != '"'; at = end + 1) {
		const char *height;

		end = strchrnul(at, ';');
		height = memchr(at, '=', end - at);
		area += strtod(strchr(at, ' '), NULL) * (height ? strtod(height + 1, NULL) : 1);
	}
	EXPECT_BETWEEN(5950000, (uint64_t)area, 6090000);
	small_run_begin();
	EXPECT_LACKS(output_of(SHOW_HTML), "together are merged");
}

TEST(a_crowded_timeline_keeps_the_pieces_within_a_slow_job)
{
	const char *three_spans = ";10 10 0 6;10 10 0 6;10 10 0 6;";

	make_crowded_record(150000);
	EXPECT_FALSE(strstr(output_of(SHOW_HTML), three_spans));
	set_only_job("3600000100000", "200");
	EXPECT_TRUE(strstr(output_of(SHOW_HTML), three_spans));
}

TEST(lane_does_not_guess_where_switches_are_missing)
{
	small_run_begin();
	change("timeline.switches", "emitted", "8");
	change("timeline.switches", "dropped", "7");
	EXPECT_HAS(section("threads"), BLOCK("undivided", "0", "100"));
	EXPECT_HAS(section("threads"), BLOCK("running", "75", "100"));
	EXPECT_HAS(section("threads"), "dropped 7 switches");

	/* A thread that is still alive may have been asleep since its last switch. */
	small_run_begin();
	change("", "status", "'running'");
	change("tasks.0", "alive", "true");
	EXPECT_HAS(section("threads"), BLOCK("running", "0", "25"));
}

TEST(lanes_begin_where_a_full_timeline_does)
{
	small_run_begin();
	change("timeline.switches", "dropped", "7");
	change("timeline.spans", "dropped", "1");
	EXPECT_HAS(section("threads"), "time after 80 ns");
	EXPECT_HAS(between(section("threads"), ">parse<", "\n"), BLOCK("span", "0", "75"));
}

TEST(interval_is_drawn_from_its_own_start)
{
	small_run_begin();
	change("", "interval_start_ns", "200");
	change("", "wall_ns", "200");
	change("tasks.0", "wall_ns", "200");
	EXPECT_HAS(section("threads"), "time after 200 ns");
	EXPECT_HAS(section("threads"), BLOCK("running", "50", "100"));
}

TEST(wait_graph_and_its_table_agree)
{
	const char *waits;

	small_run_begin();
	waits = section("waits");
	EXPECT_HAS(between(waits, "<path class=lock", "\n"), "(outside) waited 300 ns for decode");
	EXPECT_HAS(between(waits, "<path class=storage", "\n"),
		   "parse waited 100 ns for (storage)");
	EXPECT_EQ(2, occurrences(waits, "--flow:150px"));
	EXPECT_EQ(2, occurrences(waits, "--flow:50px"));
	EXPECT_HAS(without_tags(section("waits")), "(outside)|decode|a lock|300 ns|75%|");
}

TEST(programs_and_threads_stand_in_for_missing_stages)
{
	const char *text;

	make_build_record(3);
	text = without_tags(section("findings"));
	EXPECT_HAS(text, "storage-bound |in| |tar/pack|");
	EXPECT_HAS(text, "Cannot tell apart:| |pack|, |gzip|");
	EXPECT_HAS(text, "Function:| |deflate|");
	text = without_tags(section("stages"));
	EXPECT_HAS(text, "|Time by program|");
	EXPECT_HAS(text, "|cc1|2|197 ms|");
	EXPECT_HAS(text, "|gzip|40|75%|25%|");
	text = without_tags(section("waits"));
	EXPECT_HAS(text, "|tar/pack|gzip|write on a pipe|100 ns|33%|2|");
	EXPECT_HAS(text, "|parse|gzip|write on a pipe|200 ns|67%|4|");
	text = without_tags(section("course"));
	EXPECT_HAS(text, "|tar/pack|80% |of the path|");
	EXPECT_HAS(text, "held up by storage, in read on a file");

	change("", "programs", "[]");
	text = without_tags(section("stages"));
	EXPECT_HAS(text, "|Time by thread|");
	EXPECT_HAS(text, "|worker|2|302 ms|");
}

TEST(states_that_were_never_set_are_left_out)
{
	small_run_begin();
	EXPECT_HAS(section("course"), ">created<");
	make_build_record(3);
	change("", "status", "'running'");
	change("", "state", "'created'");
	EXPECT_LACKS(output_of(SHOW_HTML), "state created");
	EXPECT_LACKS(section("course"), "created");
	EXPECT_LACKS(section("course"), "State");
}

TEST(a_build_of_many_processes_has_its_chain_in_a_small_page)
{
	const char *text;

	make_build_record(10000);
	EXPECT_LT(strlen(output_of(SHOW_HTML)), 400000);
	text = without_tags(section("processes"));
	EXPECT_HAS(text, "|cc1 -O2|10099|1.00 ms|1.00 ms|50%|");
	EXPECT_HAS(text, "|cc1 (9,998 processes)|");
	EXPECT_HAS(text, "|make|&#60;1% |of the run|");

	/* What pointing tells has a limit too. */
	rewrite("s/\"command\": *null/\"command\":\"cc1 -O2 -Wall -I include -o an-object-file.o a-source-file.c\"/");
	EXPECT_LT(strlen(output_of(SHOW_HTML)), 400000);
}

TEST(histogram_is_on_a_logarithmic_axis)
{
	const char *card;

	sample_begin();
	change("stages.0", "histogram",
	       "[{'low':100,'high':999,'count':50},{'low':1000,'high':9999,'count':10}]");
	change("stages.0", "p50_ns", "1000");
	card = between(section("latency"), ">source-read<", "</figure>");
	EXPECT_HAS(card, ",0% 0%,50% 0%,50% 80%,100% 80%,");
	EXPECT_HAS(card, "class=p50 style=\"left:50%");
	EXPECT_HAS(card, "left:100%\">10 us<");
}

TEST(lanes_are_capped_and_the_rest_is_counted)
{
	json_object *record;
	const char *threads;

	small_run_begin();
	record = sample_load();
	for (int i = 3; i < 4096; i++) {
		json_object *task = NULL;

		REQUIRE_EQ(0, json_object_deep_copy(record_at(record, "tasks.1"), &task, NULL));
		json_object_object_add(task, "tid", json_object_new_int(1000 + i));
		json_object_object_add(record_at(task, "kernel"), "cpu_ns",
				       json_object_new_int(1000000000 + i));
		json_object_array_add(record_at(record, "tasks"), task);
	}
	sample_store(record);
	threads = section("threads");
	EXPECT_EQ(31, occurrences(threads, "<bdi>worker<"));
	EXPECT_HAS(threads, "<small>5095<");
	EXPECT_HAS(threads, "<bdi>staged<");
	EXPECT_HAS(threads, "Left out: 4,064 threads");
}

/* Under UBSan, which stops at any overflow. */
TEST(absurd_figures_still_make_a_page)
{
	static const char *const figures[] = { "0", "1", "9223372036854775808",
					       "18446744073709551614", "null" };
	static const char *const keys[] = { "[a-z_0-9]+_ns", "(self|wall|wait)_ns",
					    "(cpu|start)_ns", "(high|count)", "(low)" };
	char script[128];

	for (size_t i = 0; i < ARRAY_SIZE(figures) * ARRAY_SIZE(keys); i++) {
		const char *figure = figures[i % ARRAY_SIZE(figures)], *page;
		struct command check;

		small_run_begin();
		snprintf(script, sizeof(script), "s/(\"%s\": *)[0-9]+/\\1%s/",
			 keys[i / ARRAY_SIZE(figures)], figure);
		rewrite(script);
		/* Not every figure can be null. */
		if (*figure == 'n' && command_run(&check, "khprof-dump show in.json"))
			continue;
		page = strstr(output_of(SHOW_HTML), "</style>");
		EXPECT_HAS(page, "</html>");
		/* The script comes last, and has words but no figures. */
		*strstr(page, "<script") = '\0';
		EXPECT_LACKS(page, "e+");
		EXPECT_LACKS(page, "nan");
		EXPECT_LACKS(page, "left:-");
		EXPECT_LACKS(page, "width:-");
	}
}

TEST_HARNESS_MAIN

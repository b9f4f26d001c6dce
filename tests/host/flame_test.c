// SPDX-License-Identifier: GPL-2.0
/* The profiles in HTML and in compare, as far as that needs no browser. */
#include "flame.h"

static size_t count_of(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static const char *plain(json_object *from, const char *path)
{
	return json_object_to_json_string_ext(record_at(from, path), JSON_C_TO_STRING_PLAIN);
}

static void make_every_profile(void)
{
	json_object *record = profiled_run();

	add_stack(record, "parse", 1, "main;lock");
	add_stack(record, "decode", 1, "main;grow");
	sample_store(record);
	add_other_profiles();
}

TEST(a_page_allows_only_the_scripts_that_it_needs)
{
	sample_begin();
	EXPECT_EQ(1, count_of(output_of(SHOW_HTML), "<script"));
	EXPECT_EQ(1, count_of(output_of(SHOW_HTML), "'sha256-"));
	EXPECT_LACKS(output_of("khprof-dump compare --format html in.json in.json"), "script");
}

TEST(a_page_with_profiles_has_two_scripts_whatever_the_names)
{
	json_object *record = profiled_run();
	const char *page;

	add_stack(record, "parse", 1, "</script><script>;<!--;two\nlines");
	sample_store(record);
	page = output_of(SHOW_HTML);
	EXPECT_EQ(2, count_of(page, "<script"));
	EXPECT_EQ(2, count_of(page, "</script"));
	EXPECT_EQ(2, count_of(page, " 'sha256-"));
	EXPECT_LACKS(page, "<!--");
	EXPECT_LACKS(page, "two\nlines");
}

TEST(the_page_has_every_profile)
{
	const char *page;

	make_every_profile();
	page = output_of(SHOW_HTML);
	EXPECT_HAS(page, "data-title=\"Waits for locks\"");
	EXPECT_HAS(page, "data-title=\"Memory still live\" data-unit=bytes");
	EXPECT_LACKS(page, "data-title=\"Time blocked\"");
	EXPECT_HAS(page, "0xbeef");
	EXPECT_HAS(page, "leaky");
	EXPECT_HAS(page, "acme");
	EXPECT_HAS(page, "over 40 ns, which is 10% of the run");
	EXPECT_HAS(page, "throttled sampling for 100 ns, which is 25% of the run");
	EXPECT_HAS(page, "pread64 in parse");
	EXPECT_HAS(page,
		   "<dt>p50<dd>255 ns</div><div><dt>p90<dd>1.02 us</div><div><dt>p99<dd>9.00 us");
	/* The heap is half of resident memory for a quarter of the run, and then a quarter. */
	EXPECT_HAS(strstr(page, "live in the heap"),
		   "clip-path:polygon(0 100%,0% 100%,0% 48%,25% 48%,25% 76%,100% 76%,100% 100%)\">"
		   "</i></span><span>4.00 KiB <small>most seen<");
	EXPECT_LACKS(page, "at most");
}

TEST(one_heap_snapshot_is_a_moment_and_not_a_plot)
{
	const char *page;

	make_every_profile();
	change("profiles.heap.snapshots", "rows",
	       "[[400,2048,8192,[{'stage':'decode','live_bytes':1024}]]]");
	page = output_of(SHOW_HTML);
	EXPECT_LACKS(page, "The heap over time");
	EXPECT_HAS(page, "only snapshot, at 400 ns");
	EXPECT_HAS(page, "live in the heap<td class=figure data-label=\"size\">2.00 KiB<");
	EXPECT_HAS(page, "  decode<td class=figure data-label=\"size\">1.00 KiB<");
}

TEST(a_finding_leads_to_the_best_view_that_has_its_stage)
{
	static const char *const cases[][2] = {
		{ FINDING("cpu-bound", "'parse'", ""), "CPU time, <bdi>parse<" },
		{ FINDING("syscall-bound", "'parse'", ""), "Time in system calls, <bdi>parse<" },
		{ FINDING("syscall-bound", "'decode'", ""), "CPU time, <bdi>decode<" },
		{ FINDING("lock-bound", "'parse'", ""), "Waits for locks, <bdi>parse<" },
		{ FINDING("lock-bound", "'decode'", ""), "CPU time, <bdi>decode<" },
		{ FINDING("storage-bound", "'parse'", ""), "Time in system calls, <bdi>parse<" },
		{ FINDING("memory-floor", "null", ""), "Memory allocated</a>" },
		{ FINDING("sleep-bound", "'decode'", "") },
		{ FINDING("cpu-bound", "null", "") },
		{ FINDING("cache-miss", "null", "") },
	};
	char text[256];

	make_every_profile();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *link;

		snprintf(text, sizeof(text), "[%s]", cases[i][0]);
		change("", "findings", text);
		link = strstr(output_of(SHOW_HTML), ">Flame graph: ");
		EXPECT_EQ(!cases[i][1], !link) TH_LOG("%s", text);
		snprintf(text, 64, "%s", link ?: "");
		EXPECT_HAS(text, cases[i][1] ?: "");
	}
}

TEST(without_stages_the_graphs_are_by_program)
{
	json_object *record = profiled_run();

	add_stack(record, "parse", 1, "main");
	sample_store(record);
	EXPECT_HAS(output_of(SHOW_HTML), "<label>Stage <");
	EXPECT_HAS(output_of(SHOW_HTML), "data-title=\"Time in stages");
	change("", "stages", "[]");
	EXPECT_HAS(output_of(SHOW_HTML), "<label>Program <");
	EXPECT_LACKS(output_of(SHOW_HTML), "data-title=\"Time in stages");
}

TEST(calls_beyond_the_limit_keep_their_weight)
{
	json_object *record = profiled_run();
	const char *page, *at;
	size_t calls = 0, weight = 0;

	add_numbered_stacks(record, 10000, 55);
	sample_store(record);
	page = output_of(SHOW_HTML);
	EXPECT_HAS(page, "CPU time has 511,112 calls");
	EXPECT_LT(strlen(page), 2000000);
	at = strstr(page, "data-step=1000000 ");
	REQUIRE(at);
	for (; *at != '<'; at++) {
		calls += *at == '(';
		weight += *at == ':' ? strtoul(at + 1, NULL, 16) : 0;
	}
	EXPECT_BETWEEN(500000, calls, 510000);
	EXPECT_EQ(10000, weight);
}

TEST(compare_ranks_functions_by_their_change_per_run)
{
	json_object *document;
	const char *text;

	make_profiled_sides();
	document = json_tokener_parse(output_of("khprof-dump compare --format json old new"));
	ASSERT_EQ(1, record_length(document, "profiles"));
	EXPECT_STREQ("cpu", record_string(document, "profiles.0.view"));
	EXPECT_STREQ("{\"a\":2,\"b\":1}", plain(document, "profiles.0.records"));
	EXPECT_STREQ("{\"a\":80000000,\"b\":110000000,\"delta\":30000000}",
		     plain(document, "profiles.0.total"));
	ASSERT_EQ(3, record_length(document, "profiles.0.functions"));
	EXPECT_STREQ("grown", record_string(document, "profiles.0.functions.0.name"));
	/* "grown" calls itself, and counts once in its total. */
	EXPECT_STREQ("{\"a\":10000000,\"b\":50000000,\"delta\":40000000}",
		     plain(document, "profiles.0.functions.0.total"));
	EXPECT_STREQ("{\"a\":30000000,\"b\":0,\"delta\":-30000000}",
		     plain(document, "profiles.0.functions.1.self"));
	EXPECT_STREQ("fresh", record_string(document, "profiles.0.functions.2.name"));

	text = output_of("khprof-dump compare old new | tr -s ' '");
	EXPECT_HAS(text, " grown 10.0 ms 50.0 ms +40.0 ms +40.0 ms\n gone 30.0 ms 0 -30.0 ms");
	EXPECT_LACKS(text, "steady");
}

TEST(compare_counts_only_the_records_that_have_the_profile)
{
	json_object *document;

	make_profiled_sides();
	change("", "profiles", "null");
	document = json_tokener_parse(output_of("khprof-dump compare --format json old in.json"));
	EXPECT_STREQ("[]", plain(document, "profiles"));
	EXPECT_LACKS(output_of("khprof-dump compare --format html old in.json"), "script");
	document = json_tokener_parse(
		output_of("cp in.json new && khprof-dump compare --format json old new"));
	EXPECT_EQ(110 * MS_NS, record_number(document, "profiles.0.total.b"));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Queues, events, the heap, the timeline and the collectors, in the record and in the report. */
#include "../dump/made_up.h"

#define SHOW_JSON "khprof-dump show --format json in.json"

/*
 * The JSON at @path, compact and with single quotes, to be compared with a C string. The result
 * lasts until the next call.
 */
static const char *text_at(json_object *record, const char *path)
{
	static char *text;

	free(text);
	text = strdup(
		json_object_to_json_string_ext(record_at(record, path), JSON_C_TO_STRING_PLAIN));
	for (char *at = text; (at = strchr(at, '"'));)
		*at = '\'';
	return text;
}

static void change(const char *path, const char *key, const char *text)
{
	json_object *record = sample_load();

	sample_set(record, path, key, text);
	sample_store(record);
}

TEST(each_figure_of_the_snapshot_is_under_its_key)
{
	static const char *const parts[][2] = {
		{ "stages.0", "{'name':'source-read','macro_stage':'acquire'," },
		{ "stages.0", "'suspended_ns':11000,'blocked_calls':2,'blocked_ns':12000,"
			      "'serial_calls':3,'serial_ns':13000,'derived_ns':14000,"
			      "'bytes':8388608,'first_start_ns':500000000,'last_end_ns':1500000000,"
			      "'thread_count':4,'busiest_thread_ns':15," },
		{ "stages.0.heap", "{'allocations':9,'frees':7,'allocated_bytes':5242880,"
				   "'freed_bytes':4194304,'live_bytes':1048576,"
				   "'peak_live_bytes':2097152}" },
		{ "stages.2", "'macro_stage':null" },
		{ "heap", "'allocations':29," },
		{ "outside_heap", "'allocations':20," },
		{ "states.0.at_start",
		  "'resident_bytes':1,'virtual_bytes':2,"
		  "'resident_high_water_bytes':3,'swap_bytes':4,'thread_count':5" },
		{ "states.0.at_end", "'resident_bytes':6," },
		{ "tasks.0", "'span_calls':31,'busy_ns':32,'blocked_ns':33" },
		{ "queues", "'name':'files','depth':1,'high_water':8,'enqueues':41,'dequeues':40,"
			    "'links':38,'unmatched':2,'wait_ns':76000,'min_ns':1,'max_ns':9000,"
			    "'p50_ns':2000,'p90_ns':5000,'p95_ns':6000,'p99_ns':7000,"
			    "'histogram':[{'low':1024,'high':2047,'count':38}]" },
		{ "caches", "'name':'files','hits':75,'misses':25" },
		{ "retries", "'cause':'timeout','attempts':6" },
		{ "indexed_counters",
		  "'unit':'bytes','out_of_range':3,'slots':[0,2048,0,0,0,0,0,0,0,0,0,0,0,0,0,7]" },
		{ "event_totals", "'annotation':false,'count':12,'sampled_out':88" },
		{ "backends", "'name':'cpu','batches':19,'recovered':1" },
		{ "collectors.0", "'availability':'available','detail':null,'readings':{"
				  "'cache_misses':null,'cycles':2000000,'instructions':3000000," },
		{ "collectors.2", "'permission-denied','detail':'closed to us','readings':{}" },
		{ "", "'verbosity':3," },
		{ "timeline.events", "'emitted':16,'dropped':15," },
		{ "timeline.events",
		  ",true,15,16,18446744073709551615,17,18,null,'18446744073709551615',null]]" },
		{ "timeline.routes",
		  "[[17,'','auto','gpu','cpu','gpu'],[18,'text','auto','cpu','cpu',null]]" },
		{ "timeline.spans", "'emitted':1002,'dropped':1000," },
		{ "timeline.spans", "[['parse',1,null,2,3,4,5,6,7,'root',false,true],"
				    "['parse',2,1,2,3,0,5,6,7,'decoded',true,false]]" },
		{ "timeline.links", "[['files',1,2,3,4,5]]" },
	};
	json_object *record;

	made_up_begin();
	record = record_read("in.json");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		EXPECT_HAS(text_at(record, parts[i][0]), parts[i][1]);
	EXPECT_STREQ(ODD_NAME, record_string(record, "timeline.events.kept.0.0"));
	EXPECT_FALSE(record_has(record, "keyhog"));
}

TEST(record_reads_back_the_same_with_a_line_for_each_row)
{
	const char *text;

	made_up_begin();
	text = output_of(SHOW_JSON);
	EXPECT_STREQ(file_read("in.json", NULL), text);
	EXPECT_HAS(text, "\n        [\"files\",1,2,3,4,5]\n");
	EXPECT_TRUE(is_inert(text));
}

TEST(absent_keys_are_null_or_empty_and_never_zero)
{
	static const char *const nulls[][2] = {
		{ "", "heap" },		  { "", "verbosity" },	      { "timeline", "spans" },
		{ "stages.0", "bytes" },  { "stages.0", "heap" },     { "stages.0", "macro_stage" },
		{ "tasks.0", "busy_ns" }, { "states.0", "at_start" },
	};
	json_object *record;

	made_up_begin();
	for (size_t i = 0; i < ARRAY_SIZE(nulls); i++)
		change(nulls[i][0], nulls[i][1], NULL);
	change("", "queues", NULL);
	record = record_from(SHOW_JSON);
	for (size_t i = 0; i < ARRAY_SIZE(nulls); i++)
		EXPECT_TRUE(record_is_null(record_at(record, nulls[i][0]), nulls[i][1]));
	EXPECT_EQ(0, record_length(record, "queues"));

	change("", "timeline", NULL);
	EXPECT_TRUE(record_is_null(record_from(SHOW_JSON), "timeline.events"));
}

TEST(cells_are_found_by_the_names_of_their_columns)
{
	made_up_begin();
	change("timeline.links", "columns",
	       "[\"consumer_tid\", \"later\", \"producer_tid\", \"dequeue_ns\", \"enqueue_ns\","
	       " \"item\", \"queue\"]");
	change("timeline.links", "kept", "[[5, {}, 4, 3, 2, 1, \"files\"]]");
	EXPECT_STREQ(output_of("khprof-dump show --format json saved"), output_of(SHOW_JSON));
}

TEST(broken_rings_are_refused_by_their_place)
{
	static const char *const cases[][3] = {
		{ "columns", "[\"queue\"]", "timeline.links.columns lacks \"item\"" },
		{ "columns", NULL, "timeline.links.columns is null, but must be an array" },
		{ "kept", NULL, "timeline.links.kept is missing" },
		{ "kept", "[{}]", "timeline.links.kept[0] is an object, but must be an array" },
		{ "kept", "[[\"q\", 1]]", "timeline.links.kept[0] has 2 cells for 6 columns" },
		{ "kept", "[[\"q\", 1, -2, 3, 4, 5]]", "kept[0].enqueue_ns is negative" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		made_up_begin();
		change("timeline.links", cases[i][0], cases[i][1]);
		EXPECT_TRUE(fails_with(SHOW_JSON, 2, cases[i][2]));
	}
}

TEST(keyhog_key_is_carried_as_it_is)
{
	sample_with("", "keyhog", "{\"a\": [null, 1.50, -3, {\"b\": true}]}");
	EXPECT_STREQ("{'a':[null,1.50,-3,{'b':true}]}", text_at(record_from(SHOW_JSON), "keyhog"));
}

TEST(report_has_every_section)
{
	static const char *const lines[] = {
		"\n acquire 2 15 6.00 s 75% ",
		"\n (none) 1 1 2.00 s 25% ",
		"overall\n source-read 8.00 MiB 2.00 MiB/s 8.00 MiB/s\n\n",
		"derived\n source-read 4.00 s 11.0 us 12.0 us 13.0 us 14.0 us\n\n",
		"peak live\n source-read 9 7 5.00 MiB 1.00 MiB 2.00 MiB\n (outside) 20 20 ",
		"\n (whole run) 29 27 8.00 MiB 1.00 MiB 3.00 MiB\n",
		"\n by-depth 1 2.00 KiB\n 15 7 B\n out of range 3 dropped\n",
		"\n files 1 8 41 40 2 2.00 us 5.00 us 7.00 us 9.00 us\n",
		"\n files 75 25 75%\n",
		" 31 32 ns 33 ns\n",
		"\n timeout 6\n",
		"sampled out\n mark 12 88\n",
		"annotation count\n mark 4\n",
		"\n cpu 19 1\n",
		"\n spans 2 1,000\n queue links 1 37\n events and annotations 1 15\n",
		" hardware counters: 2.00M cycles, 3.00M instructions, IPC 1.50\n",
		" counter coverage: 75% of the time, 100% of the threads\n",
		" topology: 8 CPUs, 4 cores, 1 package\n",
		" cgroup quota: 1.50 CPUs, throttled for 30.0 ms, 2 periods\n",
		" pressure in the last 10 s: 12% on CPU\n",
		" system-io (permission-denied): closed to us\n",
	};
	const char *report;

	made_up_begin();
	report = squeezed_report();
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		EXPECT_HAS(report, lines[i]);
	EXPECT_LACKS(report, "misses:");
}

TEST(report_leaves_out_what_a_program_does_not_use)
{
	static const char *const titles[] = {
		"macro-stage", "Bytes and", "Declared", "Heap",	   "Indexed",  "Queues",
		"Caches",      "Retries",   "Events",	"Batches", "Timeline",
	};
	const char *report;

	enter_scratch_directory();
	output_of("khprof-dump record -o in.json staged odd-names");
	report = squeezed_report();
	EXPECT_HAS(report, "Time by stage");
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		EXPECT_LACKS(report, titles[i]);
}

TEST(stages_without_self_time_are_ranked_by_their_total)
{
	const char *report;

	made_up_begin();
	change("", "wall_ns", "9000000000");
	change("stages.0", "self_ns", "null");
	change("stages.1", "self_ns", "null");
	change("stages.2", "self_ns", "null");
	change("outside", "cpu_ns", "null");
	report = squeezed_report();
	EXPECT_HAS(report, "of wall\n source-walk 4.50 s 50.0% ****************\n source-read ");
	EXPECT_HAS(report, "\n acquire 2 15 8.50 s 81% ");
}

TEST(long_identity_is_shown_without_its_fine_print)
{
	char key[16];

	sample_with("identity", "a_digest", "\"5\"");
	EXPECT_HAS(squeezed_report(), "a_digest=5");
	for (int i = 0; i < 16; i++) {
		snprintf(key, sizeof(key), "build.%d", i);
		change("identity", key, "\"5\"");
	}
	EXPECT_HAS(squeezed_report(), "workload=sample\n and 17 more, which --format json lists\n");
}

TEST(record_of_keyhogs_claims_no_mode)
{
	sample_with("", "gaps", "[{\"what\": \"keyhog\", \"reason\": \"\"}]");
	EXPECT_HAS(squeezed_report(), ", recorded by KeyHog\n");
	EXPECT_LACKS(squeezed_report(), "module mode");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Folded stacks, and pprof's format as pprof itself reads it. */
#include "profiled.h"

#define FOLDED "khprof-dump show --format folded in.json "

/* What pprof prints, warnings included, with runs of white space made one space. */
static const char *pprof(const char *show_options, const char *pprof_options)
{
	char line[512];

	snprintf(line, sizeof(line),
		 "khprof-dump show --format pprof -o out.pb.gz %s && "
		 "TZ=UTC go tool pprof %s out.pb.gz >out.txt 2>&1 && tr -s ' \\n' '  ' <out.txt",
		 show_options, pprof_options);
	return output_of(line);
}

TEST(folded_stacks_run_from_the_stage_to_the_innermost_call)
{
	planted_begin();
	EXPECT_STREQ("[outside];[truncated];plugin.so+0x1f00 120000000\n"
		     "[parse];[overflow] 30000000\n"
		     "[parse];main;parse 150000000\n"
		     "[parse];main;parse;memchr 200000000\n"
		     "[parse];main;parse;next_token 400000000\n"
		     "[unattributed];[no stack] 100000000\n",
		     output_of(FOLDED));
}

TEST(each_view_has_its_own_weights)
{
	const char *wall;

	planted_begin();
	EXPECT_STREQ("[store];main;store;pthread_mutex_lock;futex_wait 3000000000\n",
		     output_of(FOLDED "--view offcpu"));
	wall = output_of(FOLDED "--view wall");
	EXPECT_HAS(wall, "[parse];main;parse;next_token 400000000\n");
	EXPECT_HAS(wall, ";futex_wait;[off-cpu] 3000000000\n");
	EXPECT_STREQ("[parse];main;store;pthread_mutex_lock;futex_wait 20000000\n"
		     "[store];main;store;pthread_mutex_lock;futex_wait 60000000\n",
		     output_of(FOLDED "--view locks"));
	EXPECT_STREQ("[idle];main;pthread_cond_wait;futex_wait 16000000000\n",
		     output_of(FOLDED "--view parked"));
	EXPECT_STREQ("[parse];read 6000\n[parse];syscall_3 (32-bit) 3000\n"
		     "[unattributed];[overflow] 1000\n",
		     output_of(FOLDED "--view syscalls"));
	EXPECT_STREQ("[parse];main;parse;next_token 6144\n[store];main;parse 2048\n",
		     output_of(FOLDED "--view allocated"));
	EXPECT_STREQ("[parse];main;parse;next_token 1024\n", output_of(FOLDED "--view live"));
	EXPECT_HAS(output_of(FOLDED "--view stages"), "[decode] 11490929\n");
}

TEST(the_default_view_is_the_first_profile_taken)
{
	json_object *record = planted_begin();

	sample_set(record, "profiles", "cpu", NULL);
	sample_set(record, "profiles", "offcpu", NULL);
	sample_store(record);
	EXPECT_STREQ(output_of(FOLDED "--view locks"), output_of(FOLDED));
	sample_begin();
	EXPECT_HAS(output_of(FOLDED), "[decode] 11490929\n");
}

TEST(samples_are_filtered_by_stage_and_by_label)
{
	planted_begin();
	EXPECT_STREQ("[outside];[truncated];plugin.so+0x1f00 120000000\n",
		     output_of(FOLDED "--stage outside"));
	EXPECT_STREQ("[store];main;parse 2048\n",
		     output_of(FOLDED "--view allocated --stage store"));
	EXPECT_STREQ("[parse];main;parse;next_token 300000000\n",
		     output_of(FOLDED "--label tenant=acme"));
	EXPECT_STREQ("[parse];main;parse;next_token 100000000\n",
		     output_of(FOLDED "--stage parse --label tenant=zeta --label stage=beta"));
	EXPECT_STREQ("[parse] 3000\n", output_of(FOLDED "--view stages --label tenant=acme"));
	EXPECT_TRUE(fails_with(FOLDED "--label tenant=acme --label stage=beta", 0,
			       "the cpu view is empty"));
}

/* The planted record without its stages, and with the samples of three threads of two programs. */
static void without_stages(void)
{
	json_object *record = planted_begin();

	sample_set(record, "", "stages", "[]");
	sample_set(record, "profiles.cpu", "samples",
		   "{\"columns\": [\"stage\", \"labels\", \"stack\", \"overflow\", \"thread\","
		   " \"count\", \"weight_ns\", \"program\"], \"rows\": ["
		   "[null, {}, 0, false, \"gzip\", 1, 100, \"gzip\"],"
		   "[null, {}, 0, false, \"java\", 2, 200, \"java\"],"
		   "[null, {}, 0, false, \"GC\", 4, 400, \"java\"]]}");
	sample_store(record);
}

#define CALLS ";main;parse;next_token "

TEST(programs_and_threads_stand_in_for_stages_and_filter_samples)
{
	const char *report;

	without_stages();
	EXPECT_STREQ("[gzip]" CALLS "100\n[java/GC]" CALLS "400\n[java]" CALLS "200\n",
		     output_of(FOLDED));
	EXPECT_STREQ("[java/GC]" CALLS "400\n[java]" CALLS "200\n",
		     output_of(FOLDED "--program java"));
	EXPECT_STREQ("[java]" CALLS "200\n", output_of(FOLDED "--thread java"));
	EXPECT_TRUE(fails_with(FOLDED "--program gzip --thread GC", 0, "the cpu view is empty"));

	report = squeezed(output_of("khprof-dump show --program java in.json"));
	EXPECT_HAS(report, "\nOnly the program java\n");
	EXPECT_HAS(report,
		   "\n program and function where samples time share\n java/GC 4 400 ns 67%\n");
	EXPECT_LACKS(report, "Heap profile");
	EXPECT_LACKS(report, "System calls");
}

TEST(record_with_stages_keeps_its_outside_whole)
{
	json_object *record;

	without_stages();
	record = sample_load();
	json_object_object_add(record, "stages",
			       record_at(record_from("cat " SAMPLE_JSON), "stages"));
	sample_store(record);
	EXPECT_STREQ("[outside]" CALLS "700\n", output_of(FOLDED "--stage outside"));
	EXPECT_STREQ("[outside]" CALLS "400\n", output_of(FOLDED "--thread GC"));
}

TEST(what_cannot_be_selected_is_an_error)
{
	planted_begin();
	EXPECT_TRUE(fails_with(FOLDED "--stage prase", 2, "the record has no stage 'prase'"));
	EXPECT_TRUE(fails_with(FOLDED "--label tenant=ac", 2, "has the label 'tenant=ac'"));
	EXPECT_TRUE(fails_with(FOLDED "--label tenant", 2, "--label takes KEY=VALUE"));
	EXPECT_TRUE(fails_with(FOLDED "--program gzip", 2, "is of the program 'gzip'"));
	EXPECT_TRUE(fails_with(FOLDED "--thread work", 2, "is of the thread 'work'"));
	EXPECT_TRUE(fails_with(FOLDED "--view live --thread worker", 2, "not by thread"));
	EXPECT_TRUE(fails_with(FOLDED "--view gpu", 2, "unknown view 'gpu'"));
	EXPECT_TRUE(fails_with(FOLDED "--view syscalls --label tenant=acme", 2, "not by label"));
	EXPECT_TRUE(fails_with(
		"khprof-dump show --format json --stage parse in.json", 2,
		"--stage is for the formats text, markdown, pprof and folded, not json"));
	sample_begin();
	EXPECT_TRUE(fails_with("echo kept >out && " FOLDED "--view wall -o out", 2,
			       "no wall view, which needs record --profile cpu,offcpu"));
	EXPECT_STREQ("kept\n", file_read("out", NULL));
}

TEST(a_name_cannot_break_a_folded_line)
{
	const char *text;

	planted_set(planted_begin(), "profiles.frames.strings", 0, HOSTILE_NAME);
	text = output_of(FOLDED "--view live");
	EXPECT_STREQ("[parse];a:b\\x0a\\x1b[2J\"\\u202e<i>;parse;next_token 1024\n", text);
}

TEST(pprof_reads_the_period_the_time_and_the_code)
{
	const char *raw, *mappings;
	char text[80];
	long program;

	planted_begin();
	raw = pprof("in.json", "-raw");
	/* The program's mapping comes first. Some versions of pprof give it another number. */
	mappings = strstr(raw, "Mappings ");
	ASSERT_NE(NULL, mappings);
	program = strtol(mappings + strlen("Mappings "), NULL, 10);
	EXPECT_HAS(raw,
		   "Comment: cpu: 7 records lost over 100000000 ns, throttled for 500000000 ns "
		   "PeriodType: cpu nanoseconds Period: 10000000 "
		   "Time: 2026-12-25 09:33:46.700604 +0000 UTC Duration: 2s "
		   "Samples: samples/count cpu/nanoseconds[dflt] 30 300000000: 1 2 ");
	/* The inlined call and its caller share a location. */
	snprintf(text, sizeof(text), " 1: 0x1200 M=%ld next_token src/token.h:12", program);
	EXPECT_HAS(raw, text);
	EXPECT_HAS(raw, " parse src/parse.c:40");
	EXPECT_HAS(pprof("in.json", "-traces"), " next_token (inline) parse main ");
	EXPECT_HAS(raw, " 0x1f00 M=3 plugin.so+0x1f00 ");
	snprintf(text, sizeof(text), "Mappings %ld: 0x0/0x125d/0x0 /opt/app/server abcdef01 ",
		 program);
	EXPECT_HAS(raw, text);
	EXPECT_HAS(raw, " /usr/lib/libc.so.6 c0ffee ");
	EXPECT_HAS(pprof("in.json", "-top -unit=ms"), "100% of 1000ms total");
}

TEST(pprof_reads_and_filters_by_the_labels)
{
	const char *raw;

	planted_begin();
	raw = pprof("in.json", "-raw");
	EXPECT_HAS(raw, " stage:[parse] tenant:[acme] thread:[worker] ");
	EXPECT_HAS(raw, " span_stage:[beta] stage:[parse] tenant:[zeta] ");
	EXPECT_HAS(raw, " stage:[outside] ");
	EXPECT_HAS(raw, " stage:[unattributed] ");
	EXPECT_HAS(pprof("in.json", "-top -unit=ms -tagfocus=tenant=acme"), "accounting for 300ms");
	EXPECT_HAS(pprof("in.json", "-top -unit=ms -tagfocus=stage=parse"), "accounting for 780ms");
	EXPECT_HAS(pprof("--view locks in.json", "-raw"),
		   " lock:[0x1000] releaser:[parse] stage:[store] ");
}

TEST(pprof_finds_the_usual_types_of_each_view)
{
	static const char *const expected[][2] = {
		{ "--view offcpu in.json", "waits/count blocked/nanoseconds[dflt] 4 3000000000:" },
		{ "--view wall in.json", "samples/count wall/nanoseconds[dflt] 30 300000000:" },
		{ "--view locks in.json",
		  "contentions/count delay/nanoseconds[dflt] 30 60000000:" },
		{ "--view parked in.json", "waits/count delay/nanoseconds[dflt] 8 16000000000:" },
		{ "--view syscalls in.json",
		  "calls/count errors/count time/nanoseconds[dflt] 10 2 6000:" },
		{ "--view allocated in.json",
		  "alloc_objects/count alloc_space/bytes[dflt] "
		  "inuse_objects/count inuse_space/bytes 6 6144 1 1024:" },
		{ "--view live in.json", "inuse_space/bytes[dflt] 6 6144 1 1024:" },
	};

	planted_begin();
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		EXPECT_HAS(pprof(expected[i][0], "-raw"), expected[i][1]);
}

TEST(without_profiles_pprof_gets_the_stages_and_their_labels)
{
	json_object *record = planted_begin();
	const char *raw;

	sample_set(record, "", "profiles", NULL);
	sample_store(record);
	raw = pprof("in.json", "-raw");
	EXPECT_HAS(raw, "calls/count total/nanoseconds[dflt] self/nanoseconds ");
	EXPECT_HAS(raw, " 2 3000 0: 5 stage:[parse] tenant:[acme] ");
	/* What the two labelled rows leave of 6 calls and 124753929 ns. */
	EXPECT_HAS(raw, " 3 124749929 124753929: 5 stage:[parse] ");
	EXPECT_LACKS(raw, "not available");
}

TEST(a_weight_past_63_bits_does_not_turn_negative)
{
	planted_set(planted_begin(), "profiles.cpu.samples.rows.0", 6, "18446744073709551614");
	EXPECT_HAS(pprof("in.json", "-raw"), " 30 9223372036854775807: ");
	EXPECT_HAS(output_of(FOLDED), ";next_token 18446744073709551614\n");
}

TEST_HARNESS_MAIN

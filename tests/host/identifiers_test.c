// SPDX-License-Identifier: GPL-2.0
/* Identifiers of 64 bits, in a record that has been through a program whose numbers are doubles. */
#include "../dump/sample.h"
#include "recording.h"

#define SHOW_JSON "khprof-dump show --format json "
/* Like jq 1.6, which prints a large number with an exponent or with zeros at its end. */
#define THROUGH_DOUBLES(spelling)                                                                 \
	"python3 -c 'import decimal, json, sys; json.dump(json.load(sys.stdin, parse_int=lambda " \
	"text: int(text) if len(text) < 16 else " spelling "), sys.stdout)' <in.json | "

static const uint64_t identifiers[] = {
	7, 1ULL << 53, (1ULL << 53) + 1, 1000000000000000001, (1ULL << 63) + 3, UINT64_MAX - 1,
};

static void record_identifiers(size_t count)
{
	struct khprof_run *run;

	enter_scratch_directory();
	run = run_start_keeping(KHPROF_TIMELINE, 0, 0);
	for (size_t i = 0; i < count; i++) {
		const khprof_job_t job = khprof_job_begin(identifiers[i]);
		const struct khprof_job_visit visit = khprof_job_enter(job);

		IN_STAGE("serve", khprof_emit(khprof_event_define("seen"), identifiers[i]));
		khprof_enqueue(khprof_queue_define("requests"), identifiers[i]);
		khprof_dequeue(khprof_queue_define("requests"), identifiers[i]);
		khprof_job_leave(visit);
		khprof_job_end(job, NULL);
	}
	IN_STAGE("jobless", khprof_emit(khprof_event_define("seen"), count > 1 ? UINT64_MAX : 0));
	REQUIRE_EQ(0, khprof_save(run_finish(run), "saved"));
	output_of(SHOW_JSON "saved >in.json");
}

TEST(record_keeps_its_identifiers_through_doubles)
{
	const char *exact;

	record_identifiers(ARRAY_SIZE(identifiers));
	exact = output_of(SHOW_JSON "in.json");
	EXPECT_STREQ(exact, output_of(THROUGH_DOUBLES("float(text)") SHOW_JSON "-"));
	EXPECT_STREQ(exact, output_of(THROUGH_DOUBLES("int(decimal.Decimal(repr(float(text))))")
					      SHOW_JSON "-"));
	EXPECT_HAS(exact, "\"id\": 9007199254740993,\n      \"id_text\": \"9007199254740993\",");
	EXPECT_HAS(exact, "\"serial\",\"job_text\"]");
	EXPECT_HAS(exact, "\"job\",\"value_text\",\"job_text\"]");
	EXPECT_HAS(exact, "\"consumer_tid\",\"item_text\"]");
	EXPECT_HAS(exact, ",null,\"18446744073709551615\",null]");
	record_read("in.json");
	EXPECT_HAS(output_of("khprof-dump show --all in.json"), " 18446744073709551614 ");
	EXPECT_HAS(output_of("khprof-dump show --format html in.json"),
		   ">job 18446744073709551614<");
	EXPECT_HAS(output_of("khprof-dump show --format trace in.json"),
		   "\"job\":\"9007199254740993\"");
}

TEST(small_identifiers_add_no_columns)
{
	record_identifiers(1);
	EXPECT_STREQ("7", record_string(record_read("in.json"), "jobs.0.id_text"));
	EXPECT_STREQ("1\n", output_of("grep -c _text in.json"));
}

static void sample_with_job(const char *id, const char *text)
{
	json_object *record;

	sample_with("jobs.0", "id_text", text);
	record = sample_load();
	sample_set(record, "jobs.0", "id", id);
	sample_store(record);
}

TEST(number_counts_unless_it_is_the_rounding_of_the_text)
{
	sample_with_job("5", "\"9007199254740993\"");
	EXPECT_STREQ("5", record_string(record_from(SHOW_JSON "in.json"), "jobs.0.id_text"));
	sample_with_job("1.8e19", "\"18446744073709551615\"");
	EXPECT_TRUE(fails_with(SHOW_JSON "in.json", 2, "jobs[0].id is out of range"));
	sample_with_job("1.8446744073709552e+19", "\"18446744073709551615\"");
	EXPECT_EQ(UINT64_MAX, record_number(record_from(SHOW_JSON "in.json"), "jobs.0.id"));
	sample_with_job("9007199254740992", "\"0x20000000000001\"");
	EXPECT_TRUE(
		fails_with(SHOW_JSON "in.json", 2, "jobs[0].id_text is not a string of decimal"));
}

TEST_HARNESS_MAIN

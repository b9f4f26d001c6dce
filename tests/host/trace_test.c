// SPDX-License-Identifier: GPL-2.0
/* --format trace, as tests/check-trace says that Perfetto would show it. */
#include "../dump/keyhog.h"
#include "html.h"

#define CHECK "\"$KHPROF_SOURCE/tests/check-trace\""
#define TRACE(file) SHOW("trace") "-o trace.json " file " && " CHECK " <trace.json"

#define SPANS "stage id parent start_ns duration_ns suspended_ns tid pid job origin blocked serial"
#define SPAN(stage, id, start, duration, suspended, tid)                            \
	"[\"" stage "\"," #id ",null," #start "," #duration "," #suspended "," #tid \
	",1,null,\"root\",false,false]"

#define SWITCHES \
	"tid pid stage left_ns woken_ns back_ns cpu slept lock unfinished waker waker_tid waker_stage"
#define OFF(tid, left, woken, back, how) \
	"[" #tid ",1,null," #left "," #woken "," #back ",3," how "]"
#define PREEMPTED "false,false,false,\"unknown\",null,null"
#define UNFINISHED "true,false,true,\"unknown\",null,null"
#define READING "true,false,false,\"storage\",null,null"
#define LOCKED_BY(tid) "true,true,false,\"task\"," #tid ",\"hold\""

#define LINKS "queue item enqueue_ns dequeue_ns producer_tid consumer_tid"
#define EVENTS "name annotation sequence time_ns value tid pid job"

/* The sample with an empty timeline, and tasks "a" (1) and "b" (2) that last from 100 to 1000. */
static void begin(void)
{
	json_object *record, *tasks;

	sample_with("", "timeline", "{}");
	record = sample_load();
	tasks = record_at(record, "tasks");
	json_object_array_del_idx(tasks, 2, json_object_array_length(tasks) - 2);
	for (size_t i = 0; i < 2; i++) {
		const char *path = i ? "1" : "0";

		sample_set(tasks, path, "name", i ? "\"b\"" : "\"a\"");
		sample_set(tasks, path, "tid", i ? "2" : "1");
		sample_set(tasks, path, "pid", "1");
		sample_set(tasks, path, "start_ns", "100");
		sample_set(tasks, path, "wall_ns", "900");
		sample_set(tasks, path, "alive", "false");
		sample_set(tasks, path, "open_spans", "[]");
	}
	sample_store(record);
}

static void set_ring(const char *ring, const char *columns, int dropped, const char *rows)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fprintf(out, "{\"emitted\": 99, \"dropped\": %d, \"columns\": [\"", dropped);
	for (; *columns; columns++)
		fprintf(out, *columns == ' ' ? "\",\"" : "%c", *columns);
	fprintf(out, "\"], \"kept\": [%s]}", rows);
	fclose(out);
	edit("timeline", ring, text);
}

/* The lines about "in.json" that begin with a match of @pattern. */
static const char *shown(const char *pattern)
{
	char line[256];

	snprintf(line, sizeof(line), TRACE("in.json") " >shown && sed -En '/^(%s)/p' shown",
		 pattern);
	return output_of(line);
}

static const char *with_switches(int dropped, const char *rows, const char *pattern)
{
	set_ring("switches", SWITCHES, dropped, rows);
	return shown(pattern);
}

TEST(the_checker_refuses_what_perfetto_would)
{
	static const char *const faults[][2] = {
		{ "/\"y\"/s/\"dur\":[0-9.]*/\"dur\":0.900/", "does not nest" },
		/* In doubles, 0.1 + 0.2 is more than 0.3. */
		{ "/\"x\"/s/\"ts.*,\"args/\"ts\":0.1,\"dur\":0.2,\"args/;"
		  "/\"y\"/s/\"ts\":[0-9.]*/\"ts\":0.3/",
		  "in doubles" },
		{ "s/\"ph\":\"s\"/\"ph\":\"M\"/", "has no tail" },
		{ "s/\"ph\":\"f\"/\"ph\":\"s\"/", "id is taken" },
		{ "/\"ph\":\"s\"/s/0.900/0.950/", "no slice encloses" },
	};
	char line[256];

	begin();
	set_ring("spans", SPANS, 0, SPAN("x", 1, 100, 100, 0, 1) "," SPAN("y", 2, 150, 10, 0, 1));
	set_ring("links", LINKS, 0, "[\"q\",1,900,990,1,2]");
	output_of(TRACE("in.json"));
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		snprintf(line, sizeof(line), "sed '%s' trace.json | " CHECK " >shown",
			 faults[i][0]);
		EXPECT_TRUE(fails_with(line, 1, faults[i][1]));
	}
}

/* clang-format off */
TEST(spans_nest_or_else_are_async)
{
	begin();
	set_ring("spans", SPANS, 0,
		 SPAN("inner", 2, 100, 50, 0, 1) "," SPAN("outer", 1, 100, 200, 0, 1) ","
		 SPAN("other", 3, 120, 500, 0, 2) "," SPAN("across", 4, 250, 100, 0, 1) ","
		 SPAN("next", 5, 300, 1, 0, 1) "," SPAN("future", 6, 400, 50, 20, 1) ","
		 SPAN("late", 7, 86400000000001, 1001, 0, 1));
	EXPECT_STREQ("span [a] outer 100-300 depth=0 id=1\n"
		     "span [a] inner 100-150 depth=1 id=2\n"
		     "span [b] other 120-620 depth=0 id=3\n"
		     "span [a] next 300-301 depth=0 id=5\n"
		     "span async across 250-350 id=4\n"
		     "span async future 400-450 id=6 suspended_ns=20\n"
		     "span [a] late 86400000000001-86400000001002 depth=0 id=7\n",
		     shown("span"));
}

TEST(a_span_that_never_ended_lasts_as_long_as_its_thread)
{
	begin();
	edit("tasks.0", "open_spans", "[{\"stage\": \"stuck\", \"start_ns\": 200}]");
	set_ring("spans", SPANS, 0, SPAN("inner", 1, 300, 50, 0, 1));
	EXPECT_STREQ("span [a] stuck 200-1000 depth=0 open=True\n"
		     "span [a] inner 300-350 depth=1 id=1\n", shown("span"));
}

/* clang-format on */

struct random_rows {
	FILE *spans, *switches, *expected;
	unsigned int seed, count;
};

/* Fills a stretch with spans that touch, and each of those likewise. */
static void add_random_spans(struct random_rows *rows, uint64_t from, uint64_t to, int depth)
{
	for (int left = 4; left && from < to && depth < 4; left--) {
		const uint64_t length = left == 1 ? to - from :
						    1 + (uint64_t)rand_r(&rows->seed) * 7919 %
								    (to - from);
		const char *comma = rows->count++ ? "," : "";

		fprintf(rows->spans, "%s[\"s\",%u,null,%ju,%ju,0,1,1,null,\"root\",false,false]",
			comma, rows->count, from, length);
		fprintf(rows->expected, "span [a] s %ju-%ju depth=%d id=%u\n", from, from + length,
			depth, rows->count);
		if (depth == 3)
			fprintf(rows->switches, "[2,1,null,%ju,%ju,%ju,3," LOCKED_BY(1) "],", from,
				from + length / 3, from + length - length / 3);
		add_random_spans(rows, from, from + length, depth + 1);
		from += length;
	}
}

/* tests/check-trace tries every track in doubles. */
TEST(slices_that_touch_nest_in_doubles_and_keep_their_nanoseconds)
{
	const uint64_t hour = 3600000000000, day = 24 * hour;
	const struct {
		uint64_t from, to;
	} stretches[] = {
		{ 100, 90001 },
		{ 101, 1000000007 },
		{ 103, 5 * hour + 1 },
		{ 7 * hour + 1, 7 * hour + 1000003 },
		{ 40 * day + 1, 40 * day + 1000003 },
		{ 107, 400 * day + 1 },
		{ 400 * day + 1, 400 * day + 100000000003 },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(stretches); i++) {
		char *spans, *switches, *expected, wall[32];
		size_t sizes[3];
		struct random_rows rows = { open_memstream(&spans, &sizes[0]),
					    open_memstream(&switches, &sizes[1]),
					    open_memstream(&expected, &sizes[2]), i };
		const char *seen;

		add_random_spans(&rows, stretches[i].from, stretches[i].to, 0);
		REQUIRE(!fclose(rows.spans) && !fclose(rows.switches) && !fclose(rows.expected));
		switches[sizes[1] - 1] = '\0';
		begin();
		snprintf(wall, sizeof(wall), "%ju", stretches[i].to);
		edit("", "wall_ns", wall);
		set_ring("spans", SPANS, 0, spans);
		set_ring("switches", SWITCHES, 0, switches);
		seen = shown("span");
		EXPECT_LT(100, rows.count);
		/* Past 50 days, a double has no room for the nanoseconds. */
		if (stretches[i].to < 50 * day)
			EXPECT_STREQ(expected, seen);
	}
}

/* clang-format off */
#define STORY                                                                    \
	OFF(1, 200, 200, 250, PREEMPTED) "," OFF(1, 300, 400, 450, LOCKED_BY(2)) "," \
	OFF(1, 500, 600, 600, READING) "," OFF(1, 900, 1000, 1000, UNFINISHED)

TEST(scheduling_states_cover_a_threads_life)
{
	begin();
	EXPECT_STREQ("scheduling [b (scheduling)] running 100-1000 depth=0\n"
		     "scheduling [a (scheduling)] running 100-200 depth=0\n"
		     "scheduling [a (scheduling)] runnable 200-250 depth=0\n"
		     "scheduling [a (scheduling)] running 250-300 depth=0 cpu=3\n"
		     "scheduling [a (scheduling)] waiting for a lock 300-400 depth=0 waker=task "
		     "waker_stage=hold waker_tid=2\n"
		     "scheduling [a (scheduling)] runnable 400-450 depth=0\n"
		     "arrow [b (scheduling)] wake-up 400 -> [a (scheduling)] runnable 400\n"
		     "scheduling [a (scheduling)] running 450-500 depth=0 cpu=3\n"
		     "scheduling [a (scheduling)] waiting for storage 500-600 depth=0 waker=storage\n"
		     "scheduling [a (scheduling)] running 600-900 depth=0 cpu=3\n"
		     "scheduling [a (scheduling)] sleeping 900-1000 depth=0 waker=unknown\n",
		     with_switches(0, STORY, "scheduling|arrow"));
	EXPECT_STREQ("level runnable 200 threads=1\nlevel runnable 250 threads=0\n"
		     "level runnable 400 threads=1\nlevel runnable 450 threads=0\n",
		     shown("level runnable"));
	EXPECT_HAS(shown("level running"),
		   "level running 100 threads=2\nlevel running 200 threads=1\n"
		   "level running 250 threads=2\n");
}

TEST(nobody_is_drawn_running_before_the_oldest_switch_that_was_kept)
{
	begin();
	EXPECT_STREQ("scheduling [a (scheduling)] runnable 200-500 depth=0\n"
		     "scheduling [a (scheduling)] running 500-1000 depth=0 cpu=3\n"
		     "scheduling [b (scheduling)] running 500-1000 depth=0\n"
		     "level running 500 threads=2\n"
		     "level running 1000 threads=0\n",
		     with_switches(98, OFF(1, 200, 200, 500, PREEMPTED), "scheduling|level running"));
}

TEST(nobody_is_drawn_running_after_its_last_switch_in_a_live_run)
{
	begin();
	edit("", "status", "\"running\"");
	edit("tasks.0", "alive", "true");
	edit("tasks.1", "alive", "true");
	EXPECT_STREQ("scheduling [a (scheduling)] running 100-200 depth=0\n"
		     "scheduling [a (scheduling)] runnable 200-500 depth=0\n",
		     with_switches(0, OFF(1, 200, 200, 500, PREEMPTED), "scheduling|level runn"));
}

TEST(threads_that_share_the_tid_0_show_only_their_waits)
{
	begin();
	edit("tasks.0", "tid", "0");
	edit("tasks.1", "tid", "0");
	EXPECT_STREQ("scheduling [a 0 (scheduling)] runnable 200-500 depth=0\n"
		     "scheduling async runnable 300-600\n"
		     "scheduling [a 0 (scheduling)] runnable 700-800 depth=0\n",
		     with_switches(0, OFF(0, 200, 200, 500, PREEMPTED) ","
				      OFF(0, 300, 300, 600, PREEMPTED) ","
				      OFF(0, 700, 700, 800, PREEMPTED), "scheduling|level runn"));
}

TEST(an_arrow_needs_neither_a_known_waker_nor_a_wait_for_a_cpu)
{
	begin();
	EXPECT_STREQ("arrow [thread (scheduling)] wake-up 400 -> [a (scheduling)] runnable 400\n",
		     with_switches(0, OFF(1, 300, 400, 400, LOCKED_BY(7)) ","
				      OFF(1, 500, 600, 700, LOCKED_BY(null)), "arrow"));
}

#define ITEMS "[\"q\",1,100,300,1,2], [\"r\",1,350,350,2,1], [\"q\",2,200,400,1,2]"

TEST(queue_links_are_arrows_and_depths)
{
	begin();
	set_ring("links", LINKS, 0, ITEMS);
	EXPECT_STREQ("arrow [a] enqueue 100 -> [b] dequeue 300\n"
		     "arrow [b] enqueue 350 -> [a] dequeue 350\n"
		     "arrow [a] enqueue 200 -> [b] dequeue 400\n", shown("arrow"));
	EXPECT_STREQ("level q 100 queued=1\nlevel q 200 queued=2\nlevel q 300 queued=1\n"
		     "level q 400 queued=0\n", shown("level q "));
	set_ring("links", LINKS, 96, ITEMS);
	EXPECT_STREQ("level q 300 queued=1\nlevel q 400 queued=0\n", shown("level q "));
}

TEST(values_keep_all_64_bits)
{
	begin();
	set_ring("events", EVENTS, 0, "[\"hit\",false,0,200,9007199254740993,1,1,5],"
				      "[\"size\",true,1,300,18446744073709551615,2,1,null]");
	EXPECT_STREQ("event [a] hit 200 depth=0 value=9007199254740993 job=5\n"
		     "annotation [b] size 300 depth=0 value=18446744073709551615\n"
		     "level size 300 value=18446744073709551615.0\n",
		     shown("event|annotation|level size"));
}

TEST(rows_with_impossible_times_are_left_out_and_counted)
{
	begin();
	set_ring("spans", SPANS, 0, SPAN("x", 1, null, 1, 0, 1) ","
				    SPAN("x", 2, 18446744073709551614, 5, 0, 1));
	set_ring("links", LINKS, 0, "[\"q\",1,300,200,1,2]");
	set_ring("events", EVENTS, 0, "[\"hit\",false,0,null,1,1,1,null]");
	EXPECT_STREQ("", with_switches(0, OFF(1, 300, 200, 400, READING), "span|arrow|event"));
	EXPECT_HAS(shown("gap"), "impossible times are left out count=5\n");
}
/* clang-format on */

TEST(names_stay_text)
{
#define HOSTILE "\\\"}],\\\\ <b>%s\\u001b[2J\\u007f\\u202e\\u00e9"
	const char *name = "\"}],\\ <b>%s\x1b[2J\x7f\xe2\x80\xae\xc3\xa9";

	begin();
	edit("tasks.0", "name", "\"" HOSTILE "\"");
	set_ring("spans", SPANS, 0, SPAN(HOSTILE, 1, 100, 1, 0, 1));
	set_ring("links", LINKS, 0, "[\"" HOSTILE "\",1,200,300,4294967296,null]");
	EXPECT_HAS(shown("process"), name);
	EXPECT_HAS(strchr(shown("span"), '\xa9'), name);
	EXPECT_HAS(shown("level"), name);
	EXPECT_STREQ("arrow [thread 4294967296] enqueue 200 -> [thread] dequeue 300\n",
		     shown("arrow"));
	EXPECT_TRUE(is_inert(file_read("trace.json", NULL)));
}

TEST(without_a_timeline_it_has_an_outline_and_says_how_to_get_one)
{
	struct command command;

	begin();
	ASSERT_EQ(0, command_run(&command, TRACE("in.json")));
	EXPECT_HAS(command.err, "--timeline");
	EXPECT_HAS(shown("gap"), "--timeline");
	EXPECT_HAS(command.out, "process 1 a\n");
	EXPECT_HAS(command.out, "run [run] completed 0-");
	EXPECT_HAS(command.out, "state [state] scanning ");
	EXPECT_HAS(command.out, "stage async decode ");
	EXPECT_HAS(command.out, "thread [b (scheduling)] lifetime 100-1000 depth=0 cpu_ns=");
	EXPECT_HAS(command.out, "level memory 0 resident_bytes=");
	EXPECT_HAS(command.out, " final=");
}

TEST(findings_and_gaps_are_those_of_the_record)
{
	json_object *record, *trace;

	sample_with("", "findings",
		    "[{\"kind\": \"cpu-bound\", \"stage\": \"decode\", \"state\": null, "
		    "\"impact_ns\": 7, \"text\": \"it computes\"}]");
	EXPECT_HAS(shown("finding"), "cpu-bound 0 depth=0 stage=decode impact_ns=7 text=it comp");
	record = record_from(SHOW("json") "in.json");
	trace = document_from("cat trace.json");
	EXPECT_TRUE(json_object_equal(record_at(record, "findings"),
				      record_at(trace, "otherData.findings")));
	EXPECT_TRUE(
		json_object_equal(record_at(record, "gaps"), record_at(trace, "otherData.gaps")));
}

TEST(programs_and_threads_stand_in_for_missing_stages)
{
	make_build_record(3);
	EXPECT_STREQ("sample [critical path] gzip 50 depth=0 cause=cpu program=gzip thread=gzip\n"
		     "sample [critical path] tar/pack 150 depth=0 cause=storage program=tar "
		     "thread=pack in=read on a file\n",
		     shown("sample"));
	EXPECT_HAS(shown("finding"), "depth=0 program=tar thread=pack function=deflate "
				     "candidates=['pack', 'gzip'] impact_ns=100");
	EXPECT_STREQ("", shown("state"));
	EXPECT_HAS(shown("level memory"), "resident_bytes=");

	begin();
	EXPECT_HAS(with_switches(0, OFF(1, 300, 400, 450, "true,false,false,\"task\",2,null"),
				 "scheduling"),
		   "sleeping 300-400 depth=0 waker=task waker_thread=b waker_tid=2\n");
}

TEST(processes_have_their_lifetimes_exits_and_chain)
{
	make_build_record(3);
	EXPECT_HAS(shown("process async"), "cc1 100-200 pid=101 parent_pid=100 exit_code=0 peak");
	EXPECT_HAS(shown("process async"),
		   "cc1 200-500 pid=102 parent_pid=100 command=cc1 -O2 exit_signal=9 peak");
	EXPECT_STREQ("chain [chain of processes] make 0-100 depth=0 pid=100\n"
		     "chain [chain of processes] cc1 100-200 depth=0 pid=101\n"
		     "chain [chain of processes] cc1 200-500 depth=0 pid=102\n",
		     shown("chain"));
}

TEST(keyhogs_records_have_their_workers_spans)
{
	enter_scratch_directory();
	EXPECT_HAS(output_of(TRACE("\"$KHPROF_FIXTURES/keyhog-v1.json\"")),
		   "state [state] scanning");
	EXPECT_HAS(output_of(TRACE("\"$KHPROF_FIXTURES/keyhog-v2.json\"")),
		   "span [worker] source-read 11000000-11005000 ");
}

TEST(a_real_run_has_every_span_and_link)
{
	json_object *record;

	enter_scratch_directory();
	output_of("khprof-dump record --no-module --timeline -o in.json -- staged everything");
	record = record_read("in.json");
	EXPECT_HAS(shown("gap"), "need the module");
	ASSERT_GT(record_length(record, "timeline.links.kept"), 0);
	EXPECT_EQ(record_length(record, "timeline.links.kept"),
		  strtoul(output_of("grep -c ^arrow shown"), NULL, 10));
	EXPECT_EQ(record_length(record, "timeline.spans.kept"),
		  strtoul(output_of("grep -c '^span .* id=' shown"), NULL, 10));
}

TEST_HARNESS_MAIN

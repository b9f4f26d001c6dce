// SPDX-License-Identifier: GPL-2.0
/* --format prometheus, as promtool, the node exporter and Prometheus itself take it. */
#include <signal.h>

#include "../dump/made_up.h"

#define RUN "{program=\"staged\",slot=\"0\""
#define SHOW "khprof-dump show --format prometheus in.json"
#define RECORD "khprof-dump record --format prometheus "
#define FFFD "\xef\xbf\xbd"
#define PATIENCE_NS (200000 * MILLISECOND)
/* Prints the manual's section on Prometheus. */
#define MANUAL "sed -n '/^## Prometheus$/,/^## /p' \"$KHPROF_SOURCE/docs/live.md\""

static void find_programs(void)
{
	char *directory = output_of("\"$KHPROF_SOURCE/tests/guest/kernel\" prometheus");

	directory[strcspn(directory, "\n")] = '\0';
	setenv("PROGRAMS", directory, 1);
}

/* promtool does not look for a series that comes twice. */
static const char *checked(const char *line)
{
	const char *text = output_of(line);

	find_programs();
	file_write("khprof.prom", text, strlen(text));
	output_of("\"$PROGRAMS/promtool\" check metrics <khprof.prom");
	REQUIRE(!*output_of("sed '/^#/!s/ [^ ]*$//' khprof.prom | LC_ALL=C sort | uniq -d"));
	REQUIRE(is_inert(text));
	return text;
}

static void expect_series(const char *text, const char *name, const char *labels, const char *value)
{
	char line[512];

	snprintf(line, sizeof(line), "\nkhprof_%s" RUN "%s} %s\n", name, labels, value);
	REQUIRE(occurs(text, line, true));
}

TEST(every_kernel_figure_has_its_series_in_base_units)
{
	const char *text;

	sample_with("", "totals",
		    "{\"cpu_ns\": 4400000001, \"runqueue_ns\": 2, \"sleep_ns\": 3000000000,"
		    "\"io_wait_ns\": 0, \"voluntary_switches\": 5, \"involuntary_switches\": 6,"
		    "\"migrations\": 7, \"minor_faults\": 8, \"major_faults\": 9,"
		    "\"read_chars\": 10, \"write_chars\": 11, \"read_syscalls\": 12,"
		    "\"write_syscalls\": 13, \"read_bytes\": 14, \"write_bytes\": 15,"
		    "\"cancelled_write_bytes\": 160}");
	text = checked(SHOW);
	expect_series(text, "run_thread_seconds_total", ",activity=\"cpu\"", "4.400000001");
	expect_series(text, "run_thread_seconds_total", ",activity=\"runqueue\"", "0.000000002");
	expect_series(text, "run_thread_seconds_total", ",activity=\"sleep\"", "3");
	expect_series(text, "run_thread_seconds_total", ",activity=\"io_wait\"", "0");
	expect_series(text, "run_context_switches_total", ",kind=\"voluntary\"", "5");
	expect_series(text, "run_context_switches_total", ",kind=\"involuntary\"", "6");
	expect_series(text, "run_migrations_total", "", "7");
	expect_series(text, "run_page_faults_total", ",kind=\"minor\"", "8");
	expect_series(text, "run_page_faults_total", ",kind=\"major\"", "9");
	expect_series(text, "run_io_bytes_total", ",direction=\"read\"", "10");
	expect_series(text, "run_io_bytes_total", ",direction=\"write\"", "11");
	expect_series(text, "run_io_calls_total", ",direction=\"read\"", "12");
	expect_series(text, "run_io_calls_total", ",direction=\"write\"", "13");
	expect_series(text, "run_storage_bytes_total", ",direction=\"read\"", "14");
	expect_series(text, "run_storage_bytes_total", ",direction=\"write\"", "15");
	expect_series(text, "run_cancelled_write_bytes_total", "", "160");
}

TEST(stages_states_and_metrics_have_their_figures)
{
	json_object *record;
	const char *text;

	sample_begin();
	record = sample_load();
	sample_set(record, "", "started_at", "\"2001-09-09T03:46:40.25+02:00\"");
	sample_set(record_stage(record, "reporting"), "", "histogram",
		   "[{\"low\": 2621440, \"high\": 2883583, \"count\": 1}]");
	sample_store(record);
	text = checked(SHOW);
	expect_series(text, "run_start_time_seconds", "", "1000000000.25");
	expect_series(text, "run_jobs_total", "", "6");
	expect_series(text, "stage_io_bytes_total", ",stage=\"source-read\",direction=\"read\"",
		      "24576");
	expect_series(text, "stage_duration_seconds_count", ",stage=\"source-read\"", "6");
	expect_series(text, "stage_duration_seconds_bucket",
		      ",stage=\"reporting\",le=\"0.001048575\"", "0");
	expect_series(text, "stage_duration_seconds_bucket",
		      ",stage=\"reporting\",le=\"0.004194303\"", "1");
	expect_series(text, "state_entries_total", ",state=\"scanning\"", "1");
	expect_series(text, "state_current", ",state=\"scanning\"", "0");
	expect_series(text, "state_current", ",state=\"reporting\"", "1");
	expect_series(text, "app_added_total", ",name=\"rows\"", "21");
	expect_series(text, "app_added_bytes_total", ",name=\"input-bytes\"", "24576");
	expect_series(text, "app_level", ",name=\"queue-depth\"", "4");
	expect_series(text, "app_peak", ",name=\"queue-depth\"", "9");
	/* The values are 100, 200, and so on to 600. */
	expect_series(text, "app_observed_bytes_bucket", ",name=\"row-size\",le=\"255\"", "2");
	expect_series(text, "app_observed_bytes_bucket", ",name=\"row-size\",le=\"+Inf\"", "6");
	expect_series(text, "app_observed_bytes_sum", ",name=\"row-size\"", "2100");
}

TEST(queues_caches_events_and_the_heap_have_their_figures)
{
	static const char *const series[][3] = {
		{ "stage_processed_bytes_total", ",stage=\"source-read\"", "8388608" },
		{ "stage_suspended_seconds_total", ",stage=\"source-read\"", "0.000011" },
		{ "stage_blocked_seconds_total", ",stage=\"source-read\"", "0.000012" },
		{ "stage_serial_seconds_total", ",stage=\"source-read\"", "0.000013" },
		{ "stage_heap_allocations_total", ",stage=\"source-read\"", "9" },
		{ "stage_heap_frees_total", ",stage=\"(outside)\"", "20" },
		{ "run_heap_allocated_bytes_total", "", "8388608" },
		{ "run_heap_freed_bytes_total", "", "7340032" },
		{ "run_heap_live_bytes", "", "1048576" },
		{ "run_heap_peak_live_bytes", "", "3145728" },
		{ "queue_depth", ",queue=\"files\"", "1" },
		{ "queue_peak_depth", ",queue=\"files\"", "8" },
		{ "queue_enqueues_total", ",queue=\"files\"", "41" },
		{ "queue_dequeues_total", ",queue=\"files\"", "40" },
		{ "queue_wait_seconds_bucket", ",queue=\"files\",le=\"0.000004095\"", "38" },
		{ "queue_wait_seconds_sum", ",queue=\"files\"", "0.000076" },
		{ "cache_hits_total", ",cache=\"files\"", "75" },
		{ "cache_misses_total", ",cache=\"files\"", "25" },
		{ "retry_attempts_total", ",cause=\"timeout\"", "6" },
		{ "event_emitted_total", ",event=\"mark\"", "12" },
		{ "event_sampled_out_total", ",event=\"mark\"", "88" },
		{ "annotation_emitted_total", ",annotation=\"mark\"", "4" },
		{ "backend_batches_total", ",backend=\"cpu\"", "19" },
		{ "backend_recovered_batches_total", ",backend=\"cpu\"", "1" },
		{ "app_indexed_bytes_total", ",counter=\"by-depth\",index=\"15\"", "7" },
		{ "app_indexed_out_of_range_total", ",counter=\"by-depth\"", "3" },
	};
	const char *page = output_of(MANUAL), *text;

	made_up_begin();
	text = checked(SHOW);
	for (size_t i = 0; i < ARRAY_SIZE(series); i++) {
		expect_series(text, series[i][0], series[i][1], series[i][2]);
		if (!strstr(series[i][0], "queue_wait"))
			EXPECT_HAS(page, strchr(series[i][0], '_') + 1);
	}
}

TEST(twin_queues_and_events_make_no_duplicate_series)
{
	static const char *const lists[] = {
		"queues", "caches", "retries", "indexed_counters", "event_totals", "backends",
	};
	json_object *record;

	made_up_begin();
	record = sample_load();
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		json_object_array_add(record_at(record, lists[i]),
				      json_object_get(record_row(record, lists[i], 0)));
	sample_store(record);
	expect_series(checked(SHOW), "queue_depth", ",queue=\"files#2\"", "1");
}

TEST(nulls_are_left_out_and_big_numbers_keep_their_digits)
{
	const char *text;

	enter_scratch_directory();
	text = checked(RECORD "--source procfs staged big-numbers");
	expect_series(text, "app_added_total", ",name=\"odd\"", "9007199254740993");
	expect_series(text, "app_added_bytes_total", ",name=\"full\"", "18446744073709551615");
	expect_series(text, "app_level_seconds", ",name=\"level\"", "18446744073709551.615");
	expect_series(text, "run_exit_code", "", "0");
	EXPECT_HAS(text, "mode=\"userspace\"");
	EXPECT_HAS(text, "activity=\"cpu\"");
	EXPECT_LACKS(text, "activity=\"sleep\"");
	EXPECT_LACKS(text, "migrations");
	EXPECT_LACKS(text, "exit_signal");
	EXPECT_LACKS(text, "(outside)");
}

TEST(odd_names_stay_apart)
{
	const char *text;

	enter_scratch_directory();
	text = checked(RECORD "staged odd-names");
	EXPECT_HAS(text, "name=\"bad" FFFD "ff\"} 1\n");
	EXPECT_HAS(text, "name=\"bad" FFFD "fe\"} 2\n");
	EXPECT_HAS(text, "name=\"" FFFD "1b[31mred\"} 4\n");
	EXPECT_HAS(text, "name=\"two\\nlines\"} 5\n");
	EXPECT_HAS(text, "name=\"\\\"\\\\\"} 6\n");
	EXPECT_HAS(text, "name=\"csi" FFFD "c2" FFFD "9b\"} 7\n");
}

/* Makes "in.json" a record with every kind of name that could collide. */
static void sample_with_twins(void)
{
	json_object *record;

	sample_begin();
	record = sample_load();
	for (int i = 0; i < 6; i++)
		json_object_array_add(
			record_at(record, "tasks"),
			json_object_get(record_find(record, "tasks", "name", "worker")));
	sample_set(record, "counters", "a.b", "1");
	sample_set(record, "counters", "a_b", "2");
	sample_set(record, "counters", "\"\\\n\xe2\x82\xac", "3");
	sample_set(record, "metrics", "a.b", "{\"kind\": \"counter\", \"unit\": \"count\"}");
	sample_set(record, "metrics", "a_b", "{\"kind\": \"counter\", \"unit\": \"count\"}");
	sample_set(record, "metrics", "\"\\\n\xe2\x82\xac",
		   "{\"kind\": \"counter\", \"unit\": \"milliseconds\"}");
	sample_set(record, "stages.0", "name", "\"(outside)\"");
	sample_set(record, "stages.1", "name", "\"(outside)#2\"");
	sample_set(record, "stages.2", "name", "\"(outside)\"");
	sample_set(record, "", "gaps",
		   "[{\"what\": \"jobs\", \"reason\": \"one\", \"count\": 3},"
		   "{\"what\": \"jobs\", \"reason\": \"another\", \"count\": 4},"
		   "{\"what\": \"exit\", \"reason\": \"counts nothing\"}]");
	sample_store(record);
}

TEST(twins_make_no_duplicate_series)
{
	const char *text;

	sample_with_twins();
	text = checked(SHOW);
	expect_series(text, "app_added_total", ",name=\"a.b\"", "1");
	expect_series(text, "app_added_total", ",name=\"a_b\"", "2");
	expect_series(text, "stage_duration_seconds_count", ",stage=\"(outside)#2\"", "6");
	expect_series(text, "run_dropped_total", ",what=\"jobs\"", "7");
	EXPECT_LACKS(text, "what=\"exit\"");
	EXPECT_LACKS(text, "worker");
}

TEST(the_manual_names_every_family)
{
	const char *page = output_of(MANUAL);
	char *names;

	sample_with_twins();
	names = output_of(SHOW " | sed -n 's/^# TYPE khprof_[a-z]*_\\([a-z_]*\\) .*/\\1`/p'");
	EXPECT_HAS(names, "duration_seconds`");
	for (const char *name; (name = strsep(&names, "\n"));)
		EXPECT_HAS(page, name);
}

/* A server on a port of the kernel's choice, which dies with the test whatever happens. */
struct server {
	pid_t pid;
	int port;
};

static struct server serve(const char *log, const char *line)
{
	const uint64_t deadline = now_ns() + PATIENCE_NS;
	struct server server;
	struct command search;

	file_write(log, "", 0);
	server.pid = child_fork();
	if (!server.pid) {
		REQUIRE(freopen(log, "a", stderr));
		execl("/bin/sh", "sh", "-c", line, NULL);
		FAIL("cannot run /bin/sh");
	}
	do {
		REQUIRE(now_ns() < deadline);
		if (waitpid(server.pid, NULL, WNOHANG))
			FAIL("the server has ended: %s", file_read(log, NULL));
		command_run(
			&search,
			"sed -n 's/.*\"Listening on\" address=127.0.0.1:\\([0-9]*\\)$/\\1/p' %s",
			log);
		server.port = (int)strtol(search.out, NULL, 10);
	} while (!server.port && !usleep(50000));
	return server;
}

/* Waits until the expression has a result. */
static const char *query(const struct server *prometheus, const char *expression)
{
	const uint64_t deadline = now_ns() + PATIENCE_NS;
	struct command tool;

	while (command_run(&tool, "\"$PROGRAMS/promtool\" query instant http://127.0.0.1:%d '%s'",
			   prometheus->port, expression) ||
	       !strstr(tool.out, " => ")) {
		if (now_ns() > deadline)
			FAIL("%s has no result: %s%s", expression, tool.out, tool.err);
		usleep(200000);
	}
	return tool.out;
}

TEST(prometheus_scrapes_it_through_the_textfile_collector)
{
	struct server exporter, prometheus;
	char settings[256];

	sample_with_twins();
	checked(SHOW);
	exporter = serve("exporter.log",
			 "exec \"$PROGRAMS/prometheus-node-exporter\" --collector.disable-defaults "
			 "--collector.textfile --collector.textfile.directory=. "
			 "--web.disable-exporter-metrics --web.listen-address=127.0.0.1:0");
	snprintf(settings, sizeof(settings),
		 "scrape_configs: [{job_name: node, scrape_interval: 2s, "
		 "static_configs: [{targets: ['127.0.0.1:%d']}]}]\n",
		 exporter.port);
	file_write("prometheus.yml", settings, strlen(settings));
	prometheus = serve("prometheus.log",
			   "exec \"$PROGRAMS/prometheus\" --config.file=prometheus.yml "
			   "--storage.tsdb.path=data --web.listen-address=127.0.0.1:0");

	EXPECT_HAS(query(&prometheus, "node_textfile_scrape_error"), " => 0 @");
	EXPECT_HAS(query(&prometheus, "khprof_app_added_total{name=\"rows\"}"), " => 21 @");
	EXPECT_HAS(query(&prometheus, "khprof_app_added_total{name=\"a.b\"}"), " => 1 @");
	EXPECT_HAS(query(&prometheus,
			 "khprof_app_added_seconds_total{name=\"\\\"\\\\\\n\xe2\x82\xac\"}"),
		   " => 0.003 @");
	EXPECT_HAS(query(&prometheus, "sum(khprof_stage_io_bytes_total) == "
				      "sum(khprof_run_io_bytes_total)"),
		   " => 24576 @");
	EXPECT_HAS(query(&prometheus,
			 "histogram_quantile(1, khprof_app_observed_bytes_bucket{slot=\"0\"})"),
		   " => 1023 @");
	EXPECT_EQ(strtol(output_of("grep -vc '^#' khprof.prom"), NULL, 10),
		  strtol(strstr(query(&prometheus, "count({__name__=~\"khprof_.*\"})"), "=>") + 2,
			 NULL, 10));

	kill(prometheus.pid, SIGKILL);
	kill(exporter.pid, SIGKILL);
	child_wait(prometheus.pid);
	child_wait(exporter.pid);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* A plug-in with its own copy of the static library records as if it shared the program's. */
#include <dlfcn.h>

#include "../abi/plugin.h"
#include "harness.h"

#define WORK_NS (20 * MILLISECOND)

static void *handle;

static const struct plugin *load(void)
{
	static struct command which;
	const struct plugin *plugin;

	if (!which.out)
		REQUIRE_EQ(0,
			   command_run(&which, "printf %%s \"$(dirname \"$(command -v use_names)\")"
					       "/hidden_plugin.so\""));
	handle = dlopen(which.out, RTLD_NOW);
	if (!handle)
		FAIL("%s", dlerror());
	plugin = dlsym(handle, "plugin");
	REQUIRE(plugin);
	return plugin;
}

static void work(void)
{
	compute_for(WORK_NS);
}

static void call_back(void)
{
	work();
	IN_STAGE("callback", work());
}

TEST(spans_of_both_nest_and_keep_their_self_time)
{
	const struct plugin *plugin = load();
	struct khprof_run *run = run_start();
	const struct khprof_span host = khprof_span_begin(khprof_stage_define("host"));
	const struct khprof_stage_stats *outer, *middle, *inner;
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, plugin->start());
	plugin->within("plugin", call_back);
	ASSERT_EQ(0, plugin->finish());
	work();
	khprof_span_end(host);
	s = run_finish(run);

	outer = stage_of(s, "host"), middle = stage_of(s, "plugin"),
	inner = stage_of(s, "callback");
	EXPECT_LE(AT_LEAST(WORK_NS), outer->self_ns);
	EXPECT_LE(AT_LEAST(WORK_NS), middle->self_ns);
	EXPECT_EQ(outer->total_ns, outer->self_ns + middle->total_ns);
	EXPECT_EQ(middle->total_ns, middle->self_ns + inner->total_ns);
	EXPECT_EQ(1, value_of(s, "plugin"));
	EXPECT_EQ(1, s->states.count);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(plugin_that_never_starts_records_in_the_programs_run_and_job)
{
	struct khprof_run *run = run_start();
	const struct plugin *plugin = load();
	const khprof_job_t job = khprof_job_begin(1);
	const struct khprof_job_visit visit = khprof_job_enter(job);
	struct khprof_snapshot *numbers;

	plugin->record();
	khprof_job_leave(visit);
	ASSERT_EQ(0, khprof_job_end(job, &numbers));
	EXPECT_EQ(1, value_of(numbers, "input-units"));
	EXPECT_EQ(1, stage_of(run_finish(run), "decode")->calls);
	plugin->record();
	EXPECT_EQ(NULL, khprof_snapshot_find_stage(run_finish(run_start()), "decode"));
}

TEST(run_that_the_plugin_started_lasts_until_both_have_finished)
{
	const struct plugin *plugin = load();
	struct khprof_run *run;

	ASSERT_EQ(0, plugin->start());
	plugin->record();
	run = run_start();
	EXPECT_EQ(1, plugin->recorded());
	ASSERT_EQ(0, plugin->finish());
	ASSERT_EQ(0, dlclose(handle));
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	EXPECT_EQ(2, value_of(run_finish(run), "input-units"));
	EXPECT_FALSE(khprof_enabled());
}

static size_t count_mappings_of_regions(void)
{
	char *maps = file_read("/proc/self/maps", NULL), *at = maps;
	size_t count = 0;

	for (; (at = strstr(at, in_guest() ? "/dev/khprof" : KEPT_MAPPING)); at++)
		count++;
	free(maps);
	return count;
}

TEST(plugin_maps_nothing_however_often_it_is_loaded)
{
	struct khprof_run *run = run_start();

	/* Load more copies than fit at once, and unload half of them without a finish. */
	for (int i = 0; i < 70; i++) {
		const struct plugin *plugin = load();

		ASSERT_EQ(0, plugin->start());
		plugin->record();
		ASSERT_EQ(1, count_mappings_of_regions());
		ASSERT_EQ(i % 2 ? 0 : -EALREADY, i % 2 ? plugin->finish() : plugin->start());
		ASSERT_EQ(0, dlclose(handle));
	}
	EXPECT_EQ(70, value_of(run_finish(run), "input-units"));
	EXPECT_FALSE(khprof_enabled());
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* The readers of procfs, sysfs and cgroups, on trees that describe other machines. */
#include <sys/stat.h>

#include "lib/collect/collect.h"
#include "collectors.h"
#include "harness.h"

#define CPUS "sys/devices/system/cpu/"
#define CGROUPS "sys/fs/cgroup/"
#define STALLS(some, full)                                     \
	"some avg10=" some " avg60=9.99 avg300=9.99 total=1\n" \
	"full avg10=" full " avg60=9.99 avg300=9.99 total=1\n"

static struct khprof_sampler sampler;
static struct khprof_region region;

static void put(const char *path, const char *text)
{
	char directory[256];

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(directory, sizeof(directory), "%.*s", (int)(slash - path), path);
		REQUIRE(!mkdir(directory, 0755) || errno == EEXIST);
	}
	file_write(path, text, strlen(text));
}

static void put_cpu(int cpu, const char *file, const char *text)
{
	char path[256];

	snprintf(path, sizeof(path), CPUS "cpu%d/%s", cpu, file);
	put(path, text);
}

static struct khprof_snapshot *decode(const struct khprof_sampler *own)
{
	struct khprof_evidence evidence = { .region = &region, .sampler = own };
	struct khprof_snapshot *snapshot = khprof_snapshot_new();

	REQUIRE_EQ(0, khprof_decode_collectors(&evidence, &snapshot));
	return snapshot;
}

static struct khprof_snapshot *start_again(void)
{
	khprof_sampler_start(&sampler, &region, 0, false);
	return decode(&sampler);
}

static struct khprof_snapshot *start_afresh(void)
{
	sampler = (struct khprof_sampler){ .root = "." };
	return start_again();
}

static struct khprof_snapshot *end(void)
{
	khprof_sample(&sampler, &region, KHPROF_AT_END);
	return decode(NULL);
}

FIXTURE(tree) {
};

FIXTURE_SETUP(tree)
{
	const struct khprof_options options = { sizeof(options) };
	struct khprof_create request;

	umask(022);
	enter_scratch_directory();
	REQUIRE_EQ(0, chmod(".", 0755));
	khprof_region_plan(&request, &options, ECANCELED);
	REQUIRE_EQ(0, khprof_region_lay_out(&region.layout, &request));
	REQUIRE_EQ(0, khprof_region_accept(&region, false));
	region.base = shared_memory(region.layout.region_size);
}

FIXTURE_TEARDOWN(tree)
{
}

/* Two packages, with a core of two threads and a core of one in each. */
static void put_sparse_machine(void)
{
	static const struct {
		int cpu;
		const char *core, *package;
	} cpus[] = { { 0, "0,64\n", "0-1,64\n" },  { 1, "1\n", "0-1,64\n" },
		     { 8, "8-9\n", "8-9,1000\n" }, { 9, "8-9\n", "8-9,1000\n" },
		     { 64, "0,64\n", "0-1,64\n" }, { 1000, "1000\n", "8-9,1000\n" },
		     { 2, "2\n", "2\n" } /* off line */ };

	put(CPUS "online", "0-1,8-9,64,1000\n");
	put("sys/devices/system/node/online", "0,2-3\n");
	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		put_cpu(cpus[i].cpu, "topology/thread_siblings_list", cpus[i].core);
		put_cpu(cpus[i].cpu, "topology/core_siblings_list", cpus[i].package);
		put_cpu(cpus[i].cpu, "thermal_throttle/core_throttle_count", "7\n");
	}
}

TEST_F(tree, sparse_cpus_are_grouped_into_cores_and_packages)
{
	const struct khprof_snapshot *s;

	put_sparse_machine();
	s = start_afresh();
	EXPECT_TRUE(collector_says(s, "cpu-topology", KHPROF_AVAILABLE, ""));
	EXPECT_EQ(6, reading_of(s, "logical_cpus"));
	EXPECT_EQ(4, reading_of(s, "physical_cores"));
	EXPECT_EQ(2, reading_of(s, "packages"));
	EXPECT_EQ(3, reading_of(s, "numa_nodes"));
	EXPECT_EQ(42, reading_of(s, "throttle_events"));
}

TEST_F(tree, topology_is_read_again_only_when_the_number_of_cpus_changes)
{
	put_sparse_machine();
	start_afresh();
	put_cpu(1, "topology/thread_siblings_list", "0-1\n");
	EXPECT_EQ(4, reading_of(start_again(), "physical_cores"));
	put(CPUS "online", "0-1\n");
	EXPECT_EQ(1, reading_of(start_again(), "physical_cores"));
}

TEST_F(tree, one_cpu_without_topology_leaves_the_count_unknown)
{
	const struct khprof_snapshot *s;

	put_sparse_machine();
	ASSERT_EQ(0, unlink(CPUS "cpu8/topology/thread_siblings_list"));
	s = start_afresh();
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "physical_cores"));
	EXPECT_EQ(2, reading_of(s, "packages"));
	EXPECT_TRUE(collector_says(s, "cpu-topology", KHPROF_AVAILABLE, "in sysfs is missing"));
}

TEST_F(tree, malformed_list_of_cpus_is_named)
{
	static const char *const lists[] = { "",
					     "\n",
					     "x\n",
					     "3-1\n",
					     "0-\n",
					     "0,,1\n",
					     "1,1\n",
					     "0-3",
					     "-1\n",
					     "0-70000\n",
					     "0-99999999999999999999999\n" };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const struct khprof_snapshot *s;

		put(CPUS "online", lists[i]);
		s = start_afresh();
		EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "logical_cpus"));
		EXPECT_TRUE(collector_says(s, "cpu-topology", KHPROF_UNAVAILABLE,
					   "online is malformed"));
	}
}

TEST_F(tree, empty_one_gives_reasons_and_no_figures)
{
	const struct khprof_snapshot *s = start_afresh();

	for (size_t i = 0; i < s->readings.count; i++) {
		const struct khprof_reading_row *row = &s->readings.row[i];

		if (row->collector >= KHPROF_COLLECTOR_TOPOLOGY &&
		    strcmp(row->key, "affinity_cpus") != 0)
			EXPECT_EQ(KHPROF_UNKNOWN, row->value);
	}
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "frequency_mean_khz"));
	EXPECT_TRUE(collector_says(s, "cpu-topology", KHPROF_UNAVAILABLE, "online is missing"));
	EXPECT_TRUE(collector_says(s, "pressure-thermal", KHPROF_UNSUPPORTED, "CONFIG_PSI"));
	EXPECT_TRUE(collector_says(s, "thread-utilization", KHPROF_AVAILABLE, "cpufreq"));
}

TEST_F(tree, unreadable_files_are_permission_denied)
{
	const struct khprof_snapshot *s;

	put(CPUS "online", "0\n");
	put("proc/pressure/cpu", STALLS("1.00", "0.00"));
	ASSERT_EQ(0, chmod(CPUS "online", 0));
	ASSERT_EQ(0, chmod("proc/pressure/cpu", 0));
	if (!geteuid())
		become_user(CAROL);
	s = start_afresh();
	EXPECT_TRUE(collector_says(s, "cpu-topology", KHPROF_PERMISSION_DENIED, "closed"));
	EXPECT_TRUE(collector_says(s, "pressure-thermal", KHPROF_PERMISSION_DENIED, "closed"));
}

TEST_F(tree, frequency_covers_the_cpus_that_give_one)
{
	const struct khprof_snapshot *s;

	put_sparse_machine();
	put_cpu(0, "cpufreq/scaling_cur_freq", "1000000\n");
	put_cpu(1, "cpufreq/scaling_cur_freq", "<unknown>\n");
	put_cpu(2, "cpufreq/scaling_cur_freq", "9000000\n");
	put_cpu(9, "cpufreq/scaling_cur_freq", "4000000\n");
	put_cpu(1000, "cpufreq/scaling_cur_freq", "1600000\n");
	s = start_afresh();
	EXPECT_EQ(1000000, reading_of(s, "frequency_min_khz"));
	EXPECT_EQ(4000000, reading_of(s, "frequency_max_khz"));
	EXPECT_EQ(2200000, reading_of(s, "frequency_mean_khz"));
	EXPECT_EQ(3, reading_of(s, "frequency_cpus"));
}

TEST_F(tree, pressure_and_the_hottest_zone_are_read)
{
	const struct khprof_snapshot *s;

	put_sparse_machine();
	put("proc/pressure/cpu", STALLS("12.05", "0.00"));
	put("proc/pressure/memory", STALLS("100.00", "3.00"));
	put("proc/pressure/io", STALLS("0.70", "0.10"));
	put("sys/class/thermal/thermal_zone0/temp", "41000\n");
	put("sys/class/thermal/thermal_zone3/temp", "-273000\n");
	put("sys/class/thermal/thermal_zone4/temp", "99999 degrees\n");
	put("sys/class/thermal/thermal_zone17/temp", "67500\n");
	put("sys/class/thermal/cooling_device0/temp", "88000\n");
	s = start_afresh();
	EXPECT_STREQ("", collector_of(s, "pressure-thermal")->detail);
	EXPECT_EQ(12050, reading_of(s, "cpu_some_avg10_milli"));
	EXPECT_EQ(0, reading_of(s, "cpu_full_avg10_milli"));
	EXPECT_EQ(100000, reading_of(s, "memory_some_avg10_milli"));
	EXPECT_EQ(700, reading_of(s, "io_some_avg10_milli"));
	EXPECT_EQ(67500, reading_of(s, "max_zone_millicelsius"));
}

TEST_F(tree, slow_readings_are_renewed_once_they_are_a_second_old)
{
	put("proc/pressure/cpu", STALLS("1.00", "0.00"));
	start_afresh();
	put("proc/pressure/cpu", STALLS("2.00", "0.00"));
	sampler.slow_ns -= 1000 * MILLISECOND;
	EXPECT_EQ(2000, reading_of(end(), "cpu_some_avg10_milli"));
}

TEST_F(tree, malformed_pressure_spoils_only_its_own_figure)
{
	const struct khprof_snapshot *s;

	put("proc/pressure/cpu", "some avg10=0.25 avg60=0.00 avg300=0.00 total=0\n");
	put("proc/pressure/memory", STALLS("1.5", "0.00"));
	put("proc/pressure/io", STALLS("nan", "0.00"));
	s = start_afresh();
	EXPECT_EQ(250, reading_of(s, "cpu_some_avg10_milli"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "cpu_full_avg10_milli"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "memory_some_avg10_milli"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "io_some_avg10_milli"));
	EXPECT_TRUE(collector_says(s, "pressure-thermal", KHPROF_AVAILABLE, "io is malformed"));
}

static void put_v2_hierarchy(void)
{
	put(CPUS "online", "0\n");
	put("proc/self/cgroup", "0::/secret/b:c/d\n");
	put(CGROUPS "secret/cpu.max", "400000 100000\n");
	put(CGROUPS "secret/b:c/cpu.max", "75000 50000\n");
	put(CGROUPS "secret/b:c/cpu.stat", "usage_usec 9\nnr_throttled 10\nthrottled_usec 500\n");
	put(CGROUPS "secret/b:c/d/cpu.max", "max 100000\n");
	put(CGROUPS "secret/b:c/d/cpu.stat", "nr_throttled 0\nthrottled_usec 0\n");
}

TEST_F(tree, v2_quota_is_the_tightest_and_throttling_is_its_growth)
{
	const struct khprof_snapshot *s;

	put_v2_hierarchy();
	start_afresh();
	put(CGROUPS "secret/b:c/cpu.stat", "usage_usec 9\nnr_throttled 13\nthrottled_usec 520\n");
	s = end();
	EXPECT_EQ(1500, reading_of(s, "cpu_quota_milli"));
	EXPECT_EQ(3, reading_of(s, "throttled_periods"));
	EXPECT_EQ(20000, reading_of(s, "throttled_ns"));
}

TEST_F(tree, growth_is_unknown_to_other_readers_until_the_end_is_sampled)
{
	const struct khprof_snapshot *s;

	put_v2_hierarchy();
	EXPECT_EQ(0, reading_of(start_afresh(), "throttled_periods"));
	s = decode(NULL);
	EXPECT_EQ(1500, reading_of(s, "cpu_quota_milli"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "throttled_periods"));
	EXPECT_TRUE(collector_says(s, "cpu-topology", KHPROF_AVAILABLE, "last sampled"));
}

TEST_F(tree, v1_quota_is_found_in_a_container_that_has_only_its_own_directory)
{
	const struct khprof_snapshot *s;

	put("proc/self/cgroup", "0::/\n5:cpuset:/other\n4:cpuacct,cpu:/docker/1f\n1:name=cpu:/x\n");
	put(CGROUPS "cpu.max", "1000 100000\n");
	put(CGROUPS "cpu/cpu.cfs_quota_us", "250000\n");
	put(CGROUPS "cpu/cpu.cfs_period_us", "100000\n");
	put(CGROUPS "cpu/cpu.stat", "nr_periods 5\nnr_throttled 1\nthrottled_time 100\n");
	start_afresh();
	put(CGROUPS "cpu/cpu.stat", "nr_periods 9\nnr_throttled 3\nthrottled_time 177\n");
	s = end();
	EXPECT_EQ(2500, reading_of(s, "cpu_quota_milli"));
	EXPECT_EQ(2, reading_of(s, "throttled_periods"));
	EXPECT_EQ(77, reading_of(s, "throttled_ns"));

	put(CGROUPS "cpu/cpu.cfs_quota_us", "-1\n");
	s = start_again();
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "cpu_quota_milli"));
	EXPECT_NE(NULL, strstr(collector_of(s, "cpu-topology")->detail, "sets a CPU quota"));
}

TEST_F(tree, bad_cgroup_files_give_no_quota_and_name_no_cgroup)
{
	static const char *const cases[][3] = {
		{ CGROUPS "secret/cpu.max", "1000 0\n", "quota is malformed" },
		{ CGROUPS "secret/cpu.max", "1000\n", "quota is malformed" },
		{ CGROUPS "secret/cpu.max", "", "quota is malformed" },
		{ CGROUPS "secret/cpu.max", "18446744073709551614 1\n", "quota is malformed" },
		{ "proc/self/cgroup", "secret\n", "cgroup is malformed" },
		{ "proc/self/cgroup", "0::/../secret\n", "cgroup is missing" },
		{ "proc/self/cgroup", "", "cgroup is missing" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct khprof_snapshot *s;

		put_v2_hierarchy();
		put(cases[i][0], cases[i][1]);
		s = start_afresh();
		EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "cpu_quota_milli"));
		EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "throttled_ns"));
		EXPECT_TRUE(collector_says(s, "cpu-topology", KHPROF_AVAILABLE, cases[i][2]));
		EXPECT_EQ(NULL, strstr(collector_of(s, "cpu-topology")->detail, "secret"));
	}
}

TEST_F(tree, overwritten_row_is_not_believed)
{
	struct khprof_collected *row = khprof_shared(&region, KHPROF_TABLE_COLLECTORS, 0);
	const struct khprof_snapshot *s;

	memset(row, 'x', KHPROF_COLLECTORS_SIZE);
	row->moment = KHPROF_AT_END;
	row->collector[KHPROF_COLLECTOR_PRESSURE].availability = KHPROF_UNSUPPORTED;
	s = decode(NULL);
	EXPECT_TRUE(collector_says(s, "cpu-topology", KHPROF_UNAVAILABLE, "overwritten"));
	EXPECT_EQ(KHPROF_UNKNOWN, reading_of(s, "logical_cpus"));
	EXPECT_EQ(sizeof(row->collector->detail) - 1,
		  strlen(collector_of(s, "pressure-thermal")->detail));
}

static struct khprof_machine_time taken_from(uint64_t cpu_ns)
{
	return khprof_machine_time_share(&sampler.first_machine_time, &sampler.machine_time,
					 cpu_ns);
}

TEST_F(tree, run_has_the_machines_shares_of_steal_and_interrupts)
{
	const uint64_t tick_ns = 1000 * MILLISECOND / sysconf(_SC_CLK_TCK);

	put("proc/stat", "cpu  100 0 50 9000 70 5 5 40 0 0\ncpu0 1 1 1 1 1 1 1 1 0 0\n");
	start_afresh();
	/* 1,000 busy ticks, beside idle ones: 250 stolen, and 100 in interrupts. */
	put("proc/stat", "cpu  600 50 150 99000 700 25 85 290 300 0\n");
	end();

	EXPECT_EQ(100 * tick_ns, taken_from(400 * tick_ns).steal_ns);
	EXPECT_EQ(40 * tick_ns, taken_from(400 * tick_ns).interrupt_ns);
	EXPECT_EQ(250 * tick_ns, taken_from(5000 * tick_ns).steal_ns);
}

TEST_F(tree, steal_and_interrupts_are_unknown_without_a_whole_line)
{
	put("proc/stat", "cpu  100 0 50 9000\n");
	start_afresh();
	end();

	EXPECT_EQ(KHPROF_UNKNOWN, taken_from(MILLISECOND).steal_ns);
	EXPECT_EQ(KHPROF_UNKNOWN, taken_from(MILLISECOND).interrupt_ns);
}

TEST_HARNESS_MAIN

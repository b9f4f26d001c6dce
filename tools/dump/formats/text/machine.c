// SPDX-License-Identifier: MIT
/* The report's section on what the collectors read about the processor and the machine. */
#include <string.h>

#include "formats/text/report.h"

#define MILLI 1000
#define MILLION 1000000
/* Pressure is in thousandths of a percent. */
#define FULL_PRESSURE 100000

/* No two collectors share a key. */
static uint64_t reading(const struct record *record, const char *key)
{
	for_each_row(collector, record->collectors) {
		for_each_row(item, collector->readings) {
			if (!strcmp(item->key, key))
				return item->value;
		}
	}
	return KHPROF_UNKNOWN;
}

static void count(struct clauses *line, const struct record *record, const char *key,
		  const char *one, const char *many)
{
	counted(line, reading(record, key), one, many);
}

static void share(struct clauses *line, const struct record *record, const char *key,
		  uint64_t whole, const char *of)
{
	clause(line, "", as_percent(reading(record, key), whole), of);
}

static void describe_counters(struct clauses *line, const struct record *record)
{
	const uint64_t cycles = reading(record, "cycles");

	count(line, record, "cycles", " cycle", " cycles");
	count(line, record, "instructions", " instruction", " instructions");
	clause(line, "IPC ", as_ratio(reading(record, "instructions"), cycles), "");
	share(line, record, "stalled_cycles_frontend", cycles, " stalled in the front end");
	share(line, record, "stalled_cycles_backend", cycles, " stalled in the back end");
}

static void describe_misses(struct clauses *line, const struct record *record)
{
	count(line, record, "cache_misses", " cache miss", " cache misses");
	share(line, record, "cache_misses", reading(record, "cache_references"), " of references");
	count(line, record, "branch_misses", " branch miss", " branch misses");
	share(line, record, "branch_misses", reading(record, "branch_instructions"),
	      " of branches");
}

static void describe_coverage(struct clauses *line, const struct record *record)
{
	share(line, record, "time_coverage_ppm", MILLION, " of the time");
	share(line, record, "thread_coverage_ppm", MILLION, " of the threads");
}

static void describe_topology(struct clauses *line, const struct record *record)
{
	count(line, record, "logical_cpus", " CPU", " CPUs");
	count(line, record, "physical_cores", " core", " cores");
	count(line, record, "packages", " package", " packages");
	count(line, record, "numa_nodes", " NUMA node", " NUMA nodes");
	count(line, record, "affinity_cpus", " CPU allowed", " CPUs allowed");
	clause(line, "", as_ratio(reading(record, "frequency_mean_khz"), MILLION),
	       " GHz on average");
}

static void describe_quota(struct clauses *line, const struct record *record)
{
	const uint64_t quota = reading(record, "cpu_quota_milli");

	clause(line, "", as_ratio(quota, MILLI), quota == MILLI ? " CPU" : " CPUs");
	if (!or_zero(reading(record, "throttled_periods")))
		return;
	clause(line, "throttled for ", as_duration(reading(record, "throttled_ns")), "");
	count(line, record, "throttled_periods", " period", " periods");
}

static void describe_pressure(struct clauses *line, const struct record *record)
{
	share(line, record, "cpu_some_avg10_milli", FULL_PRESSURE, " on CPU");
	share(line, record, "memory_some_avg10_milli", FULL_PRESSURE, " on memory");
	share(line, record, "io_some_avg10_milli", FULL_PRESSURE, " on I/O");
}

static void describe_heat(struct clauses *line, const struct record *record)
{
	clause(line, "", as_ratio(reading(record, "max_zone_millicelsius"), MILLI),
	       " C in the hottest zone");
	count(line, record, "throttle_events", " throttling since boot", " throttlings since boot");
}

void report_machine(const struct printer *printer, const struct record *record, bool full)
{
	static const struct {
		const char *label;
		void (*describe)(struct clauses *line, const struct record *record);
		bool asked_for; /* by --hardware-counters, so the short report has it too */
	} lines[] = {
		{ "hardware counters", describe_counters, true },
		{ "misses", describe_misses, true },
		{ "counter coverage", describe_coverage, true },
		{ "topology", describe_topology },
		{ "cgroup quota", describe_quota },
		{ "pressure in the last 10 s", describe_pressure },
		{ "heat", describe_heat },
	};
	bool begun = false;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		struct clauses line = { 0 };

		lines[i].describe(&line, record);
		if (!*line.text || !(full || lines[i].asked_for))
			continue;
		if (!begun)
			print_heading(printer, "Machine");
		begun = true;
		print_item(printer, lines[i].label, "%s", line.text);
	}
}

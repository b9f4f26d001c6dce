/* SPDX-License-Identifier: MIT */
/*
 * The collectors and what each reads, under the record's names. Regions hold
 * readings by their index in this list, so it grows only at its end.
 */
#ifndef KHPROF_SNAPSHOT_READINGS_H
#define KHPROF_SNAPSHOT_READINGS_H

/* X(symbol, name) */
#define KHPROF_COLLECTOR_LIST(X)             \
	X(RESOURCES, "process-resources")    \
	X(HARDWARE, "hardware-counters")     \
	X(SCHEDULER, "scheduler-activity")   \
	X(UTILIZATION, "thread-utilization") \
	X(TOPOLOGY, "cpu-topology")          \
	X(ALLOCATION, "allocation-tracking") \
	X(IO, "system-io")                   \
	X(PRESSURE, "pressure-thermal")

/* X(collector, key, whether it is a LEVEL at the end or GROWTH over the run) */
#define KHPROF_READING_LIST(X)                             \
	X(RESOURCES, cpu_ns, GROWTH)                       \
	X(RESOURCES, resident_bytes, LEVEL)                \
	X(RESOURCES, virtual_bytes, LEVEL)                 \
	X(RESOURCES, resident_high_water_bytes, LEVEL)     \
	X(RESOURCES, swap_bytes, LEVEL)                    \
	X(RESOURCES, thread_count, LEVEL)                  \
	X(HARDWARE, cycles, GROWTH)                        \
	X(HARDWARE, instructions, GROWTH)                  \
	X(HARDWARE, cache_references, GROWTH)              \
	X(HARDWARE, cache_misses, GROWTH)                  \
	X(HARDWARE, branch_instructions, GROWTH)           \
	X(HARDWARE, branch_misses, GROWTH)                 \
	X(HARDWARE, stalled_cycles_frontend, GROWTH)       \
	X(HARDWARE, stalled_cycles_backend, GROWTH)        \
	X(HARDWARE, time_coverage_ppm, LEVEL)              \
	X(HARDWARE, thread_coverage_ppm, LEVEL)            \
	X(SCHEDULER, voluntary_switches, GROWTH)           \
	X(SCHEDULER, involuntary_switches, GROWTH)         \
	X(SCHEDULER, migrations, GROWTH)                   \
	X(SCHEDULER, delay_ns, GROWTH)                     \
	X(SCHEDULER, timeslices, GROWTH)                   \
	X(UTILIZATION, effective_parallelism_milli, LEVEL) \
	X(UTILIZATION, capacity_utilization_milli, LEVEL)  \
	X(UTILIZATION, joined_threads, GROWTH)             \
	X(UTILIZATION, exited_threads, GROWTH)             \
	X(UTILIZATION, frequency_min_khz, LEVEL)           \
	X(UTILIZATION, frequency_max_khz, LEVEL)           \
	X(UTILIZATION, frequency_mean_khz, LEVEL)          \
	X(UTILIZATION, frequency_cpus, LEVEL)              \
	X(TOPOLOGY, logical_cpus, LEVEL)                   \
	X(TOPOLOGY, physical_cores, LEVEL)                 \
	X(TOPOLOGY, packages, LEVEL)                       \
	X(TOPOLOGY, numa_nodes, LEVEL)                     \
	X(TOPOLOGY, affinity_cpus, LEVEL)                  \
	X(TOPOLOGY, cpu_quota_milli, LEVEL)                \
	X(TOPOLOGY, throttled_periods, GROWTH)             \
	X(TOPOLOGY, throttled_ns, GROWTH)                  \
	X(PRESSURE, cpu_some_avg10_milli, LEVEL)           \
	X(PRESSURE, cpu_full_avg10_milli, LEVEL)           \
	X(PRESSURE, memory_some_avg10_milli, LEVEL)        \
	X(PRESSURE, io_some_avg10_milli, LEVEL)            \
	X(PRESSURE, max_zone_millicelsius, LEVEL)          \
	X(PRESSURE, throttle_events, LEVEL)

#endif /* KHPROF_SNAPSHOT_READINGS_H */

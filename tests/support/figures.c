// SPDX-License-Identifier: GPL-2.0
#include "figures.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "lib/snapshot/builder.h"
#include "require.h"
#include "tasks.h"

#define FIELD_NAME(symbol, name, ...) #name,
static const char *const field_names[KHPROF_KERNEL_FIELDS] = { KHPROF_KERNEL_FIGURES(FIELD_NAME) };

static uint64_t field(const struct khprof_kernel *row, int index)
{
	return ((const uint64_t *)row)[index];
}

/* Prints a pair of figures unless @right, and returns @right. */
static bool judge(bool right, const char *row, const char *member, uint64_t seen, uint64_t other)
{
	if (!right)
		fprintf(stderr, "# %s: %s is %" PRIu64 ", against %" PRIu64 "\n", row, member, seen,
			other);
	return right;
}

uint64_t four_times(const struct khprof_kernel *row)
{
	return row->cpu_ns + row->runqueue_ns + row->sleep_ns + row->io_wait_ns;
}

struct khprof_kernel figures_since(const struct khprof_kernel *earlier,
				   const struct khprof_kernel *later)
{
	struct khprof_kernel change = { 0 };

	for (int i = 0; i < KHPROF_KERNEL_FIELDS; i++)
		((uint64_t *)&change)[i] = field(later, i) - field(earlier, i);
	return change;
}

unsigned int unknown_fields(const struct khprof_kernel *row)
{
	unsigned int fields = 0;

	for (int i = 0; i < KHPROF_KERNEL_FIELDS; i++)
		if (field(row, i) == KHPROF_UNKNOWN)
			fields |= 1U << i;
	return fields;
}

static bool fields_match(const char *what, const struct khprof_kernel *expected,
			 const struct khprof_kernel *seen, unsigned int fields)
{
	bool right = true;

	for (int i = 0; i < KHPROF_KERNEL_FIELDS; i++)
		if (fields & (1U << i))
			right &= judge(field(seen, i) == field(expected, i), what, field_names[i],
				       field(seen, i), field(expected, i));
	return right;
}

bool figures_match(const struct khprof_kernel *expected, const struct khprof_kernel *seen,
		   unsigned int fields)
{
	return fields_match("row", expected, seen, fields);
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	if (!line)
		FAIL("procfs has no %s", label);
	return strtoull(strchr(line, ':') + 1, NULL, 10);
}

/* Columns count from 1, as in proc(5). The second is a name that may hold spaces. */
static uint64_t stat_column(const char *text, int column)
{
	text = strrchr(text, ')');
	for (int i = 2; text && i < column; i++)
		text = strchr(text + 1, ' ');
	REQUIRE(text);
	return strtoull(text, NULL, 10);
}

struct khprof_kernel figures_from_proc(pid_t pid, pid_t tid)
{
	struct khprof_kernel row = { 0 };
	const char *text;

	wait_until_asleep(tid);
	text = setting_read("/proc/%d/task/%d/sched", pid, tid);
	row.voluntary_switches = number_after(text, "nr_voluntary_switches");
	row.involuntary_switches = number_after(text, "nr_involuntary_switches");
	row.migrations = number_after(text, "se.nr_migrations");
	text = setting_read("/proc/%d/task/%d/stat", pid, tid);
	row.minor_faults = stat_column(text, 10);
	row.major_faults = stat_column(text, 12);
	text = setting_read("/proc/%d/task/%d/io", pid, tid);
	row.read_chars = number_after(text, "rchar");
	row.write_chars = number_after(text, "wchar");
	row.read_syscalls = number_after(text, "syscr");
	row.write_syscalls = number_after(text, "syscw");
	row.read_bytes = number_after(text, "read_bytes");
	row.write_bytes = number_after(text, "\nwrite_bytes");
	row.cancelled_write_bytes = number_after(text, "cancelled_write_bytes");
	return row;
}

struct khprof_kernel figures_from_rusage(void)
{
	struct rusage usage;

	REQUIRE_EQ(0, getrusage(RUSAGE_THREAD, &usage));
	return (struct khprof_kernel){
		.voluntary_switches = usage.ru_nvcsw,
		.involuntary_switches = usage.ru_nivcsw,
		.minor_faults = usage.ru_minflt,
		.major_faults = usage.ru_majflt,
		.read_bytes = usage.ru_inblock * 512ULL,
		.write_bytes = usage.ru_oublock * 512ULL,
	};
}

/* Refuses to wrap: a negative figure must not cancel out against another. */
static void add_row(struct khprof_kernel *sum, const struct khprof_kernel *row)
{
	for (int i = 0; i < KHPROF_KERNEL_FIELDS; i++) {
		if (field(row, i) == KHPROF_UNKNOWN)
			continue;
		if ((int64_t)field(row, i) < 0)
			FAIL("%s is negative: %" PRId64, field_names[i], (int64_t)field(row, i));
		((uint64_t *)sum)[i] += field(row, i);
	}
}

#define TABLE_ADDS_UP(table)                                             \
	({                                                               \
		struct khprof_kernel sum = { 0 };                        \
                                                                         \
		for (size_t n = 0; n < snapshot->table.count; n++)       \
			add_row(&sum, &snapshot->table.row[n].kernel);   \
		fields_match("sum of " #table, &rest, &sum, ALL_FIELDS); \
	})

bool paths_add_up(const struct khprof_snapshot *snapshot)
{
	bool same = true;

	for (size_t i = 0; i < snapshot->stages.count; i++) {
		const struct khprof_stage_stats *stage = &snapshot->stages.row[i];
		struct khprof_path_row sum = { NULL };

		for (size_t j = 0; j < snapshot->paths.count; j++) {
			const struct khprof_path_row *path = &snapshot->paths.row[j];

			if (strcmp(path->stage, stage->name) != 0)
				continue;
			sum.calls += path->calls;
			sum.total_ns = khprof_plus(sum.total_ns, path->total_ns);
			sum.self_ns = khprof_plus(sum.self_ns, path->self_ns);
			khprof_kernel_add(&sum.kernel, &path->kernel);
		}
		same &= sum.calls == stage->calls && sum.total_ns == stage->total_ns &&
			sum.self_ns == stage->self_ns &&
			figures_match(&stage->kernel, &sum.kernel, ALL_FIELDS);
	}
	return same;
}

bool adds_up(const struct khprof_snapshot *snapshot)
{
	const struct khprof_run_stats *run = khprof_snapshot_run(snapshot);
	struct khprof_kernel rest = run->totals;
	struct khprof_kernel no_stage = { 0 };
	bool right = true;

	REQUIRE(snapshot->summary.row->ended);
	right &= TABLE_ADDS_UP(tasks);
	right &= TABLE_ADDS_UP(programs);
	right &= TABLE_ADDS_UP(cpus);
	right &= TABLE_ADDS_UP(state_totals);
	add_row(&no_stage, &run->outside);
	add_row(&no_stage, &run->unattributed);
	rest = figures_since(&no_stage, &run->totals);
	right &= TABLE_ADDS_UP(stages);
	for (size_t i = 0; i < snapshot->stages.count; i++) {
		const struct khprof_stage_stats *stage = &snapshot->stages.row[i];

		right &= judge(stage->self_ns == four_times(&stage->kernel), stage->name, "self_ns",
			       stage->self_ns, four_times(&stage->kernel));
	}
	return right;
}

static bool no_field_went_down(const char *what, const struct khprof_kernel *earlier,
			       const struct khprof_kernel *later)
{
	bool right = true;

	for (int i = 0; i < KHPROF_KERNEL_FIELDS; i++)
		right &= judge(field(later, i) >= field(earlier, i), what, field_names[i],
			       field(later, i), field(earlier, i));
	return right;
}

#define KEPT_UP(what, member) \
	judge(now->member >= then->member, what, #member, now->member, then->member)

static bool run_kept_up(const struct khprof_run_stats *then, const struct khprof_run_stats *now)
{
	return KEPT_UP("run", wall_ns) && KEPT_UP("run", task_count) &&
	       KEPT_UP("run", peak_resident_bytes) &&
	       no_field_went_down("totals", &then->totals, &now->totals) &&
	       no_field_went_down("outside", &then->outside, &now->outside) &&
	       no_field_went_down("unattributed", &then->unattributed, &now->unattributed);
}

static bool stage_kept_up(const struct khprof_stage_stats *then,
			  const struct khprof_stage_stats *now)
{
	/* A stage has no durations until its first span ends. */
	const bool timed = then->duration_ns.max != KHPROF_UNKNOWN;

	REQUIRE(now);
	return KEPT_UP(now->name, calls) && KEPT_UP(now->name, total_ns) &&
	       KEPT_UP(now->name, self_ns) && (!timed || KEPT_UP(now->name, duration_ns.max)) &&
	       no_field_went_down(now->name, &then->kernel, &now->kernel);
}

static bool metric_kept_up(const struct khprof_metric_stats *then,
			   const struct khprof_metric_stats *now)
{
	REQUIRE(now);
	return now->kind == KHPROF_KIND_GAUGE ||
	       (KEPT_UP(now->name, value) && KEPT_UP(now->name, count));
}

/* Compares the pairs of rows of a table for which @same holds. */
#define ROWS_KEPT_UP(table, same)                                                                 \
	for (size_t i = 0; i < earlier->table.count; i++)                                         \
		for (size_t j = 0; j < later->table.count; j++) {                                 \
			const __typeof__(*later->table.row) *then = &earlier->table.row[i];       \
			const __typeof__(*later->table.row) *now = &later->table.row[j];          \
                                                                                                  \
			if (same)                                                                 \
				right &= no_field_went_down(#table, &then->kernel, &now->kernel); \
		}

bool nothing_went_down(const struct khprof_snapshot *earlier, const struct khprof_snapshot *later)
{
	bool right = run_kept_up(earlier->run.row, later->run.row);

	for (size_t i = 0; i < earlier->stages.count; i++) {
		const struct khprof_stage_stats *then = &earlier->stages.row[i];

		right &= stage_kept_up(then, khprof_snapshot_find_stage(later, then->name));
	}
	for (size_t i = 0; i < earlier->metrics.count; i++) {
		const struct khprof_metric_stats *then = &earlier->metrics.row[i];

		right &= metric_kept_up(then, khprof_snapshot_find_metric(later, then->name));
	}
	ROWS_KEPT_UP(tasks, then->tid && then->tid == now->tid);
	ROWS_KEPT_UP(cpus, then->cpu == now->cpu);
	ROWS_KEPT_UP(state_totals, then->state == now->state);
	return right;
}

static bool rows_match(const char *const *one, const char *const *other, size_t size,
		       size_t strings)
{
	for (size_t i = 0; i < strings; i++)
		if (strcmp(one[i], other[i]) != 0)
			return false;
	return !memcmp((const void *)(one + strings), (const void *)(other + strings),
		       size - strings * sizeof(*one));
}

#define COMPARE_TABLE(table, type, strings, key_words)                                            \
	right &= judge(one->table.count == other->table.count, #table, "count", one->table.count, \
		       other->table.count);                                                       \
	for (size_t i = 0; right && i < one->table.count; i++)                                    \
		right = judge(rows_match((const void *)&one->table.row[i],                        \
					 (const void *)&other->table.row[i], sizeof(type),        \
					 strings),                                                \
			      #table, "the row that differs", i, i);

bool snapshots_match(const struct khprof_snapshot *one, const struct khprof_snapshot *other)
{
	bool right = true;

	KHPROF_SNAPSHOT_TABLES(COMPARE_TABLE)
	return right;
}

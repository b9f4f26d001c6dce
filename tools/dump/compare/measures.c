// SPDX-License-Identifier: MIT
/* The names of what is compared, and its figures as people read them. */
#include <math.h>
#include <string.h>

#include "compare/comparison.h"

#define KIB 1024.0
#define MIB (1024 * KIB)

/* clang-format off */
#define KERNEL(member, words, unit, noise, slack) \
	{ #member, words, KHPROF_UNIT_##unit, NOISE_##noise, slack, \
	  offsetof(struct khprof_kernel, member) }
/* clang-format on */

const struct measure_info measures[MEASURES] = {
	{ "wall_ns", "wall time", KHPROF_UNIT_NANOSECONDS, NOISE_TIME },
	{ "peak_resident_bytes", "peak, largest process", KHPROF_UNIT_BYTES, NOISE_PAGING, MIB },
	{ "peak_total_resident_bytes", "peak, all processes", KHPROF_UNIT_BYTES, NOISE_SCHEDULING,
	  4 * MIB },
	{ "calls", "calls", KHPROF_UNIT_COUNT, NOISE_NONE },
	{ "total_ns", "total time", KHPROF_UNIT_NANOSECONDS, NOISE_TIME },
	{ "self_ns", "self time", KHPROF_UNIT_NANOSECONDS, NOISE_TIME },
	KERNEL(cpu_ns, "running", NANOSECONDS, TIME, 0),
	KERNEL(runqueue_ns, "waiting for a CPU", NANOSECONDS, LOAD, 0),
	KERNEL(sleep_ns, "asleep", NANOSECONDS, TIME, 0),
	KERNEL(io_wait_ns, "waiting for I/O", NANOSECONDS, TIME, 0),
	KERNEL(voluntary_switches, "sleeps", COUNT, SCHEDULING, 10),
	KERNEL(involuntary_switches, "preemptions", COUNT, LOAD, 0),
	KERNEL(migrations, "migrations", COUNT, LOAD, 0),
	KERNEL(minor_faults, "minor faults", COUNT, PAGING, 64),
	KERNEL(major_faults, "major faults", COUNT, PAGING, 64),
	KERNEL(read_chars, "bytes read", BYTES, NONE, 0),
	KERNEL(write_chars, "bytes written", BYTES, NONE, 0),
	KERNEL(read_syscalls, "read calls", COUNT, NONE, 0),
	KERNEL(write_syscalls, "write calls", COUNT, NONE, 0),
	KERNEL(read_bytes, "bytes from disk", BYTES, PAGING, 8 * MIB),
	KERNEL(write_bytes, "bytes to disk", BYTES, PAGING, 64 * KIB),
	KERNEL(cancelled_write_bytes, "cancelled writes", BYTES, PAGING, 64 * KIB),
};

const char *const direction_names[] = {
	[DIRECTION_UNMEASURED] = "unmeasured",
	[DIRECTION_SAME] = "same",
	[DIRECTION_LOWER] = "lower",
	[DIRECTION_HIGHER] = "higher",
	[DIRECTION_INCONCLUSIVE] = "inconclusive",
	NULL,
};

const char *const verdict_names[] = {
	[VERDICT_SAME] = "same",
	[VERDICT_FASTER] = "faster",
	[VERDICT_SLOWER] = "slower",
	[VERDICT_INCONCLUSIVE] = "inconclusive",
	[VERDICT_NOT_COMPARABLE] = "not-comparable",
	NULL,
};

const char *const gate_result_names[] = {
	[GATE_PASSED] = "passed",
	[GATE_FAILED] = "failed",
	[GATE_INCONCLUSIVE] = "inconclusive",
	NULL,
};

uint64_t kernel_measure(const struct khprof_kernel *kernel, enum measure measure)
{
	uint64_t figure;

	memcpy(&figure, (const char *)kernel + measures[measure].offset, sizeof(figure));
	return figure;
}

const char *part_label(const struct comparison *comparison, const struct part *part)
{
	if (part->name)
		return part->name;
	return part == &comparison->outside ? "(outside)" : "(whole run)";
}

struct quantity as_median(double median, enum measure measure)
{
	if (isnan(median))
		return (struct quantity){ NOT_MEASURED };
	/* A median can end in a half, and rounding a small one would belie its percentage. */
	if (median < 100 && median != round(median))
		return as_mean((uint64_t)round(2 * median), 2, measures[measure].unit);
	return as_value(median < 0x1p64 ? (uint64_t)round(median) : UINT64_MAX,
			measures[measure].unit);
}

struct quantity as_delta(double delta, enum measure measure)
{
	const struct quantity size = as_median(fabs(delta), measure);
	struct quantity text;

	if (isnan(delta) || round(2 * delta) == 0)
		return size;
	snprintf(text.text, sizeof(text.text), "%c%.16s", delta < 0 ? '-' : '+', size.text);
	return text;
}

struct quantity as_change(double percent)
{
	struct quantity text;

	if (!isfinite(percent))
		return (struct quantity){ NOT_MEASURED };
	if (percent == 0)
		return (struct quantity){ "0%" };
	if (percent >= 99999.5)
		return (struct quantity){ ">+99999%" };
	snprintf(text.text, sizeof(text.text), "%+.*f%%", fabs(percent) < 99.95, percent);
	return text;
}

struct quantity as_interval(const struct change *change)
{
	const struct estimate *percent = &change->percent;
	struct quantity text;

	if (!isfinite(percent->low) || !isfinite(percent->high))
		return (struct quantity){ NOT_MEASURED };
	snprintf(text.text, sizeof(text.text), "%.16s to %.16s", as_change(percent->low).text,
		 as_change(percent->high).text);
	return text;
}

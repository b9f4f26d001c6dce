// SPDX-License-Identifier: MIT
/* The names of what is compared, and its figures as people read them. */
#include <math.h>
#include <string.h>

#include "comparison.h"

#define KERNEL(member, words, kind, varies)                                                        \
	{                                                                                          \
#member, words, KHPROF_UNIT_##kind, varies, offsetof(struct khprof_kernel, member) \
	}

const struct measure_info measures[MEASURES] = {
	{ "wall_ns", "wall time", KHPROF_UNIT_NANOSECONDS, true },
	{ "peak_resident_bytes", "peak memory", KHPROF_UNIT_BYTES, false },
	{ "calls", "calls", KHPROF_UNIT_COUNT, false },
	{ "total_ns", "total time", KHPROF_UNIT_NANOSECONDS, true },
	{ "self_ns", "self time", KHPROF_UNIT_NANOSECONDS, true },
	KERNEL(cpu_ns, "running", NANOSECONDS, true),
	KERNEL(runqueue_ns, "waiting for a CPU", NANOSECONDS, true),
	KERNEL(sleep_ns, "asleep", NANOSECONDS, true),
	KERNEL(io_wait_ns, "waiting for I/O", NANOSECONDS, true),
	KERNEL(voluntary_switches, "sleeps", COUNT, true),
	KERNEL(involuntary_switches, "preemptions", COUNT, true),
	KERNEL(migrations, "migrations", COUNT, true),
	KERNEL(minor_faults, "minor faults", COUNT, false),
	KERNEL(major_faults, "major faults", COUNT, false),
	KERNEL(read_chars, "bytes read", BYTES, false),
	KERNEL(write_chars, "bytes written", BYTES, false),
	KERNEL(read_syscalls, "read calls", COUNT, false),
	KERNEL(write_syscalls, "write calls", COUNT, false),
	KERNEL(read_bytes, "bytes from disk", BYTES, false),
	KERNEL(write_bytes, "bytes to disk", BYTES, false),
	KERNEL(cancelled_write_bytes, "cancelled writes", BYTES, false),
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
	return as_value(median < 0x1p64 ? (uint64_t)round(median) : UINT64_MAX,
			measures[measure].unit);
}

struct quantity as_delta(double delta, enum measure measure)
{
	const struct quantity size = as_median(fabs(delta), measure);
	struct quantity text;

	if (isnan(delta) || round(delta) == 0)
		return size;
	snprintf(text.text, sizeof(text.text), "%c%.16s", delta < 0 ? '-' : '+', size.text);
	return text;
}

struct quantity as_change(double percent)
{
	struct quantity text;

	if (isnan(percent))
		return (struct quantity){ NOT_MEASURED };
	if (percent == 0)
		return (struct quantity){ "0%" };
	if (fabs(percent) >= 99999.5)
		return percent < 0 ? (struct quantity){ "<-99999%" } :
				     (struct quantity){ ">+99999%" };
	snprintf(text.text, sizeof(text.text), "%+.*f%%", fabs(percent) < 99.95, percent);
	return text;
}

struct quantity as_interval(const struct estimate *percent)
{
	struct quantity text;

	if (isnan(percent->low))
		return (struct quantity){ NOT_MEASURED };
	snprintf(text.text, sizeof(text.text), "%.16s to %.16s", as_change(percent->low).text,
		 as_change(percent->high).text);
	return text;
}

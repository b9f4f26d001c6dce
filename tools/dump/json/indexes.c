// SPDX-License-Identifier: MIT
/* Checks the indexes between the profiles' tables, which all code after the reader relies on. */
#include <inttypes.h>

#include "json/json.h"

/* The column @name of @table, whose cells are indexes into the table @target. */
struct column {
	const char *table;
	const char *name;
	const char *target;
	size_t target_rows;
	struct cause *cause;
};

static bool in_range(const struct column *column, size_t row, uint64_t index)
{
	if (index < column->target_rows)
		return true;
	cause_set(column->cause,
		  "profiles.%s.rows[%zu].%s is out of range: it has %" PRIu64
		  ", but profiles.%s has %zu rows",
		  column->table, row, column->name, index, column->target, column->target_rows);
	return false;
}

static bool check_frames(const struct profiles *profiles, struct cause *cause)
{
	const struct column modules = { "frames", "module", "modules", profiles->modules.count,
					cause };
	const struct column frames = { "stacks", "frames", "frames", profiles->frames.count,
				       cause };

	for_each_row(frame, profiles->frames) {
		if (known(frame->module) &&
		    !in_range(&modules, frame - profiles->frames.row, frame->module))
			return false;
	}
	for_each_row(stack, profiles->stacks) {
		for_each_row(index, stack->frames) {
			if (!in_range(&frames, stack - profiles->stacks.row, *index))
				return false;
		}
	}
	return true;
}

/* Checks the stacks of a table whose rows begin with a struct site. */
static bool check_sites(const struct profiles *profiles, const char *table, const void *rows,
			size_t count, size_t size, struct cause *cause)
{
	const struct column column = { table, "stack", "stacks", profiles->stacks.count, cause };

	for (size_t i = 0; i < count; i++) {
		const struct site *site = (const void *)((const char *)rows + i * size);

		if (known(site->stack) && !in_range(&column, i, site->stack))
			return false;
	}
	return true;
}

#define sites_hold(list)                                                       \
	check_sites(profiles, #list, profiles->list.row, profiles->list.count, \
		    sizeof(*profiles->list.row), cause)

static bool check_buckets(const struct syscall_profile *profile, struct cause *cause)
{
	for_each_row(call, profile->calls) {
		if (call->buckets.count && call->buckets.count != SYSCALL_BUCKETS) {
			cause_set(
				cause,
				"profiles.syscalls.calls.rows[%td].buckets has %zu counts, not %d",
				call - profile->calls.row, call->buckets.count, SYSCALL_BUCKETS);
			return false;
		}
	}
	return true;
}

/* A profile without a start would pass for one that was not taken, and lose its rows. */
static bool check_start(const char *name, const struct extent *extent, size_t rows,
			struct cause *cause)
{
	if (was_taken(extent) || !rows)
		return true;
	cause_set(cause, "profiles.%s has rows, so its start_ns must be a number", name);
	return false;
}

#define has_start(profile, list) \
	check_start(#profile, &profiles->profile.extent, profiles->profile.list.count, cause)

bool profiles_check(const struct profiles *profiles, struct cause *cause)
{
	return check_frames(profiles, cause) && sites_hold(cpu.samples) &&
	       sites_hold(offcpu.samples) && sites_hold(locks.waits) && sites_hold(heap.samples) &&
	       check_buckets(&profiles->syscalls, cause) && has_start(cpu, samples) &&
	       has_start(offcpu, samples) && has_start(locks, waits) &&
	       has_start(syscalls, calls) && has_start(heap, samples);
}

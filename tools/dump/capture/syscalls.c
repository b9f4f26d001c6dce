// SPDX-License-Identifier: MIT
/*
 * The source of the system-call profile. The module keeps totals since the run's start, so each
 * collection subtracts the totals that the one before it saw.
 */
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/syscall_names.h"
#include "model/lists.h"
#include "capture/source.h"

#define GAP "profile-syscalls"

_Static_assert(SYSCALL_BUCKETS == KHPROF_SYSCALL_BUCKETS, "the record holds the module's buckets");

/* The module's rows, in order of key_of(). */
struct totals {
	struct khprof_syscall_report *row;
	size_t count;
};

struct syscalls {
	struct source source;
	const struct profile_context *context;
	struct totals collected;
};

/*
 * The key by which rows are sorted and matched:
 *
 *    63     48 47               16 15        0
 *   +---------+-------------------+-----------+
 *   |  flags  | the call's number | stage row |
 *   +---------+-------------------+-----------+
 */
static uint64_t key_of(const struct khprof_syscall_report *row)
{
	return (uint64_t)row->flags << 48 | (uint64_t)row->number << 16 | row->row;
}

static int by_key(const void *a, const void *b)
{
	return (key_of(a) > key_of(b)) - (key_of(a) < key_of(b));
}

static int longest_first(const void *left, const void *right)
{
	const struct syscall_row *a = left, *b = right;

	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

/* Asks again with more room until the rows fit. That ends, since the module's table is bounded. */
static int fetch_totals(const struct profile_context *context, struct totals *totals)
{
	struct khprof_profile reply = { 0 };
	size_t room;
	int err;

	do {
		room = 2 * (size_t)reply.rows.count + 256;
		totals->row = allocated(reallocarray(totals->row, room, sizeof(*totals->row)));
		err = module_rows_fetch(context, KHPROF_IOC_SYSCALLS, totals->row,
					sizeof(*totals->row), room, &reply);
	} while (!err && reply.rows.count > room);
	totals->count = err ? 0 : reply.rows.count;
	qsort(totals->row, totals->count, sizeof(*totals->row), by_key);
	return err;
}

/* A minimum or maximum is known for the calls since @before only if one of them has moved it. */
static void set_latencies(struct record *record, struct syscall_row *row,
			  const struct khprof_syscall_report *now,
			  const struct khprof_syscall_report *before)
{
	bool timed = false, first = true;

	make_room(record, row->buckets, SYSCALL_BUCKETS);
	for (size_t i = 0; i < SYSCALL_BUCKETS; i++) {
		*append(row->buckets) = now->buckets[i] - before->buckets[i];
		timed = timed || row->buckets.row[i];
		first = first && !before->buckets[i];
	}
	row->total_ns = now->total_ns - before->total_ns;
	row->min_ns = timed && (first || now->min_ns < before->min_ns) ? now->min_ns :
									 KHPROF_UNKNOWN;
	row->max_ns = timed && (first || now->max_ns > before->max_ns) ? now->max_ns :
									 KHPROF_UNKNOWN;
}

static void add_row(const struct syscalls *syscalls, struct record *record,
		    const struct khprof_syscall_report *now)
{
	static const struct khprof_syscall_report nothing;
	const struct totals *collected = &syscalls->collected;
	const struct khprof_syscall_report *before =
		collected->row ?
			bsearch(now, collected->row, collected->count, sizeof(*now), by_key) :
			NULL;
	struct syscall_profile *profile = &record->profiles.syscalls;
	struct syscall_row *row;

	if (!before)
		before = &nothing;
	if (now->count == before->count && now->errors == before->errors)
		return;
	row = append(profile->calls);
	row->stage = profile_stage(syscalls->context, record, now->row);
	row->compat = now->flags & KHPROF_SYSCALL_COMPAT;
	row->overflow = now->flags & KHPROF_SYSCALL_OVERFLOW;
	row->number = row->overflow ? KHPROF_UNKNOWN : now->number;
	row->name = row->overflow ? NULL : syscall_name(now->number, row->compat);
	row->count = now->count - before->count;
	row->errors = now->errors - before->errors;
	set_latencies(record, row, now, before);
	profile->extent.event_total += row->count;
	if (row->overflow)
		profile_add_gap(record, GAP "-overflow",
				"these calls found the table of numbers and stages full, and are "
				"in its overflow row",
				row->count);
}

static void collect(struct source *source, struct record *record)
{
	struct syscalls *syscalls = (struct syscalls *)source;
	const struct profile_context *context = syscalls->context;
	struct syscall_profile *profile = &record->profiles.syscalls;
	struct totals totals = { 0 };
	const int err = fetch_totals(context, &totals);

	if (err) {
		module_rows_explain(record, GAP, KHPROF_IOC_SYSCALLS, err);
		free(totals.row);
		return;
	}
	/* The module counts from the run's start, which is before an attach is complete. */
	profile->extent = (struct extent){ syscalls->collected.row ? context->since_ns : 0,
					   context->until_ns, 0 };
	make_room(record, profile->calls, totals.count);
	for_each_row(now, totals)
		add_row(syscalls, record, now);
	if (profile->calls.count)
		qsort(profile->calls.row, profile->calls.count, sizeof(*profile->calls.row),
		      longest_first);
	free(syscalls->collected.row);
	syscalls->collected = totals;
}

static void release(struct source *source)
{
	struct syscalls *syscalls = (struct syscalls *)source;

	free(syscalls->collected.row);
	free(syscalls);
}

struct source *syscall_source(const struct profile_context *context)
{
	struct syscalls *syscalls = allocated(calloc(1, sizeof(*syscalls)));

	syscalls->source = (struct source){ .collect = collect, .free = release };
	syscalls->context = context;
	return &syscalls->source;
}

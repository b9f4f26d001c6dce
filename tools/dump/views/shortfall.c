// SPDX-License-Identifier: MIT
#include "views/shortfall.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/errors.h"
#include "model/quantity.h"

/* A profile falls short if it lacks more than this share, and more than chance explains. */
#define TOLERATED_SHARE 0.2
#define STANDARD_ERRORS 3
/*
 * Differences this small are allowed: a run begins just before the exec at which its profiles
 * begin, and that exec may wait for a disk.
 */
#define EDGE_NS 10000000
#define EDGE_EVENTS 16
/* The kernel counts its own reads of a program and its loader as the task's calls. */
#define READS_PER_TASK 8

/* An exact figure of the record, and how much of that figure a profile holds. */
struct comparison {
	const char *profile;
	const char *subject;
	enum khprof_unit unit;
	uint64_t exact;
	uint64_t held;
	uint64_t step; /* what one sample stands for, or 0 if nothing is sampled */
	/* By how much @exact and @held may differ, since they do not count quite the same. */
	uint64_t slack;
	const char *cause;
};

static void compare(struct record *record, struct comparison of)
{
	const double missing = (double)of.exact - (double)of.held - (double)of.slack;
	char what[48];

	if (!known(of.exact) || missing <= TOLERATED_SHARE * (double)of.exact ||
	    missing <= STANDARD_ERRORS * sqrt((double)of.exact * (double)of.step))
		return;
	snprintf(what, sizeof(what), "%s" SHORTFALL_SUFFIX, of.profile);
	record_set_gap(record, record_text(record, what), KHPROF_UNKNOWN,
		       "the profile covers only %s of the %s (%s of %s); %s",
		       as_percent(of.held, of.exact).text, of.subject,
		       as_unit(of.held, of.unit).text, as_unit(of.exact, of.unit).text, of.cause);
}

static bool has_gap(const struct record *record, const char *what)
{
	for_each_row(gap, record->gaps) {
		if (!strcmp(gap->what, what))
			return true;
	}
	return false;
}

static uint64_t weight_of(const struct stack_profile *profile)
{
	uint64_t sum = 0;

	for_each_row(sample, profile->samples)
		sum += sample->weight_ns;
	return sum;
}

static const char *cpu_cause(const struct record *record)
{
	if (record->profiles.cpu.lost_records)
		return "perf lost samples, so lower --frequency or --stack-bytes";
	if (record->profiles.cpu.throttled_ns)
		return "the kernel throttled sampling, so lower --frequency";
	if (has_gap(record, "profile-cpu-kernel"))
		return "an ordinary user's samples miss the kernel and the shortest tasks, so use sudo";
	return "the rest was in tasks that perf could not follow, or passed without a tick, as in a crowded virtual machine";
}

static void check_cpu(struct record *record)
{
	const struct stack_profile *profile = &record->profiles.cpu;

	compare(record,
		(struct comparison){ "profile-cpu", "CPU time", KHPROF_UNIT_NANOSECONDS,
				     record->totals.cpu_ns, weight_of(profile), profile->period_ns,
				     EDGE_NS + or_zero(record->steal_ns), cpu_cause(record) });
}

/* Without the module only the number of waits is known. That number includes one for each exit. */
static void check_offcpu(struct record *record, uint64_t exits)
{
	const struct stack_profile *profile = &record->profiles.offcpu;
	const uint64_t blocked_ns = figure_add(record->totals.sleep_ns, record->totals.io_wait_ns);
	const char *cause = profile->lost_records ?
				    "perf lost records of switches, so lower --stack-bytes" :
				    "the rest was in tasks that perf could not follow";

	if (known(blocked_ns))
		compare(record, (struct comparison){ "profile-offcpu", "time blocked",
						     KHPROF_UNIT_NANOSECONDS, blocked_ns,
						     weight_of(profile), 0, EDGE_NS, cause });
	else
		compare(record, (struct comparison){ "profile-offcpu", "waits", KHPROF_UNIT_COUNT,
						     record->totals.voluntary_switches,
						     profile->extent.event_total, 0,
						     EDGE_EVENTS + exits, cause });
}

/* The profile may file as parked what the module took for a lock, so both kinds count. */
static void check_locks(struct record *record)
{
	uint64_t exact = 0, held = 0;

	for_each_row(wait, record->waits)
		exact += wait->lock ? or_zero(wait->wait_ns) : 0;
	for_each_row(wait, record->profiles.locks.waits)
		held += wait->site.overflow ? 0 : wait->total_ns;
	compare(record, (struct comparison){ "profile-locks", "time spent waiting for locks",
					     KHPROF_UNIT_NANOSECONDS, exact, held, 0, EDGE_NS,
					     "there was no room to keep the other waits by lock" });
}

/* The kernel counts only reads and writes, and a call such as sendfile() as one of each. */
static void check_syscalls(struct record *record, uint64_t exits)
{
	uint64_t held = 0;

	for_each_row(call, record->profiles.syscalls.calls)
		held += call->overflow ? 0 : call->count;
	compare(record,
		(struct comparison){
			"profile-syscalls", "calls that read or wrote", KHPROF_UNIT_COUNT,
			MAX(record->totals.read_syscalls, record->totals.write_syscalls), held, 0,
			EDGE_EVENTS + READS_PER_TASK * exits,
			"the others found no room, or the kernel made them for the program" });
}

static void check_heap(struct record *record)
{
	const struct heap_profile *profile = &record->profiles.heap;
	uint64_t held = 0;

	for_each_row(sample, profile->samples)
		held = figure_add(held, or_zero(sample->allocated_bytes));
	compare(record, (struct comparison){ "heap-profile", "memory allocated", KHPROF_UNIT_BYTES,
					     record->heap.allocated_bytes, held,
					     or_zero(profile->sample_bytes), 0,
					     "the rest was counted, but gave no stacks" });
}

void shortfalls_add(struct record *record, uint64_t exits)
{
	const struct profiles *profiles = &record->profiles;

	if (was_taken(&profiles->cpu.extent))
		check_cpu(record);
	if (was_taken(&profiles->offcpu.extent))
		check_offcpu(record, exits);
	if (was_taken(&profiles->locks.extent))
		check_locks(record);
	if (was_taken(&profiles->syscalls.extent))
		check_syscalls(record, exits);
	if (was_taken(&profiles->heap.extent))
		check_heap(record);
}

#define OF(kind) (1U << VIEW_##kind)
#define OF_WAITS (OF(OFFCPU) | OF(WALL) | OF(LOCKS) | OF(PARKED))

static bool is_gap_of(const struct khprof_gap_row *gap, enum view_kind kind)
{
	static const struct {
		const char *prefix;
		unsigned int views;
	} owners[] = {
		{ "profile-cpu", OF(CPU) | OF(WALL) },
		{ "profile-offcpu", OF(OFFCPU) | OF(WALL) },
		{ "profile-locks", OF(LOCKS) | OF(PARKED) },
		{ "profile-syscalls", OF(SYSCALLS) },
		{ "profile-wait-stacks", OF_WAITS },
		{ "profile-mappings", OF(CPU) | OF_WAITS },
		{ "profile-threads", OF(CPU) | OF_WAITS },
		{ "profile-records", OF(CPU) | OF_WAITS },
		{ "heap-", OF(ALLOCATED) | OF(LIVE) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
		if (!strncmp(gap->what, owners[i].prefix, strlen(owners[i].prefix)))
			return owners[i].views & 1U << kind;
	}
	return false;
}

bool is_view_caveat(const struct record *record, const struct khprof_gap_row *gap)
{
	for (enum view_kind kind = VIEW_CPU; kind < VIEW_STAGES; kind++) {
		if (view_exists(record, kind) && is_gap_of(gap, kind))
			return true;
	}
	return false;
}

static bool is_shortfall(const struct khprof_gap_row *gap)
{
	return strstr(gap->what, SHORTFALL_SUFFIX);
}

/* Writes the gap's reason as a sentence. Returns the address after its NUL. */
static char *write_sentence(char *to, const struct khprof_gap_row *gap)
{
	char *end = stpcpy(to, gap->reason);

	/* The names perf and khprof keep their small letter at the start of a sentence. */
	if (strncmp(to, "perf", strlen("perf")) != 0 &&
	    strncmp(to, "khprof", strlen("khprof")) != 0)
		*to = (char)toupper((unsigned char)*to);
	if (known(gap->count))
		end = stpcpy(stpcpy(stpcpy(end, " ("), as_exact(gap->count).text), ")");
	return stpcpy(end, ".") + 1;
}

char **view_caveats(const struct record *record, enum view_kind kind)
{
	size_t count = 0, size = 0;
	char **list, **next, *text;

	for_each_row(gap, record->gaps) {
		if (is_gap_of(gap, kind)) {
			count++;
			size += strlen(gap->reason) + sizeof(struct quantity) + sizeof(" ().");
		}
	}
	next = list = allocated(calloc(1, (count + 1) * sizeof(*list) + size));
	text = (char *)(list + count + 1);
	for (int pass = 0; pass < 2; pass++) {
		for_each_row(gap, record->gaps) {
			if (is_gap_of(gap, kind) && is_shortfall(gap) == !pass) {
				*next++ = text;
				text = write_sentence(text, gap);
			}
		}
	}
	return list;
}

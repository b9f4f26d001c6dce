// SPDX-License-Identifier: MIT
/*
 * Explains in gaps what the heap profile missed, from the channel's counts and the run's figures.
 */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "capture/heap/heap.h"
#include "lib/base/text.h"
#include "model/quantity.h"

#define NAMES_SHOWN 5
#define NAME_ROOM sizeof(((struct heap_program *)0)->name)

struct programs {
	size_t count;
	struct heap_program row[1 + HEAP_PROGRAMS];
};

/* A gap, and the causes that it has had so far. */
struct explanation {
	uint64_t count;
	char reason[1024];
};

static __attribute__((format(printf, 2, 3))) void say(struct explanation *gap, const char *format,
						      ...)
{
	const size_t used = strlen(gap->reason);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(gap->reason + used, sizeof(gap->reason) - used, format, arguments);
	va_end(arguments);
}

static void begin_cause(struct explanation *gap)
{
	if (*gap->reason)
		say(gap, "; ");
}

/* Two processes may each have added a row for one name. */
static void merge(struct programs *programs, const struct heap_program *shared)
{
	struct heap_program *program = programs->row;
	char name[NAME_ROOM];

	khprof_text_read(name, shared->name, sizeof(name));
	while (program < programs->row + programs->count && strcmp(program->name, name))
		program++;
	programs->count += program == programs->row + programs->count;
	memcpy(program->name, name, sizeof(name));
	for (size_t i = 0; i < HEAP_EVENTS; i++)
		program->events[i] += khprof_load(&shared->events[i]);
	if (khprof_load(&shared->unexplained_bytes) > program->unexplained_bytes) {
		program->unexplained_bytes = khprof_load(&shared->unexplained_bytes);
		program->seen_bytes = khprof_load(&shared->seen_bytes);
	}
}

/* In the copy that this returns, HEAP_STARTED counts only starts that never loaded the library. */
static struct programs *read_programs(const struct heap_channel *channel)
{
	struct programs *programs = allocated(calloc(1, sizeof(*programs)));

	for (size_t i = 0; i <= HEAP_PROGRAMS; i++) {
		if (!i || khprof_acquire(&channel->programs[i].key.ready))
			merge(programs, &channel->programs[i]);
	}
	for (size_t i = 0; i < programs->count; i++) {
		uint64_t *events = programs->row[i].events;

		events[HEAP_STARTED] = khprof_minus(events[HEAP_STARTED], events[HEAP_LOADED]);
	}
	return programs;
}

static const char *name_of(const struct heap_program *program)
{
	return *program->name ? program->name : "other programs";
}

/* Names the programs that had @event, and then says what came of it. */
static void add_cause(struct explanation *gap, const struct programs *programs,
		      enum heap_event event, const char *consequence)
{
	size_t named = 0;

	for_each_row(program, *programs) {
		if (!program->events[event])
			continue;
		gap->count = figure_add(gap->count, program->events[event]);
		if (!named)
			begin_cause(gap);
		if (named < NAMES_SHOWN)
			say(gap, "%s%s", named ? ", " : "", name_of(program));
		named++;
	}
	if (named > NAMES_SHOWN)
		say(gap, " and %zu more", named - NAMES_SHOWN);
	if (named)
		say(gap, " %s", consequence);
}

static void add_gap(struct record *record, const char *what, const struct explanation *gap)
{
	if (*gap->reason)
		profile_add_gap(record, what, gap->reason, gap->count);
}

static void add_processes(const struct heap_channel *channel, const struct programs *programs,
			  struct record *record)
{
	struct explanation gap = { 0 };

	if (!khprof_load(&channel->command_loaded)) {
		gap.count = 1;
		say(&gap, "the command itself never loaded the library, as happens if it is "
			  "statically linked");
	}
	add_cause(&gap, programs, HEAP_STARTED,
		  "never got the library to work (statically linked, setuid, under another user, "
		  "or built with a sanitizer, with another C library or for another architecture)");
	add_cause(&gap, programs, HEAP_STARTED_BARE,
		  "started without LD_PRELOAD or " HEAP_VARIABLE " in the environment");
	add_cause(&gap, programs, HEAP_UNCONNECTED, "could not reach the run");
	if (*gap.reason)
		say(&gap, ". The allocations of those processes are not counted");
	add_gap(record, "heap-processes", &gap);
}

/* A process that was over before anyone could look at it still shows in the run's figures. */
static bool has_unmeasured_memory(const struct heap_channel *channel, const struct record *record)
{
	const uint64_t resident = or_zero(record->peak_resident_bytes), most = resident / 4 * 3;

	/*
	 * Resident memory with too few faults to match is a mapped file's, and not an allocator's:
	 * one fault maps many pages of a file.
	 */
	return resident / 2 > or_zero(record->heap.peak_live_bytes) + HEAP_UNREMARKABLE_BYTES +
				      khprof_load(&channel->most_table_bytes) &&
	       khprof_load(&channel->most_resident_bytes) < most &&
	       or_zero(record->totals.minor_faults) >= most / (uint64_t)getpagesize();
}

static void add_unexplained(struct explanation *gap, const struct heap_channel *channel,
			    const struct programs *programs, const struct record *record)
{
	const struct heap_program *worst = programs->row;

	for (size_t i = 1; i < programs->count; i++) {
		if (programs->row[i].unexplained_bytes > worst->unexplained_bytes)
			worst = &programs->row[i];
	}
	if (!worst->unexplained_bytes && !has_unmeasured_memory(channel, record))
		return;
	begin_cause(gap);
	if (worst->unexplained_bytes)
		say(gap,
		    "%s had %s of anonymous memory resident, but its heap that was seen "
		    "peaked at %s",
		    name_of(worst), as_bytes(worst->unexplained_bytes).text,
		    as_bytes(worst->seen_bytes).text);
	else
		say(gap, "a process had %s resident, but the heap that was seen peaked at %s",
		    as_bytes(record->peak_resident_bytes).text,
		    as_bytes(or_zero(record->heap.peak_live_bytes)).text);
	say(gap, ". The rest may be from an allocator that is linked in, or from mmap(); such code "
		 "can call the allocation hooks");
}

static void add_allocators(const struct heap_channel *channel, const struct programs *programs,
			   struct record *record)
{
	struct explanation gap = { 0 };

	add_cause(&gap, programs, HEAP_OWN_MALLOC,
		  "brought a malloc() that comes before the library's, and is not counted");
	add_cause(&gap, programs, HEAP_OWN_NEW,
		  "brought an operator new, of which only what it takes from malloc() is counted");
	add_cause(&gap, programs, HEAP_GO, "used Go's allocator, which is not counted");
	add_cause(&gap, programs, HEAP_PRIVATE_LOOKUP,
		  "loaded a library with RTLD_DEEPBIND or dlmopen(), whose calls of malloc() and "
		  "free() are not seen");
	add_cause(&gap, programs, HEAP_UNKNOWN_FREE,
		  "freed blocks that were not seen to be allocated");
	add_cause(&gap, programs, HEAP_MISSED_FREE,
		  "freed blocks unseen, which stayed live until their addresses were used again");
	add_unexplained(&gap, channel, programs, record);
	gap.count = KHPROF_UNKNOWN;
	add_gap(record, "heap-unseen-allocator", &gap);
}

/* Nearly every process leaves a few blocks. */
static bool matters(uint64_t bytes, const struct record *record)
{
	return bytes > 1 << 20 && bytes > or_zero(record->heap.peak_live_bytes) / 20;
}

/* Counts the accounts without the kernel's mark, whose processes may have ended unnoticed. */
static void count_late(const struct heap_channel *channel, uint64_t *count, uint64_t *bytes)
{
	*count = khprof_load(&channel->late_accounts);
	*bytes = khprof_load(&channel->late_bytes);
	for_each_account(number, channel) {
		const struct heap_account *account = &channel->accounts[number];
		const uint64_t serial = khprof_acquire(&account->serial);

		if (!serial || heap_life_word(account) ||
		    serial == khprof_load(&channel->command_serial))
			continue;
		++*count;
		*bytes += heap_sum_held(channel->held_bytes[number]);
	}
}

static void add_peak(const struct heap_channel *channel, struct record *record)
{
	const uint64_t orphaned_bytes = khprof_load(&channel->orphaned_bytes);
	struct explanation gap = { khprof_load(&channel->unaccounted) };
	uint64_t late, late_bytes;

	if (gap.count)
		say(&gap,
		    "processes could not be followed to their ends (there is room for %d at "
		    "once), so what they left stays in live bytes and peaks",
		    HEAP_ACCOUNTS);
	count_late(channel, &late, &late_bytes);
	if (matters(late_bytes, record)) {
		gap.count = figure_add(gap.count, late);
		begin_cause(&gap);
		say(&gap,
		    "the ends of processes that held %s were noticed late or never, so peaks "
		    "may be too high by that much",
		    as_bytes(late_bytes).text);
	}
	if (matters(orphaned_bytes, record)) {
		gap.count = figure_add(gap.count, khprof_load(&channel->orphans));
		begin_cause(&gap);
		say(&gap,
		    "forked processes outlived those whose blocks they had inherited, so live "
		    "bytes and peaks may be too low by %s for each",
		    as_bytes(orphaned_bytes).text);
	}
	add_gap(record, "heap-peak", &gap);
}

static uint64_t count_outliving(const struct heap_channel *channel)
{
	uint64_t count = 0;

	for_each_account(number, channel) {
		const struct heap_account *account = &channel->accounts[number];
		const uint64_t serial = khprof_acquire(&account->serial);

		count += serial && heap_life_word(account) &&
			 !heap_account_has_ended(account, serial);
	}
	return count;
}

static void add_drop(struct record *record, const char *what, const char *reason, uint64_t count)
{
	if (count)
		profile_add_gap(record, what, reason, count);
}

void heap_gaps_add(const struct heap_channel *channel, uint64_t left_bytes, struct record *record)
{
	struct programs *programs = read_programs(channel);
	struct explanation left = { KHPROF_UNKNOWN };

	add_processes(channel, programs, record);
	add_allocators(channel, programs, record);
	free(programs);
	add_peak(channel, record);
	if (matters(left_bytes, record))
		say(&left,
		    "processes ended or called exec with %s unfreed. Stacks and spans show "
		    "that as never freed; live bytes and later peaks leave it out",
		    as_bytes(left_bytes).text);
	add_gap(record, "heap-left-behind", &left);
	add_drop(record, "heap-outliving",
		 "processes outlived the command, and are counted only up to its end",
		 count_outliving(channel));
	add_drop(record, "heap-blocks",
		 "there was no memory to note blocks in, so they stay live even if they were freed",
		 khprof_load(&channel->untracked));
	if (khprof_load(&channel->modules_used) > HEAP_MODULES)
		profile_add_gap(
			record, "heap-modules",
			"stacks ran through too many files, so some frames are bare addresses",
			KHPROF_UNKNOWN);
}

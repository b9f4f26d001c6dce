// SPDX-License-Identifier: MIT
/*
 * The thread scan, which gives userspace mode its run-queue delay, migrations, and counts of new
 * and exited threads. procfs has these only for threads that are alive, so each process notes what
 * it last saw of its own threads, and adds the growth to the userspace state.
 */
#include <string.h>
#include <unistd.h>

#include "backend/userspace.h"
#include "base/sandbox.h"

/* Switches that a thread may make after it was last seen, such as on its way out. */
#define SWITCHES_UNSEEN 2

/* Measuring reads two files for each thread, which khprof_start() can afford for only so many. */
#define FEW_THREADS 4

struct scan {
	struct khprof_run *run;
	bool baseline;
};

static bool measure(struct khprof_run *run, struct khprof_seen_thread *thread)
{
	char text[512];
	const char *rest = text;

	/* Time on a CPU, time waiting for one, and timeslices; all 0 if they are not kept. */
	if (!khprof_read_task_file(run, thread->tid, "schedstat", text, sizeof(text)) ||
	    khprof_take_number(&rest) == KHPROF_UNKNOWN || *rest++ != ' ')
		return false;
	thread->delay_ns = khprof_take_number(&rest);
	if (*rest++ != ' ')
		return false;
	thread->timeslices = khprof_take_number(&rest);
	thread->migrations = KHPROF_UNKNOWN;
	if (khprof_read_task_file(run, thread->tid, "sched", text, sizeof(text)))
		thread->migrations = khprof_labelled(text, "se.nr_migrations");
	return thread->delay_ns != KHPROF_UNKNOWN && thread->timeslices != KHPROF_UNKNOWN;
}

static struct khprof_seen_thread *find(struct khprof_local *local, pid_t tid)
{
	size_t i;

	for (i = 0; i < local->seen_count; i++) {
		if (local->seen[i].tid == tid)
			return &local->seen[i];
	}
	return NULL;
}

/* An exited thread's entry stays for as long as can be, since procfs may still list it. */
static struct khprof_seen_thread *claim(struct khprof_run *run)
{
	struct khprof_local *local = run->local;
	size_t tries;

	if (local->seen_count < KHPROF_COUNT_OF(local->seen))
		return &local->seen[local->seen_count++];
	for (tries = 0; tries < local->seen_count; tries++) {
		struct khprof_seen_thread *entry =
			&local->seen[local->seen_next++ % local->seen_count];

		if (entry->exited)
			return entry;
	}
	khprof_store(&khprof_userspace_state(&run->region)->threads_overflowed, 1);
	return NULL;
}

/*
 * Measures a thread and adds its growth to the run. @entry is NULL for a thread that is new.
 * Returns the thread's entry, or NULL if it could not be measured or noted.
 */
static struct khprof_seen_thread *see(const struct scan *scan, pid_t tid,
				      struct khprof_seen_thread *entry)
{
	struct khprof_userspace_state *userspace = khprof_userspace_state(&scan->run->region);
	struct khprof_seen_thread now = { .tid = tid, .listed = true };

	if (!measure(scan->run, &now))
		return NULL;
	if (!entry) {
		entry = claim(scan->run);
		if (!entry)
			return NULL;
		*entry = scan->baseline ? now : (struct khprof_seen_thread){ .tid = tid };
		khprof_fetch_add(&userspace->threads_seen, 1);
		khprof_fetch_add(&userspace->threads_joined, !scan->baseline);
	} else if (entry->unmeasured) {
		*entry = now;
		khprof_fetch_add(
			scan->baseline ? &userspace->threads_seen : &userspace->threads_late, 1);
	}
	khprof_fetch_add(&userspace->delay_ns, khprof_minus(now.delay_ns, entry->delay_ns));
	khprof_fetch_add(&userspace->timeslices, khprof_minus(now.timeslices, entry->timeslices));
	if (now.migrations != KHPROF_UNKNOWN && entry->migrations != KHPROF_UNKNOWN) {
		khprof_fetch_add(&userspace->migrations,
				 khprof_minus(now.migrations, entry->migrations));
		khprof_store(&userspace->has_migrations, 1);
	}
	*entry = now;
	return entry;
}

static void see_listed(const char *name, void *arg)
{
	const struct scan *scan = arg;
	const uint64_t tid = khprof_take_number(&name);
	struct khprof_seen_thread *entry;

	if (tid > INT32_MAX)
		return;
	entry = find(scan->run->local, (pid_t)tid);
	if (entry)
		entry->listed = true;
	if (!entry || !entry->exited)
		see(scan, (pid_t)tid, entry);
}

void khprof_thread_scan(struct khprof_run *run, bool baseline)
{
	struct scan scan = { run, baseline };
	struct khprof_local *local = run->local;
	size_t i, kept = 0;

	if (local->crowded) {
		khprof_store(&khprof_userspace_state(&run->region)->threads_overflowed, 1);
		return;
	}
	for (i = 0; i < local->seen_count; i++)
		local->seen[i].listed = false;
	if (khprof_each_entry("/proc/self/task", see_listed, &scan))
		return;
	for (i = 0; i < local->seen_count; i++) {
		if (local->seen[i].listed)
			local->seen[kept++] = local->seen[i];
		else if (!local->seen[i].exited)
			khprof_fetch_add(&khprof_userspace_state(&run->region)->threads_exited, 1);
	}
	local->seen_count = kept;
}

static void note_listed(const char *name, void *run)
{
	const uint64_t tid = khprof_take_number(&name);
	struct khprof_seen_thread *entry = tid <= INT32_MAX ? claim(run) : NULL;

	if (entry)
		*entry = (struct khprof_seen_thread){ .tid = (pid_t)tid, .unmeasured = true };
}

static void measure_first(struct khprof_run *run, struct khprof_seen_thread *entry)
{
	const struct scan scan = { run, true };

	if (entry && entry->unmeasured)
		see(&scan, entry->tid, entry);
}

void khprof_thread_scan_begin(struct khprof_run *run)
{
	struct khprof_local *local = run->local;
	size_t i;

	khprof_each_entry("/proc/self/task", note_listed, run);
	for (i = 0; local->seen_count <= FEW_THREADS && i < local->seen_count; i++)
		measure_first(run, &local->seen[i]);
	measure_first(run, find(local, gettid()));
}

void khprof_thread_scan_enter(struct khprof_run *run)
{
	struct khprof_seen_thread *entry = find(run->local, gettid());

	if (entry && entry->unmeasured && !khprof_is_sandboxed())
		measure_first(run, entry);
}

void khprof_thread_scan_exit(struct khprof_run *run)
{
	const struct scan scan = { run, false };
	struct khprof_seen_thread *entry = find(run->local, gettid());

	/* In a sandbox the thread goes unmeasured, which khprof_thread_scan_totals() detects. */
	if (khprof_is_sandboxed())
		return;
	/* An earlier thread had this id. */
	if (entry && entry->exited) {
		entry->tid = 0;
		entry = NULL;
	}
	entry = see(&scan, gettid(), entry);
	if (!entry)
		return;
	entry->exited = true;
	khprof_fetch_add(&khprof_userspace_state(&run->region)->threads_exited, 1);
}

/*
 * Every switch ends a timeslice, and @totals has the switches of all threads. So @totals shows how
 * many timeslices the scans have missed. If they missed more than a tenth, their sums are of no
 * use. That allowance does not apply if a thread was measured late, since the thread may have
 * waited long at each of a few switches.
 */
struct khprof_thread_totals khprof_thread_scan_totals(const struct khprof_region *region,
						      const struct khprof_kernel *totals)
{
	const struct khprof_userspace_state *userspace = khprof_userspace_state(region);
	const uint64_t switches = khprof_plus(totals->voluntary_switches,
					      totals->involuntary_switches);
	const uint64_t missed = khprof_minus(switches, khprof_load(&userspace->timeslices));
	const uint64_t seen = khprof_load(&userspace->threads_seen);
	const uint64_t share = khprof_load(&userspace->threads_late) ? 0 : switches / 10;

	if (!seen || missed == KHPROF_UNKNOWN || khprof_load(&userspace->threads_overflowed) ||
	    missed > share + seen * SWITCHES_UNSEEN)
		return (struct khprof_thread_totals){ KHPROF_UNKNOWN, KHPROF_UNKNOWN,
						      KHPROF_UNKNOWN, KHPROF_UNKNOWN };
	return (struct khprof_thread_totals){
		.joined = khprof_load(&userspace->threads_joined),
		.exited = khprof_load(&userspace->threads_exited),
		.delay_ns = khprof_load(&userspace->delay_ns),
		.migrations = khprof_load(&userspace->has_migrations) ?
				      khprof_load(&userspace->migrations) :
				      KHPROF_UNKNOWN,
	};
}

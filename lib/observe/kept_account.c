// SPDX-License-Identifier: MIT
#include "observe/kept_account.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/userspace.h"
#include "base/kernel_files.h"
#include "observe/procfs.h"

#define SECOND_NS 1000000000ULL
#define UNDER_A_FILTER "the run ended under a seccomp filter, so I/O and memory were not read"

static uint64_t tick_ns(void)
{
	return SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK);
}

static struct khprof_account blank_account(const struct khprof_region *region,
					   const struct khprof_kept *kept)
{
	struct khprof_account account = {
		.from_outside = true,
		.start_ns = khprof_load(&khprof_userspace_state(region)->start_ns),
		.resources = khprof_unknown_resources,
		.peak_total_resident_bytes = KHPROF_UNKNOWN,
		.totals = khprof_unknown_kernel,
	};

	khprof_text_read(account.program, kept->program, sizeof(account.program));
	return account;
}

/*
 * Returns the run's first process, with its stat file, or 0 if that has gone or is in another pid
 * namespace. A wrapper's command is its child, and any other process is older than its run, which
 * one that has only been given the same pid is not.
 */
static pid_t find_process(const struct khprof_region *region, const struct khprof_kept *kept,
			  pid_t creator, struct khprof_procfs_stat *stat)
{
	const pid_t pid = (pid_t)khprof_load(&khprof_userspace_state(region)->pid);

	if (pid <= 0 || !khprof_procfs_read_stat(pid, 0, stat) ||
	    (stat->state == 'Z' && stat->field[KHPROF_STAT_THREADS] <= 1))
		return 0;
	if (khprof_load(&kept->wrapped))
		return stat->field[KHPROF_STAT_PARENT] == (uint64_t)creator ? pid : 0;
	return pid == creator && stat->field[KHPROF_STAT_START_TICKS] <=
					 khprof_load(&kept->boottime_ns) / tick_ns() ?
		       pid :
		       0;
}

static struct khprof_kernel process_usage(pid_t pid, const struct khprof_procfs_stat *stat)
{
	struct khprof_kernel usage = khprof_unknown_kernel;
	const uint64_t *field = stat->field;
	const uint64_t children_ticks = field[KHPROF_STAT_CHILDREN_USER_TICKS] +
					field[KHPROF_STAT_CHILDREN_SYSTEM_TICKS];
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		usage.cpu_ns = khprof_plus(khprof_clock_ns(clock), children_ticks * tick_ns());
	usage.minor_faults = field[KHPROF_STAT_MINOR_FAULTS] +
			     field[KHPROF_STAT_CHILDREN_MINOR_FAULTS];
	usage.major_faults = field[KHPROF_STAT_MAJOR_FAULTS] +
			     field[KHPROF_STAT_CHILDREN_MAJOR_FAULTS];
	return usage;
}

static struct khprof_kernel thread_usage(pid_t pid, pid_t tid, char name[16])
{
	struct khprof_kernel usage = khprof_unknown_kernel;
	struct khprof_procfs_stat stat;
	char file[48], text[128];
	const char *rest = text;

	if (tid <= 0 || !khprof_procfs_read_stat(pid, tid, &stat))
		return usage;
	memcpy(name, stat.name, sizeof(stat.name));
	usage.minor_faults = stat.field[KHPROF_STAT_MINOR_FAULTS];
	usage.major_faults = stat.field[KHPROF_STAT_MAJOR_FAULTS];
	snprintf(file, sizeof(file), "task/%d/schedstat", (int)tid);
	if (khprof_procfs_read(pid, file, text, sizeof(text)))
		usage.cpu_ns = khprof_take_number(&rest);
	return usage;
}

int khprof_kept_decode_live(const struct khprof_region *region, struct khprof_kept *kept,
			    pid_t creator, struct khprof_snapshot **snapshot)
{
	struct khprof_account account = blank_account(region, kept);
	struct khprof_procfs_stat stat;

	account.pid = find_process(region, kept, creator, &stat);
	account.why_unmeasured = "without the module, another process can measure a live run only "
				 "by its first process, which has exited or is out of sight";
	if (account.pid) {
		const struct khprof_kernel first = khprof_kernel_from(&kept->first_usage);

		account.totals = process_usage(account.pid, &stat);
		khprof_kernel_subtract(&account.totals, &first);
		account.measure_thread = thread_usage;
		account.why_unmeasured =
			"without the module, another process sees only the CPU time and faults of "
			"a live run's first process, and of the children that it has waited for";
		if (!*account.program)
			memcpy(account.program, stat.name, sizeof(account.program));
	}
	account.self_floor = kept->self_floor;
	account.suspended_ns = khprof_suspended_ns(region);
	account.now_ns = khprof_run_now(region);
	/* A wrapper may take a while over its last snapshot, which must not be the shorter one. */
	account.now_ns = khprof_load(&kept->reaped_ns) ?: account.now_ns;
	khprof_raise(&kept->seen_ns, account.now_ns);
	return khprof_userspace_snapshot(region, &account, snapshot);
}

/* What the threads' rows say of a run that nobody saw to its end. */
struct traces {
	uint64_t last_ns; /* the last time that any thread recorded */
	bool others_open; /* a process other than the one in question has left rows open */
};

static struct traces find_traces(const struct khprof_region *region, pid_t pid)
{
	const uint32_t used = khprof_userspace_slots_used(region);
	struct traces traces = { 0 };

	for (uint32_t slot = 0; slot < used; slot++) {
		const struct khprof_thread_row *row = khprof_shared(region, KHPROF_TABLE_THREADS,
								    slot);
		const uint64_t end_ns = khprof_load(&row->end_ns);

		khprof_raise(&traces.last_ns, khprof_load(&row->start_ns));
		khprof_raise(&traces.last_ns, end_ns == KHPROF_UNKNOWN ? 0 : end_ns);
		khprof_raise(&traces.last_ns,
			     khprof_load(khprof_slot_part(region, khprof_slot(region, slot),
							  KHPROF_TABLE_EDGE, 0)));
		traces.others_open |= khprof_load(&row->status) == KHPROF_ROW_ALIVE &&
				      khprof_load(&row->pid) != pid;
	}
	return traces;
}

/*
 * A program that hangs until it is killed leaves no trace of that time. The kernel has the second
 * in which it let go of its segment. This is worked out once, since later suspends would change it.
 */
static void date_death(const struct khprof_region *region, struct khprof_kept *kept)
{
	const struct khprof_userspace_state *userspace = khprof_userspace_state(region);
	const uint64_t lived_ns = khprof_minus(khprof_load(&kept->detached_s) * SECOND_NS,
					       khprof_load(&userspace->realtime_ns));
	uint64_t end_ns, now_ns;

	if (khprof_acquire(&kept->dated))
		return;
	khprof_store(&kept->end.suspended_ns, khprof_suspended_ns(region));
	end_ns = khprof_plus(khprof_load(&userspace->start_ns),
			     khprof_minus(lived_ns, khprof_load(&kept->end.suspended_ns)));
	now_ns = khprof_run_now(region);
	khprof_raise(&kept->seen_ns, end_ns < now_ns ? end_ns : now_ns);
	khprof_release(&kept->dated, 1);
}

static void take_end(struct khprof_account *account, const struct khprof_kept_end *shared)
{
	const struct khprof_kept_end end = *shared;

	account->pid = (pid_t)end.pid;
	account->now_ns = end.now_ns;
	account->exited = end.exited;
	account->wait_status = (int)(end.wait_status & 0xff00);
	account->joined = end.joined;
	account->children_mixed = end.children_mixed;
	account->io_closed = end.io_closed;
	account->earlier_mark_bytes = end.earlier_mark_bytes;
	account->peak_total_resident_bytes = end.peak_total_resident_bytes;
	account->children_peak_bytes = end.children_peak_bytes;
	account->resources = end.resources;
	memcpy(account->machine_time, end.machine_time, sizeof(end.machine_time));
	account->totals = khprof_kernel_from(&end.totals);
	if (end.sandboxed && end.children_mixed)
		account->why_unmeasured = UNDER_A_FILTER ", and children may be left out";
	else if (end.sandboxed)
		account->why_unmeasured = UNDER_A_FILTER;
}

static void explain_death(struct khprof_snapshot *snapshot)
{
	snapshot->summary.row->state = KHPROF_STATE_FAILED;
	for (size_t i = 0; i < snapshot->gaps.count; i++) {
		if (!strcmp(snapshot->gaps.row[i].what, "exit"))
			snapshot->gaps.row[i].reason =
				"the process crashed, was killed, or left by _exit or exec; without "
				"the module, its exit status is unknown";
	}
	khprof_add_gap(snapshot, "end",
		       "nobody saw the run end, so its wall time and its open spans may be up to a "
		       "second short");
}

int khprof_kept_decode_ended(const struct khprof_region *region, struct khprof_kept *kept,
			     struct khprof_snapshot **snapshot)
{
	const bool died = khprof_acquire(&kept->stage) == KHPROF_KEPT_GOING;
	struct khprof_account account = blank_account(region, kept);
	struct traces traces;
	int err;

	account.ended = true;
	if (died) {
		date_death(region, kept);
		account.pid = (pid_t)khprof_load(&khprof_userspace_state(region)->pid);
		account.why_unmeasured = "the process ended without khprof_finish or exit, so "
					 "without the module nobody measured it";
	} else {
		take_end(&account, &kept->end);
	}
	account.suspended_ns = khprof_load(&kept->end.suspended_ns);
	traces = find_traces(region, account.pid);
	khprof_raise(&account.now_ns, khprof_load(&kept->seen_ns));
	/* A fork may have gone on for long after the process had left, as in a daemon. */
	if (traces.others_open && (died || traces.last_ns > account.now_ns))
		account.pid = 0;
	khprof_raise(&account.now_ns, traces.last_ns);
	err = khprof_userspace_snapshot(region, &account, snapshot);
	if (err)
		return err;
	if (died)
		explain_death(*snapshot);
	else if (khprof_load(&kept->end.crowded))
		khprof_add_gap(*snapshot, "many-threads",
			       "the threads that were alive at the end were too many to read their "
			       "faults, switches and waits; KHPROF_OUTPUT reads them all");
	return khprof_snapshot_complete(*snapshot, snapshot);
}

// SPDX-License-Identifier: MIT
/* Takes top's snapshots of a run at a steady pace, and prints the lines that sum the run up. */
#include <inttypes.h>
#include <time.h>

#include "cmd/cli.h"
#include "input/from_snapshot.h"
#include "model/quantity.h"
#include "formats/text/report.h"
#include "cmd/top/top.h"
#include "base/unicode.h"
#include "base/waiting.h"

static void schedule(struct top_run *run)
{
	const uint64_t now = monotonic_ns();

	/* After SIGSTOP or a slow reader, catching up would give intervals of no length. */
	run->due_ns += run->period_ns;
	if (run->due_ns < now + run->period_ns / 2)
		run->due_ns = now + run->period_ns;
}

struct timespec top_run_wait(const struct top_run *run)
{
	const uint64_t now = monotonic_ns(), left = run->due_ns > now ? run->due_ns - now : 0;

	return (struct timespec){ (time_t)(left / SECOND_NS), (long)(left % SECOND_NS) };
}

static void forget(struct top_run *run)
{
	khprof_snapshot_free(run->snapshot);
	record_free(run->whole);
	record_free(run->interval);
}

int top_run_update(struct top_run *run)
{
	struct khprof_snapshot *snapshot, *difference = NULL;
	int err;

	khprof_observer_skip_rings(run->observer);
	err = khprof_observer_snapshot(run->observer, &snapshot);
	if (!err && run->snapshot)
		err = khprof_snapshot_subtract(snapshot, run->snapshot, &difference);
	if (err) {
		khprof_snapshot_free(snapshot);
		return err;
	}
	forget(run);
	run->snapshot = snapshot;
	run->whole = record_from_snapshot(snapshot);
	run->interval = difference ? record_from_snapshot(difference) : NULL;
	khprof_snapshot_free(difference);
	schedule(run);

	/* A screen left open must not pin the run's memory, or the module. */
	if (run->whole->status != STATUS_RUNNING) {
		khprof_observer_close(run->observer);
		run->observer = NULL;
	}
	return 0;
}

void top_run_close(struct top_run *run)
{
	forget(run);
	khprof_observer_close(run->observer);
}

static void print_status(FILE *out, const struct record *record)
{
	uint64_t alive = 0;

	if (record->status == STATUS_RUNNING) {
		for_each_row(task, record->tasks)
			alive += task->alive;
		fprintf(out, "%s, %s thread%s, up %s", state_names[record->state],
			as_count(alive).text, alive == 1 ? "" : "s",
			as_duration(record->wall_ns).text);
		return;
	}
	fprintf(out, "ended after %s, %s", as_duration(record->wall_ns).text,
		status_names[record->status]);
	if (known(record->exit.signal))
		fprintf(out, ", killed by signal %" PRIu64, record->exit.signal);
	else if (known(record->exit.code))
		fprintf(out, ", exit code %" PRIu64, record->exit.code);
}

static void print_lost_time(FILE *out, const struct record *shown)
{
	if (takes_notably(shown, shown->steal_ns))
		fprintf(out, ", steal %s", as_load(shown->steal_ns, shown->wall_ns).text);
	if (takes_notably(shown, shown->interrupt_ns))
		fprintf(out, ", interrupts %s", as_load(shown->interrupt_ns, shown->wall_ns).text);
	if (or_zero(shown->machine_suspended_ns))
		fprintf(out, ", suspended %s", as_duration(shown->machine_suspended_ns).text);
}

void top_print_summary(FILE *out, const struct top_run *run, const struct record *shown)
{
	const char *program = record_identity(run->whole, "program");
	const struct khprof_kernel *totals = &shown->totals;
	const uint64_t ns = shown->wall_ns;

	text_print(out, program ? program : "");
	fputs(": ", out);
	print_status(out, run->whole);
	fprintf(out, ", run %s, pid %" PRIu64 "\n", run->whole->id, run->whole->pid);

	fprintf(out, "%s %s: running %s, CPU wait %s, asleep %s, I/O wait %s",
		shown == run->whole ? "all" : "last", as_duration(ns).text,
		as_load(totals->cpu_ns, ns).text, as_load(totals->runqueue_ns, ns).text,
		as_load(totals->sleep_ns, ns).text, as_load(totals->io_wait_ns, ns).text);
	print_lost_time(out, shown);
	fprintf(out, "\nread %s, written %s, jobs %s, peak memory %s in all, %s largest\n",
		as_rate(totals->read_chars, KHPROF_UNIT_BYTES, ns).text,
		as_rate(totals->write_chars, KHPROF_UNIT_BYTES, ns).text,
		as_rate(shown->job_count, KHPROF_UNIT_COUNT, ns).text,
		as_bytes(shown->peak_total_resident_bytes).text,
		as_bytes(shown->peak_resident_bytes).text);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Times each row's subject beside its reference. A round is one short batch of
 * each, so both meet the same clock speed and the same neighbours, and most
 * rounds escape preemption.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "every_call.h"
#include "host.h"

#define ROUNDS 1001
#define BATCH_NS 100000
#define OVERLAP_TRIES 10000
#define WARM_OPERATIONS 100000

/* The subject or the reference, in the course of one row. */
struct side {
	const struct subject *subject;
	bool two_threads;
	uint64_t batch;
	uint64_t operations;
	double ns[ROUNDS];
};

static double time_batch(struct side *side)
{
	side->operations += side->batch;
	return side->subject->own_run ? twin_time(side->batch) :
					time_loop(side->subject, side->batch);
}

/* A batch counts only if the rival had a CPU for most of it. */
static double time_batch_with_rival(struct side *side)
{
	rival_start(side->subject);
	for (int try = 0; try < OVERLAP_TRIES; try++) {
		const uint64_t before = rival_progress();
		const double ns = time_batch(side);

		if (rival_progress() - before >= side->batch / 2) {
			side->operations += rival_stop();
			return ns;
		}
	}
	errx(EXIT_FAILURE, "%s: two threads never ran at once", side->subject->name);
}

static void prepare(struct side *side)
{
	if (side->subject->prepare)
		side->subject->prepare();
}

/* Also warms up. The fastest of three tries is the one that was not interrupted. */
static void choose_batch(struct side *side)
{
	for (side->batch = 8;; side->batch *= 2)
		for (int try = 0; time_batch(side) * (double)side->batch >= BATCH_NS;)
			if (++try == 3)
				return;
}

static void run_rounds(struct side sides[2], bool turned_over, double *ratios)
{
	choose_batch(&sides[0]);
	choose_batch(&sides[1]);
	/* The timeline's ring takes a fault for each page on its first lap. */
	while (sides[0].subject->own_run && sides[0].operations < WARM_OPERATIONS)
		time_batch(&sides[0]);
	for (int round = 0; round < ROUNDS; round++) {
		/* Each goes first in every other round. */
		for (int turn = round; turn < round + 2; turn++) {
			struct side *side = &sides[turn % 2];

			side->ns[round] = side->two_threads ? time_batch_with_rival(side) :
							      time_batch(side);
		}
		ratios[round] = sides[turned_over].ns[round] / sides[!turned_over].ns[round];
	}
}

static void check_side(const struct side *side, const struct khprof_snapshot *snapshot,
		       uint64_t operations)
{
	const struct subject *subject = side->subject;
	uint64_t total;

	if (subject->own_run) {
		twin_stop();
		return;
	}
	if (!subject->total)
		return;
	total = subject->total(snapshot);
	if (!side->two_threads || !subject->loses_races || !total || total > operations)
		check_total(subject->name, total, operations);
}

/*
 * Checks that a call which was timed with no run does something in a run. Most calls have no total
 * in a snapshot, but become far slower. An add is hardly slower, but has a total.
 */
static void check_comes_on(struct side *side, struct khprof_run *run)
{
	const double off_ns = summarize(side->ns, ROUNDS).median;
	const struct khprof_metric_stats *added;
	struct khprof_snapshot *snapshot;

	handles.job = khprof_job_begin(1);
	time_batch(side);
	if (time_batch(side) >= 1.5 * off_ns)
		return;
	must_be_zero(khprof_snapshot_take(run, &snapshot), "take a snapshot");
	added = khprof_snapshot_find_metric(snapshot, "counter");
	if (!added || added->value != 2 * side->batch)
		errx(EXIT_FAILURE, "%s does nothing in a run", side->subject->name);
	khprof_snapshot_free(snapshot);
}

static void check_sides(const struct side sides[2], struct khprof_run *run)
{
	const bool same = sides[0].subject == sides[1].subject;
	struct khprof_snapshot *snapshot;

	for (int i = 0; i < (same ? 1 : 2); i++)
		if (sides[i].subject->conclude)
			sides[i].subject->conclude();
	snapshot = finish_run(run);
	for (int i = 0; i < 2; i++)
		check_side(&sides[i], snapshot,
			   sides[i].operations + (same ? sides[1 - i].operations : 0));
	khprof_snapshot_free(snapshot);
}

static void measure(const struct row *row, bool have_rival)
{
	const bool two_threads = row->setting == TWO_THREADS || row->setting == BOTH_IN_TWO_THREADS;
	struct side sides[2] = {
		{ .subject = row->subject, .two_threads = two_threads },
		{ .subject = row->reference, .two_threads = row->setting == BOTH_IN_TWO_THREADS },
	};
	struct khprof_run *run = NULL;
	double ratios[ROUNDS];
	char name[64];

	snprintf(name, sizeof(name), "%s%s", row->subject->name,
		 two_threads ? ", two threads" : "");
	if (two_threads && !have_rival) {
		printf("%-27s not measured: it needs two CPUs\n", name);
		return;
	}

	if (row->subject->own_run)
		twin_start(row->subject);
	if (row->setting != NO_RUN)
		run = start_run(0, KHPROF_DETAIL_BASIC);
	prepare(&sides[0]);
	prepare(&sides[1]);
	run_rounds(sides, row->target < 0, ratios);
	if (!run) {
		run = start_run(0, KHPROF_DETAIL_BASIC);
		check_comes_on(&sides[0], run);
	}
	check_sides(sides, run);

	printf("%-27s %6.2f  %-18s %6.2f", name, summarize(sides[0].ns, ROUNDS).median,
	       row->setting == TWO_THREADS ? "one thread" : row->reference->name,
	       summarize(sides[1].ns, ROUNDS).median);
	print_ratio(summarize(ratios, ROUNDS), row->target);
}

void measure_rows(const char *title, const struct row *rows, size_t count)
{
	struct khprof_snapshot *snapshot = finish_run(start_run(0, KHPROF_DETAIL_BASIC));
	const bool have_rival = rival_init();

	printf("%s, in %s mode: medians of %d rounds\n\n", title,
	       khprof_snapshot_run(snapshot)->mode == KHPROF_MODE_MODULE ? "module" : "userspace",
	       ROUNDS);
	khprof_snapshot_free(snapshot);
	calls_define();

	printf("%-27s %6s  %-18s %6s", "call", "ns", "against", "ns");
	print_heading("ratio");
	for (size_t i = 0; i < count; i++)
		measure(&rows[i], have_rival);
	printf("\n");
}

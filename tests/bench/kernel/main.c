// SPDX-License-Identifier: GPL-2.0
/*
 * Measures every workload under every condition: instructions in the guest, or
 * with --times nanoseconds on the running kernel. What a condition adds is taken
 * against the base of the same round.
 */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "kernel.h"

#define ROUNDS 11
#define LONGEST_TICK_US 10000

/* A target that prints as 0 in whole units, but differs from NO_TARGET. */
#define NOTHING_ADDED 0.1

enum condition_id {
	BASE,
	PERF,
	BPFTRACE,
	BASIC,
	BASIC_TASKS,
	BASIC_RUNS,
	IO,
	IO_TASKS,
	IO_RUNS,
	BESIDE_BASIC,
	BESIDE_BASIC_TASKS,
	BESIDE_BASIC_RUNS,
	BESIDE_NO_SPAN,
	BESIDE_IO,
	BESIDE_IO_TASKS,
	BESIDE_IO_RUNS,
	IDLE_MODULE,
	CONDITION_COUNT
};

#define TRACKED tracked_enter, tracked_mark, tracked_check, tracked_leave
#define BYSTANDER bystander_enter, NULL, NULL, bystander_leave

/* A condition, and the same with more tasks and with more runs. */
#define AT_THREE_SIZES(name, watcher, level)                                        \
	{ name, watcher, .detail = (level) },                                       \
		{ "with 4,000 tasks", watcher, true, (level), .more_tasks = 3999 }, \
	{                                                                           \
		"with 100 runs", watcher, true, (level), .more_runs = 99            \
	}

static const struct condition conditions[CONDITION_COUNT] = {
	[BASE] = { "base" },
	[PERF] = { "five perf counters", perf_enter, perf_mark, perf_check, perf_leave },
	[BPFTRACE] = { "bpftrace", bpftrace_enter, NULL, bpftrace_expect, bpftrace_leave, true },
	[BASIC] = AT_THREE_SIZES("tracked at basic", TRACKED, KHPROF_DETAIL_BASIC),
	[IO] = AT_THREE_SIZES("tracked at io", TRACKED, KHPROF_DETAIL_IO),
	[BESIDE_BASIC] = AT_THREE_SIZES("bystander at basic", BYSTANDER, KHPROF_DETAIL_BASIC),
	[BESIDE_NO_SPAN] = { "bystander, no span", BYSTANDER, .detail = KHPROF_DETAIL_BASIC,
			     .no_span = true },
	[BESIDE_IO] = AT_THREE_SIZES("bystander at io", BYSTANDER, KHPROF_DETAIL_IO),
	/* After runs have ended, so that a probe left attached would show. */
	[IDLE_MODULE] = { "module, no live run" },
};

/* The most instructions that a condition may add. */
static const double targets[WORKLOAD_COUNT][CONDITION_COUNT] = {
	[WORK_PIPE] = { [BASIC] = 600, [BESIDE_BASIC] = 250, [IDLE_MODULE] = NOTHING_ADDED },
	[WORK_FAULT] = { [BASIC] = 300,
			 [BESIDE_BASIC] = 150,
			 [BESIDE_NO_SPAN] = NOTHING_ADDED,
			 [IDLE_MODULE] = NOTHING_ADDED },
	[WORK_SYSCALL] = { [BASIC] = NOTHING_ADDED,
			   [IO] = 220,
			   [BESIDE_BASIC] = NOTHING_ADDED,
			   [BESIDE_IO] = 110,
			   [IDLE_MODULE] = NOTHING_ADDED },
	[WORK_READ] = { [BASIC] = NOTHING_ADDED,
			[IO] = 220,
			[BESIDE_BASIC] = NOTHING_ADDED,
			[BESIDE_IO] = 110,
			[IDLE_MODULE] = NOTHING_ADDED },
};

static double costs[WORKLOAD_COUNT][CONDITION_COUNT][ROUNDS];
static bool measured[CONDITION_COUNT];
static bool in_times;

static void call(void (*optional)(void))
{
	if (optional)
		optional();
}

static double measure_batch(const struct workload *workload, const struct condition *condition)
{
	uint64_t elapsed;

	/* The first batch pays for first uses, and for the pages that a fork shared. */
	call(workload->prepare);
	workload->batch();

	/* The guest is so regular that a tick could hit the same short batch in every round. */
	usleep(arc4random_uniform(LONGEST_TICK_US));
	/*
	 * before() comes first, so that its snapshot cannot disturb the pages that are to be
	 * faulted.
	 */
	call(condition->before);
	call(workload->prepare);
	elapsed = now_ns();
	workload->batch();
	elapsed = now_ns() - elapsed;
	if (condition->after)
		condition->after(workload);
	return (double)elapsed / BATCH;
}

static void stay(enum condition_id id, int first_round, int rounds)
{
	const struct condition *condition = &conditions[id];

	if (condition->enter && !condition->enter(condition))
		return;
	/* Both perf and the module switch their hooks off some time after last use. */
	settle();
	for (int round = first_round; round < first_round + rounds; round++) {
		for (size_t w = 0; w < WORKLOAD_COUNT; w++)
			costs[w][id][round] = measure_batch(&workloads[w], condition);
	}
	call(condition->leave);
	measured[id] = true;
}

static void run_round(int round)
{
	for (enum condition_id id = BASE; id < CONDITION_COUNT; id++) {
		if (id == BPFTRACE)
			continue;
		if (!in_times && (id == BASE || id == BASIC)) {
			settle();
			must_run(COMMAND(id == BASE ? "rmmod" : "modprobe", "khprof"), KEEP_ERRORS);
		}
		if (!conditions[id].one_stay)
			stay(id, round, 1);
		else if (round == ROUNDS - 1)
			stay(id, 0, ROUNDS);
	}
}

static struct summary summarize_cost(size_t w, enum condition_id id)
{
	double each[ROUNDS];

	memcpy(each, costs[w][id], sizeof(each));
	return summarize(each, ROUNDS);
}

static struct summary summarize_added(size_t w, enum condition_id id)
{
	double added[ROUNDS];

	for (int round = 0; round < ROUNDS; round++)
		added[round] = costs[w][id][round] - costs[w][BASE][round];
	return summarize(added, ROUNDS);
}

/* The targets are in instructions, so they do not apply with --times. */
static double target_of(double target)
{
	return in_times ? NO_TARGET : target;
}

static void print_share(size_t w, enum condition_id id, enum condition_id peer, double target)
{
	double ratios[ROUNDS];

	if (!measured[peer])
		return;
	for (int round = 0; round < ROUNDS; round++)
		ratios[round] = (costs[w][peer][round] - costs[w][BASE][round]) /
				(costs[w][id][round] - costs[w][BASE][round]);
	printf("    %-20s times more", conditions[peer].name);
	print_ratio(summarize(ratios, ROUNDS), target_of(target));
}

static void print_event(size_t w)
{
	double plain = 0;

	printf("  %-24s %8.0f\n", conditions[BASE].name, summarize_cost(w, BASE).median);
	for (enum condition_id id = BASE + 1; id < CONDITION_COUNT; id++) {
		const bool grown = conditions[id].more_tasks || conditions[id].more_runs;
		const struct summary added = summarize_added(w, id);

		printf(grown ? "    %-22s" : "  %-24s", conditions[id].name);
		if (!measured[id]) {
			printf(" not measured: needs root\n");
			continue;
		}
		if (!grown)
			plain = added.median > NOTHING_ADDED ? added.median : NOTHING_ADDED;
		printf(" %8.0f", summarize_cost(w, id).median);
		print_amount(added, target_of(grown ? plain * 1.1 : targets[w][id]));
		if (w == WORK_PIPE && id == BASIC) {
			print_share(w, id, PERF, AT_LEAST(6));
			print_share(w, id, BPFTRACE, AT_LEAST(1));
		}
	}
}

/* Prints the cost of one of the library's own calls. The base is the call with no run going. */
static void print_call(size_t w)
{
	printf("  %-24s %8.0f\n", "no run", summarize_cost(w, BASE).median);
	printf("  %-24s %8.0f\n", conditions[BASIC].name, summarize_cost(w, BASIC).median);
}

int main(int argc, char **argv)
{
	struct utsname system;

	in_times = argc == 2 && !strcmp(argv[1], "--times");
	if (argc > 1 && !in_times)
		errx(2, "usage: kernel [--times]");
	if (!in_times)
		require_counting_guest();
	must(!access("/dev/khprof", R_OK | W_OK), "use /dev/khprof");
	workloads_init();
	for (int round = 0; round < ROUNDS; round++)
		run_round(round);
	/* bpftrace comes last, since it leaves faults and reads dearer for good. */
	stay(BPFTRACE, 0, ROUNDS);

	uname(&system);
	printf("%s on Linux %s: medians of %d rounds\n\n",
	       in_times ? "Nanoseconds" : "Instructions in a guest", system.release, ROUNDS);
	printf("%-26s %8s", "event", "each");
	print_heading("added");
	for (size_t w = 0; w < WORKLOAD_COUNT; w++) {
		printf("%s\n", workloads[w].name);
		if (workloads[w].each.spans || workloads[w].each.adds)
			print_call(w);
		else
			print_event(w);
	}
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: MIT
#include "capture/stock/stock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/waiting.h"
#include "capture/stock/looks.h"
#include "capture/stock/tables.h"
#include "lib/observe/live_run.h"
#include "lib/snapshot/builder.h"

/*
 * The pause between two looks grows with the run's age. It is also at least PAUSE_FOR_COST times
 * what a look cost, so that looking takes at most 4% of a CPU. With procfs alone the looks are the
 * only samples, so there that factor starts at 1 and grows with each look.
 */
#define LOOKS_IN_AN_AGE 32
#define SHORTEST_PAUSE_NS 2000000
#define PAUSE_FOR_COST 25
/* The stage log can fill in twice this time. */
#define LONGEST_PAUSE_NS 20000000
/* Events are left for this long, by when a thread that was interrupted in an edge has logged it. */
#define SETTLING_NS 1000000

struct stock {
	pid_t command;
	struct cause obstacle;
	struct task_events *events; /* NULL with procfs alone */
	struct family family;
	struct moments moments;
	struct accounts accounts;
	struct looks looks;
	uint64_t start_ns;
	uint64_t next_look_ns;
	bool had_children;
};

enum khprof_stock_source stock_best_source(struct cause *next)
{
	enum khprof_stock_source source = KHPROF_SOURCE_TRACEPOINTS;
	struct cause obstacle = { "" };

	task_events_close(task_events_open(NULL, getpid(), &source, &obstacle));
	source_describe_next(source, obstacle.text, next);
	return source;
}

struct stock *stock_start(struct khprof_observer *observer, pid_t command,
			  enum khprof_stock_source best)
{
	struct stock *stock = allocated(calloc(1, sizeof(*stock)));

	if (best != KHPROF_SOURCE_TRACEPOINTS)
		cause_set(&stock->obstacle, "--source ruled that out");
	stock->command = command;
	stock->events = task_events_open(observer, command, &best, &stock->obstacle);
	family_init(&stock->family, observer, best);
	accounts_init(&stock->accounts, &stock->family, &stock->moments);
	stock->moments.stride = 1;
	stock->looks = (struct looks){ &stock->family, &stock->moments };
	stock->start_ns = monotonic_ns();
	stock->next_look_ns = stock->start_ns + SHORTEST_PAUSE_NS;
	return stock;
}

void stock_free(struct stock *stock)
{
	if (!stock)
		return;
	task_events_close(stock->events);
	moments_free(&stock->moments, &stock->family);
	accounts_free(&stock->accounts);
	family_free(&stock->family);
	free(stock);
}

int stock_fd(const struct stock *stock)
{
	return stock->events ? task_events_fd(stock->events) : -1;
}

static void take_events(struct stock *stock, uint64_t until_ns)
{
	struct task_event event;

	task_events_refresh(stock->events);
	khprof_stage_log_drain(stock->family.log);
	while (task_events_next(stock->events, until_ns, &event))
		accounts_take(&stock->accounts, &event);
	accounts_settle(&stock->accounts, until_ns);
	khprof_stage_log_forget(stock->family.log, until_ns);
}

static void look(struct stock *stock)
{
	const uint64_t before_ns = khprof_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const uint64_t factor = stock->events ? PAUSE_FOR_COST :
						MIN(stock->looks.rounds + 1, PAUSE_FOR_COST);
	uint64_t pause_ns;

	if (stock->events)
		look_at_sleepers(&stock->looks);
	else
		look_at_family(&stock->looks);
	pause_ns = MIN((monotonic_ns() - stock->start_ns) / LOOKS_IN_AN_AGE, LONGEST_PAUSE_NS);
	pause_ns = MAX(pause_ns, SHORTEST_PAUSE_NS);
	pause_ns = MAX(pause_ns, factor * (khprof_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns));
	/* At random, so as not to keep step with a loop. */
	stock->next_look_ns = monotonic_ns() + (uint64_t)((0.5 + drand48()) * (double)pause_ns);
}

uint64_t stock_tend(struct stock *stock)
{
	struct khprof_observer *observer = stock->family.observer;

	if (!khprof_observer_start_ns(observer))
		return monotonic_ns() + SHORTEST_PAUSE_NS;
	if (stock->events)
		take_events(stock, khprof_observer_now_ns(observer) - SETTLING_NS);
	if (monotonic_ns() >= stock->next_look_ns)
		look(stock);
	return stock->events ? MIN(stock->next_look_ns, monotonic_ns() + LONGEST_PAUSE_NS) :
			       stock->next_look_ns;
}

void stock_stop(struct stock *stock)
{
	const uint64_t end_ns = khprof_observer_end_ns(stock->family.observer);

	if (stock->events) {
		take_events(stock, end_ns);
		accounts_end(&stock->accounts, end_ns);
	}
	stock->had_children = look_at_end(&stock->looks, stock->command, end_ns);
	family_end(&stock->family, end_ns);
}

static void drop_gap(struct khprof_snapshot *snapshot, const char *what)
{
	size_t kept = 0;

	for_each_row(gap, snapshot->gaps) {
		if (strcmp(gap->what, what) != 0)
			snapshot->gaps.row[kept++] = *gap;
	}
	snapshot->gaps.count = kept;
}

static void replace_gap(struct khprof_snapshot *snapshot, const char *what, const char *reason)
{
	drop_gap(snapshot, what);
	khprof_add_gap(snapshot, what, khprof_keep_text(snapshot, reason));
}

static void add_perf_gaps(const struct stock *stock, struct khprof_snapshot *snapshot)
{
	const bool has_wakers = stock->family.source == KHPROF_SOURCE_TRACEPOINTS;

	replace_gap(snapshot, "waits",
		    has_wakers ?
			    "without the module, blocked_ns is not divided into sleep and I/O, "
			    "only the waits that a look found have a call, and there are no "
			    "migrations or figures per CPU" :
			    "perf does not tell when or by whom a thread is woken, so blocked_ns "
			    "has the wait for a CPU that follows; only the waits that a look "
			    "found have a call, and there are no migrations or figures per CPU");
	replace_gap(snapshot, "stage-kernel",
		    has_wakers ? "I/O by stage, and all figures by job, need the module" :
				 "faults in kernel mode are unattributed; I/O by stage, and all "
				 "figures by job, need the module");
	replace_gap(snapshot, "task-rows",
		    "without the module, a thread's exit and a program that gains privilege are "
		    "unattributed, and only threads that are there at the end have their I/O");
	replace_gap(snapshot, "processes",
		    "without the module, only the command has an exit status, and a process has "
		    "its peak and its I/O only if it is the run's only one");
	if (stock->accounts.lost_ns)
		khprof_add_drop(snapshot, "lost-records",
				"perf's records were lost, so the time around them is in no thread "
				"and no stage; a higher limit on locked memory gives larger rings",
				task_events_lost(stock->events) ?: KHPROF_UNKNOWN);
}

static void add_gaps(const struct stock *stock, struct khprof_snapshot *snapshot)
{
	struct cause next;

	source_describe_next(stock->family.source, stock->obstacle.text, &next);
	replace_gap(snapshot, "source", next.text);
	drop_gap(snapshot, "unfinished-processes");
	if (stock->events) {
		add_perf_gaps(stock, snapshot);
		return;
	}
	replace_gap(
		snapshot, "waits",
		"procfs has no times asleep or waiting for I/O, no wakers and no figures per CPU");
	replace_gap(snapshot, "task-rows",
		    "with procfs alone, a thread that exits has its figures as last seen, and a "
		    "short one has no row");
	replace_gap(snapshot, "processes",
		    "with procfs alone, a process that exits has its figures as last seen, and a "
		    "short one has no row; the totals have all of their work");
}

void stock_fill(struct stock *stock, struct khprof_snapshot *snapshot)
{
	struct family *family = &stock->family;
	struct filling filling = { snapshot, family,
				   khprof_observer_end_ns(family->observer) -
					   snapshot->run.row->wall_ns };
	const struct member_thread *last = NULL;

	for_each_row(thread, family->exited_threads) {
		if ((*thread)->process == family->command)
			last = thread_that_ended(*thread);
	}
	snapshot->summary.row->source = family->source;
	tables_name_stages(&filling);
	if (stock->events)
		tables_add_accounts(&filling, &stock->accounts);
	tables_add_family(&filling, family->processes_begun == 1 && !stock->had_children);
	path_add_samples(&filling, &stock->moments, last);
	add_gaps(stock, snapshot);
	if (snapshot->out_of_memory)
		out_of_memory();
}

// SPDX-License-Identifier: MIT
/* Gathers a part's exact figures from the record's tables. */
#include <sys/param.h>

#include "findings/analysis.h"
#include "lib/snapshot/builder.h"

static bool is_one_of(const char *name, const char *const *names)
{
	return name && name_index(names, name) >= 0;
}

enum need need_of(enum khprof_cause cause, const char *object)
{
	static const char *const requests[] = { "listener", "server-loop", "signal", "terminal",
						"stopped",  "pause",	   NULL };

	if (same_name(object, "wake-up"))
		return NEED_WAKE_UP;
	switch (cause) {
	case KHPROF_CAUSE_CPU:
		return NEED_CPU;
	case KHPROF_CAUSE_RUNQUEUE:
	case KHPROF_CAUSE_THROTTLED:
		return NEED_FREE_CPU;
	case KHPROF_CAUSE_STORAGE:
		return NEED_STORAGE;
	case KHPROF_CAUSE_MEMORY:
		return NEED_MEMORY;
	case KHPROF_CAUSE_TASK:
		return NEED_PEER;
	case KHPROF_CAUSE_UNKNOWN:
		return same_name(object, "timer") ? NEED_TIMER : NEED_REQUEST;
	default:
		break;
	}
	if (is_one_of(object, requests))
		return NEED_REQUEST;
	if (cause == KHPROF_CAUSE_TIMER)
		return NEED_TIMER;
	return cause == KHPROF_CAUSE_NETWORK ? NEED_NETWORK : NEED_OUTSIDER;
}

double wait_time(const struct analysis *analysis, const struct khprof_wait_row *wait)
{
	return amount(analysis->for_jobs ? wait->job_wait_ns : wait->wait_ns);
}

static void lower_to(struct khprof_kernel *kernel, const struct khprof_kernel *limit)
{
	uint64_t *figures = (uint64_t *)kernel;

	for (size_t i = 0; i < KHPROF_KERNEL_WORDS; i++)
		figures[i] = MIN(figures[i], ((const uint64_t *)limit)[i]);
}

/*
 * No account is kept of one thread's time outside spans. It is at most that of all threads, and at
 * most the whole time of its program and of the threads of its name.
 */
static void narrow_to_threads(const struct record *record, struct part *part)
{
	struct khprof_kernel sum = { 0 };
	bool has_others = false;

	part->threads = 0;
	for_each_row(task, record->tasks) {
		if (!same_role(task->name, part->role)) {
			has_others = true;
			continue;
		}
		part->threads += fmax(amount(task->folded), 1);
		khprof_kernel_add(&sum, &task->kernel);
	}
	/* No task has a name that was left behind by an exec. */
	part->is_ceiling = has_others && (record->stages.count || part->threads < 1);
	if (part->threads > 0)
		lower_to(&part->kernel, &sum);
	for_each_row(program, record->programs) {
		if (!strcmp(program->name, part->program))
			lower_to(&part->kernel, &program->kernel);
	}
	part->self_ns = amount(kernel_time(&part->kernel));
}

static bool maps_memory(const char *call)
{
	static const char *const calls[] = { "mmap",	"munmap",   "mremap", "brk",
					     "madvise", "mprotect", NULL };

	return is_one_of(call, calls);
}

static void count_ticks(const struct record *record, struct part *part)
{
	const uint64_t faults = figure_add(part->kernel.minor_faults, part->kernel.major_faults);
	struct ticks *ticks = &part->ticks;
	bool has_calls = false;

	*ticks = (struct ticks){ 0 };
	for_each_row(row, record->cpu_ticks) {
		if (!is_of_part(part, row->stage, row->program, row->thread))
			continue;
		ticks->user += amount(row->user);
		*(maps_memory(row->call) ? &ticks->mapping : &ticks->calls) += amount(row->syscall);
		ticks->faults += amount(row->fault);
		ticks->reclaim += amount(row->reclaim);
		ticks->in_jobs += amount(row->in_jobs);
		has_calls |= known(row->in_jobs);
	}
	/* The way into and out of an interrupt looks like a fault too, but no fault takes a tick. */
	if (known(faults) && amount(faults) < ticks->faults) {
		ticks->stray = ticks->faults;
		ticks->faults = 0;
	}
	/* The first release's ticks name no calls. Beside many faults, they are likely to be maps. */
	if (!has_calls && ticks->faults > NOTABLE * all_ticks(part)) {
		ticks->mapping = ticks->calls;
		ticks->calls = 0;
	}
}

double all_ticks(const struct part *part)
{
	const struct ticks *ticks = &part->ticks;

	return ticks->user + ticks->calls + ticks->mapping + ticks->faults + ticks->reclaim +
	       ticks->stray;
}

void take_accounts(const struct analysis *analysis, struct part *part)
{
	const struct record *record = analysis->record;
	double *spent = part->spent_ns;

	part->has_accounts = true;
	if (analysis->estimate)
		part->kernel = part->name ? part->stage->kernel : record->outside;
	/* Where nothing is divided by stage, a thread's figures hold its spans too. */
	if (part->program && (!record->stages.count || known(record->outside.cpu_ns)))
		narrow_to_threads(record, part);
	count_ticks(record, part);
	memset(part->spent_ns, 0, sizeof(part->spent_ns));
	memset(part->sleeps, 0, sizeof(part->sleeps));
	for_each_row(wait, analysis->record->waits) {
		const enum need need = need_of(wait->waker, wait->object);

		if (!is_of_part(part, wait->stage, wait->program, wait->thread))
			continue;
		spent[need] += wait_time(analysis, wait);
		part->sleeps[need] += amount(analysis->for_jobs ? wait->job_count : wait->count);
	}
	if (analysis->estimate)
		estimate_accounts(analysis, part);
	spent[NEED_CPU] = amount(part->kernel.cpu_ns);
	spent[NEED_FREE_CPU] = amount(part->kernel.runqueue_ns);
}

const struct khprof_wait_row *longest_wait(const struct analysis *analysis, const struct part *part,
					   enum need need)
{
	const struct khprof_wait_row *longest = NULL;

	for_each_row(wait, analysis->record->waits) {
		if (need_of(wait->waker, wait->object) == need &&
		    is_of_part(part, wait->stage, wait->program, wait->thread) &&
		    wait_time(analysis, wait) > (longest ? wait_time(analysis, longest) : 0))
			longest = wait;
	}
	return longest;
}

const char *busiest_call(const struct analysis *analysis, const struct part *part)
{
	const struct khprof_tick_row *busiest = NULL;

	for_each_row(row, analysis->record->cpu_ticks) {
		if (row->call && is_of_part(part, row->stage, row->program, row->thread) &&
		    or_zero(row->syscall) > (busiest ? busiest->syscall : 0))
			busiest = row;
	}
	return busiest ? busiest->call : NULL;
}

/* A semaphore is found to be a lock only once it has been passed on, so all its waits count. */
double lock_waits(const struct analysis *analysis)
{
	double sum = 0;

	for_each_row(wait, analysis->record->waits) {
		if (wait->lock || same_name(wait->object, "semaphore"))
			sum += wait_time(analysis, wait);
	}
	return sum;
}

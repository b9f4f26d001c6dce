// SPDX-License-Identifier: MIT
/* Turns the time for which a part's needs held the run up into the stakes of kinds of bottleneck. */
#include "findings/analysis.h"

bool is_about(enum bottleneck kind, enum need need)
{
	static const unsigned int needs[BOTTLENECKS] = {
		[CPU_BOUND] = 1 << NEED_CPU,
		[SYSCALL_BOUND] = 1 << NEED_CPU,
		[FAULT_BOUND] = 1 << NEED_CPU,
		[CPU_STARVED] = 1 << NEED_FREE_CPU,
		[QUOTA_THROTTLED] = 1 << NEED_FREE_CPU | 1 << NEED_WAKE_UP,
		[STORAGE_BOUND] = 1 << NEED_STORAGE,
		[MEMORY_THROTTLED] = 1 << NEED_MEMORY | 1 << NEED_CPU,
		[NETWORK_BOUND] = 1 << NEED_NETWORK,
		[SLEEP_BOUND] = 1 << NEED_TIMER | 1 << NEED_OUTSIDER,
		[LOCK_BOUND] = (1 << NEED_REQUEST) - 1,
		[SERIAL_PHASE] = 1 << NEED_CPU,
		[IMBALANCE] = 1 << NEED_CPU,
		[WAKEUP_BOUND] = 1 << NEED_WAKE_UP,
		[IDLE] = 1 << NEED_REQUEST,
	};

	return needs[kind] >> need & 1;
}

/* All of a part's CPU time goes to its main use. Split four ways, it might not be notable at all. */
static enum bottleneck use_of_cpu(const struct part *part)
{
	const struct ticks *ticks = &part->ticks;
	const double paging = ticks->faults + ticks->mapping;

	if (all_ticks(part) < FEWEST_TICKS ||
	    ticks->user >= fmax(fmax(paging, ticks->calls), ticks->reclaim))
		return CPU_BOUND;
	if (ticks->reclaim > fmax(paging, ticks->calls))
		return MEMORY_THROTTLED;
	return paging > ticks->calls ? FAULT_BOUND : SYSCALL_BOUND;
}

/*
 * A task that a quota holds back looks like one that waits for a CPU, except that the CPU may be
 * idle. Other things do that too, so the cgroup must have a quota.
 */
static bool quota_binds(const struct analysis *analysis)
{
	const struct record *record = analysis->record;
	double queued = 0, beside_idle_cpu = 0;

	for_each_row(moment, analysis->moments) {
		const struct khprof_sample_row *sample = moment->sample;

		if (sample->cause == KHPROF_CAUSE_THROTTLED)
			beside_idle_cpu += moment->weight_ns;
		else if (sample->cause == KHPROF_CAUSE_RUNQUEUE && moment->need == NEED_FREE_CPU)
			queued += moment->weight_ns;
	}
	if (reading(record, "throttled_ns") > 0)
		return reading(record, "throttled_ns") > (queued + beside_idle_cpu) / 2;
	return beside_idle_cpu > queued && reading(record, "cpu_quota_milli") > 0;
}

/* Whether @call waited for storage in the part, or is a write that a sync then waited for. */
static bool leads_to_storage(const struct analysis *analysis, const struct part *part,
			     const char *call)
{
	for_each_row(wait, analysis->record->waits) {
		if (wait->waker != KHPROF_CAUSE_STORAGE ||
		    !is_of_part(part, wait->stage, wait->program, wait->thread))
			continue;
		/* Only the module's ticks name their calls. */
		if (analysis->estimate || same_name(call, wait->call) ||
		    (call && wait->call && strstr(call, "write") && strstr(wait->call, "sync")))
			return true;
	}
	return false;
}

/*
 * Whether most of the part's time in the kernel went on issuing the I/O that it waited for. One
 * finding then speaks for both, unless that would put a lesser part first.
 */
static bool cpu_serves_storage(const struct analysis *analysis, const struct part *part)
{
	const double storage = part->held_ns[NEED_STORAGE];
	double ticks = 0;

	if (storage <= fmax(NOTABLE * analysis->goal_ns, UNCACHED_FROM * part->held_ns[NEED_CPU]))
		return false;
	for_each_row(other, analysis->parts) {
		if (other != part && other->path_ns > storage &&
		    other->path_ns < part->held_ns[NEED_CPU])
			return false;
	}
	for_each_row(row, analysis->record->cpu_ticks) {
		if (is_of_part(part, row->stage, row->program, row->thread) &&
		    leads_to_storage(analysis, part, row->call))
			ticks += amount(row->syscall) + amount(row->fault);
	}
	return ticks > (all_ticks(part) - part->ticks.user) / 2;
}

/* Where a program has spans, what lies outside them mixes its start, its end and odd jobs. */
static bool is_phase(const struct analysis *analysis, const struct part *part)
{
	return part->name || !analysis->record->stages.count;
}

static void move_stake(struct verdict *verdict, enum bottleneck from, enum bottleneck to,
		       double share)
{
	verdict->stake_ns[to] += verdict->stake_ns[from] * share;
	verdict->stake_ns[from] *= 1 - share;
}

/*
 * The wall time for which the part kept others waiting for a lock. The path shows that only where it
 * came through the wait. It need not have, if the part's threads take turns among themselves.
 */
static double time_under_lock(const struct analysis *analysis, const struct part *part)
{
	double beside_waiters = 0, own_waits = 0;

	for_each_row(moment, analysis->moments) {
		/* Where more threads work than wait, the path's need not be the one with the lock. */
		if (moment->part == part && !moment->lock &&
		    amount(moment->sample->lock_waiting) >=
			    fmax(amount(moment->sample->running), 1))
			beside_waiters += moment->weight_ns;
	}
	for_each_row(wait, analysis->record->waits) {
		if (wait->lock && is_of_part(part, wait->stage, wait->program, wait->thread))
			own_waits += amount(wait->wait_ns);
	}
	if (!analysis->moments.count)
		return part->path_ns * ratio(own_waits, part->self_ns);
	return part->locked_ns + fmin(beside_waiters, own_waits);
}

/* Returns whether the lock is the part's main trouble. */
static bool judge_lock(const struct analysis *analysis, const struct part *part,
		       struct verdict *verdict)
{
	double own = 0, share;

	for (enum bottleneck kind = 0; kind < IDLE; kind++)
		own += verdict->stake_ns[kind];
	/* In jobs it is the time of the waiters that counts, and not of the holder. */
	if (analysis->for_jobs) {
		verdict->stake_ns[LOCK_BOUND] = part->locked_ns;
		return true;
	}
	share = ratio(time_under_lock(analysis, part), part->path_ns);
	share = fmin(share >= LOCKED_FROM && is_phase(analysis, part) ? 1 : share,
		     ratio(lock_waits(analysis), own));
	for (enum bottleneck kind = 0; kind < IDLE; kind++) {
		if (kind != LOCK_BOUND)
			move_stake(verdict, kind, LOCK_BOUND, share);
	}
	return share >= LOCKED_FROM;
}

/* The wall time for which the path was on a CPU in @part, with so many threads at work there. */
static double time_with_peers(const struct analysis *analysis, const struct part *part,
			      double least, double most)
{
	double sum = 0;

	for_each_row(moment, analysis->moments) {
		if (moment->part == part && moment->need == NEED_CPU && moment->peers >= least &&
		    moment->peers <= most)
			sum += moment->weight_ns;
	}
	return sum;
}

static bool is_lopsided(const struct part *part)
{
	const double busiest = amount(part->stage->busiest_thread_ns);
	const double total = amount(part->stage->total_ns);

	return part->threads >= 2 && busiest > total / 2 &&
	       busiest * part->threads >= LOPSIDED_FROM * total;
}

/*
 * Whether a stage's threads have unequal work: in all, from span to span, or before a barrier inside
 * the stage. Otherwise one that works alone does so only while the others are busy elsewhere.
 */
static bool is_uneven(const struct part *part)
{
	const struct khprof_spread *spans = &part->stage->duration_ns;

	return !part->name || is_lopsided(part) || amount(spans->max) > 2 * amount(spans->p50) ||
	       part->spent_ns[NEED_PEER] > part->spent_ns[NEED_CPU] / 2;
}

/* How many threads the part can keep at work: as many as it did for a notable share of the run. */
static double width_of(const struct analysis *analysis, const struct part *part)
{
	double width = 1;

	while (width < fmin(part->threads, UINT8_MAX) &&
	       time_with_peers(analysis, part, width + 1, INFINITY) > NOTABLE * analysis->wall_ns)
		width++;
	/* The others may have had too little to do for that. */
	return is_lopsided(part) ? fmax(width, 2) : width;
}

static const struct part *find_parallel_phase(const struct analysis *analysis,
					      const struct part *serial)
{
	const struct part *found = NULL;
	double longest = NOTABLE * analysis->wall_ns;

	for_each_row(part, analysis->parts) {
		if (part == serial || part->path_ns <= longest || !is_phase(analysis, part))
			continue;
		if (time_with_peers(analysis, part, 2, INFINITY) > longest) {
			longest = time_with_peers(analysis, part, 2, INFINITY);
			found = part;
		}
	}
	return found;
}

/* The share of the part's time on a CPU in which no other thread was on one. */
static double share_alone(const struct analysis *analysis, const struct part *part)
{
	double alone = 0;

	for_each_row(moment, analysis->moments) {
		if (moment->part == part && moment->need == NEED_CPU &&
		    amount(moment->sample->running) <= 1)
			alone += moment->weight_ns;
	}
	return ratio(alone, time_with_peers(analysis, part, 0, INFINITY));
}

static void judge_sharing(const struct analysis *analysis, const struct part *part,
			  enum bottleneck use, struct verdict *verdict)
{
	verdict->width = width_of(analysis, part);
	if (verdict->width >= 2) {
		/* Threads that hand work to and fro overlap in the kernel, without sharing any. */
		if (is_uneven(part) && (use == CPU_BOUND || is_lopsided(part)))
			move_stake(verdict, use, IMBALANCE,
				   ratio(time_with_peers(analysis, part, 0, verdict->width / 2),
					 time_with_peers(analysis, part, 0, INFINITY)));
	} else if (use == CPU_BOUND && share_alone(analysis, part) > 0.5) {
		verdict->parallel = find_parallel_phase(analysis, part);
		move_stake(verdict, use, SERIAL_PHASE, verdict->parallel ? 1 : 0);
	}
}

struct verdict judge(const struct analysis *analysis, const struct part *part)
{
	const enum bottleneck use = use_of_cpu(part);
	const double *held = part->held_ns;
	struct verdict verdict = { {
		[CPU_STARVED] = held[NEED_FREE_CPU],
		[STORAGE_BOUND] = held[NEED_STORAGE],
		[MEMORY_THROTTLED] = held[NEED_MEMORY],
		[NETWORK_BOUND] = held[NEED_NETWORK],
		[SLEEP_BOUND] = fmin(held[NEED_TIMER] + held[NEED_OUTSIDER],
				     amount(part->kernel.sleep_ns)),
		[WAKEUP_BOUND] = held[NEED_WAKE_UP],
		[IDLE] = held[NEED_REQUEST],
	} };

	verdict.cpu_serves_storage = use != CPU_BOUND && cpu_serves_storage(analysis, part);
	if (!verdict.cpu_serves_storage)
		verdict.stake_ns[use] += held[NEED_CPU] * (1 - taken_share(analysis->record));
	if (quota_binds(analysis)) {
		verdict.stake_ns[QUOTA_THROTTLED] = fmin(held[NEED_FREE_CPU] + held[NEED_WAKE_UP],
							 part->spent_ns[NEED_FREE_CPU]);
		verdict.stake_ns[CPU_STARVED] = verdict.stake_ns[WAKEUP_BOUND] = 0;
	}
	if (!judge_lock(analysis, part, &verdict) && use != MEMORY_THROTTLED &&
	    is_phase(analysis, part))
		judge_sharing(analysis, part, use, &verdict);
	/* A lock's stake is summed from several tables, which an overwritten region sets at odds. */
	if (known(kernel_time(&part->kernel)))
		verdict.stake_ns[LOCK_BOUND] = fmin(verdict.stake_ns[LOCK_BOUND],
						    amount(kernel_time(&part->kernel)));
	return verdict;
}

// SPDX-License-Identifier: MIT
/* Finds bottlenecks in how threads share the work: locks, serial phases and imbalance. */
#include "findings/analysis.h"

/* If a lock accounts for this share of a stage's time on the path, it is charged with all of it. */
#define LOCKED_FROM 0.35
/* Threads are taking turns if their summed time is at most this multiple of the wall time. */
#define ONE_AT_A_TIME 1.15
/* Work is unevenly shared if the busiest thread has this multiple of the mean time. */
#define LOPSIDED_FROM 1.3
/* A stage can be imbalanced only if it keeps at most this share of its threads at work. */
#define UNDERUSED 0.75
/* Thresholds for the share of a stage's time on the path in which most threads are idle. */
#define MOSTLY 0.6
#define OFTEN 0.3
/* A thread with this share of a stage's work counts as doing all of it. */
#define NEARLY_ALONE 0.8

static double threads_of(const struct part *part)
{
	return amount(part->stage->thread_count);
}

/* The share of the part's time on the path in which at most @most tasks worked in any stage. */
static double share_with_few(const struct analysis *analysis, const struct part *part, double most)
{
	double few = 0;

	for_each_row(moment, analysis->moments) {
		if (moment->part == part && amount(moment->sample->busiest_tasks) <= most)
			few += moment->weight_ns;
	}
	return ratio(few, part->path_ns);
}

/*
 * The largest share of a stage's CPU time that one task can have had. 0 if the stage mostly sleeps.
 */
static double largest_share(const struct analysis *analysis, const struct part *part)
{
	const double cpu = part->spent_ns[KHPROF_CAUSE_CPU];
	double most = 0;

	for_each_row(task, analysis->record->tasks)
		most = fmax(most, fmin(amount(task->kernel.cpu_ns), amount(task->busy_ns)));
	return cpu > own_time(part) / 2 ? most / cpu : 0;
}

static bool is_lopsided(const struct analysis *analysis, const struct part *part)
{
	/* Where threads wait for each other inside the stage, all spend equally long in it. */
	if (part->peer_wait_ns > part->self_ns / 5)
		return largest_share(analysis, part) * threads_of(part) >= LOPSIDED_FROM;
	return amount(part->stage->busiest_thread_ns) * threads_of(part) >=
	       LOPSIDED_FROM * amount(part->stage->total_ns);
}

static bool has_uneven_spans(const struct part *part)
{
	const struct khprof_spread *spans = &part->stage->duration_ns;

	return amount(spans->p95) > 2.5 * amount(spans->p50);
}

/* Whether the run waits for several threads at once in @phase, at times when @serial is idle. */
static bool is_parallel_phase(const struct analysis *analysis, const struct part *phase,
			      const struct part *serial)
{
	const double both = fmax(window_end(analysis, phase), window_end(analysis, serial)) -
			    fmin(window_start(analysis, phase), window_start(analysis, serial));
	const double least = (phase->name ? NOTABLE / 2 : 2 * NOTABLE) * analysis->wall_ns;
	double parallel = 0;

	if (phase->name && (threads_of(phase) < 2 || phase == serial))
		return false;
	/*
	 * If @phase is much longer than the time that @serial leaves free, the two overlap, as a
	 * pipeline's workers and its reader do.
	 */
	if (phase->name && serial->name &&
	    amount(phase->stage->busiest_thread_ns) > 1.5 * (both - own_time(serial)))
		return false;
	for_each_row(moment, analysis->moments) {
		const struct khprof_sample_row *sample = moment->sample;

		if (moment->part == phase && is_work(moment->cause) &&
		    (phase->name ?
			     active_tasks(moment) >= 2 :
			     amount(sample->running) >= 2 && amount(sample->busiest_tasks) >= 2))
			parallel += moment->weight_ns;
	}
	return parallel >= least &&
	       phase->spent_ns[KHPROF_CAUSE_CPU] >= (phase->name ? 1 : 2) * parallel / 2;
}

static bool has_workers_in_spans(const struct analysis *analysis)
{
	for_each_row(part, analysis->parts) {
		if (threads_of(part) >= 2 &&
		    part->spent_ns[KHPROF_CAUSE_CPU] > NOTABLE * analysis->wall_ns)
			return true;
	}
	return false;
}

static const struct part *find_parallel_phase(const struct analysis *analysis,
					      const struct part *serial)
{
	const struct part *found = NULL;

	for_each_row(phase, analysis->parts) {
		/* Starting and ending threads is no phase of a run whose workers have spans. */
		if (!phase->name && (phase->path_ns < 3 * NOTABLE * analysis->wall_ns ||
				     has_workers_in_spans(analysis)))
			continue;
		if (phase->path_ns > (found ? found->path_ns : 0) &&
		    is_parallel_phase(analysis, phase, serial))
			found = phase;
	}
	return found;
}

/* Whether several threads use the stage, one after the other and with little pause. */
static bool takes_turns(const struct analysis *analysis, const struct part *part)
{
	const double held = own_time(part) - part->spent_ns[KHPROF_CAUSE_RUNQUEUE];

	return threads_of(part) >= 2 && held <= ONE_AT_A_TIME * window(analysis, part) &&
	       held >= own_time(part) * 2 / 3 && own_time(part) >= window(analysis, part) / 2;
}

/*
 * Detects semaphores, read-write locks and home-made locks, whose waits the module does not mark.
 */
static bool has_unmarked_lock(const struct analysis *analysis, const struct part *part)
{
	double waits = 0;

	if (!takes_turns(analysis, part))
		return false;
	/* At a barrier, threads seem to take turns only if one of them does nearly all the work. */
	if (part->peer_wait_ns >= LOCKED_FROM * part->self_ns)
		return largest_share(analysis, part) < NEARLY_ALONE;

	/*
	 * The lock may also be taken before the span begins, so the waits can be in any part. The
	 * first thread's own wait proves nothing, so they must well exceed the stage's time.
	 */
	for_each_row(other, analysis->parts)
		waits += other->spent_ns[KHPROF_CAUSE_TASK];
	return waits >= 1.5 * own_time(part) && part->path_ns >= window(analysis, part) / 2 &&
	       !is_lopsided(analysis, part) && !has_uneven_spans(part) &&
	       !find_parallel_phase(analysis, part);
}

/* The marked waits for a lock that is, as far as can be told, held in the part. */
static double lock_waits_for(const struct analysis *analysis, const struct part *part)
{
	double waits = fmax(part->lock_wait_ns, part->lock_release_ns), anywhere = 0;

	for_each_row(other, analysis->parts)
		anywhere += other->lock_wait_ns;
	if (waits < part->path_ns / 4 && takes_turns(analysis, part))
		return anywhere;
	return waits;
}

/* The share of the part's time on the path in which a lock kept threads from working. */
static double locked_share(const struct analysis *analysis, const struct part *part,
			   double waits_ns)
{
	double through = 0, beside = 0;

	if (!analysis->moments.count)
		return ratio(part->lock_wait_ns, part->self_ns);
	for_each_row(moment, analysis->moments) {
		const struct khprof_sample_row *sample = moment->sample;
		const double working = amount(sample->running) + amount(sample->io_waiting);

		if (moment->part != part)
			continue;
		if (sample->lock && moment->cause == sample->cause)
			through += moment->weight_ns;
		else if (amount(sample->lock_waiting) >= fmax(working - 1, 1))
			beside += moment->weight_ns;
	}
	/* An unfair lock lets the path's thread keep it, so that only the others wait. */
	if (waits_ns < own_time(part) / 4)
		beside = 0;
	return ratio(through + fmin(beside, waits_ns), part->path_ns);
}

static bool judge_lock(const struct analysis *analysis, const struct part *part,
		       struct verdict *verdict)
{
	double share;

	verdict->lock_wait_ns = lock_waits_for(analysis, part);
	share = locked_share(analysis, part, verdict->lock_wait_ns);
	if ((share >= LOCKED_FROM && is_uniform(analysis, part)) ||
	    has_unmarked_lock(analysis, part)) {
		absorb(verdict, LOCK_BOUND, CPU_BOUND, SLEEP_BOUND);
		return true;
	}
	for (enum bottleneck kind = CPU_BOUND; kind <= SLEEP_BOUND; kind++) {
		verdict->stake_ns[LOCK_BOUND] += share * verdict->stake_ns[kind];
		verdict->stake_ns[kind] *= 1 - share;
	}
	return false;
}

/* The most tasks seen at work in the part at once. */
static double peak_tasks(const struct analysis *analysis, const struct part *part)
{
	double peak = 0;

	for_each_row(moment, analysis->moments) {
		if (part_named(analysis, moment->sample->busiest_stage) == part)
			peak = fmax(peak, amount(moment->sample->busiest_tasks));
	}
	return peak;
}

static bool is_imbalanced(const struct analysis *analysis, const struct part *part)
{
	const bool lopsided = is_lopsided(analysis, part);
	const double longest = fmin(amount(part->stage->busiest_thread_ns), own_time(part));
	double width, alone;
	bool underused;

	/* Workers that a slower stage feeds are idle for want of work, not of a fair share. */
	if (threads_of(part) < 2 || part->path_ns < 0.75 * longest)
		return false;
	width = fmax(peak_tasks(analysis, part), lopsided ? 2 : 0);
	alone = share_with_few(analysis, part, width / 2);
	underused = own_time(part) <= UNDERUSED * width * part->path_ns;
	if (lopsided && threads_of(part) < 2 * width)
		return alone >= OFTEN || underused;
	/* Otherwise the stage is imbalanced if a different thread is the slow one in each round. */
	return width >= 2 && alone >= (MOSTLY + OFTEN) / 2 && underused &&
	       (lopsided || has_uneven_spans(part) ||
		part->peer_wait_ns >= LOCKED_FROM * part->self_ns);
}

static double first_threads_cpu(const struct record *record)
{
	double sum = 0;

	for_each_row(task, record->tasks)
		sum += task->tid == task->pid && !task->folded ? amount(task->kernel.cpu_ns) : 0;
	return sum;
}

static bool is_serial(const struct analysis *analysis, const struct part *part,
		      struct verdict *verdict)
{
	/* A stage with one thread is serial even if one other task is active beside it. */
	const double most = threads_of(part) == 1 ? 2 : 1;

	if (threads_of(part) >= 2 && peak_tasks(analysis, part) > 1)
		return false;
	/*
	 * Outside any span there is no count of threads, so require that first threads did the
	 * work.
	 */
	if (!part->name && first_threads_cpu(analysis->record) < part->path_ns * MOSTLY)
		return false;
	verdict->alone = share_with_few(analysis, part, most);
	verdict->parallel = find_parallel_phase(analysis, part);
	return verdict->parallel && verdict->alone >= MOSTLY;
}

void judge_structure(const struct analysis *analysis, const struct part *part,
		     struct verdict *verdict)
{
	if (judge_lock(analysis, part, verdict) || !analysis->moments.count)
		return;
	if (is_serial(analysis, part, verdict))
		absorb(verdict, SERIAL_PHASE, CPU_BOUND, CPU_BOUND);
	else if (is_imbalanced(analysis, part))
		absorb(verdict, IMBALANCE, CPU_BOUND, FAULT_BOUND);
}

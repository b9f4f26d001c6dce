// SPDX-License-Identifier: MIT
#include "compare/wording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/change.h"
#include "compare/machine.h"

#define MAX_COUNTS_NAMED 3
#define MINOR_SHARE 0.2
/* Less than this difference in the stolen share of CPU time is not worth a note. */
#define NOTABLE_STOLEN_SHARE 0.01

/* What a difference that does not block the comparison may have done to it. */
static const struct {
	const char *const *keys;
	const char *text;
} cautions[] = {
	{ (const char *const[]){ "mode", NULL },
	  "The mode differs. Recording costs differ with it, and what only the module measures is left out." },
	{ (const char *const[]){ "source", NULL },
	  "The source of the kernel figures differs. Recording costs differ with it, and what only one side measures is left out." },
	{ (const char *const[]){ "detail", NULL },
	  "The detail level differs. Level io makes each system call dearer, and only it has I/O by stage." },
	{ (const char *const[]){ "profiler", "timeline", NULL },
	  "The runs were not recorded in the same way, so a span's own cost differs." },
	{ (const char *const[]){ "profiler", NULL },
	  "Some records are keyhog-profile's. What only one side says of its workload or exit code was not checked." },
	{ (const char *const[]){ "identity.kernel", "identity.architecture",
				 "identity.logical_cpus", "identity.host.cpu_model",
				 "identity.host.physical_cores", NULL },
	  "The machine differs, so a change may not be the program's doing." },
};

/* Room for the cautions, and for the other notes that add_notes() can add. */
#define MAX_NOTES (ARRAY_SIZE(cautions) + 8)

const char *change_in_words(struct record *memory, const struct change *change)
{
	if (isinf(change->percent.value))
		return "up from 0";
	if (!isfinite(change->percent.high))
		return record_printf(memory, "%s", as_change(change->percent.value).text);
	return record_printf(memory, "%s (%s)", as_change(change->percent.value).text,
			     as_interval(change).text);
}

/* Of the four times, the one that makes up most of @delta. NULL if an unmeasured one might. */
static const struct measure_info *main_resource(const struct part *part, double delta)
{
	const struct measure_info *best = NULL;
	double best_share = 0, rest = 1;

	for (int measure = MEASURE_CPU_NS; measure <= MEASURE_IO_WAIT_NS; measure++) {
		const double share = part->changes[measure].delta.value / delta;

		if (isnan(share))
			continue;
		rest -= share;
		if (share > best_share) {
			best_share = share;
			best = &measures[measure];
		}
	}
	return best_share > rest ? best : NULL;
}

/* On a crowded machine more work also means more waiting for a CPU, which goes unmeasured. */
static const char *guess_from_cpu(const struct comparison *comparison, struct mover *mover,
				  const struct change *cpu, double delta)
{
	const double share = cpu->delta.value / delta;
	const bool crowded = comparison->sides[delta > 0 ? SIDE_B : SIDE_A].crowded;

	if (share < MINOR_SHARE && !(crowded && share > 0 && has_moved(cpu)))
		return "probably off the CPU";
	if (cpu->least_percent <= 0 && cpu->most_percent >= 0)
		return NULL;
	mover->resource = &measures[MEASURE_CPU_NS];
	return share > 0.5 ? "probably running" : "partly running";
}

/* A resource that moved by more than the whole is named with the one that went the other way. */
static const char *main_resource_in_words(struct record *memory, const struct mover *mover)
{
	const struct change *changes = mover->part->changes;
	const double delta = changes[mover->resource - measures].delta.value;
	const struct measure_info *against = NULL;
	double most = 0;

	for (int measure = MEASURE_CPU_NS; measure <= MEASURE_IO_WAIT_NS; measure++) {
		if (-changes[measure].delta.value / delta > most) {
			most = -changes[measure].delta.value / delta;
			against = &measures[measure];
		}
	}
	if (delta / mover->delta_ns <= 1)
		return record_printf(memory, ", mostly %s (%s)", mover->resource->label,
				     as_delta(delta, MEASURE_CPU_NS).text);
	if (most < MINOR_SHARE)
		return record_printf(memory, ", mostly %s", mover->resource->label);
	return record_printf(memory, ", mostly %s (%s, while %s went by %s)",
			     mover->resource->label, as_delta(delta, MEASURE_CPU_NS).text,
			     against->label, as_delta(-most * delta, MEASURE_CPU_NS).text);
}

static const char *resource_in_words(struct comparison *comparison, struct mover *mover)
{
	const struct part *part = mover->part;
	const double delta = part->changes[part->time].delta.value;
	const struct change *cpu = &part->changes[MEASURE_CPU_NS];
	const char *whose = "its", *guess;

	mover->resource = main_resource(part, delta);
	if (mover->resource)
		return main_resource_in_words(comparison->memory, mover);
	/* Without figures by stage, those of the run can speak only for the foremost part. */
	if (cpu->direction == DIRECTION_UNMEASURED) {
		cpu = &comparison->totals.changes[MEASURE_CPU_NS];
		whose = "the whole run's";
		if (mover != comparison->movers.row || cpu->direction == DIRECTION_UNMEASURED)
			return "";
	}
	guess = guess_from_cpu(comparison, mover, cpu, delta);
	if (!guess)
		return "";
	/* Beside the part's own change, a larger one of the whole run would seem to contradict it. */
	if (cpu->delta.value / delta > 1 + MINOR_SHARE)
		return record_printf(comparison->memory, ", %s", guess);
	return record_printf(comparison->memory, ", %s (%s CPU time: %s)", guess, whose,
			     as_delta(cpu->delta.value, MEASURE_CPU_NS).text);
}

/* The counts that went the way of the time, those that moved furthest first. */
static const char *counts_in_words(struct record *memory, const struct part *part,
				   enum direction direction, const char *lead)
{
	bool named[MEASURES] = { false };
	const char *text = "";

	for (int count = 0; count < MAX_COUNTS_NAMED; count++) {
		int best = -1;

		for (int measure = 0; measure < MEASURES; measure++) {
			const struct change *change = &part->changes[measure];

			if (!named[measure] && change->direction == direction &&
			    measures[measure].unit != KHPROF_UNIT_NANOSECONDS &&
			    (best < 0 ||
			     fabs(change->percent.value) > fabs(part->changes[best].percent.value)))
				best = measure;
		}
		if (best < 0)
			break;
		named[best] = true;
		text = record_printf(memory, "%s%s%s %s", text, count ? ", " : lead,
				     measures[best].label,
				     as_delta(part->changes[best].delta.value, best).text);
	}
	return text;
}

/* Such as "parse: self time +1.20 s", or for a program or thread "gzip ran 1.20 s longer". */
static const char *headline(const struct comparison *comparison, const struct part *part,
			    enum measure measure, double delta, bool running)
{
	if (comparison->kind == PART_STAGE || !part->name)
		return record_printf(comparison->memory, "%s: %s %s", part_label(comparison, part),
				     measures[measure].label, as_delta(delta, measure).text);
	return record_printf(comparison->memory, "%s %s %s %s", part->name,
			     running ? "ran" : "took", as_median(fabs(delta), measure).text,
			     delta > 0 ? "longer" : "less");
}

/* A sentence on the path that has most of the stage's change, or an empty text. */
static const char *path_in_words(const struct comparison *comparison, const struct part *stage)
{
	for_each_row(path, comparison->paths) {
		const struct change *time = &path->changes[stage->time];

		if (stage->name && !strcmp(path->stage, stage->name) && has_moved(time) &&
		    time->delta.value / stage->changes[stage->time].delta.value > 0.5)
			return record_printf(comparison->memory, " Of its paths, %s changed by %s.",
					     path->name,
					     as_delta(time->delta.value, stage->time).text);
	}
	return "";
}

void add_mover(struct comparison *comparison, const struct part *part, bool follows)
{
	struct mover *mover = &comparison->movers.row[comparison->movers.count++];
	const struct change *time = &part->changes[part->time];
	struct record *memory = comparison->memory;
	const char *how = change_in_words(memory, time), *resource, *counts;

	mover->part = part;
	mover->delta_ns = time->delta.value;
	mover->percent = time->percent.value;
	resource = resource_in_words(comparison, mover);
	if (follows)
		resource = ", mostly waiting for other tasks";
	if (!part->records[SIDE_A] || !part->records[SIDE_B])
		how = part->records[SIDE_A] ? "only in A" : "only in B";
	counts = counts_in_words(memory, part, time->direction, "; ");
	if (mover == comparison->movers.row &&
	    part->changes[MEASURE_SLEEPS].direction == DIRECTION_UNMEASURED)
		counts = record_printf(memory, "%s%s", counts,
				       counts_in_words(memory, &comparison->totals, time->direction,
						       "; in the whole run, "));
	mover->text =
		record_printf(memory, "%s, %s%s%s.%s",
			      headline(comparison, part, part->time, time->delta.value,
				       !follows && mover->resource == &measures[MEASURE_CPU_NS]),
			      how, resource, counts, path_in_words(comparison, part));
}

void add_busier_mover(struct comparison *comparison, const struct part *part,
		      const struct change *running)
{
	const bool measured = part->changes[MEASURE_CPU_NS].direction != DIRECTION_UNMEASURED;

	comparison->movers.row[comparison->movers.count++] = (struct mover){
		part,
		&measures[MEASURE_CPU_NS],
		running->delta.value,
		running->percent.value,
		record_printf(comparison->memory, "%s, %s%s.",
			      headline(comparison, part, MEASURE_CPU_NS, running->delta.value,
				       true),
			      change_in_words(comparison->memory, running),
			      measured ? "" : ", judged by its median span"),
	};
}

/* The clearest sign that the machine was not the same for both sides. */
static const char *why_doubted(const struct comparison *comparison, const struct samples *samples)
{
	const struct change *changes = comparison->totals.changes;
	const int slower = changes[MEASURE_WALL_NS].delta.value > 0 ? SIDE_B : SIDE_A;
	const double *preemptions = changes[MEASURE_PREEMPTIONS].median;

	if (samples->sides[SIDE_A].suspended || samples->sides[SIDE_B].suspended)
		return "The machine was suspended";
	if (samples->sides[slower].stolen_share >
	    samples->sides[!slower].stolen_share + NOTABLE_STOLEN_SHARE)
		return "The slower side lost more time to the hypervisor and to interrupts";
	if (samples->sides[slower].crowded)
		return preemptions[slower] > preemptions[!slower] ?
			       "The slower side was preempted more" :
			       "The slower side waited for a CPU";
	return samples->design.interleaved ? "The machine took some of the CPU time" :
					     "The sides did not take turns";
}

/* Such as "from 94.7 ms to 111 ms, +17.2% (+2.9% to +30.2%)". */
static const char *course_of(const struct comparison *comparison, enum measure measure)
{
	const struct change *change = &comparison->totals.changes[measure];

	return record_printf(comparison->memory, "from %s to %s, %s",
			     as_median(change->median[SIDE_A], measure).text,
			     as_median(change->median[SIDE_B], measure).text,
			     change_in_words(comparison->memory, change));
}

static const char *grounds(const struct comparison *comparison, const struct samples *samples)
{
	const struct change *wall = &comparison->totals.changes[MEASURE_WALL_NS];
	const char *course = course_of(comparison, MEASURE_WALL_NS);

	if (verdict_sign(comparison->verdict) && !has_moved(wall))
		return record_printf(
			comparison->memory,
			"CPU time went %s. The verdict rests on CPU time, since the CPUs were crowded. Wall time is too noisy to tell: it went %s.",
			course_of(comparison, MEASURE_CPU_NS), course);
	if (wall->doubted)
		return record_printf(
			comparison->memory,
			"wall time went %s. %s, so the difference may not be the program's.",
			course, why_doubted(comparison, samples));
	return record_printf(comparison->memory, "wall time went %s.", course);
}

static const char *why_not_comparable(const struct comparison *comparison)
{
	const struct difference *first = comparison->differences.row;

	return record_printf(comparison->memory,
			     "A and B are not comparable: %s is %s in A, but %s in B.", first->what,
			     first->value[SIDE_A] ?: "not set", first->value[SIDE_B] ?: "not set");
}

static const char *summarize(const struct comparison *comparison, const struct samples *samples)
{
	static const char *const openings[] = {
		[VERDICT_SAME] = "B takes the same time as A",
		[VERDICT_FASTER] = "B is faster than A",
		[VERDICT_SLOWER] = "B is slower than A",
		[VERDICT_INCONCLUSIVE] =
			"B is neither clearly different from A nor clearly the same",
	};
	const struct change *wall = &comparison->totals.changes[MEASURE_WALL_NS];
	const char *opening = openings[comparison->verdict];
	struct record *memory = comparison->memory;

	if (wall->direction == DIRECTION_UNMEASURED)
		return "A record has no wall time, so there is no verdict.";
	if (comparison->verdict == VERDICT_SAME)
		opening = record_printf(memory, "%s, within %g%%", opening,
					comparison->margin_percent);
	if (comparison->verdict == VERDICT_INCONCLUSIVE && isnan(wall->percent.low))
		opening = "One run of each cannot tell this change from noise";
	return record_printf(memory, "%s: %s%s", opening, grounds(comparison, samples),
			     verdict_sign(comparison->verdict) && !comparison->movers.count ?
				     record_printf(memory, " No %s clearly accounts for it.",
						   part_kind_names[comparison->kind]) :
				     "");
}

static void note(struct comparison *comparison, const char *text)
{
	comparison->notes.row[comparison->notes.count++] = text;
}

static bool differs_in(const struct comparison *comparison, const char *const *keys)
{
	for_each_row(difference, comparison->differences) {
		if (name_index(keys, difference->what) >= 0 && difference->value[SIDE_A] &&
		    difference->value[SIDE_B])
			return true;
	}
	return false;
}

static void note_records(struct comparison *comparison, const struct samples *samples)
{
	struct record *memory = comparison->memory;

	if (samples->copies)
		note(comparison,
		     record_printf(memory,
				   "Copies of another record of the same side (%zu) are left out.",
				   samples->copies));
	if (samples->shared)
		note(comparison,
		     record_printf(memory,
				   "Copies of a run that the other side has (%zu) are left out.",
				   samples->shared));
	if (samples->experiments)
		note(comparison,
		     record_printf(memory,
				   "Runs that experiments of predict paused (%zu) are left out.",
				   samples->experiments));
	if (samples->same_runs)
		note(comparison, "A and B hold the same runs, so they cannot show a change.");
	else if (design_size(&samples->design) == SIDES)
		note(comparison,
		     record_printf(
			     memory,
			     "Single records do not show their noise. A time is taken as right only within a factor of %g or %s, and memory and faults within a factor of %g. 'record --repeat' gives intervals.",
			     SPEED_FACTOR, as_duration(ASSUMED_FLOOR_NS).text, PAGING_FACTOR));
	else if (!samples->design.interleaved)
		note(comparison,
		     record_printf(
			     memory,
			     "The runs were not interleaved, so the intervals allow for a change in the machine's load, and in its speed by a factor of %g. To see smaller changes, let 'record --repeat' interleave two commands.",
			     SPEED_FACTOR));
	else if (samples->sequential)
		note(comparison,
		     "The runs went on until their gates were decided. The intervals are wider, to allow for each look on the way.");
}

static void note_machine(struct comparison *comparison, const struct samples *samples)
{
	const double a = samples->sides[SIDE_A].stolen_share,
		     b = samples->sides[SIDE_B].stolen_share;

	if (fabs(a - b) > NOTABLE_STOLEN_SHARE)
		note(comparison,
		     record_printf(
			     comparison->memory,
			     "The hypervisor and interrupts took %.0f%% of A's CPU time and %.0f%% of B's. The intervals allow for that.",
			     100 * a, 100 * b));
	if (samples->sides[SIDE_A].suspended || samples->sides[SIDE_B].suspended)
		note(comparison,
		     record_printf(
			     comparison->memory,
			     "The machine was suspended during %zu of A's runs and %zu of B's. Their times leave that out, but not what it cost to stop and resume.",
			     samples->sides[SIDE_A].suspended, samples->sides[SIDE_B].suspended));
}

static void add_notes(struct comparison *comparison, const struct samples *samples)
{
	struct record *memory = comparison->memory;

	comparison->notes.row = record_alloc(memory, MAX_NOTES, sizeof(*comparison->notes.row));
	for (size_t i = 0; i < ARRAY_SIZE(cautions); i++) {
		if (differs_in(comparison, cautions[i].keys))
			note(comparison, cautions[i].text);
	}
	if (!traits_shared(&samples->traits, "status", status_names[STATUS_COMPLETED]))
		note(comparison,
		     "None of the runs completed, so they may have stopped at different points.");
	note_records(comparison, samples);
	note_machine(comparison, samples);
	if (comparison->totals.changes[MEASURE_WALL_NS].drifted)
		note(comparison,
		     "Wall time drifted from one repeat to the next. Its interval allows for that trend.");
}

void add_summary_and_notes(struct comparison *comparison, const struct samples *samples)
{
	if (comparison->verdict == VERDICT_NOT_COMPARABLE) {
		comparison->summary = samples->traits.mixture ?: why_not_comparable(comparison);
		return;
	}
	comparison->summary = summarize(comparison, samples);
	add_notes(comparison, samples);
}

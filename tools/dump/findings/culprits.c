// SPDX-License-Identifier: MIT
/* Finds the names for a finding: the program, thread, process, function, file or peer. */
#include <stdio.h>
#include <stdlib.h>

#include "findings/analysis.h"
#include "views/hotspots.h"

/* Boyer and Moore's vote, by weight. If one name has more than half, it is the one that is left. */
struct vote {
	const char *name;
	double lead;
};

static void cast_vote(struct vote *vote, const char *name, double weight)
{
	vote->lead += same_name(vote->name, name) ? weight : -weight;
	if (vote->lead < 0)
		*vote = (struct vote){ name, -vote->lead };
}

/* Only a name that all but a notable share agree on is the culprit's. */
static const char *unanimous(const struct vote *vote, double total)
{
	return vote->lead >= (1 - 2 * NOTABLE) * total ? vote->name : NULL;
}

void name_culprit(const struct analysis *analysis, const struct part *part, enum bottleneck kind,
		  struct finding *finding)
{
	const struct record *record = analysis->record;
	struct vote program = { NULL }, thread = { NULL };
	double total = 0;

	for_each_row(moment, analysis->moments) {
		if (moment->part != part || !is_about(kind, moment->need))
			continue;
		cast_vote(&program, moment->program, moment->weight_ns);
		cast_vote(&thread, moment->thread, moment->weight_ns);
		total += moment->weight_ns;
	}
	/* No sample may have fallen in a short run, or in the jobs of an idle one. */
	if (total <= 0) {
		for_each_row(wait, record->waits) {
			if (!is_of_part(part, wait->stage, wait->program, wait->thread))
				continue;
			cast_vote(&program, wait->program, amount(wait->count));
			cast_vote(&thread, wait->thread, amount(wait->count));
			total += amount(wait->count);
		}
	}
	finding->program = part->program ?: unanimous(&program, total);
	finding->thread = unanimous(&thread, total);
}

struct weighed_name {
	const char *name;
	double weight;
};

static int by_name(const void *left, const void *right)
{
	const struct weighed_name *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static const char *function_of(const struct profiles *profiles, const struct site *site)
{
	const struct stack *stack = known(site->stack) ? &profiles->stacks.row[site->stack] : NULL;

	if (!stack || !stack->frames.count)
		return NULL;
	return profiles->frames.row[stack->frames.row[own_frame(profiles, stack)]].function;
}

const char *hottest_function(const struct record *record, const struct stack_profile *profile,
			     const struct part *part, double *share)
{
	struct weighed_name *names = allocated(calloc(profile->samples.count + 1, sizeof(*names)));
	struct weighed_name hottest = { NULL };
	double total = 0, sum = 0;
	size_t count = 0;

	for_each_row(sample, profile->samples) {
		const char *function = function_of(&record->profiles, &sample->site);

		if (!same_name(sample->site.stage, part->name) ||
		    (part->role && !same_role(sample->thread, part->role)))
			continue;
		total += amount(sample->weight_ns);
		if (function)
			names[count++] = (struct weighed_name){ function,
								amount(sample->weight_ns) };
	}
	qsort(names, count, sizeof(*names), by_name);
	for (size_t i = 0; i < count; i++) {
		sum = names[i].weight + (i && !by_name(&names[i - 1], &names[i]) ? sum : 0);
		if (sum > hottest.weight)
			hottest = (struct weighed_name){ names[i].name, sum };
	}
	free(names);
	*share = ratio(hottest.weight, total);
	return *share > NOTABLE ? hottest.name : NULL;
}

static struct words waiter_of(const struct khprof_wait_row *wait)
{
	return place_in_words(wait->stage, wait->program, wait->thread);
}

/* The record has the longest waits first. A parent's wait, or a single one, tells little. */
struct words waiters_for(const struct analysis *analysis, const struct part *part)
{
	struct words first = { "" }, both;

	for_each_row(wait, analysis->record->waits) {
		if (wait->waker != KHPROF_CAUSE_TASK || same_name(wait->object, "child") ||
		    same_name(wait->object, "signal") || amount(wait->count) < 2 ||
		    !(wait->stage || wait->program) ||
		    wait_time(analysis, wait) <= NOTABLE * analysis->goal_ns ||
		    is_of_part(part, part->name, wait->program, wait->thread) ||
		    !is_of_part(part, wait->waker_stage, wait->waker_program, wait->waker_thread))
			continue;
		if (!*first.text) {
			first = waiter_of(wait);
		} else if (strcmp(first.text, waiter_of(wait).text) != 0) {
			snprintf(both.text, sizeof(both.text), "%.120s and %.120s", first.text,
				 waiter_of(wait).text);
			return both;
		}
	}
	return first;
}

struct words longest_sampled_wait(const struct analysis *analysis, const struct part *part,
				  enum need need)
{
	struct khprof_wait_row wait = { NULL };
	double longest = 0;

	for_each_row(moment, analysis->moments) {
		if (moment->part == part && moment->need == need && moment->weight_ns > longest) {
			longest = moment->weight_ns;
			wait.call = moment->sample->call;
			wait.object = moment->sample->object;
		}
	}
	return wait_in_words(&wait);
}

const struct khprof_process_row *longest_process(const struct record *record,
						 const struct part *part)
{
	const struct khprof_process_row *longest = NULL;
	size_t count = 0;

	for_each_row(process, record->processes) {
		if (!same_name(process->name, part->program))
			continue;
		count++;
		if (!longest || or_zero(process->wall_ns) > or_zero(longest->wall_ns))
			longest = process;
	}
	return count > 1 ? longest : NULL;
}

/* The record has the longest first. */
const char *longest_target(const struct record *record, const struct part *part, bool peer)
{
	for_each_row(target, record->wait_targets) {
		if (!!target->peer == peer &&
		    is_of_part(part, target->stage, target->program, part->role))
			return target->name;
	}
	return NULL;
}

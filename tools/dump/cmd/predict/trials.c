// SPDX-License-Identifier: MIT
#include "cmd/predict/trials.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/waiting.h"
#include "cmd/record/child.h"
#include "model/quantity.h"

#define USUAL_REPEATS 3
/* A live run's first window gets one part in so many of the time. */
#define FIRST_WINDOW_PARTS 12
/* With time to spare, a live run gets more windows, and not longer ones than this. */
#define LONGEST_WINDOW_NS (2 * SECOND_NS)
#define STAGES_NAMED 20

struct course {
	struct study *study;
	struct subject *subject;
	size_t done;
	size_t total;
	uint64_t start_ns;
};

/* Progress is printed in whole lines, since the command may be writing to the same terminal. */
static void show_progress(const struct course *course, const struct place *place, int percent)
{
	const uint64_t spent_ns = monotonic_ns() - course->start_ns;
	const uint64_t all_ns = course->subject->time_ns ?: spent_ns / course->done * course->total;
	char change[32] = " slowed down";

	/* A log gets a line for each tenth. */
	if (!isatty(STDERR_FILENO) && course->done > 1 &&
	    10 * course->done / course->total == 10 * (course->done - 1) / course->total)
		return;
	if (percent > 0)
		snprintf(change, sizeof(change), " %d%% faster", percent);
	complain("%s %zu of %zu: %s%s, about %s left", course->subject->unit, course->done + 1,
		 course->total, place ? place->name : "plain", place ? change : "",
		 as_duration(MAX(all_ns, spent_ns) - spent_ns).text);
}

/* A NULL @inquiry stands for a plain trial. */
static int try(struct course *course, const struct inquiry *inquiry, int percent,
	       struct trial *trial, struct record **record)
{
	struct khprof_experiment_plan plan = { percent };

	if (inquiry) {
		plan.stage = inquiry->place->stage;
		plan.path = inquiry->place->path.row;
		plan.depth = inquiry->place->path.count;
		plan.program = inquiry->place->program;
		plan.thread = inquiry->place->thread;
		plan.spinning = inquiry->spinning.row;
		plan.spinning_count = inquiry->spinning.count;
	}
	if (course->done)
		show_progress(course, inquiry ? inquiry->place : NULL, percent);
	return course->subject->try(course->subject, &plan, course->total - course->done++, trial,
				    record);
}

static int try_plain(struct course *course)
{
	struct trial trial;
	const int stop = try(course, NULL, 0, &trial, NULL);

	if (!stop)
		APPEND(course->study->plain, trial);
	return stop;
}

static int try_control(struct course *course, struct inquiry *inquiry)
{
	struct record *record = NULL;
	const int stop = try(course, inquiry, CONTROL_PERCENT, &inquiry->control, &record);

	if (!stop)
		learn_from_control(course->study, inquiry, record);
	record_free(record);
	return stop;
}

static int try_speedup(struct course *course, struct inquiry *inquiry, size_t index)
{
	struct study *study = course->study;
	const bool shows_next = index + 1 == study->speedup_count && !inquiry->takes_over;
	struct record *record = NULL;
	struct trial trial;
	const int stop = try(course, inquiry, (int)study->speedups[index], &trial,
			     shows_next ? &record : NULL);

	if (!stop)
		APPEND(inquiry->sped_up[index], trial);
	if (!stop && record)
		learn_from_fastest(study, inquiry, &trial, record);
	record_free(record);
	return stop;
}

/* Every other round goes backwards, so that a steady drift favours no place and no speed-up. */
static int make_round(struct course *course, size_t round)
{
	const struct study *study = course->study;
	const size_t steps = study->speedup_count + 1, count = study->places.count * steps;
	int stop = 0;

	for (size_t i = 0; i < count && !stop; i++) {
		const size_t turn = round % 2 ? count - 1 - i : i;

		stop = turn % steps ? try_speedup(course, &study->inquiries[turn / steps],
						  turn % steps - 1) :
				      try_plain(course);
	}
	return stop;
}

static void complain_of_stage(const struct record *record, const char *name)
{
	const size_t count = record->stages.count ?: record->programs.count;
	char *names = text_printf("%s", "");

	for (size_t i = 0; i < MIN(count, STAGES_NAMED); i++) {
		char *more = text_printf("%s%s%s", names, i ? ", " : "",
					 record->stages.count	      ? record->stages.row[i].name :
					 record->programs.row[i].name ?:
									"?");

		free(names);
		names = more;
	}
	complain("the run has no stage, program or thread '%s'; it has %s%s", name, names,
		 count > STAGES_NAMED ? " and more" : "");
	free(names);
}

static bool find_places(struct study *study, const struct texts *stages)
{
	for_each_row(name, *stages) {
		if (!places_add(&study->places, study->first, *name)) {
			complain_of_stage(study->first, *name);
			return false;
		}
	}
	if (!stages->count)
		places_choose(&study->places, study->first);
	if (!study->places.count)
		complain("no stage took any time, so there is nothing to speed up");
	study->inquiries = allocated(calloc(study->places.count + 1, sizeof(struct inquiry)));
	for (size_t i = 0; i < study->places.count; i++)
		study->inquiries[i].place = &study->places.row[i];
	return study->places.count;
}

/* The first run of a command may find its caches cold, so it only chooses the places. */
static int make_first(struct course *course, const struct texts *stages)
{
	struct study *study = course->study;
	const int stop = try(course, NULL, 0, &study->first_trial, &study->first);

	if (stop)
		return stop;
	if (!study->first_trial.units) {
		complain("%s did not rise in %s: put the run under load, or give a longer --for",
			 study->progress, as_duration(study->first->wall_ns).text);
		return EXIT_WRAPPER_FAILED;
	}
	return find_places(study, stages) ? 0 : EXIT_WRAPPER_FAILED;
}

/* The controls are set against a run with warm caches. */
static int renew_first(struct course *course)
{
	struct study *study = course->study;
	struct record *record = NULL;
	struct trial trial;
	const int stop = try(course, NULL, 0, &trial, &record);

	if (!stop)
		APPEND(study->plain, trial);
	if (stop || !trial.units) {
		record_free(record);
		return stop;
	}
	record_absorb(record, study->first);
	study->first = record;
	study->first_trial = trial;
	return 0;
}

int make_trials(struct study *study, struct subject *subject, const struct texts *stages,
		size_t repeats)
{
	struct course course = { study, subject, .total = FIRST_WINDOW_PARTS,
				 .start_ns = monotonic_ns() };
	size_t in_round;
	int stop;

	study->progress = subject->progress;
	stop = make_first(&course, stages);
	if (stop)
		return stop;
	in_round = study->places.count * (study->speedup_count + 1);
	repeats = repeats ?: MAX(subject->time_ns / LONGEST_WINDOW_NS / in_round, USUAL_REPEATS);
	course.total = 2 + study->places.count + repeats * in_round;
	stop = renew_first(&course);
	for (size_t i = 0; i < study->places.count && !stop; i++)
		stop = try_control(&course, &study->inquiries[i]);
	for (size_t round = 0; round < repeats && !stop; round++)
		stop = make_round(&course, round);
	return stop;
}

bool study_is_usable(const struct study *study)
{
	return study->places.count && study->inquiries &&
	       study->inquiries[study->places.count - 1].sped_up[study->speedup_count - 1].count;
}

void study_free(struct study *study)
{
	for (size_t place = 0; study->inquiries && place < study->places.count; place++) {
		for (size_t i = 0; i < study->speedup_count; i++)
			free(study->inquiries[place].sped_up[i].row);
		free(study->inquiries[place].spinning.row);
	}
	free(study->inquiries);
	free(study->places.row);
	free(study->plain.row);
	record_free(study->first);
}

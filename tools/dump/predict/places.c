// SPDX-License-Identifier: MIT
#include "predict/places.h"

#include <stdlib.h>

#include "base/containers.h"
#include "findings/analysis.h"
#include "model/paths.h"
#include "model/sum.h"

/* Each place takes about ten runs. */
#define MOST_CHOSEN 4
#define OUTSIDE "(outside)"

static bool find_stage(const struct record *record, const char *name, struct place *place)
{
	for_each_row(stage, record->stages) {
		if (!strcmp(stage->name, name)) {
			*place = (struct place){ stage->name, .stage = stage->name };
			return true;
		}
	}
	return false;
}

static bool find_path(struct record *record, const char *name, struct place *place)
{
	for_each_row(row, record->stage_tree) {
		/* The callers of a merged path are not known. */
		if (row->path.count && strcmp(*row->path.row, KHPROF_OVERFLOW_STAGE) != 0 &&
		    !strcmp(path_text(record, &row->path), name)) {
			*place = (struct place){ name, stage_of_path(&row->path),
						 .path = row->path };
			return true;
		}
	}
	return false;
}

static const char *find_program(const struct record *record, const char *name, size_t length)
{
	for_each_row(program, record->programs) {
		if (program->name && strlen(program->name) == length &&
		    !strncmp(program->name, name, length))
			return program->name;
	}
	return NULL;
}

static const char *find_thread(const struct record *record, const char *name)
{
	for_each_row(task, record->tasks) {
		if (task->name && *name && same_role(task->name, name))
			return task->name;
	}
	return NULL;
}

/* These are the names that findings give: a program, a thread, or both with a slash between. */
static bool find_stand_in(const struct record *record, const char *name, struct place *place)
{
	*place = (struct place){ name, .program = find_program(record, name, strlen(name)) };
	if (place->program || !strcmp(name, OUTSIDE))
		return true;
	place->thread = find_thread(record, name);
	for (const char *slash = name; !place->thread && (slash = strchr(slash, '/'));) {
		place->program = find_program(record, name, slash++ - name);
		place->thread = place->program ? find_thread(record, slash) : NULL;
	}
	return place->thread;
}

bool places_add(struct places *places, struct record *record, const char *name)
{
	struct place place;

	if (!find_stage(record, name, &place) && !find_path(record, name, &place) &&
	    !find_stand_in(record, name, &place))
		return false;
	for_each_row(other, *places) {
		if (same_name(other->stage, place.stage) &&
		    !compare_paths(&other->path, &place.path) &&
		    same_name(other->program, place.program) &&
		    same_role(other->thread, place.thread))
			return true;
	}
	place.name = record_text(record, name);
	APPEND(*places, place);
	return true;
}

bool is_in_place(const struct place *place, const char *stage, const char *program,
		 const char *thread)
{
	return same_name(place->stage, stage) &&
	       (!place->program || same_name(place->program, program)) &&
	       (!place->thread || same_role(place->thread, thread));
}

/* The share of the stage's samples of the critical path that had the place's callers. */
static double share_of_stage(const struct record *record, const struct place *place)
{
	double in_stage = 0, in_place = 0;

	for_each_row(sample, record->critical_path.samples) {
		in_stage += same_name(sample->stage, place->stage);
		in_place += same_name(sample->stage, place->stage) &&
			    (!sample->path || !strcmp(sample->path, place->name));
	}
	return place->path.count ? ratio(in_place, in_stage) : 1;
}

double share_of_path(const struct record *record, const struct place *place)
{
	const struct roots roots = find_roots(record);
	double time_ns = 0;

	for_each_row(root, roots) {
		if (is_in_place(place, root->stage, root->program, root->thread))
			time_ns += amount(root->wall_ns);
	}
	free(roots.row);
	return ratio(time_ns, amount(record->wall_ns)) * share_of_stage(record, place);
}

struct words name_of_place(const struct record *record, const char *stage, const char *program,
			   const char *thread)
{
	/* Beside its own stages, a program's name would seem to stand for all of it. */
	if (record->stages.count && record->programs.count == 1 &&
	    same_name(thread ?: program, record->programs.row->name))
		program = thread = NULL;
	return place_in_words(stage, program, thread);
}

static void offer(struct places *places, struct record *record, const char *name)
{
	if (places->count < MOST_CHOSEN)
		places_add(places, record, name);
}

static int by_time(const void *left, const void *right)
{
	return compare_figures(((const struct root *)right)->wall_ns,
			       ((const struct root *)left)->wall_ns);
}

/* Offers the places of @roots, the longest first, and frees them. */
static void offer_longest(struct places *places, struct record *record, struct roots roots)
{
	if (roots.count)
		sort_list(roots, by_time);
	for_each_row(root, roots) {
		if (amount(root->wall_ns) > NOTABLE * amount(record->wall_ns) || !places->count)
			offer(places, record,
			      name_of_place(record, root->stage, root->program, root->thread).text);
	}
	free(roots.row);
}

struct roots own_times(const struct record *record)
{
	struct roots own = { 0 };

	for_each_row(stage, record->stages) {
		double time_ns = amount(stage->kernel.cpu_ns);

		for_each_row(wait, record->waits) {
			if (same_name(wait->stage, stage->name) &&
			    need_of(wait->waker, wait->object) < NEED_REQUEST)
				time_ns += amount(wait->wait_ns);
		}
		APPEND(own, (struct root){ stage->name, .wall_ns = as_figure(time_ns) });
	}
	for (size_t i = 0; !record->stages.count && i < record->programs.count; i++)
		APPEND(own,
		       (struct root){ .program = record->programs.row[i].name,
				      .wall_ns = or_zero(record->programs.row[i].kernel.cpu_ns) });
	return own;
}

void places_choose(struct places *places, struct record *record)
{
	for_each_row(finding, record->findings) {
		if (strcmp(finding->kind, "idle") != 0 && (finding->stage || finding->program))
			offer(places, record,
			      name_of_place(record, finding->stage, finding->program,
					    finding->thread)
				      .text);
		if (finding->path && strstr(finding->path, KHPROF_PATH_SEPARATOR))
			offer(places, record, finding->path);
		for_each_row(candidate, finding->candidates)
			offer(places, record, *candidate);
	}
	offer_longest(places, record, find_roots(record));
	/* What the path cannot see may still be waited for through memory. */
	offer_longest(places, record, own_times(record));
}

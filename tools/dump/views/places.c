// SPDX-License-Identifier: MIT
#include "views/places.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "lib/snapshot/builder.h"

/* A launcher, such as a shell or timeout, uses under one part in so many of the CPU time. */
#define LAUNCHER_PART 20

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct place *)left)->name, ((const struct place *)right)->name);
}

static void add_place(void *to, const void *from)
{
	struct place *sum = to;
	const struct place *place = from;

	sum->count = figure_add(sum->count, place->count);
	sum->peak_resident_bytes = MAX(sum->peak_resident_bytes, place->peak_resident_bytes);
	khprof_kernel_add(&sum->kernel, &place->kernel);
}

/* The names that a full table had no room for share a row without a name. */
static const char *or_others(const char *name)
{
	return *name ? name : "(others)";
}

struct places find_places(const struct record *record, enum place_kind kind)
{
	struct places places = { 0 };

	if (kind == PLACE_PROGRAM) {
		for_each_row(program, record->programs)
			APPEND(places,
			       (struct place){ or_others(program->name), program->count,
					       program->peak_resident_bytes, program->kernel });
	} else if (record->mode == KHPROF_MODE_MODULE || record->programs.count) {
		/* Where no process has a row, only threads that called the library have a row. */
		for_each_row(task, record->tasks)
			APPEND(places, (struct place){ or_others(task->name), task->folded ?: 1,
						       KHPROF_UNKNOWN, task->kernel });
	}
	MERGE_ROWS(places, by_name, add_place);
	return places;
}

enum place_kind stand_in_for_stages(const struct record *record)
{
	const struct places threads = find_places(record, PLACE_THREAD);
	uint64_t all = 0, most = 0;

	free(threads.row);
	for_each_row(program, record->programs) {
		all = figure_add(all, or_zero(program->kernel.cpu_ns));
		most = MAX(most, or_zero(program->kernel.cpu_ns));
	}
	/* A thread that was given no name has its program's. */
	if (!record->programs.count ||
	    (all - most <= all / LAUNCHER_PART && threads.count > record->programs.count))
		return PLACE_THREAD;
	return PLACE_PROGRAM;
}

/* SPDX-License-Identifier: MIT */
/*
 * Works out what the busiest threads did over time, as strips for threads.c to draw. A lane is one
 * thread's row in that picture.
 */
#ifndef DUMP_FORMATS_HTML_LANES_H
#define DUMP_FORMATS_HTML_LANES_H

#include "formats/html/jobs.h"
#include "formats/html/name_sums.h"

#define MAX_LANES 32
#define LANE_STAGES 6

struct lane {
	const struct task *task; /* NULL for a thread that only the timeline has */
	uint64_t tid;
	struct strip *strip;
	struct name_sums stages; /* for each stage, the time of this thread's spans */
	struct strip *stage_strips[LANE_STAGES];
	bool worked_on[SLOW_JOBS]; /* whether it has a span of each of lanes.jobs */
};

struct lanes {
	struct strips *strips;
	struct slow_jobs jobs;
	struct window window;
	/* The window begins after the run does, since the timeline dropped its oldest rows. */
	bool cut;
	size_t tasks; /* how many lanes have a task; they come first */
	size_t other_spans; /* spans on threads that have no lane */
	size_t count;
	struct lane row[MAX_LANES];
};

struct lanes *lanes_new(const struct record *record);
void lanes_free(struct lanes *lanes);

#endif /* DUMP_FORMATS_HTML_LANES_H */

/* SPDX-License-Identifier: MIT */
/*
 * Works out what the busiest threads did over time, as tracks for threads.c to draw. A lane is one
 * thread's row in that picture.
 */
#ifndef DUMP_FORMATS_HTML_LANES_H
#define DUMP_FORMATS_HTML_LANES_H

#include "formats/html/chart.h"
#include "formats/html/name_sums.h"

#define MAX_LANES 32
#define LANE_STAGES 6

struct lane {
	const struct task *task; /* NULL for a thread that only the timeline has */
	uint64_t tid;
	struct track track;
	struct name_sums stages; /* for each stage, the time of this thread's spans */
	struct track stage_tracks[LANE_STAGES];
	/*
	 * The latest span on each of those tracks, so that a span nested in it is not drawn twice.
	 */
	struct window latest[LANE_STAGES];
};

struct lanes {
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

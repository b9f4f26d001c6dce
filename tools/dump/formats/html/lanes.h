/* SPDX-License-Identifier: MIT */
/* The busiest threads over time, summed by slice. */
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
	struct name_sums stages; /* the time of its spans */
	struct track stage_tracks[LANE_STAGES];
	/* The latest span of each, so that one inside it does not count again. */
	struct window latest[LANE_STAGES];
};

struct lanes {
	struct window window;
	bool cut; /* the window leaves out a start that the timeline no longer holds */
	size_t tasks; /* how many of the lanes have one */
	size_t other_spans; /* on threads that have no lane */
	size_t count;
	struct lane row[MAX_LANES];
};

struct lanes *lanes_new(const struct record *record);
void lanes_free(struct lanes *lanes);

#endif /* DUMP_FORMATS_HTML_LANES_H */

// SPDX-License-Identifier: MIT
/* The run state in which a place's time fell. */
#include "findings/analysis.h"

#define STATES (KHPROF_STATE_FAILED + 1)

static double row_end(const struct state *row)
{
	return amount(row->start_ns) + amount(row->wall_ns);
}

/* A launcher stays in the first state while its children do the work, so theirs prevail. */
static const struct state *row_at(const struct record *record, double time_ns)
{
	const struct state *found = NULL;

	for_each_row(row, record->states) {
		if (amount(row->start_ns) <= time_ns && time_ns <= row_end(row) &&
		    (!found || row->state != KHPROF_STATE_CREATED))
			found = row;
	}
	return found;
}

static const char *longest_state(const double ns[STATES])
{
	enum khprof_state longest = KHPROF_STATE_CREATED;

	for (enum khprof_state state = 0; state < STATES; state++) {
		if (ns[state] > ns[longest])
			longest = state;
	}
	return ns[longest] > 0 ? state_names[longest] : NULL;
}

static void add_time(const struct record *record, double time_ns, double weight, double ns[STATES])
{
	const struct state *row = row_at(record, time_ns);

	if (row)
		ns[row->state] += weight;
}

const char *state_of(const struct analysis *analysis, const struct place *place)
{
	const struct record *record = analysis->record;
	const int steps = 32;
	double ns[STATES] = { 0 };

	for_each_row(moment, analysis->moments) {
		if (moment->place == place)
			add_time(record, moment->time_ns, moment->weight_ns, ns);
	}
	for (int i = 0; !analysis->moments.count && i < steps; i++)
		add_time(record,
			 window_start(analysis, place) +
				 window(analysis, place) * (i + 0.5) / steps,
			 1, ns);
	if (longest_state(ns))
		return longest_state(ns);
	/* The rows of that time have left the log. */
	for_each_row(total, record->state_totals)
		ns[total->state] += amount(total->wall_ns);
	return longest_state(ns);
}

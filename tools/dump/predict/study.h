/* SPDX-License-Identifier: MIT */
/*
 * A *study* is all the trials behind one prediction. A *trial* is one experiment: a whole run of a
 * command, or a window of a live run. A *plain* trial speeds nothing up, but bears the same cost of
 * watching. Each place also has a *control*, which makes it twice as slow, to see what gives way.
 */
#ifndef DUMP_PREDICT_STUDY_H
#define DUMP_PREDICT_STUDY_H

#include "predict/places.h"
#include "predict/prediction.h"

#define CONTROL_PERCENT (-100)

/* Times are for each unit of progress, of which a run of a command is one. */
struct trial {
	double units;
	double real_ns;
	double virtual_ns;
	double paused_ns; /* this and the next are summed over all threads */
	double stage_ns;
	double busy_ns; /* the CPU time, divided by the number of CPUs; 0 if it is not known */
	double cpus;
	double job_ns; /* the mean latency in virtual time, or NAN */
	bool edges_only; /* see KHPROF_OUTCOME_EDGES_ONLY */
};

struct trials {
	struct trial *row;
	size_t count;
};

/* What the trials of one place have shown. */
struct inquiry {
	const struct place *place;
	struct trials sped_up[MOST_SPEEDUPS];
	struct trial control;
	struct texts spinning; /* the stages that grew in the control; NULL is outside any span */
	const char *spins_briefly; /* one of those whose spans are too short to pause, or NULL */
	/* What ended the waits that swallowed most of a trial's pauses, or NULL. */
	const char *pacer;
	double pacer_shrank; /* the share of those waits that went in the control */
	const char *takes_over; /* what held the run up at the highest speed-up, or NULL */
};

struct study {
	struct record *first; /* of a plain trial */
	struct trial first_trial;
	const char *progress; /* see struct prediction */
	unsigned int speedups[MOST_SPEEDUPS]; /* rising */
	size_t speedup_count;
	struct trials plain;
	struct places places;
	struct inquiry *inquiries; /* one for each place */
};

/* controls.c. These two draw what they can from a trial's record. */
void learn_from_control(struct study *study, struct inquiry *inquiry, const struct record *record);
void learn_from_fastest(struct study *study, struct inquiry *inquiry, const struct trial *trial,
			struct record *record);

/* estimate.c. It needs a plain trial, and one at each speed-up of each place. */
struct prediction *predict_from(const struct study *study);

/* cautions.c */
void add_curve_cautions(struct prediction *prediction, struct curve *curve,
			const struct study *study, const struct inquiry *inquiry, bool limited);
void add_run_cautions(struct prediction *prediction, const struct study *study);

#endif /* DUMP_PREDICT_STUDY_H */

/* SPDX-License-Identifier: MIT */
/* A *place* is what can be sped up: a stage, one of its paths, or a program or thread outside any span. */
#ifndef DUMP_PREDICT_PLACES_H
#define DUMP_PREDICT_PLACES_H

#include "findings/findings.h"

struct place {
	const char *name;
	const char *stage; /* NULL outside any span */
	const char *program; /* this and the thread are NULL for any */
	const char *thread;
	struct call_path path; /* empty for all of the stage's paths */
};

struct places {
	struct place *row; /* the caller frees this; the names belong to the record */
	size_t count;
};

/* Adds the place with this name, unless it is there already. False if @record has none. */
bool places_add(struct places *places, struct record *record, const char *name);
/* Adds the few places that are likeliest to matter, the likeliest first. */
void places_choose(struct places *places, struct record *record);

/* The name by which places_add() finds the place. */
struct words name_of_place(const struct record *record, const char *stage, const char *program,
			   const char *thread);
/* The time of each stage, or without stages of each program, that a speed-up would apply to. */
struct roots own_times(const struct record *record);
bool is_in_place(const struct place *place, const char *stage, const char *program,
		 const char *thread);
/* The share of the wall time for which the critical path was in @place. */
double share_of_path(const struct record *record, const struct place *place);

#endif /* DUMP_PREDICT_PLACES_H */

/* SPDX-License-Identifier: MIT */
/* Where no record of a comparison has stages, its programs or its threads are compared instead. */
#ifndef DUMP_COMPARE_STAND_INS_H
#define DUMP_COMPARE_STAND_INS_H

#include "compare/samples.h"

/*
 * Joins the series that only A has with those that only B has, if both sides have such. Otherwise
 * ./old-build against ./new-build would be one program that vanished and one that is new.
 * The series are still in the order of reading.
 */
void join_renamed(struct series_list *list, const struct design *design, struct record *memory);

/* The part of @place's time asleep in which it waited for other tasks of the run. */
uint64_t waited_for_tasks(const struct record *record, enum place_kind kind,
			  const struct place *place);

#endif /* DUMP_COMPARE_STAND_INS_H */

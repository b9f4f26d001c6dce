// SPDX-License-Identifier: MIT
#include "compare/stand_ins.h"

#include <string.h>
#include <sys/param.h>

#define NAMES_SHOWN 3

/* The only side whose records have @series, or SIDES if both have it. */
static int only_side(const struct series *series, const struct design *design)
{
	bool seen[SIDES] = { false };

	for (size_t i = 0; i < design_size(design); i++)
		seen[side_of(design, i)] |= series->present[i];
	return seen[SIDE_A] && seen[SIDE_B] ? SIDES : seen[SIDE_A] ? SIDE_A : SIDE_B;
}

/* Such as "cc1, as". Returns NULL if no series is @side's alone. */
static const char *own_names(const struct series_list *list, const struct design *design, int side,
			     struct record *memory)
{
	const char *names = NULL;
	size_t count = 0;

	for_each_row(series, *list) {
		if (only_side(series, design) == side && count++ < NAMES_SHOWN)
			names = names ? record_printf(memory, "%s, %s", names, series->name) :
					series->name;
	}
	return count > NAMES_SHOWN ?
		       record_printf(memory, "%s and %zu more", names, count - NAMES_SHOWN) :
		       names;
}

static void add_series(struct series *sum, const struct series *series, const struct design *design)
{
	for (size_t i = 0; i < design_size(design); i++) {
		if (!series->present[i])
			continue;
		for (int column = 0; column < COLUMNS; column++)
			sum->column[column][i] = series->column[column][i] +
						 (sum->present[i] ? sum->column[column][i] : 0);
		sum->present[i] = true;
	}
}

void join_renamed(struct series_list *list, const struct design *design, struct record *memory)
{
	const char *before = own_names(list, design, SIDE_A, memory);
	const char *after = own_names(list, design, SIDE_B, memory);
	struct series *joined = NULL;
	size_t kept = 0;

	if (!before || !after)
		return;
	for_each_row(series, *list) {
		if (only_side(series, design) == SIDES) {
			list->row[kept++] = *series;
		} else if (joined) {
			add_series(joined, series, design);
		} else {
			joined = &list->row[kept++];
			*joined = *series;
			joined->name = record_printf(memory, "%s -> %s", before, after);
		}
	}
	list->count = kept;
}

uint64_t waited_for_tasks(const struct record *record, enum place_kind kind,
			  const struct place *place)
{
	const uint64_t asleep_ns = known(place->kernel.sleep_ns) ? place->kernel.sleep_ns :
								   place->kernel.blocked_ns;
	/* Where wakers are not known, a task may have ended any wait that has no other cause. */
	const uint64_t by_task = knows_wakers(record) ? KHPROF_CAUSE_TASK : KHPROF_CAUSE_UNKNOWN;
	uint64_t ns = 0;

	for_each_row(wait, record->waits) {
		const char *name = kind == PLACE_PROGRAM ? wait->program : wait->thread;

		/* A wait without a name, as from an older module, may be anyone's. */
		if (wait->waker == by_task && (!name || !strcmp(name, place->name)))
			ns = figure_add(ns, or_zero(wait->wait_ns));
	}
	return MIN(ns, or_zero(asleep_ns));
}

// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "observe/stage_log_index.h"
#include "region/region.h"

#define FIRST_ROOM 8

struct khprof_itinerary *khprof_itinerary_of(const struct khprof_itineraries *all, uint32_t tid)
{
	struct khprof_itinerary *itinerary = all->bucket[tid % KHPROF_COUNT_OF(all->bucket)];

	while (itinerary && itinerary->tid != tid)
		itinerary = itinerary->next;
	return itinerary;
}

size_t khprof_legs_by(const struct khprof_itinerary *itinerary, uint64_t time_ns)
{
	size_t low = 0, high = itinerary->count;

	/* New legs go at the end, or before the open one. */
	if (high > 2 && itinerary->leg[high - 2].start_ns <= time_ns)
		low = high - 1;
	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (itinerary->leg[middle].start_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct khprof_itinerary *begin(struct khprof_itineraries *all, uint32_t tid)
{
	struct khprof_itinerary **bucket = &all->bucket[tid % KHPROF_COUNT_OF(all->bucket)];
	struct khprof_itinerary *itinerary = calloc(1, sizeof(*itinerary));

	if (itinerary) {
		itinerary->tid = tid;
		itinerary->next = *bucket;
		*bucket = itinerary;
	}
	return itinerary;
}

static bool make_room(struct khprof_itinerary *itinerary)
{
	const size_t room = itinerary->room ? 2 * itinerary->room : FIRST_ROOM;
	struct khprof_leg *legs;

	if (itinerary->count < itinerary->room)
		return true;
	legs = realloc(itinerary->leg, room * sizeof(*legs));
	if (!legs)
		return false;
	itinerary->leg = legs;
	itinerary->room = room;
	return true;
}

bool khprof_leg_add(struct khprof_itineraries *all, uint32_t tid, struct khprof_leg leg)
{
	struct khprof_itinerary *itinerary = khprof_itinerary_of(all, tid) ?: begin(all, tid);
	struct khprof_leg *legs;
	size_t at;

	if (!itinerary || !make_room(itinerary))
		return false;
	legs = itinerary->leg;
	at = khprof_legs_by(itinerary, leg.start_ns);
	while (at && legs[at - 1].start_ns == leg.start_ns && legs[at - 1].kind >= leg.kind)
		at--;
	if (at == itinerary->count || legs[at].start_ns != leg.start_ns ||
	    legs[at].kind != leg.kind)
		memmove(&legs[at + 1], &legs[at], (itinerary->count++ - at) * sizeof(*legs));
	legs[at] = leg;
	return true;
}

static void drop(struct khprof_itinerary **link)
{
	struct khprof_itinerary *itinerary = *link;

	*link = itinerary->next;
	free(itinerary->leg);
	free(itinerary);
}

/* Returns whether anything is left. A thread that has left is like one that never came. */
static bool trim(struct khprof_itinerary *itinerary, uint64_t time_ns)
{
	size_t gone = khprof_legs_by(itinerary, time_ns);

	if (gone && itinerary->leg[gone - 1].kind != KHPROF_LEG_LEFT)
		gone--;
	itinerary->count -= gone;
	if (gone)
		memmove(itinerary->leg, &itinerary->leg[gone],
			itinerary->count * sizeof(*itinerary->leg));
	return itinerary->count;
}

void khprof_itineraries_trim(struct khprof_itineraries *all, uint64_t time_ns)
{
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(all->bucket); i++) {
		struct khprof_itinerary **link = &all->bucket[i];

		while (*link) {
			if (trim(*link, time_ns))
				link = &(*link)->next;
			else
				drop(link);
		}
	}
}

void khprof_itineraries_clear(struct khprof_itineraries *all)
{
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(all->bucket); i++) {
		while (all->bucket[i])
			drop(&all->bucket[i]);
	}
}

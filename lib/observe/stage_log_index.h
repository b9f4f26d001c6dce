/* SPDX-License-Identifier: MIT */
/* What the reader of a stage log keeps of each thread: its stretches, in order of start. */
#ifndef KHPROF_OBSERVE_STAGE_LOG_INDEX_H
#define KHPROF_OBSERVE_STAGE_LOG_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of two that start together, the later kind here comes later. */
enum khprof_leg_kind {
	KHPROF_LEG_LEFT, /* it is in no span from here until it joins */
	KHPROF_LEG_JOINED, /* it has no length */
	KHPROF_LEG_STRETCH
};

struct khprof_leg {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t place;
	enum khprof_leg_kind kind;
};

struct khprof_itinerary {
	struct khprof_itinerary *next;
	uint32_t tid;
	size_t count;
	size_t room;
	struct khprof_leg *leg;
};

/* Zeroed, it is empty. */
struct khprof_itineraries {
	struct khprof_itinerary *bucket[1024];
};

/* NULL if the thread has none. */
struct khprof_itinerary *khprof_itinerary_of(const struct khprof_itineraries *all, uint32_t tid);

/* How many of its legs start by @time_ns. */
size_t khprof_legs_by(const struct khprof_itinerary *itinerary, uint64_t time_ns);

/* It replaces one of the same start and kind. False without memory. */
bool khprof_leg_add(struct khprof_itineraries *all, uint32_t tid, struct khprof_leg leg);

/* Drops what says nothing of @time_ns or later. */
void khprof_itineraries_trim(struct khprof_itineraries *all, uint64_t time_ns);
void khprof_itineraries_clear(struct khprof_itineraries *all);

#endif /* KHPROF_OBSERVE_STAGE_LOG_INDEX_H */

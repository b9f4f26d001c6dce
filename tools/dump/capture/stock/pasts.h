/* SPDX-License-Identifier: MIT */
/*
 * The moments at which every thread of the family is noted, and each thread's *past*: for every
 * moment, the note that it depended on. They mean what they do in the module, and follow the rules
 * of kmod/pasts.c. Without tracepoints no wake-up is known, so each past has only its own notes.
 */
#ifndef DUMP_CAPTURE_STOCK_PASTS_H
#define DUMP_CAPTURE_STOCK_PASTS_H

#include "capture/stock/family.h"

#define MOMENTS 512
/* A thread that others have woken this often has no need to poll, and is in no tie. */
#define FEW_WAITS 8

/* One stay of a thread on a CPU, in a queue for one or asleep. A sleep can span many moments. */
struct stay {
	unsigned int holds;
	struct member_thread *thread;
	struct spot *spot;
	enum khprof_cause cause; /* KHPROF_CAUSE_CPU or _RUNQUEUE; otherwise it is a sleep */
	bool is_wake_up; /* it waited only for an idle CPU to wake */
	struct waker waker;
	struct sight sight;
};

struct note {
	struct stay *stay;
	uint16_t waiters; /* other threads that turned out to depend on it */
	uint16_t lock_waiters;
};

struct instant {
	uint64_t time_ns;
	LIST(struct note) notes;
};

/* A link is the index of a note in its moment plus 1, or 0, with these flags. */
#define LINK_BORROWED (1U << 31)
#define LINK_LOCK (1U << 30)
#define LINK_NOTE (LINK_LOCK - 1)

struct past {
	struct stay *stay; /* the present one, once a moment has noted it */
	const void *origin; /* two pasts with one origin have not parted since the last moment */
	uint64_t slack_ns; /* how long its ties have lasted */
	unsigned int waits; /* the ties since it last took a past over */
	unsigned int wake_ups;
	uint64_t naps; /* sleeps on a timer since another thread last woke it */
	uint64_t nap_began_ns;
	uint64_t nap_ended_ns;
	/* How many moments noted it, and how many of those when it was not waiting for another. */
	unsigned int noted;
	unsigned int engaged;
	uint64_t engaged_until_ns;
	uint32_t links[MOMENTS];
};

struct moments {
	struct instant row[MOMENTS];
	size_t count;
	/* How many moments there would have been for each one, had none been dropped. */
	uint64_t stride;
};

void moments_free(struct moments *moments, struct family *family);
/* Begins a moment, for which the caller then notes each thread. It may drop older ones. */
void moments_add(struct moments *moments, struct family *family, uint64_t time_ns);
/* @spot is where the thread is. It stays there until the next past_end_stay(). */
void moments_note(struct moments *moments, struct member_thread *thread, struct spot *spot);

/* Gives a new thread a copy of the past of @parent, which may be NULL. */
void past_begin(struct member_thread *thread, const struct member_thread *parent);
/* The thread's present stay is over. If it was a sleep, it gets the thread's waker. */
void past_end_stay(struct member_thread *thread);
/* @waker is ending the sleep of @thread. Call it before past_end_stay(). */
void past_follow(struct moments *moments, struct member_thread *thread,
		 const struct member_thread *waker, bool lock);
/* The thread whose past stands for its process's, if @thread is the last to exit. */
const struct member_thread *thread_that_ended(const struct member_thread *thread);

#endif /* DUMP_CAPTURE_STOCK_PASTS_H */

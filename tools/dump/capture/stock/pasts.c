// SPDX-License-Identifier: MIT
#include "capture/stock/pasts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* In a tie, the waits are under one part in so many of the time since the pasts parted. */
#define TIE_PARTS 10

static void release_stay(struct stay *stay)
{
	if (!stay || --stay->holds)
		return;
	thread_release(stay->thread);
	free(stay);
}

static void clear_instant(struct instant *instant)
{
	for_each_row(note, instant->notes)
		release_stay(note->stay);
	free(instant->notes.row);
}

void moments_free(struct moments *moments, struct family *family)
{
	for_each_row(thread, family->live)
		past_end_stay(*thread);
	for_each_mutable(instant, *moments)
		clear_instant(instant);
}

static void thin_past(struct past *past)
{
	for (size_t i = 0; i < MOMENTS; i++)
		past->links[i] = i < MOMENTS / 2 ? past->links[2 * i] : 0;
}

/* Threads that have been folded can no longer be found, so nobody asks for their pasts. */
static void drop_every_other(struct moments *moments, struct family *family)
{
	for (size_t i = 0; i < MOMENTS / 2; i++) {
		clear_instant(&moments->row[2 * i + 1]);
		moments->row[i] = moments->row[2 * i];
	}
	moments->count = MOMENTS / 2;
	moments->stride *= 2;
	for_each_row(thread, family->live)
		thin_past((*thread)->past);
	for_each_row(thread, family->exited_threads)
		thin_past((*thread)->past);
}

void moments_add(struct moments *moments, struct family *family, uint64_t time_ns)
{
	if (moments->count == MOMENTS)
		drop_every_other(moments, family);
	moments->row[moments->count++] = (struct instant){ time_ns };
}

void moments_note(struct moments *moments, struct member_thread *thread, struct spot *spot)
{
	static const enum khprof_cause causes[DOING_NOTHING] = {
		[DOING_RUNNING] = KHPROF_CAUSE_CPU,
		[DOING_PREEMPTED] = KHPROF_CAUSE_RUNQUEUE,
		[DOING_WOKEN] = KHPROF_CAUSE_RUNQUEUE,
	};
	struct instant *instant = &moments->row[moments->count - 1];
	struct past *past = thread->past;

	if (past->stay && past->stay->spot != spot)
		past_end_stay(thread);
	if (!past->stay) {
		past->stay = allocated(malloc(sizeof(*past->stay)));
		*past->stay = (struct stay){ 1, thread_hold(thread), spot, causes[thread->doing] };
	}
	past->stay->holds++;
	APPEND(instant->notes, (struct note){ past->stay });
	past->links[moments->count - 1] = (uint32_t)instant->notes.count;
	past->origin = thread;
}

void past_begin(struct member_thread *thread, const struct member_thread *parent)
{
	thread->past = allocated(calloc(1, sizeof(*thread->past)));
	thread->past->origin = parent ? parent->past->origin : thread;
	if (parent)
		memcpy(thread->past->links, parent->past->links, sizeof(thread->past->links));
}

void past_end_stay(struct member_thread *thread)
{
	struct stay *stay = thread->past->stay;

	if (!stay)
		return;
	stay->waker = thread->waker;
	thread->past->stay = NULL;
	release_stay(stay);
}

/* Any thread can be the last to exit, but nearly always it is the first that ends a process. */
const struct member_thread *thread_that_ended(const struct member_thread *thread)
{
	const struct member_thread *first = thread->process->first_thread;

	if (thread->process->live_threads || !first ||
	    (thread->end_ns - first->end_ns) * TIE_PARTS > first->end_ns - first->start_ns)
		return thread;
	return first;
}

static bool are_one(uint32_t a, uint32_t b)
{
	return a && !((a ^ b) & ~LINK_LOCK);
}

static bool is_tie(const struct moments *moments, const struct past *own, const struct past *other,
		   uint64_t now_ns)
{
	if (own->waits >= FEW_WAITS || other->wake_ups >= FEW_WAITS)
		return false;
	for (size_t i = moments->count; i-- && !are_one(own->links[i], other->links[i]);) {
		if (moments->row[i].time_ns + TIE_PARTS * own->slack_ns < now_ns)
			return true;
	}
	return false;
}

/* Lends @other's notes for the moments of the present sleep. */
static void borrow(struct moments *moments, const struct member_thread *thread,
		   const struct past *other, uint32_t flags)
{
	uint32_t *links = thread->past->links;

	for (size_t i = moments->count; i-- && moments->row[i].time_ns >= thread->left_ns;) {
		const uint32_t link = other->links[i] ?: links[i];
		struct note *note;

		if (!link)
			continue;
		links[i] = link | flags;
		note = &moments->row[i].notes.row[(link & LINK_NOTE) - 1];
		note->waiters += note->waiters < UINT16_MAX;
		note->lock_waiters += flags & LINK_LOCK && note->lock_waiters < UINT16_MAX;
	}
}

static void take_over(const struct moments *moments, struct past *own, const struct past *other)
{
	for (size_t i = moments->count; i-- && !are_one(own->links[i], other->links[i]);)
		own->links[i] = other->links[i] ?: own->links[i];
	own->slack_ns = 0;
	own->waits = 0;
}

/* A thread that naps over and over, and was in its last nap by then, may only have been told to stop. */
static uint64_t kept_since(const struct past *waker, uint64_t began_ns)
{
	return waker->naps > 1 && waker->nap_began_ns < began_ns ?
		       MAX(began_ns, waker->nap_ended_ns) :
		       began_ns;
}

void past_follow(struct moments *moments, struct member_thread *thread,
		 const struct member_thread *waker, bool lock)
{
	const struct past *other = thread_that_ended(waker)->past;
	const uint64_t now_ns = thread->waker.time_ns;
	struct past *own = thread->past;
	bool lends = lock;

	if (own->origin == other->origin)
		return;
	if (!lock) {
		own->slack_ns += now_ns - MIN(now_ns, kept_since(other, thread->left_ns));
		own->waits++;
		own->wake_ups += own->wake_ups < FEW_WAITS;
		lends = is_tie(moments, own, other, now_ns);
		if (!lends)
			take_over(moments, own, other);
	}
	borrow(moments, thread, other, (lends ? LINK_BORROWED : 0) | (lock ? LINK_LOCK : 0));
	/* After a tie the next wake-up must come here again, to add to the slack. */
	if (lock || !lends)
		own->origin = other->origin;
}

// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "observe/stage_log_index.h"
#include "region/region.h"

#define FIRST_ROOM 8

struct khprof_indexed_thread *khprof_log_index_find(const struct khprof_log_index *all,
						    uint32_t tid)
{
	struct khprof_indexed_thread *thread = all->bucket[tid % KHPROF_COUNT_OF(all->bucket)];

	while (thread && thread->tid != tid)
		thread = thread->next;
	return thread;
}

size_t khprof_intervals_begun(const struct khprof_indexed_thread *thread, uint64_t time_ns)
{
	size_t low = 0, high = thread->count;

	/* A shortcut: a new interval nearly always goes last, or just before the open one. */
	if (high > 2 && thread->row[high - 2].start_ns <= time_ns)
		low = high - 1;
	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (thread->row[middle].start_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct khprof_indexed_thread *begin(struct khprof_log_index *all, uint32_t tid)
{
	struct khprof_indexed_thread **bucket = &all->bucket[tid % KHPROF_COUNT_OF(all->bucket)];
	struct khprof_indexed_thread *thread = calloc(1, sizeof(*thread));

	if (thread) {
		thread->tid = tid;
		thread->next = *bucket;
		*bucket = thread;
	}
	return thread;
}

static bool make_room(struct khprof_indexed_thread *thread)
{
	const size_t room = thread->room ? 2 * thread->room : FIRST_ROOM;
	struct khprof_indexed_interval *intervals;

	if (thread->count < thread->room)
		return true;
	intervals = realloc(thread->row, room * sizeof(*intervals));
	if (!intervals)
		return false;
	thread->row = intervals;
	thread->room = room;
	return true;
}

bool khprof_log_index_add(struct khprof_log_index *all, uint32_t tid,
			  struct khprof_indexed_interval interval)
{
	struct khprof_indexed_thread *thread = khprof_log_index_find(all, tid) ?: begin(all, tid);
	struct khprof_indexed_interval *intervals;
	size_t at;

	if (!thread || !make_room(thread))
		return false;
	intervals = thread->row;
	at = khprof_intervals_begun(thread, interval.start_ns);
	while (at && intervals[at - 1].start_ns == interval.start_ns &&
	       intervals[at - 1].kind >= interval.kind)
		at--;
	if (at == thread->count || intervals[at].start_ns != interval.start_ns ||
	    intervals[at].kind != interval.kind)
		memmove(&intervals[at + 1], &intervals[at],
			(thread->count++ - at) * sizeof(*intervals));
	intervals[at] = interval;
	return true;
}

static void drop(struct khprof_indexed_thread **link)
{
	struct khprof_indexed_thread *thread = *link;

	*link = thread->next;
	free(thread->row);
	free(thread);
}

/* Returns whether any interval remains. A thread that has left needs none, like an unknown one. */
static bool trim(struct khprof_indexed_thread *thread, uint64_t time_ns)
{
	size_t gone = khprof_intervals_begun(thread, time_ns);

	if (gone && thread->row[gone - 1].kind != KHPROF_INDEXED_LEFT)
		gone--;
	thread->count -= gone;
	if (gone)
		memmove(thread->row, &thread->row[gone], thread->count * sizeof(*thread->row));
	return thread->count;
}

void khprof_log_index_trim(struct khprof_log_index *all, uint64_t time_ns)
{
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(all->bucket); i++) {
		struct khprof_indexed_thread **link = &all->bucket[i];

		while (*link) {
			if (trim(*link, time_ns))
				link = &(*link)->next;
			else
				drop(link);
		}
	}
}

void khprof_log_index_clear(struct khprof_log_index *all)
{
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(all->bucket); i++) {
		while (all->bucket[i])
			drop(&all->bucket[i]);
	}
}

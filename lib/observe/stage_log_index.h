/* SPDX-License-Identifier: MIT */
/*
 * The stage log's index. It holds, for each thread, the intervals that the reader has taken from
 * the log, in order of start, so that the interval at any recent time can be looked up.
 */
#ifndef KHPROF_OBSERVE_STAGE_LOG_INDEX_H
#define KHPROF_OBSERVE_STAGE_LOG_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Entries that start at the same time are ordered as their kinds are here. */
enum khprof_indexed_kind {
	KHPROF_INDEXED_LEFT, /* a mark: the thread is in no span from here until it joins */
	KHPROF_INDEXED_JOINED, /* a mark: the thread joined the run here */
	KHPROF_INDEXED_IN_STAGE
};

struct khprof_indexed_interval {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t stage_key; /* the label set and the stage row, as in region/stage_log.h */
	enum khprof_indexed_kind kind;
};

/* One thread's intervals. @next leads to the next thread in the same bucket. */
struct khprof_indexed_thread {
	struct khprof_indexed_thread *next;
	uint32_t tid;
	size_t count;
	size_t room;
	struct khprof_indexed_interval *row;
};

/* A hash table of threads, by tid. A zeroed one is empty. */
struct khprof_log_index {
	struct khprof_indexed_thread *bucket[1024];
};

/* Returns NULL if the index has nothing of the thread. */
struct khprof_indexed_thread *khprof_log_index_find(const struct khprof_log_index *all,
						    uint32_t tid);

/* How many of the thread's intervals start at or before @time_ns. */
size_t khprof_intervals_begun(const struct khprof_indexed_thread *thread, uint64_t time_ns);

/* Adds @interval, which replaces any of the same start and kind. False without memory. */
bool khprof_log_index_add(struct khprof_log_index *all, uint32_t tid,
			  struct khprof_indexed_interval interval);

/* Drops the intervals that say nothing about @time_ns or any later time. */
void khprof_log_index_trim(struct khprof_log_index *all, uint64_t time_ns);
void khprof_log_index_clear(struct khprof_log_index *all);

#endif /* KHPROF_OBSERVE_STAGE_LOG_INDEX_H */

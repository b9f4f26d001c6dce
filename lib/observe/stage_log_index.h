/* SPDX-License-Identifier: MIT */
/* What the reader of a stage log keeps of each thread: its stretches, in order of start. */
#ifndef KHPROF_OBSERVE_STAGE_LOG_INDEX_H
#define KHPROF_OBSERVE_STAGE_LOG_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of two that start together, the later kind here comes later. */
enum khprof_indexed_kind {
	KHPROF_INDEXED_LEFT, /* it is in no span from here until it joins */
	KHPROF_INDEXED_JOINED, /* it has no length */
	KHPROF_INDEXED_IN_STAGE
};

struct khprof_indexed_interval {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t labelled_row;
	enum khprof_indexed_kind kind;
};

struct khprof_indexed_thread {
	struct khprof_indexed_thread *next;
	uint32_t tid;
	size_t count;
	size_t room;
	struct khprof_indexed_interval *row;
};

/* Zeroed, it is empty. */
struct khprof_log_index {
	struct khprof_indexed_thread *bucket[1024];
};

/* NULL if the thread has none. */
struct khprof_indexed_thread *khprof_log_index_find(const struct khprof_log_index *all,
						    uint32_t tid);

/* How many of its intervals start by @time_ns. */
size_t khprof_intervals_begun(const struct khprof_indexed_thread *thread, uint64_t time_ns);

/* It replaces one of the same start and kind. False without memory. */
bool khprof_log_index_add(struct khprof_log_index *all, uint32_t tid,
			  struct khprof_indexed_interval interval);

/* Drops what says nothing of @time_ns or later. */
void khprof_log_index_trim(struct khprof_log_index *all, uint64_t time_ns);
void khprof_log_index_clear(struct khprof_log_index *all);

#endif /* KHPROF_OBSERVE_STAGE_LOG_INDEX_H */

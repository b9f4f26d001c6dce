/* SPDX-License-Identifier: MIT */
/* The threads that perf is following, and the stack with which each last left its CPU. */
#ifndef DUMP_CAPTURE_PERF_THREAD_TABLE_H
#define DUMP_CAPTURE_PERF_THREAD_TABLE_H

#include "capture/perf/ring.h"
#include "lib/observe/stage_log_reader.h"

/* Both are padded with zeros. */
struct thread_names {
	char program[THREAD_NAME_ROOM]; /* from its process's last exec */
	char thread[THREAD_NAME_ROOM];
};

struct followed_thread {
	pid_t tid;
	pid_t pid;
	struct thread_names names;
	bool covered; /* the thread is sure to have all the events */
	uint32_t origin; /* the origin (see events.h) of the events whose ticks count for it */
	uint64_t attached_ns; /* when it got events of its own; 0 once it has forked since */
	unsigned int rates_seen; /* a bit for each tick rate at which it has had a tick */
	uint64_t cpu_ns; /* its CPU time, as estimated from those ticks */
	/* The rest describes the wait that the thread is in, if it is blocked. */
	bool blocked;
	bool counted; /* the wait is already in the count of waits */
	bool seen_leaving; /* perf saw it leave its CPU; otherwise it was found asleep */
	uint64_t left_ns;
	uint64_t counted_ns; /* a collection has taken the wait up to here */
	struct khprof_logged_stage where;
	struct thread_image image; /* without registers if there is none */
	void *copy; /* the buffer that @image points into */
};

/* The rows are in order of tid. A pointer to one lasts until the table next changes. */
struct thread_table {
	struct followed_thread *row;
	size_t count;
};

/* Returns NULL if the table does not have the thread. */
struct followed_thread *thread_table_find(const struct thread_table *table, pid_t tid);
/* Adds the thread if it is new. */
struct followed_thread *thread_table_get(struct thread_table *table, pid_t pid, pid_t tid);
void thread_table_remove(struct thread_table *table, pid_t tid);
void thread_table_remove_process(struct thread_table *table, pid_t pid);
bool thread_table_has_process(const struct thread_table *table, pid_t pid);
void thread_table_clear(struct thread_table *table);

/* Adds the threads that procfs lists. */
void thread_table_add_process(struct thread_table *table, pid_t pid);
/* Takes the thread's names from procfs, and returns whether it is asleep. */
bool followed_look_up(struct followed_thread *thread);
/* Keeps a copy of @image, which comes from one record and has @registers registers. */
void followed_keep_image(struct followed_thread *thread, const struct thread_image *image,
			 size_t registers);

/* Maps RING_SCRATCH_BYTES that no core dump includes, since a stack can hold secrets. */
void *stack_buffer_new(void);
/* Accepts NULL. */
void stack_buffer_free(void *buffer);

#endif /* DUMP_CAPTURE_PERF_THREAD_TABLE_H */

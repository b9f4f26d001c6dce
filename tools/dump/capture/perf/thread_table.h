/* SPDX-License-Identifier: MIT */
/* The threads that perf is following, and the stack with which each last left its CPU. */
#ifndef DUMP_CAPTURE_PERF_THREAD_TABLE_H
#define DUMP_CAPTURE_PERF_THREAD_TABLE_H

#include "capture/perf/ring.h"
#include "lib/observe/stage_log_reader.h"

struct followed {
	pid_t tid;
	pid_t pid;
	char name[THREAD_NAME_ROOM]; /* padded with zeros */
	bool covered; /* it is sure to have all the events */
	uint32_t origin; /* of the events whose ticks count for it */
	uint64_t attached_ns; /* when it got events of its own; 0 once it has forked since */
	unsigned int gears_seen; /* a bit for each that has ticked for it */
	uint64_t cpu_ns; /* by those ticks */
	bool blocked;
	bool counted; /* a collection has had the wait */
	bool seen_leaving; /* or else it was found asleep */
	uint64_t left_ns;
	uint64_t counted_ns; /* a collection has taken the wait up to here */
	struct khprof_whereabouts where;
	struct thread_image image; /* without registers if there is none */
	void *copy; /* what that points into */
};

/* In order of tid. A pointer to a row lasts until the next change. */
struct roster {
	struct followed *row;
	size_t count;
	size_t room;
};

/* NULL if there is none. */
struct followed *roster_find(const struct roster *roster, pid_t tid);
/* Adds the thread if it is new. */
struct followed *roster_get(struct roster *roster, pid_t pid, pid_t tid);
void roster_remove(struct roster *roster, pid_t tid);
void roster_remove_process(struct roster *roster, pid_t pid);
bool roster_has_process(const struct roster *roster, pid_t pid);
void roster_clear(struct roster *roster);

/* Adds the threads that procfs lists. */
void roster_add_process(struct roster *roster, pid_t pid);
/* Takes the thread's name from procfs, and returns whether it is asleep. */
bool followed_look_up(struct followed *thread);
/* Copies @image, which is of one record and has @registers of them. */
void followed_keep_image(struct followed *thread, const struct thread_image *image,
			 size_t registers);

/* RING_SCRATCH_BYTES that no core dump includes: a stack can hold the program's secrets. */
void *stack_buffer_new(void);
/* Accepts NULL. */
void stack_buffer_free(void *buffer);

#endif /* DUMP_CAPTURE_PERF_THREAD_TABLE_H */

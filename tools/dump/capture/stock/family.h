/* SPDX-License-Identifier: MIT */
/*
 * The *family* is a command's threads and processes, as they are followed from outside. Either
 * perf's events keep it up to date (accounts.c), or looks at procfs do (looks.c).
 */
#ifndef DUMP_CAPTURE_STOCK_FAMILY_H
#define DUMP_CAPTURE_STOCK_FAMILY_H

#include "base/containers.h"
#include "base/errors.h"
#include "capture/perf/ring.h"
#include "capture/stock/sights.h"
#include "lib/observe/stage_log_reader.h"
#include "model/record.h"

struct member_thread;

#define STAGE_ROWS (KHPROF_WORD_ROW_MASK + 1)

/* A stage, and the names of a program and of one of its threads. */
struct spot {
	uint32_t row;
	char program[THREAD_NAME_ROOM];
	char thread[THREAD_NAME_ROOM];
	/* That was the key. */
	struct khprof_tick_row ticks;
	/*
	 * What its sleeps are mostly seen to be for, by Boyer and Moore's vote: first those that
	 * something else ended, and then those that a thread of the family did.
	 */
	struct habit {
		struct sight sight;
		uint64_t lead;
	} habits[2];
};

struct member {
	struct khprof_process_row row; /* its times are on the run's clock */
	char name[THREAD_NAME_ROOM];
	unsigned int holds;
	unsigned int live_threads;
	unsigned int blocked_threads;
	struct member *parent; /* it is held until this process exits */
	struct member_thread *first_thread; /* or NULL, once it has been folded */
	/* A futex that is a lock, since threads that wait there also wake each other from there. */
	uint64_t lock_futex;
	bool listens;
	uint64_t searched_ns; /* when its descriptors were last searched for a listener */
};

enum doing {
	DOING_RUNNING,
	DOING_PREEMPTED,
	DOING_BLOCKED,
	DOING_WOKEN,
	DOING_NOTHING /* it has exited */
};

/* What ended a sleep. */
struct waker {
	enum khprof_cause cause;
	bool soft; /* the interrupt was a soft one */
	struct spot *spot; /* with KHPROF_CAUSE_TASK */
	uint64_t time_ns;
};

struct member_thread {
	pid_t tid;
	unsigned int holds;
	struct member *process;
	char name[THREAD_NAME_ROOM];
	uint64_t start_ns;
	uint64_t end_ns; /* KHPROF_UNKNOWN until it exits */
	struct khprof_kernel kernel;
	bool has_spans;
	struct spot *spot; /* the last that it was found at */
	uint32_t path_row; /* which of that stage's paths it had */
	size_t live_index;

	enum doing doing;
	uint64_t since_ns;
	/* The next four are about its present or last sleep. */
	uint64_t left_ns;
	struct waker waker;
	struct sight sight;
	uint64_t sighted_ns;
	uint64_t futex; /* the last that it was seen to wait on with a time limit */

	struct past *past; /* see pasts.h */

	/* For accounts.c. */
	uint64_t loss_charged_ns; /* how far the time of its lost records has been charged */
	bool has_sent; /* a packet to this machine, in its present time on a CPU */
	struct spot *ticked; /* where a tick found it in the kernel, until the reason is known */
	uint64_t tick_address;

	/* For looks.c. */
	uint64_t seen_round;
	double queue_share;
};

struct family {
	enum khprof_stock_source source;
	struct khprof_observer *observer;
	struct khprof_stage_log *log;
	struct member *command;
	uint64_t processes_begun;
	uint64_t threads_begun;

	htab_t threads; /* by tid: the live ones, and the exited ones that still have a row */
	htab_t spots;
	LIST(struct member_thread *) live;
	/* These have exited, the oldest first. Past a limit, the oldest are folded into sums. */
	LIST(struct member_thread *) exited_threads;
	LIST(struct member *) exited_processes;
	LIST(struct khprof_task_row) thread_sums;
	LIST(struct khprof_program_row) program_sums;
};

void family_init(struct family *family, struct khprof_observer *observer,
		 enum khprof_stock_source source);
void family_free(struct family *family);
/* Zeros for the figures that perf's events count. */
struct khprof_kernel family_no_usage(const struct family *family);

/* The newest thread that has had this id, which may have exited, or NULL. */
struct member_thread *family_find(const struct family *family, pid_t tid);
/* Adds a thread, and its process if that is new. It takes its names from @parent, if any. */
struct member_thread *family_add(struct family *family, pid_t pid, pid_t tid,
				 const struct member_thread *parent, uint64_t time_ns);
void family_exit(struct family *family, struct member_thread *thread, uint64_t time_ns);
/* Ends every thread at @time_ns, and notes which processes were still alive. */
void family_end(struct family *family, uint64_t time_ns);

/* Notes whether the parent is waiting now, which is as near to the process's exit as is known. */
void process_note_parent(struct member *process);

/* Changes what the thread is doing. */
void thread_begin(struct member_thread *thread, enum doing doing, uint64_t time_ns);
/* A thread lasts as long as something holds it. */
struct member_thread *thread_hold(struct member_thread *thread);
void thread_release(struct member_thread *thread);

struct spot *family_spot(struct family *family, struct member_thread *thread, uint32_t row);
/* The thread's spot at a moment at which it was interrupted or off its CPU. */
struct spot *family_spot_at(struct family *family, struct member_thread *thread, uint64_t time_ns);

/* Gives @kernel those figures of @more that it does not know. */
void kernel_complete(struct khprof_kernel *kernel, const struct khprof_kernel *more);

void spot_note_sight(struct spot *spot, const struct sight *sight, bool by_member);
/* @sight if it was seen, and otherwise what such sleeps are mostly for. */
const struct sight *spot_presume(const struct spot *spot, const struct sight *sight,
				 bool by_member);
/* What a sleep was for, by what ended it and what was seen of it. */
enum khprof_cause cause_of_sleep(const struct waker *waker, const struct sight *sight);

#endif /* DUMP_CAPTURE_STOCK_FAMILY_H */

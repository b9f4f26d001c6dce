/* SPDX-License-Identifier: MIT */
/*
 * A source takes one kind of profile. This is the interface through which the profiler drives the
 * sources, and the helpers that they share.
 */
#ifndef DUMP_CAPTURE_SOURCE_H
#define DUMP_CAPTURE_SOURCE_H

#include "khprof_uapi.h"
#include "capture/profiler.h"
#include "lib/observe/live_run.h"
#include "stacks/stacks.h"

/* What the profiler shares with its sources. It outlasts them. */
struct profile_context {
	struct profile_options options;
	struct khprof_observer *observer;
	struct stack_table *stacks;
	uint64_t run_start_ns; /* on the run's clock; known from the first poll on */
	bool skips_past; /* leave out what the run did before the profiler's start */
	/* The interval that the present collection covers, as times since the run's start. */
	uint64_t since_ns;
	uint64_t until_ns;
};

/*
 * One wait of a thread, from going to sleep until it was back on a CPU. Times are the run clock's.
 */
struct off_cpu_wait {
	pid_t pid;
	pid_t tid;
	uint64_t left_ns;
	uint64_t back_ns;
	uint64_t stack; /* an index, or a STACK_* value */
	uint32_t label_set;
};

/* Most of the functions match the profiler's own. All but collect and free may be NULL. */
struct source {
	void (*enter)(struct source *source);
	void (*start)(struct source *source, pid_t pid, bool running);
	/* Called every 10 ms or as poll_ns asks, and once more before each collection. */
	void (*poll)(struct source *source);
	/* Called after each wait that perf saw from start to end. A thread's come in order. */
	void (*blocked)(struct source *source, const struct off_cpu_wait *off_cpu);
	void (*collect)(struct source *source, struct record *record);
	/* Called after every source's collect, once the record has its stacks. */
	void (*collected)(struct source *source, struct record *record);
	void (*free)(struct source *source);
	uint64_t pending; /* events taken since the last collection */
	uint64_t exits; /* of tasks that it has seen since the last collection */
	uint64_t poll_ns; /* how long its next poll can wait, or 0 for the shortest time */
};

/* These do not fail: a source that cannot work adds a gap when it is collected. */
struct source *lock_source(const struct profile_context *context);
struct source *syscall_source(const struct profile_context *context);
struct source *heap_source(const struct profile_context *context);
/*
 * The source of the CPU and off-CPU profiles, and of the stacks at which locks are waited for.
 * It adds its rings to the epoll @wakeups. @listener, which may be NULL, is told of each wait.
 */
struct source *sampler_source(const struct profile_context *context, int wakeups,
			      struct source *listener);

/* Adds a gap to @record. Both strings are copied. @count may be KHPROF_UNKNOWN. */
void profile_add_gap(struct record *record, const char *what, const char *reason, uint64_t count);
/* Turns a time on the run's clock into the time since the run's start. */
uint64_t profile_time(const struct profile_context *context, uint64_t run_clock_ns);
/* The name of a stage row: NULL for outside, and UNATTRIBUTED for a row without a name. */
const char *profile_stage(const struct profile_context *context, struct record *record,
			  uint32_t row);
/* Names a sample's site. @label_set is 0 for none, and @stack is an index or a STACK_* value. */
struct site profile_site(const struct profile_context *context, struct record *record, uint32_t row,
			 uint32_t label_set, uint64_t stack);

/*
 * Fetches the rows of a profile that the module takes, by the ioctl @request, with room for @room
 * rows. Returns 0 or -errno, which is -ENODEV in userspace mode.
 */
int module_rows_fetch(const struct profile_context *context, unsigned long request, void *rows,
		      size_t row_size, size_t room, struct khprof_profile *reply);
/* Adds the gap @what, with a remedy, for an error that module_rows_fetch() returned. */
void module_rows_explain(struct record *record, const char *what, unsigned long request, int err);

#endif /* DUMP_CAPTURE_SOURCE_H */

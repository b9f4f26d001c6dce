/* SPDX-License-Identifier: MIT */
/* What the profiler drives: one source for each kind of profile. */
#ifndef DUMP_CAPTURE_SOURCE_H
#define DUMP_CAPTURE_SOURCE_H

#include "khprof_uapi.h"
#include "capture/profiler.h"
#include "lib/observe/live_run.h"
#include "stacks/stacks.h"

/* It outlasts the sources. */
struct profile_context {
	struct profile_options options;
	struct khprof_observer *observer;
	struct stack_table *stacks;
	uint64_t run_start_ns; /* on the run's clock; known from the first poll on */
	bool skips_past; /* what the run did before the profiler's start */
	/* During a collection, what it covers, as times since the run's start. */
	uint64_t since_ns;
	uint64_t until_ns;
};

/* A thread's time off its CPU, from going to sleep until it was back. */
struct off_cpu_wait {
	pid_t pid;
	pid_t tid;
	uint64_t left_ns; /* on the run's clock, like the next */
	uint64_t back_ns;
	uint64_t stack; /* an index, or a STACK_* value */
	uint32_t label_set;
};

/* The members match the profiler's functions. All but collect and free may be NULL. */
struct source {
	void (*enter)(struct source *source);
	void (*start)(struct source *source, pid_t pid, bool running);
	/* Every 10 ms or as poll_ns asks, and once more before each collection. */
	void (*poll)(struct source *source);
	/* Each one that perf saw whole, after it ended; a thread's come in order. */
	void (*blocked)(struct source *source, const struct off_cpu_wait *off_cpu);
	void (*collect)(struct source *source, struct record *record);
	/* After every source's collect, once the record has its stacks. */
	void (*collected)(struct source *source, struct record *record);
	void (*free)(struct source *source);
	uint64_t pending;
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

/* Both strings are copied. @count may be KHPROF_UNKNOWN. */
void profile_add_gap(struct record *record, const char *what, const char *reason, uint64_t count);
/* From the run's clock to the time since its start. */
uint64_t profile_time(const struct profile_context *context, uint64_t run_clock_ns);
/* The name of a stage row, as model.h has it. */
const char *profile_stage(const struct profile_context *context, struct record *record,
			  uint32_t row);
/* @row is a stage row, @label_set 0 for none, and @stack an index or a STACK_* value. */
struct site profile_site(const struct profile_context *context, struct record *record, uint32_t row,
			 uint32_t label_set, uint64_t stack);

/*
 * Makes the ioctl @request with room for @room rows. Returns 0 or -errno, and
 * -ENODEV in userspace mode.
 */
int module_rows_fetch(const struct profile_context *context, unsigned long request, void *rows,
		      size_t row_size, size_t room, struct khprof_profile *reply);
/* Adds the gap @what for an error of that, with the remedy. */
void module_rows_explain(struct record *record, const char *what, unsigned long request, int err);

#endif /* DUMP_CAPTURE_SOURCE_H */

/* SPDX-License-Identifier: MIT */
/*
 * libkhprof: counters and spans that the kernel's statistics are filed under.
 *
 * Functions that return int give 0 or a negative errno. The recording calls
 * (spans, metrics, events, entering and leaving jobs) do nothing while no run is
 * going, leave errno alone, and may be used from any thread and signal handler.
 * A thread's first such call sets the thread up; in a process's later runs, that
 * can wait for the thread's first span. After that the calls make no system
 * call, take no lock and allocate nothing.
 *
 * Under khprof-dump record, a run is going from the moment that the library is
 * loaded, so a program need not call khprof_start().
 *
 * With KHPROF_DISABLE defined, every call compiles to nothing but its arguments'
 * side effects, and the program needs no library.
 */
#ifndef KHPROF_H
#define KHPROF_H

#if defined(__SIZEOF_POINTER__) && __SIZEOF_POINTER__ < 8 && !defined(KHPROF_DISABLE)
#error "libkhprof is for 64-bit programs only; khprof-dump record can still profile a 32-bit one"
#endif

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#include "khprof_figures.h"

#ifdef KHPROF_DISABLE
#define KHPROF_API static inline
#else
#define KHPROF_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Names */

/* The longest name, in bytes. */
#define KHPROF_NAME_MAX 100

typedef struct khprof_stage_handle {
	uint32_t id;
} khprof_stage_t;

typedef struct khprof_counter_handle {
	uint32_t id;
} khprof_counter_t;

typedef struct khprof_gauge_handle {
	uint32_t id;
} khprof_gauge_t;

typedef struct khprof_distribution_handle {
	uint32_t id;
} khprof_distribution_t;

typedef struct khprof_indexed_handle {
	uint32_t id;
} khprof_indexed_t;

typedef struct khprof_queue_handle {
	uint32_t id;
} khprof_queue_t;

typedef struct khprof_cache_handle {
	uint32_t id;
} khprof_cache_t;

typedef struct khprof_event_handle {
	uint32_t id;
} khprof_event_t;

typedef struct khprof_annotation_handle {
	uint32_t id;
} khprof_annotation_t;

enum khprof_unit {
	KHPROF_UNIT_COUNT,
	KHPROF_UNIT_BYTES,
	KHPROF_UNIT_NANOSECONDS,
	KHPROF_UNIT_MILLISECONDS
};

/*
 * Each returns the handle for a name, which it copies. A handle is valid in
 * every run of the process, and the same name always gives the same one.
 *
 * On failure the id is 0 and errno is EINVAL (no name, or an unknown unit),
 * ENAMETOOLONG, EEXIST (a metric of another kind or unit has the name) or
 * ENOSPC. That handle is safe to use; the record counts what it loses.
 * The spans of a stage that there is no room for go to this one.
 */
#define KHPROF_OVERFLOW_STAGE "(overflow)"

KHPROF_API khprof_stage_t khprof_stage_define(const char *name);
KHPROF_API khprof_counter_t khprof_counter_define(const char *name, enum khprof_unit unit);
KHPROF_API khprof_gauge_t khprof_gauge_define(const char *name, enum khprof_unit unit);
KHPROF_API khprof_distribution_t khprof_distribution_define(const char *name,
							    enum khprof_unit unit);
KHPROF_API khprof_indexed_t khprof_indexed_define(const char *name, enum khprof_unit unit);
KHPROF_API khprof_queue_t khprof_queue_define(const char *name);
KHPROF_API khprof_cache_t khprof_cache_define(const char *name);
KHPROF_API khprof_event_t khprof_event_define(const char *name);
KHPROF_API khprof_annotation_t khprof_annotation_define(const char *name);

/* Where the ids of each kind's predefined handles begin. */
enum {
	KHPROF_FIRST_METRIC_ID = 1,
	KHPROF_FIRST_QUEUE_ID = 176,
	KHPROF_FIRST_CACHE_ID = 192,
	KHPROF_FIRST_EVENT_ID = 208,
	KHPROF_FIRST_ANNOTATION_ID = 224,
	KHPROF_FIRST_INDEXED_ID = 240
};

#define KHPROF_PREDEFINED(type, symbol, family, number) \
	static const type symbol                        \
		__attribute__((unused)) = { KHPROF_FIRST_##family##_ID + (number) };
#define KHPROF_PREDEFINED_STAGE(number, symbol, name, macro_stage) \
	KHPROF_PREDEFINED(khprof_stage_t, KHPROF_STAGE_##symbol, METRIC, number)
#define KHPROF_PREDEFINED_COUNTER(number, symbol, name, unit) \
	KHPROF_PREDEFINED(khprof_counter_t, KHPROF_COUNTER_##symbol, METRIC, number)
#define KHPROF_PREDEFINED_GAUGE(number, symbol, name, unit) \
	KHPROF_PREDEFINED(khprof_gauge_t, KHPROF_GAUGE_##symbol, METRIC, number)
#define KHPROF_PREDEFINED_DISTRIBUTION(number, symbol, name, unit) \
	KHPROF_PREDEFINED(khprof_distribution_t, KHPROF_DISTRIBUTION_##symbol, METRIC, number)
#define KHPROF_PREDEFINED_INDEXED(number, symbol, name, unit) \
	KHPROF_PREDEFINED(khprof_indexed_t, KHPROF_INDEXED_##symbol, INDEXED, number)
#define KHPROF_PREDEFINED_QUEUE(number, symbol, name) \
	KHPROF_PREDEFINED(khprof_queue_t, KHPROF_QUEUE_##symbol, QUEUE, number)
#define KHPROF_PREDEFINED_CACHE(number, symbol, name) \
	KHPROF_PREDEFINED(khprof_cache_t, KHPROF_CACHE_##symbol, CACHE, number)
#define KHPROF_PREDEFINED_EVENT(number, symbol, name) \
	KHPROF_PREDEFINED(khprof_event_t, KHPROF_EVENT_##symbol, EVENT, number)
#define KHPROF_PREDEFINED_ANNOTATION(number, symbol, name) \
	KHPROF_PREDEFINED(khprof_annotation_t, KHPROF_ANNOTATION_##symbol, ANNOTATION, number)
#include "khprof_predefined.h"
#undef KHPROF_PREDEFINED

enum khprof_retry_cause {
#define KHPROF_PREDEFINED_RETRY(number, symbol, name) KHPROF_RETRY_##symbol = (number),
#include "khprof_predefined.h"
};

/* Runs */

struct khprof_run;
struct khprof_snapshot;

enum khprof_state {
	KHPROF_STATE_CREATED,
	KHPROF_STATE_ACQUIRING,
	KHPROF_STATE_SCANNING,
	KHPROF_STATE_RESOLVING,
	KHPROF_STATE_VERIFYING,
	KHPROF_STATE_REPORTING,
	KHPROF_STATE_COMPLETED,
	KHPROF_STATE_FAILED
};

enum khprof_mode {
	KHPROF_MODE_USERSPACE,
	KHPROF_MODE_MODULE
};

enum khprof_detail {
	KHPROF_DETAIL_BASIC, /* scheduling and faults per stage */
	KHPROF_DETAIL_IO /* also I/O per stage; slows every system call a little */
};

/* Fail with the module's error instead of falling back to userspace mode. */
#define KHPROF_REQUIRE_MODULE (1U << 0)
/* Use userspace mode even where the module is loaded. */
#define KHPROF_NO_MODULE (1U << 1)
/* In userspace mode, measure CPU time per stage, at two system calls a span. */
#define KHPROF_THREAD_CPU_CLOCK (1U << 2)
/* Keep the newest spans and queue links one by one, as well as their totals. */
#define KHPROF_TIMELINE (1U << 3)
/* Count cycles, instructions and the like with perf_event_open(). */
#define KHPROF_HARDWARE_COUNTERS (1U << 4)
/* Log changes of stage, so that khprof-dump can give each stack sample its stage. */
#define KHPROF_STAGE_LOG (1U << 5)
/* Let the run's owner use khprof-dump predict --run, whose experiments pause its threads. */
#define KHPROF_ALLOW_EXPERIMENTS (1U << 6)
/* In userspace mode, give stages their times, switches and faults with perf_event_open(). */
#define KHPROF_PERF_EVENTS (1U << 7)

/* What a run measures, besides calls and the kernel's statistics. See docs/instrumenting.md. */
#define KHPROF_MEASURE_CALLS (1U << 0) /* always measured; given alone, nothing else is */
#define KHPROF_MEASURE_WALL_TIME (1U << 1)
#define KHPROF_MEASURE_CPU_TIME (1U << 2) /* implies KHPROF_THREAD_CPU_CLOCK */
#define KHPROF_MEASURE_ALLOCATIONS (1U << 3)
#define KHPROF_MEASURE_HEAP (1U << 4) /* frees and live bytes; implies allocations */
#define KHPROF_MEASURE_ALL 0x1fU

#define KHPROF_MAX_LABEL_KEYS 8
#define KHPROF_MAX_EVENTS (1U << 20)
#define KHPROF_MAX_SPANS (1U << 22)

/* Zero the struct and set its size. Zero is the default of every member. */
struct khprof_options {
	uint32_t size;
	uint32_t flags;
	uint32_t detail; /* enum khprof_detail */
	uint32_t max_tasks; /* alive at once; by default the module's limit, or 4,096 */
	uint32_t max_events; /* events and annotations kept; 2,048 by default */
	uint32_t max_spans; /* kept by KHPROF_TIMELINE; 65,536 by default */
	const char *label_keys; /* the keys to record, with commas between; none by default */
	uint32_t measure; /* KHPROF_MEASURE_*; by default all, but CPU time only with the module */
	uint32_t reserved;
	const char *output; /* where the run is saved at its end; by default KHPROF_OUTPUT */
};

/*
 * Starts a run that covers all threads of the process and what they start, or
 * joins the run that the process is in already, whose detail and limits then
 * apply. @options may be NULL. On failure *@run is NULL, which the other
 * functions accept. Errors: EALREADY, EINVAL, E2BIG (options from a later
 * version), ENOMEM, and those of the module under KHPROF_REQUIRE_MODULE.
 */
KHPROF_API int khprof_start(const struct khprof_options *options, struct khprof_run **run);

/*
 * Sets one key of the record's identity, such as "version" or "workload".
 * Errors: EINVAL, ENAMETOOLONG (a key over KHPROF_NAME_MAX bytes or a value
 * over 255), ENOSPC.
 */
KHPROF_API int khprof_identify(struct khprof_run *run, const char *key, const char *value);

/* Closes the process's row in the record's states, and opens one for @state. */
KHPROF_API int khprof_transition(struct khprof_run *run, enum khprof_state state);

/*
 * Ends the run, or leaves one that was joined, and releases @run. @status is
 * KHPROF_STATE_COMPLETED or KHPROF_STATE_FAILED; any other gives EINVAL and
 * changes nothing. If the run has an output, the last snapshot is saved there,
 * and an error in that is returned. Other threads may still be recording.
 */
KHPROF_API int khprof_finish(struct khprof_run *run, enum khprof_state status);

/*
 * Finishes, and gives the last snapshot, which the caller frees. A run that was only left
 * is still going in it. On failure *@last is NULL.
 */
KHPROF_API int khprof_finish_with_snapshot(struct khprof_run *run, enum khprof_state status,
					   struct khprof_snapshot **last);

/*
 * How much the application should say in its own diagnostics: what was last
 * set in this process, or else KHPROF_VERBOSITY as khprof_start() found it, or
 * else 0. It goes into the record, and changes nothing that khprof keeps.
 */
KHPROF_API unsigned int khprof_verbosity(void);
KHPROF_API void khprof_set_verbosity(unsigned int level);

/* Recording */

/* Whether a run is going. One load: use it to skip work done only to record. */
static inline int khprof_enabled(void);

struct khprof_span {
	uint64_t opaque[2];
};

/*
 * Spans nest, and end on the thread that began them. Ending one also ends any
 * still open inside it.
 */
static inline struct khprof_span khprof_span_begin(khprof_stage_t stage);
static inline void khprof_span_end(struct khprof_span span);

/*
 * Ends @span and begins one of @stage, at one reading of the clock: no time
 * falls between the two. It costs less than the two calls.
 */
static inline struct khprof_span khprof_span_next(struct khprof_span span, khprof_stage_t stage);

/* A span from here to the end of the enclosing block, however that is left. */
#define KHPROF_SCOPE(stage) KHPROF_SCOPE_NUMBERED(stage, __COUNTER__)

/*
 * The same without a handle, for the stage of a string literal or of the function's name. The first
 * time that each records, it defines its stage, which takes the library's lock.
 */
#define KHPROF_SCOPE_NAMED(name) KHPROF_SITE_NUMBERED("" name, __COUNTER__)
#define KHPROF_FUNCTION() KHPROF_SITE_NUMBERED(__func__, __COUNTER__)

/* The thread is waiting for other work, not doing its own. */
#define KHPROF_SPAN_BLOCKED (1U << 0)
/* No other thread can make progress meanwhile. */
#define KHPROF_SPAN_SERIAL (1U << 1)

/* A span whose time also counts as the stage's blocked or serial time. */
static inline struct khprof_span khprof_span_begin_as(khprof_stage_t stage, unsigned int flags);

struct khprof_label {
	const char *key;
	const char *value; /* at most KHPROF_NAME_MAX bytes; NULL or empty takes the label off */
};

/*
 * A span with @count labels, which it copies, on top of those that it inherits.
 * Spans inside it inherit them in turn. Keys that the run's options do not name
 * are ignored. @flags are as for khprof_span_begin_as().
 */
static inline struct khprof_span khprof_span_begin_labelled(khprof_stage_t stage,
							    unsigned int flags,
							    const struct khprof_label *labels,
							    size_t count);

/*
 * A span that only adds its nanoseconds to @counter. The thread stays in its
 * stage, and the span may end at any point, on any thread.
 */
static inline struct khprof_span khprof_span_begin_counter(khprof_counter_t counter);

struct khprof_suspended {
	uint64_t opaque[8];
};

/*
 * Takes a span off its thread, as a future does when it returns pending, and
 * uses @span up. Resuming, once, puts it on any thread of the process, in the
 * job, origin and labels that it had. To cancel one, resume and end it.
 */
static inline struct khprof_suspended khprof_span_suspend(struct khprof_span span);
static inline struct khprof_span khprof_span_resume(const struct khprof_suspended *suspended);

struct khprof_context {
	uint64_t opaque[4];
};

/*
 * A context is a thread's stage, job, origin and labels. Any threads of the process
 * can enter it, any number of times, and leave it with khprof_span_end(). Their work
 * meanwhile is that stage's and job's, but is not one more call.
 */
static inline struct khprof_context khprof_context_capture(void);
static inline struct khprof_span khprof_context_enter(const struct khprof_context *context);

/* Why a thread is doing its work: for the input itself, or for something made from it. */
enum khprof_origin {
	KHPROF_ORIGIN_ROOT,
	KHPROF_ORIGIN_DECODED,
	KHPROF_ORIGIN_DERIVED,
	KHPROF_ORIGIN_RETRIED
};

/* Applies to the spans that the thread begins from now on. Returns the previous origin. */
static inline enum khprof_origin khprof_set_origin(enum khprof_origin origin);

/* Adds to the bytes that a stage has moved or examined, for its throughput. */
static inline void khprof_add_bytes(khprof_stage_t stage, uint64_t bytes);

static inline void khprof_add(khprof_counter_t counter, uint64_t amount);

#define KHPROF_INDEXED_SLOTS 16

/* An add to a slot past the last is counted as out of range, and its amount is dropped. */
static inline void khprof_add_indexed(khprof_indexed_t counter, uint32_t slot, uint64_t amount);

/* A gauge keeps its last value and its highest. */
static inline void khprof_set(khprof_gauge_t gauge, uint64_t value);

/* A distribution keeps the count, sum, extremes and histogram of its values. */
static inline void khprof_observe(khprof_distribution_t distribution, uint64_t value);

#define KHPROF_NO_ITEM UINT64_MAX

/*
 * Each moves the queue's depth by one, never below 0. The two calls with one
 * @item, such as its address or number, are linked to give the time that it
 * waited, unless it is KHPROF_NO_ITEM. Call the first before the item can be taken.
 */
static inline void khprof_enqueue(khprof_queue_t queue, uint64_t item);
static inline void khprof_dequeue(khprof_queue_t queue, uint64_t item);
static inline void khprof_set_depth(khprof_queue_t queue, uint64_t depth);

static inline void khprof_cache_hit(khprof_cache_t cache);
static inline void khprof_cache_miss(khprof_cache_t cache);

/* Counts one attempt. */
static inline void khprof_retry(enum khprof_retry_cause cause);

/* The record counts every event and annotation, and keeps the newest of them. */
static inline void khprof_emit(khprof_event_t event, uint64_t value);
static inline void khprof_annotate(khprof_annotation_t annotation, uint64_t value);

/*
 * Emits the event's @first sampled calls in the run and then one in @every (none
 * for 0), up to @limit in all. The rest count as sampled out. Returns whether it emitted.
 */
static inline int khprof_emit_sampled(khprof_event_t event, uint64_t value, uint64_t first,
				      uint64_t every, uint64_t limit);

/*
 * Notes which backend a batch asked for, was given and ended on, and emits
 * KHPROF_EVENT_BACKEND_BATCH_COMPLETED. @recovered_from is NULL, or the backend
 * that failed, which also emits KHPROF_EVENT_BACKEND_RECOVERED. Each text is at
 * most KHPROF_NAME_MAX bytes, and only @workload may be empty.
 */
static inline void khprof_route_batch(const char *workload, const char *requested,
				      const char *selected, const char *completed,
				      const char *recovered_from);

/* For an allocator that has nowhere to keep a tag: frees then count for the run alone. */
#define KHPROF_NO_TAG UINT32_MAX

/*
 * Hooks for an allocator; they never call one. The tag, kept with the block,
 * credits its release to the stage that allocated it. Tag 0, and one from an
 * earlier run, count nothing.
 */
static inline uint32_t khprof_note_alloc(size_t bytes);
static inline void khprof_note_free(uint32_t tag, size_t bytes);

/* Snapshots */

/* The value of a figure that could not be measured; null in the record. */
#define KHPROF_UNKNOWN UINT64_MAX

/*
 * The members are those of the lists in khprof_figures.h, such as cpu_ns and minor_faults, and the
 * size never changes. docs/record.md defines them, and the figures of the structs below.
 */
#define KHPROF_MEMBER(symbol, name, unit, detail, noise, slack, label, meaning) uint64_t name;
#define KHPROF_PLUS_ONE(symbol, name, unit, detail, noise, slack, label, meaning) +1
#define KHPROF_STOCK_MEMBER(name, meaning) uint64_t name;
struct khprof_kernel {
	KHPROF_KERNEL_FIGURES(KHPROF_MEMBER)
	uint64_t reserved[20 - (0 KHPROF_KERNEL_FIGURES(KHPROF_PLUS_ONE))];
	KHPROF_STOCK_FIGURES(KHPROF_STOCK_MEMBER)
};
#undef KHPROF_STOCK_MEMBER
#undef KHPROF_MEMBER
#undef KHPROF_PLUS_ONE

/* The extremes are exact, and the percentiles within 7%. */
struct khprof_spread {
	uint64_t min;
	uint64_t max;
	uint64_t p50;
	uint64_t p90;
	uint64_t p95;
	uint64_t p99;
};

/* These figures are unknown in a run in which no allocator called the hooks. */
struct khprof_heap {
	uint64_t allocations;
	uint64_t frees;
	uint64_t allocated_bytes;
	uint64_t freed_bytes;
	uint64_t live_bytes;
	uint64_t peak_live_bytes;
};

/* The library allocates the structs whose names end in _stats, and may add to their ends. */

struct khprof_run_stats {
	uint64_t id; /* khprof-dump writes it as 12 hexadecimal digits */
	uint64_t mode; /* enum khprof_mode */
	uint64_t detail; /* enum khprof_detail */
	uint64_t wall_ns;
	uint64_t task_count;
	uint64_t peak_resident_bytes; /* of the largest process */
	struct khprof_kernel totals;
	struct khprof_kernel outside;
	struct khprof_kernel unattributed;
	struct khprof_heap heap;
	struct khprof_heap outside_heap;
	uint64_t peak_total_resident_bytes; /* of all the run's processes at once */
	uint64_t machine_suspended_ns; /* which wall_ns and all other times leave out */
	uint64_t steal_ns; /* of totals.cpu_ns, what the hypervisor took */
	uint64_t interrupt_ns; /* of totals.cpu_ns, what interrupt handlers took */
};

struct khprof_stage_stats {
	const char *name;
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns;
	struct khprof_spread duration_ns;
	struct khprof_kernel kernel;
	uint64_t suspended_ns;
	uint64_t blocked_calls;
	uint64_t blocked_ns;
	uint64_t serial_calls;
	uint64_t serial_ns;
	uint64_t derived_ns;
	uint64_t bytes;
	uint64_t first_start_ns;
	uint64_t last_end_ns;
	uint64_t thread_count;
	uint64_t busiest_thread_ns;
	struct khprof_heap heap;
};

enum khprof_kind {
	KHPROF_KIND_COUNTER,
	KHPROF_KIND_GAUGE,
	KHPROF_KIND_DISTRIBUTION
};

struct khprof_metric_stats {
	const char *name;
	uint64_t kind; /* enum khprof_kind */
	uint64_t unit; /* enum khprof_unit */
	uint64_t value; /* a counter's or distribution's sum; a gauge's last value */
	uint64_t count; /* of a distribution's values */
	struct khprof_spread spread; /* of a distribution; a gauge has only max */
};

#include "khprof_rows.h"

/* Copies the run's figures so far. The caller frees *@snapshot. */
KHPROF_API int khprof_snapshot_take(struct khprof_run *run, struct khprof_snapshot **snapshot);

/*
 * Gives what happened between two snapshots of one run, or EINVAL if they are of two
 * runs or in the wrong order. The caller frees *@difference.
 */
KHPROF_API int khprof_snapshot_subtract(const struct khprof_snapshot *later,
					const struct khprof_snapshot *earlier,
					struct khprof_snapshot **difference);

/* Accepts NULL. */
KHPROF_API void khprof_snapshot_free(struct khprof_snapshot *snapshot);

/*
 * The results belong to the snapshot. They are NULL for an index past the
 * last, or a name that is not there. Stages that were never entered, gauges
 * that were never set and unused predefined metrics are left out.
 */
KHPROF_API const struct khprof_run_stats *
khprof_snapshot_run(const struct khprof_snapshot *snapshot);
KHPROF_API const struct khprof_stage_stats *
khprof_snapshot_stage(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_metric_stats *
khprof_snapshot_metric(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_stage_stats *
khprof_snapshot_find_stage(const struct khprof_snapshot *snapshot, const char *name);
KHPROF_API const struct khprof_metric_stats *
khprof_snapshot_find_metric(const struct khprof_snapshot *snapshot, const char *name);

/* The other tables, in the same way. khprof_rows.h says what each holds, and in which order. */
KHPROF_API const struct khprof_summary_row *
khprof_snapshot_summary(const struct khprof_snapshot *snapshot);
KHPROF_API const struct khprof_identity_row *
khprof_snapshot_identity(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_gap_row *khprof_snapshot_gap(const struct khprof_snapshot *snapshot,
							    size_t index);
KHPROF_API const struct khprof_bucket_row *
khprof_snapshot_stage_bucket(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_bucket_row *
khprof_snapshot_metric_bucket(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_bucket_row *
khprof_snapshot_queue_bucket(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_span_row *
khprof_snapshot_span(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_link_row *
khprof_snapshot_link(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_event_row *
khprof_snapshot_event(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_event_total_row *
khprof_snapshot_event_total(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_route_row *
khprof_snapshot_route(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_backend_row *
khprof_snapshot_backend(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_queue_row *
khprof_snapshot_queue(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_cache_row *
khprof_snapshot_cache(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_retry_row *
khprof_snapshot_retry(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_indexed_row *
khprof_snapshot_indexed(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_state_row *
khprof_snapshot_state(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_state_total_row *
khprof_snapshot_state_total(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_task_row *
khprof_snapshot_task(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_job_row *khprof_snapshot_job(const struct khprof_snapshot *snapshot,
							    size_t index);
KHPROF_API const struct khprof_job_stage_row *
khprof_snapshot_job_stage(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_job_counter_row *
khprof_snapshot_job_counter(const struct khprof_snapshot *snapshot, size_t index);
KHPROF_API const struct khprof_path_row *
khprof_snapshot_path(const struct khprof_snapshot *snapshot, size_t index);

/* Writes a file for khprof-dump show. On failure an earlier file stays whole. */
KHPROF_API int khprof_save(const struct khprof_snapshot *snapshot, const char *path);

/* Jobs */

/* A piece of work, such as one request, that any threads of the process serve. */
typedef struct khprof_job_handle {
	uint64_t opaque;
} khprof_job_t;

struct khprof_job_visit {
	uint64_t opaque;
};

/*
 * Opens a job under the caller's own @id. With too many open, the record counts
 * a drop and the handle does nothing.
 */
static inline khprof_job_t khprof_job_begin(uint64_t id);

#define KHPROF_JOB_NAME_MAX 255

/*
 * Names an open job, for as long as the record keeps it. @name is copied, and cut to
 * KHPROF_JOB_NAME_MAX bytes. NULL or an empty text takes the name off.
 */
static inline void khprof_job_name(khprof_job_t job, const char *name);

/*
 * Between these two calls, the thread's counters, stage times and kernel statistics count
 * toward the job as well as the run. Visits nest, and the innermost one counts. They can be left
 * in any order.
 */
static inline struct khprof_job_visit khprof_job_enter(khprof_job_t job);
static inline void khprof_job_leave(struct khprof_job_visit visit);

/*
 * From now on an open job also keeps its own distributions, its stages' histograms and, in a run
 * with the timeline, its spans, for khprof_job_end() to give. This call takes a lock, and both make
 * system calls. Errors: ENOENT, ENOMEM.
 */
KHPROF_API int khprof_job_keep_details(khprof_job_t job);

/*
 * Closes a job that every thread has left. Unless @numbers is NULL, it receives
 * the job's wall time, totals, stages and counters, and the caller frees it.
 * Errors: ENOENT (the job is not open, or was dropped), ENOMEM.
 */
static inline int khprof_job_end(khprof_job_t job, struct khprof_snapshot **numbers);

#ifdef KHPROF_DISABLE
#include "khprof_disabled.h"
#else
#include "khprof_inline.h"
#endif

#define KHPROF_SCOPE_NUMBERED(stage, number) KHPROF_SCOPE_PASTED(stage, number)
#define KHPROF_SCOPE_PASTED(stage, number) KHPROF_SCOPE_SPAN(number) = khprof_span_begin(stage)
#define KHPROF_SCOPE_SPAN(number)                      \
	const struct khprof_span khprof_scope_##number \
		__attribute__((cleanup(khprof_scope_end), unused))

#define KHPROF_SITE_NUMBERED(name, number) KHPROF_SITE_PASTED(name, number)
#ifdef KHPROF_DISABLE
#define KHPROF_SITE_PASTED(name, number) \
	const size_t khprof_site_##number __attribute__((unused)) = sizeof(name)
#else
#define KHPROF_SITE_PASTED(name, number)            \
	static khprof_stage_t khprof_site_##number; \
	KHPROF_SCOPE_SPAN(number) = khprof_site_begin(&khprof_site_##number, name)
#endif

#ifdef __cplusplus
}
#endif

#endif /* KHPROF_H */

/* SPDX-License-Identifier: MIT */
/*
 * The record: the one model that every input becomes and every format is
 * written from. docs/fields.md defines its members.
 *
 * Strings are valid UTF-8, but may hold control characters. Enums are in range.
 * A figure may be KHPROF_UNKNOWN or any other value: the program under test can
 * write anything to its region, so no two figures are sure to agree.
 */
#ifndef DUMP_MODEL_RECORD_H
#define DUMP_MODEL_RECORD_H

#include <stdbool.h>

#include "lib/snapshot/snapshot.h"

#define RECORD_SCHEMA "khprof-run"
#define RECORD_VERSION 1
#define RUN_ID_DIGITS 12

#define LIST(type)            \
	struct {              \
		type *row;    \
		size_t count; \
	}

#define for_each_row(item, list)                               \
	for (const __typeof__(*(list).row) *item = (list).row; \
	     (item) && (item) < (list).row + (list).count; (item)++)

#define for_each_mutable(item, list)                     \
	for (__typeof__(*(list).row) *item = (list).row; \
	     (item) && (item) < (list).row + (list).count; (item)++)

#define keep_rows_where(item, list, condition)                     \
	do {                                                       \
		size_t kept_rows = 0;                              \
                                                                   \
		for_each_row(item, list) {                         \
			if (condition)                             \
				(list).row[kept_rows++] = *(item); \
		}                                                  \
		(list).count = kept_rows;                          \
	} while (0)

#include "model/profiles.h"

enum status {
	STATUS_RUNNING,
	STATUS_COMPLETED,
	STATUS_FAILED
};

struct identity {
	const char *key;
	const char *value;
};

struct bucket {
	uint64_t low;
	uint64_t high;
	uint64_t count;
};

struct histogram {
	struct bucket *row;
	size_t count;
};

/* A stage from the run's start to an interval's end, where intervals do not add up exactly. */
struct stage_so_far {
	uint64_t total_ns;
	uint64_t first_start_ns;
	uint64_t thread_count;
	uint64_t busiest_thread_ns;
};

#define NOTHING_SO_FAR \
	((struct stage_so_far){ KHPROF_UNKNOWN, KHPROF_UNKNOWN, KHPROF_UNKNOWN, KHPROF_UNKNOWN })

struct stage {
	const char *name;
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns;
	struct khprof_spread duration_ns;
	struct histogram histogram;
	struct khprof_kernel kernel;
	const char *macro_stage; /* or NULL */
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
	struct stage_so_far so_far;
	struct khprof_heap heap;
};

struct metric {
	const char *name;
	enum khprof_kind kind;
	enum khprof_unit unit;
	uint64_t value; /* of a counter or gauge; all 64 bits count */
	uint64_t count;
	uint64_t sum;
	struct khprof_spread spread;
	struct histogram histogram;
};

struct state {
	enum khprof_state state;
	uint64_t pid;
	uint64_t start_ns;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
	struct khprof_resources at_start;
	struct khprof_resources at_end;
};

struct state_total {
	enum khprof_state state;
	uint64_t count;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
};

struct open_span {
	const char *stage;
	uint64_t start_ns;
};

struct task {
	const char *name;
	uint64_t tid;
	uint64_t pid;
	uint64_t start_ns;
	uint64_t wall_ns;
	bool alive;
	uint64_t folded;
	LIST(struct open_span) open_spans;
	struct khprof_kernel kernel;
	uint64_t span_calls;
	uint64_t busy_ns;
	uint64_t blocked_ns;
};

struct cpu {
	uint64_t cpu;
	struct khprof_kernel kernel;
};

struct job_stage {
	const char *name;
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns;
};

struct job_counter {
	const char *name;
	uint64_t value;
};

struct job {
	uint64_t id;
	bool open;
	uint64_t start_ns;
	uint64_t wall_ns;
	struct khprof_kernel kernel;
	LIST(struct job_stage) stages;
	LIST(struct job_counter) counters;
};

struct queue {
	const char *name;
	uint64_t depth;
	uint64_t high_water;
	uint64_t enqueues;
	uint64_t dequeues;
	uint64_t links;
	uint64_t unmatched;
	uint64_t wait_ns;
	struct khprof_spread latency_ns;
	struct histogram histogram;
};

struct cache {
	const char *name;
	uint64_t hits;
	uint64_t misses;
};

struct retry {
	const char *cause;
	uint64_t attempts;
};

struct indexed_counter {
	const char *name;
	enum khprof_unit unit;
	uint64_t out_of_range;
	LIST(uint64_t) slots;
};

struct event_total {
	const char *name;
	bool annotation;
	uint64_t count;
	uint64_t sampled_out;
};

struct event {
	const char *name;
	bool annotation;
	uint64_t sequence;
	uint64_t time_ns;
	uint64_t value;
	uint64_t tid;
	uint64_t pid;
	uint64_t job;
};

struct route {
	uint64_t sequence;
	const char *workload;
	const char *requested;
	const char *selected;
	const char *completed;
	const char *recovered_from; /* or NULL */
};

struct backend {
	const char *name;
	uint64_t batches;
	uint64_t recovered;
};

struct span {
	const char *stage;
	uint64_t id;
	uint64_t parent;
	uint64_t start_ns;
	uint64_t duration_ns;
	uint64_t suspended_ns;
	uint64_t tid;
	uint64_t pid;
	uint64_t job;
	enum khprof_origin origin;
	bool blocked;
	bool serial;
};

struct link {
	const char *queue;
	uint64_t item;
	uint64_t enqueue_ns;
	uint64_t dequeue_ns;
	uint64_t producer_tid;
	uint64_t consumer_tid;
};

/* Here and in the next three, a stage is NULL for the time outside any span. */
struct wait {
	const char *stage;
	enum khprof_cause waker;
	const char *waker_stage;
	bool lock;
	uint64_t count;
	uint64_t wait_ns;
};

struct path_sample {
	uint64_t time_ns;
	const char *stage;
	enum khprof_cause cause;
	bool lock;
	const char *busiest_stage;
	enum khprof_cause busiest_cause;
	uint64_t busiest_tasks;
	uint64_t running;
	uint64_t runnable;
	uint64_t io_waiting;
	uint64_t sleeping;
	uint64_t lock_waiting;
};

struct cpu_ticks {
	const char *stage;
	uint64_t user;
	uint64_t syscall;
	uint64_t fault;
};

struct task_switch {
	uint64_t tid;
	uint64_t pid;
	const char *stage;
	uint64_t left_ns;
	uint64_t woken_ns;
	uint64_t back_ns;
	uint64_t cpu;
	bool slept;
	bool lock;
	bool unfinished;
	enum khprof_cause waker;
	uint64_t waker_tid;
	const char *waker_stage;
};

struct critical_path {
	LIST(struct path_sample) samples;
};

/* The newest of something. Those kept and those dropped add up to those emitted. */
#define RING(type)                                                                \
	struct {                                                                  \
		uint64_t emitted; /* unknown if the run did not keep this ring */ \
		uint64_t dropped;                                                 \
		LIST(type) kept;                                                  \
	}

struct timeline {
	RING(struct event) events;
	RING(struct route) routes;
	RING(struct span) spans;
	RING(struct link) links;
	RING(struct task_switch) switches;
};

/* The keys are those of readings.h. */
struct reading {
	const char *key;
	uint64_t value;
};

struct collector {
	const char *name;
	enum khprof_availability availability;
	const char *detail; /* or NULL */
	LIST(struct reading) readings;
};

struct finding {
	const char *kind;
	const char *stage; /* or NULL */
	const char *state; /* or NULL */
	uint64_t impact_ns;
	const char *text; /* the evidence */
	const char *advice; /* what to try, or NULL */
};

struct gap {
	const char *what;
	const char *reason;
	uint64_t count;
};

/* The gaps that say which part of its input a record is. A report begins with their reasons. */
#define GAP_OTHER_RUNS "other-runs"
#define GAP_UNREAD_FILES "unread-files"
#define GAP_INTERVALS "intervals"
#define GAP_MISSING_INTERVALS "missing-intervals"
#define GAP_CUT_LINE "cut-line"

struct ending {
	uint64_t code;
	uint64_t signal;
};

struct record {
	const char *id;
	const char *started_at;
	LIST(struct identity) identity;
	enum khprof_mode mode;
	enum khprof_detail detail;
	enum status status;
	enum khprof_state state;
	struct ending exit;
	uint64_t pid;
	uint64_t interval_start_ns;
	uint64_t wall_ns;
	uint64_t task_count;
	uint64_t peak_resident_bytes; /* of the largest process */
	uint64_t peak_total_resident_bytes; /* of all processes at once */
	uint64_t machine_suspended_ns; /* no other time includes it */
	/* The parts of totals.cpu_ns that the hypervisor and interrupt handlers took. */
	uint64_t steal_ns;
	uint64_t interrupt_ns;
	struct khprof_kernel totals;
	struct khprof_kernel outside;
	struct khprof_kernel unattributed;
	LIST(struct stage) stages;
	LIST(struct state) states;
	LIST(struct state_total) state_totals;
	LIST(struct task) tasks;
	LIST(struct cpu) cpus;
	LIST(struct metric) metrics;
	uint64_t job_count;
	LIST(struct job) jobs;
	struct khprof_heap heap;
	struct khprof_heap outside_heap;
	LIST(struct queue) queues;
	LIST(struct cache) caches;
	LIST(struct retry) retries;
	LIST(struct indexed_counter) indexed_counters;
	LIST(struct event_total) event_totals;
	LIST(struct backend) backends;
	struct timeline timeline;
	LIST(struct collector) collectors;
	uint64_t verbosity;
	LIST(struct wait) waits;
	struct critical_path critical_path;
	/* Only in a run's last interval. Earlier ones lack the ends of waits that were still going on. */
	struct critical_path run_critical_path;
	LIST(struct cpu_ticks) cpu_ticks;
	LIST(struct labelled_stage) labelled_stages;
	struct profiles profiles;
	LIST(struct finding) findings;
	LIST(struct gap) gaps;
	/* What a KeyHog file held that has no place above, or NULL. The record owns it. */
	struct json_object *keyhog;

	struct block *blocks; /* all that record_alloc() handed out */
};

/* The record's spelling of each enum's values. Each list ends with NULL. */
extern const char *const mode_names[];
extern const char *const detail_names[];
extern const char *const status_names[];
extern const char *const state_names[];
extern const char *const kind_names[];
extern const char *const unit_names[];
extern const char *const origin_names[];
extern const char *const cause_names[];
extern const char *const availability_names[];

/* The index of @name in one of those lists, or -1. */
int name_index(const char *const *names, const char *name);

/* The macro-stage of a predefined stage, or NULL. */
const char *macro_stage_of(const char *stage);

/* Every member is zero. */
struct record *record_new(void);
/* The same, but every figure that can be null is unknown. */
struct record *record_blank(void);
/*
 * Empties @list, which is a member of @record or of its timeline, and gives it
 * room for @room rows whose figures are likewise unknown.
 */
void record_blank_rows(struct record *record, void *list, size_t room);
/* Accepts NULL. */
void record_free(struct record *record);
/* Frees @other, but what it allocated lasts as long as @record. */
void record_absorb(struct record *record, struct record *other);

/* Zeroed memory, and strings, that last as long as the record. */
void *record_alloc(struct record *record, size_t count, size_t size);
/* Bytes that are not UTF-8 become U+FFFD. */
const char *record_text(struct record *record, const char *bytes);
/* The same, but different names stay different: each U+FFFD is followed by its byte in hex. */
const char *record_name(struct record *record, const char *bytes);
/* Formats a text, and keeps it as record_text() does. */
const char *record_printf(struct record *record, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The value of an identity key, or NULL. */
const char *record_identity(const struct record *record, const char *key);
/* Takes the place of any gap of that name. The format gives the reason. */
void record_set_gap(struct record *record, const char *what, uint64_t count, const char *format,
		    ...) __attribute__((format(printf, 4, 5)));
void record_drop_gap(struct record *record, const char *what);
bool gap_is_heading(const struct gap *gap);
/* Where its time ends, from the run's start. */
uint64_t record_end_ns(const struct record *record);
/* Works record.state out from the rows of states. */
enum khprof_state record_last_state(const struct record *record);

/* Sorts the lists that JSON holds as objects, so that the order of their keys changes nothing. */
void record_sort_maps(struct record *record);

struct record *record_from_snapshot(const struct khprof_snapshot *snapshot);
/* @record is of an interval that was subtracted from @whole. */
void record_add_so_far(struct record *record, const struct khprof_snapshot *whole);

static inline bool known(uint64_t figure)
{
	return figure != KHPROF_UNKNOWN;
}

/* For sorting and sizing, never for showing. */
static inline uint64_t or_zero(uint64_t figure)
{
	return known(figure) ? figure : 0;
}

/* Unknown if either is; stops at the largest figure instead of wrapping. */
uint64_t figure_add(uint64_t a, uint64_t b);
/* The sum of the four times. */
uint64_t kernel_time(const struct khprof_kernel *kernel);

#endif /* DUMP_MODEL_RECORD_H */

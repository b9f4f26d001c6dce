/* SPDX-License-Identifier: MIT */
/*
 * The record is the one model that every input becomes and every format is written from. fields.c
 * gives the meaning of each member, and docs/record.md explains them.
 *
 * A table that is flat in a snapshot has the same row type here (see lib/snapshot/snapshot.h), but
 * a string that may be missing, such as the stage of a wait outside any span, is NULL and not
 * empty. The other rows have types of their own, because they hold lists or unpack flags.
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

struct bucket {
	uint64_t low;
	uint64_t high;
	uint64_t count;
};

struct histogram {
	struct bucket *row;
	size_t count;
};

/*
 * Those figures of a stage that intervals do not add up to exactly, counted from the run's
 * start.
 */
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

/* The stages of a path, the outermost first. */
struct call_path {
	const char **row;
	size_t count;
};

struct stage_path {
	struct call_path path;
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns;
	uint64_t total_ns_so_far; /* as in struct stage_so_far */
	struct khprof_kernel kernel;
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
	const char *name; /* or NULL */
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

struct indexed_counter {
	const char *name;
	enum khprof_unit unit;
	uint64_t out_of_range;
	LIST(uint64_t) slots;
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

/* A time that a task spent off every CPU. A stage is NULL outside any span. */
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
	LIST(struct khprof_sample_row) samples;
};

/* The newest rows of one kind. The rows kept and the rows dropped add up to those emitted. */
#define RING(type)                                                                \
	struct {                                                                  \
		uint64_t emitted; /* unknown if the run did not keep this ring */ \
		uint64_t dropped;                                                 \
		LIST(type) kept;                                                  \
	}

struct timeline {
	RING(struct khprof_event_row) events;
	RING(struct khprof_route_row) routes;
	RING(struct span) spans;
	RING(struct khprof_link_row) links;
	RING(struct task_switch) switches;
};

/* One figure of a collector. The keys are those of lib/snapshot/readings.h. */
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
	/* These three are NULL where they are not known, or differ among the threads at fault. */
	const char *program;
	const char *thread;
	const char *function;
	const char *path; /* NULL unless one of the stage's several paths is at fault */
	/* Empty unless the finding cannot tell places apart. The likeliest comes first. */
	LIST(const char *) candidates;
};

/* The gaps that change how all of a record is to be read. A report begins with their reasons. */
#define GAP_OTHER_RUNS "other-runs"
#define GAP_UNREAD_FILES "unread-files"
#define GAP_INTERVALS "intervals"
#define GAP_MISSING_INTERVALS "missing-intervals"
#define GAP_CUT_LINE "cut-line"
#define GAP_EXPERIMENT "experiment"
#define GAP_STAGE_OVERFLOW "stage-overflow"
#define GAP_PATH_OVERFLOW "path-overflow"

/* A stretch of time for which one process held the run up. */
struct chain_link {
	const char *name;
	uint64_t number; /* see record_process() */
	uint64_t pid;
	uint64_t start_ns;
	uint64_t wall_ns;
};

/* What --reveal let into the record. */
struct revealed {
	bool commands;
	bool files;
	bool peers;
};

struct record {
	const char *id;
	const char *started_at;
	LIST(struct khprof_identity_row) identity;
	enum khprof_mode mode;
	const char *source; /* one of source_names, or NULL */
	enum khprof_detail detail;
	enum status status;
	enum khprof_state state;
	struct khprof_ending exit;
	uint64_t pid;
	uint64_t interval_start_ns;
	uint64_t wall_ns;
	uint64_t task_count;
	uint64_t peak_resident_bytes; /* of the largest process */
	uint64_t peak_total_resident_bytes; /* of all processes at once */
	uint64_t machine_suspended_ns; /* every other time leaves this one out */
	/* The parts of totals.cpu_ns that the hypervisor and interrupt handlers took. */
	uint64_t steal_ns;
	uint64_t interrupt_ns;
	uint64_t experiment_ns; /* the part of wall_ns in which predict may have paused threads */
	struct khprof_kernel totals;
	struct khprof_kernel outside;
	struct khprof_kernel unattributed;
	LIST(struct stage) stages;
	LIST(struct stage_path) stage_tree;
	LIST(struct khprof_state_row) states;
	LIST(struct khprof_state_total_row) state_totals;
	LIST(struct task) tasks;
	LIST(struct khprof_process_row) processes;
	LIST(struct khprof_program_row) programs;
	LIST(struct chain_link) process_chain;
	LIST(struct khprof_cpu_row) cpus;
	LIST(struct metric) metrics;
	uint64_t job_count;
	LIST(struct job) jobs;
	struct khprof_heap heap;
	struct khprof_heap outside_heap;
	LIST(struct queue) queues;
	LIST(struct khprof_cache_row) caches;
	LIST(struct khprof_retry_row) retries;
	LIST(struct indexed_counter) indexed_counters;
	LIST(struct khprof_event_total_row) event_totals;
	LIST(struct khprof_backend_row) backends;
	struct timeline timeline;
	LIST(struct collector) collectors;
	uint64_t verbosity;
	LIST(struct khprof_wait_row) waits;
	LIST(struct khprof_target_row) wait_targets;
	struct revealed revealed;
	struct critical_path critical_path;
	/*
	 * The whole run's path, which only its last interval has. The intervals' own paths do not
	 * add up to it, because each lacks the ends of the waits that were still going on.
	 */
	struct critical_path run_critical_path;
	LIST(struct khprof_tick_row) cpu_ticks;
	LIST(struct labelled_stage) labelled_stages;
	struct profiles profiles;
	LIST(struct finding) findings;
	LIST(struct khprof_gap_row) gaps;
	/* Whatever of a KeyHog file fits no other member, or NULL. The record owns it. */
	struct json_object *keyhog;

	struct block *blocks; /* all that record_alloc() handed out */
};

/* The record's spelling of each enum's values. Each list ends with NULL. */
extern const char *const mode_names[];
extern const char *const source_names[];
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

/* Returns a record that has no profiles, and in which every other member is zero. */
struct record *record_new(void);
/* Returns an empty record in which every figure that can be null is unknown. */
struct record *record_blank(void);
/*
 * Empties @list, which is a member of @record or of its timeline, and gives it
 * room for @room rows whose figures are unknown.
 */
void record_blank_rows(struct record *record, void *list, size_t room);
/* Accepts NULL. */
void record_free(struct record *record);
/* Frees @other, but what it allocated lasts as long as @record. */
void record_absorb(struct record *record, struct record *other);

/* Returns zeroed memory that lasts as long as the record. */
void *record_alloc(struct record *record, size_t count, size_t size);
/* Returns a copy that lasts as long as the record. Bytes that are not UTF-8 become U+FFFD. */
const char *record_text(struct record *record, const char *bytes);
/* As record_text(), but each U+FFFD is followed by its byte in hex, so that names stay distinct. */
const char *record_name(struct record *record, const char *bytes);
/* Formats a text, and keeps it as record_text() does. */
const char *record_printf(struct record *record, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The value of an identity key, or NULL. */
const char *record_identity(const struct record *record, const char *key);
/* The row of the process with this number, or NULL if the record has none. */
const struct khprof_process_row *record_process(const struct record *record, uint64_t number);
/* Adds a gap, which replaces any other of that name. The format gives the reason. */
void record_set_gap(struct record *record, const char *what, uint64_t count, const char *format,
		    ...) __attribute__((format(printf, 4, 5)));
void record_drop_gap(struct record *record, const char *what);
/* Whether the gap is one of the GAP_ names above, which a report begins with. */
bool gap_is_heading(const struct khprof_gap_row *gap);
bool is_from(const struct record *record, enum khprof_stock_source source);
/* Whether the record's source tells who ended each wait. */
bool knows_wakers(const struct record *record);
/* When the record's time ends, counted from the run's start. */
uint64_t record_end_ns(const struct record *record);
/* Works record.state out from the rows of states. */
enum khprof_state record_last_state(const struct record *record);

/* Sorts the lists that JSON holds as objects, so that the order of their keys changes nothing. */
void record_sort_maps(struct record *record);

static inline bool known(uint64_t figure)
{
	return figure != KHPROF_UNKNOWN;
}

/* Counts an unknown figure as 0. That is right for sorting and sizing, but never for showing. */
static inline uint64_t or_zero(uint64_t figure)
{
	return known(figure) ? figure : 0;
}

/* The sum is unknown if either figure is, and stops at the largest figure instead of wrapping. */
uint64_t figure_add(uint64_t a, uint64_t b);
/* All of the time on a CPU and off one, in whichever figures the source has it. */
uint64_t kernel_time(const struct khprof_kernel *kernel);

#endif /* DUMP_MODEL_RECORD_H */

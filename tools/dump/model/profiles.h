/* SPDX-License-Identifier: MIT */
/*
 * The part of the record that holds the profiles. Include record.h rather than this file.
 *
 * A stage is NULL outside any span, and UNATTRIBUTED where it could not be
 * told. An index is in range or KHPROF_UNKNOWN; the JSON reader sees to that.
 */
#ifndef DUMP_MODEL_PROFILES_H
#define DUMP_MODEL_PROFILES_H

#define UNATTRIBUTED "unattributed"
#define SYSCALL_BUCKETS 30

struct label {
	const char *key;
	const char *value;
};

/* A set of labels, in order of key. */
struct labels {
	struct label *row;
	size_t count;
};

/* What a stage's spans did under one set of labels. */
struct labelled_stage {
	const char *stage;
	struct labels labels;
	uint64_t calls;
	uint64_t total_ns;
};

/* The path of executable memory that has no file. Its frames have the process's addresses. */
#define JIT_PATH "[jit]"

struct code_module {
	const char *path;
	const char *build_id; /* in hex, or NULL */
};

struct frame {
	uint64_t module; /* an index */
	uint64_t address; /* as in the module's file; without a module, as in the process */
	const char *function; /* demangled, or NULL */
	const char *file; /* or NULL */
	uint64_t line;
	bool inlined; /* into the next frame of the stack, which has the same address */
};

struct stack {
	LIST(uint64_t) frames; /* indexes, the innermost first */
	bool truncated; /* it does not reach the thread's root */
};

/* The stage, labels and stack that a row of samples or waits belongs to. */
struct site {
	const char *stage;
	struct labels labels;
	uint64_t stack; /* an index */
	bool overflow; /* the row holds what a full table had no room for; it has no stack */
};

/* The time that a profile covers. Its start and end are unknown if the profile was not taken. */
struct extent {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t event_total;
};

struct stack_sample {
	struct site site;
	const char *thread; /* its name, or NULL */
	uint64_t count;
	uint64_t weight_ns;
	const char *program; /* the name of the thread's process, or NULL */
};

enum disruption_kind {
	DISRUPTION_LOST,
	DISRUPTION_THROTTLE,
	DISRUPTION_UNTHROTTLE
};

/* One of perf's records of samples that were not taken, or not kept. */
struct disruption {
	enum disruption_kind kind;
	uint64_t time_ns;
	uint64_t id;
	uint64_t stream_id;
	uint64_t pid;
	uint64_t tid;
	uint64_t cpu;
	uint64_t lost; /* how many records were lost; unknown for the other kinds */
};

/* A profile of the time on a CPU, or of the time blocked. */
struct stack_profile {
	struct extent extent;
	const char *event; /* as perf names it, or NULL */
	uint64_t period; /* in events */
	uint64_t period_ns; /* what one sample stands for; unknown for time blocked */
	uint64_t lost_records;
	uint64_t lost_ns; /* how much of the run the losses cover */
	uint64_t throttled_ns;
	LIST(struct disruption) disruptions;
	LIST(struct stack_sample) samples;
};

struct lock_wait {
	struct site site;
	uint64_t pid;
	uint64_t address;
	bool parked; /* it waited for work or for a signal, not for a lock */
	const char *releaser; /* the stage that ended the wait */
	uint64_t count;
	uint64_t total_ns;
	uint64_t min_ns;
	uint64_t max_ns;
	const char *program; /* the name of the process, or NULL */
};

struct lock_profile {
	struct extent extent;
	LIST(struct lock_wait) waits;
};

struct syscall_row {
	const char *stage;
	uint64_t number;
	const char *name; /* or NULL */
	bool compat; /* made by 32-bit code, which has numbers of its own */
	bool overflow;
	uint64_t count;
	uint64_t errors;
	uint64_t total_ns;
	uint64_t min_ns;
	uint64_t max_ns;
	LIST(uint64_t) buckets; /* SYSCALL_BUCKETS of them, by powers of two */
};

struct syscall_profile {
	struct extent extent;
	LIST(struct syscall_row) calls;
};

/* Estimates, scaled up from the allocations that were sampled. */
struct heap_sample {
	struct site site;
	uint64_t allocations;
	uint64_t allocated_bytes;
	uint64_t live_allocations;
	uint64_t live_bytes;
};

struct heap_share {
	const char *stage;
	uint64_t live_bytes;
};

struct heap_snapshot {
	uint64_t time_ns;
	uint64_t live_bytes;
	uint64_t resident_bytes;
	LIST(struct heap_share) stages;
};

/* One span, and what is left of its allocations. */
struct heap_span {
	const char *stage;
	struct labels labels;
	uint64_t tid;
	uint64_t start_ns;
	bool closed;
	uint64_t allocated_bytes;
	uint64_t live_bytes;
};

struct heap_profile {
	struct extent extent;
	uint64_t sample_bytes; /* allocated between two samples, on average */
	uint64_t interval_ns;
	uint64_t evicted_spans;
	LIST(struct heap_sample) samples;
	LIST(struct heap_snapshot) snapshots;
	LIST(struct heap_span) spans;
};

struct profiles {
	LIST(struct code_module) modules;
	LIST(struct frame) frames;
	LIST(struct stack) stacks;
	struct stack_profile cpu;
	struct stack_profile offcpu;
	struct lock_profile locks;
	struct syscall_profile syscalls;
	struct heap_profile heap;
	/* Set in a copy whose samples go by stage even if it has none. It is not part of the JSON. */
	bool by_stage;
};

static inline bool was_taken(const struct extent *extent)
{
	return extent->start_ns != KHPROF_UNKNOWN;
}

#endif /* DUMP_MODEL_PROFILES_H */

/* SPDX-License-Identifier: MIT */
/*
 * The internal header of libkhprof-heap.so, which khprof-dump preloads into a command to take the
 * heap profile. The library stands in for malloc() and its relatives, counts each block in its
 * stage, and reports through the heap channel (observe/heap_channel.h).
 *
 * It records no spans itself. It maps the region, and reads a thread's stage from the thread's
 * slot, which the program's own copy of libkhprof writes if the program has one.
 */
#ifndef KHPROF_HEAP_PRELOAD_H
#define KHPROF_HEAP_PRELOAD_H

#include <dlfcn.h>

#include "heap/cfi.h"
#include "heap/objects.h"
#include "observe/heap_accounts.h"
#include "record/thread.h"

#define EXPORTED __attribute__((visibility("default")))

/* size_t, in the name of a C++ function. */
#if __SIZEOF_SIZE_T__ == 8
#define MANGLED_SIZE "m"
#else
#define MANGLED_SIZE "j"
#endif

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define SHARD_BITS 7
#define WALKS 16

/*
 * What is known of a live block. It is kept apart from the block, so that the program's heap stays
 * as it would be without the library. The bit-fields fill two words:
 *
 *    63      48 47                     0     63     52 51        32 31     10 9     0
 *   +----------+------------------------+   +---------+------------+---------+-------+
 *   |   site   |          size          |   | unused  | generation |  span   |  row  |
 *   +----------+------------------------+   +---------+------------+---------+-------+
 */
struct block {
	uintptr_t address;
	uint64_t size : 48;
	uint64_t site : 16; /* 0 unless it was sampled */
	uint64_t row : KHPROF_ROW_BITS;
	uint64_t span : HEAP_SPAN_BITS; /* its row in the channel's spans plus 1, or 0 */
	uint64_t generation : 64 - HEAP_GENERATION_SHIFT;
};

/* One part of the process's table of live blocks. */
struct shard {
	pthread_mutex_t lock;
	struct block *blocks;
	size_t count;
	size_t room; /* a power of two, or 0 */
} __attribute__((aligned(64)));

struct call_stack {
	uint64_t frames[HEAP_MAX_DEPTH];
	uint16_t depth;
	bool truncated;
};

struct registers {
	uint64_t known; /* a bit for each register whose value is known */
	uintptr_t value[CFI_REGISTERS + 1];
};

/* The working memory for unwinding one stack. The thread's own stack may be too small for it. */
struct walk {
	pthread_mutex_t lock;
	struct call_stack stack;
	struct object object;
	struct cfi cfi;
	struct registers callee;
	struct registers caller;
	uintptr_t low; /* the bounds of the memory that is known to be readable */
	uintptr_t high;
};

/* The state of one process. Fork wipes it, so a child has no blocks or locks, and connects anew. */
struct process {
	uint32_t epoch; /* 0 until the process is connected; a child's differs from its parent's */
	bool refused;
	bool forked;
	bool needs_watcher; /* no thread holds the account's mutex, and one should */
	pthread_mutex_t connect_lock;
	struct heap_account *account; /* in the channel, or @spare_account */
	uint64_t *held_bytes; /* in the channel, or @spare_held_bytes */
	uint64_t serial; /* 0 with the spare account */
	uint64_t unknown_frees;
	size_t reserve_used;
	uint64_t stale_thread_ns; /* the start of a thread's row that an exec left behind */
	struct shard shards[1 << SHARD_BITS];
	struct heap_account spare_account;
	uint64_t spare_held_bytes[HEAP_STAGES];
	struct walk walks[WALKS];
};

/* Remembers which of the channel's rows belongs to the span at one level of a thread's stack. */
struct span_note {
	uint64_t frame;
	uint32_t span;
	uint32_t generation;
};

/* The state that a forked child inherits. The limits are private copies of the channel's. */
struct connection {
	struct process *process;
	struct heap_channel *channel;
	struct khprof_region region;
	uint64_t sample_bytes;
	uint64_t max_closed_spans;
	struct heap_program *program;
	struct span_note (*span_notes)[KHPROF_MAX_DEPTH]; /* by slot */
	uintptr_t stack_top; /* of the first thread */
	pthread_t first_thread;
	uint32_t last_epoch;
	bool has_tried; /* this process or an ancestor has tried to reach the run */
	bool shares_pids; /* the process is in khprof-dump's pid namespace */
	bool filtered; /* a seccomp filter may be in force */
	bool hooks_follow_malloc; /* the latest allocation hook was for a block from malloc() */
};

/* The state of one thread. Thread-local storage comes out of its stack, so this is kept small. */
struct thread {
	volatile bool busy; /* in this library or the real allocator, so calls are passed on */
	bool lost; /* its stage cannot be told */
	bool exiting;
	bool stack_is_whole; /* @stack_low has reached the end of the thread's stack */
	uintptr_t stack_low; /* its own stack is readable from here up */
	uint32_t epoch;
	uint32_t tid;
	uint32_t slot_number;
	struct khprof_slot *slot; /* or NULL */
	uint64_t recording_threads; /* the run's count when this thread last looked for its slot */
	uint64_t random;
	uint64_t until_sample; /* bytes to allocate before the next sample */
	uint64_t allocations;
	uint64_t unswept_bytes; /* allocated at a peak since it last looked for ended processes */
	uint64_t unreviewed_bytes; /* allocated since it last raised its account's peak */
	/* The last block allocated, until it is freed or a hook is told of it. */
	const void *latest;
	size_t latest_size;
	const void *deleting; /* the block that operator delete is passing on */
	size_t new_size; /* what operator new was asked for */
	size_t new_rounding; /* how much operator new may add to that size */
};

extern struct connection connection;
extern KHPROF_THREAD_LOCAL struct thread this_thread;

/* The functions below are for a thread that is busy (see enter()), and leave errno alone. */

/* track.c */
void track_alloc(const void *address, size_t size);
/* Takes a block out of the table. Follow it with track_free() or track_restore(). */
bool track_take(const void *address, struct block *block);
void track_free(const struct block *block);
void track_restore(const struct block *block);

/* For a free() of a block that is not in the table. */
void track_unknown_free(void);

/* accounts.c */
void accounts_begin(void);
void accounts_open(bool is_command);
/* Has the calling thread hold the account's mutex, if none does. */
void accounts_watch(void);
void accounts_before_fork(void);
/* Adds a block to the process's account. Call it just before the block is counted in the region. */
void accounts_add(uint32_t row, uint64_t bytes);

/* programs.c */
struct heap_program *programs_find(const char *path);
void programs_note_load(const char *path, char *const argv[]);
bool programs_has_sanitizer(void);
void programs_note_allocators(void);

/* connect.c */
bool connect_thread(void);

/* slot.c */
void slot_find(void);
void slot_disown(void);

/* blocks.c. False without memory. @replaced has no address unless a free went unseen. */
bool blocks_put(const struct block *block, struct block *replaced);
bool blocks_take(uintptr_t address, struct block *block);
/* Maps memory for later tables, before a seccomp filter can forbid that. */
void blocks_reserve(void);

/* spans.c */
void spans_add(struct block *block, uint32_t label_set);
void spans_remove(const struct block *block);

/* samples.c */
void samples_draw(void);
void samples_add(struct block *block, uint32_t label_set);
void samples_remove(const struct block *block);

/* stack.c */
void stack_take(struct walk *walk);

/* modules.c */
void modules_begin(const char *program);
/* Turns a return address in @object into one of the channel's frames. */
uint64_t modules_frame(struct object *object, uintptr_t address);

/* index.c. Rows that begin with a struct heap_key, and are never removed. */
struct shared_index {
	uint16_t *entries; /* twice as many as there are rows */
	void *rows;
	size_t stride;
	uint32_t room;
	uint64_t *used;
};

/* These two return a row number plus 1, or 0 if there is no such row or no room. */
uint32_t index_find(const struct shared_index *index, uint64_t hash);
uint32_t index_reserve(const struct shared_index *index);
/* Makes a row that is filled in findable. Two threads may add the same hash, which does no harm. */
void index_publish(const struct shared_index *index, uint32_t number, uint64_t hash);

/* Each finds the real functions that its file (malloc.c, new.c and so on) stands in for. */
void malloc_resolve(void);
void new_resolve(void);
void exec_resolve(void);
void notices_resolve(void);

#define RESOLVE_NEXT(name) (real.name = (__typeof__(real.name))dlsym(RTLD_NEXT, #name))

/* Whether an optional system call is safe to make: a seccomp filter might kill the program. */
KHPROF_INLINE bool may_call_kernel(void)
{
	return !khprof_load(&connection.filtered);
}

KHPROF_INLINE void note_event(enum heap_event event)
{
	if (connection.program)
		khprof_fetch_add(&connection.program->events[event], 1);
}

KHPROF_INLINE uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

KHPROF_INLINE void set_busy(bool busy)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	this_thread.busy = busy;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Whether to track this call. If so, the thread is busy until leave(). */
KHPROF_INLINE bool enter(void)
{
	const struct process *process = connection.process;

	if (unlikely(this_thread.busy))
		return false;
	set_busy(true);
	if (likely(this_thread.epoch && this_thread.epoch == khprof_load(&process->epoch)) ||
	    connect_thread())
		return true;
	set_busy(false);
	return false;
}

KHPROF_INLINE void leave(void)
{
	set_busy(false);
}

KHPROF_INLINE bool track_release(const void *address)
{
	struct block block;

	if (!track_take(address, &block))
		return false;
	track_free(&block);
	return true;
}

#endif /* KHPROF_HEAP_PRELOAD_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A worker makes random calls on a few descriptors, mappings and sockets. Most arguments are valid,
 * so that runs get somewhere, and the rest are mutations of valid ones. Each operation checks what
 * it can of the outcome, and aborts if the module broke a promise.
 */
#ifndef KHPROF_TESTS_FUZZER_H
#define KHPROF_TESTS_FUZZER_H

#include <stddef.h>
#include <sys/types.h>

#include "require.h"
#include "stress.h"
#include "work.h"

/*
 * An address range far from all that the process needs, so that no mutated address or length
 * reaches the process's own memory. It holds a window for each mapping, and then the module's
 * output. Most of each window is unmapped.
 */
#define ARENA ((char *)0x200100000000)
#define WINDOW_SIZE (64UL << 20)
#define WINDOWS 4
#define OUTPUT (ARENA + WINDOWS * WINDOW_SIZE)
#define OUTPUT_SIZE (32 * PAGE_BYTES)

/*
 * Name, weight, and whether the fuzzer must see it refused as well as succeed. The slower an
 * operation is on the debug kernel, the less it weighs.
 */
#define OPERATIONS(X)                 \
	X(reopen, 4, false)           \
	X(pass_descriptor, 6, false)  \
	X(create, 5, true)            \
	X(start, 20, true)            \
	X(bind, 12, true)             \
	X(layout, 30, true)           \
	X(thread, 60, true)           \
	X(transition, 30, true)       \
	X(finish, 6, true)            \
	X(report, 8, true)            \
	X(discard, 15, true)          \
	X(syscalls, 15, true)         \
	X(futexes, 20, true)          \
	X(processes, 10, true)        \
	X(commands, 10, true)         \
	X(targets, 10, true)          \
	X(experiment, 10, true)       \
	X(outcome, 20, true)          \
	X(any_request, 40, true)      \
	X(mmap, 25, true)             \
	X(munmap, 15, false)          \
	X(mremap, 25, true)           \
	X(mprotect, 50, true)         \
	X(madvise, 30, true)          \
	X(scribble, 4000, true)       \
	X(stage_word, 6000, true)     \
	X(sleep, 15, false)           \
	X(new_socket, 3, false)       \
	X(netlink_request, 25, false) \
	X(netlink_read, 40, true)     \
	X(new_thread, 1, false)       \
	X(fork, 1, false)

/* Each returns 0, a negative errno, or NOT_TRIED if it had nothing to work on. */
#define NOT_TRIED 1
#define DECLARE_OPERATION(name, weight, refusable) int fuzz_##name(void);
OPERATIONS(DECLARE_OPERATION)

/* Deeper paths, which the success of a call does not prove. */
#define MILESTONES(X)              \
	X(attached)                \
	X(joined)                  \
	X(ended_run_added_up)      \
	X(frozen_region_read)      \
	X(syscall_rows)            \
	X(futex_rows)              \
	X(command_rows)            \
	X(target_rows)             \
	X(task_paused)             \
	X(unlisted_run_hidden)     \
	X(stranger_kept_out)       \
	X(readers_map_kept_closed) \
	X(stage_word_charged)      \
	X(run_dumped)              \
	X(task_dumped)             \
	X(event_received)          \
	X(request_refused)

#define ENUMERATE_OPERATION(name, weight, refusable) OPERATION_##name,
#define ENUMERATE_MILESTONE(name) MILESTONE_##name,
enum operation {
	OPERATIONS(ENUMERATE_OPERATION) OPERATION_COUNT
};
enum milestone {
	MILESTONES(ENUMERATE_MILESTONE) MILESTONE_COUNT
};

#define WORKERS 2

/* The state of the whole fuzzing, in memory that all workers share. */
struct campaign {
	uint64_t operations;
	uint64_t succeeded[OPERATION_COUNT];
	uint64_t refused[OPERATION_COUNT];
	uint64_t spent_ns[OPERATION_COUNT];
	uint64_t reached[MILESTONE_COUNT];
	uint64_t ids[8]; /* of runs that started lately */
	pid_t workers[WORKERS];
	int mailbox[2]; /* a socket pair, for descriptors */
	uint16_t family;
};

extern struct campaign *campaign;

#define REACHED(name) __atomic_add_fetch(&campaign->reached[MILESTONE_##name], 1, __ATOMIC_RELAXED)

#define NOBODY (-1)

struct descriptor {
	int fd;
	pid_t writer; /* or NOBODY; 0 if it was unbound when last seen */
	struct khprof_layout layout; /* zero until it is bound */
};

/* worker.c */
void worker_run(uint64_t count);
bool campaign_is_thorough(void);
void campaign_print(void);
/* Changes a few 32-bit words. */
void mutate(void *data, size_t size);
/* 0, or -errno if @result is negative. */
int outcome(long result);

/* descriptors.c */
void descriptors_begin(void);
/* Picks a descriptor: half of the time, the one through which the process last entered a run. */
struct descriptor *any_descriptor(void);
/* Whether this process is known not to be allowed to write through @descriptor. */
bool is_stranger(const struct descriptor *descriptor);

/* mappings.c */
void mappings_begin(void);
void mappings_after_fork(void);

/* messages.c */
void messages_begin(void);

#endif /* KHPROF_TESTS_FUZZER_H */

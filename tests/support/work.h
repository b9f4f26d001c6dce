/* SPDX-License-Identifier: GPL-2.0 */
/* Work that does a known amount of one thing, and nothing else that is counted. */
#ifndef KHPROF_TESTS_WORK_H
#define KHPROF_TESTS_WORK_H

#include <stddef.h>
#include <stdint.h>

#include "khprof.h"

#define PAGE_BYTES 4096UL
#define MILLISECOND 1000000ULL

uint64_t now_ns(void);
uint64_t thread_cpu_ns(void);

/*
 * Makes the calling thread's first call into the library, in the stage
 * "warm-up", and then faults in all that the process has mapped. From here
 * until the next fork, only new mappings fault.
 */
void warm_up(void);

/* Takes exactly @count minor faults. */
void take_faults(size_t count);
/* Maps and touches @size bytes, which stay resident until the caller unmaps them. */
void *hold_memory(size_t size);
/* Gets @count faults from MAP_POPULATE, none of them by a trap. */
void populate_pages(size_t count);
/* Drops the first @count pages of a file, which must be clean, from the page cache. */
void evict_pages(int fd, size_t count);
/* These two make @count system calls that move @size bytes each, at most a page. */
void read_zeros(size_t count, size_t size);
void write_nowhere(size_t count, size_t size);
/* Gives up the CPU exactly @count times. */
void take_sleeps(size_t count);
/* These last at least @ns: compute_for() in the thread's CPU time, the others on the clock. */
void spin_for(uint64_t ns);
void compute_for(uint64_t ns);
void sleep_for(uint64_t ns);
/* Does a little of every kind of work, in nested spans, with metrics of every kind. */
void mixed_work(void);

#define IN_STAGE(name, work)                             \
	do {                                             \
		KHPROF_SCOPE(khprof_stage_define(name)); \
		work;                                    \
	} while (0)

void on_signal(int signal, void (*handler)(int));

/*
 * Repeats @body until timer signals have interrupted it @count times with
 * @handler, and returns how often it ran. Several threads may do this at once.
 */
uint64_t under_signals(int count, void (*handler)(void), void (*body)(void));

/* Starts a crowd: threads that repeat @body, each at least once, until they are stopped. */
struct crowd *crowd_start(int threads, void (*body)(void));
/* Waits until each thread has ended @more calls of the body. The first may have begun already. */
void crowd_await_rounds(const struct crowd *crowd, uint64_t more);
/* Stops the threads, and returns how often the body ran. */
uint64_t crowd_stop(struct crowd *crowd);

/* Gives the same sequence of numbers for the same *@state, which must not be 0. */
uint64_t next_random(uint64_t *state);

#endif /* KHPROF_TESTS_WORK_H */

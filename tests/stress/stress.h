/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the stress tests share: their seed and size, small runs, and the search for leaks.
 * Include it after harness.h.
 */
#ifndef KHPROF_TESTS_STRESS_H
#define KHPROF_TESTS_STRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "device.h"

/* Enough for STRESS_SIZE=full. At the quick sizes, run-programs has a shorter limit. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 14400

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define EVERY_PROBE (KHPROF_RUN_IO | KHPROF_RUN_SYSCALLS | KHPROF_RUN_FUTEXES)
#define EVERY_REVEAL (KHPROF_RUN_COMMANDS | KHPROF_RUN_FILES | KHPROF_RUN_PEERS)

/* Returns @full if STRESS_SIZE is "full", and otherwise @quick. */
uint64_t stress_size(uint64_t quick, uint64_t full);

/*
 * Prints the seed, and runs @body in a child, which must get to the end of it. All that the module
 * took for that child and its descendants must then come back.
 */
void stress_run(void (*body)(void));

/* Writes a line of TAP commentary, and returns its length. */
int note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Seeds the calling thread's random numbers from STRESS_SEED and @stream. */
void random_begin(uint64_t stream);
uint64_t random_bits(void);
uint64_t random_below(uint64_t limit);
bool one_in(uint64_t count);
#define ANY_OF(array) ((array)[random_below(COUNT_OF(array))])

/* A request for a run of a few pages, where the library's runs have a thousand. */
struct khprof_create small_request(uint32_t flags);
/* Creates a run from small_request(), without starting it, and returns its descriptor. */
int small_run_create(uint32_t flags);
int small_run_start(uint32_t flags);
int small_run_finish(int fd);

/*
 * Asks for a report, and returns 0 or -errno. If the run has ended, its tasks, processes and states
 * must each add up to its totals, whatever the region holds.
 */
int audit(int fd, struct khprof_report *report);

#endif /* KHPROF_TESTS_STRESS_H */

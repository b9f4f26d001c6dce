/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Comparing rows of kernel figures with each other, and with what procfs and getrusage() say. The
 * checks print each field that is wrong.
 */
#ifndef KHPROF_TESTS_FIGURES_H
#define KHPROF_TESTS_FIGURES_H

#include <sys/types.h>

#include "lib/snapshot/snapshot.h"

/* Sets of the fields of struct khprof_kernel, with one bit for each field. */
#define FIELD(member) (1U << (offsetof(struct khprof_kernel, member) / sizeof(uint64_t)))
#define TIME_FIELDS (FIELD(cpu_ns) | FIELD(runqueue_ns) | FIELD(sleep_ns) | FIELD(io_wait_ns))
#define SWITCH_FIELDS (FIELD(voluntary_switches) | FIELD(involuntary_switches))
#define FAULT_FIELDS (FIELD(minor_faults) | FIELD(major_faults))
#define ALL_FIELDS ((1U << KHPROF_KERNEL_FIELDS) - 1)
#define IO_FIELDS (ALL_FIELDS & ~(FIELD(read_chars) - 1))
#define COUNT_FIELDS (ALL_FIELDS & ~TIME_FIELDS)
/* The counts that a task's own actions decide, however it is scheduled. */
#define WORK_FIELDS (FIELD(voluntary_switches) | FAULT_FIELDS | IO_FIELDS)

/* A row that is zero but for the members given. */
#define FIGURES(...) (&(const struct khprof_kernel){ __VA_ARGS__ })

uint64_t four_times(const struct khprof_kernel *row);
struct khprof_kernel figures_since(const struct khprof_kernel *earlier,
				   const struct khprof_kernel *later);
/* The set of fields that are KHPROF_UNKNOWN. */
unsigned int unknown_fields(const struct khprof_kernel *row);
bool figures_match(const struct khprof_kernel *expected, const struct khprof_kernel *seen,
		   unsigned int fields);

/* All the counts of a task, from procfs, once it is asleep. */
struct khprof_kernel figures_from_proc(pid_t pid, pid_t tid);
/* The calling thread's switches, faults and storage bytes, from RUSAGE_THREAD. */
struct khprof_kernel figures_from_rusage(void);

/*
 * For an ended run of the module: the stages with outside and unattributed, the
 * tasks, the programs, the CPUs and the states each add up to the totals in every field, and
 * each stage's four times add up to its self time.
 */
bool adds_up(const struct khprof_snapshot *snapshot);

/* Whether each stage's calls, times and kernel figures are the sums of its paths'. */
bool paths_add_up(const struct khprof_snapshot *snapshot);

/* Whether no figure of @earlier is lower, or missing, in @later. */
bool nothing_went_down(const struct khprof_snapshot *earlier, const struct khprof_snapshot *later);

/* Whether every table is the same, to the byte. */
bool snapshots_match(const struct khprof_snapshot *one, const struct khprof_snapshot *other);

#endif /* KHPROF_TESTS_FIGURES_H */

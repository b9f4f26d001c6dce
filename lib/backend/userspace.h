/* SPDX-License-Identifier: MIT */
/* Userspace mode: the library does the module's bookkeeping, in shared memory. */
#ifndef KHPROF_BACKEND_USERSPACE_H
#define KHPROF_BACKEND_USERSPACE_H

#include <sys/resource.h>

#include "backend/run.h"
#include "decode/decode.h"

#define KHPROF_ID_MASK ((1ULL << 48) - 1)

struct khprof_run_marker;

/*
 * What a snapshot needs beyond the region. The process that asks supplies it, or the wrapper, or
 * the reader of a kept run.
 */
struct khprof_account {
	struct khprof_run *run; /* the asking process's part in it, or NULL */
	pid_t pid; /* the process that is known to have lived until @now_ns */
	uint64_t start_ns;
	uint64_t now_ns;
	bool ended;
	bool exited;
	int wait_status;
	struct khprof_resources resources; /* a wrapper knows only the high-water mark */
	uint64_t peak_total_resident_bytes; /* the peak that a wrapper has sampled, or 0 */
	uint64_t children_peak_bytes; /* the peak of the largest child that was waited for, or 0 */
	/*
	 * A wrapped command's wait for a CPU, if the figure of its first thread covers the whole
	 * run; otherwise 0.
	 */
	uint64_t delay_ns;
	const struct khprof_sampler *sampler; /* the creator's or wrapper's */
	struct khprof_kernel totals;
	char program[16];
	bool joined; /* the totals are those of a process that did not create the run */
	bool children_mixed; /* see struct khprof_children */
	bool io_closed; /* see struct khprof_evidence */
	uint64_t earlier_mark_bytes; /* see struct khprof_local */
	uint64_t *self_floor; /* see struct khprof_decoder */

	/* The rest is for the reader of a kept run. */
	bool from_outside;
	const char *why_unmeasured; /* why the I/O, the peaks and perhaps more are unknown, or NULL */
	struct khprof_kernel (*measure_thread)(pid_t pid, pid_t tid, char name[16]); /* or NULL */
	struct khprof_machine_time machine_time[2]; /* the sampler's first and last */
	uint64_t suspended_ns;
};

/* memfd.c. Fills in the layout of a new run's @region. */
int khprof_userspace_plan(struct khprof_region *region, const struct khprof_options *options,
			  int module_error);
/* These leave the mapping to the caller. The last two fill in @region's layout. */
int khprof_memfd_create(struct khprof_file *memfd, const struct khprof_region *region);
int khprof_memfd_find(struct khprof_file *memfd, struct khprof_region *region);
int khprof_memfd_open_wrappers(struct khprof_file *memfd, struct khprof_region *region,
			       const struct khprof_run_marker *marker);

/* usage.c. A figure that cannot be measured is unknown. The library's own reads are left out. */
struct khprof_kernel khprof_usage_from(const struct rusage *usage);
/* Fills in the I/O figures from /proc/self/io. Returns the size of that read, or 0 on failure. */
size_t khprof_usage_add_io(struct khprof_kernel *kernel, struct khprof_file *io);
struct khprof_kernel khprof_process_usage(struct khprof_run *run);
/* The part of that which takes only the system calls that every sandbox must allow. */
struct khprof_kernel khprof_sandboxed_usage(const struct khprof_run *run);
struct khprof_kernel khprof_thread_usage(struct khprof_run *run, pid_t tid, char name[16]);
uint64_t khprof_thread_cpu_ns(pid_t tid);
struct khprof_resources khprof_process_resources(struct khprof_run *run);
bool khprof_read_task_file(struct khprof_run *run, pid_t tid, const char *file, char *text,
			   size_t size);
/* Whether a process has exited, even if nobody has waited for it yet. */
bool khprof_has_exited(struct khprof_run *run, pid_t pid);
void khprof_note_own_reads(struct khprof_run *run, struct khprof_reads reads);

/*
 * userspace_threads.c. Measures each thread that procfs lists. With @baseline, a newly found thread
 * counts from now on, and not from its birth.
 */
void khprof_thread_scan(struct khprof_run *run, bool baseline);
/*
 * A quicker baseline, for a run's creator. If there are many threads it only notes their ids, and
 * each counts from its khprof_thread_scan_enter() or from the next scan.
 */
void khprof_thread_scan_begin(struct khprof_run *run);
void khprof_thread_scan_enter(struct khprof_run *run);
/* Measures the calling thread for the last time, as it is about to exit. */
void khprof_thread_scan_exit(struct khprof_run *run);
struct khprof_thread_totals khprof_thread_scan_totals(const struct khprof_region *region,
						      const struct khprof_kernel *totals);

/* userspace_state.c. A function that takes a run needs the library's lock. */
void khprof_userspace_begin(const struct khprof_region *region, uint64_t now);
int khprof_userspace_enter_thread(struct khprof_run *run);
void khprof_userspace_exit_thread(struct khprof_run *run, uint32_t slot);
/* Closes the rows of the calling process's threads. */
void khprof_userspace_leave(struct khprof_run *run);
/* Closes the process's state row, and with @reopen begins one for @state. */
void khprof_userspace_transition(struct khprof_run *run, enum khprof_state state, bool reopen);
/* Closes what an earlier program with this process's pid left open. */
void khprof_userspace_disown(struct khprof_run *run);
struct khprof_kernel khprof_usage_sum_read(const struct khprof_usage_sum *sum, uint64_t *wall_ns);
uint32_t khprof_userspace_slots_used(const struct khprof_region *region);

/* userspace_snapshot.c */
int khprof_userspace_snapshot(const struct khprof_region *region,
			      const struct khprof_account *account,
			      struct khprof_snapshot **result);

#endif /* KHPROF_BACKEND_USERSPACE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module keeps about one run, where user space cannot reach it, and the order of all
 * the module's locks. lifecycle.c takes a run through its phases.
 *
 * Locks, outermost first:
 *
 *   1. a descriptor's mutex (device.c)
 *   2. a user's queue for admission (quota.h)
 *   3. a run's mutex
 *   4. the mutex of the subscribers (events.c)
 *   5. one of the start (lifecycle.c), probe, registry and quota mutexes
 *   6. a critical path's lock (path.h)
 *   7. a task's lock (task.h)
 *   8. the lock of a run, a futex log, a table of targets, a trial or a lookup bucket
 *
 * Three more are private to one file. watched_lock (exits.c) is taken under the start mutex, and
 * events_mutex (faults.c) under the probe mutex. A futex log's reading mutex comes before its lock.
 * A fault in a region takes the quota mutex under mmap_lock.
 *
 * Those of 7 and 8 are raw and taken with interrupts off, since probes take them under the
 * run-queue lock. User memory is never touched under a run's mutex.
 */
#ifndef KHPROF_RUN_H
#define KHPROF_RUN_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/path.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/workqueue.h>

#include "counts.h"
#include "fields.h"
#include "khprof_uapi.h"
#include "machine.h"
#include "memory.h"
#include "path.h"
#include "states.h"

#define KHPROF_FOLDS 64

struct khprof_process_table;
struct khprof_profiles;
struct khprof_region;
struct khprof_task;
struct khprof_trial;
struct khprof_user;

/* The sum of @count rows: of exited tasks that had one name, or of closed rows of one state. */
struct khprof_fold {
	char name[TASK_COMM_LEN];
	u64 count;
	u64 wall_ns;
	u64 sum[KHPROF_FIELDS];
};

enum khprof_phase {
	KHPROF_NEW,
	KHPROF_LIVE,
	KHPROF_ENDED
};

/**
 * struct khprof_run - one profiled execution
 *
 * Each open descriptor holds a reference, and so does the registry. One more is held from the
 * start until the clean-up that follows the end. That one keeps the run, its region and its
 * tasks allocated for the probes.
 *
 * Blank lines divide the members into groups, by what protects them.
 *
 * @layout: the trusted copy. The members of this group are fixed once the run has started.
 * @paused_ns: see struct khprof_running; only a suspend changes it
 * @stopped_at_ns: during a suspend, the time that the run's clock is held at; otherwise U64_MAX
 * @cpu_totals: the address in the region of CPU 0's totals
 * @running: the address in the region of CPU 0's struct khprof_running
 * @homes: the address in the region of the first stage row's home
 * @stage_pages: the region's pages, from that of CPU 0's first stage row on
 * @job_pages: the region's pages, from that of the first job row on
 * @switch_rows: the address in the region of the ring of switches
 * @ready_pages: how many of the region's pages are not late
 * @late_slots: see struct khprof_create
 * @profiles: NULL if the run takes no profile, and after the clean-up
 * @names: of programs, threads and file systems
 * @counts: of waits and ticks; the clean-up shrinks them, under the mutex
 * @ref: the references described above
 * @processes: see process_table.h
 * @payer: the uid whose quota the run counts against; see khprof_current_payer()
 * @user: the payer's account
 * @owner: the creator's effective uid
 * @memcg: the creator's memory cgroup, which is charged for what is allocated at the end
 * @root: the root directory of a process that registered itself; only ever compared
 * @wrapped: see KHPROF_START_WRAPPED
 * @attached: the process was registered by another process
 * @unlisted: the run was under an experiment from its start, and so is kept from all readers
 * @realtime_ns: the start, since the epoch
 * @start_ns: the start, on the run's clock
 * @monotonic_ns: the start, on the clock that the run's clock is checked against
 * @mutex: covers its group, and every walk over the tasks
 * @phase: may be read without the mutex
 * @process: the registered process, whose exit ends the run; a change also takes @lock
 * @inherited: the run has passed to @process from an earlier one; a change also takes @lock
 * @exit_announced: @process ended the run with KHPROF_IOC_EXIT
 * @region: the live region; NULL after the clean-up
 * @frozen: the copy of the region that is made at the end
 * @task_chunks: the private halves of the slots; see slots.h. Each is set once, without the mutex.
 * @charged: the bytes of the payer's quota that this struct and its own arrays hold
 * @declared_status: what @process gave to KHPROF_IOC_FINISH, or KHPROF_RUN_CREATED
 * @member_failed: another process of the run finished as failed
 * @status: the final status, once the run has ended
 * @error_flags: the KHPROF_REPORT_* flags that say what went wrong
 * @outliving_tasks: see struct khprof_report
 * @trial: the experiment that is going, or NULL; probes read it with interrupts off
 * @experiments: how many have begun
 * @experiment_since_ns: when the one that is going began, or 0
 * @experiment_ns: the length of those that are over
 * @lock: covers its group
 * @closing: the run is ending, and takes no more tasks
 * @exited: @process has exited
 * @replaced: what set @exited was no exit, but an exec by a process that had inherited the run
 * @wait_status: how @process exited, if @exited is set
 * @name: of the process that the run was started on
 * @live: a bitmap of the slots whose tasks are counted; may be read without the lock
 * @provided: how many slots have memory; may be read without the lock
 * @used: how many slots have ever been used
 * @reusable: how many slots of exited tasks are queued for reuse
 * @first_reusable: the oldest slot in that queue
 * @last_reusable: the newest slot in that queue
 * @last_ns: the latest time that was reported, or that a task was let go at
 * @task_count: see struct khprof_report
 * @born_tasks: see struct khprof_report
 * @exited_tasks: see struct khprof_report
 * @dropped_tasks: see struct khprof_report
 * @secure_execs: see struct khprof_report
 * @refused_processes: see struct khprof_report
 * @dropped_transitions: see struct khprof_report
 * @sum: the settled figures of all tasks
 * @folds: exited tasks whose slots were reused, by name; the last takes names that do not fit
 * @process_states: see states.h
 * @entered_state: the process state that a process's threads are being moved to, or NULL
 * @logged: how many state rows have ever been closed
 * @log: a ring of the newest closed state rows
 * @state_totals: the sums of all closed state rows, by state
 * @switch_count: see struct khprof_report
 * @path: what the critical path is made from
 * @memory: the resident memory of the run's processes
 * @machine: the time that the machine took from the run
 * @pins_module: the run holds a reference on the module; whoever clears this drops it
 * @watch: in exits.c's table of registered processes, while the run is live
 * @end_work: ends the run once @process has exited
 * @cleanup_work: after the end, frees what the probes may still have been looking at
 * @refresh_work: settles the tasks now and then, so that no stage word's mark wraps
 * @node: in the registry, whose mutex covers this group
 * @serial: gives the order in which runs started
 * @stamp: gives the order in which runs started or, once they have, ended
 * @retained: the run has ended, and can still be found
 * @surplus: the run is past the retained_runs limit, and stays only for its @holders
 * @holders: how many watchers have yet to release the run
 */
struct khprof_run {
	struct khprof_layout layout;
	u64 paused_ns;
	u64 stopped_at_ns;
	void *cpu_totals;
	void *running;
	const u16 *homes;
	struct page **stage_pages;
	struct page **job_pages;
	void *switch_rows;
	unsigned long ready_pages;
	bool late_slots;
	struct khprof_profiles *profiles;
	struct khprof_process_table *processes;
	kuid_t payer;
	struct khprof_user *user;
	kuid_t owner;
	struct mem_cgroup *memcg;
	struct path root;
	bool wrapped;
	bool attached;
	bool unlisted;
	u64 realtime_ns;
	u64 start_ns;
	u64 monotonic_ns;
	struct khprof_names *names;
	struct khprof_counts counts;

	struct kref ref ____cacheline_aligned;
	struct mutex mutex;
	enum khprof_phase phase;
	struct pid *process;
	bool inherited;
	bool exit_announced;
	struct khprof_region *region;
	struct khprof_region *frozen;
	struct khprof_task **task_chunks;
	size_t charged;
	u32 declared_status;
	bool member_failed;
	u32 status;
	u32 error_flags;
	u64 outliving_tasks;
	struct khprof_trial __rcu *trial;
	u32 experiments;
	u64 experiment_since_ns;
	u64 experiment_ns;

	raw_spinlock_t lock ____cacheline_aligned;
	bool closing;
	bool exited;
	bool replaced;
	int wait_status;
	char name[TASK_COMM_LEN];
	unsigned long *live;
	unsigned int provided;
	unsigned int used;
	unsigned int reusable;
	unsigned int first_reusable;
	unsigned int last_reusable;
	u64 last_ns;
	u64 task_count;
	u64 born_tasks;
	u64 exited_tasks;
	u64 dropped_tasks;
	u64 secure_execs;
	u64 refused_processes;
	u64 dropped_transitions;
	u64 sum[KHPROF_FIELDS];
	struct khprof_fold folds[KHPROF_FOLDS];
	struct khprof_process_state process_states[KHPROF_PROCESS_STATES];
	struct khprof_process_state *entered_state;
	u64 logged;
	struct khprof_state_row log[KHPROF_STATE_RING];
	struct khprof_fold state_totals[KHPROF_RUN_STATES];

	atomic64_t switch_count ____cacheline_aligned;
	struct khprof_path path ____cacheline_aligned;
	struct khprof_memory memory;
	struct khprof_machine machine;

	atomic_t pins_module;
	struct hlist_node watch;
	struct work_struct end_work;
	struct work_struct cleanup_work;
	struct delayed_work refresh_work;

	struct list_head node;
	u64 serial;
	u64 stamp;
	bool retained;
	bool surplus;
	unsigned int holders;
};

/* Runs the work items of every run. main.c creates it. */
extern struct workqueue_struct *khprof_workqueue;

void khprof_run_check_clock(struct khprof_run *run);
u64 khprof_run_experiment_time(const struct khprof_run *run, u64 now);
void khprof_run_await_end(struct khprof_run *run);
void khprof_run_put(struct khprof_run *run);

#endif /* KHPROF_RUN_H */

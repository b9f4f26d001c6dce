/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * The interface of /dev/khprof. Programs normally use libkhprof instead.
 *
 * A descriptor is bound to one run, once, by KHPROF_IOC_CREATE or
 * KHPROF_IOC_OPEN. A second attempt gives EISCONN, and any other call before
 * the first gives ENOTCONN. The process that bound it with CREATE or with
 * KHPROF_OPEN_JOIN is its writer, and so is any task that holds it and may join
 * the run, such as a forked child. Only a writer may map the region writable
 * or call THREAD, TRANSITION, FINISH and EXIT; others get EPERM. Reading is also
 * open to CAP_PERFMON in the initial user namespace, and to the owner of a run
 * that was not attached.
 *
 * mmap() takes MAP_SHARED, offset 0 and exactly the region's size. It gives
 * ENODATA once the run has ended. A child inherits only a writable mapping.
 *
 * Every argument begins with its size, and grows only at its end. The module
 * reads missing members as zero, and refuses unknown nonzero ones with E2BIG.
 * On output it sets the size to the number of bytes that it filled.
 */
#ifndef _UAPI_KHPROF_H
#define _UAPI_KHPROF_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* The figures in a row of kernel statistics, each a __u64. New ones are added at the end. */
enum khprof_field {
	KHPROF_FIELD_CPU_NS,
	KHPROF_FIELD_RUNQUEUE_NS,
	KHPROF_FIELD_SLEEP_NS,
	KHPROF_FIELD_IO_WAIT_NS,
	KHPROF_FIELD_VOLUNTARY_SWITCHES,
	KHPROF_FIELD_INVOLUNTARY_SWITCHES,
	KHPROF_FIELD_MIGRATIONS,
	KHPROF_FIELD_MINOR_FAULTS,
	KHPROF_FIELD_MAJOR_FAULTS,
	KHPROF_FIELD_READ_CHARS,
	KHPROF_FIELD_WRITE_CHARS,
	KHPROF_FIELD_READ_SYSCALLS,
	KHPROF_FIELD_WRITE_SYSCALLS,
	KHPROF_FIELD_READ_BYTES,
	KHPROF_FIELD_WRITE_BYTES,
	KHPROF_FIELD_CANCELLED_WRITE_BYTES,
	__KHPROF_FIELD_COUNT
};

/* The room for figures in a report's row. Only khprof_layout.field_count of them are set. */
#define KHPROF_FIELD_ROOM 24

/* The first two stage rows. The application numbers its stages after them. */
#define KHPROF_ROW_OUTSIDE 0
#define KHPROF_ROW_UNATTRIBUTED 1

/* Run states are numbers below KHPROF_RUN_STATES. Three have a meaning here. */
#define KHPROF_RUN_STATES 8
#define KHPROF_RUN_CREATED 0
#define KHPROF_RUN_COMPLETED 6
#define KHPROF_RUN_FAILED 7

/*
 * The stage word says what a thread is doing, and since when.
 *
 *    63                    22  21  20 19       10 9         0
 *   +------------------------+---+---+-----------+-----------+
 *   |          mark          | N | A |  job row  | stage row |
 *   +------------------------+---+---+-----------+-----------+
 *                            |<---------- context ---------->|
 *
 * The context holds the stage row, the job row (0 for none) and two flags,
 * ACTIVE (A) and NOTIFY (N). The mark holds the low 42 bits of the time up to which
 * the thread's CPU time has been charged to a stage. That time is in nanoseconds
 * on the clock itself, without the run's paused_ns taken off.
 *
 * To change stage, a thread loads the word, reads the clock, and installs the
 * new context and that time by compare-and-swap. It then charges the time
 * since the old mark to the old stage, in its own cells. The module charges
 * the time since the mark when it stops or interrupts the thread, and moves
 * the mark, so a swap that straddles a wait fails and is tried again. The
 * module writes the word only from the thread's CPU or while the thread is
 * off every CPU: the swap need not be atomic across CPUs.
 *
 * ACTIVE is set by the thread. The module clears the whole context when it
 * stops listening: at exec, at KHPROF_IOC_FINISH and at the run's end.
 *
 * NOTIFY is set by the module while the thread is on a CPU that has just come
 * on line and has no fault probe yet. The thread must keep the flag, and call
 * KHPROF_IOC_THREAD before each change of context. It is also set throughout an
 * experiment, and struct khprof_pacing then says what to do.
 */
#define KHPROF_WORD_ROW_MASK 0x3ffU
#define KHPROF_WORD_JOB_SHIFT 10
#define KHPROF_WORD_ACTIVE (1U << 20)
#define KHPROF_WORD_NOTIFY (1U << 21)
#define KHPROF_WORD_MARK_SHIFT 22
#define KHPROF_WORD_CONTEXT_MASK ((1U << KHPROF_WORD_MARK_SHIFT) - 1)

/**
 * struct khprof_slot - the start of a task's slot; the rest is the application's
 * @word: the stage word
 * @closed_ns: when the module cleared an active context, or 0
 * @depth: the number of open spans; the module zeroes it at exec and reuse
 */
struct khprof_slot {
	__u64 word;
	__u64 closed_ns;
	__u64 depth;
};

#define KHPROF_NO_STAGE (~0U)
#define KHPROF_ONE_ROW (1U << 16)

/**
 * struct khprof_pacing - a thread's part in an experiment; see struct khprof_experiment
 * @number: of the experiment among the run's, from 1; or 0 if none is going
 * @row: that of the experiment, or KHPROF_NO_STAGE if no stage is sped up for this thread
 * @percent: by how much
 * @unprobed: NOTIFY has its usual meaning too
 * @owed_ns: how long the thread is to pause before its next change of context
 * @credit_ns: the thread has paid this, plus @percent of its CPU time in @row
 * @stage_ns: at each change of context out of @row, the thread adds the time since the mark
 * @pausing_ns: when the thread began to pause, on the run's clock; or 0 if it is not pausing
 *
 * The thread writes the last two members. It pauses by any system call that sleeps, after which
 * @owed_ns is up to date, and only for as long as NOTIFY and ACTIVE are set.
 */
struct khprof_pacing {
	__u32 number;
	__u32 row;
	__s32 percent;
	__u32 unprobed;
	__u64 owed_ns;
	__s64 credit_ns;
	__u64 stage_ns;
	__u64 pausing_ns;
};

/**
 * struct khprof_running - the counted task that came on to a CPU last
 * @task: its slot, and its tid in its own pid namespace. A thread that finds
 *	its own tid here, on the CPU that it is on, has found its slot.
 * @clock_offset_ns: what its time namespace adds to CLOCK_MONOTONIC, if that is the clock
 * @paused_ns: how far the clock has moved while the machine was suspended, modulo
 *	2^64 and the same on every CPU. The run's time is the clock's less this.
 *
 * The bits of @task:
 *
 *    63             32 31              0
 *   +-----------------+-----------------+
 *   |       tid       |      slot       |
 *   +-----------------+-----------------+
 */
struct khprof_running {
	__u64 task;
	__s64 clock_offset_ns;
	__u64 paused_ns;
};

#define KHPROF_RUNNING_TID_SHIFT 32

/* What ended a wait, or what the critical path was held up by. */
enum khprof_cause {
	KHPROF_CAUSE_UNKNOWN, /* the wait had not ended when counting did */
	KHPROF_CAUSE_TASK, /* a task of the same run */
	KHPROF_CAUSE_TIMER,
	KHPROF_CAUSE_STORAGE, /* it was waiting for storage, whoever woke it */
	KHPROF_CAUSE_INTERRUPT, /* any other interrupt */
	KHPROF_CAUSE_KERNEL, /* a kernel thread */
	KHPROF_CAUSE_OTHER_TASK, /* a task outside the run */
	/* In samples only. */
	KHPROF_CAUSE_CPU,
	KHPROF_CAUSE_RUNQUEUE,
	KHPROF_CAUSE_THROTTLED, /* taken off a CPU that then had nothing to run */
	/* In waits and samples. */
	KHPROF_CAUSE_NETWORK, /* a packet that no task of the run had just sent */
	KHPROF_CAUSE_MEMORY, /* it was held back for want of memory, whoever woke it */
	__KHPROF_CAUSE_COUNT
};

/* The kind of thing that a task waited on. */
enum khprof_object {
	KHPROF_OBJECT_NONE,
	KHPROF_OBJECT_FILE,
	KHPROF_OBJECT_PIPE,
	KHPROF_OBJECT_TCP,
	KHPROF_OBJECT_UDP,
	KHPROF_OBJECT_UNIX,
	KHPROF_OBJECT_SOCKET, /* of any other kind */
	KHPROF_OBJECT_LISTENER, /* a socket that accepts connections */
	KHPROF_OBJECT_TERMINAL,
	KHPROF_OBJECT_DEVICE,
	KHPROF_OBJECT_EVENT, /* an eventfd, a timerfd or the like */
	KHPROF_OBJECT_DESCRIPTORS, /* several at once */
	KHPROF_OBJECT_SERVER_LOOP, /* several at once, in a process that has a listener */
	KHPROF_OBJECT_ASYNC_IO,
	KHPROF_OBJECT_MUTEX,
	KHPROF_OBJECT_RWLOCK,
	KHPROF_OBJECT_SEMAPHORE,
	KHPROF_OBJECT_FUTEX, /* any other, such as a condition variable's */
	KHPROF_OBJECT_FILE_LOCK,
	KHPROF_OBJECT_KERNEL_LOCK,
	KHPROF_OBJECT_CHILD,
	KHPROF_OBJECT_SIGNAL,
	KHPROF_OBJECT_TIMER,
	KHPROF_OBJECT_MEMORY,
	KHPROF_OBJECT_STOPPED,
	KHPROF_OBJECT_WAKE_UP, /* in samples: the task had been woken, and no other had its CPU */
	KHPROF_OBJECT_PAUSE, /* of an experiment */
	__KHPROF_OBJECT_COUNT
};

#define KHPROF_WAIT_LOCK (1U << 0) /* for a lock of any kind, as far as can be told */
#define KHPROF_WAIT_SLEPT (1U << 1) /* of a switch: the task was not just preempted */
#define KHPROF_WAIT_UNFINISHED (1U << 2) /* of a switch or futex: counting ended first */
#define KHPROF_WAIT_RELEASED (1U << 3) /* of a futex: a task of the run woke it, not a signal */
#define KHPROF_WAIT_IN_JOB (1U << 4) /* of a count or sample */
/* The task that ends the run was waiting for nothing in it, so another task's past was taken. */
#define KHPROF_SAMPLE_UNAWAITED (1U << 5)

/**
 * struct khprof_switch - a task's time off every CPU; times are on the run's clock
 * @number: from 1; its row is (number - 1) % count. 0 while it is being written.
 * @left_ns: when the task left a CPU, or counting began
 * @woken_ns: when the task became runnable
 * @back_ns: when the task came on to @cpu
 * @slot: the task's slot
 * @waker_slot: the waker's slot, if @cause is KHPROF_CAUSE_TASK
 * @cpu: the CPU that the task came back on
 * @row: the task's stage row
 * @waker_row: the waker's stage row, if @cause is KHPROF_CAUSE_TASK
 * @cause: enum khprof_cause
 * @flags: KHPROF_WAIT_* flags
 */
struct khprof_switch {
	__u64 number;
	__u64 left_ns;
	__u64 woken_ns;
	__u64 back_ns;
	__u32 slot;
	__u32 waker_slot;
	__u16 cpu;
	__u16 row;
	__u16 waker_row;
	__u8 cause;
	__u8 flags;
};

/* Row i of a table is at offset + i * stride. */
struct khprof_table {
	__u32 offset;
	__u32 stride;
	__u32 count;
	__u32 reserved;
};

#define KHPROF_LAYOUT_MAGIC 0x6670686bU /* "khpf" */
#define KHPROF_APP_LAYOUT_SIZE 1536

/* Charge I/O to stages, by a probe on each system call's exit: the detail level "io". */
#define KHPROF_RUN_IO (1U << 0)
/* The clock is the CPU's cycle counter, scaled. Otherwise CLOCK_MONOTONIC. */
#define KHPROF_RUN_CYCLES (1U << 1)
/* Count and time each system call, for KHPROF_IOC_SYSCALLS. */
#define KHPROF_RUN_SYSCALLS (1U << 2)
/* Log each wait on a futex, for KHPROF_IOC_FUTEXES. */
#define KHPROF_RUN_FUTEXES (1U << 3)
/* Keep each process's command line, for KHPROF_IOC_COMMANDS. */
#define KHPROF_RUN_COMMANDS (1U << 4)
/* Name the files, or the peers of sockets, that system calls slept on, for KHPROF_IOC_TARGETS. */
#define KHPROF_RUN_FILES (1U << 5)
#define KHPROF_RUN_PEERS (1U << 6)
/* Let the owner make experiments, which pause the run's tasks. Such a run cannot be attached. */
#define KHPROF_RUN_EXPERIMENTS (1U << 7)

/**
 * struct khprof_layout - where everything in a run's region is
 * @size: of this struct
 * @magic: KHPROF_LAYOUT_MAGIC
 * @id: the run's id, never 0
 * @region_size: in bytes
 * @clock_mult: with KHPROF_RUN_CYCLES, nanoseconds = cycles * mult >> shift
 * @clock_shift: see @clock_mult
 * @flags: the KHPROF_RUN_* flags that were granted
 * @field_count: columns in each row of kernel statistics
 * @reserved: zero
 * @shared: one row, the application's
 * @cpus: the counter pages, by CPU id
 * @cpu_totals: within a counter page, rows that add up to the CPU's totals
 * @cpu_app: within a counter page, one row, the application's
 * @stage_tables: by CPU id
 * @stage_rows: within a stage table, kernel statistics by stage row
 * @stage_app: within a stage table, one row, the application's
 * @jobs: by job row; kernel statistics, added atomically, come first in each
 * @job_app: within a job's row, one row, the application's
 * @slots: by slot number; a struct khprof_slot comes first in each
 * @switches: a ring of the newest struct khprof_switch; it may have no rows
 * @app: as given at creation; says how the application divides its parts
 * @running: within a counter page, one struct khprof_running
 * @pacing: within a slot, one struct khprof_pacing; no rows without KHPROF_RUN_EXPERIMENTS
 * @homes: by stage row, a __u16 that the application sets: the row's home, or 0 for itself
 *
 * A stage can have several rows, one for each path of callers. One of them is the *home* of them
 * all. Kernel statistics, switches and a sample's stages are by row. All else is by home.
 *
 * The region begins with a copy of this struct, which any writer could have changed.
 * The module now arranges the tables as below, but only the offsets are promised.
 * The offset of a table on the right counts from the start of each row on the left.
 *
 *   +--------------+
 *   | layout       |
 *   | cpus         | --> | cpu_totals | running | cpu_app |
 *   | homes        |
 *   | switches     |
 *   | slots        | --> | struct khprof_slot | the application's | pacing |
 *   | shared       |
 *   | stage_tables | --> | stage_rows | stage_app |
 *   | jobs         | --> | kernel statistics | job_app |
 *   +--------------+
 */
struct khprof_layout {
	__u32 size;
	__u32 magic;
	__u64 id;
	__u64 region_size;
	__u64 clock_mult;
	__u32 clock_shift;
	__u32 flags;
	__u32 field_count;
	__u32 reserved;
	struct khprof_table shared;
	struct khprof_table cpus;
	struct khprof_table cpu_totals;
	struct khprof_table cpu_app;
	struct khprof_table stage_tables;
	struct khprof_table stage_rows;
	struct khprof_table stage_app;
	struct khprof_table jobs;
	struct khprof_table job_app;
	struct khprof_table slots;
	struct khprof_table switches;
	__u8 app[KHPROF_APP_LAYOUT_SIZE];
	struct khprof_table running;
	struct khprof_table pacing;
	struct khprof_table homes;
};

enum khprof_part {
	KHPROF_PART_SHARED,
	KHPROF_PART_STAGE_APP
};

#define KHPROF_LATE_RANGES 32

/* Bytes in each copy of one of the application's parts. A range of size 0 is unused. */
struct khprof_range {
	__u32 part; /* enum khprof_part */
	__u32 offset;
	__u32 size;
};

/**
 * struct khprof_create - allocate a run, owned by the caller's effective uid
 * @size: of this struct
 * @flags: KHPROF_RUN_* flags wanted; the layout says which were granted
 * @stage_count: stage rows, 2 to 1024
 * @job_count: job rows, 1 to 1024; row 0 is not used
 * @task_count: slots; 0, or more than the max_tasks parameter, means that many
 * @shared_size: bytes for the application in the region
 * @cpu_app_size: bytes for the application in each counter page
 * @stage_app_size: bytes for the application in each stage table
 * @job_app_size: bytes for the application in each job row
 * @slot_size: bytes in each slot
 * @switch_count: rows in the ring of switches, or 0
 * @reserved: zero
 * @app: copied to the layout
 * @late_stages: how many of the stage rows, at their end, are late; never the first two
 * @late_jobs: how many of the job rows, at their end, are late
 * @late: further ranges that are late
 * @late_slots: 1 if a slot is to get its memory only when a task is given it; otherwise 0
 * @reserved2: zero
 *
 * A page that is *late* throughout gets its memory when a process first touches it. The module
 * never does, so touch a late stage row in every stage table, or the start of a late job's job_app,
 * before naming it in a stage word. Until then the stage's charges are unattributed, and the job
 * gets none. Past twice max_memory_mb, late pages share one page, and the report says so. A fault
 * in the region is the profile's own, so it counts in KHPROF_ROW_OUTSIDE and in no job.
 *
 * Nothing is counted, and nobody else sees the run, until KHPROF_IOC_START.
 * Errors: EMFILE past max_runs, EDQUOT past max_memory_mb, ENOMEM, EINVAL.
 */
struct khprof_create {
	__u32 size;
	__u32 flags;
	__u32 stage_count;
	__u32 job_count;
	__u32 task_count;
	__u32 shared_size;
	__u32 cpu_app_size;
	__u32 stage_app_size;
	__u32 job_app_size;
	__u32 slot_size;
	__u32 switch_count;
	__u32 reserved;
	__u8 app[KHPROF_APP_LAYOUT_SIZE];
	__u32 late_stages;
	__u32 late_jobs;
	struct khprof_range late[KHPROF_LATE_RANGES];
	__u32 late_slots;
	__u32 reserved2;
};

/* The run lasts until the process exits. Its KHPROF_IOC_FINISH only stops it recording. */
#define KHPROF_START_WRAPPED (1U << 0)

/**
 * struct khprof_start - register a process, with all its threads
 * @size: of this struct
 * @flags: KHPROF_START_* flags
 * @pid: 0 for the caller, which may be a child of the creator. Any other
 *	process needs CAP_PERFMON, and that run also ends at this descriptor's
 *	KHPROF_IOC_FINISH or last close.
 * @reserved: zero
 *
 * The run ends when this process exits. But if it registered itself, unwrapped,
 * and exits with 0, the run passes to the oldest of its processes that is still
 * recording: one forked from a recording process, or that has entered
 * KHPROF_RUN_CREATED, and that has neither finished nor run another program since.
 * An exec by that process counts as an exit with 0.
 * Errors: EBUSY if it is in a run, EALREADY, ESRCH, EPERM.
 */
struct khprof_start {
	__u32 size;
	__u32 flags;
	__s32 pid;
	__u32 reserved;
};

/*
 * The run that the caller is in, for writing. EPERM if the caller or an ancestor in the
 * run had another effective uid than the owner when registered, or after an exec.
 * The first 164 stage rows get their memory, even if they are late.
 */
#define KHPROF_OPEN_JOIN (1U << 0)
/* The caller's own run that started or ended last. */
#define KHPROF_OPEN_LATEST (1U << 1)

/**
 * struct khprof_open - bind to a live or retained run
 * @size: of this struct
 * @flags: one KHPROF_OPEN_* flag, or none to go by @id
 * @id: the run, or 0 with a flag
 *
 * A run that the caller may not read gives ENOENT, as a missing one does.
 */
struct khprof_open {
	__u32 size;
	__u32 flags;
	__u64 id;
};

/*
 * Until the thread's next KHPROF_IOC_THREAD or exec, its reads are made for the
 * profile itself: they are left out of READ_CHARS and READ_SYSCALLS.
 */
#define KHPROF_THREAD_OWN_READS (1U << 0)

/**
 * struct khprof_thread - settle the calling thread's counts and find its slot
 * @size: of this struct
 * @slot: out; the thread keeps it until it exits
 * @clock_offset_ns: out; what the caller's time namespace adds to the run's clock
 * @flags: KHPROF_THREAD_OWN_READS, or 0
 * @reserved: zero
 *
 * Errors: ESRCH if the thread is not tracked in this run.
 */
struct khprof_thread {
	__u32 size;
	__u32 slot;
	__s64 clock_offset_ns;
	__u32 flags;
	__u32 reserved;
};

/*
 * For KHPROF_IOC_TRANSITION, and for KHPROF_IOC_FINISH, whose state is
 * KHPROF_RUN_COMPLETED or KHPROF_RUN_FAILED. FINISH ends the run if the caller
 * started the run, or inherited it and cannot pass it on; any other process stays
 * counted, outside any span. Both give ESRCH if the run is not live.
 */
struct khprof_transition {
	__u32 size;
	__u32 state;
};

/**
 * struct khprof_exit - end the run now, if the caller's exit is about to end it
 * @size: of this struct
 * @code: the code that the caller will exit with, 0 to 255; or -1 if it cannot tell
 *
 * This lets a program read its ended run. Errors: ESRCH if the run is not live.
 */
struct khprof_exit {
	__u32 size;
	__s32 code;
};

#define KHPROF_TASK_ALIVE (1U << 0) /* still counted */
#define KHPROF_TASK_FOLDED (1U << 1) /* exited tasks of one name; no ids or slot */

/*
 * In reports, pids are as the caller's namespace sees them, or 0, and points
 * in time count from the run's start. A folded row with an empty name holds
 * the tasks whose names did not fit.
 */
struct khprof_task_report {
	char name[16];
	__s32 tid;
	__s32 pid;
	__u32 slot;
	__u32 flags;
	__u64 count;
	__u64 start_ns;
	__u64 field[KHPROF_FIELD_ROOM];
};

#define KHPROF_STATE_ROW_OPEN (1U << 0) /* the process is in it now */
#define KHPROF_STATE_ROW_TOTAL (1U << 1) /* all closed rows of a state; no pid */

/*
 * A process at one moment. All zero if it had exited or could not be reached.
 * The high-water mark counts from the run's start.
 */
struct khprof_process_report {
	__u64 resident_bytes;
	__u64 virtual_bytes;
	__u64 resident_high_water_bytes;
	__u64 swap_bytes;
	__u64 thread_count;
};

/*
 * A process's stay in one state. In an open row, at_end is measured now if the
 * process is the registered one or the caller's, and is otherwise zero.
 */
struct khprof_state_report {
	__u32 state;
	__u32 flags;
	__s32 pid;
	__u32 reserved;
	__u64 count;
	__u64 start_ns;
	__u64 wall_ns;
	__u64 field[KHPROF_FIELD_ROOM];
	struct khprof_process_report at_start;
	struct khprof_process_report at_end;
};

/* The names of a task's process and of the task. Either is empty if there were too many. */
struct khprof_actor {
	char program[16];
	char thread[16];
};

/**
 * struct khprof_awaited - what a task was waiting on
 * @call: the number of its system call plus 1, or 0 if it was in none or in a 32-bit one
 * @object: enum khprof_object
 * @filesystem: with KHPROF_OBJECT_FILE, the type of its file system, or empty
 */
struct khprof_awaited {
	__u16 call;
	__u16 object;
	char filesystem[12];
};

/*
 * The sleeps and I/O waits of one kind that have ended. When the table is nearly full, new kinds
 * have no actors or call. Those that it had no room for at all are in a row of
 * KHPROF_ROW_UNATTRIBUTED.
 */
struct khprof_wait_report {
	__u16 row;
	__u16 waker_row; /* with KHPROF_CAUSE_TASK */
	__u16 cause;
	__u16 flags; /* KHPROF_WAIT_LOCK and KHPROF_WAIT_IN_JOB */
	__u64 count;
	__u64 wait_ns;
	struct khprof_actor actor;
	struct khprof_actor waker_actor; /* with KHPROF_CAUSE_TASK */
	struct khprof_awaited awaited;
};

/**
 * struct khprof_sample_report - the run at one moment
 * @time_ns: the moment
 * @row: the stage that the critical path was in
 * @cause: what was going on there; KHPROF_CAUSE_TASK while a wake-up was on its way
 * @flags: KHPROF_WAIT_LOCK if the path came there through a wait for a lock,
 *	KHPROF_WAIT_IN_JOB and KHPROF_SAMPLE_UNAWAITED
 * @busiest_row: the stage with the most tasks that were not asleep. Outside any span,
 *	each program counts as a stage.
 * @busiest_cause: what one of that stage's tasks was doing
 * @busiest_tasks: how many of that stage's tasks were not asleep; 0 if all tasks slept
 * @running: how many tasks were on a CPU
 * @runnable: how many were waiting for a CPU
 * @io_waiting: how many were waiting for storage
 * @sleeping: how many were in any other wait
 * @lock_waiting: how many of @sleeping were waiting for a lock
 * @actor: the task that the path was in
 * @awaited: what that task was waiting on
 * @peers: how many tasks were not asleep in that stage or program, up to 63
 * @rival_row: the stage of a *rival*: a chain of work that went on beside the path, and that no
 *	wake-up ties to it. The run may depend on it through memory.
 * @rival_cause: what was going on there, or KHPROF_CAUSE_UNKNOWN if there was no rival
 * @rival_flags: KHPROF_WAIT_LOCK
 * @rival_end_ns: when the rival's chain ended, or all ones if it has not
 * @rival_actor: the rival's task
 */
struct khprof_sample_report {
	__u64 time_ns;
	__u16 row;
	__u8 cause;
	__u8 flags;
	__u16 busiest_row;
	__u16 busiest_cause;
	__u32 busiest_tasks;
	__u32 running;
	__u32 runnable;
	__u32 io_waiting;
	__u32 sleeping;
	__u32 lock_waiting;
	struct khprof_actor actor;
	struct khprof_awaited awaited;
	__u32 peers;
	__u16 rival_row;
	__u8 rival_cause;
	__u8 rival_flags;
	__u64 rival_end_ns;
	struct khprof_actor rival_actor;
};

#define KHPROF_TICK_PLACED (1U << 0) /* without it, the row's index is its stage row */

/*
 * How often a timer interrupt found tasks in one place: in user code, in a system call, in a fault
 * or reclaiming memory. Any timer counts, so only the ratios tell anything. Rows can share a place.
 */
struct khprof_tick_report {
	__u64 user;
	__u64 syscall;
	__u64 fault; /* in the kernel for any other reason */
	__u64 reclaim;
	__u16 row;
	__u16 call; /* as in struct khprof_awaited */
	__u32 flags; /* KHPROF_TICK_PLACED and KHPROF_WAIT_IN_JOB */
	struct khprof_actor actor;
};

/**
 * struct khprof_buffer - room for rows in the caller's memory
 * @address: of the first row
 * @stride: the size of a row as the caller knows it
 * @count: in, the rows that fit; out, the rows that there are. If that is
 *	more, only the first were stored.
 */
struct khprof_buffer {
	__u64 address;
	__u32 stride;
	__u32 count;
};

#define KHPROF_REPORT_ENDED (1U << 0)
#define KHPROF_REPORT_EXITED (1U << 1) /* wait_status is set */
#define KHPROF_REPORT_ATTACHED (1U << 2) /* started by another process */
#define KHPROF_REPORT_UNFROZEN (1U << 3) /* there was no memory to copy the region at the end */
#define KHPROF_REPORT_BAD_CLOCK (1U << 4) /* the cycle counter was reset, or found unstable */
#define KHPROF_REPORT_NO_KERNEL_LOCKS (1U << 5) /* waits for them are unseen; not on netlink */
#define KHPROF_REPORT_STARVED (1U << 6) /* a late page was refused, so the region is not whole */

/**
 * struct khprof_report - what the module knows of a run, apart from the region
 * @size: of this struct
 * @flags: out; KHPROF_REPORT_* flags
 * @tasks: of struct khprof_task_report
 * @states: of struct khprof_state_report; closed rows come oldest first
 * @waits: of struct khprof_wait_report
 * @samples: of struct khprof_sample_report, in no order
 * @ticks: of struct khprof_tick_report, in no order; none for a stride that leaves out their place
 * @frozen: 0, or the address of region_size zeroed bytes. For an ended run
 *	they receive the region as it was at the end.
 * @name: the name of the registered process. This and all later members are outputs.
 * @pid: of that process
 * @owner: uid
 * @state: that process's state; for an ended run, its status
 * @wait_status: how that process exited, as wait() gives it
 * @realtime_ns: the start, since the epoch
 * @start_ns: the start, on the run's clock
 * @wall_ns: the run's length so far
 * @task_count: tasks ever counted
 * @peak_resident_bytes: of the largest process
 * @dropped_tasks: tasks not counted because every slot was in use
 * @outliving_tasks: tasks let go at the end, the finishing thread apart
 * @secure_execs: tasks let go at a secure or non-dumpable exec
 * @dropped_transitions: changes of state that were lost because too many processes had one
 * @field: the run's totals
 * @born_tasks: those of @task_count that began during the run
 * @exited_tasks: those of @task_count that exited during it
 * @switch_count: the number of the newest entry in the ring of switches
 * @unfollowed_tasks: tasks that were at work while there was no room to follow them
 * @peak_total_resident_bytes: the highest sum over the processes
 * @suspended_ns: how long the machine was suspended, which all other times leave out
 * @steal_ns: of the CPU time, what ticks found that the hypervisor had taken
 * @interrupt_ns: of the CPU time, what ticks found that interrupt handlers had taken
 * @refused_processes: processes that ran a program which might not join the run, or
 *	which had another root directory and did not join
 * @unmeasured_processes: forks and execs whose memory is missing from the total peak
 * @experiment_ns: how much of @wall_ns was under an experiment
 *
 * On a live run, the call first adds every wait and every interval of CPU time
 * still going on to the counters, here and in the region.
 */
struct khprof_report {
	__u32 size;
	__u32 flags;
	struct khprof_buffer tasks;
	struct khprof_buffer states;
	struct khprof_buffer waits;
	struct khprof_buffer samples;
	struct khprof_buffer ticks;
	__u64 frozen;
	char name[16];
	__s32 pid;
	__u32 owner;
	__u32 state;
	__s32 wait_status;
	__u64 realtime_ns;
	__u64 start_ns;
	__u64 wall_ns;
	__u64 task_count;
	__u64 peak_resident_bytes;
	__u64 dropped_tasks;
	__u64 outliving_tasks;
	__u64 secure_execs;
	__u64 dropped_transitions;
	__u64 field[KHPROF_FIELD_ROOM];
	__u64 born_tasks;
	__u64 exited_tasks;
	__u64 switch_count;
	__u64 unfollowed_tasks;
	__u64 peak_total_resident_bytes;
	__u64 suspended_ns;
	__u64 steal_ns;
	__u64 interrupt_ns;
	__u64 refused_processes;
	__u64 unmeasured_processes;
	__u64 experiment_ns;
};

#define KHPROF_SYSCALL_BUCKETS 30
#define KHPROF_SYSCALL_COMPAT (1U << 0) /* the number is of the 32-bit table */
#define KHPROF_SYSCALL_OVERFLOW (1U << 1) /* all that found no row; it has no number or stage */

/**
 * struct khprof_syscall_report - the calls of one number, in one stage, that have returned
 * @number: the system call's number, as the program gave it
 * @row: the stage row
 * @flags: KHPROF_SYSCALL_* flags
 * @count: the calls in @buckets, and those whose entry was not seen
 * @errors: how many of @count failed; a call that is to be restarted counts as failed
 * @total_ns: the sum of the latencies in @buckets
 * @min_ns: the shortest of those latencies
 * @max_ns: the longest of those latencies
 * @buckets: element i counts latencies from 2^i ns, up to the next element's
 *
 * A wrapped run's calls count from its first exec, that one included.
 */
struct khprof_syscall_report {
	__u32 number;
	__u16 row;
	__u16 flags;
	__u64 count;
	__u64 errors;
	__u64 total_ns;
	__u64 min_ns;
	__u64 max_ns;
	__u64 buckets[KHPROF_SYSCALL_BUCKETS];
};

/**
 * struct khprof_futex_report - one sleep on a futex; times are on the run's clock
 * @left_ns: when the task left its CPU, or counting began
 * @back_ns: when it was on one again
 * @address: in the task's process; 0 for a wait on several
 * @value: what the task expected there
 * @pid: the task's process, as the creator's namespace sees it
 * @tid: the task, as the creator's namespace sees it
 * @slot: the task's slot
 * @waker_slot: the waker's slot, with KHPROF_WAIT_RELEASED
 * @row: the task's stage row
 * @waker_row: the waker's stage row, with KHPROF_WAIT_RELEASED
 * @flags: KHPROF_WAIT_* flags
 * @reserved: zero
 */
struct khprof_futex_report {
	__u64 left_ns;
	__u64 back_ns;
	__u64 address;
	__u32 value;
	__s32 pid;
	__s32 tid;
	__u32 slot;
	__u32 waker_slot;
	__u16 row;
	__u16 waker_row;
	__u32 flags;
	__u32 reserved;
};

#define KHPROF_LIFE_ALIVE (1U << 0) /* still counted */
#define KHPROF_LIFE_EXITED (1U << 1) /* wait_status and exit_ns are set */
#define KHPROF_LIFE_AWAITED (1U << 2) /* at the exit, its parent seemed to be waiting */
#define KHPROF_LIFE_DROPPED (1U << 3) /* the sum of the dropped rows of one name */
#define KHPROF_LIFE_ROWLESS (1U << 4) /* the sum of those that found no row; no name or wall_ns */

/**
 * struct khprof_life_report - one process, or a sum of processes, which has no numbers or pids
 * @name: the name that its last exec gave it, or else its parent's
 * @pid: the process
 * @parent_pid: the process that made it
 * @flags: KHPROF_LIFE_* flags
 * @wait_status: how it exited, as wait() gives it
 * @count: 1, or the number of processes in a sum
 * @number: its place in the order of birth, from 1
 * @parent_number: that of the process that made it, or 0
 * @waker_number: that of another process which ended the last sleep of one of its threads, or 0
 * @start_ns: when counting began
 * @wall_ns: how long it was counted
 * @exit_ns: when its last thread began to exit, which is before its parent can know
 * @peak_resident_bytes: its largest size, or 0 if that was not measured
 * @field: the totals of its threads
 */
struct khprof_life_report {
	char name[16];
	__s32 pid;
	__s32 parent_pid;
	__u32 flags;
	__s32 wait_status;
	__u64 count;
	__u64 number;
	__u64 parent_number;
	__u64 waker_number;
	__u64 start_ns;
	__u64 wall_ns;
	__u64 exit_ns;
	__u64 peak_resident_bytes;
	__u64 field[KHPROF_FIELD_ROOM];
};

/**
 * struct khprof_processes - for KHPROF_IOC_PROCESSES
 * @size: of this struct
 * @reserved: zero
 * @rows: of struct khprof_life_report, in no order. Every process is in exactly one.
 *
 * The figures of a live process are as of the last KHPROF_IOC_REPORT, or later.
 * Errors: ESRCH before the start.
 */
struct khprof_processes {
	__u32 size;
	__u32 reserved;
	struct khprof_buffer rows;
};

/**
 * struct khprof_command_report - a process's command line; there is none after a secure exec
 * @number: see struct khprof_life_report
 * @length: of the whole command line; 0 if it is still the one from before the run
 * @text: its beginning, in which a zero byte ends each argument
 */
struct khprof_command_report {
	__u64 number;
	__u64 length;
	char text[1008];
};

#define KHPROF_TARGET_PEER (1U << 0) /* the name is a struct sockaddr, and not a path */
#define KHPROF_TARGET_CUT (1U << 1) /* the name is only the end of the path */

/**
 * struct khprof_target_report - the system calls that slept on one file or peer, and returned
 * @program: the name of the caller's process
 * @number: the system call's number
 * @row: the stage row
 * @flags: KHPROF_TARGET_* flags
 * @length: of @name
 * @reserved: zero
 * @name: a path as the caller sees it, with no zero byte to end it; or an address
 * @count: how many calls there were
 * @wait_ns: their time asleep or waiting for I/O
 */
struct khprof_target_report {
	char program[16];
	__u32 number;
	__u16 row;
	__u16 flags;
	__u32 length;
	__u32 reserved;
	char name[256];
	__u64 count;
	__u64 wait_ns;
};

/**
 * struct khprof_profile - for KHPROF_IOC_SYSCALLS, _FUTEXES, _COMMANDS and _TARGETS
 * @size: of this struct
 * @flags: out; KHPROF_REPORT_ENDED, or 0
 * @rows: of struct khprof_syscall_report, since the start and in no order; or
 *	of struct khprof_futex_report, oldest first. The futex rows that were
 *	stored leave the log. Rows of struct khprof_command_report and of struct
 *	khprof_target_report are since the start and in no order.
 * @until_ns: out; the rows were taken after this moment of the run's clock. For
 *	an ended run it is the end.
 * @lost_count: out; futex waits or targets that found no room, since the start
 * @lost_ns: out; the total length of those waits
 *
 * Addresses give away a process's layout, and arguments and paths its secrets, which even its
 * owner may have no right to. So only the process that created the run may ask, through the
 * descriptor that it created the run with, and a retained run keeps none of these rows.
 * Errors: EPERM, ENODATA if the run's flag was not granted, ESRCH before the start.
 */
struct khprof_profile {
	__u32 size;
	__u32 flags;
	struct khprof_buffer rows;
	__u64 until_ns;
	__u64 lost_count;
	__u64 lost_ns;
};

/**
 * struct khprof_experiment - make a stage virtually faster, by pausing everything else
 * @size: of this struct
 * @row: the home of a stage; or with KHPROF_ONE_ROW, any one row
 * @percent: from -100 to 100. Below 0 the stage is slowed, by pausing its own tasks.
 * @reserved: zero
 * @limit_ns: no task is paused later than this after the call; 0 for no limit
 * @actor: only the tasks with these names count as in the stage. An empty name stands for any,
 *	and the digits in a thread's name do not count.
 * @spinning: a bit for the home of each stage in which a task is paused wherever it is
 *
 * A task's *virtual time* is the clock less what the task has *paid*. It pays by pausing, and
 * @percent of its own time in the stage counts as paid. A task that has paid less than another
 * pauses at its next change of context, after its next sleep, and outside any span after any system
 * call. No call fails or returns early for that.
 *
 * An experiment ends with KHPROF_OUTCOME_END, or at the descriptor's last close. Only the run's
 * owner may ask. If it begins before KHPROF_IOC_START, the run is never listed, announced or
 * retained, so only its descriptors and its own tasks can reach it.
 * Errors: ENODATA without KHPROF_RUN_EXPERIMENTS, EBUSY during another, ESRCH after the run's end,
 * ENOMEM, EINVAL.
 */
struct khprof_experiment {
	__u32 size;
	__u32 row;
	__s32 percent;
	__u32 reserved;
	__u64 limit_ns;
	struct khprof_actor actor;
	__u64 spinning[(KHPROF_WORD_ROW_MASK + 1) / 64];
};

#define KHPROF_OUTCOME_END (1U << 0) /* in: end the experiment */
#define KHPROF_OUTCOME_EDGES_ONLY (1U << 1) /* out: tasks can pause only at changes of context */

/**
 * struct khprof_outcome - what the descriptor's experiment has come to so far
 * @size: of this struct
 * @flags: KHPROF_OUTCOME_* flags
 * @elapsed_ns: the experiment's length. This and all later members are outputs.
 * @due_ns: how much less virtual time passed in it
 * @saved_ns: the time of the last exit of a task, less the latest virtual time of one.
 *	Tasks that were killed do not count.
 * @stage_ns: the tasks' own time in the stage: all but their waits for each other
 * @paused_ns: the sum of their pauses
 *
 * Errors: ENOENT if the descriptor has no experiment.
 */
struct khprof_outcome {
	__u32 size;
	__u32 flags;
	__u64 elapsed_ns;
	__u64 due_ns;
	__s64 saved_ns;
	__u64 stage_ns;
	__u64 paused_ns;
};

/* The numbers hold no size, so that the structs can grow. */
#define KHPROF_IOC_TYPE 0xE7
#define KHPROF_IOC_CREATE _IO(KHPROF_IOC_TYPE, 0) /* struct khprof_create */
#define KHPROF_IOC_START _IO(KHPROF_IOC_TYPE, 1) /* struct khprof_start */
#define KHPROF_IOC_OPEN _IO(KHPROF_IOC_TYPE, 2) /* struct khprof_open */
#define KHPROF_IOC_LAYOUT _IO(KHPROF_IOC_TYPE, 3) /* struct khprof_layout */
#define KHPROF_IOC_THREAD _IO(KHPROF_IOC_TYPE, 4) /* struct khprof_thread */
#define KHPROF_IOC_TRANSITION _IO(KHPROF_IOC_TYPE, 5) /* struct khprof_transition */
#define KHPROF_IOC_FINISH _IO(KHPROF_IOC_TYPE, 6) /* struct khprof_transition */
#define KHPROF_IOC_REPORT _IO(KHPROF_IOC_TYPE, 7) /* struct khprof_report */
/* Forget a retained run. No argument. EBUSY if live, EPERM unless the owner. */
#define KHPROF_IOC_DISCARD _IO(KHPROF_IOC_TYPE, 8)
#define KHPROF_IOC_SYSCALLS _IO(KHPROF_IOC_TYPE, 9) /* struct khprof_profile */
#define KHPROF_IOC_FUTEXES _IO(KHPROF_IOC_TYPE, 10) /* struct khprof_profile */
#define KHPROF_IOC_EXIT _IO(KHPROF_IOC_TYPE, 11) /* struct khprof_exit */
#define KHPROF_IOC_PROCESSES _IO(KHPROF_IOC_TYPE, 12) /* struct khprof_processes */
#define KHPROF_IOC_COMMANDS _IO(KHPROF_IOC_TYPE, 13) /* struct khprof_profile */
#define KHPROF_IOC_TARGETS _IO(KHPROF_IOC_TYPE, 14) /* struct khprof_profile */
#define KHPROF_IOC_EXPERIMENT _IO(KHPROF_IOC_TYPE, 15) /* struct khprof_experiment */
#define KHPROF_IOC_OUTCOME _IO(KHPROF_IOC_TYPE, 16) /* struct khprof_outcome */

/*
 * The generic netlink family, present in every network namespace.
 *
 * A socket sees the runs that its sender may read, by the rules above. The
 * sender must have the effective uid that the socket was opened with, or gets
 * EPERM. Ids are as the sender's namespaces see them. Requests with any other
 * attribute are refused; readers must skip attributes that they do not know.
 *
 * GET_RUN, a dump, gives each live or retained run in order of starting. GET_TASK,
 * a dump that takes RUN_ID, gives that run's rows of struct khprof_task_report,
 * or ENOENT. Both resume across reads: whatever exists throughout a dump comes
 * exactly once, and whatever comes or goes meanwhile at most once.
 *
 * After SUBSCRIBE, and until it is closed, a socket gets the three events. Each
 * has a run's attributes and SEQUENCE, which counts from 1. In STATE_CHANGED,
 * PID and STATE are those of the process that changed. An event that does not
 * fit is lost: the reader sees ENOBUFS, or a hole in SEQUENCE, and should then
 * drain the socket and dump the runs again. Errors: EALREADY, and EMFILE past
 * 64 sockets for a user.
 *
 * WATCH is SUBSCRIBE, but the module also holds each ended run that the socket
 * may read, past retained_runs, until the socket sends RELEASE with its RUN_ID
 * or is closed. Held runs still give way to new ones, and to DISCARD. While a
 * user is watched, KHPROF_IOC_CREATE can wait for room; see max_wait_s.
 *
 * A watcher is sent GET_MISSED, with FORGOTTEN, REFUSED and NAME but no
 * SEQUENCE, when either count grows and when it sends that command itself.
 * RELEASE and GET_MISSED give ENOTCONN before WATCH.
 */
#define KHPROF_GENL_NAME "khprof"
#define KHPROF_GENL_VERSION 1

enum khprof_genl_command {
	KHPROF_CMD_GET_RUN = 1,
	KHPROF_CMD_GET_TASK,
	KHPROF_CMD_SUBSCRIBE,
	KHPROF_CMD_RUN_STARTED,
	KHPROF_CMD_STATE_CHANGED,
	KHPROF_CMD_RUN_ENDED,
	KHPROF_CMD_WATCH,
	KHPROF_CMD_RELEASE,
	KHPROF_CMD_GET_MISSED,
};

/* The meanings are those of struct khprof_report and struct khprof_task_report. */
enum khprof_genl_attribute {
	KHPROF_A_PAD = 1,

	/* Of runs and tasks. */
	KHPROF_A_RUN_ID, /* u64 */
	KHPROF_A_NAME, /* string, of any bytes */
	KHPROF_A_PID, /* u32 */
	KHPROF_A_FLAGS, /* u32: KHPROF_REPORT_*, or for a task KHPROF_TASK_* */
	KHPROF_A_TASK_COUNT, /* u64 */
	KHPROF_A_FIELDS, /* u64s by enum khprof_field, aligned to 4 bytes only */

	/* Of runs. */
	KHPROF_A_RUN_FLAGS, /* u32: the flags of struct khprof_layout */
	KHPROF_A_OWNER, /* u32 */
	KHPROF_A_STATE, /* u32 */
	KHPROF_A_WAIT_STATUS, /* u32, with KHPROF_REPORT_EXITED only */
	KHPROF_A_REALTIME_NS, /* u64 */
	KHPROF_A_WALL_NS, /* u64 */
	KHPROF_A_PEAK_RESIDENT_BYTES, /* u64 */

	/* Of tasks. */
	KHPROF_A_TID, /* u32 */
	KHPROF_A_START_NS, /* u64 */

	/* Of events. */
	KHPROF_A_SEQUENCE, /* u64 */

	/* Of GET_MISSED, since WATCH. Its NAME is that of the last task to be refused. */
	KHPROF_A_FORGOTTEN, /* u64: runs that were removed while they were held */
	KHPROF_A_REFUSED, /* u64: runs that could not be created for lack of room */

	__KHPROF_A_COUNT
};

#endif /* _UAPI_KHPROF_H */

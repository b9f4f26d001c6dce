/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's private state.
 *
 * Locks, outermost first: a handle's mutex, a user's queue, a run's mutex, the event mutex,
 * one of the start, probe, registry and quota mutexes, a path's lock, a task's lock, and then
 * a run's lock, a futex log's or a lookup bucket's. The last four are raw and taken
 * with interrupts off, since probes take them under the run-queue lock. User memory
 * is never touched under a run's mutex.
 */
#ifndef KHPROF_MODULE_H
#define KHPROF_MODULE_H

#include <linux/hash.h>
#include <linux/kref.h>
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/mutex.h>
#include <linux/nospec.h>
#include <linux/path.h>
#include <linux/rculist.h>
#include <linux/rculist_nulls.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "khprof_uapi.h"
#include "machine.h"
#include "memory.h"
#include "profiles.h"
#include "registry.h"
#include "waits.h"

#define KHPROF_FIELDS __KHPROF_FIELD_COUNT
#define KHPROF_ROW_SIZE (KHPROF_FIELDS * sizeof(u64))
#define KHPROF_CLOCK_SHIFT 32
#define KHPROF_ID_LEVELS 3
#define KHPROF_LANES 64
#define KHPROF_STATE_LOG 256
#define KHPROF_FOLDS 64
#define KHPROF_LOOKUP_BITS 14
#define KHPROF_FILTER_BITS 5 /* choose a bit of a u32 */

/* Charged to the caller's cgroup; being profiled is no reason to wake the OOM killer. */
#define KHPROF_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * A task's ids in the initial pid namespace and the innermost two. They are
 * copied because slots are reused in probes, which must not drop a struct pid.
 */
struct khprof_ids {
	struct {
		unsigned int ns;
		pid_t tid;
		pid_t pid;
	} level[KHPROF_ID_LEVELS];
};

/* What a task is doing is named by the field that its time goes to. */
#define KHPROF_DOING_UNKNOWN KHPROF_FIELDS

/**
 * struct khprof_task - the private half of a task's slot
 * @link: in the lookup table while the task is counted
 * @task: NULL once it is no longer counted. No reference is held: the probe
 *	at a task's last switch clears this under @lock.
 * @run: never changes
 * @slot: the shared half; never changes
 * @lock: covers what follows, down to @path_is_open. While the task is on a CPU,
 *	only that CPU touches those, so its own fault and system-call probes
 *	need only turn interrupts off.
 * @doing: a time field, or KHPROF_DOING_UNKNOWN just after registration
 * @blind: it is on a CPU without fault probes; see KHPROF_WORD_NOTIFY
 * @own_reads: see KHPROF_THREAD_OWN_READS
 * @slept: a sleep or I/O wait has ended since it left its CPU
 * @for_lock: it left to wait for a lock
 * @for_storage: it left to wait for I/O, or for a file to be synced
 * @held_back: it left its CPU runnable, and the CPU went idle
 * @for_futex: it left to wait on a futex, in a run that logs those
 * @cpu: where it runs or last ran
 * @context: the stage word's, as it was when the task left its CPU
 * @late_context: that of its last system call, if that left task work to run
 * @since_ns: its time is charged up to here
 * @left_ns: when it last left its CPU
 * @woken_ns: when its sleep ended, or 0; written without the lock
 * @space: its address space's row in the run's memory, or 0
 * @own_tid: in its own pid namespace
 * @seen_moves: as @seen, for switches and migrations, which grow little between looks
 * @waker: a note of what last woke it; written without the lock, like @waker_slot
 * @path_row: its row of the path plus 1, or 0
 * @seen_sum: the sum of @seen
 * @seen: the kernel's own counters, as far as they have been charged
 * @pending: charged to the region, but not yet settled into @sum
 * @path_is_open: its row of the path has notes for its waker to fill
 * @listed: the row belongs in reports. The run's lock covers the rest.
 * @barred: it may not join the run. See members.c for this and the next three.
 * @refused: its process has been counted as one that could not record
 * @elsewhere: its program began under another root directory, and has not joined
 * @recording: the run can pass to its process
 * @lane: see struct khprof_lane
 * @next_reusable: the slot whose task exited next
 * @start_ns: when counting began
 * @name: as of the last settlement
 * @ids: as of the last exec
 * @waker_slot: see @waker
 * @sum: its totals
 *
 * It fits 512 bytes, which keeps a slot within 1 KiB with its share of the run.
 */
struct khprof_task {
	struct hlist_nulls_node link;
	struct task_struct *task;
	struct khprof_run *run;
	struct khprof_slot *slot;

	raw_spinlock_t lock;
	u8 doing;
	u8 blind : 1, own_reads : 1, slept : 1, for_lock : 1, for_storage : 1, held_back : 1,
		for_futex : 1;
	u16 cpu;
	u32 context;
	u32 late_context;
	u64 since_ns;
	u64 left_ns;
	u64 woken_ns;
	u32 space;
	u32 own_tid;
	u32 seen_moves[KHPROF_FIELD_MINOR_FAULTS - KHPROF_FIELD_VOLUNTARY_SWITCHES];
	u16 waker;
	u16 path_row;
	u64 seen_sum;
	u64 seen[KHPROF_FIELDS - KHPROF_FIELD_MINOR_FAULTS];
	u64 pending[KHPROF_FIELDS];
	bool path_is_open;

	u8 listed : 1, barred : 1, refused : 1, elsewhere : 1, recording : 1;
	u8 lane;
	u32 next_reusable;
	u64 start_ns;
	char name[TASK_COMM_LEN];
	struct khprof_ids ids;
	u32 waker_slot;
	u64 sum[KHPROF_FIELDS];
} ____cacheline_aligned;

/* Exited tasks of one name, or closed rows of one state. */
struct khprof_fold {
	char name[TASK_COMM_LEN];
	u64 count;
	u64 wall_ns;
	u64 sum[KHPROF_FIELDS];
};

/* A process at one moment; nothing is known of one without threads. */
struct khprof_process {
	u64 virtual_pages;
	u32 resident_pages;
	u32 peak_pages;
	u32 swap_pages;
	u32 threads;
};

struct khprof_state_row {
	u32 state;
	struct khprof_ids ids;
	u64 start_ns;
	u64 end_ns;
	struct khprof_process at_start;
	struct khprof_process at_end;
	u64 sum[KHPROF_FIELDS];
};

/*
 * A lane is one process's current state row. Its tasks are that process's, and
 * those of its descendants that have no lane of their own. Lane 0 is the
 * registered process's, and stands in for any lane that has closed.
 */
struct khprof_lane {
	bool open;
	unsigned int tasks;
	struct khprof_state_row row;
};

/* Pages charged to a user. A frozen region has no address, and NULL for a page of zeros. */
struct khprof_region {
	struct kref ref;
	struct khprof_user *user;
	size_t charged;
	void *address;
	unsigned long page_count;
	struct page *pages[];
};

enum khprof_phase {
	KHPROF_NEW,
	KHPROF_LIVE,
	KHPROF_ENDED
};

/**
 * struct khprof_run - one profiled execution
 *
 * References are held by each handle, by the registry, and from the start
 * until the clean-up that follows the end. The last of those is what keeps a
 * run, its region and its tasks in place for the probes.
 *
 * @layout: trusted; this and the rest of its group are fixed once started
 * @paused_ns: see struct khprof_running. Only a suspend changes this and the next.
 * @stopped_at_ns: the time that the run is held at during a suspend; otherwise U64_MAX
 * @cpu_totals: the first CPU's, in the region
 * @running: likewise
 * @stage_rows: likewise
 * @job_rows: the region's first job row
 * @switch_rows: the region's ring of switches
 * @profiles: until the clean-up, in a run that takes any
 * @tallies: see struct khprof_tallies; the clean-up changes it, under the mutex
 * @ref: see above
 * @payer: see khprof_current_payer()
 * @user: the payer's quota
 * @owner: the creator's effective uid
 * @memcg: the creator's, charged for what is allocated at the end
 * @root: the root directory that it started itself under; only ever compared
 * @wrapped: see KHPROF_START_WRAPPED
 * @attached: another process registered it
 * @realtime_ns: the start
 * @start_ns: the start, on the run's clock
 * @monotonic_ns: the start, on the clock that the run's is checked against
 * @mutex: covers its group, and every walk over the tasks
 * @phase: may be read without the mutex
 * @process: the registered process, whose exit ends the run; changed under the lock too
 * @inherited: the run has passed to @process from the one that started it; likewise
 * @exit_announced: by KHPROF_IOC_EXIT
 * @region: until the clean-up
 * @frozen: once ended
 * @tasks: cut down to the used ones by the clean-up
 * @charged: bytes of this struct and @tasks
 * @said: the status that the registered process gave, or KHPROF_RUN_CREATED
 * @member_failed: another process finished as failed
 * @status: once ended
 * @flaws: the KHPROF_REPORT_* flags that say what went wrong
 * @outliving_tasks: see struct khprof_report, also for the other counts
 * @lock: covers its group
 * @closing: no more tasks are taken
 * @exited: @process has, with @wait_status
 * @replaced: that was no exit, but an exec by a process that the run had passed to
 * @wait_status: see @exited
 * @name: of the process that the run was started on
 * @live: the slots whose tasks are counted; may be read without the lock
 * @used: slots ever used
 * @reusable: how many slots of exited tasks are queued
 * @first_reusable: the oldest of those
 * @last_reusable: the newest
 * @last_ns: the latest time that was reported, or that a task was let go at
 * @task_count: reported
 * @born_tasks: reported
 * @exited_tasks: reported
 * @dropped_tasks: reported
 * @secure_execs: reported
 * @refused_processes: reported
 * @dropped_transitions: reported
 * @sum: everything settled
 * @folds: the last has no name, and takes what does not fit
 * @lanes: see struct khprof_lane
 * @entered_lane: the one that a process's threads are being moved to, or NULL
 * @logged: rows ever closed
 * @log: the newest closed rows
 * @state_totals: of all closed rows
 * @switch_count: reported
 * @path: see struct khprof_path
 * @memory: see struct khprof_memory
 * @machine: see struct khprof_machine
 * @pins_module: cleared by whoever drops the reference on the module
 * @watch: in the table of processes to watch, while live
 * @end_work: ends the run once @process has exited
 * @cleanup_work: frees what the probes may still have been looking at
 * @refresh_work: settles now and then, so that no stage word's mark wraps
 * @node: in the registry, whose mutex covers the rest
 * @serial: order of starting
 * @stamp: order of starting or ending, whichever was later
 * @retained: it has ended, and can still be found
 * @surplus: it is past retained_runs, and stays only for its @holders
 * @holders: the watchers that have yet to release it
 */
struct khprof_run {
	struct khprof_layout layout;
	u64 paused_ns;
	u64 stopped_at_ns;
	void *cpu_totals;
	void *running;
	void *stage_rows;
	void *job_rows;
	void *switch_rows;
	struct khprof_profiles *profiles;
	kuid_t payer;
	struct khprof_user *user;
	kuid_t owner;
	struct mem_cgroup *memcg;
	struct path root;
	bool wrapped;
	bool attached;
	u64 realtime_ns;
	u64 start_ns;
	u64 monotonic_ns;
	struct khprof_tallies tallies;

	struct kref ref ____cacheline_aligned;
	struct mutex mutex;
	enum khprof_phase phase;
	struct pid *process;
	bool inherited;
	bool exit_announced;
	struct khprof_region *region;
	struct khprof_region *frozen;
	struct khprof_task *tasks;
	size_t charged;
	u32 said;
	bool member_failed;
	u32 status;
	u32 flaws;
	u64 outliving_tasks;

	raw_spinlock_t lock ____cacheline_aligned;
	bool closing;
	bool exited;
	bool replaced;
	int wait_status;
	char name[TASK_COMM_LEN];
	unsigned long *live;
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
	struct khprof_lane lanes[KHPROF_LANES];
	struct khprof_lane *entered_lane;
	u64 logged;
	struct khprof_state_row log[KHPROF_STATE_LOG + KHPROF_LANES];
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

/* Who is asking, and how they see ids. */
struct khprof_reader {
	kuid_t uid;
	bool perfmon;
	unsigned int pid_ns;
};

/* The cycle counter in nanoseconds, less the suspends that are over. */
static __always_inline u64 khprof_cycle_time(const struct khprof_run *run)
{
	return mul_u64_u64_shr(khprof_cycles(), run->layout.clock_mult, KHPROF_CLOCK_SHIFT) -
	       READ_ONCE(run->paused_ns);
}

static __always_inline u64 khprof_now(const struct khprof_run *run)
{
	if (run->layout.flags & KHPROF_RUN_CYCLES)
		return min(khprof_cycle_time(run), READ_ONCE(run->stopped_at_ns));
	return ktime_get_mono_fast_ns();
}

/* The stage row of a stage word's context. */
static __always_inline u32 khprof_stage_row(const struct khprof_run *run, u32 context)
{
	u32 row = context & KHPROF_WORD_ROW_MASK;

	if (unlikely(row >= run->layout.stage_rows.count))
		row = KHPROF_ROW_UNATTRIBUTED;
	return array_index_nospec(row, run->layout.stage_rows.count);
}

static __always_inline struct khprof_running *khprof_running_on(const struct khprof_run *run,
								unsigned int cpu)
{
	return run->running + (size_t)cpu * run->layout.cpus.stride;
}

/* Call with interrupts off or t->lock held. */
static __always_inline struct khprof_space *khprof_space_of(const struct khprof_task *t)
{
	/* Pairs with the release in enter(), in memory.c. */
	return &t->run->memory.spaces[smp_load_acquire(&t->space)];
}

static inline void khprof_add_fields(u64 *to, const u64 *from)
{
	int i;

	for (i = 0; i < KHPROF_FIELDS; i++)
		to[i] += from[i];
}

/* An attached run may be of another user's process, which its owner saw only by privilege. */
static inline bool khprof_may_read(const struct khprof_reader *reader, const struct khprof_run *run)
{
	return reader->perfmon || (uid_eq(reader->uid, run->owner) && !READ_ONCE(run->attached));
}

/* main.c */
extern unsigned int khprof_max_runs;
extern unsigned int khprof_max_memory_mb;
extern unsigned int khprof_max_tasks;
extern unsigned int khprof_retained_runs;
extern bool khprof_allow_io;
extern struct workqueue_struct *khprof_workqueue;

/* lookup.c */
extern struct hlist_nulls_head khprof_lookup_table[1 << KHPROF_LOOKUP_BITS];
extern u32 khprof_lookup_filters[1 << KHPROF_LOOKUP_BITS];
void khprof_lookup_init(void);
bool khprof_lookup_insert(struct khprof_task *t, struct task_struct *task);
void khprof_lookup_remove(struct khprof_task *t);

static __always_inline unsigned long khprof_bucket(const struct task_struct *task)
{
	return hash_ptr(task, KHPROF_LOOKUP_BITS);
}

/* Which bit of its chain's filter a task sets: the next bits of the same hash. */
static __always_inline unsigned int khprof_filter_bit(const struct task_struct *task)
{
	return hash_ptr(task, KHPROF_LOOKUP_BITS + KHPROF_FILTER_BITS) % BIT(KHPROF_FILTER_BITS);
}

/* May be true of a bystander: under 1 in 100, beside 4,000 counted tasks. Needs no protection. */
static __always_inline bool khprof_maybe_counted(const struct task_struct *task)
{
	const u32 filter = READ_ONCE(khprof_lookup_filters[khprof_bucket(task)]);

	return (filter >> khprof_filter_bit(task)) & 1;
}

/*
 * Call with interrupts off or under RCU. Slots are reused without a grace
 * period, so a walk can be carried into another chain; it then starts again.
 */
static __always_inline struct khprof_task *khprof_lookup(const struct task_struct *task)
{
	const unsigned long bucket = khprof_bucket(task);
	struct hlist_nulls_node *node;
	struct khprof_task *t;

	do {
		hlist_nulls_for_each_entry_rcu(t, node, &khprof_lookup_table[bucket], link) {
			/* Pairs with the release in khprof_lookup_insert(). */
			if (smp_load_acquire(&t->task) == task)
				return t;
		}
	} while (get_nulls_value(node) != bucket);
	return NULL;
}

/* account.c; see there for the context that each needs */
void khprof_account_begin(struct khprof_task *t, struct task_struct *task, u8 doing);
u8 khprof_account_waiting(const struct task_struct *task);
u32 khprof_account_stage(const struct khprof_task *t);
void khprof_account_switch_out(struct khprof_task *t, bool preempted, bool to_idle);
void khprof_account_switch_in(struct khprof_task *t);
void khprof_account_fault(struct khprof_task *t, enum khprof_field field, bool user);
void khprof_account_syscall(struct khprof_task *t);
void khprof_account_flush(struct khprof_task *t, bool interrupted);
void khprof_account_close_word(struct khprof_task *t);

/* tasks.c */
void khprof_ids_get(struct khprof_ids *ids, struct task_struct *task);
int khprof_tasks_add(struct khprof_run *run, struct task_struct *task,
		     const struct khprof_task *parent);
void khprof_tasks_register(struct khprof_run *run, struct task_struct *process);
void khprof_task_settle(struct khprof_task *t);
void khprof_task_let_go(struct khprof_task *t);
void khprof_task_exec(struct khprof_task *t, bool secure);
void khprof_tasks_visit(struct khprof_run *run,
			bool (*wanted)(const struct khprof_task *t, const void *arg),
			void (*visit)(struct khprof_task *t, void *arg), void *arg);
void khprof_tasks_settle(struct khprof_run *run);
u64 khprof_tasks_let_go(struct khprof_run *run);
bool khprof_tasks_exiting(struct khprof_run *run);

/* members.c */
void khprof_member_add(struct khprof_task *t, struct task_struct *task,
		       const struct khprof_task *parent);
void khprof_member_exec(struct khprof_task *t);
void khprof_member_remove(struct khprof_task *t);
struct khprof_run *khprof_member_join(void);
bool khprof_member_has_stopped(struct khprof_run *run, const struct task_struct *task);
bool khprof_member_may_write(const struct khprof_run *run);
void khprof_members_set_recording(struct khprof_run *run, bool recording);
struct task_struct *khprof_members_get_heir(struct khprof_run *run);

/* exits.c */
void khprof_exit_watch(struct khprof_run *run);
void khprof_exit_check(struct khprof_run *run, const struct task_struct *process);
void khprof_exit_unwatch(struct khprof_run *run);
void khprof_exit_unpin(struct khprof_run *run);
void khprof_exit_note(struct task_struct *task);
void khprof_exit_note_exec(struct khprof_run *run, struct task_struct *task);
bool khprof_exit_pass_on(struct khprof_run *run);

/* process.c */
struct khprof_process khprof_process_measure(const struct khprof_run *run, struct pid *pid);

/* states.c */
void khprof_states_begin(struct khprof_run *run, struct task_struct *process);
struct khprof_lane *khprof_lane_of(const struct khprof_task *t);
void khprof_lane_join(struct khprof_task *t, const struct khprof_task *parent);
void khprof_lane_put(struct khprof_run *run, u8 index, u64 now);
bool khprof_states_enter(struct khprof_run *run, u32 state);
void khprof_states_leave(struct khprof_run *run, u32 state);
void khprof_states_pass_on(struct khprof_run *run, struct task_struct *heir);
void khprof_states_measure_start(struct khprof_run *run);
void khprof_states_end(struct khprof_run *run, const struct khprof_process *process);

/* probes.c */
int khprof_probes_init(void);
void khprof_probes_uninit(void);
u32 khprof_probes_offer(void);
int khprof_probes_get(u32 run_flags);
void khprof_probes_put(u32 run_flags);

/* faults.c */
DECLARE_PER_CPU(bool, khprof_faults_probed);
int khprof_faults_init(void);
void khprof_faults_uninit(void);
int khprof_faults_attach(void);
void khprof_faults_detach(void);

/* region.c */
int khprof_region_lay_out(struct khprof_layout *layout, const struct khprof_create *request);
size_t khprof_region_cost(const struct khprof_layout *layout);
int khprof_region_create(struct khprof_run *run);
void khprof_region_freeze(struct khprof_run *run);
int khprof_region_map(struct khprof_region *region, struct vm_area_struct *vma);
int khprof_region_copy_frozen(const struct khprof_region *frozen, void __user *to);
void khprof_region_put(struct khprof_region *region);

/* run.c */
struct khprof_run *khprof_run_create(const struct khprof_create *request);
int khprof_run_start(struct khprof_run *run, struct task_struct *process, bool wrapped,
		     bool attached);
int khprof_run_transition(struct khprof_run *run, u32 state);
int khprof_run_finish(struct khprof_run *run, u32 status);
int khprof_run_detach(struct khprof_run *run);
int khprof_run_exit(struct khprof_run *run, int code);
void khprof_run_check_clock(struct khprof_run *run);
void khprof_run_await_end(struct khprof_run *run);
void khprof_run_put(struct khprof_run *run);

/* report.c */
void khprof_reader_init(struct khprof_reader *reader);
void khprof_ids_translate(const struct khprof_ids *ids, const struct khprof_reader *reader,
			  s32 *tid, s32 *pid);
void khprof_report_summary(struct khprof_run *run, const struct khprof_reader *reader,
			   struct khprof_report *report);
bool khprof_report_task(struct khprof_run *run, const struct khprof_reader *reader,
			unsigned int *cursor, struct khprof_task_report *row);
int khprof_copy_row(const struct khprof_buffer *buffer, unsigned int index, const void *row,
		    size_t size);
int khprof_report(struct khprof_run *run, struct khprof_report *report);

/* netlink.c */
int khprof_netlink_reader(struct khprof_reader *reader, struct sk_buff *request);
void *khprof_netlink_put_run(struct sk_buff *skb, u32 port, u32 sequence, int flags, u8 command,
			     const struct khprof_run *run, const struct khprof_report *report);
int khprof_netlink_init(void);
void khprof_netlink_uninit(void);

/* device.c */
int khprof_device_init(void);
void khprof_device_uninit(void);

#endif /* KHPROF_MODULE_H */

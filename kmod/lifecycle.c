// SPDX-License-Identifier: GPL-2.0
/*
 * A run goes through these steps:
 *
 *   create     allocates what the probes will need; the run is KHPROF_NEW
 *   start      attaches the probes and registers a process; KHPROF_LIVE
 *   end        lets the tasks go, and keeps a frozen copy of the region; KHPROF_ENDED
 *   clean up   waits out the probes, and frees what only they needed
 *
 * run.c frees the rest when the last reference goes.
 */
#include <linux/bitmap.h>
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/fs_struct.h>
#include <linux/kref.h>
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/memcontrol.h>
#include <linux/mutex.h>
#include <linux/path.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "admission.h"
#include "clock.h"
#include "compat.h"
#include "counts.h"
#include "events.h"
#include "exits.h"
#include "khprof_uapi.h"
#include "lifecycle.h"
#include "lookup.h"
#include "members.h"
#include "memory.h"
#include "moments.h"
#include "names.h"
#include "pasts.h"
#include "path.h"
#include "probes.h"
#include "process.h"
#include "process_table.h"
#include "processes.h"
#include "profiles.h"
#include "quota.h"
#include "region.h"
#include "registry.h"
#include "run.h"
#include "slots.h"
#include "states.h"
#include "task.h"
#include "tasks.h"
#include "transitions.h"

/* A stage word's mark would wrap after 36 minutes on a CPU without a switch or a flush. */
#define REFRESH_INTERVAL (10 * 60 * HZ)
/* How long the end waits for an exiting process to finish freeing its memory. */
#define EXIT_GRACE (2 * HZ)
#define FIRST_EXIT_POLL_US 100U
#define ID_BITS 48

/* Makes one step of checking that a process is in no run and registering it. */
static DEFINE_MUTEX(start_mutex);

/* Frees what only the probes needed. Call with the run's mutex held. */
static void shrink(struct khprof_run *run)
{
	struct mem_cgroup *old_memcg = set_active_memcg(run->memcg);
	const size_t spare = khprof_slots_shrink(run) + khprof_path_shrink(run) +
			     khprof_counts_shrink(run) + khprof_process_table_shrink(run);

	set_active_memcg(old_memcg);
	run->charged -= spare;
	khprof_quota_uncharge(run->user, spare);
}

static void clean_up(struct work_struct *work)
{
	struct khprof_run *run = container_of(work, struct khprof_run, cleanup_work);
	struct khprof_user *user = run->user;

	khprof_probes_put(run->layout.flags);
	/* Probes may be passing through this run's slots, or about to queue its end. */
	synchronize_rcu();
	cancel_work_sync(&run->end_work);
	cancel_work_sync(&run->processes->make_room);
	cancel_delayed_work_sync(&run->refresh_work);

	mutex_lock(&run->mutex);
	/* The last tracing of the critical path reads the region's homes. */
	shrink(run);
	khprof_region_put(run->region);
	run->region = NULL;
	khprof_profiles_put(run->profiles);
	run->profiles = NULL;
	mutex_unlock(&run->mutex);
	khprof_run_put(run);
	khprof_quota_run_cleaned(user);
}

static u32 final_status(struct khprof_run *run)
{
	bool killed;

	raw_spin_lock_irq(&run->lock);
	killed = run->exited && (run->wait_status & 0x7f);
	raw_spin_unlock_irq(&run->lock);
	if (run->declared_status != KHPROF_RUN_CREATED)
		return run->declared_status;
	return killed || run->member_failed ? KHPROF_RUN_FAILED : KHPROF_RUN_COMPLETED;
}

/* Call with the mutex of a live run held. */
static void end(struct khprof_run *run)
{
	const struct khprof_process process = khprof_process_measure(run, run->process);
	struct mem_cgroup *old_memcg;
	unsigned int cpu;

	khprof_run_check_clock(run);
	khprof_moments_stop(run);
	khprof_past_end_run(run);
	run->outliving_tasks = khprof_tasks_let_go(run);
	/* A thread that comes looking for its slot now has none. */
	for_each_possible_cpu(cpu)
		WRITE_ONCE(khprof_running_on(run, cpu)->task, 0);
	khprof_states_end(run, &process);
	run->status = final_status(run);
	old_memcg = set_active_memcg(run->memcg);
	khprof_region_freeze(run);
	set_active_memcg(old_memcg);
	WRITE_ONCE(run->phase, KHPROF_ENDED);

	khprof_exit_unwatch(run);
	khprof_quota_run_ended(run->user);
	if (run->unlisted)
		khprof_registry_remove(run);
	else
		khprof_registry_retain(run);
	khprof_events_send(run, KHPROF_CMD_RUN_ENDED, run->status);
	queue_work(khprof_workqueue, &run->cleanup_work);
	khprof_exit_unpin(run);
}

/* Whether the process started the run for itself, and so may end it early or pass it on. */
static bool is_self_started(const struct khprof_run *run)
{
	return !run->wrapped && !run->attached;
}

static void end_after_exit(struct work_struct *work)
{
	struct khprof_run *run = container_of(work, struct khprof_run, end_work);
	const unsigned long deadline = jiffies + EXIT_GRACE;
	unsigned int pause_us = FIRST_EXIT_POLL_US;

	mutex_lock(&run->mutex);
	/* Several threads may have queued this work for an exit that has since been dealt with. */
	if (run->phase != KHPROF_LIVE || !READ_ONCE(run->exited))
		goto out;
	/* Poll, since a task's last switch is under the run-queue lock, and can wake nothing. */
	while (!run->replaced && khprof_tasks_exiting(run) && time_before(jiffies, deadline)) {
		usleep_range(pause_us, pause_us + FIRST_EXIT_POLL_US);
		/* Back off: a process can stall its exit, and nobody is charged for the polling. */
		pause_us += pause_us / 16;
	}
	/* A program that becomes a daemon exits with 0, and goes on in its child. */
	if (!is_self_started(run) || run->wait_status || !khprof_exit_pass_on(run))
		end(run);
out:
	mutex_unlock(&run->mutex);
}

static void refresh(struct work_struct *work)
{
	struct khprof_run *run = container_of(work, struct khprof_run, refresh_work.work);

	mutex_lock(&run->mutex);
	if (run->phase == KHPROF_LIVE) {
		khprof_run_check_clock(run);
		khprof_tasks_settle(run);
		queue_delayed_work(khprof_workqueue, &run->refresh_work, REFRESH_INTERVAL);
	}
	mutex_unlock(&run->mutex);
}

static void choose_id_and_clock(struct khprof_layout *layout, u32 wanted)
{
	const u64 khz = wanted & KHPROF_RUN_CYCLES ? khprof_cycles_khz() : 0;

	/* Random, so that an id tells nothing of other users' runs, and outlasts a reboot. */
	layout->id = (get_random_u64() & GENMASK_ULL(ID_BITS - 1, 0)) ?: 1;
	if (khz) {
		layout->flags |= KHPROF_RUN_CYCLES;
		layout->clock_shift = KHPROF_CLOCK_SHIFT;
		layout->clock_mult = div64_u64((u64)NSEC_PER_MSEC << KHPROF_CLOCK_SHIFT, khz);
	}
}

static size_t cost_of(const struct khprof_run *run)
{
	return sizeof(*run) + khprof_slots_cost(&run->layout) + khprof_path_cost(&run->layout) +
	       khprof_region_cost(run) + sizeof(*run->names) + khprof_counts_cost() +
	       khprof_profiles_cost(&run->layout) + khprof_process_table_cost();
}

/*
 * The probes reach memory from kvzalloc() with fewer TLB entries, but it comes in powers of two.
 * A struct that outgrows 128 KiB, as more figures make it do, must not cost 256.
 */
static struct khprof_run *alloc_run(void)
{
	if (sizeof(struct khprof_run) > SZ_128K)
		return __vmalloc(sizeof(struct khprof_run), KHPROF_GFP | __GFP_ZERO);
	return kvzalloc(sizeof(struct khprof_run), KHPROF_GFP);
}

struct khprof_run *khprof_run_create(const struct khprof_create *request)
{
	struct khprof_run *run = alloc_run();
	unsigned long *late = NULL;
	int err;

	if (!run)
		return ERR_PTR(-ENOMEM);
	run->layout.flags = request->flags & khprof_probes_offer();
	err = khprof_region_lay_out(&run->layout, request);
	if (err)
		goto err_free;
	choose_id_and_clock(&run->layout, request->flags);
	late = khprof_region_find_late(run, request);
	if (!late) {
		err = -ENOMEM;
		goto err_free;
	}

	run->owner = current_euid();
	run->payer = khprof_current_payer();
	err = khprof_admit(run, cost_of(run));
	if (err && err != -ERESTARTSYS)
		khprof_events_refuse(run);
	if (err)
		goto err_free;

	run->stopped_at_ns = U64_MAX;
	khprof_memory_init(&run->memory);
	kref_init(&run->ref);
	mutex_init(&run->mutex);
	raw_spin_lock_init(&run->lock);

	INIT_WORK(&run->end_work, end_after_exit);
	INIT_WORK(&run->cleanup_work, clean_up);
	INIT_DELAYED_WORK(&run->refresh_work, refresh);
	run->memcg = get_mem_cgroup_from_mm(current->mm);
	err = khprof_slots_create(run) ?: khprof_path_create(run);
	if (!err)
		err = khprof_counts_create(run);
	if (!err)
		err = khprof_names_create(run);
	if (!err)
		err = khprof_profiles_create(run);
	if (!err)
		err = khprof_process_table_create(run);
	if (!err)
		err = khprof_region_create(run, late);
	if (!err)
		err = khprof_slots_provide_first(run);
	bitmap_free(late);
	if (err) {
		khprof_events_refuse(run);
		khprof_run_put(run);
		return ERR_PTR(err);
	}
	return run;

err_free:
	bitmap_free(late);
	kvfree(run);
	return ERR_PTR(err);
}

static int check_unregistered(struct task_struct *process)
{
	struct task_struct *thread;
	int err = -ESRCH;

	rcu_read_lock();
	for_each_thread(process, thread) {
		if (READ_ONCE(thread->flags) & (PF_EXITING | PF_KTHREAD))
			continue;
		err = khprof_lookup(thread) ? -EBUSY : 0;
		if (err)
			break;
	}
	rcu_read_unlock();
	return err;
}

static int start_locked(struct khprof_run *run, struct task_struct *process)
{
	int err = check_unregistered(process);

	if (err)
		return err;
	run->process = get_task_pid(process, PIDTYPE_TGID);
	if (!run->process)
		return -ESRCH;
	get_task_comm(run->name, process);
	run->realtime_ns = ktime_get_real_ns();
	run->start_ns = khprof_now(run);
	run->monotonic_ns = ktime_get_ns();
	khprof_states_begin(run, process);
	khprof_processes_begin(run, process);

	kref_get(&run->ref);
	WRITE_ONCE(run->phase, KHPROF_LIVE);
	khprof_exit_watch(run);
	run->path.first_thread = process;
	khprof_tasks_register(run, process);
	khprof_moments_start(run);
	khprof_states_measure_start(run);
	return 0;
}

int khprof_run_start(struct khprof_run *run, struct task_struct *process, bool wrapped,
		     bool attached)
{
	int err;

	mutex_lock(&run->mutex);
	err = run->phase == KHPROF_NEW ? khprof_probes_get(run->layout.flags) : -EALREADY;
	if (err)
		goto out;
	run->wrapped = wrapped;
	run->unlisted = rcu_access_pointer(run->trial);
	WRITE_ONCE(run->attached, attached);
	/* Another thread may be changing the root. At worst, the record then has a needless gap. */
	run->root = attached ? (struct path){} : data_race(current->fs->root);
	mutex_lock(&start_mutex);
	err = start_locked(run, process);
	mutex_unlock(&start_mutex);
	if (err) {
		khprof_probes_put(run->layout.flags);
		goto out;
	}
	khprof_registry_add(run);
	khprof_events_send(run, KHPROF_CMD_RUN_STARTED, KHPROF_RUN_CREATED);
	queue_delayed_work(khprof_workqueue, &run->refresh_work, REFRESH_INTERVAL);
	khprof_exit_check(run, process);
out:
	mutex_unlock(&run->mutex);
	return err;
}

/* Takes the run's mutex if the run is live, and otherwise returns -ESRCH. */
static int lock_live(struct khprof_run *run)
{
	/*
	 * Let a pending end go first, since it may pass the run to the caller. But an exiting
	 * caller must not wait, because the end is waiting for it.
	 */
	if (!(current->flags & PF_EXITING))
		khprof_run_await_end(run);
	mutex_lock(&run->mutex);
	if (run->phase == KHPROF_LIVE)
		return 0;
	mutex_unlock(&run->mutex);
	return -ESRCH;
}

int khprof_run_transition(struct khprof_run *run, u32 state)
{
	const int err = lock_live(run);

	if (err)
		return err;
	/* A wrapped program that finished and now starts again takes back its status. */
	if (task_tgid(current) == run->process)
		run->declared_status = KHPROF_RUN_CREATED;
	if (state == KHPROF_RUN_CREATED)
		khprof_members_set_recording(run, true);
	if (khprof_transition_enter(run, state))
		khprof_events_send(run, KHPROF_CMD_STATE_CHANGED, state);
	mutex_unlock(&run->mutex);
	return 0;
}

static bool has_heir(struct khprof_run *run)
{
	struct task_struct *heir = khprof_members_get_heir(run);

	if (heir)
		put_task_struct(heir);
	return heir;
}

/* The calling process stops recording, but the run goes on. */
static void leave(struct khprof_run *run, u32 status)
{
	khprof_members_set_recording(run, false);
	khprof_transition_leave(run, status);
	khprof_events_send(run, KHPROF_CMD_STATE_CHANGED, status);
}

int khprof_run_finish(struct khprof_run *run, u32 status)
{
	const int err = lock_live(run);
	bool registered;

	if (err)
		return err;
	registered = task_tgid(current) == run->process;
	/*
	 * A process that inherited the run was only the oldest of several, so it passes the run on.
	 */
	if (registered && run->inherited && khprof_exit_pass_on(run))
		registered = false;
	if (registered && !(run->inherited && run->member_failed))
		run->declared_status = status;
	else if (status == KHPROF_RUN_FAILED)
		run->member_failed = true;
	if (registered && is_self_started(run))
		end(run);
	else
		leave(run, status);
	mutex_unlock(&run->mutex);
	return 0;
}

/* Handles KHPROF_IOC_EXIT; see struct khprof_exit. */
int khprof_run_exit(struct khprof_run *run, int code)
{
	const int err = lock_live(run);

	if (err)
		return err;
	if (task_tgid(current) == run->process && is_self_started(run) &&
	    (code > 0 || !has_heir(run))) {
		khprof_exit_announce(run, code);
		end(run);
	}
	mutex_unlock(&run->mutex);
	return 0;
}

/* Ends a run on behalf of the process that attached it. */
int khprof_run_detach(struct khprof_run *run)
{
	const int err = lock_live(run);

	if (err)
		return err;
	end(run);
	/* The tasks of an attached run are meant to outlive it. */
	run->outliving_tasks = 0;
	mutex_unlock(&run->mutex);
	return 0;
}

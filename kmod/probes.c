// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a probe is called preemptible depends on the kernel, so each probe takes its own guard.
 * It turns interrupts off, which also holds off the RCU grace period that precedes the freeing of
 * any slot. The sched_switch and hard timer probes are called with interrupts already off. So is
 * the probe of wake-ups, unless a task wakes itself, and then preemption is off.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/binfmts.h>
#include <linux/interrupt.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/spinlock.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>
#include <trace/events/irq.h>
#include <trace/events/lock.h>
#include <trace/events/net.h>
#include <trace/events/sched.h>
#include <trace/events/syscalls.h>
#include <trace/events/task.h>
#include <trace/events/timer.h>

#include "account.h"
#include "compat.h"
#include "exits.h"
#include "faults.h"
#include "khprof_uapi.h"
#include "lookup.h"
#include "machine.h"
#include "memory.h"
#include "parameters.h"
#include "pasts.h"
#include "probes.h"
#include "processes.h"
#include "profiles.h"
#include "run.h"
#include "sockets.h"
#include "syscalls.h"
#include "targets.h"
#include "task.h"
#include "tasks.h"
#include "trial_probes.h"
#include "waits.h"
#include "wakers.h"

/* Attaching patches the kernel's code on every CPU, which the next of many short runs is spared. */
#define DETACH_DELAY HZ

static void on_switch(void *data, bool preempt, KHPROF_SWITCH_PROTO(prev, next))
{
	struct khprof_task *t = khprof_find(prev);
	const struct khprof_run *left_run = NULL;
	u64 left_ns = 0;

	/* Each slot is checked again under its lock, since the run may be letting the task go. */
	if (t) {
		khprof_task_lock(t);
		if (likely(t->task == prev)) {
			khprof_account_switch_out(t, preempt, is_idle_task(next));
			left_run = t->run;
			left_ns = t->left_ns;
			if (unlikely(khprof_is_last_switch(prev)))
				khprof_task_let_go(t);
		}
		khprof_task_unlock(t);
	}
	t = khprof_find(next);
	if (t) {
		khprof_task_lock(t);
		if (likely(t->task == next))
			khprof_account_switch_in(t, t->run == left_run ? left_ns : 0);
		khprof_task_unlock(t);
	}
}

/*
 * This always fires on the waker's CPU. sched_wakeup may be left to the task's own CPU, and would
 * then count that CPU's delay as sleep.
 */
static void on_waking(void *data, struct task_struct *task)
{
	struct khprof_task *t = khprof_find(task);

	lockdep_assert_preemption_disabled();
	if (t)
		khprof_wakers_note(t);
}

/* This probes task_newtask, since io_uring's workers skip sched_process_fork. */
static void on_new_task(void *data, struct task_struct *child, khprof_clone_flags_t clone_flags)
{
	const struct khprof_task *parent;
	unsigned long flags;

	local_irq_save(flags);
	parent = khprof_lookup(current);
	if (parent)
		khprof_tasks_add(parent->run, child, parent);
	local_irq_restore(flags);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct khprof_task *t;
	unsigned long flags;

	local_irq_save(flags);
	t = khprof_lookup(task);
	if (t) {
		raw_spin_lock(&t->lock);
		if (t->task == task)
			khprof_task_exec(t, bprm->secureexec || !khprof_current_is_dumpable());
		raw_spin_unlock(&t->lock);
		khprof_exit_note_exec(t->run, task);
	}
	local_irq_restore(flags);
}

static void on_rename(void *data, struct task_struct *task, const char *name)
{
	struct khprof_task *t;
	unsigned long flags;

	local_irq_save(flags);
	t = khprof_lookup(task);
	if (t) {
		raw_spin_lock(&t->lock);
		if (t->task == task)
			khprof_task_rename(t, name);
		raw_spin_unlock(&t->lock);
	}
	local_irq_restore(flags);
}

/* Whether the current task ends its process. The threads that it takes with it are killed. */
static bool ends_process(void)
{
	const struct signal_struct *signal = current->signal;

	return !(current->flags & PF_SIGNALED) &&
	       (READ_ONCE(signal->flags) & SIGNAL_GROUP_EXIT || !atomic_read(&signal->live));
}

/* Only the task's memory goes now. The task stays counted until its last switch. */
static void on_exit(void *data, KHPROF_EXIT_PROTO(task))
{
	struct khprof_task *t;
	unsigned long flags;

	local_irq_save(flags);
	t = khprof_lookup(task);
	if (t) {
		raw_spin_lock(&t->lock);
		if (t->task == task) {
			khprof_memory_exit(t);
			khprof_processes_exit(t);
		}
		raw_spin_unlock(&t->lock);
		if (ends_process())
			khprof_past_end_process(t);
	}
	local_irq_restore(flags);
	if (!atomic_read(&task->signal->live))
		khprof_exit_note(task);
}

static void on_fault(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	const enum khprof_field field = khprof_fault_is_major(event) ? KHPROF_FIELD_MAJOR_FAULTS :
								       KHPROF_FIELD_MINOR_FAULTS;
	struct khprof_task *t;
	unsigned long flags;

	local_irq_save(flags);
	t = khprof_lookup(current);
	if (likely(t))
		khprof_account_fault(t, field, user_mode(regs));
	else
		khprof_faults_stop(event);
	local_irq_restore(flags);
}

static void on_syscall_exit(void *data, struct pt_regs *regs, long result)
{
	struct khprof_task *t;
	unsigned long flags;

	if (!khprof_maybe_counted(current))
		return;
	local_irq_save(flags);
	t = khprof_lookup(current);
	if (t) {
		khprof_account_syscall(t);
		khprof_sockets_check(t, regs, result);
	}
	local_irq_restore(flags);
}

/* Call with interrupts off. */
static __always_inline const struct khprof_task *current_if_profiled(void)
{
	const struct khprof_task *t = khprof_lookup(current);

	return t && (t->run->layout.flags & KHPROF_RUN_SYSCALLS) ? t : NULL;
}

static void on_profiled_entry(void *data, struct pt_regs *regs, long number)
{
	const struct khprof_task *t;
	unsigned long flags;

	if (!khprof_maybe_counted(current))
		return;
	local_irq_save(flags);
	t = current_if_profiled();
	if (t)
		khprof_syscalls_enter(t, number);
	local_irq_restore(flags);
}

static void on_profiled_exit(void *data, struct pt_regs *regs, long result)
{
	const struct khprof_task *t;
	unsigned long flags;

	if (!khprof_maybe_counted(current))
		return;
	local_irq_save(flags);
	t = current_if_profiled();
	if (t)
		khprof_syscalls_exit(t, regs);
	local_irq_restore(flags);
}

static void on_hrtimer_entry(void *data, struct hrtimer *timer, khprof_expiry_t now)
{
	const struct khprof_task *t;

	khprof_timer_enter();
	/* Only in a hard interrupt are interrupts off. The scheduler's tick is such a timer. */
	if (!in_hardirq())
		return;
	khprof_machine_timer_enter();
	t = khprof_lookup(current);
	if (t) {
		khprof_waits_tick(t);
		khprof_memory_check(t->run, khprof_space_of(t), false);
	}
}

static void on_hrtimer_exit(void *data, struct hrtimer *timer)
{
	if (in_hardirq())
		khprof_machine_timer_exit();
	khprof_timer_exit();
}

static void on_timer_entry(void *data, struct timer_list *timer, unsigned long base)
{
	khprof_timer_enter();
}

static void on_timer_exit(void *data, struct timer_list *timer)
{
	khprof_timer_exit();
}

static void on_packet_sent(void *data, struct sk_buff *packet)
{
	khprof_packet_send(packet->dev);
}

static void on_packet_received(void *data, struct sk_buff *packet)
{
	khprof_packet_receive(packet->dev);
}

static void on_softirq_exit(void *data, unsigned int vector)
{
	khprof_softirq_exit(vector == NET_RX_SOFTIRQ);
}

#if KHPROF_SEES_KERNEL_LOCKS
/*
 * A spin lock's contention can come in the middle of a sleeping lock's, or of a probe, so these
 * two take no lock and go by the lock's address.
 */
static void note_contention(const void *lock, bool begins)
{
	struct khprof_task *t;

	if (!khprof_maybe_counted(current) || !in_task())
		return;
	rcu_read_lock_sched_notrace();
	t = khprof_lookup(current);
	if (t && (begins ? !t->sleep.kernel_lock : t->sleep.kernel_lock == lock))
		WRITE_ONCE(t->sleep.kernel_lock, begins ? lock : NULL);
	rcu_read_unlock_sched_notrace();
}

static void on_contention_begin(void *data, void *lock, unsigned int flags)
{
	if (!(flags & LCB_F_SPIN))
		note_contention(lock, true);
}

static void on_contention_end(void *data, void *lock, int result)
{
	note_contention(lock, false);
}
#endif

struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
};

/* Registering by name is untyped, so the sizeof makes the compiler check each handler's type. */
#define PROBE(event, handler)                                                               \
	{                                                                                   \
#event, (void *)(handler) +                                                 \
				0 * sizeof((check_trace_callback_type_##event(handler), 0)) \
	}

static struct probe basic_probes[] = {
	PROBE(sched_switch, on_switch),
	PROBE(sched_waking, on_waking),
	PROBE(task_newtask, on_new_task),
	PROBE(sched_process_exec, on_exec),
	PROBE(sched_process_exit, on_exit),
	PROBE(task_rename, on_rename),
	/* Ends are attached before beginnings, so that nothing is seen to begin and not to end. */
	PROBE(softirq_exit, on_softirq_exit),
	PROBE(netif_receive_skb, on_packet_received),
	PROBE(netif_rx, on_packet_sent),
#if KHPROF_SEES_KERNEL_LOCKS
	PROBE(contention_end, on_contention_end),
	PROBE(contention_begin, on_contention_begin),
#endif
	PROBE(hrtimer_expire_exit, on_hrtimer_exit),
	PROBE(hrtimer_expire_entry, on_hrtimer_entry),
	PROBE(timer_expire_exit, on_timer_exit),
	PROBE(timer_expire_entry, on_timer_entry),
};

static struct probe io_probes[] = {
	PROBE(sys_exit, on_syscall_exit),
};

static struct probe syscall_probes[] = {
	PROBE(sys_exit, on_profiled_exit),
	PROBE(sys_enter, on_profiled_entry),
};

static struct probe target_probes[] = {
	PROBE(sys_exit, khprof_targets_on_exit),
	PROBE(sys_enter, khprof_targets_on_entry),
};

static struct probe trial_probes[] = {
	PROBE(sched_switch, khprof_trial_on_switch),
	PROBE(sched_waking, khprof_trial_on_waking),
	PROBE(task_newtask, khprof_trial_on_new_task),
	PROBE(sched_process_exit, khprof_trial_on_exit),
	PROBE(sys_exit, khprof_trial_on_syscall_exit),
};

/*
 * Probes that are attached together. Every run needs the first set, which includes the fault
 * events. The others slow the whole machine more, so only a run with their flag attaches them.
 */
static struct probe_set {
	struct probe *probes;
	unsigned int count;
	u32 run_flag;
	bool missing; /* this kernel lacks one of the tracepoints */
	bool attached;
	unsigned int runs;
	struct delayed_work detach_work;
} sets[] = {
	{ basic_probes, ARRAY_SIZE(basic_probes) },
	{ io_probes, ARRAY_SIZE(io_probes), KHPROF_RUN_IO },
	{ syscall_probes, ARRAY_SIZE(syscall_probes), KHPROF_RUN_SYSCALLS },
	{ target_probes, ARRAY_SIZE(target_probes), KHPROF_RUN_TARGETS },
	{ trial_probes, ARRAY_SIZE(trial_probes), KHPROF_TRIAL_PROBES },
};

#define for_each_set(set) for ((set) = sets; (set) < sets + ARRAY_SIZE(sets); (set)++)

/* Covers each set's count of live runs, and whether it is attached. */
static DEFINE_MUTEX(probes_mutex);

static bool is_basic(const struct probe_set *set)
{
	return !set->run_flag;
}

static bool is_needed(const struct probe_set *set, u32 run_flags)
{
	return is_basic(set) || (run_flags & set->run_flag);
}

/* Detaches the first @count probes of @set. */
static void detach(struct probe_set *set, unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(set->probes[count].tracepoint,
					    set->probes[count].function, NULL);
	if (is_basic(set))
		khprof_faults_detach();
	set->attached = false;
}

static int attach(struct probe_set *set)
{
	unsigned int i;
	int err = 0;

	if (is_basic(set)) {
		khprof_wakers_forget();
		err = khprof_faults_attach(on_fault);
	}
	for (i = 0; !err && i < set->count; i++) {
		err = tracepoint_probe_register(set->probes[i].tracepoint, set->probes[i].function,
						NULL);
		if (err)
			detach(set, i);
	}
	set->attached = !err;
	return err;
}

static void detach_if_unused(struct probe_set *set)
{
	if (set->attached && !set->runs)
		detach(set, set->count);
}

static void detach_late(struct work_struct *work)
{
	mutex_lock(&probes_mutex);
	detach_if_unused(container_of(work, struct probe_set, detach_work.work));
	mutex_unlock(&probes_mutex);
}

int khprof_probes_get(u32 run_flags)
{
	struct probe_set *set;
	int err = 0;

	mutex_lock(&probes_mutex);
	for_each_set(set) {
		if (!err && is_needed(set, run_flags) && !set->attached)
			err = attach(set);
	}
	for_each_set(set) {
		if (err)
			detach_if_unused(set);
		else
			set->runs += is_needed(set, run_flags);
	}
	mutex_unlock(&probes_mutex);
	return err;
}

void khprof_probes_put(u32 run_flags)
{
	struct probe_set *set;

	mutex_lock(&probes_mutex);
	for_each_set(set) {
		if (!is_needed(set, run_flags) || --set->runs)
			continue;
		/* A live run goes on after its experiment, and must get its speed back at once. */
		if (set->run_flag == KHPROF_TRIAL_PROBES)
			detach_if_unused(set);
		else
			mod_delayed_work(khprof_workqueue, &set->detach_work, DETACH_DELAY);
	}
	mutex_unlock(&probes_mutex);
}

/* Which of the KHPROF_RUN_* flags that depend on probes can be granted to a new run. */
u32 khprof_probes_offer(void)
{
	const bool allowed = READ_ONCE(khprof_allow_io);
	u32 offer = KHPROF_RUN_IO | KHPROF_RUN_PROFILES | KHPROF_TRIAL_PROBES;
	const struct probe_set *set;

	for_each_set(set) {
		if (!allowed || set->missing)
			offer &= ~set->run_flag;
	}
	if (offer & KHPROF_TRIAL_PROBES)
		offer ^= KHPROF_TRIAL_PROBES | KHPROF_RUN_EXPERIMENTS;
	/* Naming a descriptor takes spinlocks, which can sleep there, and a probe must not. */
	return IS_ENABLED(CONFIG_PREEMPT_RT) ? offer & ~KHPROF_RUN_TARGETS : offer;
}

static void __init find_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

int __init khprof_probes_init(void)
{
	struct probe_set *set;
	struct probe *probe;

	for_each_set(set) {
		INIT_DELAYED_WORK(&set->detach_work, detach_late);
		for (probe = set->probes; probe < set->probes + set->count; probe++) {
			for_each_kernel_tracepoint(find_tracepoint, probe);
			set->missing |= !probe->tracepoint;
			if (set->missing && is_basic(set)) {
				pr_err("this kernel has no tracepoint %s\n", probe->name);
				return -ENODEV;
			}
		}
	}
	return 0;
}

/* Detaches what is left, and waits out the probes. Call once every run has been cleaned up. */
void khprof_probes_uninit(void)
{
	struct probe_set *set;

	for_each_set(set) {
		cancel_delayed_work_sync(&set->detach_work);
		detach_late(&set->detach_work.work);
	}
	tracepoint_synchronize_unregister();
	synchronize_rcu();
}

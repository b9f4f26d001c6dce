// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/spinlock.h>

#include "compat.h"
#include "lookup.h"
#include "memory.h"
#include "process.h"
#include "task.h"

const struct khprof_process khprof_process_unknown;

static void measure_thread(struct khprof_task *t, struct task_struct *thread,
			   struct khprof_process *process)
{
	struct mm_struct *mm;

	/*
	 * Exit and exec need task_lock() to drop the mm, and t->lock to drop its row in memory.c.
	 */
	task_lock(thread);
	mm = thread->mm;
	raw_spin_lock_irq(&t->lock);
	if (mm && t->task == thread) {
		struct khprof_space *space = khprof_space_of(t);

		process->virtual_pages = READ_ONCE(mm->total_vm);
		process->resident_pages = khprof_memory_measure(t->run, space, mm);
		process->peak_pages = max(process->resident_pages, READ_ONCE(space->peak));
		process->swap_pages = min_t(u64, khprof_mm_counter(mm, MM_SWAPENTS), U32_MAX);
		process->threads = get_nr_threads(thread);
	}
	raw_spin_unlock_irq(&t->lock);
	task_unlock(thread);
}

/*
 * Measures through any thread, since the leader may have exited. But the thread must be counted in
 * @run, because a run may learn nothing of a process after a secure exec. Not for use in probes.
 */
struct khprof_process khprof_process_measure(const struct khprof_run *run, struct pid *pid)
{
	struct khprof_process process = {};
	struct task_struct *leader, *thread;

	rcu_read_lock();
	leader = pid_task(pid, PIDTYPE_TGID);
	if (!leader)
		goto out;
	for_each_thread(leader, thread) {
		struct khprof_task *t = khprof_lookup(thread);

		if (t && t->run == run && !(READ_ONCE(thread->flags) & PF_EXITING))
			measure_thread(t, thread, &process);
		if (process.threads)
			break;
	}
out:
	rcu_read_unlock();
	return process;
}

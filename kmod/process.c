// SPDX-License-Identifier: GPL-2.0
/* A process's memory and threads, as its status file would give them. */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "module.h"

static void measure_thread(struct task_struct *thread, struct khprof_process *process)
{
	struct mm_struct *mm;

	/* Exit and exec take this lock to let go of the memory. */
	task_lock(thread);
	mm = thread->mm;
	if (mm) {
		process->virtual_pages = READ_ONCE(mm->total_vm);
		khprof_raise_peak(&process->resident_pages, get_mm_rss(mm));
		process->peak_pages = process->resident_pages;
		khprof_raise_peak(&process->peak_pages, READ_ONCE(mm->hiwater_rss));
		khprof_raise_peak(&process->swap_pages, get_mm_counter(mm, MM_SWAPENTS));
		process->threads = get_nr_threads(thread);
	}
	task_unlock(thread);
}

/*
 * Any thread will do, and the leader may have exited. But it must be counted in
 * @run, which learns nothing of a process after a secure exec. Not for probes.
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
		const struct khprof_task *t = khprof_lookup(thread);

		if (t && t->run == run && !(READ_ONCE(thread->flags) & PF_EXITING))
			measure_thread(thread, &process);
		if (process.threads)
			break;
	}
out:
	rcu_read_unlock();
	return process;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * This file is never linked. Kbuild compiles it once with each TRY_* macro, and defines the
 * matching KHPROF_* macro in features.h if the kernel accepts that part.
 */
#include <linux/mm.h>
#include <linux/net.h>
#include <linux/sched.h>
#include <trace/events/lock.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>
#include <trace/events/timer.h>

#ifdef TRY_SK_ERROR_REPORT
#include <net/sock.h>
#endif
#ifdef TRY_TASK_EXEC_STATE
#include <linux/sched/exec_state.h>
#endif

static void __maybe_unused try_feature(struct vm_area_struct *vma, struct task_struct *task)
{
#if defined(TRY_EXIT_HAS_GROUP_DEAD)
	void (*probe)(void *data, struct task_struct *task, bool group_dead) = NULL;

	check_trace_callback_type_sched_process_exit(probe);
#elif defined(TRY_NEWTASK_FLAGS_ARE_U64)
	void (*probe)(void *data, struct task_struct *task, u64 flags) = NULL;

	check_trace_callback_type_task_newtask(probe);
#elif defined(TRY_EXPIRY_BY_VALUE)
	void (*probe)(void *data, struct hrtimer *timer, ktime_t now) = NULL;

	check_trace_callback_type_hrtimer_expire_entry(probe);
#elif defined(TRY_HRTIMER_SETUP)
	hrtimer_setup(NULL, NULL, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
#elif defined(TRY_VM_FLAGS_HELPERS)
	vm_flags_set(vma, 0);
#elif defined(TRY_PERCPU_RSS)
	percpu_counter_sum_positive(&task->mm->rss_stat[MM_ANONPAGES]);
#elif defined(TRY_TASK_EXEC_STATE)
	(void)rcu_access_pointer(task->exec_state)->dumpable;
#elif defined(TRY_TASK_STATE_RENAMED)
	(void)task->__state;
#elif defined(TRY_SWITCH_HAS_STATE)
	void (*probe)(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state) = NULL;

	check_trace_callback_type_sched_switch(probe);
#elif defined(TRY_CONTENTION_EVENTS)
	check_trace_callback_type_contention_begin(NULL);
#elif defined(TRY_CONTEXT_LEVEL)
	interrupt_context_level();
#elif defined(TRY_SK_ERROR_REPORT)
	sk_error_report(NULL);
#elif defined(TRY_SOCK_FROM_FILE_HAS_ERROR)
	sock_from_file(NULL, NULL);
#elif defined(TRY_KMEMCG_PAGE_TYPE)
	if (ZERO_PAGE(0)->mem_cgroup)
		__SetPageKmemcg(ZERO_PAGE(0));
#endif
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hides every difference between kernel versions and architectures. The KHPROF_* macros that are
 * tested here come from features.h, which Kbuild generates by compiling features.c.
 */
#ifndef KHPROF_COMPAT_H
#define KHPROF_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/net.h>
#include <linux/sched/coredump.h>
#include <linux/sched/mm.h>
#include <linux/sched.h>
#include <linux/task_work.h>
#include <linux/time_namespace.h>
#include <uapi/linux/futex.h>

#include "features.h"

#ifndef CONFIG_64BIT
#error "khprof needs a 64-bit kernel"
#endif
#if !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_SMP)
#error "khprof needs CONFIG_TRACEPOINTS, CONFIG_PERF_EVENTS and CONFIG_SMP"
#endif
#if !defined(CONFIG_TASK_XACCT) || !defined(CONFIG_TASK_IO_ACCOUNTING) || !defined(CONFIG_NET)
#error "khprof needs CONFIG_TASK_XACCT, CONFIG_TASK_IO_ACCOUNTING and CONFIG_NET"
#endif

#ifdef KHPROF_TASK_STATE_RENAMED
#define khprof_task_state(task) READ_ONCE((task)->__state)
#else
#define khprof_task_state(task) ((unsigned int)READ_ONCE((task)->state))
#endif

/* Nothing changes the state of a dead task, so there the two ways to ask agree. */
#ifdef KHPROF_SWITCH_HAS_STATE
#define KHPROF_SWITCH_PROTO(prev, next) \
	struct task_struct *prev, struct task_struct *next, unsigned int prev_state
#define khprof_is_last_switch(prev) ((void)(prev), prev_state == TASK_DEAD)
#else
#define KHPROF_SWITCH_PROTO(prev, next) struct task_struct *prev, struct task_struct *next
#define khprof_is_last_switch(prev) (khprof_task_state(prev) == TASK_DEAD)
#endif

/* Whether there are the tracepoints contention_begin and contention_end. */
#ifdef KHPROF_CONTENTION_EVENTS
#define KHPROF_SEES_KERNEL_LOCKS 1
#else
#define KHPROF_SEES_KERNEL_LOCKS 0
#endif

#ifdef KHPROF_EXIT_HAS_GROUP_DEAD
#define KHPROF_EXIT_PROTO(task) struct task_struct *task, bool group_dead
#else
#define KHPROF_EXIT_PROTO(task) struct task_struct *task
#endif

#ifdef KHPROF_NEWTASK_FLAGS_ARE_U64
#define khprof_clone_flags_t u64
#else
#define khprof_clone_flags_t unsigned long
#endif

#ifdef KHPROF_EXPIRY_BY_VALUE
#define khprof_expiry_t ktime_t
#else
#define khprof_expiry_t ktime_t *
#endif

#ifndef KHPROF_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef KHPROF_VM_FLAGS_HELPERS
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}

static inline void vm_flags_clear(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags &= ~flags;
}
#endif

/* In Linux 5.10 only x86 has this. */
#ifndef try_cmpxchg
#define try_cmpxchg(word, expected, value)                                  \
	({                                                                  \
		const typeof(*(word)) __wanted = *(expected);               \
		(*(expected) = cmpxchg(word, __wanted, value)) == __wanted; \
	})
#endif

#ifndef in_hardirq
#define in_hardirq() in_irq()
#endif

#ifndef KHPROF_CONTEXT_LEVEL
#define interrupt_context_level() (in_nmi() ? 3 : in_hardirq() ? 2 : !in_task())
#endif

#ifndef memset_startat
#define memset_startat(object, value, member)                               \
	memset((u8 *)(object) + offsetof(typeof(*(object)), member), value, \
	       sizeof(*(object)) - offsetof(typeof(*(object)), member))
#endif

#ifndef KHPROF_SK_ERROR_REPORT
#define sk_error_report(sk) ((sk)->sk_error_report(sk))
#endif

#ifdef KHPROF_SOCK_FROM_FILE_HAS_ERROR
#define sock_from_file(file) sock_from_file(file, &(int){ 0 })
#endif

/* The kernel's own also serves interrupts, by a variable that it did not export at first. */
#if defined(CONFIG_MEMCG) && !defined(KHPROF_EXPORTS_int_active_memcg)
static inline struct mem_cgroup *khprof_set_active_memcg(struct mem_cgroup *memcg)
{
	swap(current->active_memcg, memcg);
	return memcg;
}

#define set_active_memcg khprof_set_active_memcg
#endif

/*
 * 5.10 marks a page that is charged to a cgroup in its map count, and so refuses to map it. The
 * mark is needed only to uncharge the page, so it is off until the last mapping has gone.
 */
static inline void khprof_page_allow_mapping(struct page *page)
{
#ifdef KHPROF_KMEMCG_PAGE_TYPE
	if (PageKmemcg(page))
		__ClearPageKmemcg(page);
#endif
}

static inline void khprof_page_end_mapping(struct page *page)
{
#ifdef KHPROF_KMEMCG_PAGE_TYPE
	if (page->mem_cgroup && !PageKmemcg(page))
		__SetPageKmemcg(page);
#endif
}

/* One of the page counts of @mm, summed as /proc/PID/status sums it. */
static inline unsigned long khprof_mm_counter(struct mm_struct *mm, int member)
{
#ifdef KHPROF_PERCPU_RSS
	return percpu_counter_sum_positive(&mm->rss_stat[member]);
#else
	return get_mm_counter(mm, member);
#endif
}

static inline unsigned long khprof_resident_pages(struct mm_struct *mm)
{
	return khprof_mm_counter(mm, MM_FILEPAGES) + khprof_mm_counter(mm, MM_ANONPAGES) +
	       khprof_mm_counter(mm, MM_SHMEMPAGES);
}

/* A number that changes when get_mm_rss() does, and that is cheaper to get. */
static __always_inline u32 khprof_resident_tag(const struct mm_struct *mm)
{
#ifdef KHPROF_PERCPU_RSS
	return READ_ONCE(mm->rss_stat[MM_FILEPAGES].count) +
	       READ_ONCE(mm->rss_stat[MM_ANONPAGES].count) +
	       READ_ONCE(mm->rss_stat[MM_SHMEMPAGES].count);
#else
	return get_mm_rss((struct mm_struct *)mm);
#endif
}

/*
 * The pages that the current task has counted for itself and not yet added to @mm, as older kernels
 * do. /proc leaves them out.
 */
static inline long khprof_unreported_pages(const struct mm_struct *mm)
{
#ifdef SPLIT_RSS_COUNTING
	const int *count = current->rss_stat.count;

	if (mm == current->mm)
		return count[MM_FILEPAGES] + count[MM_ANONPAGES] + count[MM_SHMEMPAGES];
#endif
	return 0;
}

/*
 * What a task's time namespace adds to CLOCK_MONOTONIC. Call for the current task, or for one that
 * is on no CPU.
 */
static inline s64 khprof_monotonic_offset_ns(const struct task_struct *task)
{
#ifdef CONFIG_TIME_NS
	if (task->nsproxy)
		return timespec64_to_ns(&task->nsproxy->time_ns->offsets.monotonic);
#endif
	return 0;
}

#ifdef KHPROF_TASK_EXEC_STATE
#include <linux/sched/exec_state.h>

static inline bool khprof_current_is_dumpable(void)
{
	/* Only a task's own exec replaces its exec_state, so this needs no RCU. */
	return READ_ONCE(rcu_dereference_protected(current->exec_state, true)->dumpable) ==
	       TASK_DUMPABLE_OWNER;
}
#else
static inline bool khprof_current_is_dumpable(void)
{
	return get_dumpable(current->mm) == SUID_DUMP_USER;
}
#endif

/*
 * Has the current task run @work before it returns to user space, and returns whether it will. Not
 * every distribution lets modules do that.
 */
#ifdef KHPROF_EXPORTS_task_work_add
#define KHPROF_CAN_ADD_TASK_WORK true

static inline bool khprof_add_task_work(struct callback_head *work)
{
	return !task_work_add(current, work, TWA_RESUME);
}
#else
#define KHPROF_CAN_ADD_TASK_WORK false

static inline bool khprof_add_task_work(struct callback_head *work)
{
	return false;
}
#endif

/* Whether the task is stalled for want of memory. Only the kernel's pressure accounting knows. */
static inline bool khprof_in_memstall(const struct task_struct *task)
{
#ifdef CONFIG_PSI
	return task->in_memstall;
#else
	return false;
#endif
}

/* Whether the task's cgroup is frozen. The task then sleeps on its way out of the kernel. */
static inline bool khprof_is_frozen(const struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	return task->frozen;
#else
	return false;
#endif
}

/* Whether @number is futex or futex_time64 in 32-bit code. The headers have no portable names. */
static inline bool khprof_is_compat_futex(int number)
{
	return (IS_ENABLED(CONFIG_X86_64) || IS_ENABLED(CONFIG_ARM64)) &&
	       (number == 240 || number == 422);
}

/* The number of restart_syscall in 32-bit code, on both x86-64 and arm64. */
#define KHPROF_NR_COMPAT_RESTART 0

/* These have one number on all architectures. Older kernels refuse them without sleeping. */
#define KHPROF_NR_EPOLL_PWAIT2 441
#define KHPROF_NR_FUTEX_WAITV 449
#define KHPROF_NR_FUTEX_WAIT 455
#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

#ifndef TASK_RTLOCK_WAIT
#define TASK_RTLOCK_WAIT 0
#endif

/*
 * Adds to a u64 that only this CPU writes, with interrupts off, and that any CPU may read. On x86-64
 * the compiler would make three instructions of the portable form.
 */
#ifdef CONFIG_X86_64
#define khprof_add_own(count, amount) asm("addq %1, %0" : "+m"(count) : "er"((u64)(amount)))
#else
#define khprof_add_own(count, amount) WRITE_ONCE(count, (count) + (amount))
#endif

#ifdef CONFIG_X86_64
#include <asm/msr.h>
#include <asm/tsc.h>

/*
 * The cycle counter's rate, or 0 if there is none that user space can read and all CPUs agree on.
 */
static inline u64 khprof_cycles_khz(void)
{
	return check_tsc_unstable() ? 0 : tsc_khz;
}

static __always_inline u64 khprof_cycles(void)
{
	return rdtsc();
}
#elif defined(CONFIG_ARM64)
#include <linux/of.h>
#include <asm/arch_timer.h>

/* Whether some CPU's counter can jump. The kernel then keeps even its own vDSO from reading it. */
static inline bool khprof_counter_has_erratum(void)
{
#ifdef CONFIG_ARM_ARCH_TIMER_OOL_WORKAROUND
	const struct arch_timer_erratum_workaround *workaround;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		workaround = READ_ONCE(per_cpu(timer_unstable_counter_workaround, cpu));
		if (workaround && workaround->read_cntvct_el0)
			return true;
	}
#endif
	return false;
}

/* The device tree overrides a rate that the firmware has set wrongly. */
static inline u32 khprof_counter_hz(void)
{
	struct device_node *timer = of_find_compatible_node(NULL, NULL, "arm,armv8-timer");
	u32 hz;

	if (!timer)
		timer = of_find_compatible_node(NULL, NULL, "arm,armv7-timer");
	if (of_property_read_u32(timer, "clock-frequency", &hz))
		hz = arch_timer_get_cntfrq();
	of_node_put(timer);
	return hz;
}

static inline u64 khprof_cycles_khz(void)
{
	static u32 khz;

	/* The rate is cached, since the device tree is searched with interrupts off. */
	if (!READ_ONCE(khz))
		WRITE_ONCE(khz, DIV_ROUND_CLOSEST(khprof_counter_hz(), 1000));
	return khprof_counter_has_erratum() ? 0 : READ_ONCE(khz);
}

/* The virtual counter, which user space reads, even where the kernel uses the physical one. */
static __always_inline u64 khprof_cycles(void)
{
	return __arch_counter_get_cntvct();
}
#else
static inline u64 khprof_cycles_khz(void)
{
	return 0;
}

static __always_inline u64 khprof_cycles(void)
{
	return 0;
}
#endif

#endif /* KHPROF_COMPAT_H */

// SPDX-License-Identifier: GPL-2.0
/*
 * A wake-up in an interrupt is not the doing of the task that was interrupted, with one exception.
 * A packet to this same machine is delivered by a soft interrupt, inside the call that sent it.
 */
#include <linux/percpu.h>

#include "clock.h"
#include "compat.h"
#include "lookup.h"
#include "note.h"
#include "pasts.h"
#include "task.h"
#include "wakers.h"

/**
 * struct interruption - what this CPU's interrupts are doing. The pointers are only ever compared.
 * @sender: the task that last sent a packet to this machine, until packets have been delivered
 * @device: the device that will receive that packet
 * @receiver: the task in whose time a soft interrupt is delivering a packet, or NULL
 * @from_sender: that packet is @sender's, and @receiver is @sender
 * @timer_levels: has the bit of each interrupt_context_level() at which a timer is running
 */
struct interruption {
	const struct task_struct *sender;
	const struct net_device *device;
	const struct task_struct *receiver;
	bool from_sender;
	u8 timer_levels;
};

static DEFINE_PER_CPU(struct interruption, interruption);

void khprof_timer_enter(void)
{
	/* A wake-up by a timer that runs in a thread counts as that thread's. */
	if (!in_task())
		this_cpu_or(interruption.timer_levels, BIT(interrupt_context_level()));
}

void khprof_timer_exit(void)
{
	if (!in_task())
		this_cpu_and(interruption.timer_levels, ~BIT(interrupt_context_level()));
}

static bool is_delivering(void)
{
	return in_serving_softirq() && !in_hardirq() && !in_nmi() &&
	       this_cpu_read(interruption.receiver) == current;
}

static bool is_delivering_own_packet(void)
{
	return is_delivering() && this_cpu_read(interruption.from_sender);
}

/* A packet that the delivery of a task's packet sends on, as a bridge does, is that task's too. */
void khprof_packet_send(const struct net_device *device)
{
	if (!khprof_maybe_counted(current) || !(in_task() || is_delivering_own_packet()))
		return;
	this_cpu_write(interruption.sender, current);
	this_cpu_write(interruption.device, device);
}

void khprof_packet_receive(const struct net_device *device)
{
	bool from_sender;

	if (!in_serving_softirq())
		return;
	from_sender = this_cpu_read(interruption.sender) == current &&
		      this_cpu_read(interruption.device) == device;
	this_cpu_write(interruption.receiver, current);
	this_cpu_write(interruption.from_sender, from_sender);
}

/* A soft interrupt has ended. If it is the one that @delivers packets, none is left to come. */
void khprof_softirq_exit(bool delivers)
{
	if (delivers)
		this_cpu_write(interruption.sender, NULL);
	this_cpu_write(interruption.receiver, NULL);
}

/* Call while the probes are detached. Detaching them may have hidden the end of an interrupt. */
void khprof_wakers_forget(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(interruption, cpu) = (struct interruption){};
}

static enum khprof_cause cause_outside_run(void)
{
	if (in_task())
		return current->flags & PF_KTHREAD ? KHPROF_CAUSE_KERNEL : KHPROF_CAUSE_OTHER_TASK;
	if (this_cpu_read(interruption.timer_levels) & BIT(interrupt_context_level()))
		return KHPROF_CAUSE_TIMER;
	return is_delivering() ? KHPROF_CAUSE_NETWORK : KHPROF_CAUSE_INTERRUPT;
}

static void note_waker(struct khprof_task *t)
{
	const struct khprof_task *waker = likely(in_task()) || is_delivering_own_packet() ?
						  khprof_find(current) :
						  NULL;

	if (!waker || waker->run != t->run) {
		WRITE_ONCE(t->sleep.waker, khprof_note(CAUSE, cause_outside_run()));
		return;
	}
	WRITE_ONCE(t->waker_slot, waker->number);
	WRITE_ONCE(t->sleep.waker, khprof_note(CAUSE, KHPROF_CAUSE_TASK) |
					   khprof_note(WAKER_ROW, khprof_account_stage(waker)) |
					   khprof_note(WAKER_ACTOR, READ_ONCE(waker->actor)));
	if (unlikely(READ_ONCE(t->origin) != READ_ONCE(waker->origin)))
		khprof_past_follow(t, waker);
}

/*
 * This CPU has begun to wake @t, which may not yet have left its own CPU. So this only leaves a
 * note and the time, for when the wait is charged. Call with interrupts off, or if @t is the current
 * task with preemption off.
 */
void khprof_wakers_note(struct khprof_task *t)
{
	note_waker(t);
	/* Pairs with the acquire in khprof_woken_ns(). */
	smp_store_release(&t->woken_ns, khprof_now(t->run));
	/* The kernel changes the task's state next. Pairs with the barrier in khprof_woken_ns(). */
	smp_wmb();
}

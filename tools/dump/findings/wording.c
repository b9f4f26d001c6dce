// SPDX-License-Identifier: MIT
/* Each bottleneck's name, its evidence in a sentence, and what to try. */
#include <stdio.h>

#include "findings/analysis.h"

/* What a sentence is made from. */
struct evidence {
	struct record *record;
	const struct analysis *analysis;
	const struct part *part;
	const struct verdict *verdict;
	struct finding finding;
	const char *subject;
};

#define say(evidence, ...) add_finding((evidence)->record, (evidence)->finding, __VA_ARGS__)

const char *cause_in_words(enum khprof_cause cause)
{
	static const char *const words[CAUSES] = {
		[KHPROF_CAUSE_UNKNOWN] = "nothing that came",
		[KHPROF_CAUSE_TASK] = "another thread",
		[KHPROF_CAUSE_TIMER] = "a timer",
		[KHPROF_CAUSE_STORAGE] = "storage",
		[KHPROF_CAUSE_INTERRUPT] = "a device",
		[KHPROF_CAUSE_KERNEL] = "a kernel thread",
		[KHPROF_CAUSE_OTHER_TASK] = "a task outside the run",
		[KHPROF_CAUSE_CPU] = "its own work on a CPU",
		[KHPROF_CAUSE_RUNQUEUE] = "a free CPU",
		[KHPROF_CAUSE_THROTTLED] = "the CPU quota",
		[KHPROF_CAUSE_NETWORK] = "the network",
		[KHPROF_CAUSE_MEMORY] = "memory",
	};

	return words[cause];
}

const char *subject_of(const struct part *part)
{
	return part->name ? "The stage" : "Code outside any span";
}

/* The words to put before the sum of @one and @other, if one of them may be unknown. */
static const char *at_least(uint64_t one, uint64_t other)
{
	return known(one) && known(other) ? "" : "at least ";
}

static void say_cpu(struct evidence *e)
{
	const struct part *part = e->part;
	const double cpu = part->spent_ns[KHPROF_CAUSE_CPU];
	const struct aside taken = taken_aside(e->record);

	if (!part->name)
		e->finding.advice =
			"Put spans around this work, on the threads that do it, to see which part is slow.";
	if (all_ticks(part) > 0)
		say(e, "%s ran on a CPU for %s, with %s of %s timer ticks in its own code.%s",
		    e->subject, DURATION(cpu), COUNT(amount(part->ticks.user)),
		    COUNT(all_ticks(part)), taken.text);
	else
		say(e,
		    "%s ran on a CPU for %s, and no timer tick tells how much was in the kernel.%s",
		    e->subject, DURATION(cpu), taken.text);
}

static void say_syscalls(struct evidence *e)
{
	const struct part *part = e->part;
	const uint64_t calls = figure_add(part->kernel->read_syscalls,
					  part->kernel->write_syscalls);
	const uint64_t chars = figure_add(part->kernel->read_chars, part->kernel->write_chars);
	char moved[160] = "";

	if (amount(calls) > all_ticks(part) && known(chars))
		snprintf(moved, sizeof(moved), ", and its %s reads and writes moved %s each",
			 COUNT(amount(calls)),
			 as_bytes(as_figure(amount(chars) / amount(calls))).text);
	say(e, "%s spent about %s of its %s on a CPU in system calls%s.%s", e->subject,
	    PERCENT(amount(part->ticks.syscall), all_ticks(part)),
	    DURATION(part->spent_ns[KHPROF_CAUSE_CPU]), moved, taken_aside(e->record).text);
}

static void say_faults(struct evidence *e)
{
	const struct part *part = e->part;
	const double faults = faults_of(e->analysis, part);
	const double placed = amount(part->kernel->minor_faults) +
			      amount(part->kernel->major_faults);

	say(e, "%s took %s%s page faults, and spent about %s of its %s on a CPU in the kernel.%s",
	    e->subject,
	    faults > 2 * placed ? "some " :
				  at_least(part->kernel->minor_faults, part->kernel->major_faults),
	    COUNT(faults > 2 * placed ? faults : placed),
	    PERCENT(all_ticks(part) - amount(part->ticks.user), all_ticks(part)),
	    DURATION(part->spent_ns[KHPROF_CAUSE_CPU]), taken_aside(e->record).text);
}

static void say_starved(struct evidence *e)
{
	const struct part *part = e->part;
	char preemptions[80] = "";

	if (known(part->kernel->involuntary_switches))
		snprintf(preemptions, sizeof(preemptions), ", with %s preemptions",
			 COUNT(amount(part->kernel->involuntary_switches)));
	say(e, "%s waited %s for a free CPU and ran for %s%s.", e->subject,
	    DURATION(part->spent_ns[KHPROF_CAUSE_RUNQUEUE]),
	    DURATION(part->spent_ns[KHPROF_CAUSE_CPU]), preemptions);
}

static void say_throttled(struct evidence *e)
{
	const double periods = reading(e->record, "throttled_periods");
	const struct part *part = e->part;
	char count[80] = "";

	if (periods > 0)
		snprintf(count, sizeof(count), " in %s periods", COUNT(periods));
	say(e, "%s ran for %s and was kept off the CPUs for %s, as its cgroup's quota ran out%s.",
	    e->subject, DURATION(part->spent_ns[KHPROF_CAUSE_CPU]),
	    DURATION(part->spent_ns[KHPROF_CAUSE_RUNQUEUE]), count);
}

static void say_storage(struct evidence *e)
{
	const struct part *part = e->part;
	const double bytes = amount(part->kernel->read_bytes) + amount(part->kernel->write_bytes);
	char moved[80] = "", faults[80] = "";

	if (bytes > 0)
		snprintf(moved, sizeof(moved), ", to move %s%s",
			 at_least(part->kernel->read_bytes, part->kernel->write_bytes),
			 as_bytes(as_figure(bytes)).text);
	if (or_zero(part->kernel->major_faults))
		snprintf(faults, sizeof(faults), ", with %s major faults",
			 as_count(part->kernel->major_faults).text);
	say(e, "%s waited for storage %s times and %s in all%s%s.", e->subject,
	    COUNT(part->sleeps[KHPROF_CAUSE_STORAGE] + part->sleeps[KHPROF_CAUSE_KERNEL]),
	    DURATION(part->spent_ns[KHPROF_CAUSE_STORAGE] + part->spent_ns[KHPROF_CAUSE_KERNEL]),
	    moved, faults);
}

static void say_sleep(struct evidence *e)
{
	const struct part *part = e->part;
	const double *ns = sum_where(part->sampled_ns, is_idle) > 0 ? part->sampled_ns :
								      part->spent_ns;
	enum khprof_cause most = KHPROF_CAUSE_TIMER;

	for (enum khprof_cause cause = 0; cause < CAUSES; cause++) {
		if (is_idle(cause) && ns[cause] > ns[most])
			most = cause;
	}
	if (most != KHPROF_CAUSE_TIMER)
		e->finding.advice =
			"Speed up the other side, ask it less often, or keep several requests in flight.";
	say(e, "%s slept for %s in %s %s for %s.", e->subject, DURATION(part->spent_ns[most]),
	    COUNT(part->sleeps[most]), part->sleeps[most] == 1 ? "wait" : "waits",
	    cause_in_words(most));
}

static void say_lock(struct evidence *e)
{
	const struct part *part = e->part;

	if (part->lock_wait_ns >= part->path_ns / 4)
		say(e,
		    "%s waited for a lock %s times and %s in all, which is %s of its threads' time.",
		    e->subject, COUNT(part->lock_waits), DURATION(part->lock_wait_ns),
		    PERCENT(part->lock_wait_ns, part->self_ns));
	else if (e->verdict->lock_wait_ns >= part->path_ns / 4)
		say(e, "%s took %s, while other threads waited %s for a lock.", e->subject,
		    DURATION(own_time(part)), DURATION(e->verdict->lock_wait_ns));
	else if (amount(part->stage->thread_count) >= 2)
		say(e, "%s's %s threads went through it one at a time, doing %s of work in %s.",
		    e->subject, COUNT(amount(part->stage->thread_count)), DURATION(own_time(part)),
		    DURATION(window(e->analysis, part)));
	else
		say(e, "%s held a lock that the run waited for, for about %s.", e->subject,
		    as_duration(e->finding.impact_ns).text);
}

static void say_serial(struct evidence *e)
{
	const char *parallel = e->verdict->parallel->name;

	say(e, "%s ran on one thread at a time for %s, although the run has several at work %s%s.",
	    e->subject,
	    DURATION(e->part->name ? e->part->spent_ns[KHPROF_CAUSE_CPU] :
				     e->verdict->alone * amount(e->finding.impact_ns)),
	    parallel ? "in " : "outside any span", parallel ? parallel : "");
}

static void say_imbalance(struct evidence *e)
{
	const struct part *part = e->part;

	say(e,
	    "%s's %s threads did %s of work, but only %.1f were at it on average while the run waited for them.",
	    e->subject, COUNT(amount(part->stage->thread_count)), DURATION(own_time(part)),
	    fmax(ratio(own_time(part), part->path_ns), 1));
}

static const struct {
	const char *name;
	void (*describe)(struct evidence *evidence);
	const char *advice;
} kinds[BOTTLENECKS] = {
	[CPU_BOUND] = { "cpu-bound", say_cpu,
			"Do less work here, make its hottest code faster, or spread it over more CPUs." },
	[SYSCALL_BOUND] = { "syscall-bound", say_syscalls,
			    "Make fewer and larger system calls: buffer, batch, or keep their results." },
	[FAULT_BOUND] = { "fault-bound", say_faults,
			  "Reuse memory instead of mapping it afresh, touch less of it, or use huge pages." },
	[CPU_STARVED] = { "cpu-starved", say_starved,
			  "Run fewer threads, allow the program more CPUs, or move other load off them." },
	[QUOTA_THROTTLED] = { "quota-throttled", say_throttled,
			      "Raise the cgroup's CPU limit (cpu.max), or do less work under it." },
	[STORAGE_BOUND] = { "storage-bound", say_storage,
			    "Sync less often, move larger blocks, keep more requests in flight, or use faster storage." },
	[SLEEP_BOUND] = { "sleep-bound", say_sleep,
			  "Shorten or remove the sleep, wait for the event itself, or overlap the waits." },
	[LOCK_BOUND] = { "lock-bound", say_lock,
			 "Move work out from under the lock, split the lock, or give each thread its own data." },
	[SERIAL_PHASE] = { "serial-phase", say_serial,
			   "Share this work among the threads, or overlap it with the parallel phase." },
	[IMBALANCE] = { "imbalance", say_imbalance,
			"Cut the work into smaller pieces, hand them out on demand, and start the largest first." },
};

struct finding finding_at(const struct analysis *analysis, const struct part *part,
			  enum bottleneck kind, double stake_ns)
{
	return (struct finding){
		.kind = kinds[kind].name,
		.stage = part->name,
		.state = state_of(analysis, part),
		.impact_ns = as_figure(stake_ns),
		.advice = kinds[kind].advice,
	};
}

void describe(struct record *record, const struct analysis *analysis, const struct part *part,
	      const struct verdict *verdict, enum bottleneck kind)
{
	kinds[kind].describe(&(struct evidence){
		.record = record,
		.analysis = analysis,
		.part = part,
		.verdict = verdict,
		.finding = finding_at(analysis, part, kind, verdict->stake_ns[kind]),
		.subject = subject_of(part),
	});
}

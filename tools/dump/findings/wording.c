// SPDX-License-Identifier: MIT
/* Each bottleneck's name, its evidence in sentences, and the advice that fits the evidence. */
#include <stdio.h>
#include <stdlib.h>

#include "findings/analysis.h"

#define SHARED_IN_KERNEL \
	"The threads share something in the kernel, such as one file or the address space. Give each its own, or use it less."

/* What a finding is made from. */
struct evidence {
	const struct analysis *analysis;
	const struct record *record;
	const struct part *part;
	const struct verdict *verdict;
	struct finding finding;
	struct words subject;
	FILE *text;
};

#define say(evidence, ...) fprintf((evidence)->text, __VA_ARGS__)

/* What goes before a time that is an estimate. */
static const char *about(bool is_estimate)
{
	return is_estimate ? "about " : "";
}

static const char *plural(double count, const char *one, const char *many)
{
	return as_figure(count) == 1 ? one : many;
}

/* Gives a share of the run only of a program that had one thread at work, on the path. */
static void say_running(struct evidence *e)
{
	const struct part *part = e->part;

	if (part->program && !e->analysis->for_jobs && taken_share(e->record) <= NOTABLE &&
	    part->spent_ns[NEED_CPU] < LOPSIDED_FROM * amount(e->finding.impact_ns))
		say(e, "%s ran on a CPU for %s of the run", e->subject.text,
		    PERCENT(amount(e->finding.impact_ns), e->analysis->wall_ns));
	else if (part->is_sampled)
		say(e, "%s was running or ready to run for about %s", e->subject.text,
		    DURATION(part->spent_ns[NEED_CPU]));
	else
		say(e, "%s ran on a CPU for %s%s", e->subject.text,
		    part->is_ceiling ? "at most " : "", DURATION(part->spent_ns[NEED_CPU]));
}

static void say_cpu(struct evidence *e)
{
	const struct part *part = e->part;
	const double user = amount(part->kernel.user_ns), system = amount(part->kernel.system_ns);

	say_running(e);
	if (all_ticks(part) >= FEWEST_TICKS)
		say(e, ", about %s of that in its own code",
		    PERCENT(part->ticks.user, all_ticks(part)));
	else if (user + system > 0 && !e->record->stages.count)
		say(e, ", about %s of that in its own code", PERCENT(user, user + system));
	else if (!knows_wakers(e->record))
		say(e, ", though how much of that went on system calls and faults cannot be told");
	else
		say(e, ", too briefly to tell how much was in the kernel");
	if (!part->name && e->record->stages.count)
		e->finding.advice =
			"Put spans around this work, on the threads that do it, to see which part is slow.";
	else if (!part->name && !was_taken(&e->record->profiles.cpu.extent))
		e->finding.advice =
			"Give it less to do, or more CPUs to do it on. To see its hottest code, record with --profile cpu.";
}

static double kernel_lock_waits_in(const struct evidence *e, const char *call)
{
	double sum = 0;

	for_each_row(wait, e->record->waits) {
		if (call && same_name(wait->call, call) && same_name(wait->object, "kernel-lock") &&
		    is_of_part(e->part, wait->stage, wait->program, wait->thread))
			sum += amount(wait->wait_ns);
	}
	return sum;
}

static void say_syscalls(struct evidence *e)
{
	const struct part *part = e->part;
	const char *call = busiest_call(e->analysis, part);
	const uint64_t calls = figure_add(part->kernel.read_syscalls, part->kernel.write_syscalls);
	const uint64_t chars = figure_add(part->kernel.read_chars, part->kernel.write_chars);

	say_running(e);
	say(e, ", about %s of that in system calls",
	    PERCENT(part->ticks.calls + part->ticks.mapping, all_ticks(part)));
	if (call)
		say(e, ", above all %s", call);
	if (amount(calls) > all_ticks(part) && known(chars))
		say(e, ". Its %s reads and writes moved %s each", COUNT(amount(calls)),
		    as_bytes(as_figure(amount(chars) / amount(calls))).text);
	if (kernel_lock_waits_in(e, call) > NEGLIGIBLE * part->spent_ns[NEED_CPU]) {
		say(e,
		    ". In that call its threads also slept %s for a kernel lock. The kernel spins on such a lock first, so much of the CPU time may be waiting too",
		    DURATION(kernel_lock_waits_in(e, call)));
		e->finding.advice = SHARED_IN_KERNEL;
	} else if (call && (strstr(call, "read") || strstr(call, "write")) && or_zero(calls) &&
		   amount(chars) >= LARGE_BLOCK * amount(calls)) {
		e->finding.advice =
			"The calls are large already, so move less data, or map it instead of copying it.";
	} else if (call && (strstr(call, "exec") || strstr(call, "clone") || strstr(call, "fork") ||
			    strstr(call, "exit"))) {
		e->finding.advice = "Start fewer processes and threads, and give each more to do.";
	} else if (same_name(call, "sched_yield")) {
		e->finding.advice = "Wait for the event itself, instead of yielding in a loop.";
	}
}

static void say_faults(struct evidence *e)
{
	const struct part *part = e->part;
	const uint64_t faults = figure_add(part->kernel.minor_faults, part->kernel.major_faults);

	say_running(e);
	say(e, ", about %s of that in page faults and %s in mapping memory",
	    PERCENT(part->ticks.faults, all_ticks(part)),
	    PERCENT(part->ticks.mapping, all_ticks(part)));
	if (or_zero(faults))
		say(e, ". It took %s page faults", as_count(faults).text);
}

static void say_starved(struct evidence *e)
{
	const double cpus = reading(e->record, "affinity_cpus");
	const struct part *part = e->part;
	double own_crowd = 0;

	say(e, "%s waited %s%s for a free CPU and ran for %s%s", e->subject.text,
	    about(part->is_sampled), DURATION(part->spent_ns[NEED_FREE_CPU]),
	    about(part->is_sampled), DURATION(part->spent_ns[NEED_CPU]));
	if (known(part->kernel.involuntary_switches))
		say(e, ", with %s preemptions", as_count(part->kernel.involuntary_switches).text);
	for_each_row(moment, e->analysis->moments) {
		if (moment->part == part && moment->need == NEED_FREE_CPU && cpus > 0 &&
		    amount(moment->sample->running) >= cpus)
			own_crowd += moment->weight_ns;
	}
	if (own_crowd > part->held_ns[NEED_FREE_CPU] / 2) {
		say(e, ". The run's own threads had the %s %s that it may use", COUNT(cpus),
		    plural(cpus, "CPU", "CPUs"));
		e->finding.advice = "Allow the program more CPUs, or give it less to compute.";
	}
}

static void say_throttled(struct evidence *e)
{
	const double periods = reading(e->record, "throttled_periods");

	say(e, "%s ran for %s and was kept off the CPUs for %s, as its cgroup's quota ran out",
	    e->subject.text, DURATION(e->part->spent_ns[NEED_CPU]),
	    DURATION(e->part->spent_ns[NEED_FREE_CPU]));
	if (periods > 0)
		say(e, " in %s periods", COUNT(periods));
}

/* Says how long the part waited for @what, and in which call. Returns the longest row, or NULL. */
static const struct khprof_wait_row *say_waits(struct evidence *e, enum need need, const char *what)
{
	const struct khprof_wait_row *wait = longest_wait(e->analysis, e->part, need);
	const double spent = e->part->spent_ns[need], sleeps = e->part->sleeps[need];

	if (!wait) {
		say(e, "%s was waiting for %s", e->subject.text, what);
		return NULL;
	}
	say(e, "%s waited %s%s for %s", e->subject.text, about(e->analysis->estimate),
	    DURATION(spent), what);
	if (!e->analysis->estimate)
		say(e, ", in %s %s", COUNT(sleeps), plural(sleeps, "wait", "waits"));
	if (*wait_in_words(wait).text && need != NEED_MEMORY)
		say(e, ", %s %s", wait_time(e->analysis, wait) < spent ? "above all in" : "in",
		    wait_in_words(wait).text);
	return wait;
}

static void say_target(struct evidence *e, bool peer)
{
	const char *name = longest_target(e->record, e->part, peer);

	if (name)
		say(e, ". It waited longest on %s", name);
	else if (!e->analysis->estimate &&
		 !(peer ? e->record->revealed.peers : e->record->revealed.files))
		say(e, ". To name the %s, record with --reveal %s", peer ? "peer" : "file",
		    peer ? "peers" : "files");
}

static const char *storage_advice(const struct khprof_wait_row *wait, const struct part *part)
{
	if (wait && wait->call && strstr(wait->call, "sync"))
		return "Sync less often, by putting more changes in each commit, or use storage that syncs faster.";
	if (wait && wait->call && strstr(wait->call, "write"))
		return "Write less, or in larger blocks, or use faster storage.";
	if (wait && wait->call && strstr(wait->call, "read"))
		return "Read less or in larger blocks, read ahead or from several threads, or keep the data cached.";
	if (wait && !wait->call && or_zero(part->kernel.major_faults))
		return "Read the mapped data ahead, as with MADV_WILLNEED, or keep it cached.";
	return "Ask less of the storage, keep more requests in flight, or use faster storage.";
}

static void say_storage(struct evidence *e)
{
	const struct khprof_wait_row *wait = say_waits(e, NEED_STORAGE, "storage");
	const struct khprof_kernel *kernel = &e->part->kernel;

	if (wait && !wait->call && or_zero(kernel->major_faults))
		say(e, ", with %s major faults", as_count(kernel->major_faults).text);
	if (e->verdict->cpu_serves_storage)
		say(e, ". Most of its %s on a CPU went on the same I/O",
		    DURATION(e->part->spent_ns[NEED_CPU]));
	if (wait && same_name(wait->object, "file"))
		say_target(e, false);
	e->finding.advice = storage_advice(wait, e->part);
}

static void say_memory(struct evidence *e)
{
	const struct part *part = e->part;

	if (part->spent_ns[NEED_MEMORY] > 0 && !e->analysis->estimate)
		say(e, "%s was held back %s times and %s in all, for want of memory",
		    e->subject.text, COUNT(part->sleeps[NEED_MEMORY]),
		    DURATION(part->spent_ns[NEED_MEMORY]));
	else
		say(e, "%s was short of memory", e->subject.text);
	if (part->ticks.reclaim > NOTABLE * all_ticks(part))
		say(e, ", and spent about %s of its %s on a CPU reclaiming it",
		    PERCENT(part->ticks.reclaim, all_ticks(part)),
		    DURATION(part->spent_ns[NEED_CPU]));
}

static void say_network(struct evidence *e)
{
	const struct khprof_wait_row *wait = say_waits(e, NEED_NETWORK, "the network");

	if (wait && (same_name(wait->object, "tcp") || same_name(wait->object, "udp")))
		say_target(e, true);
}

static void say_sleep(struct evidence *e)
{
	const double *held = e->part->held_ns;
	const struct khprof_wait_row *wait = longest_wait(e->analysis, e->part, NEED_OUTSIDER);
	const bool for_outsider = wait && held[NEED_OUTSIDER] > held[NEED_TIMER];
	const enum need lesser = for_outsider ? NEED_TIMER : NEED_OUTSIDER;

	if (for_outsider) {
		say_waits(e, NEED_OUTSIDER, waker_in_words(wait));
		e->finding.advice =
			"Speed up the other side, ask it less often, or keep several requests in flight.";
	} else {
		wait = say_waits(e, NEED_TIMER, "a timer");
		if (wait && wait->object && !same_name(wait->object, "timer"))
			e->finding.advice =
				"These waits ran to their time limit. Shorten it if it is a delay, or find out why the event did not come.";
	}
	if (held[lesser] > NEGLIGIBLE * e->analysis->goal_ns)
		say(e, ". It also waited %s%s for %s", about(e->analysis->estimate),
		    DURATION(e->part->spent_ns[lesser]),
		    for_outsider ? "a timer" : "something outside the run");
}

static const struct khprof_wait_row *longest_lock_wait(const struct evidence *e)
{
	const struct khprof_wait_row *longest = NULL;

	/* A wait in the part, or one that it ended, is more likely for its lock than any other. */
	for_each_row(wait, e->record->waits) {
		if (!wait->lock || wait_time(e->analysis, wait) <= NOTABLE * e->part->path_ns)
			continue;
		if (is_of_part(e->part, wait->stage, wait->program, wait->thread) ||
		    is_of_part(e->part, wait->waker_stage, wait->waker_program, wait->waker_thread))
			return wait;
		longest = longest ?: wait;
	}
	return longest;
}

static void say_lock(struct evidence *e)
{
	const struct khprof_wait_row *wait = longest_lock_wait(e);
	const struct part *part = e->part;
	const double away = part->held_ns[NEED_TIMER] + part->held_ns[NEED_NETWORK] +
			    part->held_ns[NEED_STORAGE] + part->held_ns[NEED_OUTSIDER];

	if (e->analysis->for_jobs || part->held_ns[NEED_OUTSIDER] > part->path_ns / 2)
		say(e, "%s waited for a lock", e->subject.text);
	else
		say(e, "%s %s while it held a lock that others wanted", e->subject.text,
		    away > part->path_ns / 2 ? "was itself waiting" : "worked");
	say(e, ". Threads waited %s%s for locks", about(e->analysis->estimate),
	    DURATION(lock_waits(e->analysis)));
	if (wait && *wait_in_words(wait).text)
		say(e, ", above all in %s", wait_in_words(wait).text);
	if (wait && wait->stage && !same_name(wait->stage, part->name))
		say(e, " in %s", wait->stage);
	if (wait && same_name(wait->object, "kernel-lock"))
		e->finding.advice = SHARED_IN_KERNEL;
	else if (wait && same_name(wait->object, "futex"))
		e->finding.advice =
			"The threads take turns, as under an interpreter's global lock. Use processes, or do the work where the lock is released.";
	else if (wait && same_name(wait->object, "semaphore"))
		e->finding.advice =
			"Hold the semaphore for less time, or let more threads in at once.";
}

static void say_serial(struct evidence *e)
{
	const struct part *parallel = e->verdict->parallel;

	say(e, "%s ran on one thread at a time for %s, although the run has several at work in %s",
	    e->subject.text, DURATION(e->verdict->stake_ns[SERIAL_PHASE]),
	    place_in_words(parallel->name, parallel->program, parallel->role).text);
}

static void say_imbalance(struct evidence *e)
{
	say(e, "%s can keep %s CPUs busy, but for %s it had work for %s of them", e->subject.text,
	    COUNT(e->verdict->width), DURATION(e->verdict->stake_ns[IMBALANCE]),
	    e->verdict->width < 4 ? "only one" : "half or fewer");
}

static void say_wake_ups(struct evidence *e)
{
	say(e,
	    "%s had been woken but was not yet running for about %s, while no other task had its CPU",
	    e->subject.text, DURATION(e->verdict->stake_ns[WAKEUP_BOUND]));
	if (known(e->part->kernel.voluntary_switches))
		say(e, ". It slept %s times", as_count(e->part->kernel.voluntary_switches).text);
}

static void say_idle(struct evidence *e)
{
	/* The wait may not have ended, so only the samples are sure to have it. */
	const struct words wait = longest_sampled_wait(e->analysis, e->part, NEED_REQUEST);

	say(e, "%s had nothing to do", e->subject.text);
	if (*wait.text)
		say(e, ", and waited in %s", wait.text);
	say(e, ". All threads together ran for %s", as_duration(e->record->totals.cpu_ns).text);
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
			  "Reuse memory instead of mapping it afresh, or touch less of it." },
	[CPU_STARVED] = { "cpu-starved", say_starved,
			  "Run fewer threads, allow the program more CPUs, or move other load off them." },
	[QUOTA_THROTTLED] = { "quota-throttled", say_throttled,
			      "Raise the cgroup's CPU limit (cpu.max), or do less work under it." },
	[STORAGE_BOUND] = { "storage-bound", say_storage },
	[MEMORY_THROTTLED] = { "memory-throttled", say_memory,
			       "Use less memory, or raise the cgroup's limits (memory.high and memory.max)." },
	[NETWORK_BOUND] = { "network-bound", say_network,
			    "Make fewer round trips, send each request in one piece, or speed up the other side." },
	[SLEEP_BOUND] = { "sleep-bound", say_sleep,
			  "Shorten or remove the sleep, wait for the event itself, or overlap the waits." },
	[LOCK_BOUND] = { "lock-bound", say_lock,
			 "Move work out from under the lock, split the lock, or give each thread its own data." },
	[SERIAL_PHASE] = { "serial-phase", say_serial,
			   "Share this work among the threads, or overlap it with the parallel phase." },
	[IMBALANCE] = { "imbalance", say_imbalance,
			"Cut the work into smaller pieces, hand them out on demand, and start the largest first." },
	[WAKEUP_BOUND] = { "wakeup-bound", say_wake_ups,
			   "Hand work over in larger batches, or keep both sides on one CPU." },
	[IDLE] = { "idle", say_idle,
		   "Nothing, if it was waiting for work. To see where requests spend their time, record it under load." },
};

struct finding finding_at(const struct analysis *analysis, const struct part *part,
			  enum bottleneck kind, double stake_ns)
{
	struct finding finding = {
		.kind = kinds[kind].name,
		.stage = part->name,
		.state = state_of(analysis, part),
		.impact_ns = (uint64_t)fmin(fmax(stake_ns, 0), 0x1p63),
		.advice = kinds[kind].advice,
	};

	name_culprit(analysis, part, kind, &finding);
	return finding;
}

static void say_function(struct evidence *e, enum bottleneck kind)
{
	const struct part *part = e->part;
	const struct profiles *profiles = &e->record->profiles;
	const bool running = is_about(kind, NEED_CPU) &&
			     (kind != LOCK_BOUND || part->held_ns[NEED_CPU] > part->path_ns / 2);
	double share, asleep = 0, for_this = 0;

	/* The profile of waits does not tell one need from another, so this one must prevail. */
	for (enum need need = NEED_STORAGE; need < NEEDS; need++) {
		asleep += part->spent_ns[need];
		for_this += is_about(kind, need) ? part->spent_ns[need] : 0;
	}
	if (!running && for_this <= asleep / 2)
		return;
	e->finding.function = hottest_function(
		e->record, running ? &profiles->cpu : &profiles->offcpu, part, &share);
	if (e->finding.function)
		say(e, " The profile has %.0f%% of its time %s in %s.", 100 * share,
		    running ? "on a CPU" : "asleep", e->finding.function);
}

/* What lies outside the spans of a short run is often no more than the start of its process. */
static void say_start(struct evidence *e)
{
	double first_ns = INFINITY, before = 0;

	for_each_row(part, e->analysis->parts) {
		if (part->name)
			first_ns = fmin(first_ns, window_start(e->analysis, part));
	}
	for_each_row(moment, e->analysis->moments)
		before += moment->part == e->part && moment->time_ns < first_ns ?
				  moment->weight_ns :
				  0;
	if (!e->part->name && isfinite(first_ns) && before > e->part->path_ns / 2 &&
	    !e->analysis->for_jobs)
		say(e, " Most of this came before the first span, at %s.", DURATION(first_ns));
}

static void say_process(struct evidence *e)
{
	const struct khprof_process_row *process = longest_process(e->record, e->part);

	/* It tells nothing if it is one of many short ones, or lasted the whole run. */
	if (!process || amount(process->wall_ns) <= e->part->path_ns * TOGETHER ||
	    amount(process->wall_ns) >= (1 - TOGETHER) * e->analysis->wall_ns)
		return;
	say(e, " The longest of its processes, pid %s, began at %s and took %s",
	    as_id(process->pid).text, as_duration(process->start_ns).text,
	    as_duration(process->wall_ns).text);
	if (process->command)
		say(e, ": %.200s", process->command);
	else
		say(e, "%s.", e->analysis->estimate ? "" : "; --reveal commands would name it");
}

/* Writes a name as one word for a shell. */
static void write_word(FILE *out, const char *name)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/+";
	const bool quoted = !*name || name[strspn(name, plain)];

	fputs(quoted ? "'" : "", out);
	for (; *name; name++) {
		if (*name == '\'')
			fputs("'\\''", out);
		else
			fputc(*name, out);
	}
	fputs(quoted ? "'" : "", out);
}

/* The finding's advice, and then the command that would tell its candidates apart. */
static const char *advise_experiment(struct record *record, const struct finding *finding)
{
	const char *advice;
	char *text = NULL;
	size_t size = 0;
	FILE *out = allocated(open_memstream(&text, &size));

	fprintf(out, "%s%sTo tell them apart, run: khprof-dump predict", finding->advice ?: "",
		finding->advice ? " " : "");
	for_each_row(candidate, finding->candidates) {
		fputs(" --stage ", out);
		write_word(out, *candidate);
	}
	if (record->status == STATUS_RUNNING)
		fprintf(out, " --run %s --for 30s", record->id);
	else
		fputs(" -- COMMAND", out);
	if (ferror(out) || fclose(out))
		out_of_memory();
	advice = record_text(record, text);
	free(text);
	return advice;
}

static void say_candidates(struct evidence *e, struct record *record)
{
	const struct part *part = e->part;
	const char **names = record_alloc(record, 1 + part->rival_count, sizeof(*names));
	size_t count = 0;

	names[count++] = part->name ?: part->role ?: part->program ?: "(outside)";
	for (size_t i = 0; i < part->rival_count; i++) {
		const struct part *rival = part->rivals[i];

		if (rival != part)
			names[count++] = rival->name		?:
						 rival->role	?:
						 rival->program ?:
								  "(outside)";
		else
			say(e,
			    " One of its threads slept beside the work of another, and may have been polling for it.");
	}
	if (count == 1)
		return;
	e->finding.candidates.row = names;
	e->finding.candidates.count = count;
	e->finding.advice = advise_experiment(record, &e->finding);
	say(e, " It cannot be told apart from ");
	for (size_t i = 1; i < count; i++)
		say(e, "%s%s", i == 1 ? "" : i + 1 < count ? ", " : " and ", names[i]);
	if (is_from(record, KHPROF_SOURCE_PROCFS)) {
		say(e, ": procfs gives too few samples, and no wake-ups.");
		return;
	}
	say(e,
	    ": they went on side by side %s, so either may have been polling or spinning for the other.",
	    knows_wakers(record) ? "with no wake-up between them" : "and seldom waited");
}

void describe(struct record *record, const struct analysis *analysis, const struct part *part,
	      const struct verdict *verdict, enum bottleneck kind, const struct tail *tail)
{
	struct evidence e = { analysis, analysis->record, part, verdict,
			      finding_at(analysis, part, kind, verdict->stake_ns[kind]) };
	const struct words waiters = waiters_for(analysis, part);
	char *text;
	size_t size;

	e.text = allocated(open_memstream(&text, &size));
	if (part->name || !part->program)
		e.subject = place_in_words(part->name ? "The stage" : "Code outside any span", NULL,
					   NULL);
	else
		e.subject = place_in_words(NULL, part->program, e.finding.thread);
	kinds[kind].describe(&e);
	say(&e, ".%s", is_about(kind, NEED_CPU) ? taken_aside(record).text : "");
	if (*waiters.text && !part->name && kind != IDLE && kind != LOCK_BOUND &&
	    verdict->stake_ns[kind] > part->path_ns / 2)
		say(&e, " %s waited for it.", waiters.text);
	if (analysis->for_jobs)
		say(&e, " That is %s of the jobs' time.",
		    PERCENT(verdict->stake_ns[kind], analysis->goal_ns));
	if (tail)
		say(&e,
		    " The slowest %s of %s jobs took %s%s, %s of it here, where the median job spends about %s.",
		    COUNT(tail->jobs), as_count(record->job_count).text, DURATION(tail->wall_ns),
		    plural(tail->jobs, "", " on average"), DURATION(tail->in_part_ns),
		    DURATION(tail->typical_ns));
	say_start(&e);
	say_callers(e.text, record, analysis, part, kind, &e.finding);
	say_function(&e, kind);
	say_candidates(&e, record);
	if (verdict->stake_ns[kind] > part->path_ns / 2 || kind == IMBALANCE)
		say_process(&e);
	if (fclose(e.text))
		out_of_memory();
	add_finding(record, e.finding, "%s", text);
	free(text);
}

/* SPDX-License-Identifier: MIT */
/*
 * What the steps of a diagnosis share. The run is divided into *parts*: each stage, and outside any
 * span each kind of thread of each program. The critical path shares the wall time out among the
 * parts and their *needs*, and the exact accounts put a limit on each share. A part's needs are then
 * turned into kinds of bottleneck. The wall time that one kind gets is its *stake*.
 *
 * Times are nanoseconds in doubles, so that no figure of a record can overflow them. What is
 * unknown counts as 0.
 */
#ifndef DUMP_FINDINGS_ANALYSIS_H
#define DUMP_FINDINGS_ANALYSIS_H

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/errors.h"
#include "findings/findings.h"
#include "findings/thresholds.h"
#include "model/quantity.h"

#define MOST_CANDIDATES 4

/* What a thread needed, or was waiting for. Those up to NEED_MEMORY are work. */
enum need {
	NEED_CPU,
	NEED_FREE_CPU,
	NEED_STORAGE,
	NEED_MEMORY,
	NEED_NETWORK,
	NEED_TIMER,
	NEED_OUTSIDER, /* a device, a kernel thread or a task outside the run */
	NEED_WAKE_UP, /* nothing but the time that waking a thread takes */
	NEED_REQUEST, /* something to do */
	NEED_PEER, /* a thread of the run, or a lock that was never released */
	NEEDS
};

/* Where ticks found a part's threads. */
struct ticks {
	double user;
	double calls;
	double mapping; /* in the calls that map and unmap memory, which `calls` leaves out */
	double faults;
	double reclaim;
	double stray; /* in the kernel, but in no call or fault */
	double in_jobs;
};

struct part {
	const char *name; /* of the stage; NULL outside any span */
	/*
	 * Outside any span, the program, and the name of one of the threads that differ at most in
	 * their digits. NULL stands for all.
	 */
	const char *program;
	const char *role;
	const struct stage *stage; /* all zeros outside */

	/* The exact accounts, summed over the part's threads. */
	struct khprof_kernel kernel;
	double self_ns;
	double threads;
	bool has_accounts; /* take_accounts() has filled in the next three */
	double spent_ns[NEEDS];
	double sleeps[NEEDS];
	struct ticks ticks;
	bool is_sampled; /* it has no account of its time on a CPU, so the samples stand for that */
	bool is_ceiling; /* its accounts may include the time of other threads, or of spans */

	/* The wall time for which the part held the run up, or its jobs. */
	double path_ns;
	double held_ns[NEEDS];
	double locked_ns; /* the share of path_ns that came through a wait for a lock */
	/* The parts that may have held the run up instead. The part itself can be one. */
	const struct part *rivals[MOST_CANDIDATES];
	size_t rival_count;
};

/* A sample of the critical path, with the time that it stands for and who is blamed for it. */
struct moment {
	const struct khprof_sample_row *sample;
	double time_ns;
	double weight_ns;
	struct part *part; /* NULL for a stage that the record has no row for */
	const char *program;
	const char *thread;
	enum need need;
	bool lock;
	double peers;
};

struct analysis {
	const struct record *record;
	struct record *estimate; /* what @record points to without the module, and otherwise NULL */
	double wall_ns;
	/* Whether the goal is the jobs' latency, and what all shares are shares of. */
	bool for_jobs;
	double goal_ns;
	/* All that is outside any span, the stages by name, and then the programs and threads. */
	LIST(struct part) parts;
	LIST(struct moment) moments; /* empty if the samples are too few to go by */
};

static inline double amount(uint64_t figure)
{
	return (double)or_zero(figure);
}

/* Either name may be NULL. */
static inline bool same_name(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static inline double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

static inline uint64_t as_figure(double value)
{
	return (uint64_t)fmin(fmax(value + 0.5, 0), 0x1p63);
}

/* These give text, for the arguments of a format. */
#define DURATION(ns) as_duration(as_figure(ns)).text
#define COUNT(count) as_count(as_figure(count)).text
#define PERCENT(part, whole) as_percent(as_figure(fmin(part, whole)), as_figure(whole)).text

/* parts.c */
void gather_parts(struct analysis *analysis, const struct record *record);
void analysis_free(struct analysis *analysis);
/* Finds or adds the part for these names. NULL for a stage that the record has no row for. */
struct part *part_of(struct analysis *analysis, const char *stage, const char *program,
		     const char *thread);
bool is_of_part(const struct part *part, const char *stage, const char *program,
		const char *thread);
/* Whether two threads' names differ at most in their digits. */
bool same_role(const char *a, const char *b);
/*
 * A part's window runs from its first span's start to its last one's end, within the record's time.
 */
double window_start(const struct analysis *analysis, const struct part *part);
double window_end(const struct analysis *analysis, const struct part *part);
/* An estimate of the wall time that @thread_ns of the part's time took. */
double wall_time_of(const struct analysis *analysis, const struct part *part, double thread_ns);
/* A collector's reading, or 0 if there is none. */
double reading(const struct record *record, const char *key);
/* The state in which most of the part's time fell, or NULL. */
const char *state_of(const struct analysis *analysis, const struct part *part);

/* estimates.c */
/* Copies a record that was made without the module, and fills in what that one cannot tell. */
struct record *estimate_new(const struct record *record);
/* Accepts NULL. */
void estimate_free(struct record *estimate);
/* Gives the part the module's four times, as limits. Call it when its waits have been added up. */
void estimate_accounts(const struct analysis *analysis, struct part *part);

/* accounts.c */
enum need need_of(enum khprof_cause cause, const char *object);
/* The time of a row of waits that counts towards the goal. */
double wait_time(const struct analysis *analysis, const struct khprof_wait_row *wait);
/* Fills in the part's exact accounts. */
void take_accounts(const struct analysis *analysis, struct part *part);
double all_ticks(const struct part *part);
/* The longest row of the part's waits for @need, or NULL. */
const struct khprof_wait_row *longest_wait(const struct analysis *analysis, const struct part *part,
					   enum need need);
/* The system call that most ticks found the part in, or NULL. */
const char *busiest_call(const struct analysis *analysis, const struct part *part);
/* All of the run's waits that can have been for a lock. */
double lock_waits(const struct analysis *analysis);

/* path.c */
void follow_path(struct analysis *analysis);
/* Whether the run came to its end by itself, so that something in it decided its length. */
bool ended_by_itself(const struct record *record);
/* Holds the part's shares of the path within its exact accounts. */
void limit_by_accounts(const struct analysis *analysis, struct part *part);

/* rivals.c. Call it when the moments have been added up, and add them up again afterwards. */
void weigh_rivals(struct analysis *analysis, struct part *part);
/* For samples that no account of a stage can correct. Call it after the last adding up. */
void add_close_rivals(struct analysis *analysis);

/* jobs.c */
/* If the run has jobs and is mostly idle, shares out the jobs' time in place of the run's. */
void follow_jobs(struct analysis *analysis);

/* What the slowest jobs spent in one stage, beyond what a typical job does. */
struct tail {
	const struct part *part; /* NULL if they are not much slower */
	double jobs;
	double wall_ns; /* this and the next two are for each job */
	double in_part_ns;
	double typical_ns;
};

struct tail find_tail(struct analysis *analysis);

/* verdict.c */
enum bottleneck {
	CPU_BOUND,
	SYSCALL_BOUND,
	FAULT_BOUND,
	CPU_STARVED,
	QUOTA_THROTTLED,
	STORAGE_BOUND,
	MEMORY_THROTTLED,
	NETWORK_BOUND,
	SLEEP_BOUND,
	LOCK_BOUND,
	SERIAL_PHASE,
	IMBALANCE,
	WAKEUP_BOUND,
	IDLE,
	BOTTLENECKS
};

/* What holds a part up: the stake of each kind of bottleneck. */
struct verdict {
	double stake_ns[BOTTLENECKS];
	const struct part *parallel; /* with SERIAL_PHASE: where the run has many threads at work */
	double width; /* with IMBALANCE: how many threads were at work at the best of times */
	bool cpu_serves_storage; /* the part's CPU time has no stake, since it went on issuing I/O */
};

struct verdict judge(const struct analysis *analysis, const struct part *part);
/* Whether a finding of @kind can be about a moment with @need. */
bool is_about(enum bottleneck kind, enum need need);

/* machine.c */
/* The share of the run's CPU time that went to the hypervisor and to interrupt handlers. */
double taken_share(const struct record *record);

/*
 * A sentence on steal and interrupts, to follow one that gives a time on a CPU. It is empty if they
 * took little.
 */
struct aside {
	char text[160];
};

struct aside taken_aside(const struct record *record);
/* @on_cpu_ns is the wall time for which the run waited for a thread that had a CPU. */
void diagnose_taken_time(struct record *record, double on_cpu_ns);
void diagnose_suspend(struct record *record);

/* findings.c. The format gives the finding's text. */
void add_finding(struct record *record, struct finding finding, const char *format, ...)
	PRINTF_LIKE(3);
/* The wall time that no finding so far has claimed. */
double unexplained(const struct record *record);

/* wording.c */
struct finding finding_at(const struct analysis *analysis, const struct part *part,
			  enum bottleneck kind, double stake_ns);
/* Adds the finding. @tail may be NULL. */
void describe(struct record *record, const struct analysis *analysis, const struct part *part,
	      const struct verdict *verdict, enum bottleneck kind, const struct tail *tail);

/* callers.c. Adds a sentence to @out, and may set the finding's path. */
void say_callers(FILE *out, struct record *record, const struct analysis *analysis,
		 const struct part *part, enum bottleneck kind, struct finding *finding);

/* culprits.c */
/* Sets the finding's program and thread, if all of its time was one's. */
void name_culprit(const struct analysis *analysis, const struct part *part, enum bottleneck kind,
		  struct finding *finding);
/* The function that @profile found most often in the part, or NULL; and its share of the part. */
const char *hottest_function(const struct record *record, const struct stack_profile *profile,
			     const struct part *part, double *share);
/* The programs and stages, at most two, that waited longest for the part. It may be empty. */
struct words waiters_for(const struct analysis *analysis, const struct part *part);
/* The call and the object of the longest moment at which the part had @need. It may be empty. */
struct words longest_sampled_wait(const struct analysis *analysis, const struct part *part,
				  enum need need);
/* Of several processes of the part's program, the longest. Otherwise NULL. */
const struct khprof_process_row *longest_process(const struct record *record,
						 const struct part *part);
/* The file or the peer that the part waited on longest, if the record reveals it. */
const char *longest_target(const struct record *record, const struct part *part, bool peer);

/* without_module.c and workload.c */
void diagnose_without_module(struct record *record, const struct analysis *analysis);
void diagnose_workload(struct record *record);

#endif /* DUMP_FINDINGS_ANALYSIS_H */

/* SPDX-License-Identifier: MIT */
/*
 * What the steps of a diagnosis share. The run is divided into parts: each stage, and the time
 * outside any span. The critical path shares the wall time out among the parts, and each part's
 * share is then divided among kinds of bottleneck. The wall time that one kind gets is its stake.
 *
 * Times are nanoseconds in doubles, so that no figure of a record can overflow them. What is
 * unknown counts as 0.
 */
#ifndef DUMP_FINDINGS_ANALYSIS_H
#define DUMP_FINDINGS_ANALYSIS_H

#include <math.h>

#include "base/errors.h"
#include "findings/findings.h"
#include "model/quantity.h"

#define CAUSES __KHPROF_CAUSE_COUNT

/* A share of the wall time below which nothing is worth a finding. */
#define NOTABLE 0.05

enum bottleneck {
	CPU_BOUND,
	SYSCALL_BOUND,
	FAULT_BOUND,
	CPU_STARVED,
	QUOTA_THROTTLED,
	STORAGE_BOUND,
	SLEEP_BOUND,
	LOCK_BOUND,
	SERIAL_PHASE,
	IMBALANCE,
	BOTTLENECKS
};

/* A stage, or the time outside any span. */
struct part {
	const char *name; /* NULL outside */
	const struct stage *stage; /* all zeros outside */
	const struct khprof_kernel *kernel;
	struct khprof_tick_row ticks;

	/* These figures are exact, and summed over the part's threads. */
	double self_ns;
	/* Time on a CPU, waiting for one, or asleep until a waker of that cause came. */
	double spent_ns[CAUSES];
	double sleeps[CAUSES];
	double lock_wait_ns;
	double lock_waits;
	/* Waits for a lock, in any part, that a thread in this part ended. */
	double lock_release_ns;
	/* Waits that began and were ended in this part, but not for a marked lock. */
	double peer_wait_ns;

	/* The wall time for which the part held the run up. */
	double path_ns;
	double sampled_ns[CAUSES]; /* the share of path_ns whose cause a sample saw */
	double samples; /* the number of such samples */
};

/*
 * A sample of the critical path, with the time that it stands for and the part that is blamed for
 * it.
 */
struct moment {
	const struct khprof_sample_row *sample;
	double time_ns;
	double weight_ns;
	struct part *part; /* NULL if nothing can be blamed */
	enum khprof_cause cause; /* unknown if only the part is known */
};

struct analysis {
	const struct record *record;
	double wall_ns;
	double edges_ns; /* set aside as the start and exit of the process */
	double unknown_count; /* what count_of() takes an unknown figure for */
	LIST(struct part) parts; /* outside, and then the stages by name */
	LIST(struct moment) moments; /* empty if the samples are too few to go by */
};

static inline double amount(uint64_t figure)
{
	return (double)or_zero(figure);
}

/* Reads a count of faults or I/O that a verdict depends on. An unknown one is unknown_count. */
static inline double count_of(const struct analysis *analysis, uint64_t figure)
{
	return known(figure) ? (double)figure : analysis->unknown_count;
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
/* NULL for a stage that the record has no row for. */
struct part *part_named(const struct analysis *analysis, const char *name);
/* Whether a task with this cause needs a CPU or storage, and not just a wake-up. */
bool is_work(enum khprof_cause cause);
/* Whether a wait with this cause ends without help from the run. */
bool is_idle(enum khprof_cause cause);
double sum_where(const double by_cause[CAUSES], bool (*wanted)(enum khprof_cause));
/* Self time less the waits that the run's tasks ended, or that nothing did. */
double own_time(const struct part *part);
/*
 * Whether one cause may stand for all the part's time. The time outside any span mixes start-up,
 * exit and odd jobs, so it qualifies only if it is most of the run.
 */
bool is_uniform(const struct analysis *analysis, const struct part *part);
/*
 * A part's window runs from its first span's start to its last one's end, within the record's time.
 */
double window_start(const struct analysis *analysis, const struct part *part);
double window_end(const struct analysis *analysis, const struct part *part);
double window(const struct analysis *analysis, const struct part *part);
/* An estimate of the wall time that @thread_ns of the part's time took. */
double wall_time_of(const struct analysis *analysis, const struct part *part, double thread_ns);
/* A collector's reading, or 0 if there is none. */
double reading(const struct record *record, const char *key);
/* The state in which most of the part's time fell, or NULL. */
const char *state_of(const struct analysis *analysis, const struct part *part);

/* path.c */
void follow_path(struct analysis *analysis);
/* Tasks that were running, ready to run or in I/O. */
double active_tasks(const struct moment *moment);

/* What holds a part up: the stake of each kind of bottleneck. */
struct verdict {
	double stake_ns[BOTTLENECKS];
	const struct part *parallel; /* with SERIAL_PHASE: where the run has many threads at work */
	/* With SERIAL_PHASE: the share of the part's time with no other work going on. */
	double alone;
	double lock_wait_ns; /* with LOCK_BOUND: the marked waits for it, if any */
};

/* resources.c and structure.c. judge_structure() refines what judge_resources() found. */
void judge_resources(const struct analysis *analysis, const struct part *part,
		     struct verdict *verdict);
void judge_structure(const struct analysis *analysis, const struct part *part,
		     struct verdict *verdict);
/* Moves the stakes of all kinds from @first to @last into the stake of @winner. */
void absorb(struct verdict *verdict, enum bottleneck winner, enum bottleneck first,
	    enum bottleneck last);
double all_ticks(const struct part *part);
/* The part's own page faults, and its likely share of the unattributed ones. */
double faults_of(const struct analysis *analysis, const struct part *part);
/* The wall time for which the run waited for a thread that had a CPU. */
double path_on_cpu(const struct analysis *analysis);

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
/* The words with which a sentence about the part begins. */
const char *subject_of(const struct part *part);
struct finding finding_at(const struct analysis *analysis, const struct part *part,
			  enum bottleneck kind, double stake_ns);
void describe(struct record *record, const struct analysis *analysis, const struct part *part,
	      const struct verdict *verdict, enum bottleneck kind);

/* without_module.c and workload.c */
void diagnose_without_module(struct record *record, const struct analysis *analysis);
void diagnose_workload(struct record *record, const struct analysis *analysis);

#endif /* DUMP_FINDINGS_ANALYSIS_H */

/* SPDX-License-Identifier: MIT */
/*
 * Every constant that a finding depends on, apart from "more than half". None is a cost or a speed
 * of any machine. The module has two of its own, which say what a tie is, in kmod/pasts.c.
 */
#ifndef DUMP_FINDINGS_THRESHOLDS_H
#define DUMP_FINDINGS_THRESHOLDS_H

/* A share of the wall time below which nothing is worth a finding: twice the samples' error. */
#define NOTABLE 0.05
/* Below this share of the wall time, a part is within the samples' error of nothing. */
#define NEGLIGIBLE 0.01
/* Two chains of work ended together if this share of the run lies between them, as in a tie. */
#define TOGETHER 0.1
/* With fewer samples, a single one would be more than twice a notable share. */
#define FEWEST_SAMPLES 8
/* With procfs alone, a stage with this share of another's samples may well be the longer one. */
#define CLOSE_FROM (1.0 / 3)
/* With fewer ticks, a majority says nothing of where CPU time went. */
#define FEWEST_TICKS 4

/*
 * A lock is charged with all of a part's time if the path came through it for this share. Where two
 * threads take turns the share is a half, and the margin below that is for the samples' error.
 */
#define LOCKED_FROM (1.0 / 3)
/* Two threads share work unevenly if one has three times the other's, or this multiple of the mean. */
#define LOPSIDED_FROM 1.5
/*
 * Calls that wait for storage for less than this share of their time on a CPU are mostly served by
 * the page cache. Even memory that stands in for a disk keeps them waiting longer.
 */
#define UNCACHED_FROM 0.25
/* Reads and writes of a whole pipe's worth gain nothing from being larger. */
#define LARGE_BLOCK (64.0 * 1024)
/* The slowest jobs are this share of all, as in a 90th percentile. */
#define SLOWEST_JOBS 0.1

/* The kernel's accounts of steal and interrupts move by ticks of up to 10 ms, so less is rounding. */
#define LEAST_TAKEN_NS 20e6

/* Without the module, a stage is CPU-bound if it is known to have run for this share of its time. */
#define RUNNING_FROM 0.7
/* Without a critical path the stages' stakes overlap, so only the larger ones say anything. */
#define LARGE (3 * NOTABLE)

/* These two are KeyHog's, so that its kinds of finding mean the same here. */
#define LARGE_BYTES (64.0 * 1024 * 1024)
#define FEWEST_MISSES 8

/* One of a stage's paths is at fault if it has this share of the finding's samples. */
#define ONE_PATH_FROM 0.8

#endif /* DUMP_FINDINGS_THRESHOLDS_H */

/* SPDX-License-Identifier: MIT */
/*
 * khprof-scan: a small credential scanner, and an example of using libkhprof.
 *
 * The main thread walks the trees and queues open files. Workers match them
 * against the rules. What they find is reported at the end, sorted.
 */
#ifndef SCAN_H
#define SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <khprof.h>

enum {
	EXIT_CLEAN,
	EXIT_FOUND,
	EXIT_TROUBLE
};

/* profile.c: the names that the scanner adds to the predefined ones. */

struct profile_names {
	khprof_stage_t worker_start;
	khprof_stage_t scan_file;
	khprof_stage_t match_rules;
	khprof_counter_t directories;
	khprof_counter_t skipped_entries;
	khprof_counter_t candidates;
	khprof_counter_t findings;
	khprof_counter_t errors;
	khprof_distribution_t file_size;
	bool names_jobs; /* by their paths, which are private unless the user says otherwise */
};

extern struct profile_names profile;

/* NULL if profiling could not start, which every khprof call accepts. */
struct khprof_run *profile_start(unsigned int workers);
void profile_finish(struct khprof_run *run, enum khprof_state status);

/* queue.c: open files, on their way from the walk to the workers. */

struct source {
	uint64_t id;
	char *path;
	int fd;
};

/* Waits while the queue is full. The descriptor and path go with the source. */
void queue_push(const struct source *source);
/* Waits while the queue is empty; false once it is also closed. */
bool queue_pop(struct source *source);
void queue_close(void);

/* walk.c */

void walk(const char *root);

/* rules.c */

/* No rule looks further ahead of a match's start, or further behind it. */
#define RULE_AHEAD 1024
#define RULE_BEHIND 1
#define RULE_COUNT 12
/*
 * The last rule is only a guess, so its finding is dropped if another rule matches the same line.
 */
#define RULE_GENERIC (RULE_COUNT - 1)

struct matcher;

struct match {
	size_t start;
	size_t end;
};

void rules_load(void);
void rules_free(void);
const char *rule_name(unsigned int rule);

/* Each thread needs a matcher of its own. */
struct matcher *matcher_new(void);
void matcher_free(struct matcher *matcher);

/* Finds the first credential that starts at or after @from and before @limit. */
bool matcher_find(struct matcher *matcher, unsigned int rule, const char *text, size_t length,
		  size_t from, size_t limit, struct match *match);

/* worker.c */

void workers_start(unsigned int count);
/* Closes the queue, and waits until all that it held is scanned. */
void workers_join(void);

/* report.c: holds where credentials are, never what they are. */

void report_finding(const char *path, uint64_t line, unsigned int rule);
void report_error(const char *path, const char *action, const char *cause);
/* Prints and frees all that was reported, and returns the exit status. */
int report_print(void);

/* util.c */

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
/* Returns @memory, or dies if it is NULL. */
__attribute__((returns_nonnull)) void *need(void *memory);
/* Writes any byte but printable ASCII as \xNN, so it cannot drive a terminal. */
void put_escaped(const char *text, FILE *stream);

#endif /* SCAN_H */

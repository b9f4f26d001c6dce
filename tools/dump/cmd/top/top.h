/* SPDX-License-Identifier: MIT */
/* The parts of top: a run's latest figures, tables of their rates, and the screen. */
#ifndef DUMP_CMD_TOP_H
#define DUMP_CMD_TOP_H

#include <stdio.h>

#include "lib/observe/observer.h"
#include "model/record.h"

/* Following a run */

struct top_run {
	struct khprof_observer *observer; /* NULL once the run has ended */
	struct khprof_snapshot *snapshot;
	struct record *whole; /* since the run's start */
	struct record *interval; /* between the last two updates, or NULL */
	uint64_t period_ns;
	uint64_t due_ns;
};

/* Takes a snapshot and sets the time of the next. Returns 0 or a negative errno. */
int top_run_update(struct top_run *run);
/* How long until the next update is due. */
struct timespec top_run_wait(const struct top_run *run);
void top_run_close(struct top_run *run);

/* The lines above the tables: which run it is, and the rates of @shown as a whole. */
void top_print_summary(FILE *out, const struct top_run *run, const struct record *shown);

/* Tables */

enum top_subject {
	TOP_STAGES,
	TOP_THREADS,
	TOP_CPUS,
	TOP_SUBJECTS
};

#define TOP_MAX_COLUMNS 12

struct top_table {
	enum top_subject subject;
	int sort; /* the index of the column to sort by; 0 is the name */
	bool reversed;

	struct top_row *rows;
	size_t count;
	uint64_t wall_ns;

	/* Set by top_table_fit(). A column that is left out has no width. */
	size_t start[TOP_MAX_COLUMNS];
	size_t width[TOP_MAX_COLUMNS];
};

struct top_table top_table_new(enum top_subject subject);
/* Replaces the rows by those of @record, sorted. They point into @record. */
void top_table_fill(struct top_table *table, const struct record *record);
void top_table_free(struct top_table *table);

/* Sorts by the next column to the left (@step -1) or right (1). With 0, reverses the order. */
void top_table_resort(struct top_table *table, int step);
/*
 * Chooses the columns that fit a width of @limit. The name and the sort column are the last to go.
 */
void top_table_fit(struct top_table *table, size_t limit);

/* Each writes one line. */
void top_print_title(FILE *out, const struct top_table *table, size_t first, size_t shown);
void top_print_headings(FILE *out, const struct top_table *table);
void top_print_row(FILE *out, const struct top_table *table, size_t index);

/* The full screen */

/* Returns false if the terminal cannot show a screen, and says why. */
bool top_screen_open(void);
/*
 * Shows the run until the user quits, and closes the screen. Returns 0 or the error of an update.
 * After a fatal signal, it raises that signal again.
 */
int top_screen_follow(struct top_run *run);

#endif /* DUMP_CMD_TOP_H */

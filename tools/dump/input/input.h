/* SPDX-License-Identifier: MIT */
/*
 * Reads records from files and from runs. On failure each function complains, and returns NULL
 * or false.
 */
#ifndef DUMP_INPUT_H
#define DUMP_INPUT_H

#include "lib/observe/observer.h"
#include "model/sum.h"

#define PREDICTION_SCHEMA "khprof-prediction"

/* Reads a file of one run, in any format that khprof-dump reads. "-" is standard input. */
struct record *input_from_file(const char *path);
/*
 * Reads one run from a file or a directory that may hold several. With an @id of 0 it takes the
 * median of a directory's repeats, or else the latest run, and a gap says so. See input_records()
 * for @prediction.
 */
struct record *input_choice(const char *path, uint64_t id, struct json_object **prediction);

/*
 * Reads a file's records without adding them up. @cut says whether part of one more follows. Unless
 * @prediction is NULL, the file may be one of predict's: that has no records, and is left there.
 */
bool input_records(const char *path, struct records *records, bool *cut,
		   struct json_object **prediction);
void records_free(struct records *records);

/* Reads a live or retained run; @id 0 is the caller's latest. */
struct record *input_from_run(uint64_t id);
struct khprof_snapshot *input_snapshot(struct khprof_observer *observer);
struct record *input_from_observer(struct khprof_observer *observer);

/* Reports an error of runs_open() or khprof_observer_open(), with its remedy. */
void explain_open_error(int err, uint64_t id);

/* Anything but a run's id is a usage error. */
uint64_t parse_run_id(const char *text);

#endif /* DUMP_INPUT_H */

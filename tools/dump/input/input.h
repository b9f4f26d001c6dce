/* SPDX-License-Identifier: MIT */
/* Where records come from. Each function complains and returns NULL on failure. */
#ifndef DUMP_INPUT_H
#define DUMP_INPUT_H

#include "lib/observe/observer.h"
#include "model/sum.h"

/* A file of one run in any format that khprof-dump reads. "-" is standard input. */
struct record *input_from_file(const char *path);
/*
 * The same, or a directory of such files, and there may be several runs. With an @id of 0 it
 * takes the median of a directory's repeats, or else the latest run, and a gap says so.
 */
struct record *input_choice(const char *path, uint64_t id);

/* The records of a file as they are, at least one. @cut says whether part of another follows. */
bool input_records(const char *path, struct records *records, bool *cut);
void records_free(struct records *records);

/* A live or retained run of the module; @id 0 is the caller's latest. */
struct record *input_from_run(uint64_t id);
struct record *input_from_observer(struct khprof_observer *observer);

/* Reports an error of khprof_observer_open(), with its remedy. */
void explain_open_error(int err, uint64_t id);

/* Anything but a run's id is a usage error. */
uint64_t parse_run_id(const char *text);

#endif /* DUMP_INPUT_H */

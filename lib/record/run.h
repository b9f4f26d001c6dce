/* SPDX-License-Identifier: MIT */
/* Keeps the run that the process is recording into. */
#ifndef KHPROF_RECORD_RUN_H
#define KHPROF_RECORD_RUN_H

#include "backend/run.h"

/* The epoch while a run is going. Between runs it is a value that opens no thread's fast path. */
extern uint32_t khprof_fast_gate __attribute__((visibility("hidden")));

/*
 * Returns the run that is going, or NULL. A forked child is first connected to it. Needs the lock.
 */
struct khprof_run *khprof_current_run(void);

/* Like khprof_current_run() without the lock, and so NULL in a child that has yet to connect. */
const struct khprof_run *khprof_connected_run(void);

/*
 * Joins the run of a wrapper that launched the process, so that a program need not start. Only the
 * first call does anything, and without a wrapper it makes one system call.
 */
void khprof_join_wrapper(void);

/* khprof_start() and khprof_finish(), for the copy of the library with this number. @last may be NULL. */
int khprof_start_as(unsigned int copy, const struct khprof_options *options,
		    struct khprof_run **run);
int khprof_finish_as(unsigned int copy, struct khprof_run *run, enum khprof_state status,
		     struct khprof_snapshot **last);
/* Takes a copy of the library out of the run, as when it is unloaded. Needs the lock. */
void khprof_forget_holder(unsigned int copy);

/* Saves an unfinished run to its output, if it has one. @code is -1 if unknown. */
void khprof_save_at_exit(int code);
/* Gives back every run's memory, once no thread can come into this code again. */
void khprof_free_runs(void);

/* names.c. Gives every name defined so far its row in @run. Needs the lock. */
void khprof_names_bind(struct khprof_run *run);

#endif /* KHPROF_RECORD_RUN_H */

// SPDX-License-Identifier: MIT
/* Describes the waits, the CPU ticks and the critical path. fields.h explains the notation. */
#include "model/fields.h"

/* A name that tells rows apart, and that the first release's records lack. */
#define NAME(member, text) IS(TEXT_OR_NULL, member, text), .optional = true, .matches = true

#define ROW struct khprof_wait_row
const struct field wait_fields[] = {
	{ IS(TEXT_OR_NULL, stage, "The stage that the sleeper was in"), .matches = true },
	{ CHOICE(waker, cause_names, "What ended the wait"), .matches = true },
	{ IS(TEXT_OR_NULL, waker_stage,
	     "If the waker was a `task`, the stage that it was in at that moment"),
	  .matches = true },
	{ IS(FLAG, lock, "Whether the sleep seems to have been for a lock"), .matches = true },
	{ TOTAL(count, "How many such waits there were") },
	{ TOTAL(wait_ns, "How long they took in all") },
	{ NAME(program, "The name of the sleeper's process") },
	{ NAME(thread, "The name of the sleeper's thread") },
	{ NAME(waker_program, "If the waker was a `task`, the name of its process") },
	{ NAME(waker_thread, "If the waker was a `task`, the name of its thread") },
	{ NAME(call, "The system call that the sleeper was in, if any"), .call = true },
	{ NAME(object, "The kind of thing that it waited on") },
	{ NAME(filesystem, "If that was a `file`, the type of its file system") },
	{ TOTAL(job_count, "The part of `count` that was in jobs"), .optional = true },
	{ TOTAL(job_wait_ns, "The part of `wait_ns` that was in jobs"), .optional = true },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_tick_row
const struct field cpu_ticks_fields[] = {
	{ IS(TEXT_OR_NULL, stage, "The stage that the interrupted thread was in"),
	  .matches = true },
	{ TOTAL(user, "Interrupts that found the thread in user code") },
	{ TOTAL(syscall, "Interrupts that found it in a system call") },
	{ TOTAL(fault, "Interrupts that found it in the kernel for another reason, which "
		       "is mostly a page fault") },
	{ TOTAL(reclaim, "Interrupts that found it freeing memory because it was short of it"),
	  .optional = true },
	{ TOTAL(in_jobs, "How many of all these interrupts found it in a job"), .optional = true },
	{ NAME(program, "The name of the thread's process") },
	{ NAME(thread, "The name of the thread") },
	{ NAME(call, "The system call that the thread was in, if any"), .call = true },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_sample_row
static const struct field path_sample_fields[] = {
	{ IS(FIGURE, time_ns, "When the sample was taken") },
	{ IS(TEXT_OR_NULL, stage, "The stage at the end of the chain of wakers") },
	{ CHOICE(cause, cause_names,
		 "What the task at the end of the chain was doing or waiting for") },
	{ IS(FLAG, lock, "Whether a wait in the chain was for a lock") },
	{ IS(TEXT_OR_NULL, busiest_stage, "The stage with the most tasks that were not asleep") },
	{ CHOICE(busiest_cause, cause_names, "What one of those tasks was doing") },
	{ IS(FIGURE, busiest_tasks, "How many such tasks that stage had") },
	{ IS(FIGURE, running, "How many of the run's tasks were on a CPU") },
	{ IS(FIGURE, runnable, "How many were waiting for a CPU") },
	{ IS(FIGURE, io_waiting, "How many were waiting for I/O") },
	{ IS(FIGURE, sleeping, "How many were asleep") },
	{ IS(FIGURE, lock_waiting, "How many of the sleepers were waiting for a lock") },
	{ NAME(program, "The name of the process at the end of the chain") },
	{ NAME(thread, "The name of the thread there") },
	{ NAME(call, "The system call that the thread was waiting in"), .call = true },
	{ NAME(object, "The kind of thing that it was waiting on") },
	{ IS(FIGURE, peers,
	     "How many tasks were at work in that stage, or outside any span in that program"),
	  .optional = true },
	{ IS(FLAG, in_job, "Whether the thread, or one that waited for it, was in a job"),
	  .optional = true },
	{ IS(FLAG, unawaited,
	     "Whether the thread that ends the run was waiting for nothing in the run, so that the "
	     "sample shows what the others depended on"),
	  .optional = true },
	{ CHOICE(rival_cause, cause_names,
		 "What the rival was doing or waiting for, or `unknown` if there was no rival"),
	  .optional = true },
	{ NAME(rival_stage, "The stage that the rival was in") },
	{ NAME(rival_program, "The name of the rival's process") },
	{ NAME(rival_thread, "The name of the rival's thread") },
	{ IS(FLAG, rival_lock, "Whether a wait in the rival's chain was for a lock"),
	  .optional = true },
	{ IS(FIGURE, rival_end_ns, "When the rival's chain ended, unless it was still going on"),
	  .optional = true },
	{ NAME(path, "If `stage` has several paths, the one that it had, as in `login > db`") },
	{ 0 },
};
#undef ROW

#define ROW struct critical_path
const struct field critical_path_fields[] = {
	{ ROWS(TABLE, samples, path_sample_fields, "The samples, in order of time") },
	{ 0 },
};
#undef ROW

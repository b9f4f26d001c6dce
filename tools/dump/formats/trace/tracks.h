/* SPDX-License-Identifier: MIT */
/*
 * Chooses the track, or row of the viewer, that each event goes on. A viewer knows a track by a pid
 * and a tid, so tracks that are not threads get made-up ids.
 */
#ifndef DUMP_FORMATS_TRACE_TRACKS_H
#define DUMP_FORMATS_TRACE_TRACKS_H

#include "formats/trace/events.h"

/* A made-up process for events about the whole run, and for threads whose process is not known. */
#define RUN_PID 9000000

struct thread {
	uint64_t tid; /* as in the record */
	struct track track;
	const struct task *task; /* or NULL */
	bool shared; /* several tasks go by this tid */
	bool has_scheduling_track;
	bool has_switches;
};

/* Names the processes and threads of the record's tasks. */
void tracks_begin(struct trace *trace);
void tracks_end(struct trace *trace);

/* @pid, which may be unknown, counts only for a thread that has not been met before. */
struct thread *thread_of(struct trace *trace, uint64_t tid, uint64_t pid);
/* NULL unless exactly one task has this tid. */
const char *thread_name(const struct trace *trace, uint64_t tid);
/* The track for a thread's scheduling states, which is shown right below the thread's own. */
struct track scheduling_track(struct trace *trace, struct thread *thread);
uint32_t process_of(uint64_t pid);
/* A further track, above the threads of a process. */
struct track new_track(struct trace *trace, uint32_t pid, const char *name);

#endif /* DUMP_FORMATS_TRACE_TRACKS_H */

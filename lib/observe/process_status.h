/* SPDX-License-Identifier: MIT */
/* What procfs says of another process, which may be a zombie, at one moment. */
#ifndef KHPROF_OBSERVE_PROCESS_STATUS_H
#define KHPROF_OBSERVE_PROCESS_STATUS_H

#include "snapshot/builder.h"
#include "backend/run_marker.h"

struct khprof_process_status {
	pid_t parent;
	uint64_t live_tasks; /* threads; 0 in a zombie */
	bool has_executed; /* it has called exec since its fork */
	bool ignores_children; /* it ignores SIGCHLD */
	uint64_t children_faults; /* minor faults of the children that it has waited for */
	struct khprof_kernel usage; /* includes those children */
	/* The rest comes from khprof_status_add_memory(). */
	uid_t real_user;
	uid_t user;
	uint64_t resident_bytes;
	uint64_t resident_file_bytes;
	uint64_t virtual_bytes;
	uint64_t peak_bytes;
};

/* Reads the parent, CPU time and faults. On failure, @status stays as it was. */
bool khprof_status_read(pid_t pid, struct khprof_process_status *status);
/*
 * Adds the users, the memory and the context switches to a status that was just read. The switches
 * are those of the first thread, unless @all_threads is set.
 */
void khprof_status_add_memory(pid_t pid, struct khprof_process_status *status, bool all_threads);
/* Adds the I/O figures. False if the process's io file cannot be read. */
bool khprof_status_add_io(pid_t pid, struct khprof_process_status *status);

/* The time that a process's first thread has run and has waited for a CPU. Zeros if unknown. */
struct khprof_delay {
	uint64_t cpu_ns;
	uint64_t ns;
	uint64_t timeslices;
};

struct khprof_delay khprof_process_delay(pid_t pid);

/* Reads the run marker that the process has inherited. False if it has none. */
bool khprof_process_marker(pid_t pid, struct khprof_run_marker *marker);

#endif /* KHPROF_OBSERVE_PROCESS_STATUS_H */

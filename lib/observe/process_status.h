/* SPDX-License-Identifier: MIT */
/* What procfs says of another process, which may be a zombie, at one moment. */
#ifndef KHPROF_OBSERVE_PROCESS_STATUS_H
#define KHPROF_OBSERVE_PROCESS_STATUS_H

#include "snapshot/builder.h"
#include "backend/run_marker.h"

struct khprof_process_status {
	pid_t parent;
	uint64_t live_tasks; /* 0 in a zombie */
	bool has_executed; /* a program, since its fork */
	bool ignores_children;
	uint64_t children_faults; /* of those that it has waited for, as in all of @usage */
	struct khprof_kernel usage;
	/* The rest comes from khprof_status_add_memory(). */
	uid_t real_user;
	uid_t user;
	uint64_t resident_bytes;
	uint64_t resident_file_bytes;
	uint64_t virtual_bytes;
	uint64_t peak_bytes;
};

/* Gives the parent, CPU time and faults. On failure, @status stays as it was. */
bool khprof_status_read(pid_t pid, struct khprof_process_status *status);
/* These add to that. The switches are the first thread's, unless @all_threads is set. */
void khprof_status_add_memory(pid_t pid, struct khprof_process_status *status, bool all_threads);
bool khprof_status_add_io(pid_t pid, struct khprof_process_status *status);

/* How long a process's first thread has run, and waited for a CPU, and how often. Zeros if unknown. */
struct khprof_delay {
	uint64_t cpu_ns;
	uint64_t ns;
	uint64_t timeslices;
};

struct khprof_delay khprof_process_delay(pid_t pid);

/* Returns false if the process has no wrapper's mark. */
bool khprof_process_marker(pid_t pid, struct khprof_run_marker *marker);

#endif /* KHPROF_OBSERVE_PROCESS_STATUS_H */

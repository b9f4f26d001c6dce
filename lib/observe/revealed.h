/* SPDX-License-Identifier: MIT */
/* Adds to a snapshot what only the creator of a run may read: command lines, paths and peers. */
#ifndef KHPROF_OBSERVE_REVEALED_H
#define KHPROF_OBSERVE_REVEALED_H

#include "base/files.h"
#include "observe/observer.h"
#include "snapshot/snapshot.h"

/* What an observer asked of the run that it made. */
struct khprof_reveal {
	uint32_t flags; /* KHPROF_OBSERVE_* */
	/* The module sees a command line only at an exec, so an attached process's is read here. */
	struct khprof_command_report first_command;
};

/* @pid is that of the process to attach to, or 0. */
void khprof_reveal_begin(struct khprof_reveal *reveal, uint32_t flags, pid_t pid);

/* A kind that was not granted gets a gap. Returns 0 or -errno. */
int khprof_reveal_add(const struct khprof_reveal *reveal, struct khprof_observer *observer,
		      const struct khprof_file *device, struct khprof_snapshot *snapshot);

#endif /* KHPROF_OBSERVE_REVEALED_H */

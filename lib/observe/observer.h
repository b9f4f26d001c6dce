/* SPDX-License-Identifier: MIT */
/*
 * A run as seen from outside: what khprof-dump and the tests need beyond the
 * public header. Not installed, and in the static library only.
 */
#ifndef KHPROF_OBSERVE_OBSERVER_H
#define KHPROF_OBSERVE_OBSERVER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/limits.h"
#include "base/option_flags.h"
#include "khprof.h"

struct khprof_observer;
struct khprof_region;

/*
 * Opens a live or retained run of the module; @id 0 is the caller's latest.
 * Errors: ENODEV (no module), EACCES (the device is closed to the caller),
 * ENOENT (no such run, or another user's), EPROTO (an unusable layout).
 */
int khprof_observer_open(uint64_t id, struct khprof_observer **result);

/*
 * Starts a run on a running process. It ends with the process, at
 * khprof_observer_detach(), or when the observer is closed or its process dies.
 * Errors: ENODEV, EACCES, EPERM (no CAP_PERFMON), ESRCH, EBUSY (in a run
 * already), EMFILE and EDQUOT (the user's limits on runs and memory).
 */
int khprof_observer_attach(pid_t pid, const struct khprof_options *options,
			   struct khprof_observer **result);
int khprof_observer_detach(struct khprof_observer *observer);

/*
 * Running a command as a run takes three steps. khprof_observer_wrap() comes
 * before fork(), and falls back to userspace mode as khprof_start() does.
 * The child calls khprof_observer_enter() just before exec; it may set the
 * environment. Once the child has exited, which waitid() with WNOWAIT can
 * tell, the parent reaps it with khprof_observer_reap().
 */
int khprof_observer_wrap(const struct khprof_options *options, struct khprof_observer **result);
int khprof_observer_enter(struct khprof_observer *observer);
int khprof_observer_reap(struct khprof_observer *observer, pid_t child, int *wait_status);

/* execv() for the child, such that the run has nothing of what the child used before. */
void khprof_observer_exec(struct khprof_observer *observer, const char *path, char *const *argv);

/*
 * Without these two, a run in userspace mode has only the figures of the child and of what it
 * waits for. The parent calls the first before the child enters. It calls the second at each
 * SIGCHLD and at the time of CLOCK_MONOTONIC that it returns, which may be UINT64_MAX. That reaps
 * any child but the command.
 */
int khprof_observer_follow(struct khprof_observer *observer, pid_t child);
uint64_t khprof_observer_tend(struct khprof_observer *observer);

/* Works on live and ended runs. The caller frees *@snapshot. */
int khprof_observer_snapshot(struct khprof_observer *observer, struct khprof_snapshot **snapshot);

/* From now on its snapshots leave out the rings, and say nothing of what those emitted. */
void khprof_observer_skip_rings(struct khprof_observer *observer);

/* Its base is NULL if the run had ended when it was opened. */
const struct khprof_region *khprof_observer_region(const struct khprof_observer *observer);

/*
 * The next two work during a run and after it, given a region with a base.
 * This one returns false for a row without a name, such as outside and unattributed.
 */
bool khprof_observer_stage_name(const struct khprof_observer *observer, uint32_t row,
				char name[KHPROF_NAME_MAX + 1]);

/*
 * Returns how many labels a set has, and gives them in order of key. A set never
 * changes. khprof_slot_label_set(), in rows.h, gives the one that a thread is under.
 */
size_t khprof_observer_labels(const struct khprof_observer *observer, uint32_t label_set,
			      struct khprof_label_text labels[KHPROF_MAX_LABEL_KEYS]);

/* An ioctl on a run of the module's. */
int khprof_observer_call(struct khprof_observer *observer, unsigned long request, void *argument);

/* Makes the module forget an ended run. Errors: EBUSY (live), EPERM (not the owner). */
int khprof_observer_discard(struct khprof_observer *observer);

/* Accepts NULL. */
void khprof_observer_close(struct khprof_observer *observer);

#endif /* KHPROF_OBSERVE_OBSERVER_H */

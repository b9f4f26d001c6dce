/* SPDX-License-Identifier: MIT */
/*
 * An observer is a handle on a run in another process. khprof-dump and the tests use one to open a
 * run that is kept, to attach to a running process or to wrap a command, and then to take
 * snapshots. This header is not installed, and libkhprof does not hold its functions.
 */
#ifndef KHPROF_OBSERVE_OBSERVER_H
#define KHPROF_OBSERVE_OBSERVER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/limits.h"
#include "base/option_flags.h"
#include "khprof.h"

struct khprof_kept_run;
struct khprof_observer;
struct khprof_region;

/*
 * Opens a live or retained run of the module; @id 0 is the caller's latest.
 * Errors: ENODEV (no module), EACCES (the device is closed to the caller),
 * ENOENT (no such run, or another user's), EPROTO (an unusable layout).
 */
int khprof_observer_open(uint64_t id, struct khprof_observer **result);

/* Opens a run that userspace mode keeps. It counts as unmapped, even while it is live. */
int khprof_observer_open_kept(const struct khprof_kept_run *run, struct khprof_observer **result);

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

/* Does execv() for the child, and keeps what the child has used so far out of the run. */
void khprof_observer_exec(struct khprof_observer *observer, const char *path, char *const *argv);

/*
 * In userspace mode, these two add the command's other descendants to the run, which otherwise has
 * only the figures of the child and of the processes that the child waits for. The parent calls
 * khprof_observer_follow() before the child enters. It calls khprof_observer_tend() at each
 * SIGCHLD, and again at the CLOCK_MONOTONIC time that the last call returned, which may be
 * UINT64_MAX. Tending reaps every exited child except the command.
 */
int khprof_observer_follow(struct khprof_observer *observer, pid_t child);
uint64_t khprof_observer_tend(struct khprof_observer *observer);
/* Visits each of the command's processes that is there now. It needs khprof_observer_follow(). */
void khprof_observer_each_process(struct khprof_observer *observer,
				  void (*visit)(pid_t pid, void *arg), void *arg);
/* When the command ended, on the run's clock. The first call, after its exit, fixes that time. */
uint64_t khprof_observer_end_ns(struct khprof_observer *observer);

/* Works on live and ended runs. The caller frees *@snapshot. */
int khprof_observer_snapshot(struct khprof_observer *observer, struct khprof_snapshot **snapshot);

/*
 * Keeps the last snapshot of a wrapped command for later readers. Without this call, its run goes
 * when the observer is closed. With the module this does nothing, since the module keeps the run.
 */
void khprof_observer_keep(struct khprof_observer *observer, const struct khprof_snapshot *snapshot);

/* Makes later snapshots leave out the rings, and the counts of what was written to them. */
void khprof_observer_skip_rings(struct khprof_observer *observer);

/* For use within this folder. The base is NULL if the run had ended when it was opened. */
const struct khprof_region *khprof_observer_region(const struct khprof_observer *observer);

/*
 * Gives the name of a stage row, or returns false for a row without one, such as outside and
 * unattributed. Names and labels can be read during a run and after its end, but not if the run had
 * already ended when the observer opened it.
 */
bool khprof_observer_stage_name(const struct khprof_observer *observer, uint32_t row,
				char name[KHPROF_NAME_MAX + 1]);

/*
 * Returns how many labels a set has, and gives them in order of key. A set never changes.
 * khprof_slot_label_set() gives the set that a thread is under.
 */
size_t khprof_observer_labels(const struct khprof_observer *observer, uint32_t label_set,
			      struct khprof_label_text labels[KHPROF_MAX_LABEL_KEYS]);

/* Makes an ioctl on a run that the module keeps. Returns 0 or -errno. */
int khprof_observer_call(struct khprof_observer *observer, unsigned long request, void *argument);

/* Forgets an ended run. Errors: EBUSY (live), EPERM (not the owner). */
int khprof_observer_discard(struct khprof_observer *observer);

/* Accepts NULL. */
void khprof_observer_close(struct khprof_observer *observer);

#endif /* KHPROF_OBSERVE_OBSERVER_H */

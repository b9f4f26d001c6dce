/* SPDX-License-Identifier: MIT */
/*
 * Finds runs wherever they are kept: in the module, or by the library in userspace mode. Results
 * are 0 or a negative errno, and a missing module is no error.
 */
#ifndef DUMP_INPUT_RUNS_H
#define DUMP_INPUT_RUNS_H

#include "input/netlink.h"
#include "lib/observe/observer.h"

/* These two are like netlink_runs() and netlink_tasks(). */
int runs_list(struct netlink_list *runs);
int runs_tasks(uint64_t id, struct netlink_list *tasks);

/* Like khprof_observer_open(). */
int runs_open(uint64_t id, struct khprof_observer **observer);

#endif /* DUMP_INPUT_RUNS_H */

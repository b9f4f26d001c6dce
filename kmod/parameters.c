// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>

#include "parameters.h"

unsigned int khprof_max_runs = 128;
module_param_named(max_runs, khprof_max_runs, uint, 0644);
MODULE_PARM_DESC(max_runs, "Live runs per user (default 128)");

unsigned int khprof_max_memory_mb = 1024;
module_param_named(max_memory_mb, khprof_max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb, "MiB pinned per user, retained runs included (default 1024)");

unsigned int khprof_max_tasks = 4096;
module_param_named(max_tasks, khprof_max_tasks, uint, 0644);
MODULE_PARM_DESC(max_tasks, "Tasks alive at once in a run (default 4096)");

unsigned int khprof_retained_runs = 8;
module_param_named(retained_runs, khprof_retained_runs, uint, 0644);
MODULE_PARM_DESC(retained_runs, "Failed runs kept per user, and as many others (default 8)");

unsigned int khprof_max_wait_s = 60;
module_param_named(max_wait_s, khprof_max_wait_s, uint, 0644);
MODULE_PARM_DESC(max_wait_s, "Seconds that a watched run may wait for room (default 60)");

bool khprof_allow_io = true;
module_param_named(allow_io, khprof_allow_io, bool, 0644);
MODULE_PARM_DESC(allow_io, "Allow the system-call probes: level io and the profile (default Y)");

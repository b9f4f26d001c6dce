/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoint probes, which are attached while a live run needs them and for a second more. */
#ifndef KHPROF_PROBES_H
#define KHPROF_PROBES_H

#include <linux/types.h>

/* Among the flags of a run, this one stands for an experiment that is going. */
#define KHPROF_TRIAL_PROBES (1U << 31)

int khprof_probes_get(u32 run_flags);
void khprof_probes_put(u32 run_flags);
u32 khprof_probes_offer(void);
int khprof_probes_init(void);
void khprof_probes_uninit(void);

#endif /* KHPROF_PROBES_H */

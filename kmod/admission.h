/* SPDX-License-Identifier: GPL-2.0 */
/* Finds room for a new run in its payer's quota, by evicting retained runs or by waiting. */
#ifndef KHPROF_ADMISSION_H
#define KHPROF_ADMISSION_H

#include <linux/types.h>

struct khprof_run;

int khprof_admit(struct khprof_run *run, size_t bytes);

#endif /* KHPROF_ADMISSION_H */

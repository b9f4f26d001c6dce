/* SPDX-License-Identifier: GPL-2.0 */
/* The timer that notes what every task is doing. path.h explains what the notes are for. */
#ifndef KHPROF_MOMENTS_H
#define KHPROF_MOMENTS_H

struct khprof_run;

void khprof_moments_start(struct khprof_run *run);
void khprof_moments_stop(struct khprof_run *run);

#endif /* KHPROF_MOMENTS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Pauses a task on its way back to user space, where no call of its own can notice. */
#ifndef KHPROF_PAUSES_H
#define KHPROF_PAUSES_H

#include "task.h"
#include "trial.h"

void khprof_pause_if_behind(struct khprof_pace *pace, const struct khprof_task *t);
void khprof_pauses_uninit(void);

#endif /* KHPROF_PAUSES_H */

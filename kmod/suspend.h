/* SPDX-License-Identifier: GPL-2.0 */
/* Stops every run's clock while the machine is suspended. */
#ifndef KHPROF_SUSPEND_H
#define KHPROF_SUSPEND_H

struct device;

void khprof_suspend_watch(struct device *device);

#endif /* KHPROF_SUSPEND_H */

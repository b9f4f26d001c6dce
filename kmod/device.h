/* SPDX-License-Identifier: GPL-2.0 */
/* The character device /dev/khprof. */
#ifndef KHPROF_DEVICE_H
#define KHPROF_DEVICE_H

int khprof_device_init(void);
void khprof_device_uninit(void);

#endif /* KHPROF_DEVICE_H */

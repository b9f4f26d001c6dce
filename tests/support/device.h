/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/khprof without the library. Results are 0, or a descriptor, or -errno. */
#ifndef KHPROF_TESTS_DEVICE_H
#define KHPROF_TESTS_DEVICE_H

#include <stdint.h>

#include "khprof_uapi.h"

#define MODULE_PARAMETER(name) "/sys/module/khprof/parameters/" name

/* An unbound descriptor. */
int device_open(void);
int device_call(int fd, unsigned long request, void *argument);
/* A new descriptor, after KHPROF_IOC_OPEN. */
int device_bind(uint32_t flags, uint64_t id);
struct khprof_layout device_layout(int fd);
/* Without its tables. */
struct khprof_report device_report(int fd);
/* Maps the whole region, and leaves it mapped at *@region unless that is NULL. */
int device_map(int fd, int protection, void **region);

#define DEVICE_CALL(fd, request, type, ...) \
	device_call(fd, request, &(struct type){ .size = sizeof(struct type), __VA_ARGS__ })

#endif /* KHPROF_TESTS_DEVICE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Calls on /dev/khprof that bypass the library. An int result is 0, a descriptor or -errno. */
#ifndef KHPROF_TESTS_DEVICE_H
#define KHPROF_TESTS_DEVICE_H

#include <stdint.h>

#include "khprof_uapi.h"

#define MODULE_PARAMETER(name) "/sys/module/khprof/parameters/" name

/* Opens a descriptor that is bound to no run yet. */
int device_open(void);
int device_call(int fd, unsigned long request, void *argument);
/* Opens a new descriptor, and binds it to a run with KHPROF_IOC_OPEN. */
int device_bind(uint32_t flags, uint64_t id);
struct khprof_layout device_layout(int fd);
/* Returns the run's report, without the report's tables. */
struct khprof_report device_report(int fd);
/* Maps the whole region, and leaves it mapped at *@region unless that is NULL. */
int device_map(int fd, int protection, void **region);

#define DEVICE_CALL(fd, request, type, ...) \
	device_call(fd, request, &(struct type){ .size = sizeof(struct type), __VA_ARGS__ })

#endif /* KHPROF_TESTS_DEVICE_H */

/* SPDX-License-Identifier: MIT */
/* Talks to /dev/khprof, for recorders and observers alike. Errors are returned as -errno. */
#ifndef KHPROF_BACKEND_DEVICE_H
#define KHPROF_BACKEND_DEVICE_H

#include "collect/collect.h"

int khprof_device_call(const struct khprof_file *device, unsigned int command, void *argument);

/*
 * Makes a call that fills @rows, a member of @argument, with as much room as they need. The count
 * of @rows is a first guess. The caller frees their address, also after an error.
 */
int khprof_device_rows(const struct khprof_file *device, unsigned int command, void *argument,
		       struct khprof_buffer *rows);

/* The KHPROF_RUN_* flags that @option_flags ask for. */
uint32_t khprof_run_flags_for(uint32_t option_flags);

/*
 * These two open the device, bind it to a new or an existing run, and fetch the run's layout. They
 * return -ENODEV without the module.
 */
int khprof_device_create(struct khprof_file *device, struct khprof_region *region,
			 const struct khprof_options *options);
int khprof_device_open(struct khprof_file *device, struct khprof_region *region, uint32_t flags,
		       uint64_t id);

int khprof_device_start(const struct khprof_file *device, uint32_t flags, pid_t pid);

/*
 * Returns the calling thread's slot, with no call to the device. @region must be mapped. Errors:
 * ESRCH if the thread is not counted, ENOTSUP if the module is too old to tell.
 */
int khprof_device_slot(const struct khprof_region *region, int64_t *clock_offset_ns);

/* @command is KHPROF_IOC_TRANSITION or KHPROF_IOC_FINISH. */
int khprof_device_change(const struct khprof_file *device, unsigned int command,
			 enum khprof_state state);

/* @region need not be mapped if the run has ended. @sampler is the creator's, or NULL. */
int khprof_device_snapshot(const struct khprof_file *device, const struct khprof_region *region,
			   const struct khprof_sampler *sampler, struct khprof_snapshot **snapshot);

#endif /* KHPROF_BACKEND_DEVICE_H */

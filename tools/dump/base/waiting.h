/* SPDX-License-Identifier: MIT */
/* Waiting for descriptors, deadlines and stop signals, for commands that run until told to stop. */
#ifndef DUMP_BASE_WAITING_H
#define DUMP_BASE_WAITING_H

#include <poll.h>
#include <stdint.h>

/*
 * Blocks SIGINT, SIGTERM and, unless it is ignored, SIGHUP. Returns a descriptor
 * that is readable for good once one has come, or complains and returns -1.
 */
int stop_signals_catch(void);

uint64_t monotonic_ns(void);

/* poll() until a time from monotonic_ns(), or NEVER. Returns how many are ready. */
int poll_until(struct pollfd *fds, nfds_t count, uint64_t deadline_ns);

#endif /* DUMP_BASE_WAITING_H */

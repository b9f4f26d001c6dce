/* SPDX-License-Identifier: MIT */
/* The source of the CPU and off-CPU profiles, and of the stacks at which locks are waited for. */
#ifndef DUMP_CAPTURE_SAMPLER_H
#define DUMP_CAPTURE_SAMPLER_H

#include "capture/source.h"

/* It adds its rings to the epoll @wakeups. @listener, which may be NULL, gets the blockages. */
struct source *sampler_source(const struct profile_context *context, int wakeups,
			      struct source *listener);

#endif /* DUMP_CAPTURE_SAMPLER_H */

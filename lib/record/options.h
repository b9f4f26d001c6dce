/* SPDX-License-Identifier: MIT */
/* Reads what a run is asked to do, from its options and from the environment. */
#ifndef KHPROF_RECORD_OPTIONS_H
#define KHPROF_RECORD_OPTIONS_H

#include "region/region.h"

/*
 * Checks and copies the caller's options, which may be NULL or of another version's size. They may
 * have @more_flags besides the public flags. Returns 0 or -errno.
 */
int khprof_options_read(struct khprof_options *to, const struct khprof_options *from,
			uint32_t more_flags);

/* These need the lock. */
void khprof_options_from_environment(struct khprof_options *options);
void khprof_verbosity_publish(const struct khprof_region *region);

#endif /* KHPROF_RECORD_OPTIONS_H */

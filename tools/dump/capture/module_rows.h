/* SPDX-License-Identifier: MIT */
/* Fetching the rows of a profile that the module takes. */
#ifndef DUMP_CAPTURE_MODULE_ROWS_H
#define DUMP_CAPTURE_MODULE_ROWS_H

#include "khprof_uapi.h"
#include "capture/source.h"

/*
 * Makes the ioctl @request with room for @room rows. Returns 0 or -errno, and
 * -ENODEV in userspace mode.
 */
int module_rows_fetch(const struct profile_context *context, unsigned long request, void *rows,
		      size_t row_size, size_t room, struct khprof_profile *reply);
/* Adds the gap @what for an error of that, with the remedy. */
void module_rows_explain(struct record *record, const char *what, unsigned long request, int err);

#endif /* DUMP_CAPTURE_MODULE_ROWS_H */

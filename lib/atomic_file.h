/* SPDX-License-Identifier: MIT */
/* Replacing a file all at once. Shared with khprof-dump; not installed. */
#ifndef KHPROF_ATOMIC_FILE_H
#define KHPROF_ATOMIC_FILE_H

#include <stddef.h>

/*
 * Writes a temporary file beside @path, syncs it and renames it into place,
 * keeping an earlier file's mode. A symbolic link is followed. A device or
 * FIFO is written directly. Returns 0 or a negative errno.
 */
int khprof_write_file(const char *path, const void *data, size_t size);

/* Whether khprof_write_file() could write @path now. Leaves nothing behind. */
int khprof_check_writable(const char *path);

#endif /* KHPROF_ATOMIC_FILE_H */

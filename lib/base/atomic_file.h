/* SPDX-License-Identifier: MIT */
/* Replaces a file all at once, so that no reader sees half of it. khprof-dump uses this too. */
#ifndef KHPROF_BASE_ATOMIC_FILE_H
#define KHPROF_BASE_ATOMIC_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/*
 * Writes a temporary file beside @path, syncs it and renames it into place,
 * keeping an earlier file's owner, group and permissions. Where the caller may
 * not give those to a new file, the earlier one is overwritten instead. A
 * symbolic link is followed. Returns 0 or a negative errno.
 */
int khprof_write_file(const char *path, const void *data, size_t size);

/* Writes all of @data. A closed pipe or a size limit gives -errno, and not a fatal signal. */
int khprof_write_all(int fd, const void *data, size_t size);

/*
 * Whether @path is a stream, which khprof_write_file() only appends to: a device, a FIFO, or an
 * open file such as /dev/stdout.
 */
bool khprof_is_stream(const char *path);

/* The first steps of khprof_write_file(), which observe/writable.c also takes. */
struct khprof_target {
	bool direct; /* the file is a stream, and is written without a temporary file */
	bool exists;
	struct stat earlier;
	char path[PATH_MAX];
	char temporary[PATH_MAX];
};

/* Fills in a zeroed @target, following links. Returns 0 or a negative errno. */
int khprof_target_resolve(struct khprof_target *target, const char *path);
/* Creates the temporary file. Returns its descriptor or a negative errno. */
int khprof_target_open_temporary(struct khprof_target *target);

#endif /* KHPROF_BASE_ATOMIC_FILE_H */

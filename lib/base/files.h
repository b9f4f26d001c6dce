/* SPDX-License-Identifier: MIT */
/*
 * Holds descriptors in a program that may close or reuse them behind the library's back, and reads
 * small files and directories without allocating.
 */
#ifndef KHPROF_BASE_FILES_H
#define KHPROF_BASE_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct khprof_file {
	bool held;
	int fd;
	dev_t device;
	ino_t inode;
};

/*
 * Takes ownership of @fd, and moves it clear of the standard streams. Returns 0 or -errno. Given
 * -1, it returns the error of the call that gave that.
 */
int khprof_file_hold(struct khprof_file *file, int fd);

/* Whether the descriptor is still the library's. */
bool khprof_file_intact(const struct khprof_file *file);
void khprof_file_close(struct khprof_file *file);

/* Reads a small file with one read(), and terminates it. Returns its length or -errno. */
ssize_t khprof_read_text(const char *path, char *text, size_t size);

/* What the library's own reads have added to a thread's I/O figures. */
struct khprof_reads {
	uint64_t calls;
	uint64_t chars;
};

/* Like khprof_read_text(), and adds the read to @reads. */
ssize_t khprof_read_counted(const char *path, char *text, size_t size, struct khprof_reads *reads);

/* Calls @visit with each name in a directory. Unlike opendir(), it does not allocate. */
int khprof_each_entry(const char *path, void (*visit)(const char *name, void *arg), void *arg);

#endif /* KHPROF_BASE_FILES_H */

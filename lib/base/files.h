/* SPDX-License-Identifier: MIT */
/* Descriptors that the library holds in a program that may close them behind its back. */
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

/* Takes @fd, or the errno of the call that gave -1. Keeps clear of the standard streams. */
int khprof_file_hold(struct khprof_file *file, int fd);

/* Whether the descriptor is still the library's. */
bool khprof_file_intact(const struct khprof_file *file);
void khprof_file_close(struct khprof_file *file);

/* Reads a small file with one read(), and terminates it. Returns its length or -errno. */
ssize_t khprof_read_text(const char *path, char *text, size_t size);

/* What reading has added to a thread's I/O figures. */
struct khprof_reads {
	uint64_t calls;
	uint64_t chars;
};

ssize_t khprof_read_counted(const char *path, char *text, size_t size, struct khprof_reads *reads);

/* Calls @visit with each name in a directory. Unlike opendir(), it does not allocate. */
int khprof_each_entry(const char *path, void (*visit)(const char *name, void *arg), void *arg);

#endif /* KHPROF_BASE_FILES_H */

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"

int khprof_file_hold(struct khprof_file *file, int fd)
{
	struct stat status;
	int err;

	file->held = false;
	if (fd < 0)
		return -errno;
	if (fd <= STDERR_FILENO) {
		const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

		err = -errno;
		close(fd);
		if (moved < 0)
			return err;
		fd = moved;
	}
	if (fstat(fd, &status)) {
		err = -errno;
		close(fd);
		return err;
	}
	*file = (struct khprof_file){ true, fd, status.st_dev, status.st_ino };
	return 0;
}

bool khprof_file_intact(const struct khprof_file *file)
{
	struct stat status;

	return file->held && !fstat(file->fd, &status) && status.st_dev == file->device &&
	       status.st_ino == file->inode;
}

void khprof_file_close(struct khprof_file *file)
{
	if (khprof_file_intact(file))
		close(file->fd);
	file->held = false;
}

ssize_t khprof_read_counted(const char *path, char *text, size_t size, struct khprof_reads *reads)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return -errno;
	length = read(fd, text, size - 1);
	/* The kernel counts a call that fails, too. */
	reads->calls++;
	if (length < 0) {
		length = -errno;
	} else {
		text[length] = '\0';
		reads->chars += (uint64_t)length;
	}
	close(fd);
	return length;
}

ssize_t khprof_read_text(const char *path, char *text, size_t size)
{
	struct khprof_reads ignored = { 0 };

	return khprof_read_counted(path, text, size, &ignored);
}

/* A directory entry, as getdents64() gives it. */
struct entry {
	uint64_t inode;
	int64_t offset;
	uint16_t size;
	uint8_t type;
	char name[];
};

int khprof_each_entry(const char *path, void (*visit)(const char *name, void *arg), void *arg)
{
	const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_Alignas(struct entry) char entries[1024] = { 0 };
	long length, at;
	int err;

	if (fd < 0)
		return -errno;
	while ((length = syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0) {
		for (at = 0; at < length;) {
			const struct entry *entry = (const void *)(entries + at);

			visit(entry->name, arg);
			at += entry->size;
		}
	}
	err = length ? -errno : 0;
	close(fd);
	return err;
}

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atomic_file.h"
#include "clock.h"

#define MAX_LINKS 40
#define MAX_ATTEMPTS 100

struct target {
	bool direct; /* it is written in place */
	bool exists;
	mode_t mode;
	char path[PATH_MAX];
	char temporary[PATH_MAX];
};

static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

/* Not realpath(), since the last link may point at a file that is not there yet. */
static int follow_links(struct target *target)
{
	char link[PATH_MAX];
	int i;

	for (i = 0; i < MAX_LINKS; i++) {
		const ssize_t length = readlink(target->path, link, sizeof(link));
		size_t kept;

		if (length <= 0)
			return 0;
		/* As for /dev/stdout: the file is open already, and must not be swapped away. */
		if (!strncmp(target->path, "/proc/", 6) || !strncmp(target->path, "/dev/fd/", 8)) {
			target->direct = true;
			return 0;
		}
		kept = link[0] == '/' ? 0 : (size_t)directory_length(target->path);
		if (kept + (size_t)length >= sizeof(target->path))
			return -ENAMETOOLONG;
		memcpy(target->path + kept, link, (size_t)length);
		target->path[kept + (size_t)length] = '\0';
	}
	return -ELOOP;
}

static int resolve(struct target *target, const char *path)
{
	struct stat status;

	if (!*path)
		return -ENOENT;
	if (strlen(path) >= sizeof(target->path))
		return -ENAMETOOLONG;
	memcpy(target->path, path, strlen(path) + 1);
	/* stat() also applies the kernel's rules on whose links may be followed. */
	target->exists = !stat(path, &status);
	if (!target->exists && errno != ENOENT)
		return -errno;
	if (path[strlen(path) - 1] == '/' || (target->exists && S_ISDIR(status.st_mode)))
		return -EISDIR;
	if (target->exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS))
		return -errno;
	target->mode = target->exists ? status.st_mode & 0777 : 0666;
	target->direct = target->exists && !S_ISREG(status.st_mode);
	return target->direct ? 0 : follow_links(target);
}

static int open_temporary(struct target *target)
{
	int attempt, fd = -1;

	for (attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		const int length = snprintf(target->temporary, sizeof(target->temporary),
					    "%.*s.khprof-%x-%llx.tmp",
					    directory_length(target->path), target->path,
					    (unsigned int)getpid(),
					    (unsigned long long)khprof_clock_ns(CLOCK_MONOTONIC));

		if (length < 0 || (size_t)length >= sizeof(target->temporary))
			return -ENAMETOOLONG;
		fd = open(target->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, target->mode);
		if (fd >= 0 || errno != EEXIST)
			break;
	}
	return fd < 0 ? -errno : fd;
}

/* A closed pipe or a size limit must be an error, and not a signal that kills the program. */
static int write_all(int fd, const char *data, size_t size)
{
	const struct timespec at_once = { 0, 0 };
	sigset_t signals, saved;
	int err = 0;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &signals, &saved);
	while (size && !err) {
		const ssize_t written = write(fd, data, size);

		if (written >= 0) {
			data += written;
			size -= (size_t)written;
		} else if (errno != EINTR) {
			err = -errno;
		}
	}
	if (err == -EPIPE || err == -EFBIG)
		sigtimedwait(&signals, NULL, &at_once);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return err;
}

int khprof_write_file(const char *path, const void *data, size_t size)
{
	struct target target = { .direct = false };
	int err = resolve(&target, path), fd;

	if (err)
		return err;
	if (target.direct) {
		fd = open(target.path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
		if (fd < 0)
			return -errno;
		err = write_all(fd, data, size);
		return close(fd) && !err ? -errno : err;
	}
	fd = open_temporary(&target);
	if (fd < 0)
		return fd;
	err = write_all(fd, data, size);
	/* The umask may have narrowed the mode. Some file systems have none to set. */
	if (target.exists)
		fchmod(fd, target.mode);
	if (!err && fsync(fd))
		err = -errno;
	if (close(fd) && !err)
		err = -errno;
	if (!err && rename(target.temporary, target.path))
		err = -errno;
	if (err)
		unlink(target.temporary);
	return err;
}

int khprof_check_writable(const char *path)
{
	struct target target = { .direct = false };
	const int err = resolve(&target, path);
	int fd;

	if (err || target.direct)
		return err;
	fd = open_temporary(&target);
	if (fd < 0)
		return fd;
	close(fd);
	unlink(target.temporary);
	return 0;
}

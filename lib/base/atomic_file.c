// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/clock.h"

#define MAX_LINKS 40
#define MAX_ATTEMPTS 100
#define ACCESS_LIST "system.posix_acl_access"

static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

/* realpath() will not do, since the last link may point at a file that is not there yet. */
static int follow_links(struct khprof_target *target)
{
	char link[PATH_MAX];
	int i;

	for (i = 0; i < MAX_LINKS; i++) {
		const ssize_t length = readlink(target->path, link, sizeof(link));
		size_t kept;

		if (length <= 0)
			return 0;
		/* A link such as /dev/stdout leads to an open file, which must not be replaced. */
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

int khprof_target_resolve(struct khprof_target *target, const char *path)
{
	if (!*path)
		return -ENOENT;
	if (strlen(path) >= sizeof(target->path))
		return -ENAMETOOLONG;
	memcpy(target->path, path, strlen(path) + 1);
	/* stat() also applies the kernel's rules on whose links may be followed. */
	target->exists = !stat(path, &target->earlier);
	if (!target->exists && errno != ENOENT)
		return -errno;
	if (path[strlen(path) - 1] == '/' || (target->exists && S_ISDIR(target->earlier.st_mode)))
		return -EISDIR;
	if (target->exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS))
		return -errno;
	target->direct = target->exists && !S_ISREG(target->earlier.st_mode);
	return target->direct ? 0 : follow_links(target);
}

int khprof_target_open_temporary(struct khprof_target *target)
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
		fd = open(target->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  target->exists ? 0600 : 0666);
		if (fd >= 0 || errno != EEXIST)
			break;
	}
	return fd < 0 ? -errno : fd;
}

int khprof_write_all(int fd, const void *data, size_t size)
{
	const char *rest = data;
	const struct timespec at_once = { 0, 0 };
	sigset_t signals, saved;
	int err = 0;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &signals, &saved);
	while (size && !err) {
		const ssize_t written = write(fd, rest, size);

		if (written >= 0) {
			rest += written;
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

/* Gives the file at @fd the earlier file's owner, group and permissions, or returns false. */
static bool take_after(int fd, const struct khprof_target *target)
{
	const struct stat *earlier = &target->earlier;
	struct stat status;
	char list[1024];
	const ssize_t size = getxattr(target->path, ACCESS_LIST, list, sizeof(list));

	/* An access list must be copied whole: with one, the mode's group bits are only a mask. */
	if ((size < 0 && errno == ERANGE) || fstat(fd, &status))
		return false;
	if ((status.st_uid != earlier->st_uid || status.st_gid != earlier->st_gid) &&
	    fchown(fd, earlier->st_uid, earlier->st_gid))
		return false;
	if (size > 0)
		return !fsetxattr(fd, ACCESS_LIST, list, (size_t)size, 0);
	/* Some file systems have no mode to set. */
	fchmod(fd, earlier->st_mode & 0777);
	return true;
}

static int append(const struct khprof_target *target, const void *data, size_t size)
{
	const int fd = open(target->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
	const int err = fd < 0 ? -errno : khprof_write_all(fd, data, size);

	return fd >= 0 && close(fd) && !err ? -errno : err;
}

static int fill_and_close(int fd, const void *data, size_t size)
{
	int err = khprof_write_all(fd, data, size);

	if (!err && (ftruncate(fd, (off_t)size) || fsync(fd)))
		err = -errno;
	return close(fd) && !err ? -errno : err;
}

static int overwrite(const struct khprof_target *target, const void *data, size_t size)
{
	const int fd = open(target->path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	return fd < 0 ? -errno : fill_and_close(fd, data, size);
}

int khprof_write_file(const char *path, const void *data, size_t size)
{
	struct khprof_target target = { .direct = false };
	int err = khprof_target_resolve(&target, path), fd;
	bool alike;

	if (err || target.direct)
		return err ? err : append(&target, data, size);
	fd = khprof_target_open_temporary(&target);
	if (fd < 0)
		return fd;
	alike = !target.exists || take_after(fd, &target);
	err = fill_and_close(fd, data, size);
	if (!err && alike) {
		if (!rename(target.temporary, target.path))
			return 0;
		/* A file that is mounted by itself, as into a container, cannot be swapped. */
		err = errno == EBUSY ? 0 : -errno;
	}
	unlink(target.temporary);
	/* The temporary file has shown that there is room. */
	return err ? err : overwrite(&target, data, size);
}

bool khprof_is_stream(const char *path)
{
	struct khprof_target target = { .direct = false };

	return !khprof_target_resolve(&target, path) && target.direct;
}

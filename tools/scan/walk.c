// SPDX-License-Identifier: MIT
/*
 * Walks a tree and queues its regular files. Each entry is opened through its
 * directory's descriptor, so no link is followed even if the tree changes
 * meanwhile, and paths can be of any length.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scan.h"

/* A file may have become a FIFO or a terminal since it was listed. */
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

struct directory {
	struct directory *parent;
	DIR *stream;
	char *path;
};

static bool is_scanned(mode_t mode)
{
	return S_ISREG(mode) || S_ISDIR(mode);
}

static char *join(const char *directory, const char *name)
{
	const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
	char *path;

	if (asprintf(&path, "%s%s%s", directory, slash, name) < 0)
		die("out of memory");
	return path;
}

/* Takes over @fd: a file goes to the queue, and a directory on top of *@top. */
static void enter(struct directory **top, int fd, const char *path)
{
	static uint64_t files;
	struct stat status;

	if (fstat(fd, &status)) {
		report_error(path, "cannot examine", strerror(errno));
		close(fd);
	} else if (S_ISREG(status.st_mode)) {
		const struct source source = { ++files, need(strdup(path)), fd };

		queue_push(&source);
	} else if (S_ISDIR(status.st_mode)) {
		struct directory *directory = need(malloc(sizeof(*directory)));

		*directory = (struct directory){ *top, need(fdopendir(fd)), need(strdup(path)) };
		*top = directory;
		khprof_add(profile.directories, 1);
	} else {
		khprof_add(profile.skipped_entries, 1);
		close(fd);
	}
}

static void leave(struct directory **top)
{
	struct directory *directory = *top;

	*top = directory->parent;
	closedir(directory->stream);
	free(directory->path);
	free(directory);
}

/* Returns a descriptor or -errno. Merely opening a device can set it off. */
static int open_entry(int directory, const struct dirent *entry)
{
	struct stat status = { .st_mode = DTTOIF(entry->d_type) };
	int fd;

	if (entry->d_type == DT_UNKNOWN &&
	    fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (!is_scanned(status.st_mode))
		return -ENXIO;
	fd = openat(directory, entry->d_name, OPEN_FLAGS | O_NOFOLLOW);
	return fd < 0 ? -errno : fd;
}

static void visit(struct directory **top, const struct dirent *entry)
{
	const int fd = open_entry(dirfd((*top)->stream), entry);
	char *path;

	/* A special file, or one that vanished or became a link, has nothing to scan. */
	if (fd == -ENXIO || fd == -ENOENT || fd == -ELOOP) {
		khprof_add(profile.skipped_entries, 1);
		return;
	}
	path = join((*top)->path, entry->d_name);
	if (fd < 0)
		report_error(path, "cannot open", strerror(-fd));
	else
		enter(top, fd, path);
	free(path);
}

/* A root was asked for by name: a link is followed, and to skip it is an error. */
static int open_root(const char *root)
{
	struct stat status;
	int fd;

	if (!stat(root, &status) && !is_scanned(status.st_mode)) {
		report_error(root, "cannot scan", "not a regular file or a directory");
		return -1;
	}
	fd = open(root, OPEN_FLAGS);
	if (fd < 0)
		report_error(root, "cannot open", strerror(errno));
	return fd;
}

void walk(const char *root)
{
	KHPROF_SCOPE(KHPROF_STAGE_SOURCE_WALK);
	const int fd = open_root(root);
	struct directory *top = NULL;

	if (fd >= 0)
		enter(&top, fd, root);
	while (top) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(top->stream);
		if (!entry) {
			if (errno)
				report_error(top->path, "cannot list", strerror(errno));
			leave(&top);
		} else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
			visit(&top, entry);
		}
	}
}

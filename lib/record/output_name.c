// SPDX-License-Identifier: MIT
#include "record/output_name.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "record/exit.h"
#include "region/names.h"
#include "snapshot/snapshot.h"

#define REMEMBERED_PATHS 256

static __attribute__((format(printf, 2, 3))) int append(char path[PATH_MAX], const char *format,
							...)
{
	const size_t length = strlen(path);
	va_list arguments;
	int more;

	va_start(arguments, format);
	more = vsnprintf(path + length, PATH_MAX - length, format, arguments);
	va_end(arguments);
	return more < 0 || (size_t)more >= PATH_MAX - length ? -ENAMETOOLONG : 0;
}

/* Makes @asked absolute, and replaces %p with the pid and %% with %. */
static int expand(const char *asked, char path[PATH_MAX])
{
	int err = 0;

	*path = '\0';
	if (*asked != '/')
		err = getcwd(path, PATH_MAX) ? append(path, "/") : -errno;
	for (; *asked && !err; asked++) {
		const bool pid = asked[0] == '%' && asked[1] == 'p';

		err = pid ? append(path, "%d", (int)getpid()) : append(path, "%c", *asked);
		asked += pid || (asked[0] == '%' && asked[1] == '%');
	}
	return err;
}

int khprof_output_name_add_id(char path[PATH_MAX], uint64_t id)
{
	char *name = strrchr(path, '/') + 1, *dot = strrchr(name, '.');
	char extension[NAME_MAX + 1] = "";

	if (dot && dot != name) {
		strncat(extension, dot, NAME_MAX);
		*dot = '\0';
	}
	return append(path, ".%012" PRIx64 "%s", id, extension);
}

static bool was_saved_by_this_process(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct khprof_snapshot *snapshot = NULL;
	void *data = MAP_FAILED;
	struct stat status;
	const char *cause;
	bool own;

	if (fd < 0)
		return false;
	if (!fstat(fd, &status))
		data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (data == MAP_FAILED)
		return false;
	own = !khprof_snapshot_parse(data, (size_t)status.st_size, &snapshot, &cause) &&
	      snapshot->summary.row->pid == (uint64_t)getpid();
	khprof_snapshot_free(snapshot);
	munmap(data, (size_t)status.st_size);
	return own;
}

/* Whether the file exists, and is from an earlier run of this process or of its parent. */
static bool is_spoken_for(const char *path)
{
	static uint64_t used[REMEMBERED_PATHS];
	static size_t count;
	const uint64_t hash = khprof_hash(path, strlen(path));
	size_t i;

	for (i = 0; i < count && i < REMEMBERED_PATHS; i++) {
		if (used[i] == hash)
			return !access(path, F_OK);
	}
	used[count++ % REMEMBERED_PATHS] = hash;
	/* A plug-in's copy of the library forgets these paths when it is unloaded. */
	return khprof_may_be_reloaded() && was_saved_by_this_process(path);
}

int khprof_output_name(const char *asked, uint64_t id, char path[PATH_MAX])
{
	char target[PATH_MAX];
	struct stat status;
	const int err = expand(asked, path);

	if (err || khprof_is_stream(path))
		return err;
	if (path[strlen(path) - 1] == '/')
		mkdir(path, 0777);
	/* Links are resolved, so that a link's target is replaced and not the link. */
	if (!stat(path, &status) && realpath(path, target)) {
		memcpy(path, target, PATH_MAX);
		if (S_ISDIR(status.st_mode))
			return append(path, "/%.64s-%012" PRIx64 ".khprof",
				      program_invocation_short_name, id);
	}
	return is_spoken_for(path) ? khprof_output_name_add_id(path, id) : 0;
}

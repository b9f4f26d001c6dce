// SPDX-License-Identifier: MIT
#include "input/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/errors.h"

const char *source_name(const char *path, struct record *memory)
{
	char *copy = allocated(strdup(path));
	size_t length = strlen(copy);
	const char *name;

	while (length > 1 && copy[length - 1] == '/')
		copy[--length] = '\0';
	name = record_text(memory, strcmp(copy, "-") ? basename(copy) : "standard input");
	free(copy);
	return name;
}

/* KHPROF_OUTPUT keeps an empty NAME.partial for a run that has not been written. */
static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && fnmatch("*.partial", entry->d_name, 0) != 0;
}

static bool add_file(struct sources *sources, const char *directory, const char *name,
		     struct record *memory)
{
	const size_t size = strlen(directory) + strlen(name) + 2;
	char *path = record_alloc(memory, size, 1);
	struct stat status;

	snprintf(path, size, "%s%s%s", directory,
		 directory[strlen(directory) - 1] == '/' ? "" : "/", name);
	/* A file that stat() fails on is listed all the same: reading it will say what is wrong. */
	if (stat(path, &status) || S_ISREG(status.st_mode)) {
		sources->paths.row[sources->paths.count++] = path;
	} else if (!S_ISDIR(status.st_mode)) {
		complain("cannot read %s: it is not a regular file", path);
		return false;
	}
	return true;
}

static bool list_directory(struct sources *sources, const char *path, struct record *memory)
{
	struct dirent **entries;
	const int count = scandir(path, &entries, is_visible, versionsort);
	bool ok = true;

	if (count < 0) {
		complain("cannot read %s: %s", path, strerror(errno));
		return false;
	}
	sources->paths.row = record_alloc(memory, count, sizeof(*sources->paths.row));
	for (int i = 0; i < count; i++) {
		ok = ok && add_file(sources, path, entries[i]->d_name, memory);
		free(entries[i]);
	}
	free(entries);
	if (ok && !sources->paths.count)
		complain("%s holds no records: make some with 'record --repeat N -o DIRECTORY'",
			 path);
	return ok && sources->paths.count;
}

bool sources_list(struct sources *sources, const char *path, struct record *memory)
{
	struct stat status;

	*sources = (struct sources){ .name = source_name(path, memory) };
	if (strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode))
		return list_directory(sources, path, memory);
	sources->paths.row = record_alloc(memory, 1, sizeof(*sources->paths.row));
	sources->paths.row[sources->paths.count++] = path;
	return true;
}

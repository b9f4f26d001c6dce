// SPDX-License-Identifier: MIT
#include "cmd/watch/retention.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/containers.h"
#include "cmd/cli.h"
#include "lib/base/clock.h"
#include "model/record.h"

/* How a record's name begins. Here 9 stands for any digit, and f for any hexadecimal one. */
#define STEM_SHAPE "99999999T999999.999999Z-ffffffffffff"
#define RUN_SUFFIX "-run.json"
#define INTERVAL_SUFFIX "-interval.json"

struct file {
	struct file_name name;
	uint64_t written_ns;
};

struct files {
	struct file *row;
	size_t count;
};

struct file_name retention_name(const struct khprof_snapshot *snapshot, bool interval)
{
	const uint64_t ns = snapshot->summary.row->realtime_ns + snapshot->summary.row->start_ns;
	const time_t seconds = (time_t)(ns / SECOND_NS);
	struct file_name name;
	struct tm utc;
	const size_t length = strftime(name.text, sizeof(name.text), "%Y%m%dT%H%M%S",
				       gmtime_r(&seconds, &utc));

	snprintf(name.text + length, sizeof(name.text) - length, ".%06" PRIu64 "Z-%0*" PRIx64 "%s",
		 ns % SECOND_NS / 1000, RUN_ID_DIGITS, snapshot->run.row->id,
		 interval ? INTERVAL_SUFFIX : RUN_SUFFIX);
	return name;
}

static bool is_ours(const char *name)
{
	for (const char *shape = STEM_SHAPE; *shape; shape++, name++) {
		const bool digit = *name >= '0' && *name <= '9';

		if (*name != *shape && !(*shape == '9' && digit) &&
		    !(*shape == 'f' && (digit || (*name >= 'a' && *name <= 'f'))))
			return false;
	}
	return !strcmp(name, RUN_SUFFIX) || !strcmp(name, INTERVAL_SUFFIX);
}

static struct files find_files(DIR *directory)
{
	struct files files = { 0 };
	const struct dirent *entry;

	while ((entry = readdir(directory))) {
		struct stat status;
		struct file file;

		if (!is_ours(entry->d_name) ||
		    fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		memcpy(file.name.text, entry->d_name, strlen(entry->d_name) + 1);
		file.written_ns = status.st_mtim.tv_sec * SECOND_NS + status.st_mtim.tv_nsec;
		APPEND(files, file);
	}
	return files;
}

/*
 * Sorts by the time of writing. By name, the record of a run that began long ago would be deleted
 * as soon as it was written.
 */
static int oldest_first(const void *a, const void *b)
{
	const struct file *left = a, *right = b;

	if (left->written_ns != right->written_ns)
		return left->written_ns < right->written_ns ? -1 : 1;
	return strcmp(left->name.text, right->name.text);
}

int retention_apply(const char *path, size_t keep, uint64_t max_age_ns)
{
	const uint64_t now = khprof_clock_ns(CLOCK_REALTIME);
	DIR *directory = opendir(path);
	struct files files;
	int err = 0;

	if (!directory)
		return -errno;
	files = find_files(directory);
	if (files.count)
		qsort(files.row, files.count, sizeof(*files.row), oldest_first);
	for (size_t i = 0; i < files.count; i++) {
		if (files.count - i <= keep &&
		    (!max_age_ns || files.row[i].written_ns + max_age_ns >= now))
			break;
		if (unlinkat(dirfd(directory), files.row[i].name.text, 0) && errno != ENOENT &&
		    !err)
			err = -errno;
	}
	free(files.row);
	closedir(directory);
	return err;
}

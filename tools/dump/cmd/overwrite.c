// SPDX-License-Identifier: MIT
#include "cmd/overwrite.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/atomic_file.h"
#include "cmd/record/child.h"
#include "cmd/cli.h"
#include "lib/base/files.h"

/* Only a regular file that is there already has something to lose. */
static bool is_at_stake(const char *output, struct stat *file)
{
	return !(strcmp(output, "-") ? stat(output, file) : fstat(STDOUT_FILENO, file)) &&
	       S_ISREG(file->st_mode);
}

/* A stream such as /dev/stdout is appended to, so a record may follow the command's own output. */
static bool would_be_replaced(const char *output, struct stat *file)
{
	return strcmp(output, "-") != 0 && is_at_stake(output, file) && !khprof_is_stream(output);
}

/* Whether @path, relative to the descriptor @at, is @file. An empty @path means @at itself. */
static bool is_at(const struct stat *file, int at, const char *path)
{
	struct stat other;

	return !fstatat(at, path, &other, AT_EMPTY_PATH) && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

static bool is_in_directory(const struct stat *file, const char *path)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	bool found = false;

	if (!directory)
		return false;
	while (!found && (entry = readdir(directory)))
		found = entry->d_name[0] != '.' && is_at(file, dirfd(directory), entry->d_name);
	closedir(directory);
	return found;
}

static bool refuse(const char *output, const char *what)
{
	complain("will not write to %s: it is %s", strcmp(output, "-") ? output : "standard output",
		 what);
	return false;
}

bool output_spares_input(const char *output, const char *input)
{
	struct stat file;

	if (!is_at_stake(output, &file))
		return true;
	if (strcmp(input, "-") ? is_at(&file, AT_FDCWD, input) : is_at(&file, STDIN_FILENO, ""))
		return refuse(output, "also the input");
	return !is_in_directory(&file, input) || refuse(output, "one of the inputs");
}

/* A program is recognised by its contents, since a shell or a launcher may be what runs it. */
static bool is_program(const char *path)
{
	char start[SELFMAG + 1];

	return khprof_read_text(path, start, sizeof(start)) > 0 &&
	       (!strcmp(start, ELFMAG) || !strncmp(start, "#!", 2));
}

/* Whether the argument @word names @file, as FILE, --option=FILE, -xFILE or @FILE. */
static bool is_named_by(const struct stat *file, int directory, const char *word)
{
	const char *value = strchr(word, '=');

	return is_at(file, directory, word) || (value && is_at(file, directory, value + 1)) ||
	       (word[0] == '-' && word[1] && word[1] != '-' && is_at(file, directory, word + 2)) ||
	       (word[0] == '@' && is_at(file, directory, word + 1));
}

bool output_spares_command(const char *output, char *const *argv)
{
	static const char *const streams[] = { "the command's standard input",
					       "the command's standard output",
					       "the command's standard error" };
	char program[PATH_MAX];
	struct stat file;

	if (!would_be_replaced(output, &file))
		return true;
	if (is_program(output) || (find_program(*argv, program) && is_at(&file, AT_FDCWD, program)))
		return refuse(output, "a program");
	while (*++argv) {
		if (is_named_by(&file, AT_FDCWD, *argv))
			return refuse(output, "one of the command's arguments");
	}
	for (int fd = 0; fd < (int)ARRAY_SIZE(streams); fd++) {
		if (is_at(&file, fd, ""))
			return refuse(output, streams[fd]);
	}
	return true;
}

static bool is_among_arguments(const struct stat *file, pid_t pid)
{
	char path[64], *word = NULL;
	bool found = false;
	FILE *arguments;
	size_t room = 0;
	int directory;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	arguments = fopen(path, "re");
	if (!arguments)
		return false;
	snprintf(path, sizeof(path), "/proc/%d/cwd", pid);
	directory = open(path, O_PATH | O_CLOEXEC);
	while (!found && getdelim(&word, &room, '\0', arguments) > 0)
		found = is_named_by(file, directory, word);
	if (directory >= 0)
		close(directory);
	fclose(arguments);
	free(word);
	return found;
}

bool output_spares_process(const char *output, pid_t pid)
{
	char descriptors[64];
	struct stat file;

	if (!would_be_replaced(output, &file))
		return true;
	if (is_program(output))
		return refuse(output, "a program");
	if (is_among_arguments(&file, pid))
		return refuse(output, "one of the process's arguments");
	snprintf(descriptors, sizeof(descriptors), "/proc/%d/fd", pid);
	return !is_in_directory(&file, descriptors) || refuse(output, "open in the process");
}

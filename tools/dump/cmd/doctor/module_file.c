// SPDX-License-Identifier: MIT
/* Reading a module's file, compressed or not. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/doctor/doctor.h"

/* Far more than the module with its debug information. */
#define LARGEST_MODULE (64 << 20)
#define VERMAGIC "vermagic="
#define SIGNATURE_MARK "~Module signature appended~\n"

struct contents {
	char *data; /* terminated */
	size_t size;
};

static const char *decompressor_for(const char *path)
{
	const char *suffix = strrchr(path, '.');

	if (!strcmp(suffix, ".xz"))
		return "xz";
	if (!strcmp(suffix, ".zst"))
		return "zstd";
	return strcmp(suffix, ".gz") ? NULL : "gzip";
}

static bool read_all(int fd, struct contents *contents, struct cause *cause)
{
	while (contents->size < LARGEST_MODULE) {
		const ssize_t got = read(fd, contents->data + contents->size,
					 LARGEST_MODULE - contents->size);

		if (!got)
			return true;
		if (got < 0) {
			cause_set(cause, "%s", strerror(errno));
			return false;
		}
		contents->size += got;
	}
	cause_set(cause, "it is too large to be the module");
	return false;
}

/* A distribution that compresses its modules has the program that undoes it. */
static bool decompress(const char *program, int fd, struct contents *contents, struct cause *cause)
{
	char *const argv[] = { (char *)program, (char *)"-dc", NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], status = 0, err;
	pid_t child;
	bool ok;

	if (pipe2(ends, O_CLOEXEC)) {
		cause_set(cause, "%s", strerror(errno));
		return false;
	}
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	err = posix_spawnp(&child, program, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	ok = !err && read_all(ends[0], contents, cause);
	close(ends[0]);

	if (err) {
		cause_set(cause, "cannot run %s: %s", program, strerror(err));
	} else if ((waitpid(child, &status, 0) < 0 || status) && ok) {
		cause_set(cause, "%s cannot decompress it", program);
		ok = false;
	}
	return ok;
}

static bool parse(const struct contents *contents, struct module_file *file, struct cause *cause)
{
	const char *magic = memmem(contents->data, contents->size, VERMAGIC, strlen(VERMAGIC));
	const size_t mark = strlen(SIGNATURE_MARK);

	if (strncmp(contents->data, ELFMAG, SELFMAG) != 0 || !magic) {
		cause_set(cause, "it is not a kernel module");
		return false;
	}
	magic += strlen(VERMAGIC);
	snprintf(file->release, sizeof(file->release), "%.*s", (int)strcspn(magic, " "), magic);
	file->has_signature = contents->size > mark &&
			      !strcmp(contents->data + contents->size - mark, SIGNATURE_MARK);
	return true;
}

bool module_file_read(const char *path, struct module_file *file, struct cause *cause)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *program = decompressor_for(path);
	struct contents contents = { 0 };
	bool ok;

	if (fd < 0) {
		cause_set(cause, "%s", strerror(errno));
		return false;
	}
	contents.data = allocated(calloc(1, LARGEST_MODULE + 1));
	ok = program ? decompress(program, fd, &contents, cause) : read_all(fd, &contents, cause);
	ok = ok && parse(&contents, file, cause);
	free(contents.data);
	close(fd);
	return ok;
}

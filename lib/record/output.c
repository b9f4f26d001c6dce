// SPDX-License-Identifier: MIT
/*
 * Saves a run to the FILE that its options or KHPROF_OUTPUT name. At the start, an earlier run's
 * FILE is removed, and an empty FILE.partial claims the name. The last snapshot is written through
 * that file's descriptor, which works after a chroot or a change of user, and the file is then
 * renamed. Two of its bytes serve as locks.
 */
#include "record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/files.h"
#include "base/sandbox.h"
#include "record/output_name.h"
#include "snapshot/snapshot.h"

#define PARTIAL_SUFFIX ".partial"

enum {
	CLAIMED_BYTE, /* locked by the open file, and so for as long as any fork has it */
	WRITING_BYTE /* locked by the one process that is saving */
};

struct khprof_output {
	char asked[PATH_MAX]; /* the option's or variable's value; empty for no output */
	char path[PATH_MAX];
	char partial_path[PATH_MAX + sizeof(PARTIAL_SUFFIX)];
	struct khprof_file partial;
	int error; /* the error of choosing the path, or 0 */
	pid_t owner; /* the process that chose the path */
	bool from_option;
	bool creator; /* the owner created the run, so its forks carry on if it exits first */
	bool was_sandboxed;
};

/* The library's lock covers this. */
static struct khprof_output current;

static int lock_byte(int fd, int command, short type, off_t byte)
{
	struct flock range = { .l_type = type, .l_start = byte, .l_len = 1 };

	if (fcntl(fd, command, &range))
		return -errno;
	return command == F_OFD_GETLK && range.l_type != F_UNLCK ? -EBUSY : 0;
}

static bool is_held_at(const struct khprof_output *output, const char *path)
{
	struct stat status;

	return !lstat(path, &status) && status.st_dev == output->partial.device &&
	       status.st_ino == output->partial.inode;
}

/* Removes a claim that a killed run left behind. -EBUSY if its run is going. */
static int clear_claim(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	int err;

	if (fd < 0)
		return errno == ENOENT ? 0 : -EBUSY;
	err = lock_byte(fd, F_OFD_GETLK, F_WRLCK, CLAIMED_BYTE);
	close(fd);
	if (err != -EBUSY)
		unlink(path);
	return err == -EBUSY ? err : 0;
}

static void drop_claim(struct khprof_output *output)
{
	if (output->partial.held && is_held_at(output, output->partial_path))
		unlink(output->partial_path);
	khprof_file_close(&output->partial);
}

/* Claims the name. Returns -EBUSY if another run has it. Saving will meet any other error again. */
static int claim(struct khprof_output *output)
{
	struct stat earlier;
	const bool exists = !stat(output->path, &earlier);
	int err;

	/* A link to a file that is not there yet is followed when saving. */
	if (exists ? access(output->path, W_OK) : !lstat(output->path, &earlier))
		return -EACCES;
	stpcpy(stpcpy(output->partial_path, output->path), PARTIAL_SUFFIX);
	err = clear_claim(output->partial_path) ?:
						  khprof_file_hold(&output->partial,
								   open(output->partial_path,
									O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
						exists ? 0600 : 0666));
	if (err)
		return err == -EEXIST ? -EBUSY : err;
	lock_byte(output->partial.fd, F_OFD_SETLK, F_WRLCK, CLAIMED_BYTE);
	if (!exists)
		return 0;
	/* A file that could not be given its owner back is emptied, and not replaced. */
	if (fchown(output->partial.fd, earlier.st_uid, earlier.st_gid) || unlink(output->path)) {
		drop_claim(output);
		return truncate(output->path, 0) ? -errno : 0;
	}
	fchmod(output->partial.fd, earlier.st_mode & 0777);
	return 0;
}

static void choose(const char *asked, uint64_t id)
{
	current.asked[0] = '\0';
	strncat(current.asked, asked, sizeof(current.asked) - 1);
	current.error = khprof_output_name(asked, id, current.path);
	current.owner = getpid();
}

void khprof_output_begin(uint64_t id, bool creator, const char *option)
{
	const char *asked = option ?: secure_getenv("KHPROF_OUTPUT");

	/* A forked child may still have its parent's FILE.partial open. */
	khprof_file_close(&current.partial);
	current.asked[0] = '\0';
	current.creator = creator;
	current.from_option = option != NULL;
	if (!asked || !*asked)
		return;
	current.was_sandboxed = khprof_is_sandboxed();
	choose(asked, id);
	if (current.error || khprof_is_stream(current.path) || claim(&current) != -EBUSY)
		return;
	current.error = khprof_output_name_add_id(current.path, id);
	if (!current.error)
		claim(&current);
}

static void let_go(struct khprof_output *output)
{
	if (output->owner == getpid())
		drop_claim(output);
	khprof_file_close(&output->partial);
	output->asked[0] = '\0';
}

void khprof_output_abandon(void)
{
	let_go(&current);
}

/* A child of the owner leaves the record to the owner, and makes no further system call for it. */
bool khprof_output_is_due_at_exit(void)
{
	const char *asked = secure_getenv("KHPROF_OUTPUT");

	if (!current.asked[0])
		return asked && *asked && !khprof_is_sandboxed();
	return getppid() != current.owner && (current.was_sandboxed || !khprof_is_sandboxed());
}

struct khprof_output *khprof_output_take(uint64_t id)
{
	const char *asked = current.from_option ? NULL : secure_getenv("KHPROF_OUTPUT");
	struct khprof_output *output;

	/* The program may have set the variable itself, since the start. */
	if (asked && *asked && strncmp(asked, current.asked, sizeof(current.asked) - 1) != 0) {
		let_go(&current);
		choose(asked, id);
		current.creator = false;
	}
	if (!current.asked[0])
		return NULL;
	output = malloc(sizeof(*output));
	if (output) {
		*output = current;
		current.partial.held = false;
	}
	let_go(&current);
	return output;
}

static int write_through_claim(const struct khprof_output *output, const char *data, size_t size)
{
	const int fd = output->partial.fd;
	int err;

	/* A fork may have written to the file already, whole or in part. */
	if (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET))
		return -errno;
	err = khprof_write_all(fd, data, size);
	if (!err && fsync(fd))
		err = -errno;
	if (err && is_held_at(output, output->partial_path))
		unlink(output->partial_path);
	/* If this fails, the record is still there under the other name. */
	else if (!err && rename(output->partial_path, output->path))
		err = -errno;
	return err;
}

static int save_last(struct khprof_output *output, const struct khprof_snapshot *snapshot)
{
	struct stat status;
	size_t size;
	char *data;
	int err;

	/* The claim may be closed, removed with its directory, or used by another fork. */
	if (!khprof_file_intact(&output->partial) || fstat(output->partial.fd, &status) ||
	    !status.st_nlink || is_held_at(output, output->path)) {
		drop_claim(output);
		return khprof_save(snapshot, output->path);
	}
	err = khprof_snapshot_encode(snapshot, &data, &size);
	if (!err)
		err = write_through_claim(output, data, size);
	free(data);
	return err;
}

/*
 * Saves a run that other processes carry on. They may never save it, so this snapshot stands in
 * until they do. It replaces no existing file.
 */
static int save_meanwhile(const struct khprof_output *output,
			  const struct khprof_snapshot *snapshot)
{
	if (!khprof_file_intact(&output->partial) || !is_held_at(output, output->partial_path) ||
	    !access(output->path, F_OK))
		return 0;
	return khprof_save(snapshot, output->path);
}

int khprof_output_save(struct khprof_output *output, const struct khprof_snapshot *snapshot)
{
	const bool owner = output->owner == getpid();
	int err = output->error;

	if (khprof_file_intact(&output->partial))
		lock_byte(output->partial.fd, F_SETLKW, F_WRLCK, WRITING_BYTE);
	if (err || !snapshot) {
		let_go(output);
	} else if (snapshot->summary.row->ended || (owner && !output->creator)) {
		err = save_last(output, snapshot);
	} else {
		err = save_meanwhile(output, snapshot);
		/* Only the owner reports a failure to save. */
		err = owner ? err : 0;
	}
	khprof_file_close(&output->partial);
	free(output);
	return err;
}

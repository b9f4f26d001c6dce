// SPDX-License-Identifier: MIT
#include "formats/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/errors.h"
#include "base/memory.h"
#include "lib/base/atomic_file.h"
#include "lib/observe/writable.h"

#define PIECE_SIZE (1 << 18)
#define KEPT_SUFFIX ".json"

static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t written = write(fd, data, size);

		if (written >= 0) {
			data += written;
			size -= written;
		} else if (errno == EAGAIN) {
			/* A recorded command can leave the descriptor non-blocking. */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

static bool succeeded(int err, const char *destination)
{
	if (err)
		complain("cannot write to %s: %s", destination, strerror(-err));
	errno = -err;
	return !err;
}

/*
 * Output that is not written yet. A file is replaced all at once, so its whole text is held here.
 * Output for a descriptor is passed on in pieces.
 */
struct pending {
	int fd; /* negative when the output is for a file */
	int err;
	char *data;
	size_t size;
	size_t room;
};

static void pass_on(struct pending *pending)
{
	pending->err = pending->err ?: write_all(pending->fd, pending->data, pending->size);
	pending->size = 0;
}

/*
 * The write function of the stream that a format prints to. open_memstream() is not used because it
 * copies and clears its buffer as it grows, which can take three times the memory.
 */
static ssize_t take(void *cookie, const char *data, size_t size)
{
	struct pending *pending = cookie;

	if (size > pending->room - pending->size) {
		pending->room += pending->room / 2 + size;
		pending->data = allocated(realloc(pending->data, pending->room));
	}
	memcpy(pending->data + pending->size, data, size);
	pending->size += size;
	if (pending->fd >= 0 && pending->size >= PIECE_SIZE)
		pass_on(pending);
	return (ssize_t)size;
}

/* Writes to @fd, or if that is negative, replaces the file @name. Returns 0 or -errno. */
static int output(int fd, const char *name, document_writer *write_to, const void *document)
{
	struct pending pending = { .fd = fd, .data = allocated(malloc(BUFSIZ)), .room = BUFSIZ };
	FILE *out = allocated(fopencookie(&pending, "w", (cookie_io_functions_t){ .write = take }));
	const bool former = require_memory(true);

	write_to(out, document);
	if (ferror(out) || fclose(out))
		out_of_memory();
	require_memory(former);
	if (fd < 0)
		pending.err = khprof_write_file(name, pending.data, pending.size);
	else
		pass_on(&pending);
	free(pending.data);
	return pending.err;
}

bool output_check(const char *path)
{
	return !strcmp(path, "-") || succeeded(khprof_check_writable(path), path);
}

static int descriptor_of(const char *path)
{
	return !path ? STDERR_FILENO : !strcmp(path, "-") ? STDOUT_FILENO : -1;
}

bool output_document(const char *path, document_writer *write_to, const void *document)
{
	const int fd = descriptor_of(path);
	const char *name = !path ? "standard error" : fd < 0 ? path : "standard output";

	return succeeded(output(fd, name, write_to, document), name);
}

struct formatted {
	const struct format *format;
	const struct record *record;
	const struct selection *selection;
};

static void write_formatted(FILE *out, const void *document)
{
	const struct formatted *formatted = document;

	format_write(out, formatted->format, formatted->record, formatted->selection);
}

static bool deliver(const char *path, const struct format *format, const struct record *record,
		    const struct selection *selection)
{
	if (format->binary && descriptor_of(path) >= 0 && isatty(descriptor_of(path))) {
		complain("%s is binary, and not for a terminal: redirect it to a file",
			 format->name);
		return false;
	}
	return output_document(path, write_formatted,
			       &(struct formatted){ format, record, selection });
}

bool output_selection(const char *path, const struct format *format, const struct record *record,
		      const struct selection *selection)
{
	struct record *selected;
	bool ok;

	if (selection_is_empty(selection))
		return deliver(path, format, record, selection);
	selected = selection_apply(selection, record);
	ok = selected && deliver(path, format, selected, selection);
	record_free(selected);
	return ok;
}

bool output_to_path(const char *path, const struct format *format, const struct record *record)
{
	return deliver(path, format, record, &(struct selection){ 0 });
}

/* Saves @record in a new file in @directory, which only its owner can read. */
static bool keep_in(const char *directory, const struct record *record)
{
	char path[PATH_MAX];
	int fd, err;

	if (!directory || !*directory)
		return false;
	snprintf(path, sizeof(path), "%s/khprof-XXXXXX" KEPT_SUFFIX, directory);
	fd = mkostemps(path, strlen(KEPT_SUFFIX), O_CLOEXEC);
	if (fd < 0)
		return false;
	err = output(fd, path, write_formatted,
		     &(struct formatted){ format_named("json"), record });
	if (close(fd) || err) {
		unlink(path);
		return false;
	}
	complain("the record is kept in %s", path);
	return true;
}

void output_keep(const struct record *record)
{
	const char *const directories[] = { getenv("TMPDIR"), "/tmp", "/var/tmp", getenv("HOME"),
					    "." };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		if (keep_in(directories[i], record))
			return;
	}
	complain("the record could not be kept elsewhere either");
}

bool output_record(const char *path, const struct record *record)
{
	const bool written = output_to_path(path, format_named("json"), record);

	if (!written)
		output_keep(record);
	return written;
}

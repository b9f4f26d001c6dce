// SPDX-License-Identifier: MIT
#include "format.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "atomic_file.h"
#include "cli.h"

#define PIECE_SIZE (1 << 18)
#include "html/html.h"

static const struct format formats[] = {
	{ "text", "a report for people (the default)", write_report },
	{ "json", "the record, with every figure exact", write_json },
	{ "trace", "a timeline for Perfetto, in the Trace Event format", write_trace },
	{ "html", "one page with pictures, for a browser", write_html },
	{ "prometheus", "series for Prometheus, in its text format", write_prometheus },
	{ "keyhog-v1", "KeyHog's aggregate record", write_keyhog_v1 },
	{ "keyhog-v2", "KeyHog's causal record", write_keyhog_v2 },
};

const struct format *format_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(formats[i].name, name))
			return &formats[i];
	}
	usage_error("unknown format '%s'", name);
}

void format_help(void)
{
	puts("Formats:");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		printf("  %-18s %s\n", formats[i].name, formats[i].summary);
}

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
	return !err;
}

/* A file is replaced all at once. What goes to a descriptor need not be held until the end. */
struct pending {
	int fd; /* or negative */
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

/* open_memstream() copies and clears as it grows, which can take three times the memory. */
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

/* Writes to @fd, or if that is negative, replaces the file @name. */
static bool output(int fd, const char *name, const struct format *format,
		   const struct record *record)
{
	struct pending pending = { .fd = fd, .data = allocated(malloc(BUFSIZ)), .room = BUFSIZ };
	FILE *out = allocated(fopencookie(&pending, "w", (cookie_io_functions_t){ .write = take }));

	format->write(out, record);
	if (ferror(out) || fclose(out))
		out_of_memory();
	if (fd < 0)
		pending.err = khprof_write_file(name, pending.data, pending.size);
	else
		pass_on(&pending);
	free(pending.data);
	return succeeded(pending.err, name);
}

bool output_check(const char *path)
{
	return !strcmp(path, "-") || succeeded(khprof_check_writable(path), path);
}

bool output_to_path(const char *path, const struct format *format, const struct record *record)
{
	if (!strcmp(path, "-"))
		return output(STDOUT_FILENO, "standard output", format, record);
	return output(-1, path, format, record);
}

bool output_to_stderr(const struct format *format, const struct record *record)
{
	return output(STDERR_FILENO, "standard error", format, record);
}

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input.h"
#include "json_record.h"
#include "keyhog/keyhog.h"
#include "snapshot.h"

#define MAX_MIB 256
#define MAX_SIZE ((size_t)MAX_MIB << 20)

struct contents {
	char *data; /* followed by a NUL */
	size_t size;
};

static int read_all(int fd, struct contents *contents)
{
	struct stat status;
	size_t room = 0;
	ssize_t got;

	if (!fstat(fd, &status) && status.st_size > (off_t)MAX_SIZE)
		return -EFBIG;
	do {
		if (contents->size == room) {
			room = MIN(room * 2 + 65536, MAX_SIZE + 1);
			contents->data = allocated(realloc(contents->data, room + 1));
		}
		got = TEMP_FAILURE_RETRY(
			read(fd, contents->data + contents->size, room - contents->size));
		if (got < 0)
			return -errno;
		contents->size += got;
		if (contents->size > MAX_SIZE)
			return -EFBIG;
	} while (got);
	contents->data[contents->size] = '\0';
	return 0;
}

static struct record *decode_snapshot(const struct contents *contents, struct cause *cause)
{
	struct khprof_snapshot *snapshot;
	const char *problem = NULL;
	struct record *record;
	int err;

	err = khprof_snapshot_parse(contents->data, contents->size, &snapshot, &problem);
	if (err) {
		cause_set(cause, "%s", err == -ENOMEM ? strerror(-err) : problem);
		return NULL;
	}
	record = record_from_snapshot(snapshot);
	khprof_snapshot_free(snapshot);
	return record;
}

/* The contents tell the format; the file's name plays no part. */
static struct record *decode(const struct contents *contents, struct cause *cause)
{
	size_t prefix = MIN(contents->size, KHPROF_FILE_MAGIC_SIZE);
	struct record *record;
	json_object *document;

	if (prefix && !memcmp(contents->data, KHPROF_FILE_MAGIC, prefix))
		return decode_snapshot(contents, cause);

	document = document_parse(contents->data, contents->size, cause);
	if (!document)
		return NULL;
	record = keyhog_recognises(document) ? record_from_keyhog(document, cause) :
					       record_from_json(document, cause);
	json_object_put(document);
	return record;
}

struct record *input_from_file(const char *path)
{
	const bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	struct contents contents = { 0 };
	int err = fd < 0 ? -errno : read_all(fd, &contents);
	struct record *record = NULL;
	struct cause cause;

	if (fd >= 0 && !is_stdin)
		close(fd);
	if (err == -EFBIG)
		cause_set(&cause, "the file is larger than %d MiB", MAX_MIB);
	else if (err)
		cause_set(&cause, "%s", strerror(-err));
	else
		record = decode(&contents, &cause);
	free(contents.data);

	if (!record)
		complain("cannot read %s: %s", is_stdin ? "standard input" : path, cause.text);
	return record;
}

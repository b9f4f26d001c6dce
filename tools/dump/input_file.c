// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "contents.h"
#include "input.h"
#include "json_record.h"
#include "keyhog/keyhog.h"
#include "snapshot.h"

/* Up to here, the parser is quick, and its messages are the more exact. */
#define GLANCE_SIZE (1 << 20)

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

	if (contents->size > GLANCE_SIZE && !document_glance(contents->data, contents->size, cause))
		return NULL;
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
	struct record *record = NULL;
	struct cause cause;

	if (fd < 0)
		cause_set(&cause, "%s", strerror(errno));
	else if (contents_read(fd, &contents, &cause))
		record = decode(&contents, &cause);
	if (fd >= 0 && !is_stdin)
		close(fd);
	free(contents.data);

	if (!record)
		complain("cannot read %s: %s", is_stdin ? "standard input" : path, cause.text);
	return record;
}

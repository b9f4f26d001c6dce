// SPDX-License-Identifier: MIT
/* Reads the records of one file, which is a saved snapshot, or JSON of khprof's or KeyHog's. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/contents.h"
#include "input/from_snapshot.h"
#include "input/input.h"
#include "json/json.h"
#include "keyhog/keyhog.h"
#include "lib/snapshot/snapshot.h"

static struct record *decode_snapshot(const struct contents *contents, struct cause *cause)
{
	struct khprof_snapshot *snapshot;
	const char *problem = NULL;
	struct record *record;
	int err;

	err = khprof_snapshot_parse(contents->data, contents->size, &snapshot, &problem);
	if (err == -ENOMEM)
		out_of_memory();
	if (err) {
		cause_set(cause, "%s", problem);
		return NULL;
	}
	record = record_from_snapshot(snapshot);
	khprof_snapshot_free(snapshot);
	return record;
}

/* Returns false if @record is NULL, which stands for a failure to read it. */
static bool add_record(struct records *records, struct record *record)
{
	if (!record)
		return false;
	records->row = room_for_another(records->row, records->count, sizeof(void *));
	records->row[records->count++] = record;
	return true;
}

void records_free(struct records *records)
{
	for_each_row(record, *records)
		record_free(*record);
	free(records->row);
}

static bool is_prediction(json_object *document)
{
	const char *schema = json_object_get_string(json_object_object_get(document, "schema"));

	return schema && !strcmp(schema, PREDICTION_SCHEMA);
}

static bool is_of_a_known_kind(const struct documents *documents, struct cause *cause)
{
	json_object *heading;
	const bool ok = documents_heading(documents, &heading, cause) &&
			(!heading || keyhog_recognises(heading) || is_prediction(heading) ||
			 record_json_check_version(heading, cause));

	json_object_put(heading);
	return ok;
}

static bool decode_json(struct documents *documents, struct records *records,
			json_object **prediction, struct cause *cause)
{
	do {
		json_object *document = documents_next(documents, cause);
		struct record *record;
		struct cause flaw;

		if (!document)
			return records->count && documents->cut;
		if (is_prediction(document)) {
			if (prediction && !records->count && documents_ended(documents)) {
				*prediction = unfold(document);
				return true;
			}
			json_object_put(document);
			cause_set(
				cause,
				"it holds a prediction, which only show reads, from a file of its own");
			return false;
		}
		record = keyhog_recognises(document) ? record_from_keyhog(unfold(document), &flaw) :
						       record_from_json(document, &flaw);
		json_object_put(document);
		if (add_record(records, record))
			continue;
		if (records->count)
			cause_set(cause, "line %zu: %s", documents_line(documents), flaw.text);
		else
			*cause = flaw;
		return false;
	} while (!documents_ended(documents));
	return true;
}

/* The contents tell the format; the file's name plays no part. */
static bool decode(const struct contents *contents, struct records *records, bool *cut,
		   json_object **prediction, struct cause *cause)
{
	const size_t prefix = MIN(contents->size, KHPROF_FILE_MAGIC_SIZE);
	struct documents documents;

	if (prefix && !memcmp(contents->data, KHPROF_FILE_MAGIC, prefix))
		return add_record(records, decode_snapshot(contents, cause));
	if (!documents_open(&documents, contents->data, contents->size, cause) ||
	    !is_of_a_known_kind(&documents, cause) ||
	    !decode_json(&documents, records, prediction, cause))
		return false;
	*cut = contents->cut || documents.cut;
	return true;
}

/* Interrupting watch also cuts short a gzip that it is piped into, but the whole lines are good. */
static bool has_whole_lines(const struct contents *contents)
{
	return contents->cut && *contents->data == '{' && strstr(contents->data, "\n{");
}

bool input_records(const char *path, struct records *records, bool *cut, json_object **prediction)
{
	const bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	struct contents contents = { 0 };
	struct cause cause;
	bool ok = false;

	*records = (struct records){ 0 };
	*cut = false;
	if (fd < 0)
		cause_set(&cause, "%s", strerror(errno));
	else if (contents_read(fd, &contents, &cause) || has_whole_lines(&contents))
		ok = decode(&contents, records, cut, prediction, &cause);
	if (fd >= 0 && !is_stdin)
		close(fd);
	free(contents.data);

	if (!ok) {
		complain("cannot read %s: %s", is_stdin ? "standard input" : path, cause.text);
		records_free(records);
	}
	return ok;
}

// SPDX-License-Identifier: MIT
/*
 * Reads and writes whole files of KeyHog's, so that a round trip loses nothing.
 *
 * A file is read into the model, and the model is written back at once. The differences between
 * that result and the file are the residue, which is all that record.keyhog keeps. A file that
 * KeyHog itself recorded is called foreign.
 */
#include "keyhog/keyhog.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "findings/findings.h"
#include "json/json.h"
#include "keyhog/changes.h"
#include "keyhog/parts.h"
#include "model/trim.h"

/*
 * OWN_KEY holds khprof's record inside a KeyHog file that khprof wrote. RESIDUE_KEY holds the
 * residue inside a khprof record.
 */
#define OWN_KEY "khprof"
#define RESIDUE_KEY "keyhog"

/*
 * KeyHog's readers refuse a larger file, and its writers keep no more spans and events than these.
 */
#define MAX_FILE_SIZE ((size_t)64 << 20)
#define MAX_SPANS 65536U
#define MAX_EVENTS 16384U

struct version {
	const char *format;
	const struct shape *shape;
};

static const struct version v1 = { "keyhog-v1", &shape_v1 }, v2 = { "keyhog-v2", &shape_v2 };

static const char *text_of(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

static bool is_v1(json_object *document)
{
	return !strncmp(text_of(document, "schema"), KEYHOG_V1_SCHEMA,
			strlen(KEYHOG_V1_SCHEMA) - 1);
}

bool keyhog_recognises(json_object *document)
{
	return is_v1(document) ||
	       !strcmp(text_of(json_object_object_get(document, "envelope"), "schema"),
		       KEYHOG_V2_SCHEMA);
}

/* Returns @document as @version. The caller's reference to @document passes to this function. */
static struct node convert(struct node document, const struct version *version)
{
	struct node converted;

	if (document.shape == version->shape)
		return document;
	converted = version == &v1 ? convert_to_v1(document) : convert_to_v2(document);
	json_object_put(document.json);
	return converted;
}

static struct node keyhog_keys(const struct record *record, const struct version *version,
			       bool foreign)
{
	struct record wanted = *record;

	/* v1 has no spans, so leaving them out here only saves work. */
	if (version == &v1)
		wanted.timeline.spans.kept.count = 0;
	return convert(write_v2(&wanted, foreign), version);
}

static void add_own_key(struct node document, const struct record *record)
{
	json_object *own = record_to_json(record);

	json_object_object_del(own, RESIDUE_KEY);
	document_add(document.json, OWN_KEY, own);
}

/* Reading */

/* This check comes before that of the shape, since a newer version can have any shape. */
static bool check_version(json_object *document, const struct version *version, struct cause *cause)
{
	json_object *envelope = json_object_object_get(document, "envelope");
	json_object *number =
		version == &v1 ?
			json_object_object_get(document, "version") :
			json_object_object_get(json_object_object_get(envelope, "schema_version"),
					       "major");
	const uint64_t found = json_object_get_uint64(number);

	if (version == &v1 && strcmp(text_of(document, "schema"), KEYHOG_V1_SCHEMA) != 0)
		cause_set(
			cause,
			"schema \"%.60s\" is another or a newer version than this khprof-dump reads, which is \"%s\"",
			text_of(document, "schema"), KEYHOG_V1_SCHEMA);
	else if (!json_object_is_type(number, json_type_int) ||
		 (version == &v1 ? found <= KEYHOG_V1_VERSION : found == KEYHOG_V2_MAJOR))
		return true;
	else
		cause_set(cause,
			  "%s %" PRIu64 " is %s than this khprof-dump, which reads version %d",
			  version == &v1 ? "version" : "envelope.schema_version.major", found,
			  found > KEYHOG_V2_MAJOR ? "newer" : "older",
			  version == &v1 ? KEYHOG_V1_VERSION : KEYHOG_V2_MAJOR);
	return false;
}

/* Leaves record.keyhog NULL for a file that is just as khprof would write it. */
static void keep_residue(struct record *record, const struct version *version, bool foreign,
			 json_object *changes)
{
	if (!foreign && !json_object_array_length(changes)) {
		json_object_put(changes);
		return;
	}
	record->keyhog = allocated(json_object_new_object());
	document_add(record->keyhog, "format", json_text(version->format));
	document_add(record->keyhog, "recorded_by", json_text(foreign ? "keyhog" : "khprof"));
	document_add(record->keyhog, "changes", changes);
}

/* Whether KeyHog's keys still tell of the run that khprof wrote them for. */
static bool same_run(struct node file, struct node written)
{
	static const char *const paths[] = { "identity.run_id", "status", "wall_time_ns" };
	const struct node stages = node_at(file, "stages"), ours = node_at(written, "stages");
	bool same = node_count(stages) == node_count(ours);

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		same &= json_object_equal(node_at(file, paths[i]).json,
					  node_at(written, paths[i]).json);
	for_each_node(stage, stages) {
		for (const struct binding *key = stage_bindings; key->path; key++)
			same &= json_object_equal(
				node_at(stage, key->path).json,
				node_at(node_row(ours, stage.index), key->path).json);
	}
	return same;
}

/* The record under OWN_KEY, or NULL if there is none that can be used. */
static struct record *read_own(struct node file, const struct version *version)
{
	json_object *own = json_object_object_get(file.json, OWN_KEY);
	struct cause ignored;
	struct record *record = own ? record_from_json(own, &ignored) : NULL;
	struct node written;

	if (!record)
		return NULL;
	written = keyhog_keys(record, version, false);
	if (!record->keyhog && same_run(file, written)) {
		document_add(written.json, OWN_KEY, json_object_get(own));
		keep_residue(record, version, false, changes_between(written.json, file.json));
	} else {
		record_free(record);
		record = NULL;
	}
	json_object_put(written.json);
	return record;
}

static struct record *read_foreign(struct node file, const struct version *version)
{
	const struct node held = { file.shape, json_object_get(file.json) };
	struct node document = convert(held, &v2);
	struct record *record = read_v2(document);

	json_object_put(document.json);
	if (json_object_object_get(file.json, OWN_KEY))
		add_gap(record, "khprof-key",
			"the key \"khprof\" is unreadable or disagrees with KeyHog's keys, and was not used",
			KHPROF_UNKNOWN);
	document = keyhog_keys(record, version, true);
	keep_residue(record, version, true, changes_between(document.json, file.json));
	json_object_put(document.json);
	if (!record->findings.count)
		record_diagnose(record);
	return record;
}

struct record *record_from_keyhog(json_object *document, struct cause *cause)
{
	const struct version *version = is_v1(document) ? &v1 : &v2;
	const struct node file = { version->shape, document };

	if (!check_version(document, version, cause) ||
	    !shape_check(file.shape, document, ANY_SPELLING, cause))
		return NULL;
	return read_own(file, version) ?: read_foreign(file, version);
}

/* Writing */

static bool is_foreign(const struct record *record)
{
	return !strcmp(text_of(record->keyhog, "recorded_by"), "keyhog");
}

/*
 * Rebuilds the file that the record was read from, as @version. The node has no value if that
 * cannot be done.
 */
static struct node restore(const struct record *record, const struct version *version)
{
	const struct version *origin = strcmp(text_of(record->keyhog, "format"), v1.format) ? &v2 :
											      &v1;
	struct cause cause = { "a change has no place in the file" };
	struct node file;

	if (!record->keyhog || (origin != version && !is_foreign(record)))
		return (struct node){ 0 };
	file = keyhog_keys(record, origin, is_foreign(record));
	if (!is_foreign(record))
		add_own_key(file, record);

	if (!changes_apply(file.json, json_object_object_get(record->keyhog, "changes")) ||
	    !shape_check(file.shape, file.json, ANY_SPELLING, &cause)) {
		complain("the record's key \"" RESIDUE_KEY
			 "\" does not fit it, and is left out: %s",
			 cause.text);
	} else {
		/*
		 * Names from a later KeyHog are written back only in the format that they came in.
		 */
		file = convert(file, version);
		if (origin == version || shape_check(file.shape, file.json, KNOWN_SPELLING, &cause))
			return file;
	}
	json_object_put(file.json);
	return (struct node){ 0 };
}

/* No string holds a bare newline, so the spaces after one are all indentation. */
static size_t unindent(char *text, size_t size)
{
	bool line_start = false;
	size_t kept = 0;

	for (size_t i = 0; i + 1 < size; i++) {
		line_start = text[i] == '\n' || (line_start && text[i] == ' ');
		if (!line_start)
			text[kept++] = text[i];
	}
	text[kept] = '\n';
	return kept + 1;
}

/*
 * Prints and releases @document. If it is too large for KeyHog and @can_shrink, prints nothing and
 * returns false.
 */
static bool print(FILE *out, json_object *document, bool can_shrink)
{
	char *text = NULL;
	size_t size = 0;
	FILE *memory = allocated(open_memstream(&text, &size));
	bool fits;

	document_print(memory, document);
	if (ferror(memory) || fclose(memory))
		out_of_memory();
	if (size > MAX_FILE_SIZE)
		size = unindent(text, size);
	fits = size <= MAX_FILE_SIZE;
	if (fits || !can_shrink)
		fwrite(text, 1, size, out);
	if (!fits && !can_shrink)
		complain("the record is larger than the 64 MiB that KeyHog reads");
	free(text);
	return fits || !can_shrink;
}

/* A message has a limit on its length, so many names take several. */
static void say_which_stages_are_left_out(const struct record *record,
					  const struct version *version)
{
	char names[2048] = "";

	for (size_t i = 0; i < record->stages.count; i++) {
		const char *name = record->stages.row[i].name;
		const size_t used = strlen(names);

		if (name_index(keyhog_stages, name) < 0)
			snprintf(names + used, sizeof(names) - used, "%s%s", used ? ", " : "",
				 name);
		if (*names &&
		    (i + 1 == record->stages.count || strlen(names) > sizeof(names) / 2)) {
			complain(
				"%s cannot hold these stages, which are only under its key \"" OWN_KEY
				"\": %s",
				version->format, names);
			*names = '\0';
		}
	}
}

static void write_keyhog(FILE *out, const struct record *record, const struct version *version)
{
	struct node document = restore(record, version);
	struct record trimmed = *record;

	if (document.json) {
		print(out, document.json, false);
		return;
	}
	for (unsigned int halvings = 0;; halvings++) {
		keep_newest(trimmed.timeline.spans, MAX_SPANS >> halvings);
		keep_newest(trimmed.timeline.links, MAX_SPANS >> halvings);
		keep_newest(trimmed.timeline.switches, MAX_SPANS >> halvings);
		keep_newest(trimmed.timeline.events, MAX_EVENTS >> halvings);
		keep_newest(trimmed.timeline.routes, MAX_EVENTS >> halvings);
		document = keyhog_keys(&trimmed, version, false);
		add_own_key(document, &trimmed);
		if (print(out, document.json, MAX_EVENTS >> halvings > 1024))
			break;
	}
	/* If the file was not written, that is all there is to say. */
	if (!fflush(out) && !ferror(out))
		say_which_stages_are_left_out(record, version);
}

void write_keyhog_v1(FILE *out, const struct record *record)
{
	write_keyhog(out, record, &v1);
}

void write_keyhog_v2(FILE *out, const struct record *record)
{
	write_keyhog(out, record, &v2);
}

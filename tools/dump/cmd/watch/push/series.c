// SPDX-License-Identifier: MIT
#include "cmd/watch/push/series.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/cli.h"
#include "model/record.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define KEY_CHARACTERS LETTERS "0123456789_."
#define NAME_CHARACTERS KEY_CHARACTERS "-/"
#define KEY_PREFIX "span_"

static const char *const taken_keys[] = { "program", "pyroscope_spy", "service_name",
					  "stage",   "thread",	      NULL };

void series_set_application(struct series *series, const char *name)
{
	if (!*name || name[strspn(name, NAME_CHARACTERS)])
		usage_error("--application must be of letters, digits and _.-/, not '%s'", name);
	series->application = name;
}

static bool key_is_taken(const struct series *series, const char *key, size_t length)
{
	for (const char *const *taken = taken_keys; *taken; taken++) {
		if (!strncmp(*taken, key, length) && !(*taken)[length])
			return true;
	}
	for (size_t i = 0; i < series->label_count; i++) {
		if (!strncmp(series->label[i], key, length + 1))
			return true;
	}
	return false;
}

static bool is_sound_value(const char *value)
{
	for (const char *at = value; *at; at++) {
		if (*at < ' ' || *at > '~' || strchr(",{}", *at))
			return false;
	}
	return *value;
}

void series_add_label(struct series *series, const char *label)
{
	const size_t length = strspn(label, KEY_CHARACTERS);

	if (!strspn(label, LETTERS) || label[length] != '=')
		usage_error("--label must be KEY=VALUE, with a key of a letter and then letters, "
			    "digits, _ and ., not '%s'",
			    label);
	if (!is_sound_value(label + length + 1))
		usage_error("--label needs a value in ASCII without commas or braces, not '%s'",
			    label);
	if (key_is_taken(series, label, length))
		usage_error("the label '%.*s' is set already", (int)length, label);
	if (series->label_count == MAX_STATIC_LABELS)
		usage_error("--label can be given %d times at most", MAX_STATIC_LABELS);
	series->label[series->label_count++] = label;
}

static void mend(char *text, const char *allowed)
{
	while (*(text += strspn(text, allowed)))
		*text = '_';
}

char *series_name(const struct series *series, const char *program)
{
	char *mended = allocated(strdup(program && *program ? program : "unknown")), *name;
	size_t size;
	FILE *out = allocated(open_memstream(&name, &size));

	mend(mended, NAME_CHARACTERS);
	fprintf(out, "%s{program=%s", series->application ?: mended, mended);
	for (size_t i = 0; i < series->label_count; i++)
		fprintf(out, ",%s", series->label[i]);
	fputc('}', out);
	if (fclose(out))
		out_of_memory();
	free(mended);
	return name;
}

/*
 * Returns a key that Pyroscope accepts. One that is reserved or does not begin with a letter gets a
 * prefix: a key that begins with two underscores would be an instruction to the server.
 */
static const char *mended_key(struct record *record, const char *key)
{
	const size_t room = sizeof(KEY_PREFIX) + strlen(key);
	const bool plain = strspn(key, LETTERS) && name_index(taken_keys, key) < 0;
	char *mended;

	if (plain && !key[strspn(key, KEY_CHARACTERS)])
		return key;
	mended = record_alloc(record, room, 1);
	snprintf(mended, room, "%s%s", plain ? "" : KEY_PREFIX, key);
	mend(mended, KEY_CHARACTERS);
	return mended;
}

static void mend_labels(struct record *record, const struct labels *labels)
{
	for (size_t i = 0; i < labels->count; i++)
		labels->row[i].key = mended_key(record, labels->row[i].key);
}

void series_mend_keys(struct record *record)
{
	for_each_row(sample, record->profiles.cpu.samples)
		mend_labels(record, &sample->site.labels);
	for_each_row(sample, record->profiles.offcpu.samples)
		mend_labels(record, &sample->site.labels);
	for_each_row(stage, record->labelled_stages)
		mend_labels(record, &stage->labels);
}

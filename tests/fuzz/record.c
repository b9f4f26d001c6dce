// SPDX-License-Identifier: GPL-2.0
/* Fuzz target: any file that khprof-dump reads, and above all its JSON and KeyHog's. */
#include "model/record.h"

#include <json-c/json.h>
#include <json-c/json_visit.h>

#include "base/errors.h"
#include "fuzz.h"
#include "input/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct record *record = input_from_file(file_holding(data, size));

	if (record)
		check_record(record);
	record_free(record);
	return 0;
}

struct place {
	json_object *value;
	json_object *parent;
	const char *key; /* NULL in an array */
	size_t index;
};

struct draw {
	enum json_type type;
	uint64_t seen;
	struct place place;
};

static int consider(json_object *value, int flags, json_object *parent, const char *key,
		    size_t *index, void *arg)
{
	struct draw *draw = arg;

	if (parent && !flags && json_object_is_type(value, draw->type) && !roll(++draw->seen))
		draw->place = (struct place){ value, parent, key, index ? *index : 0 };
	return JSON_C_VISIT_RETURN_CONTINUE;
}

/* Picks a random value of @type. The result has no parent if the document has no such value. */
static struct place any_place(json_object *document, enum json_type type)
{
	struct draw draw = { type };

	json_c_visit(document, 0, consider, &draw);
	return draw.place;
}

static json_object *copy_of(json_object *value)
{
	json_object *copy = NULL;

	if (value)
		json_object_deep_copy(value, &copy, NULL);
	return copy;
}

static json_object *any_text(void)
{
	static const char *const texts[] = {
		"",   "\x1b[2J\n", "</script>\"'&\\", "\xff\xc3", "\xe2\x80\xae\xe6\xbc\xa2",
		"-1", "%s%n",	   "a;b c=d",
	};
	char text[300];

	if (roll(8))
		return json_object_new_string(texts[roll(ARRAY_SIZE(texts))]);
	memset(text, 'w', sizeof(text));
	return json_object_new_string_len(text, (int)roll(sizeof(text)));
}

static json_object *replacement(json_object *document, enum json_type type)
{
	if (!roll(16))
		return copy_of(
			any_place(document, (enum json_type)roll(json_type_string + 1)).value);
	if (type == json_type_int || type == json_type_null)
		return roll(16) ? json_object_new_uint64(roll_number()) : NULL;
	if (type == json_type_string && roll(2))
		return any_text();
	return copy_of(any_place(document, type).value);
}

static void edit_array(json_object *array)
{
	const size_t length = json_object_array_length(array), index = roll(length);

	if (length && roll(2))
		json_object_array_add(array, copy_of(json_object_array_get_idx(array, index)));
	else if (length)
		json_object_array_del_idx(array, index, roll(2) ? 1 : length - index);
}

static void edit(json_object *document)
{
	static const enum json_type types[] = {
		json_type_int,	 json_type_int,	   json_type_int,    json_type_int,
		json_type_int,	 json_type_int,	   json_type_int,    json_type_null,
		json_type_array, json_type_array,  json_type_string, json_type_string,
		json_type_array, json_type_object, json_type_double, json_type_boolean,
	};
	const enum json_type type = types[roll(ARRAY_SIZE(types))];
	const struct place place = any_place(document, type);

	if (!place.parent)
		return;
	if (type == json_type_array)
		edit_array(place.value);
	else if (!place.key)
		json_object_array_put_idx(place.parent, place.index, replacement(document, type));
	else if (roll(16))
		json_object_object_add(place.parent, place.key, replacement(document, type));
	else
		json_object_object_del(place.parent, place.key);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	char *text = allocated(strndup((const char *)data, size));
	json_object *document = json_tokener_parse(text);
	const char *edited;
	size_t length;

	free(text);
	dice_seed(seed);
	if (!document || !roll(8)) {
		json_object_put(document);
		return LLVMFuzzerMutate(data, size, room);
	}
	for (uint64_t edits = 1 + roll(6); edits--;)
		edit(document);
	edited = json_object_to_json_string_length(document, JSON_C_TO_STRING_PLAIN, &length);
	size = splice_bytes(data, size, room, 0, size, edited, length);
	json_object_put(document);
	return size;
}

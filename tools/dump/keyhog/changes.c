// SPDX-License-Identifier: MIT
#include "keyhog/changes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "json/json.h"
#include "keyhog/node.h"

/* A record may nest 64 deep, and a change's value begins at the fifth level. */
#define DOCUMENT_LEVELS 64
#define VALUE_LEVELS (DOCUMENT_LEVELS - 4)

/* One key or index of a path, linked to the step before it. */
struct step {
	const struct step *before;
	const char *key; /* NULL in an array */
	size_t index;
};

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The order of a file's keys must not show in the record. The caller frees the result. */
static const char **sorted_keys(json_object *object)
{
	const char **keys = allocated(calloc(json_object_object_length(object) + 1, sizeof(*keys)));
	struct json_object_iter entry;
	size_t count = 0;

	json_object_object_foreachC(object, entry)
		keys[count++] = entry.key;
	qsort(keys, count, sizeof(*keys), by_text);
	return keys;
}

/* Raises *@deepest to the level of the innermost array or object. */
static json_object *sorted_copy(json_object *value, unsigned int level, unsigned int *deepest)
{
	json_object *copy;

	if (json_object_is_type(value, json_type_array)) {
		copy = allocated(json_object_new_array());
		for (size_t i = 0; i < json_object_array_length(value); i++)
			json_push(copy, sorted_copy(json_object_array_get_idx(value, i), level + 1,
						    deepest));
	} else if (json_object_is_type(value, json_type_object)) {
		const char **keys = sorted_keys(value);

		copy = allocated(json_object_new_object());
		for (const char **key = keys; *key; key++)
			document_add(copy, *key,
				     sorted_copy(json_object_object_get(value, *key), level + 1,
						 deepest));
		free(keys);
	} else {
		return json_object_get(value);
	}
	*deepest = MAX(*deepest, level);
	return copy;
}

static json_object *path_to(const struct step *step)
{
	json_object *path;

	if (!step)
		return allocated(json_object_new_array_ext(4));
	path = path_to(step->before);
	json_push(path, step->key ? json_text(step->key) : json_number(step->index));
	return path;
}

static json_object *add_change(json_object *changes, const struct step *step)
{
	json_object *change = allocated(json_object_new_object());

	document_add(change, "path", path_to(step));
	json_push(changes, change);
	return change;
}

static void add_value(json_object *changes, const struct step *step, json_object *value)
{
	unsigned int deepest = 0;
	json_object *change = add_change(changes, step), *copy = sorted_copy(value, 1, &deepest);

	if (deepest <= VALUE_LEVELS) {
		document_add(change, "value", copy);
		return;
	}
	document_add(change, "text", json_text(document_text(copy, JSON_C_TO_STRING_SPACED)));
	json_object_put(copy);
}

static void compare(json_object *changes, const struct step *step, json_object *from,
		    json_object *to);

static void compare_objects(json_object *changes, const struct step *step, json_object *from,
			    json_object *to)
{
	const char **keys = sorted_keys(to);
	struct json_object_iter entry;
	json_object *value;

	json_object_object_foreachC(from, entry) {
		const struct step next = { step, entry.key };

		if (json_object_object_get_ex(to, entry.key, &value))
			compare(changes, &next, entry.val, value);
		else
			add_change(changes, &next);
	}
	for (const char **key = keys; *key; key++) {
		if (!json_object_object_get_ex(from, *key, NULL))
			add_value(changes, &(struct step){ step, *key },
				  json_object_object_get(to, *key));
	}
	free(keys);
}

static bool both_are(json_type type, json_object *from, json_object *to)
{
	return json_object_is_type(from, type) && json_object_is_type(to, type);
}

static void compare(json_object *changes, const struct step *step, json_object *from,
		    json_object *to)
{
	if (from == to)
		return;
	if (both_are(json_type_object, from, to)) {
		compare_objects(changes, step, from, to);
	} else if (both_are(json_type_array, from, to) &&
		   json_object_array_length(from) == json_object_array_length(to)) {
		for (size_t i = 0; i < json_object_array_length(to); i++)
			compare(changes, &(struct step){ step, NULL, i },
				json_object_array_get_idx(from, i),
				json_object_array_get_idx(to, i));
	} else if (!json_object_equal(from, to)) {
		add_value(changes, step, to);
	}
}

json_object *changes_between(json_object *from, json_object *to)
{
	json_object *changes = allocated(json_object_new_array());

	compare(changes, NULL, from, to);
	return changes;
}

static bool is_key_of(json_object *owner, json_object *step)
{
	return json_object_is_type(owner, json_type_object) &&
	       json_object_is_type(step, json_type_string);
}

static bool is_index_of(json_object *owner, json_object *step)
{
	return json_object_is_type(owner, json_type_array) &&
	       json_object_is_type(step, json_type_int) && json_object_get_int64(step) >= 0 &&
	       json_object_get_uint64(step) < json_object_array_length(owner);
}

static json_object *follow(json_object *owner, json_object *step)
{
	if (is_key_of(owner, step))
		return json_object_object_get(owner, json_object_get_string(step));
	if (is_index_of(owner, step))
		return json_object_array_get_idx(owner, json_object_get_uint64(step));
	return NULL;
}

/* Returns whether the change has a value, which the caller then owns. */
static bool new_value(json_object *change, json_object **value)
{
	const char *text = json_object_get_string(json_object_object_get(change, "text"));
	json_tokener *tokener;

	if (!text) {
		const bool present = json_object_object_get_ex(change, "value", value);

		*value = json_copy(*value);
		return present;
	}
	tokener = allocated(json_tokener_new_ex(DOCUMENT_LEVELS + 1));
	*value = json_tokener_parse_ex(tokener, text, -1);
	json_tokener_free(tokener);
	return true;
}

static bool apply(json_object *owner, json_object *change)
{
	json_object *path = json_object_object_get(change, "path"), *last, *value = NULL;
	size_t steps = json_object_is_type(path, json_type_array) ? json_object_array_length(path) :
								    0;

	if (!steps || steps > DOCUMENT_LEVELS)
		return false;
	for (size_t i = 0; i < steps - 1; i++)
		owner = follow(owner, json_object_array_get_idx(path, i));
	last = json_object_array_get_idx(path, steps - 1);

	if (is_index_of(owner, last))
		return new_value(change, &value) &&
		       !json_object_array_put_idx(owner, json_object_get_uint64(last), value);
	if (!is_key_of(owner, last))
		return false;
	if (new_value(change, &value))
		document_add(owner, json_object_get_string(last), value);
	else
		json_object_object_del(owner, json_object_get_string(last));
	return true;
}

bool changes_apply(json_object *document, json_object *changes)
{
	if (!json_object_is_type(changes, json_type_array))
		return false;
	for (size_t i = 0; i < json_object_array_length(changes); i++) {
		if (!apply(document, json_object_array_get_idx(changes, i)))
			return false;
	}
	return true;
}

// SPDX-License-Identifier: MIT
#include "keyhog/node.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "json/json.h"

/* One key of one object. */
struct slot {
	json_object *owner; /* the object, or NULL if the object itself is absent */
	const char *key;
	const struct members *group;
};

json_object *json_text(const char *text)
{
	return allocated(json_object_new_string(text));
}

json_object *json_number(uint64_t number)
{
	return allocated(json_object_new_uint64(number));
}

json_object *json_copy(json_object *value)
{
	json_object *copy = NULL;

	if (value && json_object_deep_copy(value, &copy, NULL))
		out_of_memory();
	return copy;
}

void json_push(json_object *array, json_object *value)
{
	if (json_object_array_add(array, value))
		out_of_memory();
}

static json_object *pair(const char *key, json_object *value, const char *next_key,
			 json_object *next_value)
{
	json_object *object = allocated(json_object_new_object());

	document_add(object, key, value);
	document_add(object, next_key, next_value);
	return object;
}

static json_object *blank(const struct shape *shape, unsigned int form, const char *reason)
{
	json_object *object;

	if (form & NULLABLE)
		return NULL;
	if (form & ARRAY)
		return allocated(json_object_new_array_ext(1));
	if (form & SOURCED)
		return pair("value", blank(shape, EVIDENCE, reason), "source",
			    blank(&shape_source, PLAIN, reason));
	if (form & EVIDENCE)
		return pair("status", json_text("unavailable"), "reason", json_text(reason));
	if (shape->type == json_type_string)
		return json_text(shape->names ? shape->names[0] : "");
	if (shape->type == json_type_boolean)
		return allocated(json_object_new_boolean(false));
	if (shape->type != json_type_object)
		return json_number(0);

	object = allocated(json_object_new_object());
	document_add(object, "version", json_number(shape->version));
	for_each_member(group, key, shape) {
		if (!(group->form & SPARSE))
			document_add(object, *key, blank(group->shape, group->form, reason));
	}
	return object;
}

struct node node_new(const struct shape *shape, const char *reason)
{
	return (struct node){ shape, blank(shape, PLAIN, reason) };
}

static json_object *slot_evidence(struct slot slot)
{
	json_object *held = json_object_object_get(slot.owner, slot.key);

	return slot.group->form & SOURCED ? json_object_object_get(held, "value") : held;
}

static struct node slot_get(struct slot slot)
{
	json_object *value = slot_evidence(slot);

	if (value && (slot.group->form & (EVIDENCE | SOURCED))) {
		json_object *status = json_object_object_get(value, "status");
		const bool recorded = !strcmp(json_object_get_string(status), "recorded");

		value = recorded ? json_object_object_get(value, "value") : NULL;
	}
	return (struct node){ slot.group->shape, value };
}

static void slot_set(struct slot slot, json_object *value)
{
	if (slot.group->form & (EVIDENCE | SOURCED))
		value = pair("status", json_text("recorded"), "value", value);
	if (slot.group->form & SOURCED)
		document_add(json_object_object_get(slot.owner, slot.key), "value", value);
	else
		document_add(slot.owner, slot.key, value);
}

static struct node slot_open(struct slot slot)
{
	if (!slot_get(slot).json)
		slot_set(slot, blank(slot.group->shape, PLAIN, GAP_UNAVAILABLE));
	return slot_get(slot);
}

/* Follows @path to its last key. @enter steps into each key before that one. */
static struct slot find(struct node node, const char *path, struct node (*enter)(struct slot))
{
	const size_t length = strcspn(path, ".");

	for_each_member(group, key, node.shape) {
		const struct slot slot = { node.json, *key, group };

		if (**key == *path && !strncmp(*key, path, length) && !(*key)[length])
			return path[length] ? find(enter(slot), path + length + 1, enter) : slot;
	}
	complain("internal error: KeyHog's records have no key '%s'", path);
	abort();
}

struct node node_at(struct node node, const char *path)
{
	return slot_get(find(node, path, slot_get));
}

size_t node_count(struct node list)
{
	return list.json ? json_object_array_length(list.json) : 0;
}

struct node node_row(struct node list, size_t index)
{
	return (struct node){ list.shape,
			      list.json ? json_object_array_get_idx(list.json, index) : NULL,
			      index };
}

uint64_t node_number(struct node node, const char *path)
{
	json_object *value = node_at(node, path).json;

	return value && json_object_get_int64(value) >= 0 ? json_object_get_uint64(value) :
							    KHPROF_UNKNOWN;
}

const char *node_text(struct node node, const char *path)
{
	return json_object_get_string(node_at(node, path).json);
}

struct node node_open(struct node node, const char *path)
{
	return slot_open(find(node, path, slot_open));
}

struct node node_append(struct node node, const char *path)
{
	const struct node list = node_open(node, path);
	const struct node row = node_new(list.shape, GAP_UNAVAILABLE);

	json_push(list.json, row.json);
	return row;
}

void node_put(struct node node, const char *path, json_object *value)
{
	struct cause ignored;

	if (value && shape_check(node_at(node, path).shape, value, KNOWN_SPELLING, &ignored))
		slot_set(find(node, path, slot_open), value);
	else
		json_object_put(value);
}

void node_put_number(struct node node, const char *path, uint64_t number)
{
	node_put(node, path, json_number(number));
}

void node_put_figure(struct node node, const char *path, uint64_t figure)
{
	if (known(figure))
		node_put_number(node, path, figure);
}

static json_object *parse_whole(const char *text)
{
	const bool negative = *text == '-';
	json_object *number;
	char *end;

	if (!isdigit((unsigned char)text[negative]))
		return NULL;
	errno = 0;
	number = negative ? json_object_new_int64(strtoll(text, &end, 10)) :
			    json_object_new_uint64(strtoull(text, &end, 10));
	if (!errno && !*end)
		return allocated(number);
	json_object_put(number);
	return NULL;
}

void node_put_text(struct node node, const char *path, const char *text)
{
	if (text)
		node_put(node, path,
			 node_at(node, path).shape->type == json_type_int ? parse_whole(text) :
									    json_text(text));
}

void node_explain(struct node node, const char *path, const char *reason, const char *source)
{
	const struct slot slot = find(node, path, slot_get);

	if (!slot.owner || !(slot.group->form & (EVIDENCE | SOURCED)))
		return;
	if (reason && !slot_get(slot).json)
		document_add(slot_evidence(slot), "reason", json_text(reason));
	if (source && (slot.group->form & SOURCED))
		document_add(json_object_object_get(slot.owner, slot.key), "source",
			     json_text(source));
}

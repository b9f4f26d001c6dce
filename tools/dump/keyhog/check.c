// SPDX-License-Identifier: MIT
/* Checks that a document has a shape. A fault's path is put together as the recursion unwinds. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "keyhog/shape.h"
#include "model/record.h"

struct check {
	enum spelling spelling;
	struct cause problem;
	struct cause path;
};

#define FAULT(check, ...) (cause_set(&(check)->problem, __VA_ARGS__), false)

static bool check_value(struct check *check, const struct shape *shape, unsigned int form,
			json_object *value);

static bool within(struct check *check, const char *step)
{
	const struct cause inner = check->path;

	cause_set(&check->path, "%s%s%s", step, *inner.text && *inner.text != '[' ? "." : "",
		  inner.text);
	return false;
}

static bool check_type(struct check *check, json_object *value, json_type type)
{
	static const char *const nouns[] = {
		[json_type_null] = "null",	 [json_type_boolean] = "a boolean",
		[json_type_double] = "a number", [json_type_int] = "a whole number",
		[json_type_array] = "an array",	 [json_type_object] = "an object",
		[json_type_string] = "a string",
	};
	const json_type found = json_object_get_type(value);

	return found == type || FAULT(check, "is %s, but must be %s", nouns[found], nouns[type]);
}

static bool check_whole(struct check *check, const struct shape *shape, json_object *value)
{
	bool in_range;

	/* The parser delivers a whole number past 64 bits as a double. */
	if (json_object_is_type(value, json_type_double)) {
		if (fabs(json_object_get_double(value)) < 0x1p63)
			return FAULT(check, "must be a whole number, in plain digits");
		in_range = false;
	} else if (check_type(check, value, json_type_int)) {
		in_range = json_object_get_int64(value) >= shape->least &&
			   json_object_get_uint64(value) <= shape->most;
	} else {
		return false;
	}
	return in_range || FAULT(check, "is out of range: it must be from %" PRId64 " to %" PRIu64,
				 shape->least, shape->most);
}

static bool check_real(struct check *check, json_object *value)
{
	if (json_object_is_type(value, json_type_int))
		return true;
	return check_type(check, value, json_type_double) &&
	       (isfinite(json_object_get_double(value)) ||
		FAULT(check, "is out of range: it must be finite"));
}

static bool check_spelling(struct check *check, const struct shape *shape, const char *text)
{
	if (!shape->names || (!shape->closed && check->spelling == ANY_SPELLING))
		return true;
	return name_index(shape->names, text) >= 0 ||
	       FAULT(check, "has the unknown value \"%.60s\"", text);
}

static bool check_key(struct check *check, json_object *object, const char *key,
		      const struct shape *shape, unsigned int form)
{
	json_object *value;
	bool good;

	if (json_object_object_get_ex(object, key, &value))
		good = (!value && (form & NULLABLE)) || check_value(check, shape, form, value);
	else
		good = (form & (NULLABLE | DEFAULTED)) || FAULT(check, "is missing");
	return good || within(check, key);
}

static bool check_array(struct check *check, const struct shape *shape, json_object *array)
{
	char step[32];

	for (size_t i = 0; i < json_object_array_length(array); i++) {
		if (!check_value(check, shape, PLAIN, json_object_array_get_idx(array, i))) {
			snprintf(step, sizeof(step), "[%zu]", i);
			return within(check, step);
		}
	}
	return true;
}

static bool check_evidence(struct check *check, const struct shape *shape, json_object *object)
{
	if (!check_key(check, object, "status", &shape_evidence_status, PLAIN))
		return false;
	if (!strcmp(json_object_get_string(json_object_object_get(object, "status")), "recorded"))
		return check_key(check, object, "value", shape, PLAIN);
	return check_key(check, object, "reason", &shape_gap, PLAIN);
}

static bool check_object(struct check *check, const struct shape *shape, json_object *object)
{
	if (!check_key(check, object, "version", &shape_u16,
		       shape->needs_version ? PLAIN : DEFAULTED))
		return false;
	for_each_member(group, key, shape) {
		if (!check_key(check, object, *key, group->shape, group->form))
			return false;
	}
	return true;
}

static bool check_value(struct check *check, const struct shape *shape, unsigned int form,
			json_object *value)
{
	if (form & ARRAY)
		return check_type(check, value, json_type_array) &&
		       check_array(check, shape, value);
	if (form & SOURCED)
		return check_type(check, value, json_type_object) &&
		       check_key(check, value, "value", shape, EVIDENCE) &&
		       check_key(check, value, "source", &shape_source, PLAIN);
	if (form & EVIDENCE)
		return check_type(check, value, json_type_object) &&
		       check_evidence(check, shape, value);
	if (shape->type == json_type_int)
		return check_whole(check, shape, value);
	if (shape->type == json_type_double)
		return check_real(check, value);
	if (!check_type(check, value, shape->type))
		return false;
	if (shape->type == json_type_object)
		return check_object(check, shape, value);
	return check_spelling(check, shape, json_object_get_string(value));
}

bool shape_check(const struct shape *shape, json_object *value, enum spelling spelling,
		 struct cause *cause)
{
	struct check check = { .spelling = spelling };

	if (check_value(&check, shape, PLAIN, value))
		return true;
	cause_set(cause, "%s %s", check.path.text, check.problem.text);
	return false;
}

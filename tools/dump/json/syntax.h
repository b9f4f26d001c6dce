/* SPDX-License-Identifier: MIT */
/*
 * Parses one JSON value piece by piece. A tree takes ten times the memory of its text, so the
 * arrays of a document can stay as text, to be parsed an element at a time.
 */
#ifndef DUMP_JSON_SYNTAX_H
#define DUMP_JSON_SYNTAX_H

#include <json-c/json.h>
#include <stdbool.h>

#define JSON_SPACE " \t\r\n"
#define JSON_MAX_DEPTH 64

struct parser {
	char *at; /* in a text that ends with a NUL and is overwritten; after a failure, the flaw */
	/* Arrays are checked but look empty. The text must last for array_take() and unfold(). */
	bool fold;
	/* If not NULL, the outermost object's other keys are passed over without a check. */
	const char *const *only_keys;
	int depth;
	enum json_tokener_error error;
};

/*
 * The caller releases @value, also after a failure. If it is NULL, the text is only checked.
 * A whole number past 64 bits arrives as a double, and \u0000 as U+FFFD.
 */
bool parse_value(struct parser *parser, json_object **value);

/* These two take any array, folded or not. @index must count up from 0. Release the element. */
size_t array_length(json_object *array);
json_object *array_take(json_object *array, size_t index);
/* Gives every folded array in @value its elements, and returns @value. */
json_object *unfold(json_object *value);

#endif /* DUMP_JSON_SYNTAX_H */

// SPDX-License-Identifier: MIT
/* Follows brackets and commas, takes the plainest values itself, and gives json-c the others. */
#include "json/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "json/json.h"
#include "json/values.h"

#define DIGITS "0123456789"
#define LARGEST_INTEGER "18446744073709551615"
#define LARGEST_NEGATED "9223372036854775808"
#define PLAIN_DIGITS 19 /* so many always fit in 64 bits */

/* The user data of a folded array. */
struct folded {
	char *bracket;
	char *next; /* the comma after the element that was taken last */
	size_t length;
};

static bool fail(struct parser *parser, enum json_tokener_error error)
{
	parser->error = error;
	return false;
}

static char peek(struct parser *parser)
{
	if ((unsigned char)*parser->at <= ' ')
		parser->at += strspn(parser->at, JSON_SPACE);
	return *parser->at;
}

static bool take(struct parser *parser, char wanted)
{
	const bool found = peek(parser) == wanted;

	parser->at += found;
	return found;
}

static bool take_word(struct parser *parser, const char *word)
{
	const bool found = *parser->at == *word && !strncmp(parser->at, word, strlen(word));

	parser->at += found ? strlen(word) : 0;
	return found;
}

static bool parse_by_json_c(struct parser *parser, size_t length, int flags, json_object **value)
{
	json_tokener *tokener = allocated(json_tokener_new_ex(1));
	json_object *parsed;

	json_tokener_set_flags(tokener, flags);
	parsed = json_tokener_parse_ex(tokener, parser->at, (int)length);
	parser->error = json_tokener_get_error(tokener);
	parser->at += json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);
	if (value)
		*value = parsed;
	else
		json_object_put(parsed);
	return parser->error == json_tokener_success;
}

static bool parse_string(struct parser *parser, json_object **value)
{
	char *const quote = parser->at, *at = quote + 1;
	bool plain = true;
	uint32_t code;

	for (size_t length; *at != '"'; at += length) {
		length = *at & 0x80 ? utf8_decode(at, &code) : *at != '\0';
		if (!length) {
			parser->at = at;
			return fail(parser, json_tokener_error_parse_string);
		}
		if (*at != '\\')
			continue;
		plain = false;
		length += at[1] == '"' || at[1] == '\\';
		/* json-c would cut a key short at \u0000. */
		if (!strncmp(at + 1, "u0000", 5))
			memcpy(at + 2, (char[]){ 'f', 'f', 'f', 'd' }, 4);
	}
	/* Not strictly, since json-c 0.18 then takes every byte above 127 for a control character. */
	if (!plain)
		return parse_by_json_c(parser, at + 1 - quote, 0, value);
	if (value)
		*value = allocated(json_object_new_string_len(quote + 1, (int)(at - quote - 1)));
	parser->at = at + 1;
	return true;
}

/* Parses a number other than a plain one, NaN or Infinity, or finds what is wrong with the text. */
static bool parse_unusual(struct parser *parser, json_object **value)
{
	char *const at = parser->at + (*parser->at == '-');
	const char *largest = at > parser->at ? LARGEST_NEGATED : LARGEST_INTEGER;
	const size_t most = strlen(largest), digits = strspn(at, DIGITS);

	/*
	 * json-c would read a whole number past 64 bits as the nearest that fits, without
	 * an error. With an exponent it becomes a double, which the reader can refuse by its key.
	 */
	if (digits == strspn(at, DIGITS ".eE+-") &&
	    (digits > most || (digits == most && memcmp(at, largest, most) > 0))) {
		at[digits - 2] = 'e';
		at[digits - 1] = '2';
	}
	return parse_by_json_c(parser, strcspn(parser->at, JSON_SPACE ",]}") + 1,
			       JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS, value);
}

static bool parse_number(struct parser *parser, json_object **value)
{
	char *const first = parser->at, *at = first;
	uint64_t number = 0;

	while (*at >= '0' && *at <= '9' && at - first < PLAIN_DIGITS && (number || at == first))
		number = number * 10 + (uint64_t)(*at++ - '0');
	if (at == first || (*at != ',' && *at != ']' && *at != '}' && *at != '\n'))
		return parse_unusual(parser, value);
	if (value)
		*value = allocated(number > INT64_MAX ? json_object_new_uint64(number) :
							json_object_new_int64((int64_t)number));
	parser->at = at;
	return true;
}

static bool pass_over(struct parser *parser)
{
	for (size_t depth = 0;;) {
		parser->at += strcspn(parser->at, depth ? "\"{}[]" : "\"{}[],");
		if (*parser->at == '"') {
			if (!parse_string(parser, NULL))
				return false;
			continue;
		}
		if (*parser->at == '{' || *parser->at == '[')
			depth++;
		else if (!*parser->at || !depth--)
			return true;
		parser->at++;
	}
}

static bool parse_member(struct parser *parser, json_object *object)
{
	json_object *key = NULL, *value = NULL;
	bool ok = (peek(parser) == '"' || fail(parser, json_tokener_error_parse_object_key_name)) &&
		  parse_string(parser, object ? &key : NULL) &&
		  (take(parser, ':') || fail(parser, json_tokener_error_parse_object_key_sep));

	if (ok && parser->only_keys && parser->depth == 1 &&
	    name_index(parser->only_keys, json_object_get_string(key)) < 0) {
		ok = pass_over(parser);
	} else if (ok) {
		ok = parse_value(parser, object ? &value : NULL);
		if (object)
			document_add(object, json_object_get_string(key), value);
	}
	json_object_put(key);
	return ok;
}

static bool parse_element(struct parser *parser, json_object *array)
{
	json_object *value = NULL;
	const bool ok = parse_value(parser, array ? &value : NULL);

	if (array)
		push_value(array, value);
	return ok;
}

/* Adds what lies between two brackets to @parent, unless that is NULL, and counts it in @length. */
static bool parse_children(struct parser *parser, json_object *parent, size_t *length)
{
	const bool object = *parser->at++ == '{';
	const char closing = object ? '}' : ']';

	if (++parser->depth > JSON_MAX_DEPTH)
		return fail(parser, json_tokener_error_depth);
	for (*length = 0; !take(parser, closing); ++*length) {
		if (*length && !take(parser, ','))
			return fail(parser, object ? json_tokener_error_parse_object_value_sep :
						     json_tokener_error_parse_array);
		if (!(object ? parse_member(parser, parent) : parse_element(parser, parent)))
			return false;
	}
	parser->depth--;
	return true;
}

static bool parse_container(struct parser *parser, json_object **value)
{
	struct folded *folded;

	if (value)
		*value = *parser->at == '{' ? new_object() : allocated(json_object_new_array());
	if (!value || *parser->at == '{' || !parser->fold)
		return parse_children(parser, value ? *value : NULL, &(size_t){ 0 });
	folded = allocated(malloc(sizeof(*folded)));
	folded->bracket = parser->at;
	json_object_set_userdata(*value, folded, json_object_free_userdata);
	return parse_children(parser, NULL, &folded->length);
}

bool parse_value(struct parser *parser, json_object **value)
{
	const char first = peek(parser);

	if (value)
		*value = NULL;
	if (first == '{' || first == '[')
		return parse_container(parser, value);
	if (first == '"')
		return parse_string(parser, value);
	if (!take_word(parser, "true") && !take_word(parser, "false"))
		return take_word(parser, "null") || parse_number(parser, value);
	if (value)
		*value = allocated(json_object_new_boolean(first == 't'));
	return true;
}

size_t array_length(json_object *array)
{
	const struct folded *folded = json_object_get_userdata(array);

	return folded ? folded->length : json_object_array_length(array);
}

json_object *array_take(json_object *array, size_t index)
{
	struct folded *folded = json_object_get_userdata(array);
	struct parser parser = { 0 };
	json_object *element;

	if (!folded)
		return json_object_get(json_object_array_get_idx(array, index));
	parser.at = (index ? folded->next : folded->bracket) + 1;
	parse_value(&parser, &element);
	peek(&parser);
	folded->next = parser.at;
	return element;
}

json_object *unfold(json_object *value)
{
	struct folded *folded = json_object_get_userdata(value);
	struct json_object_iter member;

	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreachC(value, member)
			unfold(member.val);
	} else if (json_object_is_type(value, json_type_array) && folded) {
		parse_children(&(struct parser){ folded->bracket }, value, &folded->length);
		json_object_set_userdata(value, NULL, NULL);
	}
	return value;
}

// SPDX-License-Identifier: MIT
/* From bytes to a JSON document, with the checks that json-c leaves out. */
#include <string.h>

#include "json_record.h"
#include "unicode.h"

#define MAX_DEPTH 64
#define DIGITS "0123456789"
#define SPACE " \t\r\n"
#define UTF8_BOM "\xef\xbb\xbf"
#define LARGEST_INTEGER "18446744073709551615"

static void fail_at(struct cause *cause, const char *text, size_t offset, const char *problem)
{
	size_t line = 1, column = 1;

	for (size_t i = 0; i < offset; i++) {
		line += text[i] == '\n';
		column = text[i] == '\n' ? 1 : column + 1;
	}
	cause_set(cause, "not valid JSON at line %zu, column %zu: %s", line, column, problem);
}

/* The offset of the first NUL or byte that is not UTF-8. */
static size_t text_length(const char *text)
{
	size_t offset = 0, length;
	uint32_t code;

	while (text[offset] && (length = utf8_decode(text + offset, &code)))
		offset += length;
	return offset;
}

/* json-c would cut a key short at \u0000. Returns the text after the string. */
static char *prepare_string(char *at)
{
	for (at++; *at && *at != '"'; at++) {
		if (*at != '\\' || !at[1])
			continue;
		at++;
		if (!strncmp(at, "u0000", 5))
			memcpy(at + 1, (char[]){ 'f', 'f', 'f', 'd' }, 4);
	}
	return *at ? at + 1 : at;
}

/*
 * json-c would read 2^64 and above as 2^64 - 1, without an error. Written with
 * an exponent they become doubles, which the reader can refuse by their key.
 */
static char *prepare_number(char *at)
{
	const size_t most = strlen(LARGEST_INTEGER);
	size_t digits = strspn(at, DIGITS), length = strspn(at, DIGITS ".eE+-");

	if (digits == length &&
	    (digits > most || (digits == most && memcmp(at, LARGEST_INTEGER, most) > 0))) {
		at[digits - 2] = 'e';
		at[digits - 1] = '2';
	}
	return at + length;
}

/* Returns whether the nesting is within the limit. */
static bool prepare(char *at)
{
	long depth = 0;

	while (*at && depth <= MAX_DEPTH) {
		if (*at == '"') {
			at = prepare_string(at);
		} else if (*at >= '0' && *at <= '9') {
			at = prepare_number(at);
		} else {
			depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
			at++;
		}
	}
	return depth <= MAX_DEPTH;
}

static const char *other_content(const char *text)
{
	const char *first = text + strspn(text, SPACE);

	if (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2))
		return "the file is UTF-16; convert it to UTF-8";
	if (!strncmp(text, "\x1f\x8b", 2))
		return "the file is compressed with gzip; unpack it first";
	if (*first == '[')
		return "not a khprof record: it is an array, not one object";
	if (*first != '{')
		return "not a khprof record: it is neither a JSON object nor a saved snapshot";
	return NULL;
}

static json_object *tokenize(const char *text, size_t size, struct cause *cause)
{
	/* json-c counts a scalar in the innermost container as a level. */
	json_tokener *tokener = allocated(json_tokener_new_ex(MAX_DEPTH + 1));
	size_t length = text_length(text), end;
	enum json_tokener_error error;
	json_object *document;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
	document = json_tokener_parse_ex(tokener, text, (int)length);
	error = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	if (document && end + strspn(text + end, SPACE) == size)
		return document;
	if (document)
		fail_at(cause, text, end, "there is more after the record");
	else if (error != json_tokener_continue)
		fail_at(cause, text, end, json_tokener_error_desc(error));
	else if (size - length < 4) /* the cut may be inside a character */
		cause_set(cause, "the file is cut short");
	else
		fail_at(cause, text, length, text[length] ? "not UTF-8" : "a NUL byte");
	json_object_put(document);
	return NULL;
}

json_object *document_parse(char *text, size_t size, struct cause *cause)
{
	if (!strncmp(text, UTF8_BOM, strlen(UTF8_BOM))) {
		text += strlen(UTF8_BOM);
		size -= strlen(UTF8_BOM);
	}
	if (strspn(text, SPACE) == size)
		cause_set(cause, "the file is empty");
	else if (other_content(text))
		cause_set(cause, "%s", other_content(text));
	else if (!prepare(text))
		cause_set(cause, "the JSON is nested more than %d levels deep", MAX_DEPTH);
	else
		return tokenize(text, size, cause);
	return NULL;
}

// SPDX-License-Identifier: MIT
/* Parses bytes into JSON documents with json-c, and adds the checks that json-c leaves out. */
#include <string.h>
#include <sys/param.h>

#include "json/json.h"
#include "base/unicode.h"

#define MAX_DEPTH 64
#define DIGITS "0123456789"
#define LARGEST_INTEGER "18446744073709551615"
#define LARGEST_NEGATED "9223372036854775808"
/* Up to this size the parser is quick, and its messages are more exact than an early refusal. */
#define LARGE_TEXT (1 << 20)

static const char *const heading_keys[HEADING_KEYS] = { "schema", "version", "envelope" };

static size_t line_of(const char *text, size_t offset)
{
	size_t line = 1;

	while (offset--)
		line += text[offset] == '\n';
	return line;
}

static void fail_at(struct cause *cause, const char *text, size_t offset, const char *problem)
{
	const char *line_end = memrchr(text, '\n', offset);
	const size_t column = line_end ? (size_t)(text + offset - line_end) : offset + 1;

	cause_set(cause, "not valid JSON at line %zu, column %zu: %s", line_of(text, offset),
		  column, problem);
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
 * json-c would read a whole number past 64 bits as the nearest that fits, without
 * an error. With an exponent it becomes a double, which the reader can refuse by its key.
 */
static char *prepare_number(char *at)
{
	const char *largest = at[-1] == '-' ? LARGEST_NEGATED : LARGEST_INTEGER;
	const size_t most = strlen(largest);
	size_t digits = strspn(at, DIGITS), length = strspn(at, DIGITS ".eE+-");

	if (digits == length &&
	    (digits > most || (digits == most && memcmp(at, largest, most) > 0))) {
		at[digits - 2] = 'e';
		at[digits - 1] = '2';
	}
	return at + length;
}

/* The string from @quote to @end is at the top level of the first document, and may be a key. */
static void note_key(struct documents *documents, const char *quote, const char *end)
{
	const char *colon = end + strspn(end, JSON_SPACE);
	const size_t length = (size_t)(end - quote) - 2;

	if (*colon != ':')
		return;
	for (size_t i = 0; i < HEADING_KEYS; i++) {
		if (strlen(heading_keys[i]) == length &&
		    !memcmp(quote + 1, heading_keys[i], length))
			documents->heading[i] = colon + 1;
	}
	/* A key with an escape in it could spell any of the heading's keys. */
	if (memchr(quote + 1, '\\', length))
		documents->has_heading = false;
}

/* The one pass over the text before json-c's. Returns false and sets @cause on failure. */
static bool prepare(struct documents *documents, char *at, struct cause *cause)
{
	const bool large = documents->size > LARGE_TEXT;
	bool in_first = true;
	long depth = 0;

	documents->has_heading = large;
	while (*at && depth <= MAX_DEPTH) {
		const char *start = at;

		if (*at == '"') {
			at = prepare_string(at);
			if (in_first && depth == 1)
				note_key(documents, start, at);
		} else if (*at >= '0' && *at <= '9') {
			at = prepare_number(at);
		} else if (*at == '}' || *at == ']') {
			in_first &= --depth > 0;
			at++;
		} else {
			depth += *at == '{' || *at == '[';
			at++;
		}
	}
	documents->has_heading &= !in_first;
	if (depth > MAX_DEPTH)
		cause_set(cause, "the JSON is nested more than %d levels deep", MAX_DEPTH);
	else if (large && in_first && at == documents->text + documents->size && at[-1] != '}')
		cause_set(cause, "the file is cut short");
	else
		return true;
	return false;
}

/*
 * Refuses UTF-16 and UTF-32, which begin with a byte order mark, or with a brace that has zero
 * bytes beside it.
 */
static bool refuse_wide_text(const char *text, size_t size, struct cause *cause)
{
	char head[] = "    ";
	const char *order;
	int bits;

	memcpy(head, text, MIN(size, strlen(head)));
	bits = !memcmp(head, "\0\0", 2) || !memcmp(head + 2, "\0\0", 2) ? 32 : 16;
	if (memchr(head, 0xff, bits / 8) && memchr(head, 0xfe, bits / 8))
		order = "";
	else if (memchr(head, '{', bits / 8) && memchr(head, '\0', bits / 8))
		order = *head ? "LE" : "BE";
	else
		return false;
	cause_set(cause, "the file is UTF-%d%s; convert it with iconv -f UTF-%d%s -t UTF-8", bits,
		  order, bits, order);
	return true;
}

/* Returns true and sets @cause if the text does not begin as a JSON object in UTF-8 does. */
static bool refuse_other_content(const char *text, size_t size, struct cause *cause)
{
	/* The reader of files has already undone one layer of gzip. */
	static const char *const packers[][2] = {
		{ "\x1f\x8b", "gzip twice" }, { "\x28\xb5\x2f\xfd", "zstd" },
		{ "\xfd\x37zXZ", "xz" },      { "BZh", "bzip2" },
		{ "PK\3\4", "zip" },
	};
	const char first = text[strspn(text, JSON_SPACE)];

	if (refuse_wide_text(text, size, cause))
		return true;
	if (first == '{')
		return false;
	cause_set(cause, "not a khprof record: it is %s",
		  first == '[' ? "an array, not one object" :
				 "neither a JSON object nor a saved snapshot");
	for (size_t i = 0; i < ARRAY_SIZE(packers); i++) {
		if (!strncmp(text, packers[i][0], strlen(packers[i][0])))
			cause_set(cause, "the file is compressed with %s; unpack it first",
				  packers[i][1]);
	}
	return true;
}

/* Files that were joined can each have a byte order mark. */
static size_t space_at(const char *text)
{
	const size_t space = strspn(text, JSON_SPACE);

	return strncmp(text + space, UTF8_BOM, strlen(UTF8_BOM)) ? space : space + strlen(UTF8_BOM);
}

json_object *documents_next(struct documents *documents, struct cause *cause)
{
	const char *text = documents->text;
	const size_t start = documents->next, valid = documents->valid;
	enum json_tokener_error error;
	json_tokener *tokener;
	json_object *document;
	size_t end;

	if (text[start] != '{') {
		fail_at(cause, text, start, "there is more after the record");
		return NULL;
	}
	/* json-c counts a scalar in the innermost container as a level. */
	tokener = allocated(json_tokener_new_ex(MAX_DEPTH + 1));
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
	document = json_tokener_parse_ex(tokener, text + start, (int)(valid - start));
	error = json_tokener_get_error(tokener);
	end = start + json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	/* The cut may be inside a character. */
	documents->cut = error == json_tokener_continue && documents->size - valid < 4;
	if (document) {
		documents->last = start;
		documents->next = end + space_at(text + end);
	} else if (documents->cut) {
		cause_set(cause, "the file is cut short");
	} else if (error != json_tokener_continue) {
		fail_at(cause, text, end, json_tokener_error_desc(error));
	} else {
		fail_at(cause, text, valid, text[valid] ? "not UTF-8" : "a NUL byte");
	}
	return document;
}

size_t documents_line(const struct documents *documents)
{
	return line_of(documents->text, documents->last);
}

bool documents_open(struct documents *documents, char *text, size_t size, struct cause *cause)
{
	if (!strncmp(text, UTF8_BOM, strlen(UTF8_BOM))) {
		text += strlen(UTF8_BOM);
		size -= strlen(UTF8_BOM);
	}
	if (strspn(text, JSON_SPACE) == size) {
		cause_set(cause, "the file is empty");
		return false;
	}
	if (refuse_other_content(text, size, cause))
		return false;
	while (text[size - 1] && strchr(JSON_SPACE, text[size - 1]))
		text[--size] = '\0';
	*documents = (struct documents){ text, size, text_length(text), .next = space_at(text) };
	return prepare(documents, text, cause);
}

json_object *documents_heading(const struct documents *documents)
{
	json_object *heading = documents->has_heading ? allocated(json_object_new_object()) : NULL;

	for (size_t i = 0; heading && i < HEADING_KEYS; i++) {
		json_object *value;

		if (!documents->heading[i])
			continue;
		value = json_tokener_parse(documents->heading[i]);
		/* A broken value is left to documents_next(), which can say where it is. */
		if (!value) {
			json_object_put(heading);
			return NULL;
		}
		document_add(heading, heading_keys[i], value);
	}
	return heading;
}

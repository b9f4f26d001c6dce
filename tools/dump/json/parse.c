// SPDX-License-Identifier: MIT
/* From bytes to JSON documents, with the checks that json-c leaves out. */
#include <string.h>

#include "json/json.h"
#include "base/unicode.h"

#define MAX_DEPTH 64
#define DIGITS "0123456789"
#define LARGEST_INTEGER "18446744073709551615"
#define LARGEST_NEGATED "9223372036854775808"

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

#define SIGNATURE(bytes, cause)                 \
	{                                       \
		bytes, sizeof(bytes) - 1, cause \
	}
#define WIDE(encoding) "the file is " encoding "; convert it with iconv -f " encoding " -t UTF-8"
#define PACKED(tool) "the file is compressed with " tool "; unpack it first"

static const char *other_content(const char *text, size_t size)
{
	static const struct {
		const char *bytes;
		size_t size;
		const char *cause;
	} signatures[] = {
		SIGNATURE("\xff\xfe\0\0", WIDE("UTF-32")),
		SIGNATURE("\0\0\xfe\xff", WIDE("UTF-32")),
		SIGNATURE("\xff\xfe", WIDE("UTF-16")),
		SIGNATURE("\xfe\xff", WIDE("UTF-16")),
		SIGNATURE("{\0\0\0", WIDE("UTF-32LE")),
		SIGNATURE("{\0", WIDE("UTF-16LE")),
		SIGNATURE("\0{", WIDE("UTF-16BE")),
		SIGNATURE("\x1f\x8b", PACKED("gzip twice")),
		SIGNATURE("\x28\xb5\x2f\xfd", PACKED("zstd")),
		SIGNATURE("\xfd\x37zXZ", PACKED("xz")),
		SIGNATURE("BZh", PACKED("bzip2")),
		SIGNATURE("PK\3\4", PACKED("zip")),
	};
	const char *first = text + strspn(text, JSON_SPACE);

	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		if (size >= signatures[i].size &&
		    !memcmp(text, signatures[i].bytes, signatures[i].size))
			return signatures[i].cause;
	}
	if (*first == '[')
		return "not a khprof record: it is an array, not one object";
	if (*first != '{')
		return "not a khprof record: it is neither a JSON object nor a saved snapshot";
	return NULL;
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
	if (other_content(text, size)) {
		cause_set(cause, "%s", other_content(text, size));
		return false;
	}
	while (text[size - 1] && strchr(JSON_SPACE, text[size - 1]))
		text[--size] = '\0';
	if (!prepare(text)) {
		cause_set(cause, "the JSON is nested more than %d levels deep", MAX_DEPTH);
		return false;
	}
	*documents = (struct documents){ text, size, text_length(text), .next = space_at(text) };
	return true;
}

// SPDX-License-Identifier: MIT
/* Splits a file's bytes into JSON documents, and says what is wrong with those that are not. */
#include <string.h>
#include <sys/param.h>

#include "json/json.h"
#include "base/unicode.h"

/* Up to this size the parser is quick, and its messages are more exact than an early refusal. */
#define LARGE_TEXT (1 << 20)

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

static const char *flaw_of(const struct parser *parser)
{
	if (!*parser->at)
		return "a NUL byte";
	if (!utf8_decode(parser->at, &(uint32_t){ 0 }))
		return "not UTF-8";
	return json_tokener_error_desc(parser->error);
}

/* Whether the parser has failed only for want of more text. The cut may be inside a character. */
static bool is_cut_at(const struct documents *documents, const char *at)
{
	return documents->text + documents->size - at < 4 &&
	       (!*at || !utf8_decode(at, &(uint32_t){ 0 }));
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
	struct parser parser = { documents->text + documents->next, .fold = true };
	json_object *document;

	if (*parser.at != '{') {
		fail_at(cause, text, documents->next, "there is more after the record");
		return NULL;
	}
	if (parse_value(&parser, &document)) {
		documents->last = documents->next;
		documents->next = parser.at - text + space_at(parser.at);
		return document;
	}
	json_object_put(document);
	if (parser.error == json_tokener_error_depth) {
		cause_set(cause, "the JSON is nested more than %d levels deep", JSON_MAX_DEPTH);
	} else if (is_cut_at(documents, parser.at)) {
		documents->cut = true;
		cause_set(cause, "the file is cut short");
	} else {
		fail_at(cause, text, parser.at - text, flaw_of(&parser));
	}
	return NULL;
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
	*documents = (struct documents){ text, size, .next = space_at(text) };
	return true;
}

bool documents_heading(const struct documents *documents, json_object **heading,
		       struct cause *cause)
{
	static const char *const keys[] = { "schema", "version", "envelope", NULL };
	struct parser parser = { documents->text, .fold = true, .only_keys = keys };

	*heading = NULL;
	if (documents->size <= LARGE_TEXT || parse_value(&parser, heading))
		return true;
	json_object_put(*heading);
	*heading = NULL;
	/* Any other flaw, such as a stray quote, is left to documents_next(), which says where it is. */
	if (!is_cut_at(documents, parser.at) || documents->text[documents->size - 1] == '}')
		return true;
	cause_set(cause, "the file is cut short");
	return false;
}

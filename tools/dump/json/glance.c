// SPDX-License-Identifier: MIT
/*
 * Parsing a large file takes seconds and ten times its size in memory. One pass
 * over its bytes tells most files that would be refused in the end.
 */
#include <stdlib.h>
#include <string.h>

#include "json/json.h"
#include "keyhog/keyhog.h"
#include "base/unicode.h"

/* Whether the member at @at may say what kind of document this is. */
static bool names_the_kind(const char *at)
{
	static const char *const keys[] = { "\"schema\"", "\"version\"", "\"envelope\"" };

	at += strspn(at, JSON_SPACE);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!strncmp(at, keys[i], strlen(keys[i])))
			return true;
	}
	/* With an escape, it could be any of them. */
	return *at == '"' && at[1 + strcspn(at + 1, "\"\\")] == '\\';
}

/* Returns the closing quote, or the last byte of the text. */
static const char *string_end(const char *at)
{
	while (at[1] && *++at != '"')
		at += *at == '\\' && at[1];
	return at;
}

/* Copies those members of the object at @at. Returns its end, or the text's. */
static const char *copy_heading(FILE *out, const char *at)
{
	const char *member = at + 1, *separator = "";
	size_t depth = 0;

	fputc('{', out);
	for (; *at; at++) {
		if (*at == '"') {
			at = string_end(at);
			continue;
		}
		if (depth == 1 && (*at == ',' || *at == '}')) {
			if (names_the_kind(member)) {
				fprintf(out, "%s%.*s", separator, (int)(at - member), member);
				separator = ",";
			}
			member = at + 1;
		}
		depth += (*at == '{' || *at == '[');
		if ((*at == '}' || *at == ']') && !--depth)
			break;
	}
	fputc('}', out);
	return at;
}

static bool ends_with_a_brace(const char *end)
{
	while (strchr(JSON_SPACE, end[-1]))
		end--;
	return end[-1] == '}';
}

bool document_glance(const char *text, size_t size, struct cause *cause)
{
	const char *at = text + (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM));
	json_object *document = NULL;
	struct documents documents;
	char *heading = NULL;
	size_t length = 0;
	bool promising = true;
	FILE *out;

	at += strspn(at, JSON_SPACE);
	if (*at != '{')
		return true;
	out = allocated(open_memstream(&heading, &length));
	at = copy_heading(out, at);
	if (ferror(out) || fclose(out))
		out_of_memory();

	/* Any other flaw is left to the parser, which can say where it is. */
	if (at == text + size && !ends_with_a_brace(at)) {
		cause_set(cause, "the file is cut short");
		promising = false;
	} else if (*at && at + 1 + strspn(at + 1, JSON_SPACE) == text + size &&
		   documents_open(&documents, heading, length, cause)) {
		document = documents_next(&documents, cause);
	}
	if (document)
		promising = keyhog_recognises(document) ||
			    record_json_check_version(document, cause);
	json_object_put(document);
	free(heading);
	return promising;
}

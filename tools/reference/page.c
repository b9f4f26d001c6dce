// SPDX-License-Identifier: MIT
/*
 * Writes the tables of keys into docs/record.md, whose prose is kept by hand. The lines between
 *
 *	<!-- keys of SHAPE -->
 *	<!-- end of keys -->
 *
 * are replaced by that shape's table. "record" stands for the top-level keys. "the other lists"
 * stands for a section on each top-level list that the page has no marker for, so a new list
 * appears on the page by itself.
 */
#include <stdlib.h>

#include "base/errors.h"
#include "reference.h"

#define BEGIN "<!-- keys of "
#define MARKER_END " -->\n"
#define END "<!-- end of keys" MARKER_END

static const char *type_in_words(const struct field *field)
{
	static const char *const words[] = {
		[FIELD_NUMBER] = "integer", [FIELD_FIGURE] = "integer",
		[FIELD_DIGITS] = "string",  [FIELD_FLAG] = "boolean",
		[FIELD_TEXT] = "string",    [FIELD_TEXT_OR_NULL] = "string",
		[FIELD_TIME] = "string",    [FIELD_CHOICE] = "string",
		[FIELD_OBJECT] = "object",  [FIELD_ARRAY] = "array",
		[FIELD_MAP] = "object",	    [FIELD_TABLE] = "array",
		[FIELD_OPAQUE] = "object",  [FIELD_COUNTERS] = "object",
	};

	if (field->type == FIELD_OBJECT && field->fields->type == FIELD_TABLE)
		return "table";
	return field->pooled ? "integer" : words[field->type];
}

/* Writes those of @names whose bit is set in @chosen, as "`a`, `b` or `c`". */
static void write_names(FILE *out, const char *const *names, unsigned int chosen)
{
	const char *separator = "";

	for (unsigned int i = 0; names[i]; i++) {
		const bool is_last = !names[i + 1] || !(chosen >> (i + 1));

		if (!(chosen >> i & 1))
			continue;
		fprintf(out, "%s`%s`", *separator && is_last ? " or " : separator, names[i]);
		separator = ", ";
	}
}

static void write_keys(FILE *out, const struct field *fields, bool columns)
{
	fprintf(out, "| %s | Type | Meaning |\n|---|---|---|\n", columns ? "Column" : "Key");
	for (const struct field *field = fields; field->key; field++) {
		fprintf(out, "| `%s` | %s%s | %s", field->key, type_in_words(field),
			can_be_null(field) ? "?" : "", field->meaning);
		if (field->names) {
			fputs(": ", out);
			write_names(out, field->names, ~0U);
		}
		if (field->only_for && fields->names) {
			fputs(" (only for a ", out);
			write_names(out, fields->names, field->only_for);
			fputc(')', out);
		}
		fputs(". |\n", out);
	}
}

/* The first field, at any depth below @fields, whose value or rows have the shape @name. */
static const struct field *find_shape(const struct field *fields, const char *name)
{
	const struct field *found = NULL;

	for (const struct field *field = fields; field->key && !found; field++) {
		if (field->fields)
			found = strcmp(shape_of(field).text, name) ?
					find_shape(field->fields, name) :
					field;
	}
	return found;
}

static bool has_marker(const char *page, const struct field *field)
{
	char marker[128];

	snprintf(marker, sizeof(marker), BEGIN "%s" MARKER_END, shape_of(field).text);
	return strstr(page, marker);
}

static void write_other_lists(FILE *out, const char *page)
{
	const char *separator = "";

	for (const struct field *list = record_fields; list->key; list++) {
		if (!list->row_size || list->bare || has_marker(page, list))
			continue;
		fprintf(out, "%s### `%s`\n\n%s.\n\n", separator, list->key, list->meaning);
		write_keys(out, list->fields, false);
		separator = "\n";
	}
}

static bool write_section(FILE *out, const char *page, const char *name)
{
	const struct field *field = find_shape(record_fields, name);

	if (field)
		write_keys(out, field->fields, field->type == FIELD_TABLE);
	else if (!strcmp(name, "record"))
		write_keys(out, record_fields, false);
	else if (!strcmp(name, "the other lists"))
		write_other_lists(out, page);
	else
		return false;
	return true;
}

static bool fill_in(FILE *out, const char *page)
{
	const char *rest = page, *marker;

	while ((marker = strstr(rest, BEGIN))) {
		const char *name = marker + strlen(BEGIN), *end = strstr(marker, END);
		const char *name_end = strstr(name, MARKER_END), *next = strstr(name, BEGIN);
		struct shape_name shape;

		if (!end || (next && next < end)) {
			complain("'%.*s' has no end marker", (int)strcspn(marker, "\n"), marker);
			return false;
		}
		snprintf(shape.text, sizeof(shape.text), "%.*s", (int)(name_end - name), name);
		fprintf(out, "%.*s" MARKER_END "\n", (int)(name_end - rest), rest);
		if (!write_section(out, page, shape.text)) {
			complain("the page asks for the keys of '%s', which is no shape",
				 shape.text);
			return false;
		}
		fputc('\n', out);
		rest = end;
	}
	fputs(rest, out);
	return true;
}

bool write_page(FILE *out, FILE *in)
{
	char *page = NULL;
	size_t size = 0;
	bool ok = getdelim(&page, &size, '\0', in) > 0;

	if (!ok)
		complain("there is no page on standard input");
	ok = ok && fill_in(out, page);
	free(page);
	return ok;
}

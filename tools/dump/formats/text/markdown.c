// SPDX-License-Identifier: MIT
/*
 * The printer for GitHub's Markdown. Names come from the profiled program and stand in the middle
 * of sentences, so every word of every text is made harmless.
 */
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "formats/text/printer.h"

#define MARKUP "\\*_~[]<>&"
/* These would end a cell or a code span, even from inside the span. */
#define DELIMITERS "|`"

/*
 * GitHub looks for addresses, mentions, references, formulas and emoji once the backslashes are
 * gone. It leaves only code alone.
 */
static bool needs_code_span(const char *word)
{
	return strpbrk(word, "@#$") || strstr(word, "://") || strcasestr(word, "www.") ||
	       strcasestr(word, "gh-") || strchr(word, ':') != strrchr(word, ':');
}

/* The character that would make a list or a rule of a line that begins with @word, or NULL. */
static const char *block_marker(const char *word)
{
	const char *after = word + strspn(word, "0123456789");

	if (after == word)
		return *word == '-' || *word == '+' ? word : NULL;
	return !strcmp(after, ".") || !strcmp(after, ")") ? after : NULL;
}

static void write_word(FILE *out, const char *word, bool begins_line)
{
	const char *marker = begins_line ? block_marker(word) : NULL;
	const bool code = needs_code_span(word);

	for (const char *at = word; *at;) {
		if (strchr(DELIMITERS, *at)) {
			fprintf(out, "&#%d;", *at++);
		} else if (code) {
			const size_t length = strcspn(at, DELIMITERS);

			fprintf(out, "`%.*s`", (int)length, at);
			at += length;
		} else {
			if (at == marker || strchr(MARKUP, *at))
				fputc('\\', out);
			fputc(*at++, out);
		}
	}
}

/* Spaces at either end are left out, since Markdown gives them a meaning. */
static void write_text(FILE *out, const char *text, bool begins_line)
{
	char *visible = NULL, *rest;
	size_t size = 0;
	FILE *memory = allocated(open_memstream(&visible, &size));
	const char *separator = "";

	text_print(memory, text);
	if (ferror(memory) || fclose(memory))
		out_of_memory();
	for (char *word = strtok_r(visible, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
		fputs(separator, out);
		write_word(out, word, begins_line && !*separator);
		separator = " ";
	}
	free(visible);
}

/* An empty line comes first, so that no block runs into whatever a job's summary has before it. */
static void write_block(FILE *out, const char *prefix, const char *text)
{
	if (!*text)
		return;
	fprintf(out, "\n%s", prefix);
	write_text(out, text, true);
	fputc('\n', out);
}

static void write_title(FILE *out, const char *text)
{
	write_block(out, "## ", text);
}

static void write_heading(FILE *out, const char *text)
{
	write_block(out, "### ", text);
}

static void write_paragraph(FILE *out, size_t indent, const char *text)
{
	write_block(out, indent == ITEM_INDENT ? "  " : "", text);
}

static void write_item(FILE *out, const char *lead, const char *text)
{
	fputs("\n- ", out);
	if (lead) {
		char *label = text_printf("%s:", lead);

		fputs("**", out);
		write_text(out, label, false);
		fputs("** ", out);
		free(label);
	}
	write_text(out, text, !lead);
	fputc('\n', out);
}

/* Without @cells, writes the headings. */
static void write_row(FILE *out, const struct table *table, const bool *shown, char *const *cells)
{
	for (size_t column = 0; table->headings[column]; column++) {
		const char *text = cells ? cells[column] : table->headings[column] + 1;

		if (!shown[column])
			continue;
		fputs("| ", out);
		/* The indent shows which row a function or an inner span belongs to. */
		for (; *text == ' '; text++)
			fputs("&nbsp;", out);
		write_text(out, text, false);
		fputc(' ', out);
	}
	fputs("|\n", out);
}

static void write_table(struct table *table, FILE *out, const char *title)
{
	const size_t columns = table_columns(table);
	bool shown[TABLE_MAX_COLUMNS] = { false };

	if (table_has_figures(table)) {
		for (size_t column = 0; column < columns; column++)
			shown[column] = *table->headings[column] != '=' &&
					table_fills(table, column);
		write_heading(out, title);
		for (char *const *note = table->notes; note && *note; note++)
			write_paragraph(out, 0, *note);
		fputc('\n', out);
		write_row(out, table, shown, NULL);
		for (size_t column = 0; column < columns; column++) {
			if (shown[column])
				fputs(*table->headings[column] == '>' ? "| --: " : "| :-- ", out);
		}
		fputs("|\n", out);
		for (size_t i = 0; i + columns <= table->count; i += columns)
			write_row(out, table, shown, table->cells + i);
	}
	table_release(table);
}

struct printer markdown_printer(FILE *out)
{
	return (struct printer){
		out, write_table, write_paragraph, write_title, write_heading, write_item,
	};
}

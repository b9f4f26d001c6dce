// SPDX-License-Identifier: MIT
#include "formats/html/page.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

/* Images are allowed for the page's empty icon, which keeps a browser from requesting one. */
#define POLICY                                                                            \
	"default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; " \
	"form-action 'none'"

_Static_assert(sizeof(FLAME_SCRIPT_HASH TIMELINE_SCRIPT_HASH) == 2 * 44 + 1,
	       "the build could not hash the scripts");

/* On a phone, the rows of a table with more columns than this are folded into several lines. */
#define PHONE_COLUMNS 3

#define CONTENTS_OF(file) ".incbin \"tools/dump/formats/html/" file "\"\n"
#define EMBED(name, contents)                                                         \
	__asm__(".pushsection .rodata\n" #name ": " contents ".byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_style, CONTENTS_OF("style.css"));
EMBED(flame_style, CONTENTS_OF("flame.css"));
EMBED(flame_script, CONTENTS_OF("shared.js") CONTENTS_OF("flame.js"));
EMBED(timeline_script, CONTENTS_OF("shared.js") CONTENTS_OF("timeline.js"));

static void escape(FILE *out, const char *text)
{
	while (*text) {
		char character[5] = { 0 };
		uint32_t code;
		const size_t length = utf8_decode(text, &code) ?: 1;

		memcpy(character, text, length);
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			text_print(out, character);
		text += length;
	}
}

static void print_number(FILE *out, double number)
{
	fprintf(out, "%g", isfinite(number) ? round(number * 100) / 100 : 0);
}

void markup(FILE *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	for (const char *at = format; *at; at++) {
		if (*at != '%' || *++at == '%')
			fputc(*at, out);
		else if (*at == 's')
			escape(out, va_arg(args, const char *));
		else if (*at == 'd')
			fprintf(out, "%d", va_arg(args, int));
		else if (*at == 'g')
			print_number(out, va_arg(args, double));
		else if (*at == 'z' && *++at == 'u')
			fprintf(out, "%zu", va_arg(args, size_t));
		else
			abort();
	}
	va_end(args);
}

static __attribute__((format(printf, 2, 0))) void escape_format(FILE *out, const char *format,
								va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	escape(out, text);
	free(text);
}

void page_begin(FILE *out, const char *title, const char *outcome, unsigned int scripts)
{
	const bool flames = scripts & SCRIPT_FLAMES;

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
		"<meta http-equiv=Content-Security-Policy content=\"" POLICY "%s%s%s\">\n",
		scripts ? "; script-src" : "", flames ? " 'sha256-" FLAME_SCRIPT_HASH "'" : "",
		scripts & SCRIPT_TIMELINE ? " 'sha256-" TIMELINE_SCRIPT_HASH "'" : "");
	markup(out,
	       "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
	       "<link rel=icon href=\"data:,\">\n<title>%s: %s - khprof</title>\n",
	       title, outcome);
	fprintf(out, "<style>\n%s%s</style>\n", page_style, flames ? flame_style : "");
	markup(out,
	       "<a class=skip href=#main>Skip to the report</a>\n<header>\n"
	       "<h1><bdi>%s</bdi> <span class=badge>%s</span></h1>\n",
	       title, outcome);
}

void page_script(FILE *out, enum script script)
{
	fprintf(out, "<script type=module>%s</script>\n",
		script == SCRIPT_FLAMES ? flame_script : timeline_script);
}

void page_tile(FILE *out, const char *label, struct quantity figure, const char *note)
{
	if (strcmp(figure.text, NOT_MEASURED) != 0)
		markup(out, "<div><dt>%s<dd>%s <small>%s</small></div>\n", label, figure.text,
		       note);
}

void page_body(FILE *out, const struct section *const *sections)
{
	fputs("<nav aria-label=Sections>\n", out);
	for (; *sections; sections++)
		markup(out, "<a href=#%s>%s</a>\n", (*sections)->id, (*sections)->title);
	fputs("</nav>\n</header>\n<main id=main tabindex=-1>\n", out);
}

void page_end(FILE *out)
{
	fputs("</main>\n<footer>khprof " KHPROF_VERSION
	      ". Figures are rounded; --format json has them all, exact.</footer>\n</html>\n",
	      out);
}

void section_begin(FILE *out, const struct section *section)
{
	markup(out, "<section id=%s>\n<h2>%s</h2>\n", section->id, section->title);
}

void section_end(FILE *out)
{
	fputs("</section>\n", out);
}

void page_note(FILE *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("<p class=note>", out);
	escape_format(out, format, args);
	fputs("</p>\n", out);
	va_end(args);
}

void fold_begin(FILE *out, const char *format, ...)
{
	va_list args;

	fputs("<details class=fold><summary>", out);
	va_start(args, format);
	escape_format(out, format, args);
	va_end(args);
	fputs("</summary>\n", out);
}

void fold_end(FILE *out)
{
	fputs("</details>\n", out);
}

FILE *cell_begin(struct cell *cell)
{
	cell->out = allocated(open_memstream(&cell->text, &cell->size));
	return cell->out;
}

void cell_end(struct cell *cell, struct table *table)
{
	if (ferror(cell->out) || fclose(cell->out))
		out_of_memory();
	table_text(table, cell->text);
	free(cell->text);
}

/* The CSS class of each column of a table, or NULL for a column that has nothing in it. */
struct columns {
	const char *class[TABLE_MAX_COLUMNS];
	size_t count;
	size_t filled;
};

static struct columns find_columns(const struct table *table)
{
	struct columns columns = { 0 };

	while (table->headings[columns.count])
		columns.count++;
	for (size_t i = 0; columns.count && i < table->count; i++) {
		const char kind = *table->headings[i % columns.count], *cell = table->cells[i];

		if (!*cell || (kind == '>' && !strcmp(cell, NOT_MEASURED)))
			continue;
		columns.class[i % columns.count] = kind == '>' ? "figure" :
						   kind == '*' ? "chart" :
						   kind == '~' ? "name" :
								 "word";
	}
	for (size_t i = 0; i < columns.count; i++)
		columns.filled += !!columns.class[i];
	return columns;
}

static void print_cell(FILE *out, const char *heading, const char *class, const char *text,
		       bool first)
{
	/* Where a row is folded, each cell has its heading beside it. */
	if (first)
		markup(out, "<th scope=row class=%s>", class);
	else
		markup(out, "<td class=%s data-label=\"%s\">", class, heading + 1);
	if (*heading == '*')
		fputs(text, out);
	else if (*heading == '#')
		markup(out, "<a href=\"#%s-%s\">%s %s</a>", heading + 1, text, heading + 1, text);
	else
		markup(out, "%s", text);
}

static void print_row(FILE *out, const struct table *table, const struct columns *columns,
		      char *const *cells)
{
	fputs("<tr>", out);
	for (size_t i = 0; i < columns->count; i++) {
		const char *heading = table->headings[i], *class = columns->class[i];

		if (class && cells)
			print_cell(out, heading, class, cells[i], !i && *heading != '*');
		else if (class)
			markup(out, "<th scope=col class=%s>%s", class, heading + 1);
	}
	/* A newline before the next row's tag would keep an empty cell from being empty. */
	fputs("</tr>\n", out);
}

static void finish_table(struct table *table, FILE *out, const char *title, bool caption)
{
	const struct columns columns = find_columns(table);

	if (columns.filled) {
		/* A table can be wider than the screen, and must then scroll by keyboard. */
		markup(out, "<div class=table role=group tabindex=0 aria-label=\"%s\"><table%s>\n",
		       title, columns.filled > PHONE_COLUMNS ? " class=wide" : "");
		if (caption) {
			markup(out, "<caption>%s", title);
			for (char *const *note = table->notes; note && *note; note++)
				page_note(out, "%s", *note);
			fputs("</caption>\n", out);
		}
		fputs("<thead>", out);
		print_row(out, table, &columns, NULL);
		fputs("<tbody>", out);
		for (size_t i = 0; i + columns.count <= table->count; i += columns.count)
			print_row(out, table, &columns, table->cells + i);
		fputs("</table></div>\n", out);
	}
	while (table->count)
		free(table->cells[--table->count]);
	free(table->cells);
}

void page_table(struct table *table, FILE *out, const char *title)
{
	finish_table(table, out, title, true);
}

void page_bare_table(struct table *table, FILE *out, const char *title)
{
	finish_table(table, out, title, false);
}

static void print_note(FILE *out, size_t indent, const char *text)
{
	page_note(out, "%s", text);
}

struct printer page_report_begin(FILE *out)
{
	fputs("<div class=tables>\n", out);
	return (struct printer){ out, page_table, print_note };
}

void page_report_end(const struct printer *printer)
{
	fputs("</div>\n", printer->out);
}

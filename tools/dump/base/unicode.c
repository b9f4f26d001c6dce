// SPDX-License-Identifier: MIT
#include "base/unicode.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "base/errors.h"

#define ELLIPSIS ".."

/* One character as it is shown. */
struct glyph {
	char text[sizeof("\\U0010ffff")];
	size_t width;
};

size_t utf8_decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *byte = (const unsigned char *)text;
	size_t length;

	*code = byte[0];
	if (byte[0] < 0x80)
		return 1;
	if (byte[0] < 0xc0 || byte[0] >= 0xf8)
		return 0;
	length = 2 + (byte[0] >= 0xe0) + (byte[0] >= 0xf0);
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (byte[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

bool unicode_is_control(uint32_t code)
{
	static const struct {
		uint32_t first, last;
	} ranges[] = {
		{ 0x0000, 0x001f }, /* C0 */
		{ 0x007f, 0x009f }, /* DEL and C1 */
		{ 0x00ad, 0x00ad }, /* soft hyphen */
		{ 0x061c, 0x061c }, /* Arabic letter mark */
		{ 0x200b, 0x200f }, /* joiners and direction marks */
		{ 0x2028, 0x202e }, /* line separators and direction overrides */
		{ 0x2060, 0x206f }, /* invisible operators and direction isolates */
		{ 0xfe00, 0xfe0f }, /* variation selectors, which change a neighbour's width */
		{ 0xfeff, 0xfeff }, /* byte-order mark */
		{ 0xfff9, 0xfffb }, /* annotations */
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges) && code >= ranges[i].first; i++) {
		if (code <= ranges[i].last)
			return true;
	}
	return false;
}

static bool ascii_only;

void text_use_ascii(void)
{
	ascii_only = true;
}

/* A character's width. It is negative if unknown, as for all but ASCII without a UTF-8 locale. */
static int columns(uint32_t code)
{
	static locale_t utf8;
	static bool tried;
	locale_t before;
	int width;

	if (code >= 0x80 && ascii_only)
		return -1;
	if (code < 0x80 || code == UNICODE_REPLACEMENT)
		return 1;
	/*
	 * The output is UTF-8 whatever the user's locale, so widths are measured in a UTF-8 locale.
	 */
	if (!tried)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	tried = true;
	if (!utf8)
		return -1;
	before = uselocale(utf8);
	width = wcwidth((wchar_t)code);
	uselocale(before);
	return width;
}

/* Fills @glyph from the first character of @text, and returns the text after that character. */
static const char *next_glyph(const char *text, struct glyph *glyph)
{
	uint32_t code;
	size_t length = utf8_decode(text, &code);
	int width = length && !unicode_is_control(code) ? columns(code) : -1;

	if (width >= 0) {
		memcpy(glyph->text, text, length);
		glyph->text[length] = '\0';
		glyph->width = width;
		return text + length;
	}
	if (length <= 1)
		snprintf(glyph->text, sizeof(glyph->text), "\\x%02x", (unsigned char)*text);
	else if (code <= 0xffff)
		snprintf(glyph->text, sizeof(glyph->text), "\\u%04x", code);
	else
		snprintf(glyph->text, sizeof(glyph->text), "\\U%08x", code);
	glyph->width = strlen(glyph->text);
	return text + (length ? length : 1);
}

/* Moves *@text past what fits in @limit columns, writing it unless @out is NULL. */
static size_t advance(FILE *out, const char **text, size_t limit)
{
	size_t width = 0;

	while (**text) {
		struct glyph glyph;
		const char *next = next_glyph(*text, &glyph);

		if (glyph.width > limit - width)
			break;
		if (out)
			fputs(glyph.text, out);
		width += glyph.width;
		*text = next;
	}
	return width;
}

size_t text_width(const char *text)
{
	return advance(NULL, &text, SIZE_MAX);
}

void text_print(FILE *out, const char *text)
{
	advance(out, &text, SIZE_MAX);
}

size_t text_print_fitted(FILE *out, const char *text, size_t limit)
{
	size_t left = text_width(text), head, room;
	struct glyph glyph;

	if (left <= limit || limit <= strlen(ELLIPSIS))
		return advance(out, &text, limit);

	/* Long names tend to share their beginning, so the end is kept as well. */
	room = limit - strlen(ELLIPSIS);
	head = advance(out, &text, (room + 1) / 2);
	fputs(ELLIPSIS, out);
	for (left -= head; left > room - head; left -= glyph.width)
		text = next_glyph(text, &glyph);
	return head + strlen(ELLIPSIS) + advance(out, &text, SIZE_MAX);
}

void text_print_wrapped(FILE *out, const char *text, size_t first, size_t rest, size_t limit)
{
	for (size_t indent = first; *text; indent = rest) {
		const char *end = text, *space;
		struct glyph glyph;

		advance(NULL, &end, limit - indent);
		space = *end && *end != ' ' ? memrchr(text, ' ', end - text) : NULL;
		if (space && space > text)
			end = space;

		fprintf(out, "%*s", (int)indent, "");
		while (text < end) {
			text = next_glyph(text, &glyph);
			fputs(glyph.text, out);
		}
		fputc('\n', out);
		text += strspn(text, " ");
	}
}

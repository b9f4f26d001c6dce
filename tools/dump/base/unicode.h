/* SPDX-License-Identifier: MIT */
/* Decoding UTF-8, and showing text from anywhere on a terminal. */
#ifndef DUMP_BASE_UNICODE_H
#define DUMP_BASE_UNICODE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define UNICODE_REPLACEMENT 0xfffd
#define UTF8_BOM "\xef\xbb\xbf"
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The length of the character at @text, or 0 if the bytes there are not UTF-8. */
size_t utf8_decode(const char *text, uint32_t *code);

/* Whether a character acts on a terminal, or on the text around it, instead of showing. */
bool unicode_is_control(uint32_t code);

/*
 * The text_ functions take any bytes, and write what cannot be shown as an escape, such as \x1b or
 * \u202e. Widths are in terminal columns.
 */
size_t text_width(const char *text);
void text_print(FILE *out, const char *text);
/* Leaves out the middle if the text is wider than @limit. Returns the width written. */
size_t text_print_fitted(FILE *out, const char *text, size_t limit);
/* Writes whole lines, the first indented by @first and the others by @rest. */
void text_print_wrapped(FILE *out, const char *text, size_t first, size_t rest, size_t limit);
/* Makes the text_ functions escape all but ASCII from now on, for a screen that is not in UTF-8. */
void text_use_ascii(void);

#endif /* DUMP_BASE_UNICODE_H */

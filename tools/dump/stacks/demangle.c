// SPDX-License-Identifier: MIT
#include "stacks/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define MAX_SYMBOL 16384
#define ELLIPSIS "..."

struct output {
	char *text;
	size_t length;
	jmp_buf full;
};

/* A short symbol can expand without end, and a demangler has no other way to be stopped. */
static void put(const char *piece, size_t size, void *context)
{
	struct output *output = context;
	const size_t room = FUNCTION_NAME_ROOM - sizeof(ELLIPSIS) - output->length;
	const size_t taken = size < room ? size : room;

	memcpy(output->text + output->length, piece, taken);
	output->length += taken;
	output->text[output->length] = '\0';
	if (taken < size) {
		memcpy(output->text + output->length, ELLIPSIS, sizeof(ELLIPSIS));
		longjmp(output->full, 1);
	}
}

static bool is_clone_mark(const char *text)
{
	static const char *const marks[] = { ".cold",	  ".part", ".isra",	 ".constprop",
					     ".lto_priv", ".llvm", ".localalias" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const size_t length = strlen(marks[i]);

		if (!strncmp(text, marks[i], length) && (!text[length] || text[length] == '.'))
			return true;
	}
	return false;
}

static void drop_suffixes(char *symbol)
{
	/* Two dots are how Rust writes "::". */
	for (char *at = symbol + !!*symbol; *at; at++) {
		if (*at == '@' || (*at == '.' && at[-1] != '.' && is_clone_mark(at))) {
			*at = '\0';
			return;
		}
	}
}

void demangle(const char *symbol, char name[FUNCTION_NAME_ROOM])
{
	struct output output = { .text = name };
	char bare[MAX_SYMBOL];

	snprintf(bare, sizeof(bare), "%s", symbol);
	drop_suffixes(bare);
	name[0] = '\0';
	if (setjmp(output.full))
		return;
	/* Rust's older symbols are also valid C++. */
	if (rust_demangle_callback(bare, DMGL_NO_OPTS, put, &output) && output.length)
		return;
	output.length = 0;
	if (cplus_demangle_v3_callback(bare, DMGL_ANSI, put, &output))
		return;
	output.length = 0;
	put(bare, strlen(bare), &output);
}

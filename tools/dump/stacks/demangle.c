// SPDX-License-Identifier: MIT
#include "stacks/demangle.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/libiberty.h"
#include "base/macros.h"

#define MAX_SYMBOL 16384
#define ELLIPSIS "..."
/* Damaged entries can refer to each other in a circle. */
#define MAX_LINKS 8
#define MAX_SCOPES 64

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

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;
	Dwarf_Die next;

	for (int i = 0; i < MAX_LINKS; i++) {
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link) ?:
					       dwarf_attr(&die, DW_AT_specification, &link),
				       &next))
			break;
		die = next;
	}
	return die;
}

/* Moves @scope to the child that is or holds @target. libdw's own search reads the whole unit. */
static bool step_towards(Dwarf_Die *scope, Dwarf_Off target)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die) || dwarf_dieoffset(&die) > target)
		return false;
	do {
		*scope = die;
	} while (!dwarf_siblingof(&die, &die) && dwarf_dieoffset(&die) <= target);
	return true;
}

static void add_part(char name[FUNCTION_NAME_ROOM], Dwarf_Die *die)
{
	const size_t length = strlen(name);
	const char *unnamed = dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" :
								   "{unnamed type}";

	snprintf(name + length, FUNCTION_NAME_ROOM - length, "%s%s", length ? "::" : "",
		 dwarf_diename(die) ?: unnamed);
}

/* @left is shared by the whole search, and bounds it. */
static void spell(const Dwarf_Die *die, char name[FUNCTION_NAME_ROOM], int *left)
{
	Dwarf_Die declaration = declaration_of(*die), scope;
	const Dwarf_Off target = dwarf_dieoffset(&declaration);
	const bool in_unit = dwarf_diecu(&declaration, &scope, NULL, NULL);

	name[0] = '\0';
	while (in_unit && --*left > 0 && step_towards(&scope, target) &&
	       dwarf_dieoffset(&scope) != target) {
		/* A function's body can lie outside the scope that declares it. */
		if (dwarf_hasattr(&scope, DW_AT_specification) ||
		    dwarf_hasattr(&scope, DW_AT_abstract_origin))
			spell(&scope, name, left);
		else if (dwarf_tag(&scope) != DW_TAG_lexical_block)
			add_part(name, &scope);
	}
	if (dwarf_tag(&declaration) != DW_TAG_lexical_block)
		add_part(name, &declaration);
}

void scoped_name(const Dwarf_Die *function, char name[FUNCTION_NAME_ROOM])
{
	int left = MAX_SCOPES;

	spell(function, name, &left);
}

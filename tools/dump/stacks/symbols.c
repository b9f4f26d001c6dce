// SPDX-License-Identifier: MIT
#include "symbols.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A range's value is the symbol's merit, and below it the offset of its name. */
#define MERIT_SHIFT 32

/* Of several names for one function, the one that programs call: read, not __GI___libc_read. */
static uint64_t merit(const GElf_Sym *symbol, const char *name)
{
	const uint64_t exported = GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
	const uint64_t current = !memchr(name, '@', strnlen(name, UCHAR_MAX)) ||
				 memmem(name, strnlen(name, UCHAR_MAX), "@@", 2);
	const uint64_t plain = name[0] != '_';

	return exported << 10 | current << 9 | plain << 8 | (UCHAR_MAX - strnlen(name, UCHAR_MAX));
}

static bool is_function(const GElf_Sym *symbol)
{
	const int type = GELF_ST_TYPE(symbol->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF &&
	       symbol->st_size;
}

static void read_table(struct symbols *symbols, Elf_Data *table, const Elf_Data *strings)
{
	GElf_Sym symbol;

	if (!table || !strings || !strings->d_buf || !strings->d_size ||
	    ((const char *)strings->d_buf)[strings->d_size - 1])
		return;
	symbols->strings = strings->d_buf;
	for (int i = 0; i < INT_MAX && gelf_getsym(table, i, &symbol); i++) {
		uint64_t value;

		if (!is_function(&symbol) || symbol.st_name >= strings->d_size ||
		    !symbols->strings[symbol.st_name])
			continue;
		value = merit(&symbol, symbols->strings + symbol.st_name) << MERIT_SHIFT |
			symbol.st_name;
		APPEND(symbols->functions,
		       (struct range){ symbol.st_value, symbol.st_value + symbol.st_size, value });
	}
	ranges_sort(&symbols->functions);
}

bool symbols_read(struct symbols *symbols, Elf *elf, GElf_Word type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == type) {
			read_table(symbols, elf_getdata(section, NULL),
				   elf_getdata(elf_getscn(elf, header.sh_link), NULL));
			break;
		}
	}
	return symbols->functions.count;
}

void symbols_clear(struct symbols *symbols)
{
	free(symbols->functions.row);
	*symbols = (struct symbols){ 0 };
}

const char *symbols_find(const struct symbols *symbols, uint64_t address)
{
	const struct range *function = ranges_find(&symbols->functions, address);

	return function ? symbols->strings + (uint32_t)function->value : NULL;
}

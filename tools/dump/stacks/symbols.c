// SPDX-License-Identifier: MIT
#include "stacks/symbols.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"

/*
 * A range's value. Of symbols that start together the highest value wins, so bits 32 to 42 are the
 * symbol's merit. E: it is exported. C: it is of the current version. P: it has no leading "_".
 *
 *    42  41  40 39            32 31                    0
 *   +---+---+---+---------------+-----------------------+
 *   | E | C | P | 255 - length  |  offset of the name   |
 *   +---+---+---+---------------+-----------------------+
 */
#define MERIT_SHIFT 32

/*
 * Of several names for a function, favours the one that programs call: read, not __GI___libc_read.
 */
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

	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE;
}

/* The end of the symbol's section if that holds code, or 0. */
static uint64_t end_of_code(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) ||
	    !(header.sh_flags & SHF_EXECINSTR))
		return 0;
	return header.sh_addr + header.sh_size;
}

/* Assembly often gives no sizes. Outside any function, a label reaches to the next symbol. */
static void add_labels(struct symbols *symbols, struct ranges *labels)
{
	const size_t sized = symbols->functions.count;

	ranges_sort(labels);
	for (size_t i = 0; i < labels->count; i++) {
		const struct ranges functions = { symbols->functions.row, sized };
		struct range label = labels->row[i];
		const size_t next = ranges_begun(&functions, label.start);

		if (next < sized)
			label.end = MIN(label.end, functions.row[next].start);
		if (label.start < label.end && !ranges_find(&functions, label.start))
			APPEND(symbols->functions, label);
	}
	ranges_sort(&symbols->functions);
	free(labels->row);
}

/* Only in a table that is @complete is the next symbol that of the next function. */
static void read_table(struct symbols *symbols, Elf *elf, Elf_Data *table, const Elf_Data *strings,
		       bool complete)
{
	struct ranges labels = { 0 };
	GElf_Sym symbol;

	if (!table || !strings || !strings->d_buf || !strings->d_size ||
	    ((const char *)strings->d_buf)[strings->d_size - 1])
		return;
	symbols->strings = strings->d_buf;
	for (int i = 0; i < INT_MAX && gelf_getsym(table, i, &symbol); i++) {
		const char *name = symbol.st_name < strings->d_size ?
					   symbols->strings + symbol.st_name :
					   "";
		uint64_t value;

		/* On arm64, "$x" and "$d" mark where code and data begin. */
		if (!is_function(&symbol) || !*name || *name == '$')
			continue;
		value = merit(&symbol, name) << MERIT_SHIFT | symbol.st_name;
		if (symbol.st_size)
			APPEND(symbols->functions,
			       (struct range){ symbol.st_value, symbol.st_value + symbol.st_size,
					       value });
		else if (complete)
			APPEND(labels,
			       (struct range){ symbol.st_value, end_of_code(elf, &symbol), value });
	}
	ranges_sort(&symbols->functions);
	add_labels(symbols, &labels);
}

bool symbols_read(struct symbols *symbols, Elf *elf, GElf_Word type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == type) {
			read_table(symbols, elf, elf_getdata(section, NULL),
				   elf_getdata(elf_getscn(elf, header.sh_link), NULL),
				   type == SHT_SYMTAB);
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

const char *symbols_find(const struct symbols *symbols, uint64_t address, uint64_t *start)
{
	const struct range *function = ranges_find(&symbols->functions, address);

	if (!function)
		return NULL;
	*start = function->start;
	return symbols->strings + (uint32_t)function->value;
}

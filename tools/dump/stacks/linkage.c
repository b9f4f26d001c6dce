// SPDX-License-Identifier: MIT
#include "stacks/linkage.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/errors.h"

#define STUB_BYTES 16

/* Adds the address of each pointer that the dynamic linker fills in with a function's address. */
static void add_slots(struct ranges *slots, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *entries = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr of_table;
	GElf_Rela entry;
	GElf_Sym symbol;

	if (!entries || !symbols || !gelf_getshdr(table, &of_table))
		return;
	for (int i = 0; i < INT_MAX && gelf_getrela(entries, i, &entry); i++) {
		const int index = (int)GELF_R_SYM(entry.r_info);
		const char *name = index && gelf_getsym(symbols, index, &symbol) ?
					   elf_strptr(elf, of_table.sh_link, symbol.st_name) :
					   NULL;

		if (name)
			APPEND(*slots, (struct range){ entry.r_offset, entry.r_offset + 1,
						       (uintptr_t)name });
	}
}

/* The address of the pointer that the stub at @address jumps through, or 0. */
static uint64_t slot_of(const unsigned char *code, size_t size, uint64_t address)
{
#ifdef __x86_64__
	/* "jmp *DISTANCE(%rip)" */
	const unsigned char *jump = memmem(code, size, "\xff\x25", 2);
	int32_t distance;

	if (!jump || jump + 2 + sizeof(distance) > code + size)
		return 0;
	memcpy(&distance, jump + 2, sizeof(distance));
	return address + (uint64_t)(jump + 2 + sizeof(distance) - code + distance);
#else
	/* "adrp x16, PAGE" and "ldr x17, [x16, OFFSET]" */
	uint32_t words[2];
	int32_t pages;

	memcpy(words, code, sizeof(words));
	if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
		return 0;
	pages = (int32_t)((words[0] >> 5 << 13) | (words[0] >> 29 & 3) << 11) / (1 << 11);
	return (address & ~UINT64_C(0xfff)) + ((uint64_t)pages << 12) +
	       (uint64_t)(words[1] >> 10 & 0xfff) * sizeof(uint64_t);
#endif
}

static void add_stubs(struct ranges *stubs, Elf *elf, const char *name, const struct ranges *slots)
{
	GElf_Shdr header;
	const Elf_Data *code = elf_rawdata(elf_file_section(elf, name, &header), NULL);
	size_t size;

	if (!code || !code->d_buf)
		return;
	size = header.sh_entsize == STUB_BYTES / 2 ? STUB_BYTES / 2 : STUB_BYTES;
	for (size_t at = 0; at + size <= code->d_size; at += size) {
		const uint64_t address = header.sh_addr + at;
		const struct range *slot = ranges_find(
			slots, slot_of((const unsigned char *)code->d_buf + at, size, address));

		if (slot)
			APPEND(*stubs, (struct range){ address, address + size, slot->value });
	}
}

struct linkage linkage_read(Elf *elf)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	struct linkage linkage = { 0 };
	struct ranges slots = { 0 };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			add_slots(&slots, elf, section, &header);
	}
	ranges_sort(&slots);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		add_stubs(&linkage.stubs, elf, sections[i], &slots);
	ranges_sort(&linkage.stubs);
	free(slots.row);
	return linkage;
}

void linkage_clear(struct linkage *linkage)
{
	free(linkage->stubs.row);
}

const char *linkage_find(const struct linkage *linkage, uint64_t address)
{
	const struct range *stub = ranges_find(&linkage->stubs, address);

	return stub ? (const char *)(uintptr_t)stub->value : NULL;
}

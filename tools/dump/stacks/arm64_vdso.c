// SPDX-License-Identifier: MIT
#include "stacks/arm64_vdso.h"

#include <dwarf.h>
#include <string.h>

#include "base/containers.h"
#include "base/errors.h"
#include "stacks/elf_file.h"

#define INSTRUCTION_BYTES 4
#define MAX_TEXT_BYTES 65536
#define SP 31
#define PC 32
/* Where the kernel's signal frame has x0 to x30, sp and pc: past siginfo, within ucontext. */
#define SAVED_REGISTERS 312

/* Whether @instruction makes room on the stack, in one of the ways that compilers do, or calls. */
static bool needs_frame(uint32_t instruction)
{
	static const struct {
		uint32_t mask, bits;
	} kinds[] = {
		{ 0xfbc003e0, 0xa98003e0 }, /* stp a, b, [sp, -n]! */
		{ 0xfbe00fe0, 0xf8000fe0 }, /* str a, [sp, -n]! */
		{ 0xff8003ff, 0xd10003ff }, /* sub sp, sp, n */
		{ 0xfc000000, 0x94000000 }, /* bl */
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if ((instruction & kinds[i].mask) == kinds[i].bits)
			return true;
	}
	return false;
}

static bool is_frameless(const Elf_Data *text, uint64_t offset, uint64_t size)
{
	if (!size || offset > text->d_size || size > text->d_size - offset)
		return false;
	for (uint64_t at = 0; at + INSTRUCTION_BYTES <= size; at += INSTRUCTION_BYTES) {
		uint32_t instruction;

		memcpy(&instruction, (const char *)text->d_buf + offset + at, sizeof(instruction));
		if (needs_frame(instruction))
			return false;
	}
	return true;
}

struct range arm64_vdso_read(Elf *elf, struct ranges *frameless)
{
	GElf_Shdr symbols_header, text_header;
	Elf_Data *symbols, *text;
	struct range trampoline = { 0 };
	Elf_Scn *section = elf_file_section(elf, ".text", &text_header);
	GElf_Sym symbol;

	if (!section || text_header.sh_size > MAX_TEXT_BYTES)
		return trampoline;
	text = elf_getdata(section, NULL);
	symbols = elf_getdata(elf_file_section(elf, ".dynsym", &symbols_header), NULL);
	for (int i = 0; text && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
		const struct range code = { symbol.st_value, symbol.st_value + symbol.st_size };

		if (!name || strncmp(name, "__kernel_", strlen("__kernel_")))
			continue;
		/* A return address is looked up by the instruction before it. */
		if (!strcmp(name, "__kernel_rt_sigreturn"))
			trampoline = (struct range){ code.start - INSTRUCTION_BYTES, code.end };
		else if (is_frameless(text, code.start - text_header.sh_addr, symbol.st_size))
			APPEND(*frameless, code);
	}
	return trampoline;
}

const struct frame_rule *arm64_signal_rule(void)
{
	static const Dwarf_Op frame = { DW_OP_bregx, SP, 0 };
	static Dwarf_Op addresses[PC + 1];
	static struct recipe recipes[PC + 1];
	static const struct frame_rule rule = {
		.signal = true,
		.return_register = PC,
		.cfa = { .length = 1, .operations = &frame },
		.count = ARRAY_SIZE(recipes),
		.recipes = recipes,
	};

	for (unsigned int i = 0; i <= PC; i++) {
		addresses[i] = (Dwarf_Op){ DW_OP_bregx, SP,
					   SAVED_REGISTERS + i * sizeof(uint64_t) };
		recipes[i] = (struct recipe){ i, 1, &addresses[i] };
	}
	return &rule;
}

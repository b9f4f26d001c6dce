// SPDX-License-Identifier: MIT
#include "cfi.h"

#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arm64_vdso.h"
#include "cli.h"
#include "containers.h"
#include "registers.h"

#define CACHE_BITS 12
#define MAX_OPERATIONS 256
/* The dynamic linker's entry point has no rules, and makes its calls within so many bytes. */
#define ENTRY_CODE_BYTES 80

/* The recipes follow it, and then their operations. */
struct cached_rule {
	uint64_t address;
	bool found;
	struct frame_rule rule;
};

struct cfi {
	Elf *elf;
	Dwarf_CFI *tables;
	Elf *debug_elf;
	Dwarf *debug_frames;
	uint64_t entry;
	struct ranges stubs; /* and whatever else has neither rules nor a frame */
	struct range signal_return; /* if that has no rules */
	/* libdw runs a function's instructions anew for each question. */
	struct cached_rule *cache[1 << CACHE_BITS];
};

struct draft {
	struct frame_rule rule;
	struct recipe recipes[REGISTER_COUNT];
	Dwarf_Op operations[MAX_OPERATIONS];
	size_t used;
};

static void find_stubs(struct cfi *cfi)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (elf_file_section(cfi->elf, sections[i], &header))
			APPEND(cfi->stubs,
			       (struct range){ header.sh_addr, header.sh_addr + header.sh_size });
	}
	ranges_sort(&cfi->stubs);
}

/* Go has its rules there, and so has Rust that aborts on panic. */
static bool read_debug_frames(struct cfi *cfi, int fd)
{
	Elf *elf = elf_file_begin(fd);

	if (elf && elf_file_isolate(elf, ".debug_frame") &&
	    elf_file_debug_bytes(elf) <= MAX_DWARF_BYTES)
		cfi->debug_frames = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (!cfi->debug_frames) {
		elf_end(elf);
		return false;
	}
	elf_file_detach(elf);
	cfi->debug_elf = elf;
	return true;
}

static void find_debug_frames(struct cfi *cfi, int fd, const struct origin *origin)
{
	char path[PATH_MAX];

	if (read_debug_frames(cfi, fd))
		return;
	fd = debug_file_open(cfi->elf, origin, path);
	if (fd < 0)
		return;
	read_debug_frames(cfi, fd);
	close(fd);
}

struct cfi *cfi_read(int fd, const struct origin *origin)
{
	struct cfi *cfi = allocated(calloc(1, sizeof(*cfi)));
	GElf_Ehdr header;

	cfi->elf = elf_file_begin(fd);
	if (gelf_getehdr(cfi->elf, &header) && header.e_machine == NATIVE_MACHINE) {
		cfi->tables = dwarf_getcfi_elf(cfi->elf);
		cfi->entry = header.e_entry;
		if (header.e_machine == EM_AARCH64 && !cfi->tables)
			cfi->signal_return = arm64_vdso_read(cfi->elf, &cfi->stubs);
		find_stubs(cfi);
		find_debug_frames(cfi, fd, origin);
	}
	elf_file_detach(cfi->elf);
	return cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(cfi->cache); i++)
		free(cfi->cache[i]);
	dwarf_cfi_end(cfi->tables);
	elf_end(cfi->elf);
	dwarf_end(cfi->debug_frames);
	elf_end(cfi->debug_elf);
	free(cfi->stubs.row);
	free(cfi);
}

static bool draft_recipe(struct draft *draft, struct recipe *recipe, const Dwarf_Op *operations,
			 size_t length)
{
	if (!length || length > MAX_OPERATIONS - draft->used)
		return false;
	recipe->length = (unsigned int)length;
	recipe->operations = memcpy(draft->operations + draft->used, operations,
				    length * sizeof(*operations));
	draft->used += length;
	return true;
}

static bool draft_rule(struct draft *draft, Dwarf_Frame *frame)
{
	struct frame_rule *rule = &draft->rule;
	const int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->signal);
	Dwarf_Op room[3], *operations;
	size_t length;

	if (return_register < 0 || return_register >= REGISTER_COUNT ||
	    dwarf_frame_cfa(frame, &operations, &length) ||
	    !draft_recipe(draft, &rule->cfa, operations, length))
		return false;
	rule->return_register = (unsigned int)return_register;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		struct recipe *recipe = &draft->recipes[rule->count];

		if (dwarf_frame_register(frame, number, room, &operations, &length))
			return false;
		/* Of other registers "undefined" means nothing: libdw says it of an untouched rbx. */
		if (!length) {
			rule->outermost |= operations && number == return_register;
			continue;
		}
		recipe->target = (unsigned int)number;
		if (!draft_recipe(draft, recipe, operations, length))
			return false;
		rule->count++;
	}
	return true;
}

static struct cached_rule *keep_draft(const struct draft *draft)
{
	const size_t count = draft->rule.count;
	struct cached_rule *kept = allocated(malloc(sizeof(*kept) + count * sizeof(struct recipe) +
						    draft->used * sizeof(Dwarf_Op)));
	struct recipe *recipes = (struct recipe *)(kept + 1);
	Dwarf_Op *operations = (Dwarf_Op *)(recipes + count);

	memcpy(operations, draft->operations, draft->used * sizeof(*operations));
	kept->rule = draft->rule;
	kept->rule.cfa.operations = operations;
	kept->rule.recipes = recipes;
	for (size_t i = 0; i < count; i++) {
		recipes[i] = draft->recipes[i];
		recipes[i].operations = operations + (recipes[i].operations - draft->operations);
	}
	return kept;
}

static struct cached_rule *work_out(const struct cfi *cfi, uint64_t address)
{
	Dwarf_Frame *frame = NULL;
	struct cached_rule *kept;
	struct draft draft;
	bool found;

	draft.rule = (struct frame_rule){ 0 };
	draft.used = 0;
	found = (!dwarf_cfi_addrframe(cfi->tables, address, &frame) ||
		 !dwarf_cfi_addrframe(dwarf_getcfi(cfi->debug_frames), address, &frame)) &&
		draft_rule(&draft, frame);
	free(frame);
	kept = keep_draft(&draft);
	kept->address = address;
	kept->found = found;
	return kept;
}

/* Not every linker describes its stubs. They only jump, so all is as the call left it. */
static const struct frame_rule *stub_rule(void)
{
	static const Dwarf_Op above_call = { DW_OP_bregx, REGISTER_SP, CALL_PUSHES };
	static const Dwarf_Op top_of_stack = { DW_OP_bregx, REGISTER_SP, 0 };
	static const struct recipe pushed = { REGISTER_RETURN, 1, &top_of_stack };
	static const struct frame_rule rule = {
		.return_register = REGISTER_RETURN,
		.cfa = { .length = 1, .operations = &above_call },
		.count = CALL_PUSHES ? 1 : 0,
		.recipes = &pushed,
	};

	return &rule;
}

const struct frame_rule *cfi_find(struct cfi *cfi, uint64_t address, bool called)
{
	static const struct frame_rule entry_rule = { .outermost = true };
	struct cached_rule **slot =
		&cfi->cache[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];

	if (!*slot || (*slot)->address != address) {
		free(*slot);
		*slot = work_out(cfi, address);
	}
	if ((*slot)->found)
		return &(*slot)->rule;
	if (address >= cfi->signal_return.start && address < cfi->signal_return.end)
		return arm64_signal_rule();
	if (!called)
		return ranges_find(&cfi->stubs, address) ? stub_rule() : NULL;
	return cfi->entry && address - cfi->entry < ENTRY_CODE_BYTES ? &entry_rule : NULL;
}

// SPDX-License-Identifier: MIT
#include "stacks/cfi.h"

#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/errors.h"
#include "stacks/arm64_vdso.h"
#include "stacks/ranges.h"
#include "stacks/registers.h"

#define CACHE_BITS 12
#define MAX_OPERATIONS 256
/* The dynamic linker's entry point has no rules, and makes its calls within so many bytes. */
#define ENTRY_CODE_BYTES 80

/* In memory, the recipes follow this struct, and their operations follow them. */
struct cached_rule {
	uint64_t address;
	bool found;
	struct frame_rule rule;
};

struct cfi {
	Elf *elf;
	size_t word;
	const struct go_table *go;
	Dwarf_CFI *tables;
	Elf *debug_elf;
	Dwarf *debug_frames;
	uint64_t entry;
	struct ranges stubs; /* PLT stubs, and other code with neither rules nor a frame */
	struct cached_rule *stub_rule;
	/* The code that signal handlers return to, if it has no rules. */
	struct range signal_return;
	/* libdw runs a function's instructions anew for each question. */
	struct cached_rule *cache[1 << CACHE_BITS];
};

/* A rule that is being put together, with room for the largest. */
struct draft {
	struct frame_rule rule;
	struct recipe recipes[REGISTER_COUNT];
	Dwarf_Op operations[MAX_OPERATIONS];
	size_t used;
	size_t word;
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

/* Reads .debug_frame, which is where Rust that aborts on panic has its rules. */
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

struct cfi *cfi_read(int fd, const struct origin *origin, const struct go_table *go)
{
	struct cfi *cfi = allocated(calloc(1, sizeof(*cfi)));
	GElf_Ehdr header;

	cfi->elf = elf_file_begin(fd);
	if (gelf_getehdr(cfi->elf, &header) && header.e_machine != EM_NONE &&
	    (header.e_machine == NATIVE_MACHINE || header.e_machine == NARROW_MACHINE)) {
		cfi->word = header.e_machine == NATIVE_MACHINE ? sizeof(uint64_t) :
								 sizeof(uint32_t);
		cfi->go = go;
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
	free(cfi->stub_rule);
	free(cfi);
}

/* The registers of 32-bit x86 are the low halves of others, but DWARF numbers them differently. */
static const unsigned char narrow_registers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 16 };

static unsigned int register_count(const struct draft *draft)
{
	return draft->word == sizeof(uint64_t) ? REGISTER_COUNT : ARRAY_SIZE(narrow_registers);
}

/* Gives REGISTER_COUNT for a register that is not sampled. */
static unsigned int native_register(const struct draft *draft, uint64_t number)
{
	if (number >= register_count(draft))
		return REGISTER_COUNT;
	return draft->word == sizeof(uint64_t) ? (unsigned int)number : narrow_registers[number];
}

/* Afterwards only DW_OP_bregx and DW_OP_regx name registers, by their native numbers. */
static Dwarf_Op native_operation(const struct draft *draft, Dwarf_Op operation)
{
	if (operation.atom >= DW_OP_breg0 && operation.atom <= DW_OP_breg31)
		operation = (Dwarf_Op){ DW_OP_bregx, operation.atom - DW_OP_breg0,
					operation.number };
	if (operation.atom == DW_OP_bregx || operation.atom == DW_OP_regx)
		operation.number = native_register(draft, operation.number);
	return operation;
}

static bool draft_recipe(struct draft *draft, struct recipe *recipe, const Dwarf_Op *operations,
			 size_t length)
{
	if (!length || length > MAX_OPERATIONS - draft->used)
		return false;
	recipe->length = (unsigned int)length;
	recipe->operations = draft->operations + draft->used;
	for (size_t i = 0; i < length; i++)
		draft->operations[draft->used++] = native_operation(draft, operations[i]);
	return true;
}

/*
 * Whether the function has set up its frame pointer. On arm64 the rules go by the stack pointer
 * even then, and show only that a frame record is saved.
 */
static bool is_framed(const struct draft *draft)
{
	const Dwarf_Op *base = draft->rule.cfa.operations;
	size_t saved = 0;

	if (CALL_PUSHES)
		return base->atom == DW_OP_bregx && base->number == REGISTER_FP;
	for (size_t i = 0; i < draft->rule.count; i++)
		saved += draft->recipes[i].target == REGISTER_FP ||
			 draft->recipes[i].target == REGISTER_RETURN;
	return saved == 2;
}

static bool draft_rule(struct draft *draft, Dwarf_Frame *frame)
{
	struct frame_rule *rule = &draft->rule;
	const int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->signal);
	Dwarf_Op room[3], *operations;
	size_t length;

	if (return_register < 0 || return_register >= (int)register_count(draft) ||
	    dwarf_frame_cfa(frame, &operations, &length) ||
	    !draft_recipe(draft, &rule->cfa, operations, length))
		return false;
	rule->return_register = native_register(draft, (uint64_t)return_register);
	for (int number = 0; number < (int)register_count(draft); number++) {
		struct recipe *recipe = &draft->recipes[rule->count];

		if (dwarf_frame_register(frame, number, room, &operations, &length))
			return false;
		/*
		 * "Undefined" matters only for the return address: libdw says it of an unused rbx.
		 */
		if (!length) {
			rule->outermost |= operations && number == return_register;
			continue;
		}
		recipe->target = native_register(draft, (uint64_t)number);
		if (!draft_recipe(draft, recipe, operations, length))
			return false;
		rule->count++;
	}
	rule->framed = is_framed(draft);
	return true;
}

static void draft_from_sp(struct draft *draft, struct recipe *recipe, uint64_t offset, bool value)
{
	Dwarf_Op *operations = draft->operations + draft->used;

	operations[0] = (Dwarf_Op){ DW_OP_bregx, REGISTER_SP, offset };
	operations[1] = (Dwarf_Op){ DW_OP_stack_value };
	recipe->operations = operations;
	recipe->length = 1 + value;
	draft->used += recipe->length;
}

static void draft_register(struct draft *draft, unsigned int target, uint64_t offset, bool value)
{
	struct recipe *recipe = &draft->recipes[draft->rule.count++];

	recipe->target = target;
	draft_from_sp(draft, recipe, offset, value);
}

/* For a function that has lowered the stack pointer by @size, and laid out its frame as Go does. */
static void draft_frame(struct draft *draft, uint64_t size)
{
	const size_t word = draft->word;

	draft->rule.return_register = REGISTER_RETURN;
	draft->rule.framed = size && word == sizeof(uint64_t);
	draft_from_sp(draft, &draft->rule.cfa, CALL_PUSHES ? size + word : size, false);
	if (CALL_PUSHES || size)
		draft_register(draft, REGISTER_RETURN, CALL_PUSHES ? size : 0, false);
	/*
	 * At one word below @size, x86-64 saves the caller's frame pointer. On arm64 that address
	 * is itself the caller's frame pointer.
	 */
	if (draft->rule.framed)
		draft_register(draft, REGISTER_FP, size - word, !CALL_PUSHES);
}

static bool draft_go_rule(struct draft *draft, const struct go_table *go, uint64_t address)
{
	struct go_frame frame;

	if (!go || !go_table_frame(go, address, &frame))
		return false;
	draft_frame(draft, frame.size);
	draft->rule.outermost = frame.outermost;
	draft->rule.signal = frame.injected;
	/* On arm64 an injected call also hides the interrupted link register on the stack. */
	draft->rule.switches_stack = frame.switches_stack || (frame.injected && !CALL_PUSHES);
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
	draft.word = cfi->word;
	found = draft_go_rule(&draft, cfi->go, address) ||
		((!dwarf_cfi_addrframe(cfi->tables, address, &frame) ||
		  !dwarf_cfi_addrframe(dwarf_getcfi(cfi->debug_frames), address, &frame)) &&
		 draft_rule(&draft, frame));
	free(frame);
	kept = keep_draft(&draft);
	kept->address = address;
	kept->found = found;
	return kept;
}

/* Not every linker describes its stubs. They only jump, so all is as the call left it. */
static const struct frame_rule *stub_rule(struct cfi *cfi)
{
	if (!cfi->stub_rule) {
		struct draft draft = { .word = cfi->word };

		draft_frame(&draft, 0);
		cfi->stub_rule = keep_draft(&draft);
	}
	return &cfi->stub_rule->rule;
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
		return ranges_find(&cfi->stubs, address) ? stub_rule(cfi) : NULL;
	return cfi->entry && address - cfi->entry < ENTRY_CODE_BYTES ? &entry_rule : NULL;
}

bool cfi_describes(struct cfi *cfi, uint64_t address)
{
	return !ranges_find(&cfi->stubs, address) && cfi_find(cfi, address, false);
}

// SPDX-License-Identifier: MIT
/*
 * This reads .eh_frame as far as compilers and signal frames use it. libgcc's reader will not do:
 * it needs several KiB of the program's stack, and its unwinder follows a bad address into a crash.
 */
#include "heap/cfi.h"

#include <string.h>

/* How a pointer is encoded. */
enum {
	POINTER_WORD = 0x00,
	POINTER_UNSIGNED_4 = 0x03,
	POINTER_UNSIGNED_8 = 0x04,
	POINTER_SIGNED_4 = 0x0b,
	POINTER_SIGNED_8 = 0x0c,
	POINTER_FORM = 0x0f,
	POINTER_FROM_ITSELF = 0x10,
	POINTER_FROM_HEADER = 0x30
};

/* DW_CFA_*. The last three have an operand in their low bits. */
enum {
	NOP = 0x00,
	ADVANCE_1 = 0x02,
	ADVANCE_2,
	ADVANCE_4,
	OFFSET_EXTENDED,
	RESTORE_EXTENDED,
	UNDEFINED,
	SAME_VALUE,
	REGISTER,
	REMEMBER_STATE,
	RESTORE_STATE,
	DEFINE_CFA,
	DEFINE_CFA_REGISTER,
	DEFINE_CFA_OFFSET,
	DEFINE_CFA_EXPRESSION,
	EXPRESSION,
	OFFSET_SIGNED,
	DEFINE_CFA_SIGNED,
	DEFINE_CFA_OFFSET_SIGNED,
	VALUE_OFFSET,
	VALUE_OFFSET_SIGNED,
	VALUE_EXPRESSION,
	NEGATE_SIGNING = 0x2d,
	ARGUMENTS_SIZE,
	ADVANCE = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0
};

#define OPERAND_MASK 0x3f
#define OPERATION_DEREFERENCE 0x06
#define OPERATION_BASE_REGISTER 0x70

#define TAKE(cfi, type)                                     \
	({                                                  \
		type taken;                                 \
                                                            \
		memcpy(&taken, (cfi)->next, sizeof(taken)); \
		(cfi)->next += sizeof(taken);               \
		taken;                                      \
	})

static uint64_t take_leb128(struct cfi *cfi, bool is_signed)
{
	unsigned int shift = 0;
	uint64_t value = 0;
	uint8_t byte;

	do {
		byte = *cfi->next++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t take_unsigned(struct cfi *cfi)
{
	return take_leb128(cfi, false);
}

static int32_t take_offset(struct cfi *cfi, bool is_signed)
{
	return (int32_t)(take_leb128(cfi, is_signed) * (uint64_t)cfi->data_factor);
}

/* Returns 0 for a form that no compiler writes. */
static uintptr_t take_pointer(struct cfi *cfi, uint8_t encoding)
{
	const uintptr_t base = encoding & POINTER_FROM_ITSELF ? (uintptr_t)cfi->next : 0;

	switch (encoding & POINTER_FORM) {
	case POINTER_SIGNED_4:
		return base + (uintptr_t)TAKE(cfi, int32_t);
	case POINTER_UNSIGNED_4:
		return base + TAKE(cfi, uint32_t);
	case POINTER_WORD:
	case POINTER_UNSIGNED_8:
	case POINTER_SIGNED_8:
		return base + TAKE(cfi, uintptr_t);
	default:
		return 0;
	}
}

static struct cfi_rule make_rule(enum cfi_kind kind, uint64_t base, int32_t offset)
{
	return (struct cfi_rule){ offset, base <= CFI_CFA ? kind : CFI_UNSUPPORTED, (uint8_t)base };
}

/* Signal frames and realigned stacks need a register plus an offset, or what is stored there. */
static struct cfi_rule take_expression(struct cfi *cfi, enum cfi_kind kind)
{
	const uint64_t size = take_unsigned(cfi);
	const uint8_t *end = cfi->next + size;
	const unsigned int base = *cfi->next++ - OPERATION_BASE_REGISTER;
	const int32_t offset = base < CFI_REGISTERS ? (int32_t)take_leb128(cfi, true) : 0;

	if (kind == CFI_VALUE && cfi->next + 1 == end && *cfi->next == OPERATION_DEREFERENCE)
		kind = CFI_STORED;
	else if (cfi->next != end)
		kind = CFI_UNSUPPORTED;
	cfi->next = end;
	return make_rule(base < CFI_REGISTERS ? kind : CFI_UNSUPPORTED, base, offset);
}

/*
 * Reads the rest of an instruction about register @number. Rules for vector registers are dropped.
 */
static void set_register(struct cfi *cfi, uint8_t instruction, uint64_t number)
{
	struct cfi_rule rule = { .kind = CFI_UNCHANGED };

	switch (instruction) {
	case OFFSET_EXTENDED:
	case OFFSET_SIGNED:
		rule = make_rule(CFI_STORED, CFI_CFA,
				 take_offset(cfi, instruction == OFFSET_SIGNED));
		break;
	case VALUE_OFFSET:
	case VALUE_OFFSET_SIGNED:
		rule = make_rule(CFI_VALUE, CFI_CFA,
				 take_offset(cfi, instruction == VALUE_OFFSET_SIGNED));
		break;
	case REGISTER:
		rule = make_rule(CFI_VALUE, take_unsigned(cfi), 0);
		break;
	case EXPRESSION:
	case VALUE_EXPRESSION:
		rule = take_expression(cfi, instruction == EXPRESSION ? CFI_STORED : CFI_VALUE);
		break;
	case RESTORE_EXTENDED:
		rule = cfi->initial.rules[number % CFI_REGISTERS];
		break;
	case UNDEFINED:
		rule.kind = CFI_UNDEFINED;
		break;
	default:
		break;
	}
	if (number < CFI_REGISTERS)
		cfi->row.rules[number] = rule;
}

static bool execute(struct cfi *cfi, uint8_t instruction)
{
	struct cfi_rule *cfa = &cfi->row.rules[CFI_CFA];

	switch (instruction < ADVANCE ? instruction : instruction & ~OPERAND_MASK) {
	case ADVANCE:
		cfi->location += (instruction & OPERAND_MASK) * cfi->code_factor;
		return true;
	case ADVANCE_1:
		cfi->location += TAKE(cfi, uint8_t) * cfi->code_factor;
		return true;
	case ADVANCE_2:
		cfi->location += TAKE(cfi, uint16_t) * cfi->code_factor;
		return true;
	case ADVANCE_4:
		cfi->location += TAKE(cfi, uint32_t) * cfi->code_factor;
		return true;
	case OFFSET:
		set_register(cfi, OFFSET_EXTENDED, instruction & OPERAND_MASK);
		return true;
	case RESTORE:
		set_register(cfi, RESTORE_EXTENDED, instruction & OPERAND_MASK);
		return true;
	case OFFSET_EXTENDED ... REGISTER:
	case EXPRESSION ... OFFSET_SIGNED:
	case VALUE_OFFSET ... VALUE_EXPRESSION:
		set_register(cfi, instruction, take_unsigned(cfi));
		return true;
	case DEFINE_CFA:
		*cfa = make_rule(CFI_VALUE, take_unsigned(cfi), 0);
		cfa->offset = (int32_t)take_unsigned(cfi);
		return true;
	case DEFINE_CFA_SIGNED:
		*cfa = make_rule(CFI_VALUE, take_unsigned(cfi), 0);
		cfa->offset = take_offset(cfi, true);
		return true;
	case DEFINE_CFA_REGISTER:
		*cfa = make_rule(CFI_VALUE, take_unsigned(cfi), cfa->offset);
		return true;
	case DEFINE_CFA_OFFSET:
		cfa->offset = (int32_t)take_unsigned(cfi);
		return true;
	case DEFINE_CFA_OFFSET_SIGNED:
		cfa->offset = take_offset(cfi, true);
		return true;
	case DEFINE_CFA_EXPRESSION:
		*cfa = take_expression(cfi, CFI_VALUE);
		return true;
	case REMEMBER_STATE:
		if (cfi->nesting == CFI_NESTING)
			return false;
		cfi->remembered[cfi->nesting++] = cfi->row;
		return true;
	case RESTORE_STATE:
		if (!cfi->nesting)
			return false;
		cfi->row = cfi->remembered[--cfi->nesting];
		return true;
	case ARGUMENTS_SIZE:
		take_unsigned(cfi);
		return true;
	case NOP:
	case NEGATE_SIGNING:
		return true;
	default:
		return false;
	}
}

static bool execute_until(struct cfi *cfi, uintptr_t address)
{
	while (cfi->next < cfi->end && cfi->location <= address) {
		if (!execute(cfi, *cfi->next++))
			return false;
	}
	return true;
}

/* Steps over the length and the id with which both a CIE and an FDE begin. */
static bool enter_entry(struct cfi *cfi, const uint8_t *entry)
{
	uint32_t length;

	cfi->next = entry;
	length = TAKE(cfi, uint32_t);
	cfi->end = cfi->next + length;
	cfi->next += sizeof(uint32_t);
	return length && length != UINT32_MAX;
}

static void take_augmentation(struct cfi *cfi, const char *letters)
{
	const uint64_t size = take_unsigned(cfi);
	const uint8_t *end = cfi->next + size;

	for (; *letters; letters++) {
		if (*letters == 'R')
			cfi->encoding = *cfi->next++;
		else if (*letters == 'P')
			take_pointer(cfi, *cfi->next++);
		else if (*letters == 'L')
			cfi->next++;
		else if (*letters == 'S')
			cfi->signal_frame = true;
	}
	cfi->next = end;
}

/* Reads a CIE: the entry that many functions share, with the rules at their first instruction. */
static bool read_common_entry(struct cfi *cfi, const uint8_t *entry)
{
	const char *letters;

	if (!enter_entry(cfi, entry))
		return false;
	letters = (const char *)cfi->next + 1;
	cfi->next += strlen(letters) + 2;
	cfi->code_factor = take_unsigned(cfi);
	cfi->data_factor = (int32_t)take_leb128(cfi, true);
	cfi->augmented = *letters == 'z';
	if (*cfi->next++ != CFI_RETURN || (*letters && !cfi->augmented))
		return false;
	cfi->encoding = POINTER_WORD;
	cfi->signal_frame = false;
	cfi->nesting = 0;
	memset(&cfi->row, 0, sizeof(cfi->row));
	if (cfi->augmented)
		take_augmentation(cfi, letters);
	if (!execute_until(cfi, UINTPTR_MAX))
		return false;
	cfi->initial = cfi->row;
	return true;
}

/* The entry of the last function that begins at or before @address. */
static const uint8_t *search(struct cfi *cfi, const uint8_t *header, uintptr_t address)
{
	const struct {
		int32_t start, entry;
	} * table;
	size_t low = 0, high;

	if (header[0] != 1 || header[3] != (POINTER_FROM_HEADER | POINTER_SIGNED_4))
		return NULL;
	cfi->next = header + 4;
	take_pointer(cfi, header[1]);
	high = take_pointer(cfi, header[2]);
	table = (const void *)cfi->next;
	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if ((uintptr_t)header + (uintptr_t)table[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? header + table[low - 1].entry : NULL;
}

bool cfi_find(struct cfi *cfi, const uint8_t *header, uintptr_t address)
{
	const uint8_t *entry = search(cfi, header, address);
	uint32_t distance;

	if (!entry)
		return false;
	memcpy(&distance, entry + sizeof(distance), sizeof(distance));
	if (!read_common_entry(cfi, entry + sizeof(distance) - distance) ||
	    !enter_entry(cfi, entry))
		return false;
	cfi->location = take_pointer(cfi, cfi->encoding);
	if (address - cfi->location >= take_pointer(cfi, cfi->encoding & POINTER_FORM))
		return false;
	if (cfi->augmented) {
		const uint64_t size = take_unsigned(cfi);

		cfi->next += size;
	}
	return execute_until(cfi, address);
}

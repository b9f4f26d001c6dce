// SPDX-License-Identifier: MIT
#include "stacks/instructions.h"

#include <string.h>
#include <sys/param.h>

/* A function sets up its frame within so many bytes, or not at all. */
#define PROLOGUE_BYTES 2048

#ifdef __x86_64__

#define LONGEST_CALL 7
#define DIRECT_CALL_BYTES 5
#define RETURN 0xc3

/* The length of "call r/m" without prefixes, from its second and third bytes. */
static size_t indirect_length(unsigned int modrm, unsigned int sib)
{
	const unsigned int mode = modrm >> 6, base = modrm & 7;
	const bool has_sib = mode != 3 && base == 4;

	if (mode == 3)
		return 2;
	if (mode == 1)
		return 3 + has_sib;
	return (mode == 2 || (has_sib ? sib & 7 : base) == 5 ? 6 : 2) + has_sib;
}

struct call call_before(struct binary *binary, uint64_t offset)
{
	unsigned char code[LONGEST_CALL + 1] = { 0 };
	const unsigned char *end = code + LONGEST_CALL;
	int32_t distance;
	uint64_t address;

	if (!binary_read(binary, offset - LONGEST_CALL, code, LONGEST_CALL))
		return (struct call){ CALL_NONE };
	memcpy(&distance, end - sizeof(distance), sizeof(distance));
	if (end[-DIRECT_CALL_BYTES] == 0xe8 &&
	    binary_address(binary, offset + (uint64_t)distance, &address))
		return (struct call){ CALL_DIRECT, offset + (uint64_t)distance };
	for (size_t length = 2; length <= LONGEST_CALL; length++) {
		const unsigned char *call = end - length;

		if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
		    indirect_length(call[1], call[2]) == length)
			return (struct call){ CALL_INDIRECT };
	}
	return (struct call){ CALL_NONE };
}

bool is_in_frame(struct binary *binary, uint64_t start, uint64_t offset)
{
	const size_t size = MIN(offset - start, PROLOGUE_BYTES);
	unsigned char code[PROLOGUE_BYTES], next;

	if (!binary_read(binary, start, code, size) || !binary_read(binary, offset, &next, 1))
		return false;
	/* The two ways to write "mov %esp, %ebp", which for 64 bits has a prefix. */
	return next != RETURN &&
	       (memmem(code, size, "\x89\xe5", 2) || memmem(code, size, "\x8b\xec", 2));
}

#else

#define RETURN 0xd65f03c0

struct call call_before(struct binary *binary, uint64_t offset)
{
	uint32_t code;

	offset -= sizeof(code);
	if (offset % sizeof(code) || !binary_read(binary, offset, &code, sizeof(code)))
		return (struct call){ CALL_NONE };
	/* BL, whose low 26 bits are a signed count of instructions. */
	if (code >> 26 == 0x25)
		return (struct call){ CALL_DIRECT, offset + (uint64_t)((int32_t)(code << 6) / 16) };
	/* BLR, with or without authentication. */
	return (struct call){ (code & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE };
}

bool is_in_frame(struct binary *binary, uint64_t start, uint64_t offset)
{
	const size_t size = MIN(offset - start, PROLOGUE_BYTES);
	uint32_t code[PROLOGUE_BYTES / sizeof(uint32_t)], next;

	if (!binary_read(binary, start, code, size) ||
	    !binary_read(binary, offset, &next, sizeof(next)) || next == RETURN)
		return false;
	for (size_t i = 0; i < size / sizeof(*code); i++) {
		/* "add x29, sp, #N" */
		if ((code[i] & 0xffc003ff) == 0x910003fd)
			return true;
	}
	return false;
}

#endif

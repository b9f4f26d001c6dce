/* SPDX-License-Identifier: MIT */
/* The processor's registers, by their numbers in DWARF. */
#ifndef DUMP_STACKS_REGISTERS_H
#define DUMP_STACKS_REGISTERS_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * SAMPLED_REGISTERS is perf's mask, and SAMPLED_ORDER gives the DWARF number of each register in
 * it. At a function's first instruction the return address is on the stack if CALL_PUSHES, and
 * otherwise in its register. NARROW_MACHINE is the 32-bit architecture whose programs are unwound
 * too.
 */
#if defined(__x86_64__)
#define NATIVE_MACHINE EM_X86_64
#define NARROW_MACHINE EM_386
#define RELATIVE_RELOCATION R_X86_64_RELATIVE
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_RETURN 16
#define REGISTER_PC 16
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#define SAMPLED_ORDER 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15
#define CALL_PUSHES true
#define CODE_ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
#define NATIVE_MACHINE EM_AARCH64
#define NARROW_MACHINE EM_NONE
#define RELATIVE_RELOCATION R_AARCH64_RELATIVE
#define REGISTER_FP 29
#define REGISTER_SP 31
#define REGISTER_RETURN 30
#define REGISTER_PC 32
#define SAMPLED_REGISTERS UINT64_C(0x1ffffffff)
#define SAMPLED_ORDER                                                                             \
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, \
		25, 26, 27, 28, 29, 30, 31, 32
#define CALL_PUSHES false
/* Pointer authentication puts a signature in the bits above these. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#else
#error "khprof-dump unwinds stacks on x86-64 and arm64 only"
#endif

#define REGISTER_COUNT (REGISTER_PC + 1)

struct registers {
	uint64_t value[REGISTER_COUNT];
	uint64_t lost; /* a bit for each whose value could not be recovered */
};

static inline bool register_get(const struct registers *registers, uint64_t number, uint64_t *value)
{
	if (number >= REGISTER_COUNT || registers->lost >> number & 1)
		return false;
	*value = registers->value[number];
	return true;
}

#endif /* DUMP_STACKS_REGISTERS_H */

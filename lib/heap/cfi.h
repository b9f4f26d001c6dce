/* SPDX-License-Identifier: MIT */
/* Looks up an address in .eh_frame, which says how to recover the registers of the caller. */
#ifndef KHPROF_HEAP_CFI_H
#define KHPROF_HEAP_CFI_H

#include <stdbool.h>
#include <stdint.h>

/* Registers go by their numbers in DWARF. */
#ifdef __aarch64__
#define CFI_REGISTERS 32
#define CFI_SP 31
#define CFI_RETURN 30
#else
#define CFI_REGISTERS 17
#define CFI_SP 7
#define CFI_RETURN 16
#endif

/* As a rule's base: the canonical frame address, which is the caller's stack pointer. */
#define CFI_CFA CFI_REGISTERS
#define CFI_NESTING 4

enum cfi_kind {
	CFI_UNCHANGED,
	CFI_UNDEFINED,
	CFI_UNSUPPORTED,
	CFI_VALUE, /* base plus offset */
	CFI_STORED /* at base plus offset */
};

struct cfi_rule {
	int32_t offset;
	uint8_t kind;
	uint8_t base;
};

struct cfi_row {
	struct cfi_rule rules[CFI_REGISTERS + 1];
};

struct cfi {
	struct cfi_row row;
	bool signal_frame; /* the function's caller was interrupted, and made no call */

	/* For cfi_find() alone. */
	struct cfi_row initial;
	struct cfi_row remembered[CFI_NESTING];
	uint32_t nesting;
	uint8_t encoding;
	bool augmented;
	int32_t data_factor;
	uintptr_t code_factor;
	uintptr_t location;
	const uint8_t *next;
	const uint8_t *end;
};

/* @header is the .eh_frame_hdr of the file that holds @address. */
bool cfi_find(struct cfi *cfi, const uint8_t *header, uintptr_t address);

#endif /* KHPROF_HEAP_CFI_H */

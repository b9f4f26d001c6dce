/* SPDX-License-Identifier: MIT */
/* arm64's vDSO has no call frame information. These functions make up for that. */
#ifndef DUMP_STACKS_ARM64_VDSO_H
#define DUMP_STACKS_ARM64_VDSO_H

#include "stacks/cfi.h"
#include "stacks/ranges.h"

/*
 * Returns the code that signal handlers return to, and adds the functions that keep no frame to
 * @frameless. For any other binary it adds nothing, and the result is empty.
 */
struct range arm64_vdso_read(Elf *elf, struct ranges *frameless);

/* The rule for unwinding through the code that signal handlers return to. */
const struct frame_rule *arm64_signal_rule(void);

#endif /* DUMP_STACKS_ARM64_VDSO_H */

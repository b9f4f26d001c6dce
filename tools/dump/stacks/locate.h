/* SPDX-License-Identifier: MIT */
/* Finds the very file that a process mapped, and never another of the same name. */
#ifndef DUMP_STACKS_LOCATE_H
#define DUMP_STACKS_LOCATE_H

#include "stacks/binary.h"

#define VDSO_PATH "[vdso]"

/* Returns a reference, or NULL. */
struct binary *locate_binary(pid_t pid, const struct mapping *mapping);

#endif /* DUMP_STACKS_LOCATE_H */

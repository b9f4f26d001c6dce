/* SPDX-License-Identifier: MIT */
/* The names of this processor's system calls. */
#ifndef DUMP_BASE_SYSCALL_NAMES_H
#define DUMP_BASE_SYSCALL_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* NULL if the headers that the tool was built with do not have the call. */
const char *syscall_name(uint64_t number, bool compat);

#endif /* DUMP_BASE_SYSCALL_NAMES_H */

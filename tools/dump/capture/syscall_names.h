/* SPDX-License-Identifier: MIT */
#ifndef DUMP_CAPTURE_SYSCALL_NAMES_H
#define DUMP_CAPTURE_SYSCALL_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* NULL if the headers that this was built with do not have the call. */
const char *syscall_name(uint32_t number, bool compat);

#endif /* DUMP_CAPTURE_SYSCALL_NAMES_H */

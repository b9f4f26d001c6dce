/* SPDX-License-Identifier: MIT */
/* Makes a failed allocation fatal inside libraries that would not report it. */
#ifndef DUMP_BASE_MEMORY_H
#define DUMP_BASE_MEMORY_H

#include <stdbool.h>

/*
 * While @required, any allocation of this thread that fails ends the program with
 * out_of_memory(). Returns the former setting, for the caller to put back.
 */
bool require_memory(bool required);

#endif /* DUMP_BASE_MEMORY_H */

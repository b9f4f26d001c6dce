/* SPDX-License-Identifier: MIT */
/* The full name of a C++ function that has no symbol, as one made for a lambda has none. */
#ifndef DUMP_STACKS_SCOPE_H
#define DUMP_STACKS_SCOPE_H

#include <elfutils/libdw.h>

#include "stacks/demangle.h"

/* Its own name, after those of the namespaces, types and functions that it is declared in. */
void scoped_name(const Dwarf_Die *function, char name[FUNCTION_NAME_ROOM]);

#endif /* DUMP_STACKS_SCOPE_H */

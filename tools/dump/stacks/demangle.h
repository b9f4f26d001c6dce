/* SPDX-License-Identifier: MIT */
/* Gives a function the name that it has in the source, from its symbol or from DWARF. */
#ifndef DUMP_STACKS_DEMANGLE_H
#define DUMP_STACKS_DEMANGLE_H

#include <elfutils/libdw.h>

#define FUNCTION_NAME_ROOM 2048

/*
 * Demangles C++ and Rust, without parameters or hashes, and drops the marks of
 * a compiler's clones and of symbol versions. A longer name is cut short.
 */
void demangle(const char *symbol, char name[FUNCTION_NAME_ROOM]);

/*
 * Names a C++ function that has no symbol, as one made for a lambda has none. Its own name follows
 * those of the namespaces, types and functions that it is declared in.
 */
void scoped_name(const Dwarf_Die *function, char name[FUNCTION_NAME_ROOM]);

#endif /* DUMP_STACKS_DEMANGLE_H */

/* SPDX-License-Identifier: MIT */
/* From a symbol to the name that its function has in the source. */
#ifndef DUMP_STACKS_DEMANGLE_H
#define DUMP_STACKS_DEMANGLE_H

#include <elfutils/libdw.h>

#define FUNCTION_NAME_ROOM 2048

/*
 * Demangles C++ and Rust, without parameters or hashes, and drops the marks of
 * a compiler's clones and of symbol versions. A longer name is cut short.
 */
void demangle(const char *symbol, char name[FUNCTION_NAME_ROOM]);

/* Its own name, after those of the namespaces, types and functions that it is declared in. */
void scoped_name(const Dwarf_Die *function, char name[FUNCTION_NAME_ROOM]);

#endif /* DUMP_STACKS_DEMANGLE_H */

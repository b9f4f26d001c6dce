/* SPDX-License-Identifier: MIT */
/*
 * One version of an executable or a library on disk. All of the stack tables
 * share them, so that the limits on descriptors and memory hold for the whole
 * program. Only one thread may use them.
 */
#ifndef DUMP_STACKS_BINARY_H
#define DUMP_STACKS_BINARY_H

#include "cfi.h"
#include "names.h"

#define MAX_OPEN_BINARIES 128

struct binary;

/* Takes over @fd, which @root followed by @path should lead to. Returns NULL unless it is ELF. */
struct binary *binary_get(int fd, const char *root, const char *path);
/* Accepts NULL. */
void binary_put(struct binary *binary);

const struct build_id *binary_build_id(const struct binary *binary);
/* Whether the file can still be read, and holds what it did. */
bool binary_is_intact(struct binary *binary);
/* From an offset in the file to the address that its symbols use. False outside its code. */
bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *address);

/* These are read on first use, and last until the next call for any binary. They can be NULL. */
struct cfi *binary_cfi(struct binary *binary);
struct names *binary_names(struct binary *binary);

#endif /* DUMP_STACKS_BINARY_H */

/* SPDX-License-Identifier: MIT */
/*
 * A binary is one version of an executable or a library on disk. All stack tables share the
 * binaries, so that the limits on descriptors and memory hold for the whole program. Only one
 * thread may use them.
 */
#ifndef DUMP_STACKS_BINARY_H
#define DUMP_STACKS_BINARY_H

#include "stacks/cfi.h"
#include "stacks/names.h"

#define MAX_OPEN_BINARIES 128

struct binary;

/*
 * Returns a reference, or NULL unless the file is ELF. Takes over @fd. If the file has to be opened
 * again later, it is sought at @root followed by @path.
 */
struct binary *binary_get(int fd, const char *root, const char *path);
/* Accepts NULL. */
void binary_put(struct binary *binary);

const struct build_id *binary_build_id(const struct binary *binary);
/* Whether the file can still be read, and holds what it did. */
bool binary_is_intact(struct binary *binary);
/* Turns an offset in the file into the address that its symbols use. False outside its segments. */
bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *address);

/* Reads from the file. */
bool binary_read(struct binary *binary, uint64_t offset, void *bytes, size_t size);

/*
 * The functions below read what they need on first use. Their results last until the next call for
 * any binary.
 */

/* Returns NULL if the file can no longer be read. */
struct cfi *binary_cfi(struct binary *binary);
/* Gives the source locations of @address, as source_map_find() does. */
size_t binary_locations(struct binary *binary, uint64_t address,
			struct source_location locations[MAX_INLINE_DEPTH]);
/* The offset at which the symbol that covers @offset begins, or 0. */
uint64_t binary_function_start(struct binary *binary, uint64_t offset);

#endif /* DUMP_STACKS_BINARY_H */

/* SPDX-License-Identifier: MIT */
/* Reads ELF files safely, though someone else controls their contents. */
#ifndef DUMP_STACKS_ELF_FILE_H
#define DUMP_STACKS_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>

#include "stacks/stacks.h"

/* An id that is too long for the kernel to report counts as none, and has size 0. */
struct build_id {
	uint8_t bytes[BUILD_ID_ROOM];
	size_t size;
};

#define BUILD_ID_TEXT_ROOM (2 * BUILD_ID_ROOM + 1)

struct build_id build_id_from(const void *bytes, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
void build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_ROOM]);

/* Returns a descriptor, or -1. A FIFO or a device is never opened. */
int open_regular_file(const char *path);

/*
 * Returns NULL unless the file is ELF of a sane size. The file is read, not mapped, so that cutting
 * it short cannot raise SIGBUS.
 */
Elf *elf_file_begin(int fd);
/* Stops all further reading, so that the descriptor can be closed. What has been read stays. */
void elf_file_detach(Elf *elf);

struct build_id elf_file_build_id(Elf *elf);
/* Returns NULL if there is no such section with contents in the file. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
/* Hides every section but @name from libdw, which reads all it sees. False if there is no @name. */
bool elf_file_isolate(Elf *elf, const char *name);

/* Beyond this, a file gives the names of its functions but no lines. */
#define MAX_DWARF_BYTES (UINT64_C(2) << 30)

/* The memory that the file's symbols and debugging sections take once they are read. */
uint64_t elf_file_debug_bytes(Elf *elf);

#endif /* DUMP_STACKS_ELF_FILE_H */

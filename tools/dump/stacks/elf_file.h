/* SPDX-License-Identifier: MIT */
/* Reading ELF files that someone else controls. */
#ifndef DUMP_STACKS_ELF_FILE_H
#define DUMP_STACKS_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>

#include "stacks/stacks.h"

/* As the kernel reports them: a longer one counts as none. */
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
 * Returns NULL unless it is ELF of a sane size. The file is read, not mapped,
 * so that cutting it short cannot raise SIGBUS.
 */
Elf *elf_file_begin(int fd);
/* What has been read stays. Nothing more will be, so the descriptor can be closed. */
void elf_file_detach(Elf *elf);

struct build_id elf_file_build_id(Elf *elf);
/* Returns NULL if there is no such section with contents in the file. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
/* Hides the other debugging sections from libdw, which reads all it sees. False without @name. */
bool elf_file_isolate(Elf *elf, const char *name);

/* Beyond this, a file gives the names of its functions but no lines. */
#define MAX_DWARF_BYTES (UINT64_C(2) << 30)

/* The memory that its symbols and debugging sections take once they are read. */
uint64_t elf_file_debug_bytes(Elf *elf);

#endif /* DUMP_STACKS_ELF_FILE_H */

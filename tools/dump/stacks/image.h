/* SPDX-License-Identifier: MIT */
/*
 * Gives the data of an ELF file as a process would see it at the file's own addresses, with
 * pointers relocated. It also has bounds-checked reads of such bytes.
 */
#ifndef DUMP_STACKS_IMAGE_H
#define DUMP_STACKS_IMAGE_H

#include "stacks/elf_file.h"

struct bytes {
	const unsigned char *start;
	size_t size;
};

struct segment {
	GElf_Phdr header;
	unsigned char *bytes; /* once they are read */
};

struct image {
	int fd; /* segments are read on first use */
	size_t word;
	LIST(struct segment) segments;
};

/* Reads the writable segments. @elf is of @fd. */
struct image image_open(Elf *elf, int fd);
void image_clear(struct image *image);
/* Returns the bytes from @address to the end of its segment, or none. */
struct bytes image_at(struct image *image, uint64_t address);

/* A little-endian number of up to 8 bytes, or 0 if it does not lie within @bytes. */
uint64_t number_at(struct bytes bytes, uint64_t offset, size_t size);
/* What is left from @offset on. */
struct bytes bytes_from(struct bytes bytes, uint64_t offset);

#endif /* DUMP_STACKS_IMAGE_H */

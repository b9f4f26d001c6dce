// SPDX-License-Identifier: MIT
#include "stacks/image.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/errors.h"
#include "base/containers.h"
#include "stacks/registers.h"

#define MAX_IMAGE_BYTES (UINT64_C(1) << 30)

uint64_t number_at(struct bytes bytes, uint64_t offset, size_t size)
{
	uint64_t number = 0;

	if (offset < bytes.size && size <= bytes.size - offset)
		memcpy(&number, bytes.start + offset, size);
	return number;
}

struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
	return offset < bytes.size ? (struct bytes){ bytes.start + offset, bytes.size - offset } :
				     (struct bytes){ 0 };
}

static void read_segment(int fd, struct segment *segment)
{
	const size_t size = segment->header.p_filesz;

	segment->bytes = allocated(malloc(size));
	if (pread(fd, segment->bytes, size, (off_t)segment->header.p_offset) != (ssize_t)size)
		segment->header.p_filesz = 0;
}

struct bytes image_at(struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		struct segment *segment = &image->segments.row[i];
		const uint64_t offset = address - segment->header.p_vaddr;

		if (offset >= segment->header.p_filesz)
			continue;
		if (!segment->bytes)
			read_segment(image->fd, segment);
		return bytes_from((struct bytes){ segment->bytes, segment->header.p_filesz },
				  offset);
	}
	return (struct bytes){ 0 };
}

/* Some linkers leave a pointer empty in the file, and give its value in the relocation alone. */
static void relocate(struct image *image, Elf_Data *table)
{
	GElf_Rela entry;

	for (int i = 0; table && i < INT_MAX && gelf_getrela(table, i, &entry); i++) {
		const struct bytes pointer = GELF_R_TYPE(entry.r_info) == RELATIVE_RELOCATION ?
						     image_at(image, entry.r_offset) :
						     (struct bytes){ 0 };

		if (pointer.size >= image->word)
			memcpy((void *)pointer.start, &entry.r_addend, image->word);
	}
}

struct image image_open(Elf *elf, int fd)
{
	struct image image = { .fd = fd, .word = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8 };
	uint64_t left = MAX_IMAGE_BYTES;
	struct segment segment = { 0 };
	GElf_Shdr header;

	for (int i = 0; gelf_getphdr(elf, i, &segment.header); i++) {
		if (segment.header.p_type != PT_LOAD || !segment.header.p_filesz ||
		    segment.header.p_filesz > left)
			continue;
		left -= segment.header.p_filesz;
		APPEND(image.segments, segment);
		if (segment.header.p_flags & PF_W)
			read_segment(fd, &image.segments.row[image.segments.count - 1]);
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			relocate(&image, elf_getdata(section, NULL));
	}
	return image;
}

void image_clear(struct image *image)
{
	for_each_row(segment, image->segments)
		free(segment->bytes);
	free(image->segments.row);
}

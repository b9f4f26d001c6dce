// SPDX-License-Identifier: MIT
#include "stacks/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A sparse file can claim any size at no cost to its maker. */
#define MAX_SEGMENTS 1024
#define MAX_NOTE_BYTES (1U << 20)
#define MAX_CONTENT_BYTES (UINT64_C(8) << 30)

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { .size = size <= BUILD_ID_ROOM ? size : 0 };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

/* Some kernels pad a short id with zeros, so the sizes may differ. */
bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return !a->size == !b->size && !memcmp(a->bytes, b->bytes, BUILD_ID_ROOM);
}

void build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_ROOM])
{
	text[0] = '\0';
	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, sizeof("ff"), "%02x", id->bytes[i]);
}

int open_regular_file(const char *path)
{
	const int handle = open(path, O_PATH | O_CLOEXEC);
	char again[sizeof("/proc/self/fd/-2147483648")];
	struct stat status;
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, the holder of a lease could keep us waiting. */
	if (!fstat(handle, &status) && S_ISREG(status.st_mode) && status.st_size)
		fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(handle);
	return fd;
}

/* libelf allocates for every section at once, and a count of 0 stands for a far larger one. */
static bool has_plain_section_count(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_shnum || !header.narrow.e_shoff;
	return header.wide.e_shnum || !header.wide.e_shoff;
}

static bool has_sane_segments(Elf *elf)
{
	GElf_Phdr segment;
	size_t count;

	if (elf_getphdrnum(elf, &count) || count > MAX_SEGMENTS)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!gelf_getphdr(elf, (int)i, &segment) ||
		    (segment.p_type == PT_NOTE && segment.p_filesz > MAX_NOTE_BYTES))
			return false;
	}
	return true;
}

static bool has_sane_sections(Elf *elf)
{
	uint64_t left = MAX_CONTENT_BYTES;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			return false;
		if (header.sh_type == SHT_NOBITS)
			continue;
		if (header.sh_size > left ||
		    (header.sh_type == SHT_NOTE && header.sh_size > MAX_NOTE_BYTES))
			return false;
		left -= header.sh_size;
	}
	return true;
}

Elf *elf_file_begin(int fd)
{
	Elf *elf;

	if (fd < 0 || !has_plain_section_count(fd))
		return NULL;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) == ELF_K_ELF && has_sane_segments(elf) && has_sane_sections(elf))
		return elf;
	elf_end(elf);
	return NULL;
}

void elf_file_detach(Elf *elf)
{
	elf_cntl(elf, ELF_C_FDDONE);
}

struct build_id elf_file_build_id(Elf *elf)
{
	const void *bytes = NULL;
	const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return build_id_from(bytes, size > 0 ? (size_t)size : 0);
}

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return elf_getshdrstrndx(elf, &names) ? "" : elf_strptr(elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(section_name(elf, header), name))
			return section;
	}
	return NULL;
}

bool elf_file_isolate(Elf *elf, const char *name)
{
	GElf_Shdr header;
	const Elf_Scn *wanted = elf_file_section(elf, name, &header);

	for (Elf_Scn *section = NULL; wanted && (section = elf_nextscn(elf, section));) {
		if (section == wanted || !gelf_getshdr(section, &header) ||
		    header.sh_type == SHT_STRTAB)
			continue;
		header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
	return wanted;
}

uint64_t elf_file_debug_bytes(Elf *elf)
{
	uint64_t bytes = 0;
	GElf_Shdr header;
	GElf_Chdr packed;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
		    header.sh_flags & SHF_ALLOC)
			continue;
		if (header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &packed))
			header.sh_size = packed.ch_size;
		else if (!strncmp(section_name(elf, &header), ".zdebug", strlen(".zdebug")))
			header.sh_size = (uint64_t)dwelf_scn_gnu_compressed_size(section);
		bytes = figure_add(bytes, header.sh_size);
	}
	return bytes;
}

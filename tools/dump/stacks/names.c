// SPDX-License-Identifier: MIT
#include "stacks/names.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/errors.h"
#include "stacks/linkage.h"
#include "stacks/ranges.h"
#include "stacks/symbols.h"

struct part {
	Elf *elf;
	Dwarf *dwarf;
};

struct names {
	struct part binary;
	struct part debug;
	struct part shared;
	struct symbols symbols;
	/*
	 * Fedora and others keep the symbols that are not exported in .gnu_debugdata, compressed.
	 */
	struct part mini_debug;
	struct symbols local_symbols;
	struct linkage linkage;
	struct source_map *sources;
	uint64_t bytes;
};

/* libdw 0.188 reads past the end of a table whose last string has no terminator. */
static void terminate_strings(Elf *elf)
{
	static const char *const tables[] = { ".debug_str", ".debug_line_str", ".zdebug_str",
					      ".zdebug_line_str" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		Elf_Data *data = elf_getdata(elf_file_section(elf, tables[i], &header), NULL);

		if (data && data->d_buf && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
}

static Dwarf *read_dwarf(struct names *names, struct part *part)
{
	const uint64_t bytes = part->elf ? elf_file_debug_bytes(part->elf) : UINT64_MAX;

	if (bytes > MAX_DWARF_BYTES)
		return NULL;
	names->bytes += bytes;
	part->dwarf = dwarf_begin_elf(part->elf, DWARF_C_READ, NULL);
	if (part->dwarf)
		terminate_strings(part->elf);
	return part->dwarf;
}

static void close_part(struct part *part, int fd)
{
	elf_file_detach(part->elf);
	if (fd >= 0)
		close(fd);
}

/* Attaches the file that dwz shares. Left to itself, libdw would trust whatever the link names. */
static bool join_shared(struct names *names, Dwarf *dwarf, const char *path,
			const struct origin *origin)
{
	const char *name;
	const void *bytes;
	const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes);
	struct build_id id;
	int fd;

	if (size <= 0)
		return !size;
	id = build_id_from(bytes, (size_t)size);
	fd = debug_file_open_shared(&id, name, path, origin);
	names->shared.elf = elf_file_begin(fd);
	read_dwarf(names, &names->shared);
	close_part(&names->shared, fd);
	if (!names->shared.dwarf ||
	    dwelf_dwarf_gnu_debugaltlink(names->shared.dwarf, &name, &bytes))
		return false;
	dwarf_setalt(dwarf, names->shared.dwarf);
	return true;
}

static bool has_dwarf(Elf *elf)
{
	GElf_Shdr header;

	return elf_file_section(elf, ".debug_info", &header) ||
	       elf_file_section(elf, ".zdebug_info", &header);
}

static void read_symbols(struct names *names)
{
	Elf *binary = names->binary.elf;

	if (!symbols_read(&names->symbols, names->debug.elf, SHT_SYMTAB) &&
	    !symbols_read(&names->symbols, binary, SHT_SYMTAB)) {
		const int fd = debug_file_unpack(binary);

		symbols_read(&names->symbols, binary, SHT_DYNSYM);
		names->mini_debug.elf = elf_file_begin(fd);
		symbols_read(&names->local_symbols, names->mini_debug.elf, SHT_SYMTAB);
		close_part(&names->mini_debug, fd);
	}
	names->bytes = (names->symbols.functions.count + names->local_symbols.functions.count) *
		       sizeof(struct range);
	names->linkage = linkage_read(binary);
}

struct names *names_read(int fd, const struct origin *origin)
{
	struct names *names = allocated(calloc(1, sizeof(*names)));
	struct part *binary = &names->binary, *debug = &names->debug;
	char path[PATH_MAX];
	int debug_fd = -1;
	Dwarf *dwarf;

	binary->elf = elf_file_begin(fd);
	if (!binary->elf)
		return names;
	if (!has_dwarf(binary->elf))
		debug_fd = debug_file_open(binary->elf, origin, path);
	debug->elf = elf_file_begin(debug_fd);
	if (!debug->elf)
		snprintf(path, sizeof(path), "%s%s", origin->root, origin->path);

	read_symbols(names);
	dwarf = read_dwarf(names, debug->elf ? debug : binary);
	if (dwarf && join_shared(names, dwarf, path, origin))
		names->sources = source_map_new(dwarf);
	close_part(debug, debug_fd);
	close_part(binary, -1);
	return names;
}

static void free_part(struct part *part)
{
	dwarf_end(part->dwarf);
	elf_end(part->elf);
}

void names_free(struct names *names)
{
	if (!names)
		return;
	source_map_free(names->sources);
	symbols_clear(&names->symbols);
	symbols_clear(&names->local_symbols);
	free_part(&names->mini_debug);
	linkage_clear(&names->linkage);
	free_part(&names->binary);
	free_part(&names->debug);
	free_part(&names->shared);
	free(names);
}

uint64_t names_bytes(const struct names *names)
{
	return names->bytes;
}

static const char *symbol_at(const struct names *names, uint64_t address, uint64_t *start)
{
	return symbols_find(&names->symbols, address, start) ?:
		       symbols_find(&names->local_symbols, address, start);
}

bool names_function_start(const struct names *names, uint64_t address, uint64_t *start)
{
	return symbol_at(names, address, start);
}

size_t names_find(struct names *names, uint64_t address,
		  struct source_location locations[MAX_INLINE_DEPTH])
{
	const size_t count = names->sources ? source_map_find(names->sources, address, locations) :
					      0;
	uint64_t start;
	const char *symbol = symbol_at(names, address, &start);

	if (!count)
		locations[0] = (struct source_location){
			.symbol = linkage_find(&names->linkage, address), .stub = !symbol
		};
	/* DWARF has only the bare name of a C++ function that is local to its file. */
	if (symbol) {
		locations[0].symbol = symbol;
		locations[0].unscoped = false;
	}
	return count ?: 1;
}

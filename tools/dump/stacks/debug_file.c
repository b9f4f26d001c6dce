// SPDX-License-Identifier: MIT
#include "stacks/debug_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <lzma.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/errors.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"
#define DIRECTORIES_VARIABLE "KHPROF_DEBUG_PATH"
#define MAX_CHECKSUM_BYTES (INT64_C(2) << 30)
#define MAX_UNPACKED_BYTES (UINT64_C(256) << 20)
#define MAX_DECODER_BYTES (UINT64_C(128) << 20)

struct search {
	struct build_id id;
	GElf_Word checksum; /* decides where there is no build id */
	const char *name; /* of the file, or NULL to go by the id alone */
	const char *home; /* the binary's path */
	int fd;
	char path[PATH_MAX];
};

static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) : 0;
}

static bool has_checksum(int fd, GElf_Word expected)
{
	unsigned char block[1 << 16];
	uLong sum = crc32(0, NULL, 0);
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, block, sizeof(block), at)) > 0; at += got) {
		if (at > MAX_CHECKSUM_BYTES)
			return false;
		sum = crc32(sum, block, (uInt)got);
	}
	return !got && sum == expected;
}

static bool belongs(const struct search *search, int fd)
{
	Elf *elf = elf_file_begin(fd);
	struct build_id id;

	if (!elf)
		return false;
	id = elf_file_build_id(elf);
	elf_end(elf);
	return search->id.size ? build_id_equal(&id, &search->id) :
				 has_checksum(fd, search->checksum);
}

static PRINTF_LIKE(2) void try_path(struct search *search, const char *format, ...)
{
	va_list arguments;
	int length;

	if (search->fd >= 0)
		return;
	va_start(arguments, format);
	length = vsnprintf(search->path, sizeof(search->path), format, arguments);
	va_end(arguments);
	if (length < 0 || length >= PATH_MAX)
		return;
	search->fd = open_regular_file(search->path);
	if (search->fd >= 0 && !belongs(search, search->fd)) {
		close(search->fd);
		search->fd = -1;
	}
}

static void try_directory(struct search *search, const char *root, const char *directory)
{
	char id[BUILD_ID_TEXT_ROOM];

	build_id_format(&search->id, id);
	if (search->id.size)
		try_path(search, "%s%s/.build-id/%.2s/%s.debug", root, directory, id, id + 2);
	if (!search->name)
		return;
	try_path(search, "%s%s/%s", root, directory, search->name);
	try_path(search, "%s%s%.*s/%s", root, directory, directory_length(search->home),
		 search->home, search->name);
}

static void try_directories(struct search *search, const struct origin *origin)
{
	char *list = allocated(strdup(getenv(DIRECTORIES_VARIABLE) ?: ""));
	char *rest = list;

	for (const char *directory; (directory = strsep(&rest, ":"));) {
		if (*directory)
			try_directory(search, "", directory);
	}
	free(list);
	try_directory(search, "", SYSTEM_DIRECTORY);
	if (*origin->root)
		try_directory(search, origin->root, SYSTEM_DIRECTORY);
}

static void try_beside(struct search *search, const char *root)
{
	const int length = directory_length(search->home);

	try_path(search, "%s%.*s/%s", root, length, search->home, search->name);
	try_path(search, "%s%.*s/.debug/%s", root, length, search->home, search->name);
}

int debug_file_open(Elf *binary, const struct origin *origin, char *found)
{
	struct search search = { .id = elf_file_build_id(binary), .home = origin->path, .fd = -1 };
	char usual_name[NAME_MAX + 1];

	search.name = dwelf_elf_gnu_debuglink(binary, &search.checksum);
	if (!search.name || strchr(search.name, '/')) {
		if (!search.id.size)
			return -1;
		snprintf(usual_name, sizeof(usual_name), "%s.debug", basename(origin->path));
		search.name = usual_name;
	}
	try_directories(&search, origin);
	try_beside(&search, "");
	if (*origin->root)
		try_beside(&search, origin->root);
	memcpy(found, search.path, PATH_MAX);
	return search.fd;
}

int debug_file_open_shared(const struct build_id *id, const char *name, const char *referrer,
			   const struct origin *origin)
{
	struct search search = { .id = *id, .fd = -1 };
	char real[PATH_MAX];

	if (!id->size)
		return -1;
	try_directories(&search, origin);
	if (*name == '/') {
		try_path(&search, "%s", name);
		try_path(&search, "%s%s", origin->root, name);
	} else {
		try_path(&search, "%.*s/%s", directory_length(referrer), referrer, name);
		if (realpath(referrer, real))
			try_path(&search, "%.*s/%s", directory_length(real), real, name);
	}
	return search.fd;
}

static bool unpack(const Elf_Data *packed, int fd)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);
	uint8_t block[1 << 16];

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (result == LZMA_OK && stream.total_out < MAX_UNPACKED_BYTES) {
		ssize_t size;

		stream.next_out = block;
		stream.avail_out = sizeof(block);
		result = lzma_code(&stream, LZMA_FINISH);
		size = stream.next_out - block;
		if (write(fd, block, (size_t)size) != size)
			result = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

int debug_file_unpack(Elf *binary)
{
	GElf_Shdr header;
	const Elf_Data *packed = elf_rawdata(elf_file_section(binary, ".gnu_debugdata", &header),
					     NULL);
	const int fd = packed && packed->d_buf ? memfd_create("symbols", MFD_CLOEXEC) : -1;

	if (fd < 0 || unpack(packed, fd))
		return fd;
	close(fd);
	return -1;
}
